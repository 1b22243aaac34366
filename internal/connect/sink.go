package connect

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/riffledb/riffle/internal/batch"
)

// Outflow describes the rows that a sink delivers.
type Outflow struct {
	// ID tells the sink from all others, for as long as it exists.
	ID     string
	Fields []batch.Field
	Zone   *time.Location
	// Changes says that the first field is 1 for a row that is added, and -1 for one that is taken back.
	Changes bool
	// Revision says that the last field is the revision, which was not asked for.
	Revision bool
}

// WindowEnd returns the index of the field that tells the refreshes apart, or -1.
func (o Outflow) WindowEnd() int { return o.field("window_end", batch.Timestamp) }

func (o Outflow) field(name string, kind batch.Kind) int {
	return slices.IndexFunc(o.Fields, func(f batch.Field) bool { return f.Name == name && f.Type.Kind == kind })
}

// Part is one whole refresh of a result, or some rows of a result that only grows.
type Part struct {
	// Seq rises from part to part. A part that is delivered again has the same Seq and rows.
	Seq  int64
	Rows []*batch.Batch
	// Clock is the end of the refresh's window. With a Revision above 0, the rows take
	// the place of all those of the earlier parts with that Clock.
	Clock, Revision int64

	// These are set by Sink.
	// Old says that a later refresh than the one revised has been delivered.
	Old bool
	// Notice, for a revision that takes back rows and leaves none, is a row that says so:
	// all NULL but for the window's end and the revision.
	Notice *batch.Batch
}

// Shown returns the rows for a destination that cannot take any back.
func (p Part) Shown() []*batch.Batch {
	if p.Notice != nil {
		return []*batch.Batch{p.Notice}
	}
	return p.Rows
}

// Destination is where a sink delivers. It holds no connection until it is first used, and
// none after an error. One goroutine uses it.
type Destination interface {
	// Prepare connects, and checks that rows can be delivered. It is given what it or
	// Deliver last returned, perhaps in another process, or nil for a new sink.
	Prepare(ctx context.Context, position []byte) ([]byte, error)
	// Deliver returns once the parts are as safe as the destination can make them. After
	// an error or a restart, Prepare is called again and so is Deliver, from the same part.
	Deliver(ctx context.Context, parts []Part) (position []byte, err error)
	// Close lets go of any connection; Prepare may follow. With forget it will not, and
	// what was kept in order to resume is given up too.
	Close(forget bool) error
}

// Refusal is an error from a destination that says whether to try again.
type Refusal struct {
	Err error
	// Final says that nothing but a person can mend it. After is how long to wait at least.
	Final bool
	After time.Duration
}

// Error implements error.
func (r *Refusal) Error() string { return r.Err.Error() }

// Unwrap returns the cause.
func (r *Refusal) Unwrap() error { return r.Err }

// IsFinal reports whether an error of a sink will not go away by itself.
func IsFinal(err error) bool {
	r, ok := errors.AsType[*Refusal](err)
	return ok && r.Final || errors.Is(err, ErrNotAllowed)
}

// Sink delivers the parts of a result to a destination, through its failures.
type Sink struct {
	Outflow
	Name string // of the destination, with no secret in it
	To   Destination

	progress
	ready bool
}

// progress is what a sink needs to go on after a restart.
type progress struct {
	Version int    `json:"version"`
	At      []byte `json:"at,omitempty"` // the destination's position
	Newest  *int64 `json:"newest,omitempty"`
	// Filled has the clocks of the latest refreshes that now have rows, in order.
	// If it is full, all before them may have rows too.
	Filled []int64 `json:"filled,omitempty"`
}

const mostFilled = 256

// Position returns what Resume takes.
func (s *Sink) Position() []byte {
	s.Version = 1
	position, _ := json.Marshal(s.progress) // it holds nothing that can fail
	return position
}

// Resume makes the sink go on from a position. It comes before any other call.
func (s *Sink) Resume(position []byte) error {
	if json.Unmarshal(position, &s.progress) != nil || s.Version != 1 {
		return ErrPosition
	}
	return nil
}

// Close is as in Destination. What has been delivered is safe already, so it has no error to report.
func (s *Sink) Close(forget bool) {
	s.ready = false
	_ = s.To.Close(forget)
}

// Prepare checks once that the destination can be reached.
func (s *Sink) Prepare(ctx context.Context) error {
	if s.ready {
		return nil
	}
	at, err := s.To.Prepare(ctx, s.At)
	if err != nil {
		return s.failed(err)
	}
	s.At, s.ready = at, true
	return nil
}

func (s *Sink) failed(err error) error {
	s.Close(false)
	return fmt.Errorf("cannot write to %s: %w", s.Name, err)
}

// Deliver tries until it succeeds or the context ends, or until trouble, which is told of
// each failure, returns an error.
func (s *Sink) Deliver(ctx context.Context, parts []Part, trouble func(error) error) error {
	next := s.progress
	next.Filled, parts = slices.Clone(next.Filled), slices.Clone(parts)
	for i := range parts {
		s.annotate(&parts[i], &next)
	}
	for backoff := (Backoff{}); ; {
		err := s.Prepare(ctx)
		if err == nil {
			if next.At, err = s.To.Deliver(ctx, parts); err == nil {
				s.progress = next
				return nil
			}
			err = s.failed(err)
		}
		if ctx.Err() != nil {
			return ctx.Err()
		}
		var least time.Duration
		if r, ok := errors.AsType[*Refusal](err); ok {
			least = r.After
		}
		if err := trouble(err); err != nil {
			return err
		}
		if err := backoff.Wait(ctx, least); err != nil {
			return err
		}
	}
}

// annotate completes a part, and moves a progress past it.
func (s *Sink) annotate(p *Part, at *progress) {
	revision := s.field("revision", batch.Int)
	if revision < 0 || s.Changes {
		p.Revision = 0
		return
	}
	if p.Old = p.Revision > 0 && at.Newest != nil && p.Clock < *at.Newest; !p.Old {
		at.Newest = new(p.Clock)
	}
	i, had := slices.BinarySearch(at.Filled, p.Clock)
	switch has := slices.ContainsFunc(p.Rows, func(b *batch.Batch) bool { return b.Len > 0 }); {
	case has && !had:
		at.Filled = slices.Insert(at.Filled, i, p.Clock)
		at.Filled = at.Filled[max(len(at.Filled)-mostFilled, 0):]
	case !has && p.Revision > 0 && (had || i == 0 && len(at.Filled) == mostFilled):
		row := make([]any, len(s.Fields))
		if row[revision] = p.Revision; s.WindowEnd() >= 0 {
			row[s.WindowEnd()] = p.Clock
		}
		if p.Notice = batch.Of(batch.Types(s.Fields), [][]any{row}); had && len(at.Filled) < mostFilled {
			at.Filled = slices.Delete(at.Filled, i, i+1)
		}
	}
}
