package agg

import "github.com/riffledb/riffle/internal/batch"

func avg() *Function {
	return &Function{
		Name: "avg", Aliases: []string{"mean"}, Usage: "avg(x)", Args: 1, Family: "sum",
		Doc: "The mean of numbers, as a DOUBLE, or of intervals or times.",
		Bind: func(c Call) (*Aggregate, error) {
			t, err := accept("avg", c.Args[0], batch.Float, batch.Int, batch.Decimal, batch.Bool,
				batch.Interval, batch.Timestamp, batch.Date, batch.Time)
			if t.Kind == batch.Date {
				t = batch.Timestamp.Type()
			}
			a := &Aggregate{Args: []batch.Type{t}, Type: t}
			switch t.Kind {
			case batch.Float:
				a.New = func() State { return newFloatSum(c.Signed, true) }
			case batch.Interval:
				a.New = func() State { return &intervalSum{mean: true} }
			case batch.Timestamp, batch.Time:
				a.New = func() State { return &timeMean{} }
			default:
				a.Type = batch.Float.Type()
				a.New = func() State { return &intMean{unit: float64(batch.Pow10(int(t.Scale)))} }
			}
			return a, err
		},
		Examples: examplesOn(batch.Int, batch.Decimal, batch.Float, batch.Interval, batch.Timestamp),
	}
}

type intMean struct {
	totals
	unit float64 // how the column holds 1
}

func (s *intMean) Result(out *batch.Vector, slots []int32) error {
	fillFloats(out, slots, func(slot int32) (float64, bool) {
		c := s.at[slot]
		return c.sum.float() / (float64(c.n) * s.unit), c.n != 0
	})
	return s.err
}

// timeMean rounds to the nearest microsecond, and a half towards the epoch.
type timeMean struct{ totals }

func (s *timeMean) Result(out *batch.Vector, slots []int32) error {
	fillInts(out, slots, func(slot int32) (int64, bool) {
		c := s.at[slot]
		if c.n <= 0 {
			return 0, false
		}
		mean, left := c.sum.divided(c.n)
		return int64(mean.lo) + bit(left > c.n/2) - bit(-left > c.n/2), true
	})
	return s.err
}
