package expr

import (
	"slices"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/sketch"
)

// An approximate number is computed together with its bounds, as one ROW, and
// stands in a query as the first field of that. Its bounds are then found by
// taking another field of the same ROW.

// Estimated returns the type of such a ROW, for a value of type t.
func Estimated(t batch.Type) batch.Type {
	return batch.RowOf(batch.Field{Name: "estimate", Type: t}, batch.Field{Name: "lower_bound", Type: t}, batch.Field{Name: "upper_bound", Type: t})
}

// EstimateOf returns the value in e, whose type is one that Estimated gave.
func EstimateOf(e *Expr) *Expr { return fieldAt(e, 0) }

// IsEstimate reports whether e is what EstimateOf returns.
func IsEstimate(e *Expr) bool {
	if !e.isCall("field") || e.ID != 0 {
		return false
	}
	return e.Args[0].Type.Equal(Estimated(e.Type))
}

// SetInterval sets row i of three vectors of one numeric type. A DECIMAL is taken
// without its scale.
func SetInterval(value, lower, upper *batch.Vector, i int, x sketch.Interval[float64]) {
	if value.Type.Kind == batch.Float {
		value.Floats[i], lower.Floats[i], upper.Floats[i] = x.Value, x.Lower, x.Upper
		return
	}
	value.Ints[i], lower.Ints[i], upper.Ints[i] = sketch.Whole(x.Value), sketch.Whole(x.Lower), sketch.Whole(x.Upper)
}

// bound plans a field of an estimate. Any other number is its own bound.
func bound(field int) overload {
	return on("ANY -> ANY", planned(func(s *site) (*Expr, error) {
		switch x := s.args[0]; {
		case IsEstimate(x):
			return fieldAt(x.Args[0], field), nil
		case x.Type.Kind.Numeric() || slices.Contains([]batch.Kind{batch.Null, batch.Interval}, x.Type.Kind) || x.Type.Elem != nil && x.Type.Elem.Kind.Numeric():
			return x, nil
		}
		return nil, &ArgError{0, s.name + " takes a number, such as approx_count_distinct(x) or estimate(sketch), but was given " + s.args[0].Type.String()}
	}).withNulls())
}
