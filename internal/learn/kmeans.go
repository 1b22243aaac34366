package learn

import (
	"cmp"
	"math"
	"slices"
)

// Cluster is one of the clusters that KMeans finds.
type Cluster struct {
	Center []float64
	Count  int64
	// Radius is the root-mean-square distance of its points from the center, in standard
	// deviations if those were the measure.
	Radius float64
	// Squares is the sum, for each number, of its squares about the center.
	Squares []float64
}

// restarts is how many seedings KMeans tries. One alone often joins two clusters and cuts a third.
const restarts = 10

// KMeans returns k clusters, the largest first, or one for each distinct point if those are
// fewer. It runs Lloyd's algorithm on the micro-clusters, from greedy k-means++ seeds.
// The result does not depend on the order of the micro-clusters.
func (m *MicroClusters) KMeans(k int, scale bool) []Cluster {
	if m.len() == 0 {
		return nil
	}
	s := newSearch(m.measure(scale), m.distinct())
	best := s.points
	for try, least := 0, math.Inf(1); try < restarts && k < len(s.points); try++ {
		// Equal errors are common on a grid, and rounding must not choose between them.
		if found, cost := s.settle(s.seeds(k)); try == 0 || cost < least*(1-1e-9) {
			best, least = found, cost
		}
	}
	clusters := make([]Cluster, len(best))
	for i, c := range best {
		clusters[i] = Cluster{c.mean(), int64(c.count()), math.Sqrt(s.spread(c) / c.count()), c.squares()}
	}
	slices.SortFunc(clusters, func(a, b Cluster) int {
		return cmp.Or(cmp.Compare(b.Count, a.Count), slices.Compare(a.Center, b.Center))
	})
	return clusters
}

// distinct returns copies of the micro-clusters in order, with those at one place merged.
func (m *MicroClusters) distinct() (points []clump) {
	all := slices.Collect(slices.Chunk(clump(slices.Clone(m.cells)), m.stride()))
	slices.SortStableFunc(all, func(a, b clump) int { return slices.Compare(a.mean(), b.mean()) })
	for _, c := range all {
		if last := len(points) - 1; last >= 0 && slices.Equal(points[last].mean(), c.mean()) {
			points[last].merge(c)
		} else {
			points = append(points, c)
		}
	}
	return points
}

// search is weighted k-means on more than k points.
type search struct {
	metric
	points []clump
	places []float64 // the points' means: the first number of each, then the second, and so on
	random random

	gaps, least []float64 // by point
}

func newSearch(m metric, points []clump) *search {
	n := len(points)
	s := &search{metric: m, points: points, places: make([]float64, n*len(m)), gaps: make([]float64, n), least: make([]float64, n)}
	for i, p := range points {
		for j, x := range p.mean() {
			s.places[j*n+i] = x
		}
	}
	return s
}

// distances sets out to the squared distance of each point from a center.
func (s *search) distances(out []float64, center clump) {
	clear(out)
	for j, at := range center.mean() {
		w := s.metric[j]
		for i, x := range s.places[j*len(out):][:len(out)] {
			gap := x - at
			out[i] += gap * gap * w
		}
	}
}

// seeds picks k points. Each is the best of a few that are drawn by their share of the error.
func (s *search) seeds(k int) (centers []clump) {
	n := len(s.points)
	errors, trial, best := make([]float64, n), make([]float64, n), make([]float64, n)
	for i, p := range s.points {
		errors[i] = p.count()
	}
	for range k {
		var chosen clump
		var least float64
		for range 2 + int(math.Log(float64(k))) {
			candidate, total := s.points[s.draw(errors)], 0.0
			s.distances(trial, candidate)
			for i, p := range s.points {
				if trial[i] *= p.count(); centers != nil {
					trial[i] = min(trial[i], errors[i])
				}
				total += trial[i]
			}
			if chosen == nil || total < least {
				chosen, least, best, trial = candidate, total, trial, best
			}
			if centers == nil { // the first is drawn by weight alone, so that the restarts differ
				break
			}
		}
		centers, errors, best = append(centers, slices.Clone(chosen)), best, errors
	}
	return centers
}

// draw returns an index with a chance in proportion to its weight.
func (s *search) draw(weights []float64) int {
	var total float64
	for _, w := range weights {
		total += w
	}
	left := total * s.random.unit()
	for i, w := range weights {
		if left -= w; left < 0 {
			return i
		}
	}
	return len(weights) - 1
}

// settle moves the centers until no point changes its cluster. It returns the
// clusters that have points, and their squared error.
func (s *search) settle(centers []clump) (clusters []clump, cost float64) {
	const rounds = 100
	homes := make([]int, len(s.points))
	for round := 0; round < rounds && (s.assign(homes, centers) || round == 0); round++ {
		for _, c := range centers {
			c[0] = 0 // one that gets no point stays in place
		}
		for i, p := range s.points {
			if c := centers[homes[i]]; c.count() == 0 {
				copy(c, p)
			} else {
				c.merge(p)
			}
		}
	}
	clusters = slices.DeleteFunc(centers, func(c clump) bool { return c.count() == 0 })
	for _, c := range clusters {
		cost += s.spread(c)
	}
	return clusters, cost
}

// assign gives each point its nearest center, and reports whether any had another.
func (s *search) assign(homes []int, centers []clump) (moved bool) {
	for i, p := range s.points {
		s.least[i] = s.within(p.mean(), centers[homes[i]].mean(), math.MaxFloat64) * (1 - 1e-12)
	}
	for j, c := range centers {
		s.distances(s.gaps, c)
		for i, d := range s.gaps {
			if d < s.least[i] {
				homes[i], s.least[i], moved = j, d*(1-1e-12), true
			}
		}
	}
	return moved
}
