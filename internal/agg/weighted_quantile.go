package agg

import (
	"cmp"
	"math"
	"slices"
	"sort"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/shed"
	"github.com/riffledb/riffle/internal/sketch"
)

// weighQuantiles returns the weighted State of a quantile of numbers, or nil.
func weighQuantiles(plain *Aggregate, sampling Sampling) func() State {
	if !isNumeric(plain.Args[0]) {
		return nil
	}
	return func() State {
		s := &weightedQuantiles{plain: plain.Type}
		switch inner := plain.New().(type) {
		case quantileEstimates:
			s.inner, s.fractions = weightedBins{inner}, inner.fractions
		case *pileQuantiles:
			s.inner = &weightedPiles{pileQuantiles: inner, weights: piles{floats: true}}
			for _, p := range inner.fractions {
				s.fractions = append(s.fractions, asFloat(p))
			}
		}
		s.sampling = sampling
		return s
	}
}

// distribution is a State of weighted numbers.
type distribution interface {
	State
	// unweighted gives the result and the bounds of slots whose weights are all 1.
	unweighted(out [3]*batch.Vector, slots []int32) error
	// quantilesOf returns the weighted quantiles of a slot that has numbers.
	quantilesOf(slot int32) (func(p float64) (value, lower, upper float64), error)
}

type weightedQuantiles struct {
	paired[shed.Weights, *shed.Weights]
	plain     batch.Type
	fractions []float64
}

func (s *weightedQuantiles) Add(slots []int32, args []*batch.Vector) error {
	weights := weightsOf(args)
	for i, slot := range slots {
		if !args[0].IsNull(i) {
			s.at[slot].Add(1, weights[i])
		}
	}
	return s.inner.Add(slots, args)
}

func (s *weightedQuantiles) Result(out *batch.Vector, slots []int32) error {
	r, inner := newReadings(out, len(slots), len(s.fractions)), s.inner.(distribution)
	plain := [3]*batch.Vector(batch.NewVectors([]batch.Type{s.plain, s.plain, s.plain}))
	for i, slot := range slots {
		w := &s.at[slot]
		d := s.sampling.design(w)
		if d.Exact() || w.Kept == 0 {
			if err := inner.unweighted(plain, slots[i:i+1]); err != nil {
				return err
			}
			r.copy(i, plain, 0)
			continue
		}
		at, err := inner.quantilesOf(slot)
		if err != nil {
			return err
		}
		for j, p := range s.fractions {
			r.set(i, j, w.Quantile(p, d, at))
		}
	}
	return r.err
}

// weightedBins counts in units of weightUnit.
type weightedBins struct{ quantileEstimates }

func (s weightedBins) Add(slots []int32, args []*batch.Vector) error {
	s.begin(slots...)
	defer s.end()
	v, weights := args[0], weightsOf(args)
	for i, slot := range slots {
		if !v.IsNull(i) {
			s.at[slot].AddTimes(NumberAt(v, i), wholeWeight(weights[i]))
		}
	}
	return s.err
}

func (s weightedBins) unweighted(out [3]*batch.Vector, slots []int32) error {
	return s.boundsOf(out[0], out[1], out[2], slots, func(q *sketch.Quantiles) sketch.Distribution { return q.Distribution().Divided(weightUnit) })
}

func (s weightedBins) quantilesOf(slot int32) (func(float64) (value, lower, upper float64), error) {
	if err := s.settle(slot); err != nil {
		return nil, err
	}
	d := s.read(slot).Distribution()
	if len(d) == 0 {
		return nil, batch.ErrCorrupt
	}
	return func(p float64) (value, lower, upper float64) {
		q := d.Quantile(p)
		return q.Value, q.Lower, q.Upper
	}, nil
}

// weightedPiles keeps the weights in piles of their own, in step with the values.
type weightedPiles struct {
	*pileQuantiles
	weights piles
}

func (s *weightedPiles) both(f func(*piles)) {
	f(&s.piles)
	f(&s.weights)
}

func (s *weightedPiles) Add(slots []int32, args []*batch.Vector) error {
	weights := []*batch.Vector{{Floats: weightsOf(args), Nulls: args[0].Nulls}}
	return cmp.Or(s.piles.Add(slots, args), s.weights.Add(slots, weights))
}

func (s *weightedPiles) Grow(n int)             { s.both(func(p *piles) { p.Grow(n) }) }
func (s *weightedPiles) Merge(to, from []int32) { s.both(func(p *piles) { p.Merge(to, from) }) }
func (s *weightedPiles) Clear(slots []int32)    { s.both(func(p *piles) { p.Clear(slots) }) }
func (s *weightedPiles) Bytes() int             { return s.piles.Bytes() + s.weights.Bytes() }

func (s *weightedPiles) Encode(e *batch.Encoder, slot int32) {
	s.both(func(p *piles) { p.Encode(e, slot) })
}

func (s *weightedPiles) Decode(d *batch.Decoder, slot int32) {
	if s.both(func(p *piles) { p.Decode(d, slot) }); s.at[slot].len() != s.weights.at[slot].len() {
		d.Fail()
	}
}

func (s *weightedPiles) unweighted(out [3]*batch.Vector, slots []int32) error {
	err := s.Result(out[0], slots)
	for _, bound := range out[1:] {
		bound.Reset(0)
		bound.AppendRange(out[0], 0, len(slots))
	}
	return err
}

func (s *weightedPiles) quantilesOf(slot int32) (func(float64) (value, lower, upper float64), error) {
	type entry struct {
		rank int64
		upTo float64 // its weight and, once sorted, that of all before it too
	}
	values, weights := &s.at[slot], &s.weights.at[slot]
	entries := make([]entry, 0, values.len())
	for c := range len(values.full) + 1 {
		for i, w := range weights.chunk(c) {
			entries = append(entries, entry{values.chunk(c)[i], rankFloat(w)})
		}
	}
	if len(entries) == 0 {
		return nil, batch.ErrCorrupt
	}
	slices.SortFunc(entries, func(a, b entry) int { return cmp.Or(cmp.Compare(a.rank, b.rank), cmp.Compare(a.upTo, b.upTo)) })
	for i := range entries[1:] {
		entries[i+1].upTo += entries[i].upTo
	}
	number := func(weight float64) float64 {
		e := entries[sort.Search(len(entries)-1, func(i int) bool { return entries[i].upTo >= weight })]
		if s.floats {
			return rankFloat(e.rank)
		}
		return float64(e.rank)
	}
	return func(p float64) (value, lower, upper float64) {
		const noise = 1e-12 // of adding weights
		weight := p * entries[len(entries)-1].upTo
		lower, upper = number(weight*(1-noise)), number(math.Nextafter(weight*(1+noise), math.Inf(1)))
		if s.interpolate {
			return betweenFloats(lower, upper, 0.5), lower, upper
		}
		return lower, lower, upper
	}, nil
}
