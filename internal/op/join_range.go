package op

import (
	"cmp"
	"math"
	"math/bits"
	"slices"
	"sort"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/plan"
	"github.com/riffledb/riffle/internal/window"
)

// narrowing replaces the key of each row, or -1, by the part of that key's chain that the row
// might match: from there up to its stop. Both are ids plus one, where zero is the end of
// the chain, and stops are zero to begin with.
type narrowing func(keys, stops []int32)

// sortedRows puts the chains of a complete input in the order of its Time, so
// that ASOF and BETWEEN are binary searches.
type sortedRows struct {
	times, untils *batch.Vector // untils is nil for ASOF
	// ids has the rows that can match, by key and then by time, and starts says
	// where those of each key are. furthest has at each place the row with the
	// greatest Until of that key so far.
	ids, starts, furthest []int32
}

func (s *sortedRows) bytes() int { return 4 * (cap(s.ids) + cap(s.starts) + cap(s.furthest)) }

// sort leaves the rows that cannot match at the front of their chains.
func (s *sortedRows) sort(r *joinRows) {
	times, untils := s.times, s.untils
	var idle []int32
	s.ids, s.starts, s.furthest = s.ids[:0], append(s.starts[:0], 0), s.furthest[:0]
	for key, c := range r.chains {
		idle = idle[:0]
		for at := c.first; at != 0; at = r.links[at-1].next {
			if id := int(at - 1); !times.IsNull(id) && (untils == nil || !untils.IsNull(id)) {
				s.ids = append(s.ids, at-1)
			} else {
				idle = append(idle, at-1)
			}
		}
		ids := s.ids[s.starts[key]:]
		slices.SortFunc(ids, func(a, b int32) int { return cmp.Or(batch.Compare(times, int(a), times, int(b)), int(a-b)) })
		r.chains[key] = chain{}
		for _, id := range idle {
			r.enchain(id, int32(key))
		}
		furthest := int32(0)
		for i, id := range ids {
			if r.enchain(id, int32(key)); untils == nil {
				continue
			}
			if i == 0 || batch.Compare(untils, int(id), untils, int(furthest)) > 0 {
				furthest = id
			}
			s.furthest = append(s.furthest, furthest)
		}
		s.starts = append(s.starts, int32(len(s.ids)))
	}
}

// place returns ids[i] as a chain holds it.
func place(ids []int32, i int) int32 {
	if i == len(ids) {
		return 0
	}
	return ids[i] + 1
}

// search returns the first of ids whose value is above that of a row of to or,
// unless strict, equal to it.
func search(ids []int32, values, to *batch.Vector, row int, strict bool) int {
	least := 0
	if strict {
		least = 1
	}
	if len(values.Ints) == 0 || len(ids) == 0 || to.Ints[row] == math.MaxInt64 {
		return sort.Search(len(ids), func(i int) bool { return batch.Compare(values, int(ids[i]), to, row) >= least })
	}
	const sign = 1 << 63
	at, bound := 0, uint64(to.Ints[row]+int64(least))^sign
	for n := len(ids); n > 0; n /= 2 { // with no branch to mispredict
		half := (n + 1) / 2
		_, below := bits.Sub64(uint64(values.Ints[ids[at+half-1]])^sign, bound, 0)
		at += half & -int(below)
	}
	return at
}

// nearest narrows rows with these times to their one match in an ASOF join.
func (s *sortedRows) nearest(by plan.AsOf, times *batch.Vector) narrowing {
	return func(keys, stops []int32) {
		for row, key := range keys {
			if keys[row] = 0; key < 0 || times.IsNull(row) {
				continue
			}
			ids := s.ids[s.starts[key]:s.starts[key+1]]
			at := search(ids, s.times, times, row, by.Forward == by.Strict)
			if !by.Forward {
				at--
			}
			if at >= 0 && at < len(ids) {
				keys[row], stops[row] = place(ids, at), place(ids, at+1)
			}
		}
	}
}

// within narrows rows to those that neither side's Until rules out.
func (s *sortedRows) within(times, untils *batch.Vector) narrowing {
	return func(keys, stops []int32) {
		for row, key := range keys {
			if keys[row] = 0; key < 0 || times.IsNull(row) || untils.IsNull(row) {
				continue
			}
			ids := s.ids[s.starts[key]:s.starts[key+1]]
			from := search(s.furthest[s.starts[key]:s.starts[key+1]], s.untils, times, row, false)
			to := from + search(ids[from:], s.times, untils, row, true)
			keys[row], stops[row] = place(ids, from), place(ids, to)
		}
	}
}

// timedRows narrows the chains of an input that comes nearly in time order. It
// knows by how much the order has ever been broken, which bounds how far to look,
// and each search starts where the last one for that key did.
type timedRows struct {
	spans            []timeSpan // by row
	newest, disorder timeSpan
	longest          int64 // from a row's time to its until
}

type timeSpan struct{ time, until int64 }

// add notes the times of rows that have just been stored.
func (t *timedRows) add(ids []int32, stored int, times, untils *batch.Vector) {
	if len(t.spans) == 0 {
		t.newest = timeSpan{window.Dawn / 2, window.Dawn / 2}
	}
	t.spans = batch.Extend(t.spans, stored)
	for row, id := range ids {
		s := timeSpan{times.Ints[row], untils.Ints[row]}
		if times.IsNull(row) || untils.IsNull(row) { // it matches nothing, so it may pass for one in order
			s = t.newest
		}
		t.newest = timeSpan{max(t.newest.time, s.time), max(t.newest.until, s.until)}
		t.disorder = timeSpan{max(t.disorder.time, t.newest.time-s.time), max(t.disorder.until, t.newest.until-s.until)}
		t.spans[id], t.longest = s, max(t.longest, s.until-s.time)
	}
}

// within is as for sortedRows.
func (t *timedRows) within(r *joinRows, times, untils *batch.Vector) narrowing {
	return func(keys, stops []int32) {
		for row, key := range keys {
			if keys[row] = 0; key >= 0 && !times.IsNull(row) && !untils.IsNull(row) {
				keys[row], stops[row] = t.narrow(r, &r.chains[key], times.Ints[row], untils.Ints[row])
			}
		}
	}
}

func (t *timedRows) narrow(r *joinRows, c *chain, time, until int64) (first, stop int32) {
	first = cmp.Or(c.cursor, c.first)
	for before := r.links[first-1].prev; before != 0 && t.spans[before-1].until+t.disorder.until >= time; {
		first, before = before, r.links[before-1].prev
	}
	for first != c.last && t.spans[first-1].until < time {
		first = r.links[first-1].next
	}
	c.cursor, stop = first, first
	for stop != 0 && t.spans[stop-1].time-t.disorder.time <= until {
		stop = r.links[stop-1].next
	}
	return first, stop
}
