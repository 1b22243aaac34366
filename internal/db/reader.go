package db

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/engine"
	"github.com/riffledb/riffle/internal/plan"
	"github.com/riffledb/riffle/internal/store"
)

// reader brings the records of some inputs to an engine.Flow in their order, a step at a time.
type reader struct {
	*engine.Flow
	db       *DB
	inputs   []*input
	cursors  []*cursor // by input
	position int64     // of the last record taken
	woken    chan struct{}
	ticked   int64
	seams    []int64 // positions that no step reaches across
}

// cursor is a place in one input's log.
type cursor struct {
	*input
	records *store.Reader
	head    store.Record // the next record, if it has been read
	heard   int64        // when the last rows came
	ended   bool

	buf     []byte
	arrived []engine.Arrived // their batches are reused
}

// step says what to do next, in a way that can be repeated: take the records of an input
// up to a position, or else tell it the time. The zero step starts the flow.
type step struct {
	input      int
	upTo       int64
	now, quiet int64
	tuning     *engine.Tuning // what the views give up in it
}

const (
	stepBytes = 2 << 20               // the most records that a step gathers
	tickEvery = 50 * time.Millisecond // how often a quiet stream's windows are told the time
)

// standingObjects returns some objects as a flow that starts at a position sees them.
// A cube must have caught up by then, since its stream may not retain the rows that it lacks.
func standingObjects(ctx context.Context, objects []*object, born int64) (planned []*plan.Object) {
	for _, o := range objects {
		p := &plan.Object{Create: o.create, Cube: o.freshCube(ctx), Global: o.Global != ""}
		switch b := o.body.(type) {
		case *stream:
			info := o.info()
			info.Live, info.Endless = true, true
			p.Source = &lazy{info: info}
		case *table:
			p.Source = computed(o.name(), o.Fields, func(context.Context) ([]*batch.Batch, error) {
				rows, err := b.at(born)
				if err != nil {
					return nil, err
				}
				return rows.Rows.Batches, nil
			})
		}
		planned = append(planned, p)
	}
	return planned
}

// inputsOf returns those of some objects that a flow reads.
func inputsOf(f *engine.Flow, objects []*object) (inputs []*input) {
	for _, o := range slices.Concat(f.Streams(), f.Tables()) {
		inputs = append(inputs, find(objects, o.Name.Name).body.(logged).asInput())
	}
	return inputs
}

// logged is a body that views can read.
type logged interface {
	asInput() *input
	// save takes a checkpoint if one is due.
	save(closing bool) error
}

// floor returns the position after which a view that was born at a time reads the input.
func (in *input) floor(born int64) int64 {
	if _, ok := in.body.(*table); ok {
		return born
	}
	return in.retainedAt(born)
}

// newReader returns a reader for a flow that was born at one position and has come to another.
func (d *DB) newReader(f *engine.Flow, inputs []*input, born, position int64) *reader {
	r := &reader{Flow: f, db: d, inputs: inputs, position: position, woken: make(chan struct{}, 1)}
	d.clock.mu.Lock()
	defer d.clock.mu.Unlock()
	for _, in := range inputs {
		in.readers = append(in.readers, r)
		r.cursors = append(r.cursors, &cursor{input: in, records: in.log.Read(max(position, in.floor(born))), heard: position})
	}
	return r
}

func (r *reader) close() {
	r.db.clock.mu.Lock()
	defer r.db.clock.mu.Unlock()
	for _, c := range r.cursors {
		c.readers = slices.DeleteFunc(c.readers, func(other *reader) bool { return other == r })
		_ = c.records.Close() // it was only read
	}
}

func (r *reader) wake() {
	select {
	case r.woken <- struct{}{}:
	default:
	}
}

// peek reads the next record unless it has been, and reports whether there is one up to a position.
func (c *cursor) peek(limit int64) (bool, error) {
	if c.head.Seq == 0 {
		next, err := c.records.Next()
		if errors.Is(err, io.EOF) {
			return false, nil
		} else if err != nil {
			return false, fmt.Errorf("reading %s: %w", c.name(), err)
		}
		c.head = next
	}
	return c.head.Seq <= limit, nil
}

// round hands do the steps that take all that is durable, and then those that tell the time.
func (r *reader) round(do func(step) error) error {
	limit := r.db.clock.settled(r.inputs)
	for {
		s, first := step{upTo: limit}, limit+1
		for i, c := range r.cursors {
			if found, err := c.peek(limit); err != nil {
				return err
			} else if found && c.head.Seq < first {
				s, first = step{input: i, upTo: first - 1}, c.head.Seq
			} else if found {
				s.upTo = min(s.upTo, c.head.Seq-1)
			}
		}
		if first > limit {
			return r.tick(limit, do)
		}
		if lag := r.LagLimit(); lag > 0 { // short steps, so that the rates can follow a burst
			s.upTo = min(s.upTo, first+lag/100)
		}
		for _, seam := range r.seams {
			if first <= seam {
				s.upTo = min(s.upTo, seam)
			}
		}
		s.tuning = r.Tune(first)
		if err := do(s); err != nil {
			return err
		}
	}
}

func (r *reader) tick(now int64, do func(step) error) error {
	if now-r.ticked < tickEvery.Microseconds()*9/10 {
		return nil
	}
	r.ticked = now
	for i, c := range r.cursors {
		s, ok := c.body.(*stream)
		if !ok || c.ended {
			continue
		}
		if since := s.listening.Load(); since > 0 && now > max(c.heard, since) {
			if err := do(step{input: i, now: now, quiet: now - max(c.heard, since), tuning: r.Tune(0)}); err != nil {
				return err
			}
		}
	}
	return nil
}

// oldest returns the arrival of the first record that a step takes, or 0.
func (r *reader) oldest(s step) int64 {
	if s.upTo == 0 {
		return 0
	}
	return r.cursors[s.input].head.Seq
}

func (r *reader) take(s step) error {
	if s == (step{}) {
		return r.Start()
	}
	r.SetTuning(s.tuning)
	c := r.cursors[s.input]
	if s.upTo == 0 {
		return r.Tick(c.name(), s.now, s.quiet)
	}
	if _, ok := c.body.(*table); ok {
		return r.takeChange(c, s.upTo)
	}
	return r.takeRows(c, s.upTo)
}

// pop takes the next record up to a position. It returns nil if there is none.
func (r *reader) pop(c *cursor, limit int64) (record, error) {
	if found, err := c.peek(limit); !found {
		return nil, err
	}
	x := c.head.Data
	r.position, c.head = c.head.Seq, store.Record{}
	return x, nil
}

func (r *reader) takeRows(c *cursor, limit int64) error {
	n := 0
	for c.buf = c.buf[:0]; len(c.buf) < stepBytes && n < batch.Size && !c.ended; {
		x, err := r.pop(c, limit)
		if err != nil {
			return err
		} else if x == nil {
			break
		} else if c.ended = x.kind() == endKind; x.kind() != rowsKind {
			continue
		}
		if n == len(c.arrived) {
			c.arrived = append(c.arrived, engine.Arrived{Rows: &batch.Batch{}})
		}
		a := &c.arrived[n]
		c.buf, c.heard, a.FirstRow, a.At, n = append(c.buf, x...), r.position, x.mark(), r.position, n+1
		a.Rows.Len, a.Encoded = int(x.rows()), record(c.buf[len(c.buf)-len(x):]).body()
	}
	if err := r.Feed(c.name(), c.arrived[:n]); err != nil || !c.ended {
		return err
	}
	return r.End(c.name(), r.position)
}

// takeChange takes one change of a table.
func (r *reader) takeChange(c *cursor, limit int64) error {
	var signed []*batch.Batch
	for {
		switch x, err := r.pop(c, limit); {
		case err != nil:
			return err
		case x == nil || x.kind() == refreshKind:
			return r.SetTable(c.name(), signed, r.position)
		case x.kind() == rowsKind:
			b, err := x.batch(c.Fields)
			if signed = append(signed, b); err != nil {
				return err
			}
		}
	}
}

// rest waits for more records, or for the next tick.
func (r *reader) rest(ctx context.Context, timer *time.Timer) error {
	timer.Reset(tickEvery)
	select {
	case <-r.woken:
	case <-timer.C:
	case <-ctx.Done():
	}
	return ctx.Err()
}

// checkInputs reports an input that has gone. A view's cannot, but nothing holds those of a query.
func (r *reader) checkInputs() error {
	for _, in := range r.inputs {
		if !slices.Contains(r.db.all(), in.object) {
			return in.gone()
		}
	}
	return nil
}
