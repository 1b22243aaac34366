package db

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/engine"
	"github.com/riffledb/riffle/internal/op"
	"github.com/riffledb/riffle/internal/plan"
	"github.com/riffledb/riffle/internal/sql"
)

// view is a materialized view: the log of all that it gives, and its result so far.
type view struct {
	*object
	inputs []*input
	memory int64

	// These belong to the goroutine of its flow.
	out  *outlet
	seen int // the steps of the flow's history that it has published

	mu        sync.Mutex
	result    result
	reached   progress
	ended     bool
	failure   error
	stoppedAt int64 // the end of its output, if it has a failure
	given     int64 // rows
	changed   signal
	history   []sizeMark
	produced  int64 // bytes of records

	flow                  atomic.Pointer[flow] // nil once it has stopped
	adapted               atomic.Pointer[engine.Adapted]
	needs                 atomic.Int64 // its flow could be started again from this position
	state, held, rejected atomic.Int64 // held is the part of its state that its result takes
	established           atomic.Int64 // the most state that it has had when another view was made
	oldest                atomic.Int64 // as a flow's, for this site's part of a global view
}

func newView(o *object) (v *view, err error) {
	v = &view{object: o, memory: o.db.Memory, reached: progress{Position: -1, Clock: math.MinInt64}}
	if o.Global != "" { // it has no flow to wait for
		v.reached.Position = 0
	}
	if option := o.option("memory"); option != nil {
		if v.memory, err = engine.SizeOption(option); err != nil {
			return nil, err
		}
	}
	v.out, v.result = &outlet{recorder: recorder{most: o.db.mostAtOnce()}, mode: o.Mode}, newResult(v)
	return v, nil
}

func (v *view) standing() engine.Standing {
	return engine.Standing{Name: v.name(), Query: engine.DefiningQuery(v.create), Names: v.create.Columns, Options: v.create.Options, Settings: v.Settings, Created: cmp.Or(v.Made, v.Born)}
}

// link finds the view's inputs among some objects.
func (v *view) link(objects []*object) {
	for _, id := range v.Inputs {
		at := slices.IndexFunc(objects, func(o *object) bool { return o.ID == id })
		v.inputs = append(v.inputs, objects[at].body.(logged).asInput())
	}
}

func (v *view) section() string { return "view/" + strconv.FormatInt(v.ID, 10) }

// Persist saves or loads all that the view has apart from its operators.
func (v *view) Persist(c *batch.Codec) {
	v.mu.Lock()
	defer v.mu.Unlock()
	c.Int64(&v.reached.Position, &v.reached.Clock, &v.given)
	c.Bool(&v.ended)
	v.result.Persist(c)
	v.held.Store(v.result.bytes())
	if v.out.cube != nil {
		v.out.cube.Persist(c)
	}
}

func (v *view) load(from saved) error { return v.db.loadSection(from.Snapshot, v.section(), v.Persist) }

// start drops the output that no checkpoint covers, since the view will give it again.
func (v *view) start() error { return v.log.Cut(v.saved().Output) }

func (v *view) close(cause error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.flow.Store(nil)
	v.failure = cause
	if v.stoppedAt == 0 {
		v.stoppedAt = v.log.Last()
	}
	v.changed.fire()
}

// fail stops a view whose flow has stopped. A restart tries it again, from its checkpoint.
func (v *view) fail(cause error) {
	v.db.Log.Error("a view has failed", "view", v.name(), "error", cause)
	v.out.take()
	if _, ok := errors.AsType[*sql.Error](cause); ok { // it points into the view's text, and not into that of a reader
		cause = errors.New(cause.Error())
	}
	if v.out.cube != nil {
		v.close(fmt.Errorf("the cube %s has stopped taking rows: %w; a restart tries again", v.name(), cause))
	} else {
		v.close(fmt.Errorf("the view %s has failed: %w; CREATE OR REPLACE starts it again from the rows retained", v.name(), cause))
	}
	v.state.Store(v.held.Load())
}

// withdraw retracts all the rows of a stopped view that gives changes, and returns how far it had come.
func (v *view) withdraw() (progress, error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.stoppedAt = v.log.Last(); v.Mode != plan.Changes {
		return v.reached, nil
	}
	batches, err := v.result.contents()()
	var records []record
	var scratch batch.Encoder
	for _, b := range batches {
		b.Cols[0].Ints = slices.Repeat([]int64{-1}, b.Len)
		records = append(records, batchRecord(rowsKind, b, &scratch))
	}
	return v.reached, cmp.Or(err, v.emit(append(records, newRecord(refreshKind, 0, nil))))
}

// reinstate undoes withdraw, given where the log ended before.
func (v *view) reinstate(last int64) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if err := v.log.Cut(last); err != nil {
		v.failure = err
	}
	v.stoppedAt = 0
}

// outlet takes a view's rows in one step.
type outlet struct {
	recorder
	mode  plan.Mode
	cube  *frames     // unless nil, it takes the rows
	muted atomic.Bool // the step is being repeated
}

func (o *outlet) begin(muted bool) {
	o.take()
	if o.muted.Store(muted); o.cube != nil {
		o.cube.begin()
	}
}

func (o *outlet) Lane() op.Lane {
	if o.cube != nil {
		return outletLane{o.cube.lane(), o}
	}
	return outletLane{o.recorder.Lane(), o}
}

type outletLane struct {
	op.Lane
	*outlet
}

func (l outletLane) Prepare(b *batch.Batch) error {
	if l.muted.Load() {
		b = &batch.Batch{}
	}
	return l.Lane.Prepare(b)
}

func (o *outlet) End(step op.Step) error {
	open := len(o.records) > 0 && o.records[len(o.records)-1].kind() == rowsKind
	if o.mode == plan.Snapshots && step.Refresh || o.mode != plan.Snapshots && open {
		o.records = append(o.records, newRecord(refreshKind, step.Clock, binary.AppendUvarint(nil, uint64(step.Revision))))
	}
	if step.Last {
		o.records = append(o.records, newRecord(endKind, 0, nil))
	}
	return nil
}

// publish logs what the step gave and adds it to the result. If it fails, nothing has changed.
func (v *view) publish(position int64) error {
	records := v.out.records
	v.markReplayed(records, position)
	v.mu.Lock()
	defer v.mu.Unlock()
	if len(records) == 0 && position == v.reached.Position {
		return nil
	}
	if err := v.emit(records); err != nil {
		return err
	}
	for _, r := range v.out.take() {
		v.result.apply(r)
		v.given, v.ended = v.given+r.rows(), v.ended || r.kind() == endKind
		if r.kind() == refreshKind {
			v.reached.Clock = max(v.reached.Clock, r.mark())
		}
	}
	v.reached.Position = position
	v.held.Store(v.result.bytes() + v.out.cube.bytes())
	v.changed.fire()
	return nil
}

// emit adds records to the log. The caller holds mu.
func (v *view) emit(records []record) error {
	if len(records) == 0 {
		return nil
	}
	err := v.log.Append(sequenced(records, max(v.log.Last()+1, wall())))
	for _, r := range records {
		v.produced += int64(len(r))
	}
	return err
}

// markReplayed flags the refreshes that sinks have had from the view that this one replaced.
// Changes are all wanted, since that view's rows were retracted.
func (v *view) markReplayed(records []record, position int64) {
	if v.Replaced == nil || position > v.Replaced.Position || v.Mode == plan.Changes {
		return
	}
	old := false
	for _, r := range slices.Backward(records) {
		if r.kind() == refreshKind {
			old = v.Mode == plan.Appends || r.mark() <= v.Replaced.Clock
		}
		if old {
			r[0] |= replayed
		}
	}
}

// sinks returns those that read the view.
func (v *view) sinks() []*sink {
	return slices.DeleteFunc(bodies[*sink](v.db.all()), func(s *sink) bool { return !strings.EqualFold(s.create.From.Name.Name, v.name()) })
}

// owesSinks reports whether a sink waits for a checkpoint to cover the view's output.
func (v *view) owesSinks() bool { return len(v.sinks()) > 0 && v.log.Last() > v.saved().Output }
