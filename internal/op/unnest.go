package op

import (
	"slices"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/plan"
)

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

// list makes rows and indexes those of the next elements.
func (x *unnesting) list() {
	rows, indexes := batch.Sized(x.rows, expandRows), batch.Sized(x.indexes, expandRows)
	n, row, index := 0, x.row, x.index
	for row < x.b.Len && n < len(rows) {
		longest := 0
		for _, at := range x.arrayAt {
			longest = max(longest, length(x.b.Cols[at], row))
		}
		for ; index < longest && n < len(rows); index++ {
			rows[n], indexes[n] = int32(row), int32(index)
			n++
		}
		if index == longest {
			row, index = row+1, 0
		}
	}
	x.rows, x.indexes, x.row, x.index = rows[:n], indexes[:n], row, index
}

func (x *unnesting) next() (*batch.Batch, bool, error) {
	x.list()
	x.out.Len, x.out.Diff = len(x.rows), x.out.Diff[:0]
	for i, col := range x.out.Cols {
		if x.at[i] >= 0 {
			col.Gather(x.b.Cols[x.at[i]], x.rows)
			continue
		}
		array := x.b.Cols[x.arrayAt[x.arrayOf[i]]]
		x.elems = batch.Sized(x.elems, len(x.rows))
		elems, indexes, longest := x.elems, x.indexes, len(x.arrayAt) == 1
		for j, row := range x.rows {
			if elems[j] = -1; longest || int(indexes[j]) < length(array, int(row)) {
				elems[j] = int32(array.Spans[row].Off()) + indexes[j]
			}
		}
		col.GatherOrNull(array.Elem, x.elems)
	}
	if len(x.b.Diff) > 0 {
		for _, row := range x.rows {
			x.out.Diff = append(x.out.Diff, x.b.Diff[row])
		}
	}
	return x.out, x.row == x.b.Len, nil
}
