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

// reorder holds each row until the clock has passed it, and sends the rows in order. Those
// of one time keep the order in which they came, and unless it is Eager share a batch.
type reorder struct {
	*plan.Reorder
	env              *Env
	out              *Outlet
	timeAt, recordAt int

	held  *timeline
	sent  int64 // the time of the last row that was
	clock int64 // at the last step
	floor int64 // a live row before this is too late

	kept *batch.Batch
	rows []int32
}

func newReorder(env *Env, n *plan.Node, p *plan.Reorder, next Operator) Operator {
	types := plan.Types(n.Cols)
	r := &reorder{Reorder: p, env: env, out: NewOutlet(env, next), timeAt: n.Position(p.Time), recordAt: n.Position(p.Record),
		sent: window.Dawn, clock: window.Dawn, floor: window.Dawn, kept: batch.New(types)}
	r.held = newTimeline(env, types, r.timeAt, n.Positions(p.Keys), p.Orders, !p.Eager)
	env.Keep(r)
	env.Memory.Open(p.String(), "sort the input by time, or lower lateness", r.held.bytes)
	return r
}

func (r *reorder) Lane() Lane { return Serial(r.add) }

func (r *reorder) add(b *batch.Batch) error {
	if r.Record != nil {
		b = r.timely(b)
	}
	if !r.isDue(b) {
		r.held.add(b)
		return nil
	}
	r.sent = r.clock
	return r.out.SendEach(batches(b.Len), func(worker, i int) (*batch.Batch, error) {
		return r.held.slice(worker, b, i*batch.Size, (i+1)*batch.Size), nil
	})
}

// isDue reports whether nothing can come before the rows of b, as they are all at the clock. Most are, where times are coarse.
func (r *reorder) isDue(b *batch.Batch) bool {
	times := b.Cols[r.timeAt]
	return r.Eager && r.held.empty() && (r.Record == nil || r.floor == r.clock) && len(times.Nulls) == 0 &&
		!slices.ContainsFunc(times.Ints, func(t int64) bool { return t != r.clock })
}

// timely sets aside the rows that can no longer take their places, and returns the others.
func (r *reorder) timely(b *batch.Batch) *batch.Batch {
	times := b.Cols[r.timeAt]
	if len(times.Nulls) == 0 && slices.Min(times.Ints) >= r.floor {
		return b
	}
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
	before := min(step.Clock, window.Never-2) // rows with no time wait for the end
	if step.Last {
		before = window.Never
	} else if r.Eager {
		before++
	}
	// The clock moves on between parts of a large release, so that what follows can let go of the earlier ones.
	var err error
	for from, n := 0, r.held.take(before); from < n && err == nil; {
		if at := min(r.held.dueAt(from), before-1); from > 0 && at > r.clock {
			r.clock = at
			if err := r.out.End(Step{Clock: at, First: step.First, Newest: step.Newest}, nil); err != nil {
				return err
			}
		}
		part := min(n-from, r.out.Worth)
		if r.env.Memory.Pressed() {
			part = 1
		}
		err = r.out.SendEach(part, func(worker, i int) (*batch.Batch, error) { return r.held.due(worker, from+i), nil })
		from += part
	}
	r.clock = step.Clock
	if r.sent = max(r.sent, r.held.release()); r.Strict {
		r.floor = max(r.floor, step.Clock)
	} else {
		r.floor = max(r.floor, min(r.sent+1, step.Clock))
	}
	return r.out.End(step, err)
}
