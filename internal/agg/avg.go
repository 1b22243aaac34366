package agg

import "github.com/riffledb/riffle/internal/batch"

func avg() *Function {
	return &Function{
		Name: "avg", Aliases: []string{"mean"}, Usage: "avg(x)", Args: 1,
		Doc: "The mean of numbers, as a DOUBLE, or of intervals or times.",
		Bind: func(c Call) (*Aggregate, error) {
			t, err := accept("avg", c.Args[0], batch.Float, batch.Int, batch.Decimal, batch.Bool)
			a := &Aggregate{Args: []batch.Type{t}, Type: batch.Float.Type()}
			switch t.Kind {
			case batch.Float:
				a.New = func() State { return &floatSum{mean: true} }
			default:
				a.New = func() State { return &intMean{unit: float64(batch.Pow10(int(t.Scale)))} }
			}
			return a, err
		},
		Examples: examplesOn(batch.Int, batch.Float),
	}
}

type intMean struct {
	totals
	unit float64 // how the column holds 1
}

func (s *intMean) Result(out *batch.Vector, slots []int32) error {
	fill(out, &out.Floats, s.at, slots, func(c *total) (float64, bool) {
		return c.sum.float() / (float64(c.n) * s.unit), c.n != 0
	})
	return s.err
}
