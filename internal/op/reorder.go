package op

import (
	"fmt"
	"slices"
	"time"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/connect"
	"github.com/riffledb/riffle/internal/format"
	"github.com/riffledb/riffle/internal/plan"
	"github.com/riffledb/riffle/internal/window"
)

// reorder holds each row until the clock has passed it, and sends the rows in
// order. Those of one time keep the order in which they came, and share a batch.
type reorder struct {
	*plan.Reorder
	env              *Env
	out              *sender
	timeAt, recordAt int

	pool    *pool
	keys    []*batch.Vector // in the pool, and then each row's number
	orders  []batch.Order
	waiting agenda[int32]
	count   int64
	floor   int64 // a live row before this is too late

	kept      *batch.Batch
	ids, rows []int32
	cuts      []int
	order     batch.Sorter
}

func newReorder(env *Env, n *plan.Node, p *plan.Reorder, next Operator) Operator {
	types := plan.Types(n.Cols)
	r := &reorder{Reorder: p, env: env, out: newSender(env, types, next), timeAt: n.Position(p.Time), recordAt: n.Position(p.Record),
		pool: newPool(types), orders: append(slices.Clone(p.Orders), batch.Order{}), floor: window.Dawn, kept: batch.New(types)}
	r.keys = append(columns(nil, &r.pool.Batch, n.Positions(p.Keys)), batch.NewVector(batch.Int.Type()))
	env.Keep(r)
	env.Memory.Open(p.String(), "sort the input by time, or lower lateness", func() int { return r.pool.bytes() + 32*r.pool.Len })
	return r
}

func (r *reorder) Lane() Lane { return Serial(r.add) }

func (r *reorder) add(b *batch.Batch) error {
	if r.Record != nil {
		b = r.timely(b)
	}
	r.ids = r.pool.add(r.ids, b)
	times, numbers := b.Cols[r.timeAt], r.keys[len(r.keys)-1]
	numbers.Grow(r.pool.Len)
	for i, id := range r.ids {
		numbers.Ints[id] = r.count + int64(i)
		if times.IsNull(i) {
			r.waiting.heap = append(r.waiting.heap, timed[int32]{window.Never, id}) // a leaf, wherever it is
		} else {
			r.waiting.push(times.Ints[i], id)
		}
	}
	r.count += int64(b.Len)
	return nil
}

// timely sets aside the rows that can no longer take their places, and returns the others.
func (r *reorder) timely(b *batch.Batch) *batch.Batch {
	times := b.Cols[r.timeAt]
	r.rows = r.rows[:0]
	for row, t := range times.Ints {
		var reason error
		switch null := times.IsNull(row); {
		case null && r.Endless:
			reason = fmt.Errorf("%s: the row has no time", r.Source)
		case !null && t < r.floor:
			reason = fmt.Errorf("%s: the row's time, %s, is too late for its place in the order of OVER or of a pattern; raise lateness",
				r.Source, format.AppendText(nil, times, row, time.UTC))
		default:
			r.rows = append(r.rows, int32(row))
			continue
		}
		r.env.Reject(connect.Reject{Reason: reason, Record: format.AppendText(nil, b.Cols[r.recordAt], row, time.UTC)})
	}
	if len(r.rows) == b.Len {
		return b
	}
	r.kept.Gather(b, r.rows)
	return r.kept
}

func (r *reorder) End(step Step) error {
	r.take(step)
	times := r.pool.Cols[r.timeAt]
	if r.Strict {
		r.floor = max(r.floor, step.Clock)
	} else if n := len(r.rows); n > 0 && !step.Last {
		r.floor = times.Ints[r.rows[n-1]] + 1
	}
	r.cuts = append(r.cuts[:0], 0)
	for at := 0; at < len(r.rows); r.cuts = append(r.cuts, at) {
		for at = min(at+batch.Size, len(r.rows)); at < len(r.rows) && ties(r.keys[:1]).tie(int(r.rows[at-1]), int(r.rows[at])); {
			at++
		}
	}
	err := r.out.SendEach(len(r.cuts)-1, func(worker, i int) (*batch.Batch, error) {
		view := r.out.views.get(worker)
		view.Gather(&r.pool.Batch, r.rows[r.cuts[i]:r.cuts[i+1]])
		return view, nil
	})
	r.pool.remove(r.rows)
	return r.out.End(step, err)
}

// take sets rows to those that are due, in order.
func (r *reorder) take(step Step) {
	w := &r.waiting
	// Epoch numbers may be finer than times, so their order is not known from those.
	inOrder := len(w.heap) == 0 && len(r.Keys) == 1 && r.Keys[0].Type.Kind == batch.Timestamp
	r.rows = r.rows[:0]
	if step.Last {
		for _, x := range slices.Concat(w.sorted.all(), w.heap) {
			r.rows = append(r.rows, x.value)
		}
		*w = agenda[int32]{}
	}
	for w.len() > 0 && w.first().at < step.Clock {
		r.rows = append(r.rows, w.pop())
	}
	if !inOrder {
		r.order.Workers = r.env.Workers
		r.order.Sort(r.rows, r.orders, r.keys)
	}
}
