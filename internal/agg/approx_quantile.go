package agg

import (
	"cmp"
	"math"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/expr"
	"github.com/riffledb/riffle/internal/sketch"
)

func approxQuantile() *Function {
	return &Function{
		Name: "approx_quantile", Usage: "approx_quantile(x, p, error => e)",
		Doc:  "`quantile_disc` of numbers, to within a share e of its value; for an array of fractions, an array.",
		Args: 1, Params: []string{"p", "error", "delta"}, Reading: []string{"p"},
		Bind: func(c Call) (*Aggregate, error) {
			t, typeErr := accept("approx_quantile", c.Args[0], batch.Float, batch.Int, batch.Decimal)
			exact, list, fractionErr := c.Quantiles("p")
			empty, err := sized(c, newQuantiles)
			fractions := make([]float64, len(exact))
			for i, p := range exact {
				fractions[i] = asFloat(p)
			}
			a := &Aggregate{Args: []batch.Type{t}, Type: t, Approximate: true,
				New: func() State { return quantileEstimates{newBinned(empty), fractions} }}
			if c.Signed { // the values must be kept, so they may as well be in order
				a.Unbounded = true
				a.New = func() State { return exactQuantiles{newOrderedQuantiles(t, quantiles{fractions: exact, list: list})} }
			}
			if list {
				a.Type = batch.ArrayOf(t)
			}
			return a, cmp.Or(typeErr, fractionErr, err)
		},
		Examples: func() []Call {
			both := Param{Type: batch.ArrayOf(batch.Float.Type()), Value: []any{0.25, 1.0}}
			return []Call{callOn(batch.Int).with("p", both), callOn(batch.Float).withNumber("p", 0.5)}
		},
	}
}

func quantileSketch() *Function {
	return &Function{
		Name: "quantile_sketch", Usage: "quantile_sketch(x, error => e)",
		Doc:  "A sketch of the distribution of numbers, for `quantile`.",
		Args: 1, Params: []string{"error", "delta"},
		Bind: func(c Call) (*Aggregate, error) {
			args, typeErr := doubles("quantile_sketch", c.Args)
			empty, err := sized(c, newQuantiles)
			return &Aggregate{Args: args, Type: batch.Bytes.Type(), Approximate: true,
				New: func() State { return storedQuantiles{newBinned(empty)} }}, cmp.Or(typeErr, err)
		},
		Examples: examplesOn(batch.Float),
	}
}

// newQuantiles ignores delta, since the sketch never misses.
func newQuantiles(a sketch.Accuracy) (sketch.Quantiles, error) { return sketch.NewQuantiles(a.Error) }

// binned counts numbers in bins. It takes a DECIMAL without its scale.
type binned struct {
	sketches[sketch.Quantiles, *sketch.Quantiles]
	asked sketch.Quantiles // empty, before any Coarsen
}

func newBinned(empty sketch.Quantiles) *binned {
	s := &binned{asked: empty}
	s.empty = empty
	return s
}

func (s *binned) Add(slots []int32, args []*batch.Vector) error {
	s.begin(slots...)
	defer s.end()
	v := args[0]
	for i, x := range v.Ints {
		if !v.IsNull(i) {
			s.at[slots[i]].Add(float64(x))
		}
	}
	for i, x := range v.Floats {
		if !v.IsNull(i) {
			s.at[slots[i]].Add(x)
		}
	}
	return s.err
}

type storedQuantiles struct{ *binned }

func (s storedQuantiles) Result(out *batch.Vector, slots []int32) error {
	return s.fillStored(out, slots, func(x *sketch.Quantiles) sketch.Stored { return x })
}

type quantileEstimates struct {
	*binned
	fractions []float64
}

func (s quantileEstimates) Result(out *batch.Vector, slots []int32) error {
	return withoutBounds(s, out, slots)
}

func (s quantileEstimates) Bounds(value, lower, upper *batch.Vector, slots []int32) error {
	return s.boundsOf(value, lower, upper, slots, (*sketch.Quantiles).Distribution)
}

func (s quantileEstimates) boundsOf(value, lower, upper *batch.Vector, slots []int32, read func(*sketch.Quantiles) sketch.Distribution) error {
	if err := s.settle(slots...); err != nil {
		return err
	}
	results, n := [...]*batch.Vector{value, lower, upper}, len(s.fractions)
	numbers := results
	for k, v := range results {
		if v.Reset(len(slots)); v.Elem != nil {
			numbers[k] = v.Elem
			v.Elem.Grow(len(slots) * n)
			for i := range slots {
				v.Spans[i] = batch.SpanOf(i*n, n)
			}
		}
	}
	for i, slot := range slots {
		d := read(s.read(slot))
		if len(d) == 0 {
			for _, v := range results {
				v.SetNull(i)
			}
			continue
		}
		for j, p := range s.fractions {
			q := d.Quantile(p)
			if numbers[0].Type.Kind != batch.Float {
				q = amongIntegers(q)
			}
			expr.SetInterval(numbers[0], numbers[1], numbers[2], i*n+j, q)
		}
	}
	for _, v := range numbers { // rounding to a DOUBLE may have added a digit
		for i, x := range v.Ints {
			if !inRange(x, v.Type) {
				v.Ints[i] = int64(cmp.Compare(x, 0)) * (batch.Pow10(batch.MaxDigits) - 1)
			}
		}
	}
	return nil
}

// amongIntegers narrows a quantile, given that all the numbers are whole.
func amongIntegers(q sketch.Interval[float64]) sketch.Interval[float64] {
	if max(-q.Lower, q.Upper) >= 1<<53 { // they were rounded to a DOUBLE
		q.Lower, q.Upper = math.Nextafter(q.Lower, math.Inf(-1)), math.Nextafter(q.Upper, math.Inf(1))
	}
	return sketch.Interval[float64]{Value: math.Trunc(q.Value), Lower: math.Ceil(q.Lower), Upper: math.Floor(q.Upper)}
}
