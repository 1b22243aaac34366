package agg

import (
	"math"

	"github.com/riffledb/riffle/internal/batch"
)

func varSamp() *Function {
	return spread("var_samp", "The sample variance; NULL for one value.", 1, false, "variance")
}

func varPop() *Function { return spread("var_pop", "The population variance.", 0, false) }

func stddevSamp() *Function {
	return spread("stddev_samp", "The sample standard deviation; NULL for one value.", 1, true, "stddev")
}

func stddevPop() *Function {
	return spread("stddev_pop", "The population standard deviation.", 0, true)
}

// spread declares a variance that divides by n - lost, or its root.
func spread(name, doc string, lost int64, root bool, aliases ...string) *Function {
	f := statisticFunction(name, doc, 1, func(c comoments) (float64, bool) {
		v := c.y.squares / float64(c.y.n-lost)
		if root {
			v = math.Sqrt(v)
		}
		return v, c.y.n > lost
	})
	f.Aliases = aliases
	return f
}

// statistic computes a result from the moments of at least one row, or reports
// false for NULL. With one argument only y is set.
type statistic func(comoments) (float64, bool)

// statisticFunction declares a function of the moments of one or two columns.
func statisticFunction(name, doc string, width int, finish statistic) *Function {
	return &Function{
		Name: name, Usage: name + []string{"(x)", "(y, x)"}[width-1], Doc: doc, Args: width, Family: "moments",
		Bind: func(c Call) (*Aggregate, error) {
			args, err := doubles(name, c.Args)
			return &Aggregate{Args: args, Type: batch.Float.Type(), New: func() State {
				switch {
				case c.Signed:
					return newSignedMoments(width, finish)
				case width == 1:
					return &variance{finish: finish}
				}
				return &covariance{finish: finish}
			}}, err
		},
		Examples: func() []Call { return []Call{callOn([]batch.Kind{batch.Float, batch.Int}[:width]...)} },
	}
}

// moments is the count, the mean and the sum of squares about the mean. They are
// updated by Welford's rule and merged by Chan's, which stay accurate where raw
// sums of squares cancel.
type moments struct {
	n             int64
	mean, squares float64
}

// add returns how far x was from the old mean.
func (c *moments) add(x float64) float64 {
	c.n++
	d := x - c.mean
	c.mean += d * (1 / float64(c.n)) // the division then need not wait for the last mean
	c.squares += d * (x - c.mean)
	return d
}

func (c *moments) Merge(from *moments) {
	if c.n == 0 {
		*c = *from
	} else if from.n != 0 {
		d, share := from.mean-c.mean, float64(from.n)/float64(c.n+from.n)
		c.squares += from.squares + d*d*share*float64(c.n)
		c.mean += d * share
		c.n += from.n
	}
}

func (c *moments) Encode(e *batch.Encoder) {
	e.Int(c.n)
	e.Float(c.mean)
	e.Float(c.squares)
}

func (c *moments) Decode(d *batch.Decoder) { *c = moments{d.Int(), d.Float(), d.Float()} }

type variance struct {
	cells[moments, *moments]
	finish statistic
}

func (s *variance) Add(slots []int32, args []*batch.Vector) error {
	at, nulls := s.at, args[0].Nulls
	for i, x := range args[0].Floats[:len(slots)] {
		if !isNull(nulls, i) {
			at[slots[i]].add(x)
		}
	}
	return nil
}

func (s *variance) Result(out *batch.Vector, slots []int32) error {
	fillFloats(out, slots, func(slot int32) (float64, bool) { return s.finish(comoments{y: s.at[slot]}) })
	return nil
}
