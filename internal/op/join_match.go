package op

import (
	"slices"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/expr"
	"github.com/riffledb/riffle/internal/plan"
)

// pairing puts rows of the two inputs of a join side by side.
type pairing struct {
	side, at []int // of each column; side is -1 for the mark
	own      []*batch.Vector
	out      batch.Batch
}

func newPairing(n *plan.Node, cols []plan.Col) *pairing {
	p := &pairing{own: batch.NewVectors(plan.Types(cols))}
	for _, col := range cols {
		side := slices.IndexFunc(n.In, func(in *plan.Node) bool { return in.Position(col) >= 0 })
		p.side, p.at = append(p.side, side), append(p.at, n.In[max(side, 0)].Position(col))
	}
	p.out.Cols = slices.Clone(p.own)
	return p
}

// take sets the columns of one side to the given rows of src, where -1 gives NULL.
func (p *pairing) take(side int, src *batch.Batch, rows []int32) {
	p.out.Len = len(rows)
	all := len(rows) == src.Len && isIota(rows)
	for i, from := range p.side {
		switch {
		case from != side:
		case all:
			p.out.Cols[i] = src.Cols[p.at[i]]
		default:
			p.own[i].GatherOrNull(src.Cols[p.at[i]], rows)
			p.out.Cols[i] = p.own[i]
		}
	}
}

func isIota(rows []int32) bool {
	for i, row := range rows {
		if int(row) != i {
			return false
		}
	}
	return true
}

// mark sets the mark of each row, if that column is wanted.
func (p *pairing) mark(matched func(i int) bool) {
	if at := slices.Index(p.side, -1); at >= 0 {
		marks := p.own[at]
		marks.Reset(p.out.Len)
		for i := range marks.Ints {
			if marks.Ints[i] = 0; matched(i) {
				marks.Ints[i] = 1
			}
		}
	}
}

// loners collects stored rows of one input that a join gives by themselves.
type loners struct {
	rows, none []int32
	matched    []bool
	diff       []int64
}

func (l *loners) add(id int32, matched bool, diff int64) {
	l.rows, l.matched, l.diff = append(l.rows, id), append(l.matched, matched), append(l.diff, diff)
}

// send sends the rows, which are those of from[side], and forgets them.
func (l *loners) send(out *Outlet, p *pairing, side int, from [2]*batch.Batch, signed bool) error {
	defer func() { l.rows, l.matched, l.diff = l.rows[:0], l.matched[:0], l.diff[:0] }()
	for i := range batches(len(l.rows)) {
		rows, matched := part(l.rows, i), part(l.matched, i)
		l.none = fill(l.none, len(rows), -1)
		p.take(side, from[side], rows)
		p.take(1-side, from[1-side], l.none)
		p.mark(func(i int) bool { return matched[i] })
		if p.out.Diff = p.out.Diff[:0]; signed {
			p.out.Diff = append(p.out.Diff, part(l.diff, i)...)
		}
		if err := out.Send(&p.out); err != nil {
			return err
		}
	}
	return nil
}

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
