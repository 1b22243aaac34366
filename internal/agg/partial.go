package agg

import (
	"context"
	"fmt"

	"github.com/riffledb/riffle/internal/batch"
)

// Partial returns a, changed so that its result is its encoded state, as a BYTEA
// that is never NULL. Final completes it, in this process or another.
func Partial(a *Aggregate) *Aggregate {
	p := Aggregate{Args: a.Args, Type: batch.Bytes.Type(),
		Approximate: a.Approximate, Ordered: a.Ordered, Unbounded: a.Unbounded, Idempotent: a.Idempotent, Omission: a.Omission}
	p.New = func() State {
		s := a.New()
		return withResult(s, encodings{s})
	}
	return &p
}

// encodings gives the bytes of a State's slots as their results.
type encodings struct{ state State }

func (r encodings) Result(out *batch.Vector, slots []int32) error {
	out.Reset(len(slots))
	e := batch.Encoder{Buf: out.Data}
	for i, slot := range slots {
		at := len(e.Buf)
		if r.state.Encode(&e, slot); len(e.Buf)-at > batch.MaxSpan {
			return fmt.Errorf("the summary of one group takes %d bytes, which is too many to store or send; allow it a larger error", len(e.Buf)-at)
		}
		out.Spans[i] = batch.SpanOf(at, len(e.Buf)-at)
	}
	out.Data = e.Buf
	if s, ok := r.state.(interface{ failure() error }); ok {
		return s.failure()
	}
	return nil
}

// failure returns the error of a merge, which Encode cannot report.
func (g *guard) failure() error          { return g.err }
func (s *sketches[T, P]) failure() error { return s.settle() }

// Final returns the aggregate whose one argument is results of Partial(a). It merges
// them in order, skipping NULLs, and gives what a would for all their rows: a value,
// with its bounds, or rows. Partial(Final(a)) merges states into a state.
func Final(a *Aggregate) *Aggregate {
	f := Aggregate{Args: []batch.Type{batch.Bytes.Type()}, Type: a.Type, Columns: a.Columns,
		Approximate: a.Approximate, Interval: a.Interval, Ordered: a.Ordered, Unbounded: a.Unbounded}
	f.New = func() State { return completing(&merging{State: a.New()}, a) }
	return &f
}

// completing returns s with the result of a, and able to subtract if a is.
func completing(s *merging, a *Aggregate) State {
	undo, subtracts := s.State.(Subtracter)
	switch {
	case a.Columns != nil && subtracts:
		return struct {
			mergingTable
			subtraction
		}{mergingTable{s, s.State.(Table)}, undo}
	case a.Columns != nil:
		return mergingTable{s, s.State.(Table)}
	case subtracts:
		return withResult(struct {
			*merging
			subtraction
		}{s, undo}, s.State.(Scalar))
	}
	return withResult(s, s.State.(Scalar))
}

// Fixed returns a function that binds every call as a. Resolve can then add
// retraction to an aggregate such as Final's, which no function declares.
func Fixed(f *Function, a *Aggregate) *Function {
	fixed := *f
	fixed.Bind = func(Call) (*Aggregate, error) { return a, nil }
	return &fixed
}

type subtraction interface{ Subtract(to, from []int32) }

const (
	spareSlots = 64       // how many states are decoded before they are merged,
	spareBytes = 64 << 10 // unless their bytes come to this
)

// merging is a State whose Add merges encoded states. It decodes them into spare
// slots, which follow the caller's and are empty between calls.
type merging struct {
	State
	size     int // the caller's slots
	to, from []int32
	decoder  batch.Decoder
	rows     *batch.Batch // set if it takes rows as well; see Resumed
}

func (s *merging) Grow(n int) {
	s.size = max(s.size, n)
	s.State.Grow(s.size + spareSlots)
}

func (s *merging) Add(slots []int32, args []*batch.Vector) error {
	if s.rows != nil {
		return s.addMixed(slots, args)
	}
	return s.addStates(slots, args[0], 0, len(slots))
}

var errUnreadable = fmt.Errorf("a stored summary cannot be read: %w", batch.ErrCorrupt)

func (s *merging) addStates(slots []int32, states *batch.Vector, from, to int) error {
	defer s.flush()
	direct := encodedMergerOf(s.State)
	d, waiting := &s.decoder, 0
	for i := from; i < to; i++ {
		if states.IsNull(i) {
			continue
		}
		*d = batch.Decoder{Buf: states.Text(i)}
		if direct != nil {
			if err := direct.mergeEncoded(d, slots[i]); err != nil {
				return err
			} else if d.Err != nil || len(d.Buf) > 0 {
				return errUnreadable
			}
			continue
		}
		waiting += len(d.Buf)
		spare := int32(s.size + len(s.from))
		if s.Decode(d, spare); d.Err != nil || len(d.Buf) > 0 {
			s.Clear([]int32{spare})
			return errUnreadable
		}
		if s.to, s.from = append(s.to, slots[i]), append(s.from, spare); len(s.from) == spareSlots || waiting >= spareBytes {
			s.flush()
			waiting = 0
		}
	}
	return nil
}

func (s *merging) flush() {
	s.Merge(s.to, s.from)
	s.Clear(s.from)
	s.to, s.from = s.to[:0], s.from[:0]
}

func (s *merging) Bytes() int { return s.State.Bytes() + bytesOf(s.to) + bytesOf(s.from) }

type mergingTable struct {
	*merging
	table Table
}

func (s mergingTable) Rows(ctx context.Context, slot int32, workers batch.Workers, emit func(int, *batch.Batch) error) error {
	return s.table.Rows(ctx, slot, workers, emit)
}
