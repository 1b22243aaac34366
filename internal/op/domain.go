package op

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/riffledb/riffle/internal/plan"
	"github.com/riffledb/riffle/internal/window"
)

// Domain refreshes the windows of one query together, as far as the slowest of
// their clocks allows. Every window ends the same steps in the same order.
type Domain struct {
	*plan.Domain
	// Activity counts the rows that leave the domain, and those that meet a
	// condition on the window's bounds. After a refresh that adds none, nothing
	// can be printed until a pane enters or leaves, so the refreshes between are skipped.
	Activity int64
	// Room is Env.ReviseMemory, unless the queries that share the Env differ in it.
	Room int

	env     *Env
	windows []*paned
	pacer   pacer
	pressed func() bool

	at, first int64 // the latest and the first refresh that are due, or Dawn
	silent    bool
	changed   bool // since the last refresh
	idle      int  // refreshes in a row that had no rows to tell of
	done      bool

	// rewinds says that refreshes before the latest can be made again. That of a
	// per-key or mixed window cannot, since the rows that were pushed out are gone.
	rewinds   bool
	horizon   int64 // no refresh up to here can be made again
	revisions map[int64]int64
	ledgers   []*ledger // one for each query that needs one
	making    refreshID // the refresh under way
}

// maxIdle is how many refreshes may be printed in a row across a gap in time.
const maxIdle = 1_000_000

// NewDomain returns a domain with no windows yet.
func NewDomain(env *Env, d *plan.Domain) *Domain {
	rewinds := d.Revise == plan.ReviseAll && !slices.ContainsFunc(d.Windows, func(w *plan.Window) bool { return w.Keep != nil })
	return &Domain{Domain: d, Room: env.ReviseMemory, env: env, rewinds: rewinds, pacer: pacer{env: env, pace: d.Pace},
		at: window.Dawn, first: window.Dawn, horizon: window.Dawn, revisions: map[int64]int64{}}
}

// waker returns what tells the domain of a node, if it has one, that a table has
// changed, so that its next refresh may print what the last did not.
func waker(n *plan.Node, domain func(*plan.Domain) *Domain) func() {
	if n.Flow.Domain == nil {
		return func() {}
	}
	d := domain(n.Flow.Domain)
	return func() { d.silent = false }
}

func (d *Domain) ended() bool {
	return !slices.ContainsFunc(d.windows, func(w *paned) bool { return !w.input.Last })
}

func (d *Domain) newest() int64 {
	newest := window.Dawn
	for _, w := range d.windows {
		newest = max(newest, w.input.Newest)
	}
	return newest
}

// due returns the first refresh to make and the greatest time at which one is
// due. There is none if the first is Never or is the greater.
func (d *Domain) due() (next, limit int64) {
	first, limit, live := window.Never, window.Never, false
	for _, w := range d.windows {
		live = live || w.in.Flow.Live
		if first = min(first, w.input.First); !w.input.Last {
			limit = min(limit, w.input.Clock)
		}
	}
	switch {
	case d.Schedule.Every.IsZero():
		return d.Schedule.Next(d.at), limit
	case first == window.Never:
		return window.Never, window.Dawn
	case limit == window.Never || !live:
		last := d.newest()
		if d.nextChange() <= d.at { // a late row has yet to enter
			last = max(last, d.at)
		}
		limit = min(limit, d.Schedule.Next(last), d.Schedule.To)
	}
	if d.at == window.Dawn {
		return d.Schedule.Next(first), limit
	}
	return d.Schedule.Next(d.at), limit
}

func (d *Domain) nextChange() int64 {
	at := window.Never
	for _, w := range d.windows {
		at = min(at, w.nextChange())
	}
	return at
}

// advance makes the refreshes that have become due, and ends the step.
func (d *Domain) advance() error {
	if d.done {
		return nil
	}
	if err := d.revise(); err != nil {
		return err
	}
	next, limit := d.due()
	d.done = d.ended()
	if next != window.Never && next <= limit {
		if d.first == window.Dawn {
			d.first = next
		}
		if err := d.refreshAll(next, d.Schedule.Floor(limit)); err != nil {
			return err
		}
	}
	if d.coalesces() && d.at != window.Dawn && d.pacer.due(d.done, d.changed) {
		if err := d.refresh(d.at); err != nil {
			return err
		}
	}
	d.trim()
	return d.end(Step{Last: d.done, Clock: d.clock()})
}

// clock returns a time that no later refresh is before, or Dawn.
func (d *Domain) clock() int64 {
	at := d.at
	if at == window.Dawn && !d.ByRows && !d.Continuous { // the first comes after the earliest row
		at = window.Never
		for _, w := range d.windows {
			at = min(at, w.input.Clock, w.input.First, w.Shape.Until-1)
		}
	}
	if at == window.Dawn || at >= window.Never-1 {
		return window.Dawn
	}
	return at + 1
}

// coalesces reports whether only some of the changes are wanted as refreshes.
func (d *Domain) coalesces() bool { return d.Continuous && d.Pace != plan.EachRow }

func (d *Domain) refreshAll(next, last int64) error {
	if d.coalesces() {
		d.changed = d.changed || d.at == window.Dawn || d.nextChange() <= last
		d.slide(last)
		d.at = last
		return nil
	}
	for ; next <= last; next = d.Schedule.Next(next) {
		change := d.nextChange()
		if d.silent || d.Continuous && d.at != window.Dawn {
			if next = max(next, change); next > last {
				break
			}
		}
		if d.idle++; change <= next || !d.inGap() {
			d.idle = 0
		} else if d.idle > maxIdle {
			return d.strayError()
		}
		d.slide(next)
		d.at = next
		if err := d.refresh(next); err != nil {
			return err
		}
	}
	d.at = last
	return nil
}

// inGap reports whether every window is empty or never lets its rows go, while
// a later row has been seen.
func (d *Domain) inGap() bool {
	return d.newest() > d.at && !slices.ContainsFunc(d.windows, func(w *paned) bool {
		return w.inside.len() > 0 && w.inside.front().Leave != window.Never
	})
}

func (d *Domain) strayError() error {
	before, after := window.Dawn, d.newest()
	for _, w := range d.windows {
		if before = max(before, w.before); w.before == window.Dawn && w.input.First < d.at {
			before = max(before, w.input.First)
		}
		if w.waiting.len() > 0 {
			after = min(after, w.waiting.first().value.sample)
		}
	}
	w := d.windows[0]
	return fmt.Errorf("%s: a million refreshes of %s in a row had no new rows, between a row at %s and one at %s; "+
		"if one of those times is stray, filter it out in a subquery, or else add HAVING count(*) > 0",
		w.Source, w.Text, w.timeText(before), w.timeText(after))
}

func (d *Domain) slide(end int64) {
	for _, w := range d.windows {
		w.slide(end)
	}
}

// refresh sends what the windows hold, as the refresh at end.
func (d *Domain) refresh(end int64) error {
	for _, w := range d.windows {
		w.setBounds(end)
	}
	d.making, d.Revision, d.changed = refreshID{end: end}, d.revisions[end], false
	before := d.Activity
	err := d.end(Step{Refresh: true, Revision: d.Revision, Clock: end})
	d.silent = d.Activity == before
	return cmp.Or(err, d.env.Context.Err())
}

func (d *Domain) end(step Step) error {
	for _, w := range d.windows {
		if err := w.content.end(step, w.inside.all()); err != nil {
			return err
		}
	}
	return nil
}

// revise makes again the refreshes that late rows belong to, and then brings the
// windows back to where they were.
func (d *Domain) revise() error {
	var late []window.Pane
	for _, w := range d.windows {
		late, w.late = append(late, w.late...), w.late[:0]
	}
	if len(late) == 0 {
		return nil
	}
	slices.SortFunc(late, func(a, b window.Pane) int { return cmp.Compare(a.Enter, b.Enter) })
	next := window.Dawn
	if d.rewinds {
		for _, w := range d.windows {
			w.rewind(late[0].Enter)
		}
	} else {
		next = d.at
	}
	for _, p := range late {
		if p.Leave == window.Never { // or one row from long ago would fill the years between
			p.Enter = max(p.Enter, d.first)
		}
		for next = max(next, p.Enter); next < p.Leave && next <= d.at; next = d.Schedule.Next(next) {
			d.revisions[next]++
			d.slide(next)
			if d.coalesces() {
				d.changed = true
			} else if err := d.refresh(next); err != nil {
				return err
			}
		}
	}
	d.slide(d.at)
	d.silent = false
	return nil
}

// room returns the bytes that each window, and the ledger, may keep for revisions.
func (d *Domain) room() int {
	switch {
	case d.pressed():
		return 0
	case len(d.ledgers) > 0:
		return d.Room / (len(d.Windows) + 1)
	}
	return d.Room / len(d.Windows)
}

// trim frees closed panes, and tells the windows which rows are now too late.
func (d *Domain) trim() {
	old := d.horizon
	for _, w := range d.windows {
		d.horizon = max(d.horizon, w.trim())
	}
	for _, l := range d.ledgers {
		d.horizon = max(d.horizon, l.trim(d.room(), d.at))
	}
	if !d.rewinds {
		maps.DeleteFunc(d.revisions, func(end, _ int64) bool { return end < d.at })
	} else if d.horizon > old && len(d.revisions) > 1024 {
		maps.DeleteFunc(d.revisions, func(end, _ int64) bool { return end < d.horizon })
	}
	for _, w := range d.windows {
		switch {
		case w.Keep != nil:
		case d.Revise == plan.ReviseNone:
			w.floor = d.at
		case !d.rewinds && d.at != window.Dawn:
			w.floor = max(w.Shape.Start(d.at), d.horizon)
		default:
			w.floor = d.horizon
		}
	}
}
