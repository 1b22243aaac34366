// Package op holds the operators that run a plan. They are state machines: they
// start no goroutine, read no clock and do no I/O.
//
// Rows reach an operator through lanes, one for each batch in flight, and in two
// stages. Prepare does the work that needs no shared state, on any thread and in
// any order. Commit does the rest, on one thread at a time and in row order. So
// a result never depends on the number of threads.
package op

import (
	"context"
	"errors"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/connect"
)

// Operator consumes the rows of one plan node. What those rows mean is fixed by
// the node's plan.Flow.
type Operator interface {
	// Lane returns a new way in. It may be called at any time on any thread, so
	// it reads only what was fixed when the operator was made.
	Lane() Lane
	// End marks the end of a step: all its rows have been committed. An operator
	// passes each step on once, after the rows that it sends for it.
	End(Step) error
}

// Lane carries one batch at a time into an operator.
type Lane interface {
	// Prepare takes a batch, perhaps empty, which is read-only and stays valid until
	// Commit returns. It changes nothing outside the lane, and Commit may never follow.
	Prepare(*batch.Batch) error
	// Commit applies the prepared batch. It never overlaps another Commit or an
	// End anywhere in the query.
	Commit() error
}

// Step is a point in an operator's input.
type Step struct {
	// Refresh says that a result is due. Other steps only move the clock.
	Refresh bool
	// Revision, if positive, says that this refresh takes the place of all the rows of
	// an earlier one with the same Clock, and how many there have been.
	Revision int64
	// Last says that the input has ended.
	Last bool
	// Clock is a time that no later row is before, unless it is late, by the
	// nearest Stamp or window upstream. First and Newest are the least and the
	// greatest time that the Stamp has seen, filtered out since or not.
	Clock, First, Newest int64
	// Untimed, if positive, is the number from 1 of a row of this step that the
	// Stamp found to have no time.
	Untimed int64
	// Quiet is how long a live source has been caught up and waiting.
	Quiet int64
}

// ErrEnough is how a consumer declines rows. From Commit it means until the next
// refresh: the producer skips to that, and still ends each step. From End it
// means for ever, and the consumer has already sent its own last step.
var ErrEnough = errors.New("no more rows are wanted")

// Env is what the operators of one query share. Only Context and Workers may be
// used outside Commit and End.
type Env struct {
	Context context.Context
	Workers batch.Workers
	Memory  Memory
	// States are those given to Keep, in order.
	States []State
	// Now is the wall clock at the current step, in microseconds.
	Now int64
	// ReviseMemory is how many bytes of closed panes a window may keep for late rows.
	ReviseMemory int
	// Fetch is nil unless a source leaves columns for later. It may be used in Prepare.
	Fetch Fetch
	// Coarseners are the summaries that can trade accuracy for memory and time.
	Coarseners []Coarsener
	// Reject takes a row that is set aside.
	Reject func(connect.Reject)
	// Notice takes a remark for the user.
	Notice func(string)
}

// Send takes a batch through both stages of a lane.
func Send(lane Lane, b *batch.Batch) error {
	if err := lane.Prepare(b); err != nil {
		return err
	}
	return lane.Commit()
}

// serial is the lane of an operator that does all its work in Commit.
type serial struct {
	apply func(*batch.Batch) error
	b     *batch.Batch
}

func (l *serial) Prepare(b *batch.Batch) error {
	l.b = b
	return nil
}

func (l *serial) Commit() error {
	if l.b.Len == 0 {
		return nil
	}
	return l.apply(l.b)
}

// Serial returns a lane that hands each batch with rows to apply, as it is committed.
func Serial(apply func(*batch.Batch) error) Lane { return &serial{apply: apply} }

// columns returns the vectors of b at the given positions, reusing dst.
func columns(dst []*batch.Vector, b *batch.Batch, at []int) []*batch.Vector {
	dst = dst[:0]
	for _, i := range at {
		dst = append(dst, b.Cols[i])
	}
	return dst
}

// project makes dst the columns of b at the given positions, copying nothing.
func project(dst, b *batch.Batch, at []int) *batch.Batch {
	dst.Len, dst.Diff, dst.Cols = b.Len, b.Diff, columns(dst.Cols, b, at)
	return dst
}

// fill returns n copies of x, reusing s.
func fill[T any](s []T, n int, x T) []T {
	s = batch.Sized(s, n)
	for i := range s {
		s[i] = x
	}
	return s
}
