package agg

import (
	"math/bits"
	"sync"

	"github.com/riffledb/riffle/internal/batch"
)

// pile is some integers in no order. It only grows, and once large it grows by
// whole chunks, so that values are not copied again.
type pile struct {
	last []int64
	full [][]int64 // each of chunkSize values
}

const chunkSize = 4096

// chunkRoom returns the capacity of a chunk for n values, or for as many of them as fit.
func chunkRoom(n int) int { return min(max(1<<bits.Len(uint(n-1)), 4), chunkSize) }

// spareChunks holds full-sized chunks, since a sliding window empties and fills a pile at each refresh.
var spareChunks = sync.Pool{New: func() any { return new([chunkSize]int64) }}

func newChunk(room int) []int64 {
	if room == chunkSize {
		return spareChunks.Get().(*[chunkSize]int64)[:0]
	}
	return make([]int64, 0, room)
}

func (p *pile) len() int { return len(p.full)*chunkSize + len(p.last) }

// chunk returns chunk i, for i from 0 to len(p.full).
func (p *pile) chunk(i int) []int64 {
	if i == len(p.full) {
		return p.last
	}
	return p.full[i]
}

// piles keeps the values of a fixed-width column, a DOUBLE as its rank. It is
// all of a State but a result.
type piles struct {
	at     []pile
	floats bool
	held   int // the capacity of all the piles
}

func (s *piles) Grow(n int) { s.at = batch.Extend(s.at, n) }

func (s *piles) push(p *pile, x int64) {
	if len(p.last) == cap(p.last) {
		s.widen(p, 1)
	}
	p.last = append(p.last, x)
}

// widen makes room in a pile whose last chunk has none, and that is about to get more values.
func (s *piles) widen(p *pile, more int) {
	n := len(p.last)
	if n == chunkSize {
		p.full, p.last = append(p.full, p.last), newChunk(chunkSize)
		s.held += chunkSize
		return
	}
	p.last = append(newChunk(chunkRoom(n+more)), p.last...)
	s.held += cap(p.last) - n
}

func (s *piles) Add(slots []int32, args []*batch.Vector) error {
	v := args[0]
	for i, slot := range slots {
		switch {
		case v.IsNull(i):
		case s.floats:
			s.push(&s.at[slot], floatRank(v.Floats[i]))
		default:
			s.push(&s.at[slot], v.Ints[i])
		}
	}
	return nil
}

func (s *piles) Merge(to, from []int32) {
	eachRun(to, from, func(to int32, from []int32) {
		p, more := &s.at[to], 0
		for _, slot := range from {
			more += s.at[slot].len()
		}
		for _, slot := range from {
			src := &s.at[slot]
			for c := range len(src.full) + 1 {
				for xs := src.chunk(c); len(xs) > 0; {
					if len(p.last) == cap(p.last) {
						s.widen(p, more)
					}
					n := min(len(xs), cap(p.last)-len(p.last))
					p.last, xs, more = append(p.last, xs[:n]...), xs[n:], more-n
				}
			}
		}
	})
}

func (s *piles) Clear(slots []int32) {
	for _, slot := range slots {
		p := &s.at[slot]
		s.held -= len(p.full)*chunkSize + cap(p.last)
		for c := range len(p.full) + 1 {
			if chunk := p.chunk(c); cap(chunk) == chunkSize {
				spareChunks.Put((*[chunkSize]int64)(chunk[:chunkSize]))
			}
		}
		*p = pile{}
	}
}

func (s *piles) Encode(e *batch.Encoder, slot int32) {
	p := &s.at[slot]
	e.Count(p.len())
	for c := range len(p.full) + 1 {
		for _, x := range p.chunk(c) {
			e.Int(x)
		}
	}
}

func (s *piles) Decode(d *batch.Decoder, slot int32) {
	for range d.Count() {
		s.push(&s.at[slot], d.Int())
	}
}

func (s *piles) Bytes() int { return bytesOf(s.at) + 8*s.held }
