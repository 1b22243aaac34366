package batch

import (
	"math/bits"
	"slices"
	"sync/atomic"
)

// sortItems is a stable sort by prefix. It deals the items out by the highest bits
// in which they differ, and then sorts each pile likewise.
func sortItems(items, spare []sortItem) {
	if len(items) <= insertUpTo {
		insertItems(items)
		return
	}
	least, most := items[0].prefix, items[0].prefix
	for _, item := range items {
		least, most = min(least, item.prefix), max(most, item.prefix)
	}
	if least == most {
		return
	}
	width := min(bits.Len(uint(len(items)))-1, digitBits)
	shift := uint(max(bits.Len64(most-least)-width, 0))
	if width <= 8 {
		var ends [1 << 8]int32
		dealItems(items, spare, ends[:(most-least)>>shift+1], least, shift)
	} else {
		var ends [1 << digitBits]int32
		dealItems(items, spare, ends[:(most-least)>>shift+1], least, shift)
	}
}

const (
	insertUpTo = 24
	digitBits  = 11
)

// dealItems sorts items, given a zero for each value of the digit (prefix-least)>>shift.
func dealItems(items, spare []sortItem, ends []int32, least uint64, shift uint) {
	for _, item := range items {
		ends[(item.prefix-least)>>shift]++
	}
	var at int32
	for digit, n := range ends {
		ends[digit], at = at, at+n
	}
	for _, item := range items {
		digit := (item.prefix - least) >> shift
		spare[ends[digit]] = item
		ends[digit]++
	}
	if copy(items, spare); shift == 0 {
		return
	}
	at = 0
	for _, end := range ends {
		if end-at > 1 {
			sortItems(items[at:end], spare[at:end])
		}
		at = end
	}
}

func insertItems(items []sortItem) {
	for i := 1; i < len(items); i++ {
		item, j := items[i], i
		for ; j > 0 && items[j-1].prefix > item.prefix; j-- {
			items[j] = items[j-1]
		}
		items[j] = item
	}
}

// splitFrom is the number of rows from which a sort is worth sharing out.
const splitFrom = 1 << 16

// share returns one worker's part of a range.
func (s *Sorter) share(t tied, worker int) tied {
	n, workers := t.to-t.from, s.Workers.Count()
	return t.part(t.from+n*worker/workers, t.from+n*(worker+1)/workers)
}

// fillAll is fill, by all the workers if shared.
func (s *Sorter) fillAll(t tied, shared bool) (found survey) {
	if !shared {
		return s.fill(t)
	}
	parts := make([]survey, s.Workers.Count())
	s.Workers.Run(func(worker int) { parts[worker] = s.fill(s.share(t, worker)) })
	for worker, part := range parts {
		at := s.share(t, worker).from
		found.nulls = found.nulls || part.nulls
		found.falls = found.falls || part.falls || at > t.from && s.items[at].prefix < s.items[at-1].prefix
	}
	return found
}

const piles = 256

// split sorts a range whose items are made. It deals them into piles of about
// equal size, with bounds from a sample, and lets the workers take a pile at a time.
func (s *Sorter) split(t tied) {
	const each = 16
	sample := make([]uint64, piles*each)
	for i := range sample {
		at, _ := bits.Mul64(uint64(i)*0x9e3779b97f4a7c15, uint64(t.to-t.from))
		sample[i] = s.items[t.from+int(at)].prefix
	}
	slices.Sort(sample)
	var bounds [piles]uint64 // the least prefix of each pile
	for i := range bounds {
		bounds[i] = sample[i*each]
	}
	ends := s.deal(t, &bounds)

	// A run of ties that is too long for one worker is left until all can help.
	long := make([][]tied, s.Workers.Count())
	var taken atomic.Int32
	s.Workers.Run(func(worker int) {
		for i := taken.Add(1) - 1; i < piles; i = taken.Add(1) - 1 {
			pile := t.part(t.from, ends[i])
			if i > 0 {
				pile.from = ends[i-1]
			}
			sortItems(s.spare[pile.from:pile.to], s.items[pile.from:pile.to])
			s.breakTies(pile, s.spare, func(run tied) {
				if run.to-run.from >= max(splitFrom, (t.to-t.from)/(4*len(long))) {
					long[worker] = append(long[worker], run)
				} else {
					s.sort(run, false)
				}
			})
		}
	})
	for _, run := range slices.Concat(long...) {
		s.sort(run, true)
	}
}

// deal moves a range's items to spare, a pile after another, and returns where each pile ends.
func (s *Sorter) deal(t tied, bounds *[piles]uint64) *[piles]int {
	next := make([][piles]int, s.Workers.Count())
	s.Workers.Run(func(worker int) {
		var counts [piles]int
		part := s.share(t, worker)
		for i := part.from; i < part.to; i++ {
			pile, prefix := uint64(0), s.items[i].prefix
			for step := uint64(piles / 2); step > 0; step /= 2 {
				_, below := bits.Sub64(prefix, bounds[byte(pile+step)], 0)
				pile += step & (below - 1)
			}
			s.rows[i] = int32(pile) // the item has the row
			counts[byte(pile)]++
		}
		next[worker] = counts
	})
	at := t.from
	for pile := range piles {
		for worker := range next {
			next[worker][pile], at = at, at+next[worker][pile]
		}
	}
	s.Workers.Run(func(worker int) {
		part, to := s.share(t, worker), &next[worker]
		for i := part.from; i < part.to; i++ {
			pile := byte(s.rows[i])
			s.spare[to[pile]] = s.items[i]
			to[pile]++
		}
	})
	return &next[len(next)-1]
}
