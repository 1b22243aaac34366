package learn

import (
	"math"
	"strconv"

	"github.com/riffledb/riffle/internal/batch"
)

// Test is a question that a tree asks of a row.
type Test struct {
	// Feature counts the numbers or, if Code is not 0, the categories.
	Feature int32
	// Code asks whether the category has the value of this number.
	Code int32
	// Threshold asks whether the number is at most this.
	Threshold float64
}

// splitter finds the test that tells most about the classes in a leaf.
type splitter struct {
	classes []*class // those that the leaf has seen
	present []float64
	yes     []float64 // by class: the weight that passes the test being tried
	shapes  []shape

	// total and disorder are the weight of the rows that have the feature, and that times their entropy.
	total, disorder float64
	// best is the test of the greatest gain, and shares the part of each class that passes it.
	best         Test
	step         float64 // between the thresholds that it was chosen from
	shares       []float64
	gain, second float64 // second is of the best other feature
	featureGain  float64
}

// thresholds is how many are tried for a number, evenly spaced over its range.
const thresholds = 10

// search sets best, shares, gain and second. Features count as the leaf sees them.
func (s *splitter) search(l *leaf) {
	s.classes, s.gain, s.second = s.classes[:0], 0, 0
	for i := range l.classes {
		if c := &l.classes[i]; c.seen > 0 {
			s.classes = append(s.classes, c)
		}
	}
	n := len(s.classes)
	s.present, s.yes, s.shares, s.shapes = batch.Sized(s.present, n), batch.Sized(s.yes, n), batch.Sized(s.shares, n), batch.Sized(s.shapes, n)
	s.total = -1
	for j := range s.classes[0].numbers {
		before := s.gain
		s.featureGain = 0
		s.tryNumber(j, l.seen)
		s.second = max(s.second, min(before, s.featureGain))
	}
	for j, all := range l.tallies {
		before := s.gain
		s.featureGain = 0
		s.tryCategory(j, all, l.seen)
		s.second = max(s.second, min(before, s.featureGain))
	}
}

// weigh sets total and disorder from present, unless they are already those of all the leaf's rows.
func (s *splitter) weigh(seen float64) {
	var total, parts float64
	for _, n := range s.present {
		total += n
	}
	if total == seen && s.total == seen {
		return
	}
	for _, n := range s.present {
		parts += timesLog(n)
	}
	s.total, s.disorder = total, timesLog(total)-parts
}

// try weighs up a test for which yes has been set. Its gain counts for the share of the rows that have the feature.
func (s *splitter) try(t Test, step, seen float64) {
	var yes, parts float64
	for _, n := range s.yes {
		yes += n
	}
	if min(yes, s.total-yes) < 0.01*s.total {
		return
	}
	for i, n := range s.yes {
		parts += timesLog(n) + timesLog(s.present[i]-n)
	}
	gain := (s.disorder - timesLog(yes) - timesLog(s.total-yes) + parts) / seen
	if s.featureGain = max(s.featureGain, gain); gain <= s.gain {
		return
	}
	s.best, s.step, s.gain = t, step, gain
	for i, n := range s.yes {
		if s.shares[i] = yes / s.total; s.present[i] > 0 {
			s.shares[i] = n / s.present[i]
		}
	}
}

// shape says how the values of a number lie in a class.
type shape struct {
	*moment
	// perDeviation is 0 if every value is low or high, and then atLow is the share that is low.
	perDeviation, atLow float64
}

func (s *splitter) tryNumber(j int, seen float64) {
	low, high := math.Inf(1), math.Inf(-1)
	for i, c := range s.classes {
		m := &c.numbers[j]
		if s.present[i] = c.seen - m.absent; s.present[i] > 0 {
			if m.low < low {
				low = m.low
			}
			if m.high > high {
				high = m.high
			}
		}
	}
	if !(low < high) {
		return
	}
	s.weigh(seen)
	tries := 1 // enough, if all the values are the two ends
	for i, c := range s.classes {
		m, n := &c.numbers[j], s.present[i]
		s.shapes[i] = shape{moment: m}
		switch {
		case n == 0:
		case m.low < m.high && m.squares < n*(m.mean-m.low)*(m.high-m.mean)*(1-1e-6):
			s.shapes[i].perDeviation, tries = math.Sqrt(n/max(m.squares, 1/largest)), thresholds
		case m.low != low && m.low != high || m.high != low && m.high != high:
			tries = thresholds
			fallthrough
		default:
			s.shapes[i].atLow = (m.high - m.mean) / (m.high - m.low)
		}
	}
	step := (high - low) / float64(tries+1)
	for k := range tries {
		threshold := low + step*float64(k+1)
		for i := range s.shapes {
			s.yes[i] = s.present[i] * s.shapes[i].upTo(threshold)
		}
		s.try(Test{Feature: int32(j), Threshold: threshold}, step, seen)
	}
}

// upTo returns the share of the values that are at most x. The normal curve is stood
// in for by that of the sum of three uniform numbers, which is within 0.01 of it.
func (s *shape) upTo(x float64) float64 {
	switch z := (x - s.mean) * s.perDeviation; {
	case x >= s.high || z >= 3:
		return 1
	case x < s.low || z <= -3:
		return 0
	case s.perDeviation == 0:
		return s.atLow
	case z < -1:
		return (3 + z) * (3 + z) * (3 + z) * (1.0 / 48)
	case z > 1:
		return 1 - (3-z)*(3-z)*(3-z)*(1.0/48)
	default:
		return 0.5 + z*(0.375-z*z*(1.0/24))
	}
}

// tryCategory tries each value against all the others. A branch for each value would
// favour a category for having many.
func (s *splitter) tryCategory(j int, all tally, seen float64) {
	for i, c := range s.classes {
		s.present[i] = c.tallies[j].of(0)
	}
	s.weigh(seen)
	for code := int32(1); int(code) < len(all); code++ {
		if all[code] < 0.01*s.total {
			continue
		}
		for i, c := range s.classes {
			s.yes[i] = c.tallies[j].of(code)
		}
		s.try(Test{Feature: int32(j), Code: code}, 0, seen)
	}
}

// timesLog returns x times its logarithm to base 2, to within x/50,000, and 0 for what is no more than a trace.
func timesLog(x float64) float64 {
	if x < 1e-9 {
		return 0
	}
	bits := math.Float64bits(x)
	m := math.Float64frombits(bits&(1<<52-1)|1023<<52) - 1.5
	square := m * m
	// A least-squares fit at Chebyshev's nodes to the logarithm of 1.5 + m.
	log := (0.58495050 + 0.96182123*m) + square*((-0.31974910+0.14171816*m)+square*(-0.08001088+0.04392863*m))
	return x * (float64(int(bits>>52)-1023) + log)
}

// rounded returns x in as few digits as keep it within a twentieth of a step, for rules that can be read.
func rounded(x, step float64) float64 {
	for digits := 1; digits < 17; digits++ {
		if y, _ := strconv.ParseFloat(strconv.FormatFloat(x, 'g', digits, 64), 64); math.Abs(y-x) <= step/20 {
			return y
		}
	}
	return x
}
