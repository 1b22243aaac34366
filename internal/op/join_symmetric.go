package op

import (
	"cmp"
	"slices"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/plan"
	"github.com/riffledb/riffle/internal/window"
)

// symmetricJoin stores both inputs. With L and R the rows so far, a change dL adds
// dL ⋈ R to the pairs, and dR adds L ⋈ dR. A row with a Fate also counts its
// matches, and is given by itself, or taken back, at the next refresh.
//
// A row expires once the other input's clock has passed its Until, or that input
// has ended. Its count is then final, so it is given once and never taken back.
type symmetricJoin struct {
	*joinCore
	sides [2]symmetricSide

	counts []int64 // by row of the batch: its matches
	gone   []int32
	clock  int64 // no later pair has a Time before it
}

type symmetricSide struct {
	matcher  *matcher
	tallies  []tally // by row, if the side has a Fate
	touched  idSet   // the rows whose tallies have changed
	expiries agenda[int32]
	timed    timedRows
}

type tally struct {
	matches    int64
	sent       int64 // the copies of the row that have been given by themselves
	wasMatched bool  // when they were
}

func newSymmetricJoin(core *joinCore) *symmetricJoin {
	j := &symmetricJoin{joinCore: core, clock: window.Dawn}
	for side := range j.sides {
		j.sides[side].matcher = newMatcher(j.node, side, j.stored[1-side])
	}
	return j
}

func (j *symmetricJoin) bytes() (n int) {
	for side := range j.sides {
		s := &j.sides[side]
		n += 29*cap(s.tallies) + 16*(cap(s.timed.spans)+cap(s.expiries.sorted.items)+cap(s.expiries.heap))
	}
	return n
}

func (j *symmetricJoin) lane(side int) Lane { return j.keyedLane(side, j.add) }

func (j *symmetricJoin) add(side int, k *keyed) error {
	j.setAsideLate(side, k)
	m := j.sides[side].matcher
	j.counts = fill(j.counts, k.b.Len, 0)
	var narrow narrowing
	if s := j.Sides[side]; s.Until != nil {
		narrow = j.sides[1-side].timed.within(m.stored, j.column(side, k.b, s.Time), j.column(side, k.b, s.Until))
	}
	for m.start(k, narrow); !m.done(); {
		if err := cmp.Or(m.next(), j.env.Context.Err()); err != nil {
			return err
		}
		if j.count(side, m); !j.Pairs || len(m.rows) == 0 {
			continue
		}
		out := m.gather(j.pairs, m.rows, m.ids)
		if j.node.Flow.Mode == plan.Changes {
			for i, row := range m.rows {
				out.Diff = append(out.Diff, k.b.DiffAt(int(row))*m.stored.copies(m.ids[i]))
			}
		}
		if err := j.out.Send(out); err != nil {
			return err
		}
	}
	if j.Sides[side].Fate != plan.Dropped || !j.steps[1-side].Last {
		j.store(side, k)
	}
	return nil
}

// count adds the latest pairs to the matches of their rows.
func (j *symmetricJoin) count(side int, m *matcher) {
	if j.Sides[side].Fate != plan.Dropped {
		for i, row := range m.rows {
			j.counts[row] += m.stored.copies(m.ids[i])
		}
	}
	if other := &j.sides[1-side]; j.Sides[1-side].Fate != plan.Dropped {
		for i, id := range m.ids {
			other.tallies[id].matches += m.b.DiffAt(int(m.rows[i]))
			other.touched.add(id)
		}
	}
}

func (j *symmetricJoin) store(side int, k *keyed) {
	s, stored := &j.sides[side], j.stored[side]
	ids := stored.add(k)
	final := stored.distinct == nil && j.steps[1-side].Last
	if j.Sides[side].Fate != plan.Dropped {
		s.tallies = batch.Extend(s.tallies, stored.Len)
		for row, id := range ids {
			if s.tallies[id].matches = j.counts[row]; !final {
				s.touched.add(id)
			}
		}
	}
	switch until := j.Sides[side].Until; {
	case final:
		for _, id := range ids {
			s.expiries.push(window.Dawn, id)
		}
	case until != nil:
		times := j.column(side, k.b, until)
		s.timed.add(ids, stored.Len, j.column(side, k.b, j.Sides[side].Time), times)
		for row, id := range ids {
			if times.IsNull(row) {
				s.expiries.push(window.Dawn, id)
			} else {
				s.expiries.push(times.Ints[row], id)
			}
		}
	case stored.distinct != nil:
		j.gone = j.gone[:0]
		for _, id := range ids {
			if stored.count[id] == 0 && (s.tallies == nil || s.tallies[id].sent == 0) {
				j.gone = append(j.gone, id)
			}
		}
		slices.Sort(j.gone)
		stored.remove(slices.Compact(j.gone))
	}
}

func (j *symmetricJoin) end(side int, step Step) (err error) {
	step, ok := j.meet(side, step)
	if !ok {
		return nil
	}
	for side := 0; side < 2 && err == nil; side++ {
		j.gone = j.gone[:0]
		j.settleTouched(side, step.Refresh)
		j.expire(side)
		// Time alone may have changed the result.
		step.Refresh = step.Refresh || len(j.alone.rows) > 0 && j.Sides[side].Until != nil && !j.node.Flow.Once
		err = j.sendAlone(side)
		j.stored[side].remove(j.gone)
	}
	if j.Sides[0].Until != nil { // stored rows may still be given
		if step.Clock > window.Dawn/2 {
			j.clock = max(j.clock, step.Clock-max(j.sides[0].timed.longest, j.sides[1].timed.longest))
		}
		step.Clock = j.clock
	}
	return j.outcome(j.out.End(step, err))
}

func (j *symmetricJoin) settleTouched(side int, refresh bool) {
	s, stored, fate := &j.sides[side], j.stored[side], j.Sides[side].Fate
	switch {
	case fate == plan.IfMatched && j.node.Flow.Mode == plan.Appends: // a match is for good
	case j.Sides[side].Until != nil:
		s.touched.clear()
	case !refresh:
		return
	}
	for _, id := range s.touched.ids {
		was := s.tallies[id].sent
		if j.settle(side, id); was != 0 && stored.copies(id) == 0 {
			j.gone = append(j.gone, id)
		}
	}
	s.touched.clear()
}

// settle collects what makes the copies given of a row agree with its tally.
func (j *symmetricJoin) settle(side int, id int32) {
	t := &j.sides[side].tallies[id]
	matched, due := t.matches > 0, int64(0)
	if j.Sides[side].Fate.Shows(matched) {
		due = j.stored[side].copies(id)
	}
	if matched != t.wasMatched && t.sent != 0 {
		j.alone.add(id, t.wasMatched, -t.sent)
		t.sent = 0
	}
	if due != t.sent {
		j.alone.add(id, matched, due-t.sent)
	}
	t.sent, t.wasMatched = due, matched
}

func (j *symmetricJoin) expire(side int) {
	s, clock := &j.sides[side], j.steps[1-side].Clock
	if j.steps[1-side].Last {
		clock = window.Never
	}
	for s.expiries.len() > 0 && s.expiries.first().at < clock {
		j.passed[1-side] = max(j.passed[1-side], s.expiries.first().at)
		id := s.expiries.pop()
		if j.gone = append(j.gone, id); s.tallies != nil {
			j.settle(side, id)
			s.tallies[id] = tally{}
		}
	}
}
