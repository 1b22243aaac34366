package learn

import (
	"math"

	"github.com/riffledb/riffle/internal/batch"
)

// Naive Bayes takes each number as normal within each class. The bells are fitted to the
// moments only when those have grown by a share, so that a row costs no division, root or
// logarithm for each feature: just a weighted sum of squares for each class.

// spread is a number that varies within a leaf. No other can tell its classes apart.
type spread struct {
	feature        int
	mean, variance float64
	usual          float64 // the variance within a typical class, as a share of that
}

// bell is a normal curve whose log at x is -log(variance)/2 - sharpness*(x-mean)^2. The
// variance is a share of the leaf's, so that units cancel.
type bell struct{ mean, sharpness, variance float64 }

// refitAt returns the weight at which what was fitted to this much is stale.
func refitAt(seen, share float64) float64 { return seen + min(seen*share, 1024) }

// fit finds the numbers that vary, and fits every class.
func (l *leaf) fit() {
	l.nextFit, l.varying = refitAt(l.seen, 1.0/4), l.varying[:0]
	for i := range l.classes {
		if c := &l.classes[i]; c.seen > 0 && c.seen < l.seen {
			for j := range c.numbers {
				if all, n := l.pooled(j); all.squares > n/largest {
					l.varying = append(l.varying, spread{j, all.mean, all.squares / n, l.usualShare(j, all.squares/n)})
				}
			}
			break
		}
	}
	for i := range l.classes {
		if c := &l.classes[i]; c.seen > 0 {
			c.fit(l.varying)
		}
	}
}

// usualShare returns about the geometric mean of a number's variance in the classes where it
// has any, over its variance in the leaf. The bits of a float64 are close to its logarithm.
func (l *leaf) usualShare(j int, whole float64) float64 {
	var logs, n uint64
	for i := range l.classes {
		if c := &l.classes[i]; c.seen > 0 && c.numbers[j].squares > 0 {
			logs, n = logs+math.Float64bits(c.numbers[j].squares/(c.seen-c.numbers[j].absent))>>32, n+1
		}
	}
	if n == 0 {
		return 1
	}
	return max(math.Float64frombits(logs/n<<32)/whole, 1/largest)
}

// fit sets the bells. Each class borrows one row of the whole leaf's variance, which matters
// while it has few. A number that is constant in a class all but rules out any other value,
// but its own earns only the usual height: else the class with most constants would always win.
func (c *class) fit(varying []spread) {
	c.nextFit, c.bells = refitAt(c.seen, 1.0/8), batch.Sized(c.bells, len(varying))
	product := product{value: 1}
	for k, s := range varying {
		m := &c.numbers[s.feature]
		n := c.seen - m.absent
		b := bell{s.mean, 0.5 / s.variance, 1}
		switch {
		case n == 0:
		case m.squares == 0:
			b = bell{m.mean, b.sharpness * n * 1e6, s.usual}
		default:
			variance := (m.squares + s.variance) / n
			b = bell{m.mean, 0.5 / variance, 2 * variance * b.sharpness}
		}
		c.bells[k] = b
		product.times(b.variance)
	}
	c.bias = math.Log(c.weight) - product.log()/2
}

// product multiplies many numbers without leaving the range of a float64.
type product struct{ value, logged float64 }

func (p *product) times(x float64) {
	if p.value *= x; p.value < 1e-100 || p.value > 1e100 {
		p.value, p.logged = 1, p.log()
	}
}

func (p *product) log() float64 { return p.logged + math.Log(p.value) }

// judge holds the scores of a leaf's classes for one row: logs of numbers in proportion to their chances.
type judge struct {
	scores []float64
	values []float64 // the row's varying numbers
}

// bayes scores the classes and returns the best, or -1 if the leaf has seen no row. It gives
// up on a class, leaving it some score that low, once that is margin behind the best.
func (l *leaf) bayes(j *judge, e *example, margin float64) (best int) {
	j.scores, j.values = batch.Sized(j.scores, len(l.classes)), batch.Sized(j.values, len(l.varying))
	for k := range l.varying {
		j.values[k] = e.numbers[l.varying[k].feature]
	}
	best, most := -1, math.Inf(-1)
	for turn := range l.classes {
		i := turn // the heaviest goes first, since it tends to rule out the others soonest
		switch turn {
		case 0:
			i = l.top
		case l.top:
			i = 0
		}
		c, score := &l.classes[i], math.Inf(-1)
		switch {
		case c.seen == 0:
		case e.whole:
			score = c.score(j.values, most-margin)
		default:
			score = c.scoreWithGaps(j.values)
		}
		if len(e.codes) > 0 && score > most-margin {
			score += l.scoreCategories(c, e.codes)
		}
		if j.scores[i] = score; score > most {
			best, most = i, score
		}
	}
	return best
}

func (c *class) score(values []float64, hopeless float64) float64 {
	score, bells := c.bias, c.bells[:len(values)]
	for len(values) >= 4 && score >= hopeless {
		b := (*[4]bell)(bells)
		d0, d1, d2, d3 := values[0]-b[0].mean, values[1]-b[1].mean, values[2]-b[2].mean, values[3]-b[3].mean
		score -= (d0*d0*b[0].sharpness + d1*d1*b[1].sharpness) + (d2*d2*b[2].sharpness + d3*d3*b[3].sharpness)
		values, bells = values[4:], bells[4:]
	}
	if score >= hopeless {
		for k, x := range values {
			gap := x - bells[k].mean
			score -= gap * gap * bells[k].sharpness
		}
	}
	return score
}

func (c *class) scoreWithGaps(values []float64) float64 {
	score, unused := c.bias, product{value: 1}
	for k, x := range values {
		if b := &c.bells[k]; math.IsNaN(x) {
			unused.times(b.variance)
		} else {
			score -= (x - b.mean) * (x - b.mean) * b.sharpness
		}
	}
	return score + unused.log()/2
}

// scoreCategories smooths each class's counts towards those of the leaf. A value that the
// leaf has never seen says nothing, so a category whose values never repeat does no harm.
func (l *leaf) scoreCategories(c *class, codes []int32) float64 {
	chance := product{value: 1}
	for j, code := range codes {
		if all := l.tallies[j]; code != 0 && all.of(code) > 0 {
			chance.times((c.tallies[j].of(code)*all[0] + all[code]) / ((c.tallies[j].of(0) + 1) * all[0]))
		}
	}
	return chance.log()
}
