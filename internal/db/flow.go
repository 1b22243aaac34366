package db

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/riffledb/riffle/internal/connect"
	"github.com/riffledb/riffle/internal/engine"
	"github.com/riffledb/riffle/internal/op"
)

// flow keeps some materialized views running on one goroutine, with the work that
// they have in common done once. Its views never change: to add, drop or isolate
// one, it is stopped and new flows repeat its history.
type flow struct {
	db     *DB
	views  []*view
	size   int // how many views it was made with
	inputs []*input
	history

	// These belong to its goroutine.
	reader  *reader
	rejects []connect.Reject
	checkpoints

	abort   context.CancelFunc // stops it at once
	ctx     context.Context
	leave   context.CancelFunc // stops it between two steps, with a checkpoint
	staying context.Context
	done    chan struct{}

	steady   atomic.Bool  // it has caught up once
	oldest   atomic.Int64 // the arrival of the record that it is at, or 0 if it has caught up
	lagLimit atomic.Int64 // that it holds by shedding, or 0
	used     atomic.Int64 // bytes of state
	fed      atomic.Int64 // bytes of records since its views were born, or more than mostRepeated
}

// history is what brings a new flow to the very state that another is in. Steps give the
// same results each time, so a view's followers see nothing of the change.
type history struct {
	born int64
	// base is a checkpoint of the views after step number baseAt, or zero for their birth.
	base   saved
	baseAt int
	// steps are those from number first on. They start at 0 for as long as a view may yet join.
	steps []step
	first int
}

func (h *history) end() int { return h.first + len(h.steps) }

// newFlow returns a flow that is ready to be opened.
func (d *DB) newFlow(views []*view, h history) *flow {
	f := &flow{db: d, views: views, size: len(views), inputs: views[0].inputs, history: h, done: make(chan struct{})}
	f.steps = slices.Clone(h.steps)
	f.ctx, f.abort = context.WithCancel(context.Background())
	f.staying, f.leave = context.WithCancel(f.ctx)
	for _, v := range views {
		v.flow.Store(f)
		v.needs.Store(h.base.Position)
	}
	return f
}

// open plans the views among some objects, and loads their checkpoint.
func (f *flow) open(objects []*object) error {
	standing := make([]engine.Standing, len(f.views))
	for i, v := range f.views {
		standing[i] = v.standing()
		standing[i].Out = func(r engine.Result) op.Operator {
			v.out.cube.plan(r.Cube)
			return v.out
		}
	}
	config := f.db.flowConfig(f.views[0].memory)
	config.Notice = f.warn
	config.Reject = func(r connect.Reject) { f.rejects = append(f.rejects, r.Clone()) }
	planned, err := engine.NewFlow(f.ctx, config, standingObjects(f.ctx, objects, f.born), standing)
	if err == nil && f.base.Snapshot.File != 0 {
		err = planned.Load(f.db.sections(f.base.Snapshot))
	}
	if err == nil {
		f.lagLimit.Store(planned.LagLimit())
		f.reader = f.db.newReader(planned, f.inputs, f.born, f.base.Position)
		for _, v := range f.views {
			if v.Replaced != nil { // so that what sinks have had is in steps of its own
				f.reader.seams = append(f.reader.seams, v.Replaced.Position)
			}
		}
	}
	return err
}

func (d *DB) flowConfig(memory int64) engine.Config {
	return engine.Config{Threads: d.Threads, Memory: memory, Guard: d.Guard, Budget: d.Budget, Functions: d.Functions}
}

// launch runs the flow, after opening it unless it has been. The caller holds declaring.
func (f *flow) launch(opened error) {
	d, objects := f.db, f.db.all()
	d.setFlows(append(slices.Clone(d.running()), f))
	d.workers.Go(func() {
		err := opened
		if err == nil && f.reader == nil {
			err = f.open(objects)
		}
		if err == nil {
			err = f.run()
			f.awaitCheckpoint()
			f.reader.close()
		}
		f.reader = nil
		close(f.done)
		if f.staying.Err() == nil {
			d.isolate(f, err)
		}
	})
}

func (d *DB) setFlows(flows []*flow) { d.flows.Store(&flows) }

// stop ends the flow at once, and returns its history. The caller holds declaring.
func (f *flow) stop() history {
	f.abort()
	<-f.done
	f.db.setFlows(slices.DeleteFunc(slices.Clone(f.db.running()), func(other *flow) bool { return other == f }))
	return f.history
}

// longestFarewell is how long a step may hold up Close.
const longestFarewell = 5 * time.Second

// finish has the flow take a checkpoint after the step under way, and end.
func (f *flow) finish() {
	f.leave()
	time.AfterFunc(longestFarewell, f.abort)
}

func (f *flow) run() error {
	for at := f.baseAt; at < f.end(); at++ {
		if err := f.take(f.steps[at-f.first], at); err != nil {
			return err
		}
	}
	var err error
	if f.end() == 0 {
		if err = f.advance(step{}); err == nil && f.views[0].Unrepeatable {
			f.checkpoint()
		}
	}
	for timer := time.NewTimer(tickEvery); err == nil; {
		if err = f.reader.round(f.advance); err == nil {
			f.oldest.Store(0)
			f.steady.Store(true)
			f.checkpointIfDue()
			err = f.reader.rest(f.staying, timer)
		}
	}
	if errors.Is(err, context.Canceled) && f.ctx.Err() == nil {
		f.awaitCheckpoint()
		f.checkpoint()
	}
	return err
}

// advance takes a new step.
func (f *flow) advance(s step) error {
	if err := f.staying.Err(); err != nil {
		return err
	}
	if err := f.take(s, f.end()); err != nil {
		return err
	}
	f.checkpointIfDue()
	return nil
}

// take takes step number at, and publishes what the views that have not had it give.
func (f *flow) take(s step, at int) error {
	for _, v := range f.views {
		v.out.begin(at < v.seen)
	}
	f.oldest.Store(f.reader.oldest(s))
	f.rejects = nil
	if err := f.reader.take(s); err != nil {
		return err
	}
	if err := f.weigh(); err != nil {
		return err
	}
	if s.upTo != 0 {
		s.upTo = f.reader.position
		f.fed.Add(int64(len(f.reader.cursors[s.input].buf)))
	}
	if f.dirty = f.dirty || s.now == 0; at == f.end() {
		f.steps = append(f.steps, s)
		if err := f.persevere(f.reportRejects); err != nil {
			return err
		}
	}
	for _, v := range f.views {
		if at < v.seen {
			continue
		}
		if err := v.out.cube.absorb(); err != nil {
			return err
		}
		f.dirty = f.dirty || len(v.out.records) > 0
		if err := f.persevere(func() error { return v.publish(f.reader.position) }); err != nil {
			return err
		}
		v.seen = at + 1
	}
	return nil
}

// persevere repeats a write until it works, as it will once the disk has room.
func (f *flow) persevere(write func() error) error {
	for err := write(); err != nil; err = write() {
		f.db.Log.Error("a view waits for the disk", "views", f.names(), "error", err)
		if connect.Sleep(f.staying, time.Second) != nil {
			f.abort() // it is in the middle of a step
			return f.ctx.Err()
		}
	}
	return nil
}

func (f *flow) names() string {
	names := make([]string, len(f.views))
	for i, v := range f.views {
		names[i] = v.name()
	}
	return strings.Join(names, ", ")
}

func (f *flow) reportRejects() error {
	if len(f.rejects) == 0 {
		return nil
	}
	err := f.db.setAside(f.names(), f.rejects)
	if err == nil {
		for _, v := range f.views {
			v.rejected.Add(int64(len(f.rejects)))
		}
	}
	return err
}

// lag returns how long ago the record that the flow is at arrived.
func (f *flow) lag() int64 { return age(f.oldest.Load()) }

// age returns how long ago a record arrived, or 0 for none.
func age(arrival int64) int64 {
	if arrival != 0 {
		return max(wall()-arrival, 0)
	}
	return 0
}

// warn logs a notice of the flow's views, which have no user to tell.
func (f *flow) warn(text string) {
	const most = 5
	var names []string
	for _, v := range f.views[:min(len(f.views), most)] {
		names = append(names, v.name())
	}
	if len(f.views) > most {
		names = append(names, "...")
	}
	f.db.Log.Warn(text, "view", strings.Join(names, ", "))
}
