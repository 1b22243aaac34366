package learn

import (
	"math"

	"github.com/riffledb/riffle/internal/batch"
)

const (
	perLevel   = 5  // buckets of each size
	checkEvery = 32 // values
	shortest   = 7  // the fewest values on either side of a cut
)

// bucket is 2^level neighbouring values: their sum, and that of their squares about their mean.
type bucket struct{ sum, squares float64 }

// level is the buckets of one size, the oldest first.
type level struct {
	n       int
	buckets [perLevel + 1]bucket
}

// ADWIN is the adaptive window of Bifet and Gavaldà: the longest run of latest values
// in which no older part has another mean than the rest. It holds them as an exponential
// histogram. On a change it drops all before the likeliest cut at once, so that one
// change gives one alarm.
type ADWIN struct {
	delta     float64
	levels    []level
	width     float64
	sum       float64
	origin    float64 // the first value; all are held less this
	low, high float64
	unchecked int
}

// NewADWIN returns an empty window. delta bounds the chance of a false alarm at each check.
func NewADWIN(delta float64) *ADWIN { return &ADWIN{delta: delta} }

// mean returns that of the window, which is not empty.
func (a *ADWIN) mean() float64 { return a.origin + a.sum/a.width }

// Add adds a value. It returns 1 if the mean is now found to have risen, -1 if fallen, and otherwise 0.
func (a *ADWIN) Add(x float64) int {
	if a.width == 0 {
		a.origin = x
	}
	if x -= a.origin; x < a.low {
		a.low = x
	} else if x > a.high {
		a.high = x
	}
	a.width, a.sum = a.width+1, a.sum+x
	carry := bucket{sum: x}
	for i, half := 0, 0.5; ; i, half = i+1, half/2 {
		if i == len(a.levels) {
			a.levels = append(a.levels, level{})
		}
		l := &a.levels[i]
		b := &l.buckets
		if b[l.n] = carry; l.n < perLevel {
			l.n++
			break
		}
		gap := b[0].sum - b[1].sum
		carry = bucket{b[0].sum + b[1].sum, b[0].squares + b[1].squares + gap*gap*half}
		b[0], b[1], b[2], b[3], l.n = b[2], b[3], b[4], b[5], perLevel-1
	}
	if a.unchecked++; a.unchecked < checkEvery {
		return 0
	}
	a.unchecked = 0
	before, changed := a.sum/a.width, false
	for cut := a.cut(); cut > 0; cut = a.cut() {
		a.drop(cut)
		changed = true
	}
	switch {
	case !changed:
		return 0
	case a.sum/a.width > before:
		return 1
	}
	return -1
}

// variance returns that of the window. It also sums the window anew, so that rounding does not build up.
func (a *ADWIN) variance() float64 {
	mean, size, each := a.sum/a.width, 1.0, 1.0
	var sum, squares float64
	for i := range a.levels {
		for _, b := range a.levels[i].buckets[:a.levels[i].n] {
			gap := b.sum - size*mean
			sum, squares = sum+b.sum, squares+b.squares+gap*gap*each
		}
		size, each = 2*size, each/2
	}
	a.sum = sum
	return squares / a.width
}

// cut returns how many buckets come before the likeliest change, or 0 if there is no sure one.
// The test is Bernstein's inequality. The paper takes values from 0 to 1; those in a much
// narrower range are measured by their own.
func (a *ADWIN) cut() (best int) {
	if a.width < 2*shortest || a.low == a.high {
		return 0
	}
	sureness := math.Log(2 * math.Log(a.width) / a.delta)
	noise, jump := 2*a.variance()*sureness, 2*sureness*min(1, 4*(a.high-a.low))/3
	mean, size := a.sum/a.width, math.Ldexp(1, len(a.levels)-1)
	var older, excess, most float64
	passed, sure := 0, false
	for i := len(a.levels) - 1; i >= 0; i, size = i-1, size/2 {
		for _, b := range a.levels[i].buckets[:a.levels[i].n] {
			older, excess, passed = older+size, excess+b.sum-size*mean, passed+1
			newer := a.width - older
			if excess*excess*a.width <= noise*older*newer || older < shortest || newer < shortest {
				continue
			}
			gap, m := math.Abs(excess)*a.width/(older*newer), 1/(older-4)+1/(newer-4)
			sure = sure || gap > math.Sqrt(noise*m)+jump*m
			if likelihood := gap * math.Abs(excess); likelihood > most {
				best, most = passed, likelihood
			}
		}
	}
	if !sure {
		return 0
	}
	return best
}

// drop drops the n oldest buckets.
func (a *ADWIN) drop(n int) {
	for range n {
		top := len(a.levels) - 1
		l := &a.levels[top]
		a.width -= math.Ldexp(1, top)
		if l.n = copy(l.buckets[:], l.buckets[1:l.n]); l.n == 0 {
			a.levels = a.levels[:top]
		}
	}
	a.variance()
}

// Persist implements batch.Persister.
func (a *ADWIN) Persist(c *batch.Codec) {
	c.Float(&a.delta, &a.sum, &a.origin, &a.low, &a.high)
	c.Int(&a.unchecked)
	width, size := 0.0, 1.0
	batch.Each(c, &a.levels, func(l *level) {
		if c.Int(&l.n); !c.Check(l.n >= 1 && l.n <= perLevel) {
			return
		}
		for i := range l.n {
			c.Float(&l.buckets[i].sum, &l.buckets[i].squares)
		}
		width, size = width+size*float64(l.n), 2*size
	})
	a.width = width
}

// Bytes returns the memory held.
func (a *ADWIN) Bytes() int { return 80 + 104*cap(a.levels) }
