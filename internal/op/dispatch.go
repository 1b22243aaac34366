package op

import (
	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/expr"
	"github.com/riffledb/riffle/internal/plan"
)

// dispatch is a Tee that sends each consumer only the rows whose operand has its value.
type dispatch struct {
	Tee
	*plan.Dispatch
	values *batch.Keys
	wanted []int32 // by consumer: the id of its value
}

// NewDispatch returns the operator that feeds the consumers of d's links.
func NewDispatch(d *plan.Dispatch, consumers []Operator) Operator { return newDispatch(d, consumers) }

func newDispatch(d *plan.Dispatch, consumers []Operator) *dispatch {
	o := &dispatch{Tee: *NewTee(consumers), Dispatch: d, values: batch.NewKeys([]batch.Type{d.Operand.Type})}
	values := []*batch.Vector{batch.VectorOf(d.Operand.Type, d.Values...)}
	o.wanted = o.values.Insert(nil, values, batch.Hash(nil, values, len(d.Values)))
	return o
}

func (d *dispatch) Lane() Lane {
	types := plan.Types(d.Rows.Cols)
	l := &dispatchLane{teeLane: teeLane{Tee: &d.Tee}, d: d, operand: expr.Compile([]*expr.Expr{d.Operand}, d.Rows.Layout()), sorted: batch.New(types)}
	for _, branch := range d.branches {
		l.lanes, l.parts = append(l.lanes, branch.Lane()), append(l.parts, batch.New(types))
	}
	return l
}

type dispatchLane struct {
	teeLane
	d       *dispatch
	operand *expr.Program
	hashes  []uint64
	ids     []int32
	piles
	sorted *batch.Batch
	parts  []*batch.Batch // by consumer
}

func (l *dispatchLane) Prepare(b *batch.Batch) error {
	operand, err := l.operand.Eval(b)
	if err != nil {
		return err
	}
	l.hashes = batch.Hash(l.hashes, operand, b.Len)
	l.ids = l.d.values.Find(l.ids, operand, l.hashes)
	l.sorted.Gather(b, l.deal(l.ids, l.d.values.Cap()))
	for i, id := range l.d.wanted {
		l.parts[i].Slice(l.sorted, int(l.starts[id]), int(l.starts[id+1]))
		if err := l.lanes[i].Prepare(l.parts[i]); err != nil {
			return err
		}
	}
	return nil
}

// piles sorts positions by small numbers.
type piles struct{ order, starts []int32 }

// deal returns the positions of the numbers from 0 to n-1, in the order of those and then
// in their own. The ones with number i are from starts[i] to starts[i+1].
func (p *piles) deal(numbers []int32, n int) []int32 {
	p.starts = fill(p.starts, n+2, 0)
	for _, i := range numbers {
		p.starts[i+2]++
	}
	p.starts[1] = 0 // those of -1 are left out
	for i := 2; i < len(p.starts); i++ {
		p.starts[i] += p.starts[i-1]
	}
	p.order = batch.Sized(p.order, int(p.starts[n+1]))
	for at, i := range numbers {
		if i >= 0 {
			p.order[p.starts[i+1]] = int32(at)
			p.starts[i+1]++
		}
	}
	return p.order
}
