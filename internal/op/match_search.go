package op

import (
	"cmp"
	"math/bits"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/plan"
)

// searcher finds the preferred match at a row by trying the states of the pattern depth
// first. It stops where it needs a row that has not come, and goes on from there later.
//
// A state that has led to no match from a row is marked there as failed, and is never tried at
// that row again, from this start or a later one. So the search costs at most rows × states,
// plus the rows of the matches. That has two exceptions, in which a failure is not for all starts:
//
//   - It came of a condition on the match so far. Then it is marked only for matches that
//     agree in all that such conditions read; see recall.
//   - WITHIN cut the search short. Then the state is marked as failed and also as cut. Before a
//     later start is tried, sweep carries the cut states on to its limit, once for all
//     the starts behind them. Only if one reaches a match are the marks wiped.
//
// All that it knows of a row is kept under the row's id, so a key has no storage of its own.
type searcher struct {
	m      *recognizer
	states []plan.State
	needs  []plan.VariableSet // by state: the bit of its variable
	opens  plan.VariableSet   // the variables that a match can start with
	recall *recall            // nil if no condition reads the match so far

	keys, limits []*batch.Vector // of WITHIN; nil without it
	plain        bool            // those are laid out in Ints, and rise

	truths      []plan.VariableSet // by row: the variables whose Alone conditions hold
	trail       []choice           // by row
	words       int                // in a set of states
	failed, cut []uint64           // by row, a set of states each
	steps       int
}

// choice is the state that a row of a match so far is in, and how many of its Next have been tried.
type choice struct {
	state, tried uint16
	// particular says that one of those failed for a reason that holds for this match only.
	particular bool
}

// path is a match so far, and what is known of the rows ahead of it.
type path struct {
	length int
	root   choice // of the start
	// horizon is the first row that is past WITHIN, or else the end of the series.
	horizon int
	// No row from marked on has a mark, and none outside [cutFrom, cutTo) has a cut.
	marked, cutFrom, cutTo int
	era                    int64 // of its entries in the recall; 0 if there are none
}

// verdict is the outcome of a search.
type verdict uint8

const (
	undecided verdict = iota
	matched
	unmatched
)

func newSearcher(m *recognizer) searcher {
	r := searcher{m: m, states: m.States, words: (len(m.States) + 63) / 64, recall: newRecall(m)}
	for _, s := range m.States {
		r.needs = append(r.needs, 1<<s.Variable)
	}
	for _, q := range m.States[0].Next {
		r.opens |= r.needs[q]
	}
	if m.Within.Kind == plan.ByValue {
		r.keys, r.limits = m.columns(m.Within.Key), m.columns(m.Within.Limit)
		r.plain = r.keys[0].Type.Kind.Layout() == batch.InInts && !m.Orders[0].Desc
	}
	return r
}

// grow makes room for n rows.
func (r *searcher) grow(n int) {
	r.truths, r.trail, r.failed = batch.Extend(r.truths, n), batch.Extend(r.trail, n), batch.Extend(r.failed, n*r.words)
	if r.keys != nil {
		r.cut = batch.Extend(r.cut, n*r.words)
	}
	if r.recall != nil {
		r.recall.grow(n)
	}
}

// note takes the results of each variable's Alone condition for some new rows.
func (r *searcher) note(rows []int32, holds []*batch.Vector) {
	for _, row := range rows {
		r.truths[row] = 0
		r.unmark(row)
	}
	for variable, v := range holds {
		for i, x := range v.Ints[:len(rows)] {
			if !v.IsNull(i) {
				r.truths[rows[i]] |= plan.VariableSet(x&1) << (variable & 63)
			}
		}
	}
}

func (r *searcher) unmark(row int32) {
	for i := int(row) * r.words; i < int(row+1)*r.words; i++ {
		if r.failed[i] = 0; r.keys != nil {
			r.cut[i] = 0
		}
	}
}

// bit returns where a state is in the set of a row.
func (r *searcher) bit(row, state int32) (word int, bit uint64) {
	return int(row)*r.words + int(state>>6), 1 << (state & 63)
}

// run looks for the match at x.start. If there is one, it is the first x.length rows of the trail.
func (r *searcher) run(s *series, x *attempt) verdict {
	rows := s.rows.all()[x.start-s.base : x.tested-s.base]
	if x.length == 0 && r.truths[rows[0]]&r.opens == 0 {
		return r.settle(r.states[0].Accepts)
	}
	// final says that there will be no rows for this match but those in rows.
	final, waiting := s.closed, false
	if r.keys != nil {
		final = r.bound(s, x) && x.horizon <= x.tested
		rows = rows[:min(len(rows), x.horizon-x.start)]
		waiting = x.cutFrom < x.cutTo && r.sweep(s, x, x.start+len(rows)) && !final
	}
search:
	for {
		c := &x.root
		if x.length > 0 {
			c = &r.trail[rows[x.length-1]]
		}
		state := &r.states[c.state]
		if x.length < len(rows) {
			row := rows[x.length]
			for truth := r.truths[row]; int(c.tried) < len(state.Next); c.tried++ {
				q := state.Next[c.tried]
				if truth&r.needs[q] == 0 {
					continue
				}
				if word, bit := r.bit(row, q); r.failed[word]&bit != 0 {
					if waiting { // it may lead to a cut state, whose fate is not known yet
						return undecided
					}
					continue
				}
				if r.recall != nil {
					if ok, known := r.recall.enter(s, x, q); known && waiting {
						return undecided
					} else if !ok {
						c.particular = true
						continue
					}
				}
				c.tried++
				r.trail[row], x.length = choice{state: uint16(q)}, x.length+1
				continue search
			}
		} else if len(state.Next) > 0 && !final {
			return undecided
		}
		if state.Accepts || x.length == 0 {
			return r.settle(state.Accepts)
		}
		x.length--
		if r.retreat(s, x, c, x.length+1 == len(rows)); r.interrupted(len(state.Next)) {
			return undecided
		}
	}
}

func (*searcher) settle(accepts bool) verdict {
	if accepts {
		return matched
	}
	return unmatched
}

// interrupted counts some steps, and now and then reports whether the search must stop.
func (r *searcher) interrupted(steps int) bool {
	r.steps += steps + 1
	return r.steps >= 1<<16 && r.checkUp()
}

func (r *searcher) checkUp() bool {
	r.steps = 0
	r.m.fail(cmp.Or(r.m.env.Context.Err(), r.m.env.Memory.Check()))
	return r.m.stopped()
}

// retreat marks the failure of c, whose row has just been taken off the path. last says that it had no row after it.
func (r *searcher) retreat(s *series, x *attempt, c *choice, last bool) {
	at := x.start + x.length
	if c.particular && r.recall.matters(int32(c.state)) {
		r.recall.fail(s, x, int32(c.state))
		r.trail[s.row(max(at-1, x.start))].particular = true
		return
	}
	word, bit := r.bit(int32(s.row(at)), int32(c.state))
	r.failed[word] |= bit
	if x.marked = max(x.marked, at+1); last && r.keys != nil {
		if r.cut[word] |= bit; x.cutFrom >= x.cutTo {
			x.cutFrom, x.cutTo = at, at
		}
		x.cutFrom, x.cutTo = min(x.cutFrom, at), max(x.cutTo, at+1)
	}
}

// bound moves the horizon to where it is for x.start, and reports whether it will stay there.
func (r *searcher) bound(s *series, x *attempt) bool {
	first, end, at := s.row(x.start), s.end(), max(x.horizon, x.start)
	for at > x.start && !r.inTime(s.row(at-1), first) { // a month after the 31st can be before a month after the 30th
		at--
	}
	for at < end && r.inTime(s.row(at), first) {
		at++
	}
	x.horizon = at
	return at < end || s.closed || r.m.Within.Reach > 0 && r.limits[0].Ints[first] < r.m.clock
}

// inTime reports whether WITHIN lets a row be in a match that starts at first.
func (r *searcher) inTime(row, first int) bool {
	switch key, limit := r.keys[0], r.limits[0]; {
	case key.IsNull(row) || limit.IsNull(first):
		return false
	case r.plain:
		return key.Ints[row] <= limit.Ints[first]
	}
	return batch.CompareRows(r.m.Orders[:1], r.keys, row, r.limits, first) <= 0
}

// sweep carries the cut states on through the rows before end, by the Alone conditions
// only, and reports whether any is left.
func (r *searcher) sweep(s *series, x *attempt, end int) bool {
	for x.cutFrom = max(x.cutFrom, x.start); x.cutFrom < x.cutTo && x.cutFrom+1 < end; x.cutFrom++ {
		from, row := s.row(x.cutFrom)*r.words, int32(s.row(x.cutFrom+1))
		for i, set := range r.cut[from : from+r.words] {
			for r.cut[from+i] = 0; set != 0; set &= set - 1 {
				for _, q := range r.states[64*i+bits.TrailingZeros64(set)].Next {
					word, bit := r.bit(row, q)
					if r.truths[row]&r.needs[q] == 0 || r.failed[word]&bit != 0 {
						continue
					}
					if r.states[q].Accepts {
						r.wipe(s, x)
						return false
					}
					r.failed[word], r.cut[word] = r.failed[word]|bit, r.cut[word]|bit
					x.cutTo, x.marked = max(x.cutTo, x.cutFrom+2), max(x.marked, x.cutFrom+2)
				}
			}
		}
	}
	return x.cutFrom < x.cutTo
}

// wipe takes back all the marks of a series, and starts its match again.
func (r *searcher) wipe(s *series, x *attempt) {
	for at := x.start; at < x.marked; at++ {
		r.unmark(int32(s.row(at)))
	}
	x.path = path{horizon: x.horizon}
}

// stateAt returns the state of a row of a match.
func (r *searcher) stateAt(row int32) *plan.State { return &r.states[r.trail[row].state] }

// locate returns the position of the row of a whole match at a place, but for its Shift; or -1.
func (r *searcher) locate(s *series, x *attempt, p *plan.Place) int {
	rows, skip := s.rows.all()[x.start-s.base:][:x.length], p.Skip
	i, step := len(rows)-1, -1
	if p.First {
		i, step = 0, 1
	}
	for ; i >= 0 && i < len(rows); i += step {
		if p.Among&r.needs[r.trail[rows[i]].state] != 0 {
			if skip--; skip < 0 {
				return x.start + i
			}
		}
	}
	return -1
}

func (r *searcher) bytes() int {
	n := 8*(cap(r.truths)+cap(r.failed)+cap(r.cut)) + 6*cap(r.trail)
	if r.recall != nil {
		n += r.recall.bytes()
	}
	return n
}

func (r *searcher) Persist(c *batch.Codec) {
	batch.Flat(c, &r.truths)
	batch.Flat(c, &r.trail)
	if flats(c, &r.failed, &r.cut); r.recall != nil {
		r.recall.Persist(c)
	}
}
