package learn

import (
	"cmp"
	"math"
	"slices"

	"github.com/riffledb/riffle/internal/batch"
)

// clump is some points as a count, the mean of each number, and the sum of each
// number's squares about its mean.
type clump []float64

func (c clump) count() float64     { return c[0] }
func (c clump) mean() []float64    { return c[1 : 1+len(c)/2] }
func (c clump) squares() []float64 { return c[1+len(c)/2:] }

// join adds n points with this mean, as if they were all at it.
func (c clump) join(n float64, at []float64) {
	share := n / (c[0] + n)
	weight, mean, squares := share*c[0], c.mean(), c.squares()
	c[0] += n
	for j, x := range at {
		gap := x - mean[j]
		mean[j] += gap * share
		squares[j] += gap * gap * weight
	}
}

func (c clump) merge(from clump) {
	c.join(from.count(), from.mean())
	for j, s := range from.squares() {
		c.squares()[j] += s
	}
}

// metric weighs the squared difference in each number.
type metric []float64

// within returns the squared distance between two points, or else some number that is
// at least limit.
func (m metric) within(a, b []float64, limit float64) (sum float64) {
	a, b = a[:len(m)], b[:len(m)]
	for j, w := range m {
		gap := a[j] - b[j]
		if sum += gap * gap * w; j&7 == 7 && sum >= limit {
			break
		}
	}
	return sum
}

// spread returns the sum of the squared distances of a clump's points from its mean.
func (m metric) spread(c clump) (sum float64) {
	for j, s := range c.squares() {
		sum += s * m[j]
	}
	return sum
}

// MicroClusters summarises points as many small clusters, after CluStream (Aggarwal,
// Han, Wang and Yu). A point joins the nearest if that is about as near as points
// have been to theirs, and otherwise starts its own. When there are too many, those
// whose merging adds the least squared error are merged. None is ever dropped, so the
// counts, means and spreads of the whole are exact.
type MicroClusters struct {
	width, size int
	scale       bool
	cells       []float64 // the clumps
	// These are set at each reduction. Until the first, only equal points are joined.
	metric metric
	reach  float64 // a squared distance
}

// NewMicroClusters returns an empty summary of points of width numbers. Once it has
// seen enough it keeps from size to one and a half times size clusters. With scale,
// each number counts in its own standard deviations.
func NewMicroClusters(width, size int, scale bool) MicroClusters {
	return MicroClusters{width: width, size: size, scale: scale}
}

func (m *MicroClusters) stride() int { return 1 + 2*m.width }
func (m *MicroClusters) len() int    { return len(m.cells) / m.stride() }

func (m *MicroClusters) at(i int) clump { return m.cells[i*m.stride() : (i+1)*m.stride()] }

// Add adds a point.
func (m *MicroClusters) Add(x []float64) { m.AddTimes(x, 1) }

// AddTimes adds a point n times.
func (m *MicroClusters) AddTimes(x []float64, n int64) {
	if i := m.home(x); i >= 0 {
		m.at(i).join(float64(n), x)
		return
	}
	m.cells = append(m.cells, make([]float64, m.stride())...)
	c := m.at(m.len() - 1)
	c[0] = float64(n)
	copy(c.mean(), x)
	m.reduce()
}

// home returns the cluster that a point joins, or -1.
func (m *MicroClusters) home(x []float64) int {
	best, least, stride := -1, m.reach, m.stride()
	for i, at := 0, 1; at < len(m.cells); i, at = i+1, at+stride {
		mean := m.cells[at : at+len(x)]
		if m.reach == 0 {
			if slices.Equal(mean, x) {
				return i
			}
		} else if d := m.metric.within(x, mean, least); d < least {
			best, least = i, d
		}
	}
	return best
}

// Merge adds the points of from.
func (m *MicroClusters) Merge(from *MicroClusters) error {
	m.cells = append(m.cells, from.cells...)
	m.reduce()
	return nil
}

// Resize changes how many clusters are kept.
func (m *MicroClusters) Resize(size int) {
	m.size = size
	m.reduce()
	m.cells = slices.Clone(m.cells)
}

// measure returns the metric for the points so far. Under scale, a number that has
// been constant weighs so much that any change in it starts a cluster.
func (m *MicroClusters) measure(scale bool) metric {
	weights := slices.Repeat(metric{1}, m.width)
	if !scale {
		return weights
	}
	all := slices.Clone(m.at(0))
	for i := 1; i < m.len(); i++ {
		all.merge(m.at(i))
	}
	for j, s := range all.squares() {
		weights[j] = all.count() / max(s, all.count()/largest)
	}
	return weights
}

// reduce brings the number of clusters down to size, if it has passed its limit.
func (m *MicroClusters) reduce() {
	if m.len() <= m.size+m.size/2 {
		return
	}
	m.metric = m.measure(m.scale)
	for m.len() > m.size {
		m.mergeCheapest()
	}
	var count, spread float64
	for i := range m.len() {
		count, spread = count+m.at(i).count(), spread+m.metric.spread(m.at(i))
	}
	m.reach = 4 * spread / count // twice the root-mean-square radius
}

// mergeCheapest merges clusters with their cheapest partners by Ward's measure, the
// cheapest first and each at most once. It goes no further than size, nor beyond the
// cheaper half of the pairs, since merging again may cost less than those that are left.
func (m *MicroClusters) mergeCheapest() {
	type pair struct {
		cost float64
		a, b int
	}
	n := m.len()
	pairs := make([]pair, n)
	for a := range pairs {
		pairs[a] = pair{math.Inf(1), a, (a + 1) % n}
	}
	for a := range pairs {
		mean, count := m.at(a).mean(), m.at(a).count()
		for b, at := 0, 0; b < a; b, at = b+1, at+m.stride() {
			other := m.cells[at]
			cost := m.metric.within(mean, m.cells[at+1:], math.MaxFloat64) * (count * other / (count + other))
			if cost < pairs[a].cost {
				pairs[a].cost, pairs[a].b = cost, b
			}
			if cost < pairs[b].cost {
				pairs[b].cost, pairs[b].b = cost, a
			}
		}
	}
	slices.SortFunc(pairs, func(p, q pair) int { return cmp.Or(cmp.Compare(p.cost, q.cost), p.a-q.a) })
	used, excess := make([]bool, n), n-m.size
	for _, p := range pairs[:(n+1)/2] {
		if excess > 0 && !used[p.a] && !used[p.b] {
			m.at(p.a).merge(m.at(p.b))
			m.at(p.b)[0], used[p.a], used[p.b] = 0, true, true
			excess--
		}
	}
	kept := m.cells[:0]
	for i := range n {
		if c := m.at(i); c.count() > 0 {
			kept = append(kept, c...)
		}
	}
	m.cells = kept
}

// Encode writes the summary.
func (m *MicroClusters) Encode(e *batch.Encoder) {
	e.Count(m.len())
	for i := range m.len() {
		c := m.at(i)
		e.Int(int64(c.count()))
		if encodeFloats(e, c.mean()); c.count() > 1 {
			encodeFloats(e, c.squares())
		}
	}
	if e.Float(m.reach); m.reach > 0 {
		encodeFloats(e, m.metric)
	}
}

// Decode reads into an empty summary what Encode wrote.
func (m *MicroClusters) Decode(d *batch.Decoder) {
	for n := d.Count(); n > 0 && d.Err == nil; n-- {
		count := d.Int()
		if m.cells = decodeFloats(d, append(m.cells, float64(count)), m.width); count > 1 {
			m.cells = decodeFloats(d, m.cells, m.width)
		} else {
			m.cells = append(m.cells, make([]float64, m.width)...)
		}
		if count < 1 || m.len() > 2*m.size {
			d.Fail()
		}
	}
	if m.reach = d.Float(); m.reach > 0 {
		m.metric = decodeFloats(d, nil, m.width)
	} else if m.reach != 0 {
		d.Fail()
	}
}

// Bytes returns the memory held.
func (m *MicroClusters) Bytes() int { return 80 + 8*(cap(m.cells)+cap(m.metric)) }
