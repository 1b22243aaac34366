package agg

import (
	"math"
	"math/bits"
	"slices"
	"sync"

	"github.com/riffledb/riffle/internal/batch"
)

// selector finds values of a pile by their place in sorted order, without
// changing the pile.
type selector struct {
	pile         *pile
	all          []int64 // a copy, once one is needed
	sorted       bool
	sample, band []int64
}

var selectors = sync.Pool{New: func() any { return new(selector) }}

// release lets s be used again, unless it has grown large.
func (s *selector) release() {
	if s.pile = nil; cap(s.all)+cap(s.band) <= 64*chunkSize {
		selectors.Put(s)
	}
}

// sampleSize values place a quantile to within about 2% of the rows. A smaller pile gives a smaller sample.
const sampleSize = 8192

// start readies s for about this many calls of pair on p.
func (s *selector) start(p *pile, calls int) {
	s.pile, s.all, s.sample = p, s.all[:0], s.sample[:0]
	n := p.len()
	if s.sorted = calls > 2*bits.Len(uint(n)); s.sorted {
		s.copyAll()
		slices.Sort(s.all)
	} else if n >= chunkSize {
		for i := range uint64(min(n/16, sampleSize)) {
			at, _ := bits.Mul64(i*0x9e3779b97f4a7c15, uint64(n))
			s.sample = append(s.sample, p.chunk(int(at / chunkSize))[at%chunkSize])
		}
	}
}

func (s *selector) copyAll() {
	if len(s.all) == 0 {
		s.all = batch.Reserve(s.all, s.pile.len())
		for c := range len(s.pile.full) + 1 {
			s.all = append(s.all, s.pile.chunk(c)...)
		}
	}
}

// pair returns the value at place k, from 0, and that at k+1 or else the same again.
func (s *selector) pair(k int) (x, next int64) {
	n := s.pile.len()
	if s.sorted {
		return s.all[k], s.all[min(k+1, n-1)]
	}
	if len(s.sample) > 0 {
		if below := s.narrow(k); below <= k && min(k+1, n-1) < below+len(s.band) {
			return selectPair(s.band, k-below)
		}
	}
	s.copyAll()
	return selectPair(s.all, k)
}

// narrow sets band to the values between two from the sample that all but
// surely enclose place k, and returns how many lie below (Floyd and Rivest).
func (s *selector) narrow(k int) (below int) {
	size := len(s.sample)
	at, margin := k*size/s.pile.len(), int(1.75*math.Sqrt(float64(size))) // 3.5 standard deviations, or more
	low, high := int64(math.MinInt64), int64(math.MaxInt64)
	if at >= margin {
		low, _ = selectPair(s.sample, at-margin)
	}
	if at+margin < size {
		high, _ = selectPair(s.sample, at+margin)
	}
	s.band = s.band[:0]
	for c := range len(s.pile.full) + 1 {
		band := batch.Reserve(s.band, chunkSize)
		n, room := len(band), band[:cap(band)]
		for _, x := range s.pile.chunk(c) {
			room[n] = x
			n += int(bit(uint64(x-low) <= uint64(high-low)))
			below += int(bit(x < low))
		}
		s.band = band[:n]
	}
	return below
}

// selectPair is pair for a slice, which it reorders (Hoare's quickselect).
func selectPair(xs []int64, k int) (x, next int64) {
	from, to, beyond := 0, len(xs), len(xs) // the least value after those up to to is before beyond
	for tries := 3 * bits.Len(uint(to)); to-from > 8 && tries > 0; tries-- {
		part := xs[from:to]
		a, b, c := part[len(part)/4], part[len(part)/2], part[len(part)/4*3]
		pivot := max(min(a, b), min(max(a, b), c))
		split := from + partition(part, pivot)
		if split == to { // the pivot is the greatest, so set its equals apart
			if pivot == math.MinInt64 {
				break
			}
			if split = from + partition(part, pivot-1); k >= split {
				if k+1 < to {
					return pivot, pivot
				}
				from = k
				break
			}
		}
		if k < split {
			to, beyond = split, to
		} else {
			from = split
		}
	}
	slices.Sort(xs[from:to])
	if k == len(xs)-1 {
		return xs[k], xs[k]
	}
	return xs[k], slices.Min(xs[k+1 : beyond])
}

// partition moves the values up to pivot to the front, and returns their number.
// It swaps every value, because a branch here would be mispredicted half the time.
func partition(xs []int64, pivot int64) int {
	n := 0
	for i, x := range xs {
		xs[i], xs[n] = xs[n], x
		n += int(bit(x <= pivot))
	}
	return n
}
