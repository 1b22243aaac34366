package learn

import (
	"math"
	"slices"

	"github.com/riffledb/riffle/internal/batch"
)

// HalfSpace scores points by half-space trees (Tan, Ting and Liu): each tree halves
// a box around the data again and again, along features chosen at random, and a point
// is odd if few points of the window before were in its cell.
//
// The paper fixes the box in advance, and so needs features from 0 to 1. Here the trees
// are grown anew from each window, in a box around that window, and only as deep as its
// points lead. So a feature's unit and offset make no difference.
type HalfSpace struct {
	width, trees, window int
	seed                 uint64 // of the trees; it changes with each window
	// reference is the points that the trees are grown from, and latest those since.
	// Until a first window is full, the trees are grown again each time the points double.
	reference, latest []float64

	cells   []cell    // the roots come first
	spans   []span    // by feature
	typical float64   // the mean density at the reference points
	point   []float64 // the one being scored, with its gaps filled
}

// span is the values of one feature at the reference points.
type span struct {
	least, most float64
	usual       float64 // their mean, which stands for a missing value
	absent      bool    // there were none, so any value counts as missing
}

// cell is a node of a tree. Its halves are next to each other.
type cell struct {
	value   float64 // where it is halved or, in a leaf, the log of its density
	feature int32
	lower   int32 // 0 in a leaf
}

const (
	deepest     = 15
	firstWindow = 16
)

// NewHalfSpace returns a detector that has seen nothing, for points of width numbers.
func NewHalfSpace(width, trees, window int, seed uint64) *HalfSpace {
	return &HalfSpace{width: width, trees: trees, window: window, seed: seed}
}

// Score returns how odd a point is, from 0 to 1, and then learns from it. A point where
// the density is typical scores one half. ok is false until there are points to compare with.
func (h *HalfSpace) Score(x []float64) (score float64, ok bool) {
	h.latest = append(h.latest, x...)
	if ok = len(h.cells) > 0; ok {
		score = 1 / (1 + math.Exp((h.density(x)-h.typical)/2))
	}
	n := len(h.latest) / h.width
	switch {
	case n == h.window:
		h.reference, h.latest = h.latest, h.reference[:0]
	case n >= firstWindow && n&(n-1) == 0 && len(h.latest) > len(h.reference):
		h.reference = append(h.reference[:0], h.latest...)
	default:
		return score, ok
	}
	h.seed++
	h.grow()
	return score, ok
}

// density returns the mean, over the trees, of the log of the density at a point.
func (h *HalfSpace) density(x []float64) (sum float64) {
	h.point = append(h.point[:0], x...)
	for j, v := range x {
		if s := &h.spans[j]; s.absent || math.IsNaN(v) {
			h.point[j] = s.usual
		}
	}
	cells, x := h.cells, h.point
	for root := range h.trees {
		c := &cells[root]
		for c.lower != 0 {
			var upper int32
			if x[c.feature] > c.value {
				upper = 1
			}
			c = &cells[c.lower+upper]
		}
		sum += c.value
	}
	return sum/float64(h.trees) - h.beyond(x)
}

// beyond returns by how much the log of the density falls for a point's lying outside the
// reference. The trees tell only that its cell is empty, and only if they ask about that feature.
func (h *HalfSpace) beyond(x []float64) (fall float64) {
	const farthest = 100 // times the span
	for j, v := range x {
		if s := &h.spans[j]; v < s.least || v > s.most {
			fall += 2 * math.Log1p(min(2*max(s.least-v, v-s.most)/(s.most-s.least), farthest))
		}
	}
	return fall
}

// grower is what growing the trees needs for a while.
type grower struct {
	*HalfSpace
	random    random
	columns   [][]float64 // the reference, by feature
	low, high []float64   // the box of the cell being grown
	few       int         // a cell with no more points is not halved
}

func (h *HalfSpace) grow() {
	n := len(h.reference) / h.width
	g := grower{HalfSpace: h, random: random(h.seed), low: make([]float64, h.width), high: make([]float64, h.width), few: n / 10}
	g.random = random(g.random.next())
	g.transpose(n)
	h.cells, h.typical = batch.Extend(h.cells[:0], h.trees), 0
	var points []int32
	for root := range h.trees {
		for j, s := range h.spans {
			middle := s.least + (s.most-s.least)*g.random.unit()
			reach := 2 * max(middle-s.least, s.most-middle)
			if reach == 0 { // any other value is to fall outside
				reach = max(math.Abs(middle)*0x1p-30, 1/largest)
				middle += reach * (g.random.unit() - 0.5)
			}
			g.low[j], g.high[j] = middle-reach, middle+reach
		}
		points = batch.Iota(points, 0, n)
		g.halve(root, points, 0)
	}
	h.typical /= float64(n * h.trees)
}

// transpose sets columns and spans.
func (g *grower) transpose(n int) {
	g.spans = g.spans[:0]
	for j := range g.width {
		column := make([]float64, n)
		var first, sum, count float64
		for i := range column {
			if column[i] = g.reference[i*g.width+j]; !math.IsNaN(column[i]) {
				if count++; count == 1 {
					first = column[i]
				}
				sum += column[i] - first
			}
		}
		usual := first + sum/max(count, 1)
		for i, x := range column {
			if math.IsNaN(x) {
				column[i] = usual
			}
		}
		g.columns, g.spans = append(g.columns, column), append(g.spans, span{slices.Min(column), slices.Max(column), usual, count == 0})
	}
}

func (g *grower) halve(at int, points []int32, depth int) {
	if len(points) <= g.few || depth == deepest {
		density := math.Log(float64(len(points))+0.125) + float64(depth)*math.Ln2
		g.cells[at], g.typical = cell{value: density}, g.typical+density*float64(len(points))
		return
	}
	j, lower := g.random.below(g.width), len(g.cells)
	low, high, column := g.low[j], g.high[j], g.columns[j]
	middle, below := (low+high)/2, 0
	for i, p := range points {
		points[i], points[below] = points[below], p
		var isBelow int // so that there is no branch to guess
		if column[p] <= middle {
			isBelow = 1
		}
		below += isBelow
	}
	g.cells = append(g.cells, cell{}, cell{})
	g.cells[at] = cell{middle, int32(j), int32(lower)}
	g.high[j] = middle
	g.halve(lower, points[:below], depth+1)
	g.low[j], g.high[j] = middle, high
	g.halve(lower+1, points[below:], depth+1)
	g.low[j] = low
}

// MaxWindow is the longest window of a HalfSpace.
const MaxWindow = 1 << 20

// Persist implements batch.Persister. The trees are not saved, since they follow from the rest.
func (h *HalfSpace) Persist(c *batch.Codec) {
	c.Int(&h.trees, &h.window)
	c.Uint64(&h.seed)
	persistFloats(c, &h.reference)
	persistFloats(c, &h.latest)
	sound := h.trees >= 1 && h.trees <= MaxTrees && len(h.latest)/h.width < h.window && len(h.latest)%h.width+len(h.reference)%h.width == 0
	if c.Loading() && c.Check(sound) && len(h.reference) > 0 {
		h.grow()
	}
}

// Bytes returns the memory held.
func (h *HalfSpace) Bytes() int {
	return 176 + 8*(cap(h.reference)+cap(h.latest)+5*cap(h.spans)) + 16*cap(h.cells)
}
