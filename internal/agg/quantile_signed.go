package agg

import (
	"cmp"
	"slices"
	"sort"

	"github.com/riffledb/riffle/internal/batch"
)

// orderedQuantiles is pileQuantiles for rows that may be retracted. It keeps them in a bag,
// and each slot's live values in order, so that a result need not read them all.
type orderedQuantiles struct {
	*bag
	quantiles
	streaks [][]streak // by slot, in order; none is empty
	held    int        // the bytes of the streaks
}

// streak is some neighbouring values, in order, and the sum of their counts.
type streak struct {
	values []counted
	rows   int64
}

// counted is a value, a DOUBLE as its rank, and how often it is there.
type counted struct{ value, count int64 }

const (
	longestStreak = 128
	streakBytes   = 48
)

func newOrderedQuantiles(t batch.Type, q quantiles) *orderedQuantiles {
	s := &orderedQuantiles{bag: newBag([]batch.Type{t}, 0), quantiles: q}
	s.changed = s.recount
	return s
}

func (s *orderedQuantiles) Grow(n int) {
	s.bag.Grow(n)
	s.streaks = batch.Extend(s.streaks, n)
}

func (s *orderedQuantiles) recount(slot, id int32, before, after int64) {
	col, change := s.cols[0], max(after, 0)-max(before, 0)
	if change == 0 || col.IsNull(int(id)) {
		return
	}
	var x int64
	if col.Type.Kind == batch.Float {
		x = floatRank(col.Floats[id])
	} else {
		x = col.Ints[id]
	}
	streaks := s.streaks[slot]
	if len(streaks) == 0 {
		streaks, s.held = append(streaks, streak{}), s.held+streakBytes
	}
	at := sort.Search(len(streaks)-1, func(i int) bool { return streaks[i+1].values[0].value > x })
	r := &streaks[at]
	i := sort.Search(len(r.values), func(i int) bool { return r.values[i].value >= x })
	s.held -= bytesOf(r.values)
	switch r.rows = s.add(r.rows, change); {
	case before <= 0:
		r.values = slices.Insert(r.values, i, counted{x, after})
	case after <= 0:
		r.values = slices.Delete(r.values, i, i+1)
	default:
		r.values[i].count = after
	}
	switch n := len(r.values); {
	case n == 0:
		s.streaks[slot], s.held = slices.Delete(streaks, at, at+1), s.held-streakBytes
		return
	case n == longestStreak:
		upper := streak{values: slices.Clone(r.values[n/2:])}
		for _, c := range upper.values {
			upper.rows += c.count
		}
		r.values, r.rows = r.values[:n/2], r.rows-upper.rows
		streaks, s.held = slices.Insert(streaks, at+1, upper), s.held+streakBytes+bytesOf(upper.values)
	case n <= cap(r.values)/8:
		r.values = slices.Clone(r.values)
	}
	s.streaks[slot], s.held = streaks, s.held+bytesOf(streaks[at].values)
}

// valueAt returns the k'th of the values in some streaks, from 0, or else the last.
func valueAt(streaks []streak, k int64) int64 {
	for ; len(streaks) > 1 && k >= streaks[0].rows; streaks = streaks[1:] {
		k -= streaks[0].rows
	}
	values := streaks[0].values
	for ; len(values) > 1 && k >= values[0].count; values = values[1:] {
		k -= values[0].count
	}
	return values[0].value
}

func (s *orderedQuantiles) Result(out *batch.Vector, slots []int32) error {
	var streaks []streak
	var sizes guard
	s.write(out, slots, func(slot int32) (n int64) {
		streaks = s.streaks[slot]
		for _, r := range streaks {
			n = sizes.add(n, r.rows)
		}
		return n * bit(sizes.err == nil && s.err == nil)
	}, func(to *batch.Vector, k int64, part float64) {
		x := valueAt(streaks, k)
		next := x
		if part > 0 {
			next = valueAt(streaks, k+1)
		}
		appendBetween(to, x, next, part)
	})
	return cmp.Or(s.err, sizes.err)
}

// exactQuantiles stands in for a sketch.
type exactQuantiles struct{ *orderedQuantiles }

func (s exactQuantiles) Bounds(value, lower, upper *batch.Vector, slots []int32) error {
	return ownBounds(s, value, lower, upper, slots)
}

func (s *orderedQuantiles) Clear(slots []int32) {
	s.bag.Clear(slots)
	for _, slot := range slots {
		for _, r := range s.streaks[slot] {
			s.held -= streakBytes + bytesOf(r.values)
		}
		s.streaks[slot] = nil
	}
}

func (s *orderedQuantiles) Bytes() int { return s.bag.Bytes() + bytesOf(s.streaks) + s.held }

// persist saves the bag alone, from which the order follows.
func (s *orderedQuantiles) persist(c *batch.Codec) {
	if s.persistEntries(c); !c.Loading() || c.Err() != nil {
		return
	}
	s.Grow(len(s.rings))
	for slot := range int32(len(s.rings)) {
		s.each(slot, func(id int32, n int64) { s.recount(slot, id, 0, n) })
	}
}
