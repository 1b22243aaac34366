package sketch

import (
	"fmt"
	"math"
	"math/bits"
	"slices"

	"github.com/riffledb/riffle/internal/batch"
)

// Grid is the shape of a Linear sketch: rows of counters, and one counter in each
// row for each key.
type Grid struct {
	Depth, Width int
	// Signed makes it a Count sketch, which adds or subtracts by a hash of the key.
	// Otherwise it is Count-Min.
	Signed bool
	Domain string // of the keys
}

const (
	maxCounters = 1 << 24
	maxDepth    = 63
)

// CountMin returns the grid whose counts are high by at most Error times the total.
func CountMin(a Accuracy) (Grid, error) {
	return newGrid(math.Ceil(-math.Log(a.Delta)), math.E/a.Error, false)
}

// CountSketch returns the grid whose counts are off by at most Error times the
// total, and by much less where that is spread over many keys.
func CountSketch(a Accuracy) (Grid, error) {
	return newGrid(medianDepth(a.Delta), rowOdds/a.Error, true)
}

// AMS returns the grid whose SecondMoment has this relative accuracy.
func AMS(a Accuracy) (Grid, error) {
	return newGrid(medianDepth(a.Delta), 2*rowOdds/(a.Error*a.Error), true)
}

func newGrid(depth, width float64, signed bool) (Grid, error) {
	if depth > maxDepth || depth*math.Ceil(width) > maxCounters {
		return Grid{}, ErrTooFine
	}
	return Grid{Depth: int(depth), Width: int(math.Ceil(width)), Signed: signed}, nil
}

// A row of a signed grid is made wide enough to miss once in rowOdds times at most.
const rowOdds = 10

// medianDepth returns the least odd number of such rows of which most miss with a
// chance of at most delta.
func medianDepth(delta float64) float64 {
	for depth := 1.0; ; depth += 2 {
		chance, term := 0.0, math.Pow(rowOdds, -depth) // that all the rows miss
		for misses := depth; misses > depth/2; misses-- {
			chance += term
			term *= misses / (depth - misses + 1) * (rowOdds - 1)
		}
		if chance <= delta || depth > maxDepth {
			return depth
		}
	}
}

func (g *Grid) String() string {
	method := "count_min"
	if g.Signed {
		method = "count_sketch"
	}
	return fmt.Sprintf("%s of %d x %d on %s", method, g.Depth, g.Width, g.Domain)
}

// locate returns a key's counter in a row, and the sign with which it is added.
func (g *Grid) locate(key uint64, row int) (at int, sign int64) {
	hash := scramble(key + uint64(row)*golden)
	column, _ := bits.Mul64(hash, uint64(g.Width))
	if sign = 1; g.Signed {
		sign -= 2 * int64(hash&1)
	}
	return row*g.Width + int(column), sign
}

// Linear estimates the total weight of each key. Its counters are sums, so weights
// may be negative, and rows and whole sketches can be taken out again.
type Linear struct {
	grid     *Grid
	exact    counts // until counters take less room
	counters []int64
	// gains and losses are the sums of the positive weights and of the negative ones.
	gains, losses int64
}

// NewLinear returns a sketch on a grid.
func NewLinear(g Grid) Linear { return Linear{grid: &g} }

// Domain returns the domain of the keys.
func (s *Linear) Domain() string { return s.grid.Domain }

// Untyped reports whether the sketch is of a column that has only NULLs, as those
// of an empty file have. It is empty, and matches any other.
func (s *Linear) Untyped() bool { return s.grid.Domain == batch.Null.String() && s.counters == nil }

// Add counts a key with a weight so many times, which is negative to take it out.
func (s *Linear) Add(key uint64, weight, times int64) error {
	w := weight * times
	if times != 1 && times != 0 && w/times != weight || w == math.MinInt64 {
		return ErrOverflow
	}
	t := s.bump(key, w)
	if weight > 0 {
		s.gains = t.add(s.gains, w)
	} else {
		s.losses = t.add(s.losses, w)
	}
	return t.err()
}

func (s *Linear) bump(key uint64, w int64) (t tally) {
	if s.counters == nil {
		if t = s.exact.add(key, w); s.exact.n > max(listMax, s.grid.Depth*s.grid.Width/8) {
			t |= s.spread()
		}
		return t
	}
	for row := range s.grid.Depth {
		at, sign := s.grid.locate(key, row)
		s.counters[at] = t.add(s.counters[at], sign*w)
	}
	return t
}

// spread moves the exact counts into the counters.
func (s *Linear) spread() (t tally) {
	s.counters = make([]int64, s.grid.Depth*s.grid.Width)
	for c := range s.exact.all {
		t |= s.bump(c.key, c.count)
	}
	s.exact = counts{}
	return t
}

// Merge adds another sketch on an equal grid.
func (s *Linear) Merge(from *Linear) error { return s.combine(from, 1) }

// Subtract undoes Merge.
func (s *Linear) Subtract(from *Linear) error { return s.combine(from, -1) }

func (s *Linear) combine(from *Linear, sign int64) error {
	switch {
	case s.grid == from.grid || *s.grid == *from.grid:
	case from.Untyped():
		return nil
	case s.Untyped():
		s.grid = from.grid
	default:
		return fmt.Errorf("the frequency sketches do not match: one is %s and the other %s; "+
			"build them with the same method, error and delta, on values of one type", s.grid, from.grid)
	}
	var t tally
	if s.counters == nil && from.counters != nil {
		t = s.spread()
	}
	for at, n := range from.counters {
		s.counters[at] = t.add(s.counters[at], sign*n)
	}
	if s.counters == nil {
		s.exact.reserve(from.exact.n)
	}
	for c := range from.exact.all {
		t |= s.bump(c.key, sign*c.count)
	}
	s.gains, s.losses = t.add(s.gains, sign*from.gains), t.add(s.losses, sign*from.losses)
	return t.err()
}

// Frequencies returns a function that estimates the total weight of a key. It is
// valid until the sketch changes.
func (s *Linear) Frequencies() func(key uint64) Interval[int64] {
	if s.counters == nil {
		return func(key uint64) Interval[int64] { return exactly(s.exact.get(key)) }
	}
	// By Markov's inequality, the other keys add more than e/width of the gains to a
	// row less than once in e times; and likewise for the losses.
	width := float64(s.grid.Width)
	over, under := float64(s.gains)*math.E/width, float64(-s.losses)*math.E/width
	if s.grid.Signed { // by that inequality or Chebyshev's, whichever says more
		over = min((float64(s.gains)-float64(s.losses))*rowOdds/width, math.Sqrt(s.SecondMoment().Value*rowOdds/width))
		under = over
	}
	return func(key uint64) Interval[int64] {
		var space [maxDepth]int64
		rows := space[:s.grid.Depth]
		for row := range rows {
			at, sign := s.grid.locate(key, row)
			rows[row] = sign * s.counters[at]
		}
		slices.Sort(rows)
		least, value, most := rows[0], rows[len(rows)/2], rows[len(rows)-1]
		switch {
		case s.grid.Signed:
			least, most = value, value
		case s.losses == 0:
			value, most = least, least
		}
		limit := func(x int64) int64 { return max(min(x, s.gains), s.losses) }
		return Interval[int64]{limit(value), limit(shifted(least, -over)), limit(shifted(most, under))}
	}
}

// shifted returns x plus the whole part of by, stopping at the ends of the range.
func shifted(x int64, by float64) int64 {
	var t tally
	if sum := t.add(x, Whole(math.Trunc(by))); t >= 0 {
		return sum
	}
	return Whole(math.Copysign(math.Inf(1), by))
}

// SecondMoment estimates the sum of the squares of the keys' weights, on a Signed
// grid: the median, over the rows, of the sum of the squares of the counters.
func (s *Linear) SecondMoment() Interval[float64] {
	if s.counters == nil {
		sum := 0.0
		for c := range s.exact.all {
			sum += float64(c.count) * float64(c.count)
		}
		return exactly(sum)
	}
	sums := make([]float64, s.grid.Depth)
	for row := range sums {
		for _, n := range s.counters[row*s.grid.Width:][:s.grid.Width] {
			sums[row] += float64(n) * float64(n)
		}
	}
	value, spread := nth(sums, len(sums)/2), math.Sqrt(2*rowOdds/float64(s.grid.Width))
	return Interval[float64]{value, value / (1 + spread), value / (1 - spread)}
}

// Bytes returns the memory held.
func (s *Linear) Bytes() int { return sizeOf[Linear]() + s.exact.bytes() + 8*cap(s.counters) }

// Encode writes the sketch, without its grid.
func (s *Linear) Encode(e *batch.Encoder) {
	e.Int(s.gains)
	e.Int(s.losses)
	s.exact.encode(e)
	e.Count(len(s.counters))
	for _, n := range s.counters {
		e.Int(n)
	}
}

// Decode reads what Encode wrote into an empty sketch.
func (s *Linear) Decode(d *batch.Decoder) {
	s.gains, s.losses = d.Int(), d.Int()
	s.exact.decode(d)
	switch n := d.Count(); {
	case n == 0:
	case n != s.grid.Depth*s.grid.Width || s.exact.n > 0:
		d.Fail()
	default:
		s.counters = make([]int64, n)
		for at := range s.counters {
			s.counters[at] = d.Int()
		}
	}
}
