package op

import (
	"slices"

	"github.com/riffledb/riffle/internal/batch"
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
