package shed

import (
	"math"

	"github.com/riffledb/riffle/internal/batch"
)

// Estimate is a number computed from a sample. The bounds hold the truth 95 times in
// 100, and one that the sample says nothing of is NaN.
type Estimate struct {
	Value, Lower, Upper float64
	Variance            float64
}

// z95 is the number of standard deviations in half of a 95% interval.
const z95 = 1.96

// student is z95 for a deviation that was itself estimated from n values.
func student(n int64) float64 {
	r := 1 / float64(max(n-1, 1))
	return z95 + r*(2.4+r*(3+r*r*5.4))
}

// Design says how the rows of one window were sampled.
type Design struct {
	// All is every kept row of the window, whatever its group and the filters.
	All Weights
	// Counted says that the weights of All come to the true number of rows.
	Counted bool
	// Whole says that the aggregate is given all the kept rows, as one group.
	Whole bool
}

// Exact reports whether nothing was shed.
func (d *Design) Exact() bool { return d.All.Heavy == 0 }

// Moments is what the error models need to know of some weighted numbers.
type Moments struct {
	Weights
	Excess        float64 // the sum of (w-1)x: what scaling adds to their plain sum
	mean, squares float64 // by w(w-1), and about that mean
	Min, Max      float64
}

// Observe counts a number of weight w.
func (m *Moments) Observe(x, w float64) {
	if x < m.Min || m.Kept == 0 {
		m.Min = x
	}
	if x > m.Max || m.Kept == 0 {
		m.Max = x
	}
	if m.Kept++; w > 1 {
		u, d := w*(w-1), x-m.mean
		m.Heavy, m.Extra, m.Spread, m.Excess = m.Heavy+1, m.Extra+(w-1), m.Spread+u, m.Excess+(w-1)*x
		m.mean += d * (u / m.Spread)
		m.squares += u * d * (x - m.mean)
	}
}

// Merge adds other numbers.
func (m *Moments) Merge(from *Moments) {
	switch {
	case from.Kept == 0:
		return
	case m.Kept == 0:
		*m = *from
		return
	case from.Heavy > 0:
		d, share := from.mean-m.mean, from.Spread/(m.Spread+from.Spread)
		m.squares += from.squares + d*d*share*m.Spread
		m.mean += d * share
	}
	m.Weights.Merge(&from.Weights)
	m.Excess, m.Min, m.Max = m.Excess+from.Excess, min(m.Min, from.Min), max(m.Max, from.Max)
}

// Encode writes the moments.
func (m *Moments) Encode(e *batch.Encoder) {
	m.Weights.Encode(e)
	for _, x := range [...]float64{m.Excess, m.mean, m.squares, m.Min, m.Max} {
		e.Float(x)
	}
}

// Decode reads what Encode wrote.
func (m *Moments) Decode(d *batch.Decoder) {
	m.Weights.Decode(d)
	m.Excess, m.mean, m.squares, m.Min, m.Max = d.Float(), d.Float(), d.Float(), d.Float(), d.Float()
}

// about returns the sum of w(w-1)(x-centre)^2.
func (m *Moments) about(centre float64) float64 {
	return m.squares + m.Spread*(m.mean-centre)*(m.mean-centre)
}

// bounded returns an estimate whose interval allows for the sample having missed one
// more row like its most extreme, which would have moved it down or up so far. A normal
// interval alone is too short for rare events and for long tails.
func bounded(value, variance, deviations, down, up float64) Estimate {
	reach := func(missed float64) float64 { return missed + deviations*math.Sqrt(variance+missed*missed) }
	return Estimate{value, value - reach(max(down, 0)), value + reach(max(up, 0)), variance}
}

func unbounded(value float64) Estimate { return Estimate{value, math.NaN(), math.NaN(), 0} }

// Sum estimates the total of numbers whose plain sum is given. The rows of the window
// that are not among them count as zeros. Where the rows were counted, this is their
// number times a mean, which varies far less than a scaled sum.
func (m *Moments) Sum(plain float64, d *Design) Estimate {
	total, centre, deviations, low, high := plain+m.Excess, 0.0, z95, min(m.Min, 0), max(m.Max, 0)
	if d.Counted {
		centre = total / d.All.Rows()
	}
	variance := m.about(centre) + max(d.All.Spread-m.Spread, 0)*centre*centre
	if d.Counted && d.Whole && m.Kept == d.All.Kept {
		if m.Kept < 2 {
			return unbounded(total)
		}
		variance, deviations, low, high = m.about(centre), student(m.Kept), m.Min, m.Max
	}
	e := bounded(total, variance, deviations, d.All.unseen()*(centre-low), d.All.unseen()*(high-centre))
	if m.Min >= 0 {
		e.Lower = max(e.Lower, plain)
	}
	return e
}

// Count estimates the number of rows that some kept ones stand for.
func (s *Weights) Count(d *Design) Estimate {
	ones := Moments{Weights: *s, Excess: s.Extra, mean: 1, Min: 1, Max: 1}
	some := *d
	some.Whole = false // the sample cannot show that no row is NULL
	e := ones.Sum(float64(s.Kept), &some)
	if d.Counted {
		e.Upper = min(e.Upper, max(d.All.Rows()-float64(d.All.Kept-s.Kept), e.Value))
	}
	return e
}

// Mean estimates the mean of numbers whose plain mean is given.
func (m *Moments) Mean(plain float64, d *Design) Estimate {
	rows, unseen := m.Rows(), d.All.unseen()
	mean := plain + (m.Excess-plain*m.Extra)/rows
	if m.Kept < 2 {
		return unbounded(mean)
	}
	pull := unseen / (rows + unseen)
	return bounded(mean, m.about(mean)/(rows*rows), student(m.Kept), pull*(mean-m.Min), pull*(m.Max-mean))
}

// Centre estimates one coordinate of the centre of a cluster of so many rows, which is
// the mean of numbers with this variance.
func (s *Weights) Centre(mean, variance, rows float64, d *Design) Estimate {
	kept, unseen := int64(math.Round(rows*s.Rate())), d.All.unseen()
	if kept < 2 && !d.Exact() {
		return unbounded(mean)
	}
	pull := 2 * math.Sqrt(variance) * unseen / (rows + unseen) // of a point at the cluster's edge
	return bounded(mean, variance*max(s.Spread/s.Rows(), unseen*unseen/rows)/rows, student(kept), pull, pull)
}

// Part widens the bounds of a weighted count of some of the kept rows, for which the
// weights are not known one by one. A row adds at most size to it. Where the rows were
// counted, so are those that it leaves out, and the smaller of the two sets the error.
func Part(value, lower, upper, size float64, d *Design) Estimate {
	unseen, all := d.All.unseen()*size, math.Inf(1)
	if d.Counted && size == 1 {
		all = d.All.Rows()
	}
	around := func(x, down, up float64) Estimate { return bounded(x, max(min(x, all-x), 0)*unseen, z95, down, up) }
	low := around(lower, 0, 0)
	if lower > all/2 {
		low = around(lower, unseen, 0)
	}
	return Estimate{value, max(low.Lower, lower/(1+2*d.All.unseen())), min(around(upper, 0, unseen).Upper, max(all, value)), around(value, 0, 0).Variance}
}

// Quantile estimates the p-quantile of the numbers that some kept ones stand for. at
// gives the weighted quantiles of those, as a value and bounds. The interval is one
// for the rank, by Wilson's rule, so it needs no estimate of a density.
func (s *Weights) Quantile(p float64, d *Design, at func(p float64) (value, lower, upper float64)) Estimate {
	rows, unseen, tail := s.Rows(), d.All.unseen(), min(p, 1-p)
	n := rows * rows / max(s.Spread, unseen*(unseen+1)) // as many free draws would vary as much
	worth := n
	if crowded := min(tail*rows/(s.Extra+float64(s.Heavy)), 0.5); tail > 0 && s.Heavy > 0 {
		worth *= tail * (1 - tail) / (crowded * (1 - crowded)) // the tail may lie where rows were shed
	}
	shift := z95 * z95 / worth
	middle := (p + shift/2) / (1 + shift)
	reach := math.Sqrt(shift*p*(1-p)+shift*shift/4)/(1+shift) + 0.5/worth
	low, high := max(middle-reach, 0), min(middle+reach, 1)

	var e Estimate
	e.Value, _, _ = at(p)
	_, e.Lower, _ = at(low)
	_, _, e.Upper = at(high)
	const missed = 0.025 // the chance allowed that the quantile lies beyond every kept row
	if math.Pow(1-p, n) > missed {
		e.Lower = math.NaN()
	}
	if math.Pow(p, n) > missed {
		e.Upper = math.NaN()
	}
	deviation := math.Sqrt(p * (1 - p) / n)
	if low, high = max(p-z95*deviation, 0), min(p+z95*deviation, 1); high > low {
		from, _, _ := at(low)
		to, _, _ := at(high)
		deviation *= (to - from) / (high - low)
	}
	e.Variance = deviation * deviation
	return e
}
