package shed

import (
	"math"
	"slices"
	"time"
)

// Demand is what one shedder's query costs, and what shedding costs it.
type Demand struct {
	// Load is the share of the time that it would take at rate 1.
	Load float64
	// Harm, times 1/rate - 1, is the relative variance of its answers times its priority.
	Harm float64
	// Most is the highest rate that it may have.
	Most float64
}

// LeastRate is the lowest rate that is ever chosen. By then all the time goes on work
// that no shedder saves.
const LeastRate = 1.0 / 4096

// Allot returns the rates with the least total harm whose loads come to at most
// capacity. Where a rate is free to move, one more unit of time must buy the same
// for every query, so the rates go with the square root of harm over load.
func Allot(demands []Demand, capacity float64) []float64 {
	rates := make([]float64, len(demands))
	spend := func(level float64) (load float64) {
		for i, d := range demands {
			rates[i] = d.Most
			if d.Load > 0 {
				rates[i] = min(max(level*math.Sqrt(max(d.Harm, 1e-30)/d.Load), LeastRate), d.Most)
			}
			load += rates[i] * d.Load
		}
		return load
	}
	low, high := -100.0, 100.0 // logarithms of the level
	if spend(math.Exp(high)) <= capacity {
		return rates
	}
	for range 50 {
		if middle := (low + high) / 2; spend(math.Exp(middle)) > capacity {
			high = middle
		} else {
			low = middle
		}
	}
	spend(math.Exp(low))
	return rates
}

// Frame is what was measured of one stretch of work.
type Frame struct {
	// Lag is how long the row that is next to be read has waited.
	Lag time.Duration
	// Busy is the time spent on rows that took Span to arrive.
	Busy, Span time.Duration
	Queries    []Usage
}

// Usage is one shedder's part of a Frame.
type Usage struct {
	Offered, Kept int64
	Spent         time.Duration // on the kept rows, by all the operators after it
	// Harm and Most are as in Demand. Harm is 0 until it has been measured.
	Harm, Most float64
}

// Controller chooses the rates that hold the lag under a limit. It aims at a quarter
// of the limit: a shorter burst is waited out, and nothing is shed.
type Controller struct {
	Limit time.Duration

	costs    []cost
	overhead cost // what no shedder saves, for each row offered
	shedding bool
}

// cost is a ratio of fading totals, so that a refresh, which comes only now and then,
// is spread over the rows that it was for.
type cost struct{ seconds, rows float64 }

func (c *cost) add(fade, seconds float64, rows int64) float64 {
	c.seconds, c.rows = fade*c.seconds+seconds, fade*c.rows+float64(rows)
	return c.seconds / max(c.rows, 1)
}

// Period returns how long a Frame should be.
func (c *Controller) Period() time.Duration {
	return min(max(c.Limit/25, 2*time.Millisecond), time.Second)
}

// Rates returns the rate that each query should now have.
func (c *Controller) Rates(f Frame) []float64 {
	demands, overhead := c.measure(f)
	behind := f.Lag.Seconds() / c.Limit.Seconds()
	capacity := math.Inf(1)
	if c.shedding || behind > 0.25 {
		// Arrivals that take this share of the time close the gap to the aim within a third of the limit.
		share := 1 - 3*(behind-0.25)
		capacity = max(share-overhead, max(1-overhead, 0)/16)
	}
	rates := Allot(demands, capacity)
	c.shedding = !slices.EqualFunc(rates, demands, func(rate float64, d Demand) bool { return rate == d.Most })
	return rates
}

// measure returns the demands, and the load that no shedder saves.
func (c *Controller) measure(f Frame) (demands []Demand, overhead float64) {
	c.costs = append(c.costs, make([]cost, len(f.Queries)-len(c.costs))...)
	var spent, harm, harmed float64
	var offered int64
	for _, q := range f.Queries {
		spent, offered = spent+q.Spent.Seconds(), offered+q.Offered
		if q.Harm > 0 {
			harm, harmed = harm+q.Harm, harmed+1
		}
	}
	busy, span := f.Busy.Seconds(), max(f.Span.Seconds(), 1e-6)
	fade := math.Exp(-busy / c.Limit.Seconds())
	overlap := min(busy/max(spent, 1e-9), 1) // threads work side by side
	for i, q := range f.Queries {
		d := Demand{Load: c.costs[i].add(fade, overlap*q.Spent.Seconds(), q.Kept) * float64(q.Offered) / span, Harm: q.Harm, Most: q.Most}
		if d.Harm == 0 {
			d.Harm = (harm + 1e-12) / max(harmed, 1)
		}
		demands = append(demands, d)
	}
	return demands, c.overhead.add(fade, busy-overlap*spent, offered) * float64(offered) / span
}
