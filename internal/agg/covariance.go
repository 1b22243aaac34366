package agg

import (
	"math"

	"github.com/riffledb/riffle/internal/batch"
)

func covarPop() *Function {
	return statisticFunction("covar_pop", "The population covariance.", 2,
		func(c comoments) (float64, bool) { return c.xy / float64(c.y.n), true })
}

func covarSamp() *Function {
	return statisticFunction("covar_samp", "The sample covariance; NULL for one pair.", 2,
		func(c comoments) (float64, bool) { return c.xy / float64(c.y.n-1), c.y.n > 1 })
}

func corr() *Function {
	return statisticFunction("corr", "Pearson's correlation; NaN if either argument is constant.", 2,
		func(c comoments) (float64, bool) { return c.correlation(), true })
}

func regrSlope() *Function {
	return statisticFunction("regr_slope", "The slope of the least-squares line; NaN if x is constant.", 2,
		func(c comoments) (float64, bool) { return c.xy / c.x.squares, true })
}

func regrIntercept() *Function {
	return statisticFunction("regr_intercept", "The intercept of the least-squares line; NULL if x is constant.", 2,
		func(c comoments) (float64, bool) { return c.y.mean - c.xy/c.x.squares*c.x.mean, c.x.squares != 0 })
}

func regrR2() *Function {
	return statisticFunction("regr_r2", "The square of the correlation; NULL if x is constant, else 1 if y is.", 2,
		func(c comoments) (float64, bool) {
			r := c.correlation()
			if c.y.squares == 0 {
				r = 1
			}
			return r * r, c.x.squares != 0
		})
}

// comoments is the moments of two columns, and the sum of their products about the means.
type comoments struct {
	y, x moments
	xy   float64
}

func (c *comoments) correlation() float64 {
	scale := math.Sqrt(c.x.squares * c.y.squares) // one root, so that a straight line gives exactly 1
	if scale < 1e-150 || scale > 1e150 {
		scale = math.Sqrt(c.x.squares) * math.Sqrt(c.y.squares)
	}
	return max(-1, min(1, c.xy/scale))
}

func (c *comoments) Merge(from *comoments) {
	if n, m := float64(c.x.n), float64(from.x.n); n != 0 && m != 0 {
		c.xy += (from.x.mean - c.x.mean) * (from.y.mean - c.y.mean) * (n * m / (n + m))
	}
	c.xy += from.xy
	c.y.Merge(&from.y)
	c.x.Merge(&from.x)
}

func (c *comoments) Encode(e *batch.Encoder) {
	c.y.Encode(e)
	c.x.Encode(e)
	e.Float(c.xy)
}

func (c *comoments) Decode(d *batch.Decoder) {
	c.y.Decode(d)
	c.x.Decode(d)
	c.xy = d.Float()
}

type covariance struct {
	cells[comoments, *comoments]
	finish statistic
}

func (s *covariance) Add(slots []int32, args []*batch.Vector) error {
	y, x := args[0], args[1]
	for i, slot := range slots {
		if !y.IsNull(i) && !x.IsNull(i) {
			c := &s.at[slot]
			c.y.add(y.Floats[i])
			c.xy += c.x.add(x.Floats[i]) * (y.Floats[i] - c.y.mean)
		}
	}
	return nil
}

func (s *covariance) Result(out *batch.Vector, slots []int32) error {
	fillFloats(out, slots, func(slot int32) (float64, bool) {
		x, ok := s.finish(s.at[slot])
		return x, ok && s.at[slot].y.n != 0
	})
	return nil
}

func regrAvgX() *Function {
	return statisticFunction("regr_avgx", "The mean of x where neither argument is NULL.", 2,
		func(c comoments) (float64, bool) { return c.x.mean, true })
}

func regrAvgY() *Function {
	return statisticFunction("regr_avgy", "The mean of y where neither argument is NULL.", 2,
		func(c comoments) (float64, bool) { return c.y.mean, true })
}

func regrCount() *Function {
	return &Function{
		Name: "regr_count", Usage: "regr_count(y, x)", Args: 2,
		Doc: "The number of rows where neither argument is NULL.",
		Bind: func(c Call) (*Aggregate, error) {
			args, err := doubles("regr_count", c.Args)
			return counting(args), err
		},
		Examples: func() []Call { return []Call{callOn(batch.Float, batch.Float)} },
	}
}
