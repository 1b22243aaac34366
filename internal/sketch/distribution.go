package sketch

import (
	"math"
	"sort"
)

// Distribution is the bins of a Quantiles in order, ready to be read.
type Distribution []Bin

// Bin is Count numbers from Low to High.
type Bin struct {
	Low, High float64
	Count     int64
	before    int64 // the numbers in the bins before it
}

// Distribution returns the bins.
func (s *Quantiles) Distribution() Distribution {
	cells := s.sorted()
	d := make(Distribution, len(cells))
	var before int64
	for i, c := range cells {
		first := c.key << s.shift
		low, high := fromOrdinal(max(first, s.min)), fromOrdinal(min(first|(1<<s.shift-1), s.max))
		switch { // 0 and the infinities share their bins only with subnormal numbers and with NaNs
		case low == 0 || math.IsInf(low, 1):
			high = low
		case math.IsInf(high, -1):
			low = high
		}
		d[i] = Bin{low, high, c.count, before}
		before += c.count
	}
	return d
}

func (d Distribution) total() int64 { return d[len(d)-1].before + d[len(d)-1].Count }

// Quantile returns the least number with a share p of all at or below it. Within
// a bin the numbers are taken to be evenly spread. There must be a bin.
func (d Distribution) Quantile(p float64) Interval[float64] {
	// The nudge keeps 0.07 of 100 at 7, where rounding in p would make it 8.
	return d.at(min(max(Whole(math.Ceil(p*float64(d.total())*(1-0x1p-51))), 1), d.total()))
}

// at returns the number of a rank, from 1.
func (d Distribution) at(rank int64) Interval[float64] {
	b := d[sort.Search(len(d), func(i int) bool { return d[i].before >= rank })-1]
	switch {
	case rank == 1 || !(b.Low < b.High):
		return exactly(b.Low)
	case rank == d.total():
		return exactly(b.High)
	}
	share := (float64(rank-b.before) - 0.5) / float64(b.Count)
	return Interval[float64]{min(b.Low+float64(share*(b.High-b.Low)), b.High), b.Low, b.High}
}

// Divided divides the counts, which are all multiples of n, and returns d.
func (d Distribution) Divided(n int64) Distribution {
	for i := range d {
		d[i].Count, d[i].before = d[i].Count/n, d[i].before/n
	}
	return d
}
