package engine

import (
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/connect"
	"github.com/riffledb/riffle/internal/network"
	"github.com/riffledb/riffle/internal/op"
	"github.com/riffledb/riffle/internal/plan"
	"github.com/riffledb/riffle/internal/sql"
)

// NewSinkID returns an id that no other sink has.
func NewSinkID() string { return strings.ToLower(rand.Text()[:12]) }

// OpenSink returns the sink of a declaration, for a result. It connects to nothing yet.
func (s *Session) OpenSink(c *sql.Create, id string, result Result) (*connect.Sink, error) {
	options, err := plan.SinkOptions(c, plan.Settings{Env: s.exprEnv()})
	if err != nil {
		return nil, err
	}
	out := connect.Outflow{ID: id, Fields: result.Fields, Zone: result.Zone, Changes: result.Mode == plan.Changes, Revision: result.Revision}
	sink, err := network.OpenSink(c.Into.Text, options, out, s.connecting())
	if err == nil || errors.Is(err, connect.ErrNotAllowed) {
		return sink, err
	}
	var at sql.Node = c.Into
	if bad, ok := errors.AsType[*connect.OptionError](err); ok {
		if i := slices.IndexFunc(c.Options, func(o *sql.Option) bool { return o.Name.Name == bad.Name }); i >= 0 {
			at = c.Options[i].Name
		}
	}
	return nil, sql.Errorf(at, "%v", err)
}

// startSink has a sink that no host keeps deliver its view's result, as a query of the script.
func (r *script) startSink(c *sql.Create) error {
	view := find(r.catalog.objects, c.From.Name.Name)
	q := r.newQuery(view.Query, r.catalog.objects)
	if q.names, q.settings.Delivered = view.Columns, true; view.Source != nil { // it has used up its pipe
		q.syntax = sql.SelectFrom(view.Name)
	}
	if err := q.check(); err != nil {
		return err
	}
	if _, err := r.OpenSink(c, "", q.result()); err != nil {
		return err
	}
	q.sink = func(result Result) (_ Sink, err error) {
		d := &delivery{script: r, Result: result}
		if d.sink, err = r.OpenSink(c, NewSinkID(), result); err != nil {
			return nil, err
		}
		r.sinks = append(r.sinks, d.sink)
		return d, d.sink.Prepare(r.ctx)
	}
	if r.waiting = append(r.waiting, q); q.live {
		return nil
	}
	return r.finishFiles() // so that a later statement can read what it has written
}

// closeSinks ends those that the script has started.
func (r *script) closeSinks() {
	for _, sink := range r.sinks {
		sink.Close(true)
	}
	r.sinks = nil
}

// delivery gathers a result into parts, and makes its query wait while they are delivered.
type delivery struct {
	*script
	Result
	sink *connect.Sink

	parts   []connect.Part
	open    connect.Part
	bytes   int
	failure error
}

// deliveryBytes is about how much is gathered before it is delivered, between flushes.
const deliveryBytes = 4 << 20

// sinkPatience is how long a destination may keep failing, unless the source is live.
const sinkPatience = 30 * time.Second

func (d *delivery) Lane() op.Lane {
	return op.Serial(func(b *batch.Batch) error {
		rows := b.Clone()
		d.open.Rows, d.bytes = append(d.open.Rows, rows), d.bytes+rows.Bytes()
		// Changes go a whole step at a time, and so does a refresh that may be a revision.
		if d.Mode == plan.Appends || d.Mode == plan.Snapshots && !d.Live {
			return d.End(op.Step{Refresh: true})
		}
		return nil
	})
}

func (d *delivery) End(step op.Step) error {
	if (step.Refresh || step.Last || d.Mode != plan.Snapshots) && (len(d.open.Rows) > 0 || step.Revision > 0) {
		d.open.Seq, d.open.Clock, d.open.Revision = d.open.Seq+1, step.Clock, step.Revision
		d.parts, d.open.Rows = append(d.parts, d.open), nil
	}
	if d.bytes < deliveryBytes {
		return nil
	}
	return d.Flush()
}

func (d *delivery) Flush() error {
	if len(d.parts) == 0 || d.failure != nil {
		return d.failure
	}
	// After Ctrl-C what is open still goes out, but is not waited for for long.
	ctx, cancel := context.WithCancel(d.ctx)
	defer cancel()
	defer context.AfterFunc(d.interrupted, func() { time.AfterFunc(sinkPatience/6, cancel) })()
	began, told := time.Now(), false
	d.failure = d.sink.Deliver(ctx, d.parts, func(err error) error {
		if connect.IsFinal(err) || d.interrupted.Err() != nil || !d.Live && time.Since(began) > sinkPatience {
			return err
		}
		if !told {
			d.config.Notice(err.Error() + "; trying again")
		}
		told = true
		return nil
	})
	d.parts, d.bytes = nil, 0
	return d.failure
}
