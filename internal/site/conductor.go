package site

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/riffledb/riffle/internal/engine"
	"github.com/riffledb/riffle/internal/window"
)

const (
	// tick is how often a conductor looks at the time, when nothing else wakes it.
	tick = 100 * time.Millisecond
	// mostEmpty is how many refreshes in a row may be made of windows that have no rows, to cross a gap in time.
	mostEmpty = 10_000
)

// A conductor decides which refreshes of one query are due, and makes them. It holds
// nothing that is not in the book or at the sites, so another can take its place at any time.
type conductor struct {
	*cut
	site   *Site
	id     string
	define *engine.Global
	view   bool // the sites know the query already
	book   *book
	// show computes the result of a refresh, and keep, unless nil, then stores it.
	show func(engine.Refresh) error
	keep func(*record) error

	members map[string]*member
	reports chan report
	pollers group
	dirty   []int64            // the refreshes to make again, in order
	lacking map[string][]int64 // by site: the refreshes that name it as missing, in order
	due     []dueSince
	between int64 // bytes since the last refresh

	mu      sync.Mutex // for the pollers
	horizon horizon
}

// dueSince says since when the refreshes up to clock have been due.
type dueSince struct {
	clock int64
	since time.Time
}

func (c *conductor) timeout() time.Duration {
	return time.Duration(c.define.Timeout) * time.Microsecond
}

// givenUp reports whether a site has been down for longer than a refresh waits.
func (c *conductor) givenUp(m *member) bool {
	return m.heard && !m.down.IsZero() && time.Since(m.down) >= c.timeout()
}

func (c *conductor) run(ctx context.Context) error {
	c.members, c.lacking, c.reports = map[string]*member{}, map[string][]int64{}, make(chan report, 64)
	c.horizon = horizon{window.Dawn, c.book.drop}
	for _, end := range slices.Sorted(maps.Keys(c.book.records)) {
		c.noteMissing(c.book.records[end])
	}
	defer c.pollers.wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	for c.enrol(ctx); ctx.Err() == nil; {
		for len(c.reports) > 0 {
			if err := c.hear(<-c.reports); err != nil {
				return err
			}
		}
		made, done, err := c.advance(ctx)
		if err != nil || done {
			return err
		}
		if c.Endless {
			revised, err := c.revise(ctx)
			if err != nil {
				return err
			}
			made = made || revised
			c.moveHorizon()
			c.enrol(ctx)
		}
		if made {
			continue
		}
		select {
		case r := <-c.reports:
			if err := c.hear(r); err != nil {
				return err
			}
		case <-ticker.C:
		case <-ctx.Done():
		}
	}
	return ctx.Err()
}

// advance makes the next refresh, if it is due and has waited long enough for the sites that are behind.
func (c *conductor) advance(ctx context.Context) (made, done bool, err error) {
	first, newest, limit, schedule := window.Never, window.Dawn, window.Dawn, c.Shape.Schedule
	for _, m := range c.members {
		if !m.heard || !c.Endless && !m.ready(window.Never) && !c.givenUp(m) {
			return false, false, nil
		}
		first, newest, limit = min(first, m.First), max(newest, m.Newest), max(limit, m.Clock)
	}
	end := schedule.Next(c.book.last)
	switch {
	case schedule.Every.IsZero():
	case first == window.Never:
		end = window.Never
	case c.book.last == window.Dawn:
		end = schedule.Next(first)
	}
	if !c.Endless {
		if limit = schedule.To; !schedule.Every.IsZero() && first != window.Never {
			limit = min(limit, schedule.Next(newest))
		}
	}
	if end == window.Never || end > limit {
		return false, !c.Endless, nil
	}
	end = c.skip(end, limit)
	for len(c.due) > 0 && c.due[0].clock < end {
		c.due = c.due[1:]
	}
	waiting := c.Endless && len(c.due) > 0 && time.Since(c.due[0].since) < c.timeout()
	for _, m := range c.members {
		if waiting && !m.ready(end) {
			return false, false, nil
		}
	}
	made, err = c.refresh(ctx, end, first)
	return made, false, err
}

// skip returns the refresh to make in place of one that is due. Windows with no rows are passed
// over, but for the first, unless they have a result and are not too many.
func (c *conductor) skip(end, limit int64) int64 {
	next := limit
	for _, m := range c.members {
		if m.holds(end) || m.holds(c.book.last) {
			return end
		}
		if _, after := within(len(m.Panes), func(i int) pane { return m.Panes[i] }, end); after < len(m.Panes) {
			next = min(next, m.Panes[after].Enter)
		}
	}
	totals := slices.ContainsFunc(c.Sets, func(kept []bool) bool { return !slices.Contains(kept, true) })
	if totals && (next-end)/max(c.Shape.Schedule.Every.Longest(), 1) <= mostEmpty {
		return end
	}
	return next
}

// refresh makes one refresh from the sites that are ready. If one of them fails meanwhile, it makes none.
func (c *conductor) refresh(ctx context.Context, end, first int64) (made bool, err error) {
	start := time.Now()
	r := &record{End: end, Drop: c.horizon.Drop, Versions: map[string]int64{}}
	if earlier := c.book.records[end]; earlier != nil {
		r.Revision = earlier.Revision + 1
	} else if end < c.book.last {
		r.Revision = 1
	}
	g := &gathering{conductor: c, record: r}
	for _, name := range slices.Sorted(maps.Keys(c.members)) {
		if m := c.members[name]; !m.ready(end) {
			r.Missing = append(r.Missing, name)
		} else if c.Endless || m.holds(end) {
			g.asked = append(g.asked, m)
		}
	}
	rows, err := g.gather(ctx)
	if lost, ok := errors.AsType[*lostError](err); ok || ctx.Err() != nil {
		if ctx.Err() != nil {
			return false, ctx.Err()
		}
		signal(lost.member.again)
		return false, c.fail(lost.member, lost.err)
	}
	if err == nil {
		err = c.show(engine.Refresh{End: end, Revision: r.Revision, First: first, Missing: r.Missing, Rows: rows})
	}
	if err != nil {
		r.Error = err.Error()
	}
	r.Sites, r.Between, c.between = len(c.members)-len(r.Missing), c.between, 0
	r.Made, r.Took = time.Now().UnixMicro(), time.Since(start)
	if r.Coordinating = r.Took - g.waited; c.keep != nil && ctx.Err() == nil {
		err = cmp.Or(c.keep(r), err)
	}
	c.book.add(r)
	c.noteMissing(r)
	c.dirty = slices.DeleteFunc(c.dirty, func(x int64) bool { return x == end })
	return true, err
}
