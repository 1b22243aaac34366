package shed

import (
	"math"
	"time"
)

// The types here adapt granularity as Khan, Peer and Quadri describe it: each frame, a
// resource that would run out too soon is consumed more slowly, and otherwise more freely.

// Battery chooses the input rate at which a charge lasts for a time.
type Battery struct {
	Lifetime time.Duration

	rate   float64
	charge float64       // at the last change,
	since  time.Duration // and when that was
	timed  bool          // it was a change, and not merely the first reading
}

// Flat is the share of a full charge at which work stops, while there is still
// enough to give the results.
const Flat = 0.03

// Rate takes the charge, as a share of the full one, at a time since the start.
// A battery reports in coarse steps, so its drain is measured from one to the next.
func (b *Battery) Rate(at time.Duration, charge float64, draining bool) float64 {
	if b.rate == 0 || !draining || at >= b.Lifetime {
		*b = Battery{Lifetime: b.Lifetime, rate: 1, charge: charge, since: at}
	}
	if charge == b.charge || at == b.since {
		return b.rate
	}
	if drain := (b.charge - charge) / (at - b.since).Seconds(); b.timed && drain > 0 {
		allowed := (charge - Flat) / (b.Lifetime - at).Seconds()
		b.rate = towards(b.rate, 0.95*allowed/drain)
	}
	b.charge, b.since, b.timed = charge, at, true
	return b.rate
}

// towards moves a rate by a factor, but only so far at once, since not all that is
// consumed goes with the rate.
func towards(rate, factor float64) float64 {
	return min(max(rate*min(max(factor, 0.25), 1.5), leastRate), 1)
}

// Processor chooses how much less effort goes into mining, and then the input rate,
// to stay within a number of cores.
type Processor struct {
	Cores float64
	// Level is how many doublings of their error the miners are allowed.
	Level int
	rate  float64
}

// easedLevels is how far mining is eased before rows are shed.
const easedLevels = 2

// Rate takes the cores that the last frame would have used if nothing had held it back,
// and whether there is any mining to ease.
func (p *Processor) Rate(demand float64, mines bool) float64 {
	if p.rate == 0 {
		p.rate = 1
	}
	switch room := 0.9 * p.Cores / math.Max(demand, 1e-9); {
	case demand > p.Cores && mines && p.Level < easedLevels:
		p.Level++
	case demand > p.Cores || room > 1.2 && p.rate < 1:
		p.rate = towards(p.rate, room)
	case room > 2 && p.Level > 0:
		p.Level--
	}
	return p.rate
}

// Room chooses how many doublings of their error some summaries are allowed, to keep
// the state that they are part of within a number of bytes.
type Room struct {
	Limit int64
	Small int64 // summaries that hold less are not worth coarsening
	Most  int   // levels
	Level int
	calm  int // the steps since the state was last above an eighth of the limit
}

// calmSteps is how long the state must have been small for accuracy to be restored.
const calmSteps = 256

// Review takes the size of the state after a step, and reports whether Level has
// changed. If it has risen, the caller may shrink the state and ask again. held is the
// summaries' own part.
func (r *Room) Review(used, held int64) bool {
	if r.calm++; used > r.Limit/8 {
		r.calm = 0
	}
	switch {
	case used > r.Limit/2 && held >= r.Small && r.Level < r.Most:
		r.Level++
	case r.calm >= calmSteps && r.Level > 0:
		r.Level, r.calm = r.Level-1, 0
	default:
		return false
	}
	return true
}
