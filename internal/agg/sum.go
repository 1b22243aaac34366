package agg

import (
	"fmt"

	"github.com/riffledb/riffle/internal/batch"
)

func sum() *Function {
	return &Function{
		Name: "sum", Usage: "sum(x)", Args: 1, Family: "sum",
		Doc: "The sum of numbers or intervals, or the number of true values.",
		Bind: func(c Call) (*Aggregate, error) {
			t, err := accept("sum", c.Args[0], batch.Float, batch.Int, batch.Decimal, batch.Bool, batch.Interval)
			a := &Aggregate{Args: []batch.Type{t}, Type: t}
			switch t.Kind {
			case batch.Float:
				a.New = func() State { return newFloatSum(c.Signed, false) }
			case batch.Interval:
				a.New = func() State { return &intervalSum{} }
			case batch.Bool:
				a.Type = batch.Int.Type()
				fallthrough
			default:
				a.New = func() State { return &intSum{typ: a.Type} }
			}
			return a, err
		},
		Examples: examplesOn(batch.Int, batch.Decimal, batch.Float, batch.Bool, batch.Interval),
	}
}

// total is the sum of n integers. 128 bits hold the sum of any 2^63 of them, so
// only the final result can be out of range, whatever the order of adding.
type total struct {
	sum int128
	n   int64
}

func (c *total) Merge(from *total) { c.sum, c.n = c.sum.plus(from.sum), c.n+from.n }

func (c *total) Encode(e *batch.Encoder) {
	c.sum.Encode(e)
	e.Int(c.n)
}

func (c *total) Decode(d *batch.Decoder) {
	c.sum.Decode(d)
	c.n = d.Int()
}

// totals is the state, short of a result, of a sum or mean of a column held in Ints.
type totals struct {
	cells[total, *total]
	guard
}

func (s *totals) Add(slots []int32, args []*batch.Vector) error {
	at, xs, nulls := s.at, args[0].Ints[:len(slots)], args[0].Nulls
	for i, slot := range slots {
		if !isNull(nulls, i) {
			c := &at[slot]
			c.sum = c.sum.plus(widen(xs[i]))
			c.n++
		}
	}
	return nil
}

func (s *totals) AddSigned(slots []int32, args []*batch.Vector, diff []int64) error {
	for i, slot := range slots {
		if !args[0].IsNull(i) {
			s.change(slot, total{times(args[0].Ints[i], diff[i]), diff[i]})
		}
	}
	return s.err
}

// change merges into a slot, with a guard on its count.
func (s *totals) change(slot int32, by total) {
	s.add(s.at[slot].n, by.n)
	s.at[slot].Merge(&by)
}

func (s *totals) Merge(to, from []int32) {
	for i, slot := range from {
		s.change(to[i], s.at[slot])
	}
}

func (s *totals) Subtract(to, from []int32) {
	for i, slot := range from {
		s.change(to[i], total{s.at[slot].sum.negated(), -s.at[slot].n})
	}
}

type intSum struct {
	totals
	typ batch.Type
}

func (s *intSum) Result(out *batch.Vector, slots []int32) error {
	err := s.err
	fillInts(out, slots, func(slot int32) (int64, bool) {
		c := s.at[slot]
		x, fits := c.sum.narrow()
		if c.n != 0 && (!fits || !inRange(x, s.typ)) {
			err = fmt.Errorf("the sum is out of range for %s; cast the argument to DOUBLE", s.typ)
		}
		return x, c.n != 0
	})
	return err
}

// floatTotal is the rounded sum of n numbers.
type floatTotal struct {
	sum float64
	n   int64
}

func (c *floatTotal) Merge(from *floatTotal) { c.sum, c.n = c.sum+from.sum, c.n+from.n }

func (c *floatTotal) Encode(e *batch.Encoder) {
	e.Float(c.sum)
	e.Int(c.n)
}

func (c *floatTotal) Decode(d *batch.Decoder) { c.sum, c.n = d.Float(), d.Int() }

// value returns the sum or the mean, and false if there is none.
func (c *floatTotal) value(mean bool) (float64, bool) {
	if mean {
		return c.sum / float64(c.n), c.n != 0
	}
	return c.sum, c.n != 0
}

type floatSum struct {
	cells[floatTotal, *floatTotal]
	mean bool
}

func (s *floatSum) Add(slots []int32, args []*batch.Vector) error {
	at, xs, nulls := s.at, args[0].Floats[:len(slots)], args[0].Nulls
	if len(nulls) == 0 && allSame(slots) {
		c := &at[slots[0]]
		sum := c.sum // in a register, where each addition need not wait for a store
		for _, x := range xs {
			sum += x
		}
		*c = floatTotal{sum, c.n + int64(len(xs))}
		return nil
	}
	for i, slot := range slots {
		if !isNull(nulls, i) {
			c := &at[slot]
			c.sum += xs[i]
			c.n++
		}
	}
	return nil
}

func (s *floatSum) Result(out *batch.Vector, slots []int32) error {
	fillFloats(out, slots, func(slot int32) (float64, bool) { return s.at[slot].value(s.mean) })
	return nil
}
