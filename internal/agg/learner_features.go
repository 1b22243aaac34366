package agg

import (
	"fmt"
	"slices"
	"strings"

	"github.com/riffledb/riffle/internal/batch"
)

// features says how a model reads the parts of its argument.
type features struct {
	fields []batch.Field // in the model's order
	at     []int         // where each is in the argument
	// numbers and categories are positions in fields.
	numbers, categories []int
}

// featureType returns the type as which a learner reads a feature.
func featureType(t batch.Type) (batch.Type, error) {
	switch t.Kind {
	case batch.Null, batch.Int, batch.Decimal:
		return batch.Float.Type(), nil
	case batch.Array, batch.Row, batch.Interval:
		return t, fmt.Errorf("a feature is a number, a time, text or a boolean, and not %s; cast it", t)
	}
	return t, nil
}

func isCategory(t batch.Type) bool { return t.Kind == batch.Bool || t.Kind.Layout() == batch.InData }

// match returns how to read the features that a model wants from an argument that has
// them in any order, and the type to which that is cast.
func match(wanted []batch.Field, arg batch.Type) (features, batch.Type, error) {
	given, f := slices.Clone(fieldsOf(arg)), features{fields: wanted}
	for i, w := range wanted {
		at := i
		if i >= len(given) || given[i].Name != w.Name {
			at = slices.IndexFunc(given, func(g batch.Field) bool { return strings.EqualFold(g.Name, w.Name) })
		}
		if at < 0 || len(given) != len(wanted) || slices.Contains(f.at, at) {
			return f, arg, &ParamError{"model", fmt.Sprintf("the model was trained on %s, but is given %s", batch.RowOf(wanted...), batch.RowOf(fieldsOf(arg)...))}
		}
		if f.at, given[at].Type = append(f.at, at), w.Type; isCategory(w.Type) {
			f.categories = append(f.categories, i)
		} else {
			f.numbers = append(f.numbers, i)
		}
	}
	if arg.Kind != batch.Row {
		return f, given[0].Type, nil
	}
	return f, batch.RowOf(given...), nil
}

// pick returns the vectors of some features, reusing dst.
func (f *features) pick(dst []*batch.Vector, arg *batch.Vector, which []int) []*batch.Vector {
	dst = dst[:0]
	for _, i := range which {
		dst = append(dst, f.column(arg, i))
	}
	return dst
}

// column returns the vector of the i'th feature. All are missing where the whole ROW is NULL.
func (f *features) column(arg *batch.Vector, i int) *batch.Vector {
	v := columnsOf(arg)[f.at[i]]
	if v == arg || len(arg.Nulls) == 0 {
		return v
	}
	masked := *v
	masked.Nulls = slices.Clone(arg.Nulls)
	for row, null := range v.Nulls {
		masked.Nulls[row] = masked.Nulls[row] || null
	}
	return &masked
}
