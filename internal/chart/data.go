package chart

import (
	"errors"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/engine"
	"github.com/riffledb/riffle/internal/format"
	"github.com/riffledb/riffle/internal/plan"
)

const (
	maxPoints     = 1_000_000
	maxLivePoints = 20_000 // older ones are dropped
	maxValues     = 3
)

// Data gathers what a chart of a result needs of its rows.
type Data struct {
	result         engine.Result
	spec           *Spec
	points, coming []point // coming are those of a refresh that has not ended
}

// point is a row. NULL is NaN, and a time is in seconds.
type point struct {
	x      float64
	label  string
	values [maxValues]struct{ y, lower, upper float64 }
}

// NewData returns nil if no chart fits the result.
func NewData(r engine.Result) *Data {
	spec := Choose(r.Fields)
	if spec == nil {
		return nil
	}
	spec.Values = spec.Values[:min(len(spec.Values), maxValues)]
	return &Data{result: r, spec: spec}
}

func (d *Data) replaces() bool {
	return d.result.Redraw || d.result.Mode == plan.Snapshots && (d.result.Live || d.spec.X < 0)
}

// Add takes some rows.
func (d *Data) Add(b *batch.Batch) error {
	for i := range b.Len {
		p := point{x: number(b, d.spec.X, i), label: d.label(b, i)}
		for k, v := range d.spec.Values {
			p.values[k].y, p.values[k].lower, p.values[k].upper = number(b, v.Column, i), number(b, v.Lower, i), number(b, v.Upper, i)
		}
		switch {
		case d.replaces():
			d.coming = append(d.coming, p)
		case d.result.Mode != plan.Changes || b.Cols[0].Ints[i] > 0:
			d.points = append(d.points, p)
		default:
			if at := slices.IndexFunc(d.points, p.same); at >= 0 {
				d.points = slices.Delete(d.points, at, at+1)
			}
		}
	}
	if extra := len(d.points) - maxLivePoints; d.result.Live && d.result.Mode != plan.Changes && extra > maxLivePoints/4 && !math.IsNaN(d.points[0].x) {
		d.points = slices.Delete(d.points, 0, extra)
	}
	if len(d.points)+len(d.coming) > maxPoints {
		return errors.New("there are over a million rows to chart; aggregate them, as with a window such as [EVERY 1 HOUR]")
	}
	return nil
}

func (p point) same(q point) bool {
	return p.label == q.label && batch.CompareFloats(p.x, q.x) == 0 && batch.CompareFloats(p.values[0].y, q.values[0].y) == 0
}

// Refresh ends a refresh, which replaces those before it at the same places.
func (d *Data) Refresh() {
	if !d.replaces() {
		return
	}
	places := map[float64]bool{}
	for _, p := range d.coming {
		places[p.x] = true
	}
	d.points = slices.DeleteFunc(d.points, func(p point) bool { return places[p.x] || math.IsNaN(p.x) })
	d.points, d.coming = append(d.points, d.coming...), d.coming[:0]
}

func number(b *batch.Batch, column, i int) float64 {
	if column < 0 || b.Cols[column].IsNull(i) {
		return math.NaN()
	}
	switch v := b.Cols[column]; v.Type.Kind {
	case batch.Float:
		if !math.IsInf(v.Floats[i], 0) {
			return v.Floats[i]
		}
	case batch.Int, batch.Decimal:
		return float64(v.Ints[i]) / float64(batch.Pow10(int(v.Type.Scale)))
	case batch.Timestamp:
		return float64(v.Ints[i]) / float64(batch.Second)
	case batch.Date:
		return float64(v.Ints[i]) * float64(batch.Day/batch.Second)
	}
	return math.NaN()
}

func (d *Data) label(b *batch.Batch, i int) string {
	var parts []string
	for _, c := range d.spec.Labels {
		parts = append(parts, d.text(b.Cols[c], i))
	}
	between := " "
	switch d.spec.Kind {
	case Rules:
		between = " → "
	case Histogram:
		between = " to "
	case Clusters:
		between = " at "
	}
	keys := max(len(parts)-2, 0)
	return format.Harmless(strings.Join(append(parts[:keys], strings.Join(parts[keys:], between)), " "))
}

func (d *Data) text(v *batch.Vector, i int) string {
	switch {
	case v.IsNull(i):
		return "NULL"
	case v.Type.Kind == batch.Float:
		return short(v.Floats[i])
	case v.Type.Kind != batch.Array:
		return string(format.AppendText(nil, v, i, d.result.Zone))
	}
	var items []string
	for j := v.Spans[i].Off(); j < v.Spans[i].End(); j++ {
		items = append(items, d.text(v.Elem, j))
	}
	return strings.Join(items, ", ")
}

// place returns the text of a point on the horizontal axis.
func (d *Data) place(x float64) string {
	switch at := time.UnixMicro(int64(math.Round(x * 1e6))); d.result.Fields[d.spec.X].Type.Kind {
	case batch.Timestamp:
		return at.In(d.result.Zone).Format(time.DateTime)
	case batch.Date:
		return at.UTC().Format(time.DateOnly)
	}
	return short(x)
}
