package op

import (
	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/plan"
)

// adapter converts between the modes of plan.Flow by counting each distinct row.
// With C the changes of a refresh and S its snapshot, S = S' + C and C = S - S',
// where S' is the snapshot before.
type adapter struct {
	from, to plan.Mode
	out      *sender

	rows      *batch.Keys
	now, sent []int64 // by row: its count, and the count that the consumer knows
	touched   idSet   // the rows for which those may differ

	ids, list, scratch []int32
	diff               []int64
}

func newAdapt(env *Env, n *plan.Node, next Operator) Operator {
	types := plan.Types(n.Cols)
	a := &adapter{from: n.In[0].Flow.Mode, to: n.Flow.Mode, out: newSender(env, types, next), rows: batch.NewKeys(types)}
	env.Keep(a)
	env.Memory.openHolder(n, "Keep the result, to send it as "+a.to.String(), "use a shorter window or fewer groups", func() int {
		return a.rows.Bytes() + 21*cap(a.now)
	})
	return a
}

func (a *adapter) Lane() Lane { return &adaptLane{adapter: a} }

type adaptLane struct {
	*adapter
	b      *batch.Batch
	hashes []uint64
}

func (l *adaptLane) Prepare(b *batch.Batch) error {
	l.b, l.hashes = b, batch.Hash(l.hashes, b.Cols, b.Len)
	return nil
}

func (l *adaptLane) Commit() error {
	a := l.adapter
	a.ids = a.rows.Insert(a.ids, l.b.Cols, l.hashes)
	a.now, a.sent = batch.Extend(a.now, a.rows.Cap()), batch.Extend(a.sent, a.rows.Cap())
	for i, id := range a.ids {
		a.now[id] += l.b.DiffAt(i)
		a.touched.add(id)
	}
	return nil
}

func (a *adapter) End(step Step) (err error) {
	all := &batch.Batch{Cols: a.rows.Cols}
	switch {
	case a.to != plan.Changes:
		a.forgetZeros()
		if step.Refresh {
			a.list = a.rows.IDs(a.list)
			err = a.out.sendRepeated(all, a.list, func(i int) int64 { return a.now[a.list[i]] }, &a.scratch)
		}
	case step.Refresh:
		err = a.sendChanges(all)
		a.settle()
	}
	return a.out.End(step, err)
}

// sendChanges sends the retractions and then the insertions.
func (a *adapter) sendChanges(all *batch.Batch) error {
	a.list, a.diff = a.list[:0], a.diff[:0]
	for _, sign := range []int64{-1, 1} {
		for _, id := range a.touched.ids {
			if d := a.now[id] - a.sent[id]; d*sign > 0 {
				a.list, a.diff = append(a.list, id), append(a.diff, d)
			}
		}
	}
	return a.out.sendRows(all, a.list, a.diff)
}

// settle starts the next refresh's count from nothing. The rows of a snapshot
// stay touched, since the next must retract those that it does not repeat.
func (a *adapter) settle() {
	if a.from != plan.Snapshots {
		for _, id := range a.touched.ids {
			a.now[id] = 0
		}
		a.touched.clear()
		a.rows.Reset()
		return
	}
	a.ids = append(a.ids[:0], a.touched.ids...)
	a.forgetZeros()
	for _, id := range a.ids {
		if a.sent[id], a.now[id] = a.now[id], 0; a.sent[id] != 0 {
			a.touched.add(id)
		}
	}
}

func (a *adapter) forgetZeros() {
	a.list = a.list[:0]
	for _, id := range a.touched.ids {
		if a.now[id] == 0 {
			a.list = append(a.list, id)
		}
	}
	a.rows.Delete(a.list)
	a.touched.clear()
}
