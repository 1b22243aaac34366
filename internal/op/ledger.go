package op

import (
	"slices"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/plan"
	"github.com/riffledb/riffle/internal/window"
)

// ledger remembers the rows of a domain's refreshes, so that when a late row makes
// one happen again it can tell what is new. See plan.Ledger for what it sends.
type ledger struct {
	*plan.Ledger
	domain *Domain
	out    *sender

	pool    *pool
	entries map[refreshID][]int32
	order   agenda[refreshID] // by end; some have been withdrawn
	horizon int64             // the refreshes up to here are forgotten
	// fresh are the rows of the refresh under way, and stale those that it replaces.
	fresh, stale []int32
	visiting     bool // what was last sent includes rows of an earlier refresh

	view         *batch.Batch
	distinct     *batch.Keys
	hashes       []uint64
	ids, rows    []int32
	diff, counts []int64
}

// refreshID tells the refreshes of a domain apart.
type refreshID struct {
	end     int64
	session int64 // the seq of its pane, or 0
}

// entryBytes is about what a refresh takes in a ledger, apart from its rows.
const entryBytes = 100

func newLedger(d *Domain, n *plan.Node, p *plan.Ledger, next Operator) Operator {
	types := plan.Types(n.Cols)
	l := &ledger{Ledger: p, domain: d, out: newSender(d.env, types, next), pool: newPool(types), entries: map[refreshID][]int32{},
		horizon: window.Dawn, view: batch.New(types), distinct: batch.NewKeys(types)}
	d.ledgers = append(d.ledgers, l)
	d.env.Keep(l)
	d.env.Memory.Open(p.String(), "lower revise_memory", func() int { return l.pool.bytes() + 4*l.pool.Len + entryBytes*l.order.len() })
	return Count(&d.Activity, l)
}

func (l *ledger) Lane() Lane {
	return Serial(func(b *batch.Batch) error {
		l.ids = l.pool.add(l.ids, b)
		l.fresh = append(l.fresh, l.ids...)
		return nil
	})
}

// withdraw says that the rows of a refresh no longer hold.
func (l *ledger) withdraw(id refreshID) {
	l.stale = append(l.stale, l.entries[id]...)
	delete(l.entries, id)
}

func (l *ledger) End(step Step) (err error) {
	id, latest := l.domain.making, refreshID{end: l.domain.at}
	if step.Refresh {
		if l.withdraw(id); len(l.fresh) > 0 {
			l.entries[id] = slices.Clone(l.fresh)
			l.order.push(id.end, id)
		}
	}
	switch {
	case l.Cumulative:
		l.rows = append(append(l.rows[:0], l.stale...), l.fresh...)
		l.diff = fill(l.diff, len(l.rows), 1)
		fill(l.diff, len(l.stale), -1)
		err = l.out.sendRows(&l.pool.Batch, l.rows, l.diff)
	case step.Refresh || l.visiting:
		l.rows = append(l.rows[:0], l.entries[latest]...)
		if l.visiting = step.Refresh && id != latest; l.visiting {
			l.addGained()
		}
		step.Refresh, err = true, l.out.sendRows(&l.pool.Batch, l.rows, nil)
	}
	l.pool.remove(l.stale)
	l.fresh, l.stale = l.fresh[:0], l.stale[:0]
	return l.out.End(step, err)
}

// addGained adds to rows the multiset difference of fresh and stale.
func (l *ledger) addGained() {
	l.distinct.Reset()
	l.view.Gather(&l.pool.Batch, slices.Concat(l.stale, l.fresh))
	l.hashes = batch.Hash(l.hashes, l.view.Cols, l.view.Len)
	l.ids = l.distinct.Insert(l.ids, l.view.Cols, l.hashes)
	l.counts = fill(l.counts, l.distinct.Cap(), 0)
	for i, id := range l.ids {
		if i < len(l.stale) {
			l.counts[id]--
		} else if l.counts[id]++; l.counts[id] > 0 {
			l.rows = append(l.rows, l.fresh[i-len(l.stale)])
		}
	}
}

// trim forgets the oldest refreshes that end before a time, until about room bytes
// are in use. It returns the end of the last that has been forgotten.
func (l *ledger) trim(room int, before int64) int64 {
	rowBytes := l.pool.bytes()/max(l.pool.Len, 1) + 4
	for l.order.len() > 0 && l.order.first().at < before && rowBytes*(l.pool.Len-len(l.pool.free))+entryBytes*l.order.len() > room {
		id := l.order.pop()
		l.pool.remove(l.entries[id])
		delete(l.entries, id)
		l.horizon = max(l.horizon, id.end)
	}
	return l.horizon
}
