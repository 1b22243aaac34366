package engine

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/riffledb/riffle/internal/op"
)

// caughtUp is how long a claim must have waited, with nothing else to do, to show that
// the source had no rows ready.
const caughtUp = 100 // microseconds

// lagOf returns how long the next row of a live feed has waited. Few sources can say, and
// for the others it is blind: the time since the pump last caught up, which is a bound.
func lagOf(f *feed, c *chunk) (lag time.Duration, blind bool) {
	if paced, ok := f.scan.(interface{ Due(row int64) time.Time }); ok && c != nil {
		return max(time.Since(paced.Due(c.firstRow+int64(c.rows.Len))), 0), false
	}
	if c == nil || !f.live {
		return 0, true
	}
	return time.Duration(now()-c.behindSince) * time.Microsecond, true
}

// adapt has the governor review the step of a chunk, which may be nil.
func (p *pump) adapt(f *feed, c *chunk) {
	g := p.governor
	g.budget.rest(p.reading)
	lag, blind := lagOf(f, c)
	g.apply(g.review(lag, blind, f.live))
	for g.reviewRoom() {
		g.apply(g.choose())
		_ = p.env.Memory.Check() // this measures; the next step reports
	}
	if c != nil && f.live {
		g.linger(lag)
	}
	switch {
	case p.session.interrupted.Err() != nil:
	case g.room > 0 && p.env.Memory.Used() > g.room:
		p.runOut(fmt.Sprintf("the state has filled its share of --memory, %s, and can shrink no further", op.Size(g.room)))
	case g.budget.Lifetime > 0 && g.budget.allow(false).flat:
		p.runOut("the battery is nearly flat")
	}
}

// linger lets rows pile up for a moment, if the query has caught up and trades rows for a
// budget. Otherwise the time that shedding saves goes on more and smaller steps, and so
// seems to call for more shedding.
func (g *governor) linger(lag time.Duration) {
	const moment = 10 * time.Millisecond
	if !g.budget.limited() || !slices.ContainsFunc(g.valves, func(v *valve) bool { return v.queries[0].adapt }) {
		return
	}
	began := time.Now()
	time.Sleep(min(moment, cmp.Or(g.controller.Limit/20, moment)) - lag)
	g.measured = g.measured.Add(time.Since(began)) // it was not busy
}

// runOut ends the input, so that what has been learnt so far is given as a partial result.
func (p *pump) runOut(why string) {
	p.session.config.Notice(why + ", so no more rows are read")
	p.session.interrupt()
	p.stop()
}
