package db

import (
	"context"
	"errors"
	"io"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/connect"
)

// clock numbers the records of all inputs. It is the wall clock in microseconds,
// but never goes back and never gives a number twice.
type clock struct {
	mu   sync.Mutex
	last int64
}

func wall() int64 { return time.Now().UnixMicro() }

// take returns the first of n numbers. The caller holds mu.
func (c *clock) take(n int) int64 {
	first := max(c.last+1, wall())
	c.last = first + int64(n) - 1
	return first
}

// now returns a position that every record to come will be after.
func (c *clock) now() int64 { return c.settled(nil) }

// settled returns a position up to which all the records of some inputs are durable.
func (c *clock) settled(inputs []*input) int64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.last = max(c.last, wall())
	position := c.last
	for _, in := range inputs {
		if len(in.pending) > 0 {
			position = min(position, in.pending[0]-1)
		}
	}
	return position
}

// input is what streams and tables have in common: a log that views read.
type input struct {
	*object
	// writing is held to append to the log, and to keep the state that follows from it.
	writing sync.Mutex
	durable atomic.Int64 // the last record that is

	// These are under the clock's lock.
	pending []int64 // the first record of each write that is not yet durable
	readers []*reader
}

func (in *input) asInput() *input { return in }

// append logs records, which no view sees until sync. The caller holds writing.
func (in *input) append(records []record) (first int64, err error) {
	c := &in.db.clock
	c.mu.Lock()
	first = c.take(len(records))
	in.pending = append(in.pending, first)
	c.mu.Unlock()
	if err = in.log.Append(sequenced(records, first)); err != nil {
		c.mu.Lock()
		in.pending = in.pending[:len(in.pending)-1]
		c.mu.Unlock()
	}
	return first, err
}

// sync makes the records up to one durable, and then lets views see them.
func (in *input) sync(last int64) error {
	if err := in.log.Sync(); err != nil {
		return err
	}
	c := &in.db.clock
	c.mu.Lock()
	defer c.mu.Unlock()
	in.pending = slices.DeleteFunc(in.pending, func(first int64) bool { return first <= last })
	in.durable.Store(max(last, in.durable.Load()))
	for _, r := range in.readers {
		r.wake()
	}
	return nil
}

// longestLag is how far behind a view may fall before writers are made to wait for it.
const longestLag = 5 * batch.Second

// admit waits until the views that read the input can take more.
func (in *input) admit(ctx context.Context) error {
	for in.db.ctx.Err() == nil {
		if !slices.ContainsFunc(in.db.running(), func(f *flow) bool {
			return f.steady.Load() && f.lag() > max(longestLag, f.lagLimit.Load()) && slices.Contains(f.inputs, in)
		}) {
			return nil
		}
		if err := connect.Sleep(ctx, 10*time.Millisecond); err != nil {
			return err
		}
	}
	return ErrClosed
}

// replay visits the records after one position, up to another.
func (o *object) replay(after, upTo int64, visit func(seq int64, r record) error) error {
	reader := o.log.Read(after)
	defer reader.Close() //nolint:errcheck // it was only read
	for {
		next, err := reader.Next()
		if errors.Is(err, io.EOF) || next.Seq > upTo {
			return nil
		}
		if err == nil {
			err = visit(next.Seq, next.Data)
		}
		if err != nil {
			return err
		}
	}
}

// retainedAt returns the position after which the log's records count as retained at a time.
func (o *object) retainedAt(time int64) int64 { return max(time-o.retain, 0) }

func inputsAmong(objects []*object) (inputs []*input) {
	for _, b := range bodies[logged](objects) {
		inputs = append(inputs, b.asInput())
	}
	return inputs
}
