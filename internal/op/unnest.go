package op

import (
	"slices"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/plan"
)

// expander is an operator that may give many rows for one. A lane prepares the
// first batch of them, and makes any more as it commits.
type expander struct {
	env  *Env
	next Operator
	new  func() expansion
}

// expansion gives the rows that come of one batch.
type expansion interface {
	start(b *batch.Batch) error
	// next returns more rows, perhaps none, valid until it is called again, and whether they are the last.
	next() (rows *batch.Batch, last bool, err error)
}

// expandRows is how many rows an expansion gives at a time.
const expandRows = 8 * batch.Size

func (e *expander) Lane() Lane {
	return &expandLane{expansion: e.new(), out: NewOutlet(e.env, e.next)}
}

func (e *expander) End(step Step) error { return e.next.End(step) }

type expandLane struct {
	expansion
	out  *Outlet
	rows int
	last bool
}

func (l *expandLane) Prepare(b *batch.Batch) error {
	if err := l.start(b); err != nil {
		return err
	}
	return l.prepareNext()
}

func (l *expandLane) prepareNext() error {
	rows, last, err := l.next()
	if err != nil {
		return err
	}
	l.rows, l.last = rows.Len, last
	return l.out.lanes[0].Prepare(rows)
}

func (l *expandLane) Commit() error {
	for {
		if err := l.out.commit(0, max(l.rows, 1)); err != nil || l.last {
			return err
		}
		if err := l.prepareNext(); err != nil {
			return err
		}
	}
}

func newUnnest(env *Env, n *plan.Node, u *plan.Unnest, next Operator) Operator {
	return &expander{env, next, func() expansion {
		x := &unnesting{arrayAt: n.In[0].Positions(u.Arrays), at: n.In[0].Positions(n.Cols), out: batch.New(plan.Types(n.Cols))}
		for _, col := range n.Cols {
			x.arrayOf = append(x.arrayOf, slices.Index(u.Elements, col))
		}
		return x
	}}
}

type unnesting struct {
	arrayAt     []int
	at, arrayOf []int // for each output: its input column, or else which array
	out         *batch.Batch

	b                    *batch.Batch
	row, index           int // the next element
	rows, indexes, elems []int32
}

func (x *unnesting) start(b *batch.Batch) error {
	x.b, x.row, x.index = b, 0, 0
	return nil
}

func length(array *batch.Vector, row int) int {
	if array.IsNull(row) {
		return 0
	}
	return array.Spans[row].Len()
}

func (x *unnesting) next() (*batch.Batch, bool, error) {
	x.rows, x.indexes = x.rows[:0], x.indexes[:0]
	for x.row < x.b.Len && len(x.rows) < expandRows {
		n := 0
		for _, at := range x.arrayAt {
			n = max(n, length(x.b.Cols[at], x.row))
		}
		for ; x.index < n && len(x.rows) < expandRows; x.index++ {
			x.rows, x.indexes = append(x.rows, int32(x.row)), append(x.indexes, int32(x.index))
		}
		if x.index == n {
			x.row, x.index = x.row+1, 0
		}
	}
	x.out.Len, x.out.Diff = len(x.rows), x.out.Diff[:0]
	for i, col := range x.out.Cols {
		if x.at[i] >= 0 {
			col.Gather(x.b.Cols[x.at[i]], x.rows)
			continue
		}
		array := x.b.Cols[x.arrayAt[x.arrayOf[i]]]
		x.elems = batch.Sized(x.elems, len(x.rows))
		for j, row := range x.rows {
			if x.elems[j] = -1; int(x.indexes[j]) < length(array, int(row)) {
				x.elems[j] = int32(array.Spans[row].Off()) + x.indexes[j]
			}
		}
		gatherOrNull(col, array.Elem, x.elems)
	}
	if len(x.b.Diff) > 0 {
		for _, row := range x.rows {
			x.out.Diff = append(x.out.Diff, x.b.Diff[row])
		}
	}
	return x.out, x.row == x.b.Len, nil
}

// gatherOrNull is Gather in which a row of -1 gives NULL.
func gatherOrNull(dst, src *batch.Vector, rows []int32) {
	if !slices.Contains(rows, -1) {
		dst.Gather(src, rows)
		return
	}
	if src.Len() == 0 {
		dst.Reset(0)
		dst.Grow(len(rows))
	} else {
		var room [batch.Size]int32
		present := append(room[:0], rows...)
		for i, row := range present {
			present[i] = max(row, 0)
		}
		dst.Gather(src, present)
	}
	dst.Nulls = batch.Extend(dst.Nulls, len(rows))
	nulls := dst.Nulls[:len(rows)]
	for i, row := range rows {
		if row < 0 {
			nulls[i] = true
		}
	}
}
