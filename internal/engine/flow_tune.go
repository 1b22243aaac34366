package engine

import (
	"time"
)

// Tune chooses what the views give up in the next step, whose first row arrived at
// oldest, or 0 if it has none. Unlike all else in a Flow it goes by the clock, and may
// rest to stay within the budget. The result is nil if no view gives up anything.
func (f *Flow) Tune(oldest int64) *Tuning {
	g := f.job.governor
	if g == nil {
		return nil
	}
	g.budget.rest(f.job.env.Context)
	g.reviewRoom()
	var lag time.Duration
	if oldest > 0 { // rows that were there before the flow have not been waiting for it
		lag = time.Duration(max(now()-max(oldest, g.started), 0)) * time.Microsecond
	}
	return g.review(lag, false, true)
}

// SetTuning applies a tuning to the steps to come. Steps that are repeated, each with the
// tuning that it had, give the same results.
func (f *Flow) SetTuning(t *Tuning) {
	if g := f.job.governor; g != nil {
		g.apply(t)
	}
}

// LagLimit returns the lag, in microseconds, that the flow holds by shedding, or 0. Its
// steps should each take a small part of that, and its writers need not wait within it.
func (f *Flow) LagLimit() int64 {
	if g := f.job.governor; g != nil {
		return g.controller.Limit.Microseconds()
	}
	return 0
}

// Adapted returns how much a view has given up.
func (f *Flow) Adapted(view int) Adapted { return f.views[view].adapted }
