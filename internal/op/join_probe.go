package op

import (
	"slices"
	"sort"
	"sync/atomic"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/plan"
)

// probeJoin stores its right input, and looks up each row of the left in it. Once
// the right is a complete table nothing changes, so the look-ups run in Prepare.
// Left rows that come sooner are held, as they always are if the right is a
// window's snapshots.
type probeJoin struct {
	*joinCore
	complete atomic.Bool
	held     *batch.Batch
	view     *batch.Batch
	replay   Lane
	matched  []bool // by right row, if it has a Fate

	// For ASOF: the right rows that have a time, by key and then by time, and
	// where those of each key start.
	sorted, starts []int32
}

func newProbeJoin(core *joinCore) *probeJoin {
	types := plan.Types(core.node.In[0].Cols)
	j := &probeJoin{joinCore: core, held: batch.New(types), view: batch.New(types)}
	j.replay = j.probeLane()
	return j
}

func (j *probeJoin) bytes() int {
	return j.held.Bytes() + cap(j.matched) + 4*(cap(j.sorted)+cap(j.starts))
}

func (j *probeJoin) lane(side int) Lane {
	if side == 0 {
		return &holdingLane{probeJoin: j, probe: j.probeLane()}
	}
	return j.keyedLane(side, func(_ int, k *keyed) error {
		j.stored[1].add(k)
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
	if !j.flows[1].Once {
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
	if j.steps[side] = step; side == 1 && step.Last {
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

// probeHeld looks up the held rows, now that all the right input is there.
func (j *probeJoin) probeHeld(forget bool) error {
	if forget {
		defer j.held.Reset()
	}
	if j.Sides[1].Fate != plan.Dropped {
		j.matched = fill(j.matched, j.stored[1].Len, false)
	}
	if j.AsOf != nil {
		j.sortByTime()
	}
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
		if j.Sides[1].Fate.Shows(matched) {
			j.alone.add(int32(id), matched, 1)
		}
	}
	clear(j.matched)
	return j.sendAlone(1)
}

func (j *probeJoin) sortByTime() {
	right := j.stored[1]
	times := j.column(1, &right.Batch, j.Sides[1].Time)
	j.sorted, j.starts = j.sorted[:0], append(j.starts[:0], 0)
	for key, c := range right.chains {
		for at := c.first; at != 0; at = right.links[at-1].next {
			if !times.IsNull(int(at - 1)) {
				j.sorted = append(j.sorted, at-1)
			}
		}
		slices.SortFunc(j.sorted[j.starts[key]:], func(a, b int32) int {
			if order := batch.Compare(times, int(a), times, int(b)); order != 0 {
				return order
			}
			return int(a - b)
		})
		j.starts = append(j.starts, int32(len(j.sorted)))
	}
}

// nearest returns the function that finds the match of each row of b in an ASOF join.
func (j *probeJoin) nearest(b *batch.Batch) func(row int, key int32) int32 {
	own, times := j.column(0, b, j.Sides[0].Time), j.column(1, &j.stored[1].Batch, j.Sides[1].Time)
	least := 1 // how a right time compares from where the later rows start
	if j.AsOf.Forward != j.AsOf.Strict {
		least = 0
	}
	return func(row int, key int32) int32 {
		ids := j.sorted[j.starts[key]:j.starts[key+1]]
		at := sort.Search(len(ids), func(i int) bool { return batch.Compare(times, int(ids[i]), own, row) >= least })
		if !j.AsOf.Forward {
			at--
		}
		if at < 0 || at == len(ids) || own.IsNull(row) {
			return -1
		}
		return ids[at]
	}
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
	var choose func(int, int32) int32
	if p.owner.AsOf != nil {
		choose = p.owner.nearest(b)
	}
	p.keyed.set(b)
	p.matcher.start(&p.keyed, choose)
	p.matcher.ids, p.lastMatched = p.matcher.ids[:0], -1
	return nil
}

// noteMatches marks the right rows of the latest pairs. There are any only in Commit.
func (p *probing) noteMatches() {
	if p.owner.Sides[1].Fate != plan.Dropped {
		for _, id := range p.matcher.ids {
			p.owner.matched[id] = true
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
