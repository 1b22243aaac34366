package op

import (
	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/expr"
	"github.com/riffledb/riffle/internal/plan"
)

// matcher finds the stored rows of one input that match a batch of the other.
type matcher struct {
	join   *plan.Join
	side   int // of the batch
	stored *joinRows
	tested *pairing
	filter *expr.Filter // nil if equal keys are enough

	b *batch.Batch
	// candidates has for each row the next stored row to try, and stops the one
	// at which to give up, as a narrowing returns them. Without chains it has the one
	// stored row, or -1.
	candidates, stops []int32
	// row is the first that may have more matches.
	row int
	// rows and ids are the latest pairs, in the order of rows.
	rows, ids []int32
}

func newMatcher(n *plan.Node, side int, stored *joinRows) *matcher {
	j := n.Op.(*plan.Join)
	m := &matcher{join: j, side: side, stored: stored}
	if j.Cond != nil {
		read := &plan.Node{Cols: j.Reads()}
		m.tested, m.filter = newPairing(n, read.Cols), expr.CompileFilter(j.Cond, read.Layout())
	}
	return m
}

// start begins a batch. narrow may be nil.
func (m *matcher) start(k *keyed, narrow narrowing) {
	m.b, m.row = k.b, 0
	if m.candidates = k.find(m.candidates, m.stored.keys, m.join.NullsMatch); m.stored.isUnchained() {
		return
	}
	if m.stops = fill(m.stops, k.b.Len, 0); narrow != nil {
		narrow(m.candidates, m.stops)
		return
	}
	for row, key := range m.candidates {
		m.candidates[row] = m.stored.chains[max(key, 0)].first &^ (key >> 31)
	}
}

func (m *matcher) done() bool { return m.row == m.b.Len }

// next finds more pairs, perhaps none.
func (m *matcher) next() error {
	rows, ids := batch.Sized(m.rows, expandRows), batch.Sized(m.ids, expandRows)
	var n int
	if m.stored.isUnchained() {
		n = m.listFound(rows, ids)
	} else {
		n = m.listChains(rows, ids)
	}
	if m.rows, m.ids = rows[:n], ids[:n]; m.filter == nil || n == 0 {
		return nil
	}
	passed, err := m.filter.Select(m.gather(m.tested, m.rows, m.ids))
	for i, pair := range passed {
		rows[i], ids[i] = rows[pair], ids[pair]
	}
	m.rows, m.ids = rows[:len(passed)], ids[:len(passed)]
	return err
}

// listChains lists as many more pairs with equal keys as there is room for, and returns how many.
func (m *matcher) listChains(rows, ids []int32) (n int) {
	row, links, count := m.row, m.stored.links, m.stored.count
	for row < len(m.candidates) && n < len(rows) {
		at, stop := m.candidates[row], m.stops[row]
		for ; at != stop && n < len(rows); at = links[at-1].next {
			if rows[n], ids[n] = int32(row), at-1; count == nil || count[at-1] != 0 {
				n++
			}
		}
		if m.candidates[row] = at; at == stop {
			row++
		}
	}
	m.row = row
	return n
}

// listFound is listChains where there are none.
func (m *matcher) listFound(rows, ids []int32) (n int) {
	from := m.row
	m.row = min(from+len(rows), len(m.candidates))
	for i, id := range m.candidates[from:m.row] {
		rows[n], ids[n] = int32(from+i), id
		n += int(1 + id>>31)
	}
	return n
}

// gather returns the given rows of the batch beside the given stored rows.
func (m *matcher) gather(p *pairing, rows, ids []int32) *batch.Batch {
	p.take(m.side, m.b, rows)
	p.take(1-m.side, &m.stored.Batch, ids)
	p.out.Diff = p.out.Diff[:0]
	return &p.out
}
