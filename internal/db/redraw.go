package db

import (
	"cmp"
	"context"
	"time"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/connect"
	"github.com/riffledb/riffle/internal/engine"
	"github.com/riffledb/riffle/internal/op"
	"github.com/riffledb/riffle/internal/plan"
	"github.com/riffledb/riffle/internal/sql"
)

// The least and the greatest pause between two drawings of a result.
const leastPause, greatestPause = 200 * time.Millisecond, 2 * time.Second

// shown returns the Output for a subscription to a query. A person who watches gets the
// sum of its changes, to be redrawn in place, unless the query asks for the changes.
// state gives the bytes that the subscription holds besides that sum.
func (h host) shown(ctx context.Context, q *sql.Query, state func() int64, out engine.Output) engine.Output {
	return func(r engine.Result) (engine.Sink, error) {
		if !h.config.Watched || r.Mode != plan.Changes || q.Emit != "" {
			return out(r)
		}
		sum := newMultiset(q, r.Fields)
		r.Fields, r.Mode, r.Redraw = r.Fields[1:], plan.Snapshots, true
		to, err := out(r)
		if err != nil {
			return nil, err
		}
		return &redrawn{ctx: ctx, to: to, lane: to.Lane(), sum: sum, state: state, stale: true}, nil
	}
}

// redrawn is a Sink that adds changes up, and hands on their sum as a refresh.
type redrawn struct {
	ctx   context.Context
	to    engine.Sink
	lane  op.Lane
	sum   *multiset
	state func() int64
	stale bool
}

func (r *redrawn) Lane() op.Lane {
	return op.Serial(func(b *batch.Batch) error {
		r.sum.add(b)
		r.stale = r.stale || b.Len > 0
		return nil
	})
}

func (r *redrawn) End(step op.Step) error {
	if !step.Last {
		return nil
	}
	return r.draw(op.Step{Refresh: true, Last: true})
}

// Flush draws what has changed, and then pauses so that drawing takes about a tenth
// of the time. What comes meanwhile waits in the logs.
func (r *redrawn) Flush() error {
	if err := engine.Claim(r.ctx)(r.state() + r.sum.bytes()); err != nil { // each step of a query claims its state alone
		return err
	}
	if !r.stale {
		return r.to.Flush()
	}
	start := time.Now()
	if err := cmp.Or(r.draw(op.Step{Refresh: true}), r.to.Flush()); err != nil {
		return err
	}
	_ = connect.Sleep(r.ctx, min(max(10*time.Since(start), leastPause), greatestPause)) // the subscription sees the end itself
	return nil
}

func (r *redrawn) draw(step op.Step) error {
	r.stale = false
	batches, err := r.sum.contents()()
	for _, b := range batches {
		err = cmp.Or(err, op.Send(r.lane, &batch.Batch{Len: b.Len, Cols: b.Cols[1:]}))
	}
	if err != nil {
		return err
	}
	return r.to.End(step)
}
