package shed

import "math"

// Enhance says whether past answers sharpen a sampled one.
type Enhance uint8

// The ways.
const (
	Off Enhance = iota
	// Guarded leans on the past only as far as that has predicted well.
	Guarded
	// Paper takes the posterior under a normal prior, which a change discards.
	Paper
)

// Refresh is the window that some answers are for.
type Refresh struct {
	Start, End int64
	// Unit is the variance of the window's mean, for rows of variance 1. Variances
	// are remembered in this unit, so that they outlast a change of rate.
	Unit float64
	// Rate is the share of its rows that were kept.
	Rate float64
	// Linear says that the answer is a sum or a mean, which one row can move any distance.
	Linear bool
}

// History is what the earlier refreshes showed of one number. Overlapping windows
// share their errors, so an answer is learnt from only once the window has moved
// wholly past it. The zero value has seen none.
type History struct {
	answers  float64 // how many it has seen
	end      int64   // of the latest
	variance float64 // their recent sampling variance, in Units
	lasting  float64 // the same over a long time, in which rare and large values have shown
	// above and below are the most that their intervals leant each way, fading, in roots of Units.
	above, below float64

	waiting    float64 // an answer that has not been learnt from
	waitingEnd int64
	learntEnd  int64

	learnt    float64    // how many answers have been
	predicted [3]float64 // by moving means of three lengths
	missed    [3]float64 // their recent squared errors, in sampling variances
	best      int64

	prior Prior
}

// Refine widens the interval of an answer to what recent windows showed of its
// variance and its tails, which one window of long-tailed data mostly understates, and
// sharpens its value. others, for Paper, is the other groups of the same refresh.
// A window that has been seen before teaches nothing more.
func (h *History) Refine(e Estimate, r Refresh, how Enhance, others Prior) Estimate {
	if math.IsNaN(e.Value-e.Value+e.Variance-e.Variance) || !(r.Unit > 0) {
		return e
	}
	if h.answers == 0 || r.End > h.end {
		h.observe(e, r, how)
	}
	reach := z95 * math.Sqrt(max(h.variance, h.lasting)*r.Unit)
	down, up := reach+h.below*math.Sqrt(r.Unit), reach+h.above*math.Sqrt(r.Unit)
	e.Lower, e.Upper = min(e.Lower, e.Value-down), max(e.Upper, e.Value+up)
	known := h.learnt > 0 && r.Start >= h.learntEnd
	switch {
	case how == Guarded && known:
		e.Value = h.guarded(e, r)
	case how == Paper && known && h.prior.fits(e):
		e.Value = h.prior.posterior(e)
	case how == Paper && others.fits(e):
		e.Value = others.posterior(e)
	}
	e.Lower, e.Upper = min(e.Lower, e.Value), max(e.Upper, e.Value)
	return e
}

// guarded moves an answer towards the best prediction. If that misses by m sampling
// variances, a share 1/m of the way is best, and any up to 2/m does no harm. The past
// can stand in only for the rows that were shed, which limits the share as well.
func (h *History) guarded(e Estimate, r Refresh) float64 {
	const (
		trust = 1.3   // above 1, so that chance in m seldom lowers the share on a steady stream
		spike = 3 * 3 // a surprise beyond this is more and more believed
	)
	d := e.Value - h.predicted[h.best]
	usual := h.noise(e, r) / (1 - r.Rate) // even the true mean misses by this, as windows differ by chance
	return e.Value - d*min(1-r.Rate, trust/h.missed[h.best])*min(1, spike*usual/(d*d))
}

// noise returns the sampling variance against which a prediction is judged. On a long
// tail, one sample mostly understates that of a sum, and overstates that of a quantile.
func (h *History) noise(e Estimate, r Refresh) float64 {
	most := e.Variance
	if r.Linear {
		most *= 2
	}
	return min(h.variance*r.Unit, most) + 1e-300
}

func (h *History) observe(e Estimate, r Refresh, how Enhance) {
	fresh := 1.0 // the share of the window that the one before did not hold
	if h.answers > 0 && r.Start < h.end {
		fresh = (float64(r.End) - float64(h.end)) / (float64(r.End) - float64(r.Start))
	}
	first := h.answers == 0
	h.answers, h.end = h.answers+fresh, r.End
	h.variance += fresh * max(1.0/4, 1/h.answers) * (e.Variance/r.Unit - h.variance)
	h.lasting += fresh * max(1.0/memory, 1/h.answers) * (e.Variance/r.Unit - h.lasting)
	if r.Linear {
		h.observeTails(e, r, 1-fresh/memory)
	}
	if how == Off {
		return
	}
	if !first && r.Start >= h.waitingEnd {
		h.learn(h.waiting)
		h.learntEnd, first = h.waitingEnd, true
	}
	if first {
		h.waiting, h.waitingEnd = e.Value, r.End
	}
	if h.learnt == 0 {
		return
	}
	const margin = 1.08 // by which a shorter mean must do better, or it would often win by chance
	for j, missed := range h.missed {
		if j == 0 || margin*missed < h.missed[h.best] {
			h.best = int64(j)
		}
	}
	for j, predicted := range h.predicted {
		surprise := (e.Value - predicted) * (e.Value - predicted) / h.noise(e, r)
		h.missed[j] += fresh * max(1.0/memory, 1/h.answers) * (min(surprise, 25) - h.missed[j])
	}
	if h.prior.answers >= leastAnswers && !h.prior.fits(e) {
		h.prior = Prior{}
	}
}

// memory is how many windows it takes for what one showed to fade.
const memory = 64

// observeTails keeps the room that an interval left for one more row like its sample's
// most extreme. Most samples of a long tail hold none of its great rows, and so err to
// one side while they look precise; an average of their variances forgets the few that do.
func (h *History) observeTails(e Estimate, r Refresh, fade float64) {
	h.above, h.below = fade*h.above, fade*h.below
	lean := (e.Upper - e.Value) - (e.Value - e.Lower)
	// One row that holds all the variance makes it lean by nearly two deviations.
	size := min(math.Abs(lean), 2*math.Sqrt(e.Variance)) / math.Sqrt(r.Unit)
	if lean > 0 {
		h.above = max(h.above, size)
	} else if lean < 0 {
		h.below = max(h.below, size)
	}
}

func (h *History) learn(answer float64) {
	if h.learnt++; h.learnt == 1 {
		h.missed = [3]float64{1.5, 1.5, 1.5}
	}
	for j, pace := range [...]float64{1.0 / 128, 1.0 / 8, 1.0 / 2} {
		h.predicted[j] += max(pace, 1/h.learnt) * (answer - h.predicted[j])
	}
	h.prior.Add(answer)
}

// Prior is a normal distribution fitted to some answers.
type Prior struct{ answers, mean, squares float64 }

// leastAnswers is how many a Prior needs before its spread is believed.
const leastAnswers = 3

// Add fits one more answer.
func (p *Prior) Add(x float64) {
	p.answers++
	d := x - p.mean
	p.mean += d / p.answers
	p.squares += d * (x - p.mean)
}

// Without returns the prior of the other answers, given one of them.
func (p *Prior) Without(x float64) Prior {
	if p.answers < 2 {
		return Prior{}
	}
	mean := p.mean - (x-p.mean)/(p.answers-1)
	return Prior{p.answers - 1, mean, max(p.squares-(x-mean)*(x-p.mean), 0)}
}

// fits is the two-sample test, at 1%, that an answer comes from the same distribution.
func (p *Prior) fits(e Estimate) bool {
	const z99 = 2.576
	return p.answers >= leastAnswers && math.Abs(e.Value-p.mean) < z99*math.Sqrt(p.squares/p.answers/p.answers+e.Variance)
}

func (p *Prior) posterior(e Estimate) float64 {
	spread := p.squares / p.answers
	return (spread*e.Value + e.Variance*p.mean) / (spread + e.Variance)
}
