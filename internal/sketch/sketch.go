// Package sketch holds summaries of bounded size that state their error.
//
// Each starts as a short exact list and grows only as far as its error needs, so
// that many small ones stay small. All have the same verbs: Merge adds another
// that it leaves unchanged, Encode and Decode save and restore one under the same
// settings, and Bytes gives the memory held. Reading changes nothing. A constructor
// returns an empty sketch that may be copied to make more.
package sketch

import (
	"cmp"
	"errors"
	"math"
	"reflect"
	"slices"
)

// Accuracy asks for an answer within Error, but for a chance of Delta. Both are
// above 0 and below 1.
type Accuracy struct{ Error, Delta float64 }

// DefaultAccuracy is within 1%, 99 times in 100.
func DefaultAccuracy() Accuracy { return Accuracy{Error: 0.01, Delta: 0.01} }

// deviations returns how far a normal variable strays with a chance of Delta.
func (a Accuracy) deviations() float64 { return math.Sqrt2 * math.Erfcinv(max(a.Delta, 1e-15)) }

// samples returns how many samples, each of relative deviation 1, estimate a
// number to this accuracy. It allows for the skew of dividing by their mean.
func (a Accuracy) samples() float64 { return math.Pow(a.deviations()*(1+a.Error)/a.Error, 2) }

// Interval is an estimate, and bounds that hold the truth at least 95 times in 100.
type Interval[T int64 | float64] struct{ Value, Lower, Upper T }

func exactly[T int64 | float64](x T) Interval[T] { return Interval[T]{x, x, x} }

// z95 is the number of standard deviations in half of a 95% interval, rounded up.
const z95 = 2

var (
	// ErrOverflow is returned in place of letting a counter wrap.
	ErrOverflow = errors.New("a count is out of range; use smaller weights or multiplicities")
	// ErrTooFine says that a sketch of the accuracy asked for would be too large.
	ErrTooFine = errors.New("the sketch would be too large; allow a greater error or delta, or use an exact aggregate")
)

// tally adds counts and remembers whether any wrapped.
type tally int64

func (t *tally) add(a, b int64) int64 {
	c := a + b
	*t |= tally((a ^ c) & (b ^ c))
	return c
}

func (t tally) err() error {
	if t < 0 {
		return ErrOverflow
	}
	return nil
}

// Whole returns the integer nearest to x, or the end of the range that x is beyond.
func Whole(x float64) int64 {
	if x >= 1<<63 {
		return math.MaxInt64
	}
	return int64(math.Round(max(x, math.MinInt64)))
}

// roomFor returns s with room for n more. It grows by a quarter, where append
// would double a short slice.
func roomFor[T any](s []T, n int) []T {
	if n <= cap(s)-len(s) {
		return s
	}
	return append(slices.Grow([]T(nil), len(s)+max(n, len(s)/4, 2)), s...)
}

func sizeOf[T any]() int { return int(reflect.TypeFor[T]().Size()) }

// nth returns what s[n] would be if s were sorted, and moves n values that are
// no greater to the front.
func nth[T cmp.Ordered](s []T, n int) T {
	for pick := uint64(len(s)); len(s) > 12; pick = scramble(pick) {
		pivot := s[pick%uint64(len(s))]
		below := moveFirst(s, func(x T) bool { return x < pivot })
		if n < below {
			s = s[:below]
			continue
		}
		s, n = s[below:], n-below
		equal := moveFirst(s, func(x T) bool { return x <= pivot })
		if n < equal {
			return pivot
		}
		s, n = s[equal:], n-equal
	}
	slices.Sort(s)
	return s[n]
}

// moveFirst brings the values that pass to the front of s, and counts them.
func moveFirst[T any](s []T, pass func(T) bool) int {
	n := 0
	for i, x := range s {
		s[i], s[n] = s[n], x
		if pass(x) {
			n++
		}
	}
	return n
}
