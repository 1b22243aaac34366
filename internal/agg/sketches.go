package agg

import (
	"cmp"
	"fmt"
	"sync"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/expr"
	"github.com/riffledb/riffle/internal/sketch"
)

// sketchOf is the pointer to a type of package sketch.
type sketchOf[T any] interface {
	*T
	Merge(from *T) error
	Encode(e *batch.Encoder)
	Decode(d *batch.Decoder)
	Bytes() int
}

// sketches is all of a State but Add, for a slot that is one sketch. As with
// cells, each function writes its own Add, between begin and end.
type sketches[T any, P sketchOf[T]] struct {
	empty T
	at    []*T  // nil while a slot is empty
	held  int   // the bytes of the sketches that are not changing
	err   error // of a merge, which waits for the next call that can fail

	changing   []int32
	isChanging []bool

	links    map[*T]link[T] // see sketches_shared.go
	settling sync.Mutex
}

func (s *sketches[T, P]) Grow(n int) {
	s.at, s.isChanging = batch.Extend(s.at, n), batch.Extend(s.isChanging, n)
}

// begin gives each of the slots a sketch, which may then change until end is called.
func (s *sketches[T, P]) begin(slots ...int32) {
	for _, slot := range slots {
		if s.isChanging[slot] {
			continue
		}
		if len(s.links) > 0 {
			s.own(slot)
		}
		if s.isChanging[slot], s.changing = true, append(s.changing, slot); s.at[slot] == nil {
			s.at[slot] = new(s.empty)
		} else {
			s.held -= P(s.at[slot]).Bytes()
		}
	}
}

func (s *sketches[T, P]) end() {
	for _, slot := range s.changing {
		s.isChanging[slot], s.held = false, s.held+P(s.at[slot]).Bytes()
	}
	s.changing = s.changing[:0]
}

// read returns the sketch of a slot that has been settled. It must not be changed.
func (s *sketches[T, P]) read(slot int32) *T { return cmp.Or(s.at[slot], &s.empty) }

func (s *sketches[T, P]) Merge(to, from []int32) {
	for i := range to {
		if !s.share(to[i], from[i]) {
			s.combine(to[i:i+1], from[i:i+1], func(to, from *T) error { return P(to).Merge(from) })
		}
	}
}

func (s *sketches[T, P]) combine(to, from []int32, with func(to, from *T) error) {
	for i, slot := range to {
		for part := s.at[from[i]]; part != nil; part = s.links[part].rest {
			s.begin(slot)
			s.err = cmp.Or(s.err, with(s.at[slot], part))
		}
	}
	s.end()
}

func (s *sketches[T, P]) Clear(slots []int32) {
	for _, slot := range slots {
		s.release(s.at[slot])
		s.at[slot] = nil
	}
}

func (s *sketches[T, P]) Encode(e *batch.Encoder, slot int32) {
	_ = s.settle(slot) // an error waits for the next call that can fail
	P(s.read(slot)).Encode(e)
}

func (s *sketches[T, P]) Decode(d *batch.Decoder, slot int32) {
	s.begin(slot)
	P(s.at[slot]).Decode(d)
	s.end()
}

func (s *sketches[T, P]) Bytes() int {
	return s.held + linkBytes*len(s.links) + bytesOf(s.at) + bytesOf(s.changing) + bytesOf(s.isChanging)
}

// hashing is sketches that take their values as hashes.
type hashing[T any, P sketchOf[T]] struct {
	sketches[T, P]
	hasher sketch.Hasher
}

func (s *hashing[T, P]) Bytes() int { return s.sketches.Bytes() + s.hasher.Bytes() }

// fillStored resets out to the stored form of each slot's sketch, or NULL where that is nil.
func (s *sketches[T, P]) fillStored(out *batch.Vector, slots []int32, stored func(*T) sketch.Stored) error {
	if err := s.settle(slots...); err != nil {
		return err
	}
	out.Reset(len(slots))
	for i, slot := range slots {
		at := len(out.Data)
		if form := stored(s.read(slot)); form != nil {
			out.Data = form.AppendTo(out.Data)
		} else {
			out.SetNull(i)
		}
		if len(out.Data)-at > batch.MaxSpan {
			return sketch.ErrTooFine
		}
		out.Spans[i] = batch.SpanOf(at, len(out.Data)-at)
	}
	return nil
}

// fillEstimates is Bounds for sketches that each give one number.
func (s *sketches[T, P]) fillEstimates(value, lower, upper *batch.Vector, slots []int32, estimate func(*T) sketch.Interval[float64]) error {
	if err := s.settle(slots...); err != nil {
		return err
	}
	resetAll(len(slots), value, lower, upper)
	for i, slot := range slots {
		expr.SetInterval(value, lower, upper, i, estimate(s.read(slot)))
	}
	return nil
}

// acceptWeight is accept for the argument named weight, which is the second, if there is one.
func acceptWeight(args []batch.Type, kinds ...batch.Kind) ([]batch.Type, error) {
	if len(args) < 2 {
		return args, nil
	}
	weight, err := accept("weight", args[1], kinds...)
	if err != nil {
		return nil, &ParamError{"weight", err.Error()}
	}
	return []batch.Type{args[0], weight}, nil
}

// errNotFinite is the error of a function that has no place for a value.
func errNotFinite(name string, x float64) error {
	return fmt.Errorf("%s takes finite numbers, but was given %v; leave such rows out with FILTER (WHERE isfinite(x))", name, x)
}

// withNumber and withMethod return c with one more parameter.
func (c Call) withNumber(name string, x float64) Call {
	return c.with(name, Param{Type: batch.Float.Type(), Value: x})
}

func (c Call) withMethod(name string) Call {
	return c.with("method", Param{Type: batch.Text.Type(), Value: name})
}

// weighedBy returns c with a weight of this kind.
func (c Call) weighedBy(k batch.Kind) Call {
	c.Args, c.Named = []batch.Type{c.Args[0], k.Type()}, []string{"weight"}
	return c
}
