package learn

import (
	"math"

	"github.com/riffledb/riffle/internal/batch"
)

// PageHinkley sums how far values lie above their mean so far, and below it, less a
// tolerance. A sum that passes a threshold is a change, after which it starts afresh.
// Both are in standard deviations, so the values need no scaling.
type PageHinkley struct {
	tolerance, threshold float64
	count, mean, squares float64
	above, below         float64
}

// NewPageHinkley returns a test that has seen nothing.
func NewPageHinkley(tolerance, threshold float64) *PageHinkley {
	return &PageHinkley{tolerance: tolerance, threshold: threshold}
}

// Add adds a value. It returns 1 if the mean is now found to have risen, -1 if fallen, and otherwise 0.
func (p *PageHinkley) Add(x float64) (change int) {
	const (
		warmUp  = 30 // values that only measure the mean and the spread
		outlier = 6  // no value counts as further out, so that one alone is no change
	)
	gap := x - p.mean
	p.count++
	p.mean += gap / p.count
	p.squares += gap * (x - p.mean)
	if p.count <= warmUp || p.squares == 0 {
		return 0
	}
	z := max(-outlier, min(outlier, gap/math.Sqrt(p.squares/p.count)))
	p.above, p.below = max(0, p.above+z-p.tolerance), max(0, p.below-z-p.tolerance)
	switch {
	case p.above > p.threshold:
		change = 1
	case p.below > p.threshold:
		change = -1
	default:
		return 0
	}
	*p = *NewPageHinkley(p.tolerance, p.threshold)
	return change
}

// Persist implements batch.Persister.
func (p *PageHinkley) Persist(c *batch.Codec) {
	c.Float(&p.tolerance, &p.threshold, &p.count, &p.mean, &p.squares, &p.above, &p.below)
}

// Bytes returns the memory held.
func (*PageHinkley) Bytes() int { return 64 }
