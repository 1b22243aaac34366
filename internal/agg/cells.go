package agg

import (
	"errors"
	"reflect"

	"github.com/riffledb/riffle/internal/batch"
)

// cell is the pointer to a summary of fixed size whose zero value is empty.
type cell[T any] interface {
	*T
	Merge(from *T)
	Encode(e *batch.Encoder)
	Decode(d *batch.Decoder)
}

// cells is all of a State but Add, for a slot that is one T. Each function
// writes its own Add, since a call through P for each row would not be inlined.
type cells[T any, P cell[T]] struct{ at []T }

func (s *cells[T, P]) Grow(n int) { s.at = batch.Extend(s.at, n) }

func (s *cells[T, P]) Merge(to, from []int32) {
	for i, slot := range to {
		P(&s.at[slot]).Merge(&s.at[from[i]])
	}
}

func (s *cells[T, P]) Clear(slots []int32) {
	for _, slot := range slots {
		s.at[slot] = *new(T)
	}
}

func (s *cells[T, P]) Encode(e *batch.Encoder, slot int32) { P(&s.at[slot]).Encode(e) }
func (s *cells[T, P]) Decode(d *batch.Decoder, slot int32) { P(&s.at[slot]).Decode(d) }
func (s *cells[T, P]) Bytes() int                          { return bytesOf(s.at) }

// bytesOf returns the memory under a slice, not counting what its elements point to.
func bytesOf[T any](s []T) int { return cap(s) * int(reflect.TypeFor[T]().Size()) }

// fillInts resets out to the value of each slot, or NULL where value reports false.
func fillInts(out *batch.Vector, slots []int32, value func(slot int32) (int64, bool)) {
	out.Reset(len(slots))
	fill(out, out.Ints, slots, value)
}

// fillFloats is fillInts for a DOUBLE.
func fillFloats(out *batch.Vector, slots []int32, value func(slot int32) (float64, bool)) {
	out.Reset(len(slots))
	fill(out, out.Floats, slots, value)
}

func fill[T any](out *batch.Vector, values []T, slots []int32, value func(slot int32) (T, bool)) {
	for i, slot := range slots {
		var ok bool
		if values[i], ok = value(slot); !ok {
			out.SetNull(i)
		}
	}
}

func bit(b bool) int64 {
	if b {
		return 1
	}
	return 0
}

var errCount = errors.New("a count is out of range; use smaller weights or multiplicities")

// guard adds counts, and remembers if one ever wrapped. Merge cannot fail, so
// the error waits for the next call that can.
type guard struct{ err error }

func (g *guard) add(a, b int64) int64 {
	c := a + b
	if (a^c)&(b^c) < 0 {
		g.err = errCount
	}
	return c
}
