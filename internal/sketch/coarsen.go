package sketch

import "slices"

// MaxLevel is the most doublings of its error that a sketch is ever asked for.
const MaxLevel = 16

// Coarsen allows 2^level times the error of another sketch, up to a quarter, and
// widens the bins if there are then too many. Bins never narrow again.
func (s *Quantiles) Coarsen(asked *Quantiles, level int) {
	s.maxShift = max(min(asked.maxShift+uint8(level), mantissaBits-2), asked.maxShift, s.shift)
	s.makeRoom()
	s.fit()
}

// Coarsen allows 2^level times the first error to all the sketches that were copied
// from the same one as s, but no more than one part in least.
// Each of them frees its memory at Shrink.
func (s *Heavy) Coarsen(level int, least int64) {
	s.rule.width = min(max(s.rule.asked>>level, least), s.rule.asked)
}

// Shrink drops the counters that the error now allowed has no use for.
func (s *Heavy) Shrink() {
	t := s.table
	if t == nil {
		return
	}
	if t.filter, t.limit = nil, max(2*int(s.rule.width)-3, 2); !s.rule.isLossy() && len(t.counters) >= t.limit {
		s.evict()
	} else if s.rule.isLossy() && s.rows/s.rule.width > t.floor {
		s.endBucket()
	}
	t.counters, t.items, t.index = slices.Clone(t.counters), slices.Clone(t.items), nil
	t.reindex()
}
