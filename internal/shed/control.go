package shed

import (
	"math"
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

// leastRate is the lowest rate that is ever chosen. By then all the time goes on work
// that no shedder saves.
const leastRate = 1.0 / 4096

// Allot returns the rates with the least total harm whose loads come to at most
// capacity. Where a rate is free to move, one more unit of time must buy the same
// for every query, so the rates go with the square root of harm over load.
func Allot(demands []Demand, capacity float64) []float64 {
	rates := make([]float64, len(demands))
	spend := func(level float64) (load float64) {
		for i, d := range demands {
			rates[i] = d.Most
			if d.Load > 0 {
				rates[i] = min(max(level*math.Sqrt(max(d.Harm, 1e-30)/d.Load), leastRate), d.Most)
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
	// Harm is as in Demand at a Priority of 1, or 0 until it has been measured.
	Harm, Priority float64
	Most           float64
}

// Controller chooses the rates that hold the lag under a limit. A burst that leaves it
// under a quarter of that is waited out, and nothing is shed.
type Controller struct {
	Limit time.Duration

	costs    []ratio // by query: the seconds for each row kept
	arrivals []ratio // by query: the rows offered in a second
	overhead ratio   // the seconds that no shedder saves, for each row offered
	shedding bool
}

// ratio is one of two fading totals. A refresh, which comes only now and then, is so
// spread over the rows that it was for.
type ratio struct{ above, below float64 }

func (r *ratio) add(fade, above, below float64) float64 {
	r.above, r.below = fade*r.above+above, fade*r.below+below
	if r.below == 0 {
		return 0
	}
	return r.above / r.below
}

// Period returns how long a Frame should be.
func (c *Controller) Period() time.Duration {
	return min(max(c.Limit/50, time.Millisecond), time.Second)
}

// Rates returns the rate that each query should now have.
func (c *Controller) Rates(f Frame) []float64 {
	const (
		aim   = 0.25 // of the limit
		busy  = 0.9  // the share of the time that is planned for while shedding
		level = 0.1  // of the limit: a lag that counts as none
	)
	demands, overhead := c.measure(f)
	behind, full := f.Lag.Seconds()/c.Limit.Seconds(), overhead
	for _, d := range demands {
		full += d.Load * d.Most
	}
	if c.shedding = behind > aim || c.shedding && (behind > level || full > 1); !c.shedding {
		return Allot(demands, math.Inf(1))
	}
	// Arrivals that take this share of the time close the gap to the aim within a third of the limit.
	share := min(1-3*(behind-aim), busy)
	return Allot(demands, max(share-overhead, max(1-overhead, 0)/16))
}

// measure returns the demands, and the load that no shedder saves.
func (c *Controller) measure(f Frame) (demands []Demand, overhead float64) {
	if c.costs == nil {
		c.costs, c.arrivals = make([]ratio, len(f.Queries)), make([]ratio, len(f.Queries))
	}
	var spent, offered, arriving, harm, harmed float64
	for _, q := range f.Queries {
		spent, offered = spent+q.Spent.Seconds(), offered+float64(q.Offered)
		if q.Harm > 0 {
			harm, harmed = harm+q.Harm, harmed+1
		}
	}
	busy, span, limit := f.Busy.Seconds(), max(f.Span.Seconds(), 0), c.Limit.Seconds()
	slowly, quickly := math.Exp(-busy/limit), math.Exp(-10*max(span, busy)/limit)
	overlap := min(busy/max(spent, 1e-9), 1) // threads work side by side
	for i, q := range f.Queries {
		rows := c.arrivals[i].add(quickly, float64(q.Offered), max(span, 1e-6))
		d := Demand{Load: rows * c.costs[i].add(slowly, overlap*q.Spent.Seconds(), float64(q.Kept)), Harm: q.Harm, Most: q.Most}
		if d.Harm == 0 {
			d.Harm = (harm + 1e-12) / max(harmed, 1)
		}
		d.Harm *= q.Priority
		demands, arriving = append(demands, d), arriving+rows
	}
	return demands, arriving * c.overhead.add(slowly, busy-overlap*spent, offered)
}
