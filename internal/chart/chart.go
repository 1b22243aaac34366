// Package chart finds the chart that fits a result, from its columns alone, and
// draws charts as text.
package chart

import (
	"slices"
	"strings"

	"github.com/riffledb/riffle/internal/batch"
)

// Kind is a kind of chart.
type Kind string

// The kinds of chart. The Labels of the last four come after the keys of the group, if there are any.
const (
	Lines     Kind = "lines"     // Values against X, a line for each of the Labels' values
	Bars      Kind = "bars"      // a bar for each row, named by Labels
	Histogram Kind = "histogram" // Values[0] between the two Labels
	Itemsets  Kind = "itemsets"  // bars, named by a set of items
	Rules     Kind = "rules"     // Labels are the two sides; Values are confidence, lift and support
	Clusters  Kind = "clusters"  // Labels are the cluster and its center; Values are count and radius
)

// Spec says how to draw a result. Columns are given by their positions.
type Spec struct {
	Kind Kind `json:"kind"`
	// X is the horizontal axis of Lines. For other kinds it is the window's end, of
	// which only the latest is drawn, or -1.
	X      int     `json:"x"`
	Labels []int   `json:"labels"`
	Values []Value `json:"values"`
}

// Value is a column of numbers, and those of its bounds, which are -1 if it has none.
type Value struct {
	Column int `json:"column"`
	Lower  int `json:"lower"`
	Upper  int `json:"upper"`
}

// columns are the lower-case names of a result's fields.
type columns []string

func (c columns) at(name string) int { return slices.Index(c, name) }

// all returns the positions of the names, or nil if one is missing.
func (c columns) all(names ...string) (at []int) {
	for _, name := range names {
		if at = append(at, c.at(name)); c.at(name) < 0 {
			return nil
		}
	}
	return at
}

// Choose returns the chart that fits rows with these fields, or nil if none does.
func Choose(fields []batch.Field) *Spec {
	names := make(columns, len(fields))
	for i, f := range fields {
		names[i] = strings.ToLower(f.Name)
	}
	values, labels, times := classify(fields, names)
	end := names.at("window_end")
	if spec := mined(fields, names, values); spec != nil {
		spec.X, spec.Labels = end, append(groupKeys(fields, names, labels, spec), spec.Labels...)
		return spec
	}
	x := end
	if x < 0 && len(times) > 0 {
		x = times[0]
	} else if x < 0 {
		x = names.at("window_start")
	}
	switch {
	case len(values) == 0:
		return nil
	case x >= 0:
		return &Spec{Lines, x, labels, values}
	case len(labels) > 0:
		return &Spec{Bars, -1, labels, values}
	case len(values) == 1:
		return nil
	case len(values) == 2 && fields[values[0].Column].Type.Kind == batch.Int && !isAxis(names[values[0].Column]):
		return &Spec{Bars, -1, []int{values[0].Column}, values[1:]} // a code, such as a port, and its count
	}
	return &Spec{Lines, values[0].Column, labels, values[1:]}
}

func isAxis(name string) bool {
	return slices.Contains([]string{"x", "i", "row_number", "range", "generate_series", "year", "step"}, name)
}

// classify sorts the columns by their part in a chart. A bound belongs to the
// number before it.
func classify(fields []batch.Field, names columns) (values []Value, labels, times []int) {
	labels = []int{}
	for i, f := range fields {
		last := len(values) - 1
		switch kind := f.Type.Kind; {
		case isBookkeeping(names[i]):
		case kind == batch.Timestamp || kind == batch.Date:
			times = append(times, i)
		case !kind.Numeric() || names[i] == "item":
			labels = append(labels, i)
		case last >= 0 && isBound(names[i], "lower", "low", "lo"):
			values[last].Lower = i
		case last >= 0 && isBound(names[i], "upper", "high", "hi"):
			values[last].Upper = i
		default:
			values = append(values, Value{i, -1, -1})
		}
	}
	return values, labels, times
}

func isBound(name, word string, short ...string) bool {
	return name == word || strings.HasPrefix(name, word+"_") || strings.HasSuffix(name, "_"+word) || slices.Contains(short, name)
}

// groupKeys returns the columns that tell apart the groups of a miner's result: the
// other labels, and whole numbers that come before its own columns.
func groupKeys(fields []batch.Field, names columns, labels []int, spec *Spec) (keys []int) {
	own := slices.Clone(spec.Labels)
	for _, v := range spec.Values {
		own = append(own, v.Column)
	}
	for i, f := range fields {
		code := f.Type.Kind == batch.Int && i < slices.Min(own) && !isBookkeeping(names[i])
		if code || slices.Contains(labels, i) && !slices.Contains(own, i) {
			keys = append(keys, i)
		}
	}
	return keys
}

// isBookkeeping reports whether a column is about a row's refresh, and not about its data.
func isBookkeeping(name string) bool {
	return slices.Contains([]string{"diff", "revision", "missing_sites", "window_start", "window_end"}, name)
}

// mined recognises the results of the summaries and miners.
func mined(fields []batch.Field, names columns, values []Value) *Spec {
	spec := func(kind Kind, labels []int, numbers ...string) *Spec {
		s := &Spec{Kind: kind, Labels: labels}
		for _, name := range numbers {
			if at := names.at(name); at >= 0 && fields[at].Type.Kind.Numeric() {
				s.Values = append(s.Values, Value{at, -1, -1})
			}
		}
		if labels == nil || len(s.Values) < len(numbers) {
			return nil
		}
		return s
	}
	if s := spec(Rules, names.all("antecedent", "consequent"), "confidence", "lift", "support"); s != nil {
		return s
	}
	if s := spec(Clusters, names.all("cluster", "center"), "count", "radius"); s != nil {
		return s
	}
	if s := spec(Histogram, names.all("low", "high"), "count"); s != nil {
		return s
	}
	for _, name := range []string{"itemset", "item"} {
		if names.at(name) < 0 || len(values) == 0 {
			continue
		}
		s := &Spec{Kind: Bars, Labels: names.all(name), Values: []Value{values[0]}}
		if count := names.at("count"); count >= 0 && fields[count].Type.Kind.Numeric() {
			s.Values[0] = Value{count, names.at("lower"), names.at("upper")}
		}
		if name == "itemset" {
			s.Kind = Itemsets
		}
		return s
	}
	return nil
}
