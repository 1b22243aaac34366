package db

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/engine"
	"github.com/riffledb/riffle/internal/op"
	"github.com/riffledb/riffle/internal/plan"
	"github.com/riffledb/riffle/internal/store"
)

// description returns what the view's rows are.
func (v *view) description() (engine.Result, error) {
	zone, err := time.LoadLocation(v.Settings["time_zone"])
	return engine.Result{Fields: v.Fields, Zone: zone, Revision: v.Revision, Live: true, Mode: v.Mode}, err
}

// Subscribe implements engine.Host. A subscriber reads the view's log at its own
// pace, so a slow one holds nothing up, and its backlog costs no memory.
func (h host) Subscribe(ctx context.Context, o *plan.Object, out engine.Output) error {
	v, err := bodyOf[*view](h.DB, o.Create)
	if err != nil {
		return err
	}
	description, err := v.description()
	if err != nil {
		return err
	}
	sink, err := h.shown(ctx, v.create.Query, func() int64 { return 0 }, out)(description)
	if err != nil {
		return err
	}
	err = v.serve(ctx, sink)
	if errors.Is(err, store.ErrTrimmed) {
		err = fmt.Errorf("the subscriber has fallen behind the results that %s keeps; subscribe again, and read faster", v.name())
	}
	return cmp.Or(err, sink.Flush())
}

func (v *view) serve(ctx context.Context, sink engine.Sink) error {
	var contents func() ([]*batch.Batch, error)
	var after, clock int64
	var ended bool
	err := v.whenCaughtUp(ctx, func() { contents, after, clock, ended = v.result.contents(), v.log.Last(), v.reached.Clock, v.ended })
	if err != nil {
		return err
	}
	batches, err := contents()
	lane := sink.Lane()
	for _, b := range batches {
		err = cmp.Or(err, op.Send(lane, b))
	}
	if err == nil && len(batches) > 0 {
		err = sink.End(op.Step{Refresh: true, Clock: clock})
	}
	if v.Mode == plan.Appends {
		after, ended = max(v.From, v.retainedAt(wall())), false
	}
	if err == nil && !ended {
		err = v.follow(ctx, after, sink, lane)
	}
	if err != nil {
		return err
	}
	return sink.End(op.Step{Last: true})
}

// follow sends the records after a position as they come, until the view ends.
func (v *view) follow(ctx context.Context, after int64, sink engine.Sink, lane op.Lane) error {
	records, b := v.log.Read(after), batch.New(batch.Types(v.Fields))
	defer records.Close() //nolint:errcheck // it was only read
	for {
		v.mu.Lock()
		failure, ended, changed, last := v.failure, v.ended, v.changed.next(), v.log.Last()
		if failure != nil {
			last = v.stoppedAt
		}
		v.mu.Unlock()
		for after < last {
			next, err := records.Next()
			if errors.Is(err, io.EOF) {
				break
			} else if err = cmp.Or(err, ctx.Err()); err != nil {
				return cmp.Or(failure, err)
			}
			switch r := record(next.Data); r.kind() {
			case rowsKind:
				if err = r.decode(b); err == nil {
					err = op.Send(lane, b)
				}
			case refreshKind:
				err = sink.End(op.Step{Refresh: true, Clock: r.mark()})
			}
			if after = next.Seq; err != nil {
				return err
			}
		}
		if ended || failure != nil {
			return failure
		}
		if err := sink.Flush(); err != nil {
			return err
		}
		if err := v.db.await(ctx, changed); err != nil {
			return err
		}
	}
}

// Watch implements engine.Host. The query runs on the caller's goroutine, and no
// faster than the caller takes its rows.
func (h host) Watch(ctx context.Context, query engine.Standing, out engine.Output) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(h.ctx, func() { cancel(ErrClosed) })()
	to, objects, born := &watcher{}, h.all(), h.clock.settled(inputsAmong(h.all()))
	config := h.flowConfig(cmp.Or(h.config.Memory, h.Memory))
	config.Notice, config.Reject = h.config.Notice, h.config.Reject
	var f *engine.Flow
	query.Out = func(r engine.Result) op.Operator {
		if to.Sink, to.err = h.shown(ctx, query.Query, func() int64 { return f.Used() }, out)(r); to.err != nil {
			return op.Discard{}
		}
		return to
	}
	f, err := engine.NewFlow(ctx, config, standingObjects(ctx, objects, born), []engine.Standing{query})
	if err = cmp.Or(err, to.err); err != nil {
		return err
	}
	r := h.newReader(f, inputsOf(f, objects), born, 0)
	defer r.close()
	err = r.take(step{})
	for timer := time.NewTimer(tickEvery); err == nil && !to.ended; {
		if err = r.checkInputs(); err != nil {
			break
		}
		if err = cmp.Or(r.round(r.take), to.Flush()); err == nil && !to.ended {
			err = r.rest(ctx, timer)
		}
	}
	return cmp.Or(context.Cause(ctx), err, to.Flush())
}

// watcher notes the end of a result.
type watcher struct {
	engine.Sink
	err   error // from making the sink
	ended bool
}

func (w *watcher) End(step op.Step) error {
	w.ended = step.Last
	return w.Sink.End(step)
}
