package agg

import (
	"errors"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/sketch"
)

func frequencyMoment() *Function {
	return &Function{
		Name: "frequency_moment", Usage: "frequency_moment(x, k, error => e, delta => d)",
		Doc:  "About the sum, over the distinct values, of the k-th power of their counts.",
		Args: 1, Params: []string{"k", "error", "delta"},
		Bind: bindFrequencyMoment,
		Examples: func() (calls []Call) {
			for _, k := range []float64{0, 1, 2, 3} {
				calls = append(calls, callOn(batch.Text).withNumber("k", k))
			}
			return calls
		},
	}
}

func bindFrequencyMoment(c Call) (*Aggregate, error) {
	const maxPower = 16 // the greatest count to this power is still a DOUBLE
	p, given := c.Params["k"]
	if !given {
		return nil, errors.New("frequency_moment needs the power k, as in frequency_moment(x, 2)")
	}
	k := -1.0
	if exact := p.number(); exact != nil {
		k = asFloat(exact)
	}
	a := &Aggregate{Args: c.Args, Type: batch.Float.Type(), Approximate: k != 1}
	switch {
	case k < 0 || k > maxPower:
		return nil, p.refuse("k", "a number from 0 to 16")
	case k == 0:
		return bindDistinctCount(c, a.Type)
	case k == 1:
		_, err := c.accuracy()
		a.New = func() State { return firstMoments{&counter{width: 1}} }
		return a, err
	case k == 2:
		grid, err := sized(c, sketch.AMS)
		a.New = func() State { return secondMoments{newLinears(grid, false)} }
		return a, err
	}
	empty, err := sized(c, sketch.NewMoment)
	a.New = func() State {
		s := &higherMoments{power: k}
		s.empty = empty
		return s
	}
	return a, err
}

type firstMoments struct{ *counter }

func (s firstMoments) Result(out *batch.Vector, slots []int32) error {
	fillFloats(out, slots, func(slot int32) (float64, bool) { return float64(s.at[slot]), true })
	return s.err
}

type secondMoments struct{ *linears }

func (s secondMoments) Result(out *batch.Vector, slots []int32) error {
	return withoutBounds(s, out, slots)
}

func (s secondMoments) Bounds(value, lower, upper *batch.Vector, slots []int32) error {
	return s.fillEstimates(value, lower, upper, slots, (*sketch.Linear).SecondMoment)
}

type higherMoments struct {
	hashing[sketch.Moment, *sketch.Moment]
	power float64
}

func (s *higherMoments) Add(slots []int32, args []*batch.Vector) error {
	s.begin(slots...)
	defer s.end()
	for i, key := range s.hasher.Keys(args[0]) {
		if args[0].IsNull(i) {
			continue
		}
		if err := s.at[slots[i]].Add(key); err != nil {
			return err
		}
	}
	return s.err
}

func (s *higherMoments) Result(out *batch.Vector, slots []int32) error {
	return withoutBounds(s, out, slots)
}

func (s *higherMoments) Bounds(value, lower, upper *batch.Vector, slots []int32) error {
	return s.fillEstimates(value, lower, upper, slots, func(m *sketch.Moment) sketch.Interval[float64] { return m.Estimate(s.power) })
}
