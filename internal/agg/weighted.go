package agg

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/expr"
	"github.com/riffledb/riffle/internal/shed"
	"github.com/riffledb/riffle/internal/sketch"
)

// Sampling returns how the rows were sampled that results are now being read for.
// Several goroutines may call it at once.
type Sampling func() shed.Design

// design is Sampling for a slot with these weights. Where the slot shows more shedding
// than the window does, it was filled elsewhere, and speaks for itself.
func (s Sampling) design(own *shed.Weights) *shed.Design {
	if d := s(); d.All.Heavy >= own.Heavy {
		return &d
	}
	return &shed.Design{All: *own}
}

// Weighted returns the form of a call that takes one more argument, a DOUBLE weight of
// at least 1, and estimates what the call would give on all the rows that its own stand
// for. Each number that it estimates is a Reading. Where nothing was shed, that holds
// just what the plain call gives. It returns nil if the function cannot be scaled.
func Weighted(f *Function, c Call, sampling Sampling) *Aggregate {
	if c.Distinct || c.Signed || len(c.Order) > 0 {
		return nil
	}
	f = Lookup(f.Name) // as it is declared, with no bounds
	c.Sliding = false  // weights are not subtracted, since they would not cancel exactly
	plain, err := f.Bind(c)
	if err != nil {
		return nil
	}
	a := Aggregate{Args: append(slices.Clip(plain.Args), batch.Float.Type()), Type: Reading(plain.Type),
		Approximate: true, Unbounded: plain.Unbounded}
	switch f.Name {
	case "count", "count_if", "sum", "avg":
		a.New = weighLinear(f.Name, plain, sampling)
	case "median", "quantile_cont", "quantile_disc", "approx_quantile":
		a.New = weighQuantiles(plain, sampling)
	case "frequent_items":
		a.New = weighItems(f, c, plain, sampling)
	case "frequent_itemsets", "association_rules":
		a.New = weighItemsets(plain, sampling)
	case "kmeans":
		a.New = weighClusters(plain, sampling)
	}
	if a.New == nil {
		return nil
	}
	if plain.Columns != nil {
		a.Type, a.Columns = batch.Type{}, readingColumns(plain.Columns)
	}
	return &a
}

// Reading returns the type of a ROW that has the fields of expr.Estimated, and then the
// variance of the estimate. If that is an array, each field is an array of one length.
func Reading(t batch.Type) batch.Type {
	variance := batch.Float.Type()
	if t.Kind == batch.Array {
		variance = batch.ArrayOf(variance)
	}
	return batch.RowOf(append(expr.Estimated(t).Fields, batch.Field{Name: "variance", Type: variance})...)
}

// Estimates reports whether a column of a function that gives rows is one that
// sampling makes an estimate of.
func Estimates(column string) bool {
	return column == "count" || column == "support" || column == "center"
}

func readingColumns(plain []batch.Field) []batch.Field {
	columns := slices.Clone(plain)
	for i, c := range columns {
		if Estimates(c.Name) {
			columns[i].Type = Reading(c.Type)
		}
	}
	return columns
}

// Numbers returns the vector that holds the numbers of v, and where those of a row are.
func Numbers(v *batch.Vector, row int) (numbers *batch.Vector, from, to int) {
	if v.Type.Kind == batch.Array {
		return v.Elem, v.Spans[row].Off(), v.Spans[row].End()
	}
	return v, row, row + 1
}

// NumberAt returns a number as a DOUBLE, a DECIMAL without its scale, and NULL as NaN.
func NumberAt(v *batch.Vector, i int) float64 {
	switch {
	case v.IsNull(i):
		return math.NaN()
	case v.Type.Kind == batch.Float:
		return v.Floats[i]
	}
	return float64(v.Ints[i])
}

// SetNumber sets row i of the numbers of one field of a Reading: 0 for the value, or 1 or 2
// for a bound. Whole bounds are rounded outward, and one that is not known is NULL.
func SetNumber(v *batch.Vector, i, field int, x float64) error {
	const noise = 1e-9 // of adding weights
	switch {
	case field > 0 && math.IsNaN(x):
	case v.Type.Kind == batch.Float:
		v.Floats[i] = x
		return nil
	default:
		v.Ints[i] = sketch.Whole([...]float64{x, math.Floor(x + noise), math.Ceil(x - noise)}[field])
		if math.Abs(x) < 1<<63 && inRange(v.Ints[i], v.Type) {
			return nil
		} else if field == 0 {
			return fmt.Errorf("the estimate is out of range for %s; cast the argument to DOUBLE", v.Type)
		}
	}
	v.SetNull(i)
	return nil
}

// readings writes the numbers of a Reading, one after another.
type readings struct {
	out     *batch.Vector
	numbers [4]*batch.Vector
	width   int
	err     error
}

// newReadings resets out to n rows, of width numbers each if they are arrays.
func newReadings(out *batch.Vector, n, width int) *readings {
	r := &readings{out: out, width: width}
	out.Reset(n)
	for k, v := range out.Fields {
		if r.numbers[k] = v; v.Type.Kind == batch.Array {
			r.numbers[k] = v.Elem
			v.Elem.Grow(n * width)
			for i := range n {
				v.Spans[i] = batch.SpanOf(i*width, width)
			}
		}
	}
	return r
}

func (r *readings) set(row, place int, e shed.Estimate) {
	i := row*r.width + place
	for field, x := range [...]float64{e.Value, e.Lower, e.Upper, e.Variance} {
		r.err = cmp.Or(r.err, SetNumber(r.numbers[field], i, field, x))
	}
}

// copy gives a row the value and the bounds in row from of three vectors of the plain type.
func (r *readings) copy(row int, plain [3]*batch.Vector, from int) {
	for k, v := range plain {
		if v.IsNull(from) {
			r.out.Fields[k].SetNull(row)
			continue
		}
		numbers, first, end := Numbers(v, from)
		if at := row * r.width; numbers.Type.Kind == batch.Float {
			copy(r.numbers[k].Floats[at:], numbers.Floats[first:end])
		} else {
			copy(r.numbers[k].Ints[at:], numbers.Ints[first:end])
		}
	}
	clear(r.numbers[3].Floats[row*r.width:][:r.width])
}

// paired is all of a State but Add and a result, for a slot that is a T beside the
// same slot of another State.
type paired[T any, P cell[T]] struct {
	cells[T, P]
	inner    State
	sampling Sampling
}

func (s *paired[T, P]) Grow(n int) {
	s.cells.Grow(n)
	s.inner.Grow(n)
}

func (s *paired[T, P]) Merge(to, from []int32) {
	s.cells.Merge(to, from)
	s.inner.Merge(to, from)
}

func (s *paired[T, P]) Clear(slots []int32) {
	s.cells.Clear(slots)
	s.inner.Clear(slots)
}

func (s *paired[T, P]) Encode(e *batch.Encoder, slot int32) {
	s.cells.Encode(e, slot)
	s.inner.Encode(e, slot)
}

func (s *paired[T, P]) Decode(d *batch.Decoder, slot int32) {
	s.cells.Decode(d, slot)
	s.inner.Decode(d, slot)
}

func (s *paired[T, P]) persist(c *batch.Codec) {
	n := c.Count(len(s.at))
	s.cells.Grow(n)
	c.Encoded(n, func(e *batch.Encoder, i int) { P(&s.at[i]).Encode(e) }, func(d *batch.Decoder, i int) { P(&s.at[i]).Decode(d) })
	Persist(c, s.inner, n)
}

func (s *paired[T, P]) Bytes() int { return s.cells.Bytes() + s.inner.Bytes() }

// Coarsen implements Coarsener.
func (s *paired[T, P]) Coarsen(level int) {
	if inner, can := s.inner.(Coarsener); can {
		inner.Coarsen(level)
	}
}

// weightsOf returns the weight of each row, which is the last argument.
func weightsOf(args []*batch.Vector) []float64 { return args[len(args)-1].Floats }

// weightUnit is how a summary of whole counts holds a weight of 1.
const weightUnit = 256

func wholeWeight(w float64) int64 { return int64(w*weightUnit + 0.5) }

func isNumeric(t batch.Type) bool {
	return t.Kind == batch.Float || t.Kind == batch.Int || t.Kind == batch.Decimal
}
