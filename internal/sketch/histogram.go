package sketch

import (
	"math"
	"slices"
	"sort"
)

// These divide a Distribution of finite numbers, which must not be empty, into at
// most n buckets whose counts add up to its total.

// EquiWidth returns buckets of one width from the least number to the greatest.
// Each but the last leaves out its High.
func (d Distribution) EquiWidth(n int) []Bin {
	least, most := d[0].Low, d[len(d)-1].High
	var buckets []Bin
	low, before := least, int64(0)
	for i := 1; i < n; i++ {
		// Multiplying first keeps an edge such as 0.3 exact; halving keeps it finite.
		edge := least + (most-least)*float64(i)/float64(n)
		if math.IsInf(edge, 0) {
			edge = 2 * (least/2 + (most/2-least/2)/float64(n)*float64(i))
		}
		if low < edge && edge < most {
			below := d.below(edge)
			buckets = append(buckets, Bin{Low: low, High: edge, Count: below - before})
			low, before = edge, below
		}
	}
	return append(buckets, Bin{Low: low, High: most, Count: d.total() - before})
}

// below estimates how many numbers are less than x, which is at most the greatest.
func (d Distribution) below(x float64) int64 {
	b := d[sort.Search(len(d)-1, func(i int) bool { return d[i].High >= x })]
	if x <= b.Low {
		return b.before
	}
	return b.before + min(Whole(float64(b.Count)*((x-b.Low)/(b.High-b.Low))), b.Count)
}

// EquiDepth returns buckets whose counts are as near equal as can be without
// dividing a bin.
func (d Distribution) EquiDepth(n int) []Bin {
	var buckets []Bin
	for ; len(d) > 0; n-- {
		target, end := float64(d.total()-d[0].before)/float64(n), 1
		for end < len(d) && (n == 1 || len(d)-end >= n && float64(d[end].before-d[0].before)+float64(d[end].Count)/2 <= target) {
			end++
		}
		buckets, d = append(buckets, d.bucket(0, end)), d[end:]
	}
	return buckets
}

// AmongIntegers narrows the bins, given that all their numbers are whole.
func (d Distribution) AmongIntegers() {
	for i, b := range d {
		d[i].Low, d[i].High = math.Ceil(b.Low), math.Floor(b.High)
	}
}

// bucket joins some bins. It reaches from its least number to its greatest where
// those are known, and otherwise to the round number at the edge of a bin.
func (d Distribution) bucket(from, to int) Bin {
	first, last := d[from], d[to-1]
	if first.Low < min(first.High, 0) && first.before > 0 && first.Low != math.Trunc(first.Low) {
		first.Low = math.Nextafter(first.Low, math.Inf(-1))
	}
	if max(last.Low, 0) < last.High && to < len(d) && last.High != math.Trunc(last.High) {
		last.High = math.Nextafter(last.High, math.Inf(1))
	}
	return Bin{Low: first.Low, High: last.High, Count: last.before + last.Count - d[from].before}
}

// VOptimal returns the buckets with the least total squared difference between
// each value's frequency and its bucket's mean, by the dynamic programme of Jagadish
// and others. A bin of many values counts as values in proportion to its width.
func (d Distribution) VOptimal(n int) []Bin {
	n = min(n, len(d))
	widths := d.widths()
	// cost[j] is the least error of the first j bins in the buckets so far, and
	// starts[b][j] is where bucket b then starts.
	cost, next := slices.Repeat([]float64{math.Inf(1)}, len(d)+1), make([]float64, len(d)+1)
	cost[0] = 0
	starts := make([][]int32, n)
	for b := range starts {
		starts[b] = make([]int32, len(d)+1)
		for j := b + 1; j <= len(d)-(n-1-b); j++ {
			next[j], starts[b][j] = math.Inf(1), int32(b)
			var width, sum, squares float64
			for i := j - 1; i >= b; i-- {
				count := float64(d[i].Count)
				width, sum, squares = width+widths[i], sum+count, squares+count*count/widths[i]
				last := squares - sum*sum/width
				if last >= next[j] { // it only grows from here
					break
				}
				if cost[i]+last < next[j] {
					next[j], starts[b][j] = cost[i]+last, int32(i)
				}
			}
		}
		cost, next = next, cost
	}
	buckets := make([]Bin, n)
	for b, end := n-1, len(d); b >= 0; b-- {
		start := int(starts[b][end])
		buckets[b], end = d.bucket(start, end), start
	}
	return buckets
}

// widths returns how many values each bin stands for, up to a common factor. Once
// bins have width, each is taken to reach to the next.
func (d Distribution) widths() []float64 {
	widths := slices.Repeat([]float64{1}, len(d))
	if slices.ContainsFunc(d, func(b Bin) bool { return b.Low < b.High }) {
		const narrowest = 1e-100 // keeps a count over its width finite
		for i, b := range d[1:] {
			widths[i] = max((b.Low/2-d[i].Low/2)/(d[len(d)-1].High/2-d[0].Low/2), narrowest)
			widths[i+1] = widths[i]
		}
	}
	return widths
}
