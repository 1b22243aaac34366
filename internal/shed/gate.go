package shed

import (
	"math"
	"sync/atomic"
)

// Gate is the part of a running shedder that others share: the controller sets its
// rate, and the aggregates after it read its tally. But for the rate, it is used by one
// goroutine at a time.
type Gate struct {
	Tally
	// Offered and Kept count rows.
	Offered, Kept int64
	// Harm is as in Demand, for a priority of 1, and 0 until a sampled refresh has shown it.
	Harm float64

	rate atomic.Uint64
}

// Rate returns the share of the rows that are to be kept.
func (g *Gate) Rate() float64 { return math.Float64frombits(g.rate.Load()) }

// SetRate changes it, for the batches that have yet to be prepared.
func (g *Gate) SetRate(rate float64) { g.rate.Store(math.Float64bits(rate)) }
