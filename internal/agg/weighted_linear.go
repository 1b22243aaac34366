package agg

import (
	"math"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/shed"
)

// weighLinear returns the weighted State of count, sum or avg, or nil.
func weighLinear(name string, plain *Aggregate, sampling Sampling) func() State {
	if !isNumeric(plain.Type) {
		return nil
	}
	return func() State {
		s := &weightedLinear{name: name, plain: plain}
		s.inner, s.sampling = plain.New(), sampling
		return s
	}
}

// weightedLinear keeps the plain summary of the kept rows, and beside it what their
// weights add. So the result is the plain one, to the last bit, when they add nothing.
type weightedLinear struct {
	paired[shed.Moments, *shed.Moments]
	name  string
	plain *Aggregate
}

func (s *weightedLinear) Add(slots []int32, args []*batch.Vector) error {
	at, weights := s.at, weightsOf(args)[:len(slots)]
	switch x := args[0]; {
	case s.name == "count":
		for i, slot := range slots {
			if !x.IsNull(i) { // with no argument x is the weight, which is never NULL
				at[slot].Add(1, weights[i])
			}
		}
	case x.Type.Kind == batch.Float:
		observe(at, slots, x.Floats, x.Nulls, weights)
	default:
		observe(at, slots, x.Ints, x.Nulls, weights)
	}
	return s.inner.Add(slots, args)
}

func observe[T int64 | float64](at []shed.Moments, slots []int32, xs []T, nulls []bool, weights []float64) {
	for i, slot := range slots {
		if !isNull(nulls, i) {
			at[slot].Observe(float64(xs[i]), weights[i])
		}
	}
}

func (s *weightedLinear) Result(out *batch.Vector, slots []int32) error {
	plain := batch.NewVector(s.plain.Type)
	if err := s.inner.(Scalar).Result(plain, slots); err != nil {
		return err
	}
	r, window := newReadings(out, len(slots), 1), s.sampling()
	for i, slot := range slots {
		m, d := s.at[slot], &window
		if m.Heavy > d.All.Heavy {
			d = s.sampling.design(&m.Weights)
		}
		if d.Exact() || plain.IsNull(i) {
			r.copy(i, [3]*batch.Vector{plain, plain, plain}, i)
		} else {
			r.set(i, 0, s.estimate(&m, NumberAt(plain, i), d))
		}
	}
	return r.err
}

func (s *weightedLinear) estimate(m *shed.Moments, plain float64, d *shed.Design) shed.Estimate {
	if len(s.plain.Args) == 0 && d.Counted && d.Whole {
		rows := math.Round(m.Rows())
		return shed.Estimate{Value: rows, Lower: rows, Upper: rows}
	}
	if s.name == "count" {
		return m.Count(d)
	}
	arg := s.plain.Args[0]
	if arg.Kind == batch.Bool { // both values are possible, whichever were seen
		m.Min, m.Max = 0, 1
	}
	if s.name != "avg" {
		return m.Sum(plain, d)
	}
	unit := float64(batch.Pow10(int(arg.Scale)))
	e := m.Mean(plain*unit, d)
	return shed.Estimate{Value: e.Value / unit, Lower: e.Lower / unit, Upper: e.Upper / unit, Variance: e.Variance / (unit * unit)}
}
