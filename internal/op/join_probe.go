package op

import (
	"sync/atomic"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/plan"
)

// probeJoin stores its right input, and looks up each row of the left in it. Once
// the right is a complete table nothing changes, so the look-ups run in Prepare.
// Left rows that come sooner are held, as they always are if the right is a
// window's snapshots. For a Lookup the table is complete at its first refresh, and
// changes only while no left rows are on their way.
type probeJoin struct {
	*joinCore
	complete atomic.Bool
	held     *batch.Batch
	view     *batch.Batch
	replay   Lane
	matched  []bool // by right row, if it has a Fate
	sorted   sortedRows
	isSorted bool
	contents *contents // for a Lookup
	wake     func()
}

func newProbeJoin(core *joinCore, wake func()) *probeJoin {
	types := plan.Types(core.node.In[0].Cols)
	j := &probeJoin{joinCore: core, held: batch.New(types), view: batch.New(types), wake: wake}
	if j.Lookup {
		j.contents = newContents(j)
	}
	right, s := &j.stored[1].Batch, j.Sides[1]
	j.sorted.times, j.sorted.untils = j.column(1, right, s.Time), j.column(1, right, s.Until)
	j.replay = j.probeLane()
	return j
}

func (j *probeJoin) bytes() (n int) {
	if j.Lookup {
		n = j.contents.bytes()
	}
	return n + j.held.Bytes() + cap(j.matched) + j.sorted.bytes()
}

func (j *probeJoin) lane(side int) Lane {
	if side == 0 {
		return &holdingLane{probeJoin: j, probe: j.probeLane()}
	}
	return j.keyedLane(side, func(_ int, k *keyed) error {
		switch right, s := j.stored[1], j.Sides[1]; {
		case j.Lookup:
			j.contents.change(right, k.b)
		case s.Time == nil:
			right.addUnchained(k, j.AsksOnlyIfKeyExists())
		default:
			right.add(k)
		}
		return nil
	})
}

type holdingLane struct {
	*probeJoin
	probe    Lane
	b        *batch.Batch
	prepared bool
}

func (l *holdingLane) Prepare(b *batch.Batch) error {
	if l.b, l.prepared = b, l.complete.Load(); !l.prepared {
		return nil
	}
	return l.probe.Prepare(b)
}

func (l *holdingLane) Commit() error {
	if !l.complete.Load() {
		l.held.Append(l.b)
		return nil
	}
	if !l.prepared {
		if err := l.probe.Prepare(l.b); err != nil {
			return err
		}
	}
	return l.probe.Commit()
}

func (j *probeJoin) end(side int, step Step) (err error) {
	if !j.flows[1].Once && !j.Lookup {
		step, ok := j.meet(side, step)
		if !ok {
			return nil
		}
		if step.Refresh {
			if err = j.probeHeld(!j.flows[0].Once); err == nil {
				err = j.sendRight()
			}
			j.stored[1].reset()
		}
		return j.outcome(j.out.End(step, err))
	}
	// The steps are those of the left input, from when the table is complete.
	if side == 1 && j.Lookup && j.complete.Load() {
		if step.Refresh {
			j.index()
			j.wake()
		}
		return nil
	}
	if j.steps[side] = step; side == 1 && (step.Last || j.Lookup && step.Refresh) {
		err = j.probeHeld(true)
		j.complete.Store(true)
	}
	if step = j.steps[0]; !j.complete.Load() || side == 1 && !step.Last && err == nil {
		return nil
	}
	if step.Refresh && err == nil {
		err = j.sendRight()
	}
	return j.outcome(j.out.End(step, err))
}

// index makes the right rows ready to be looked up.
func (j *probeJoin) index() {
	if j.Sides[1].Fate != plan.Dropped {
		j.matched = fill(j.matched, j.stored[1].Len, false)
	}
	const long = 8 // rows for a key, from which a search is quicker than trying all
	right, s := j.stored[1], j.Sides[1]
	if j.isSorted = j.AsOf != nil || s.Until != nil && right.Len > long*right.keys.Len(); j.isSorted {
		j.sorted.sort(right)
	}
}

// probeHeld looks up the held rows, now that all the right input is there.
func (j *probeJoin) probeHeld(forget bool) error {
	if forget {
		defer j.held.Reset()
	}
	j.index()
	for from := 0; from < j.held.Len; from += batch.Size {
		j.view.Slice(j.held, from, min(from+batch.Size, j.held.Len))
		if err := j.replay.Prepare(j.view); err != nil {
			return err
		}
		if err := j.replay.Commit(); err != nil {
			return err
		}
	}
	return nil
}

// sendRight sends the right rows that are given by themselves at this refresh.
func (j *probeJoin) sendRight() error {
	for id, matched := range j.matched {
		if j.Sides[1].Fate.Shows(matched) && (!j.Lookup || j.stored[1].links[id].key != vacant) {
			j.alone.add(int32(id), matched, 1)
		}
	}
	clear(j.matched)
	return j.sendAlone(1)
}

// narrowing returns how the matches of a batch of left rows are searched for, or nil.
func (j *probeJoin) narrowing(b *batch.Batch) narrowing {
	switch s := j.Sides[0]; {
	case j.AsOf != nil:
		return j.sorted.nearest(*j.AsOf, j.column(0, b, s.Time))
	case j.isSorted:
		return j.sorted.within(j.column(0, b, s.Time), j.column(0, b, s.Until))
	}
	return nil
}

func (j *probeJoin) probeLane() Lane {
	p := &probing{owner: j, keyed: newKeyed(j.node, 0), matcher: newMatcher(j.node, 0, j.stored[1]), pairs: newPairing(j.node, j.node.Cols)}
	return &probeLane{expandLane{expansion: p, out: NewOutlet(j.env, j.out.next)}, p}
}

type probeLane struct {
	expandLane
	probing *probing
}

func (l *probeLane) Commit() error {
	defer l.probing.noteMatches()
	return l.expandLane.Commit()
}

// probing is the expansion of a batch of left rows. Those that are given by
// themselves keep their places among the pairs.
type probing struct {
	owner   *probeJoin
	keyed   keyed
	matcher *matcher
	pairs   *pairing

	lastMatched int32 // the latest row with a match
	rows, ids   []int32
}

func (p *probing) start(b *batch.Batch) error {
	p.keyed.set(b)
	p.matcher.start(&p.keyed, p.owner.narrowing(b))
	p.matcher.ids, p.lastMatched = p.matcher.ids[:0], -1
	return nil
}

// noteMatches marks the right rows of the latest pairs. Prepare calls it only
// before there are any.
func (p *probing) noteMatches() {
	if p.owner.Sides[1].Fate != plan.Dropped && len(p.matcher.ids) > 0 {
		matched := p.owner.matched
		for _, id := range p.matcher.ids {
			matched[id] = true
		}
	}
}

func (p *probing) next() (*batch.Batch, bool, error) {
	m := p.matcher
	p.noteMatches()
	from := m.row
	if err := m.next(); err != nil {
		return nil, false, err
	}
	rows, ids := m.rows, m.ids
	if !p.owner.Pairs || p.owner.Sides[0].Fate != plan.Dropped {
		p.addLoners(int32(from))
		rows, ids = p.rows, p.ids
	}
	out := m.gather(p.pairs, rows, ids)
	p.pairs.mark(func(i int) bool { return ids[i] >= 0 })
	if len(m.b.Diff) > 0 {
		for _, row := range rows {
			out.Diff = append(out.Diff, m.b.Diff[row])
		}
	}
	return out, m.done(), nil
}

// addLoners lists what is given for the rows from the given one on. A row that
// is given by itself has the id of any right row if it has a match, and otherwise -1.
func (p *probing) addLoners(row int32) {
	m, pairs, fate := p.matcher, p.owner.Pairs, p.owner.Sides[0].Fate
	ifMatched, ifUnmatched := fate.Shows(true), fate.Shows(false)
	p.rows, p.ids = p.rows[:0], p.ids[:0]
	if m.stored.isUnchained() && m.filter == nil { // each row has one match or none, so no branch need depend on which
		p.addFound(row, pairs || ifMatched, ifUnmatched)
		return
	}
	for pair := 0; int(row) <= m.row; row++ {
		for ; pair < len(m.rows) && m.rows[pair] == row; pair++ {
			if pairs || ifMatched && p.lastMatched != row {
				p.rows, p.ids = append(p.rows, row), append(p.ids, m.ids[pair])
			}
			p.lastMatched = row
		}
		if ifUnmatched && p.lastMatched != row && int(row) < m.row {
			p.rows, p.ids = append(p.rows, row), append(p.ids, -1)
		}
	}
}

func (p *probing) addFound(from int32, ifMatched, ifUnmatched bool) {
	found, n := p.matcher.candidates[from:p.matcher.row], 0
	rows, ids := batch.Sized(p.rows, len(found)), batch.Sized(p.ids, len(found))
	var given [2]int
	for i, is := range []bool{ifMatched, ifUnmatched} {
		if is {
			given[i] = 1
		}
	}
	for i, id := range found {
		rows[n], ids[n] = from+int32(i), id
		n += given[uint32(id)>>31]
	}
	p.rows, p.ids = rows[:n], ids[:n]
}
