package sketch

import (
	"math"
	"math/bits"
)

// endBucket is the pruning of Lossy Counting (Manku and Motwani): the floor is the
// number of whole buckets of rows.
func (s *Heavy) endBucket() {
	t, buckets := s.table, s.rows/s.rule.width
	t.waited, t.fresh = 0, 0
	if s.rule.method == ProbabilisticLossy {
		if power, fits := t.powerLaw(); fits {
			t.fresh = max(buckets-Whole(math.Ceil(probableLoss(float64(buckets), power, s.rule.delta))), 0)
		}
	}
	t.raise(buckets-t.floor, 0)
}

// probableLoss is the bound of Probabilistic Lossy Counting (Dimitropoulos, Hurley
// and Kind) on what a new item counted before: if counts follow a power law, it
// is passed with a chance of delta.
func probableLoss(buckets, power, delta float64) float64 {
	tail := math.Pow(buckets, power)
	return math.Pow(delta*(1-tail)+tail, 1/power)
}

// powerLaw fits a line to the logarithm of how many counters reach 1, 2, 4 and so
// on, and returns its slope. On counts that are not like a power law the probable
// bound would be wrong nearly always, so it also reports whether the line fits.
func (t *heavyTable) powerLaw() (power float64, fits bool) {
	var octaves [64]float64
	top := 0
	for _, c := range t.counters {
		octave := bits.Len64(uint64(c.count) >> 1)
		octaves[octave]++
		top = max(top, octave)
	}
	var reach, sumY, sumYY, sumXY float64
	for x := top; x >= 0; x-- {
		reach += octaves[x]
		y := math.Log2(reach)
		sumY, sumYY, sumXY = sumY+y, sumYY+y*y, sumXY+(float64(x)-float64(top)/2)*y
	}
	n := float64(top + 1)
	spreadX, spreadY := n*(n*n-1)/12, sumYY-sumY*sumY/n
	const leastOctaves, leastFit = 6, 0.9
	return sumXY / spreadX, n >= leastOctaves && sumXY < 0 && sumXY*sumXY > leastFit*spreadX*spreadY
}
