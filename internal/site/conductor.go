package site

import (
	"cmp"
	"context"
	"errors"
	"fmt"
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

// A member is a site that shares the query's stream.
type member struct {
	name string
	status
	heard bool      // it has answered a poll, or failed to
	down  time.Time // since when it has not answered, or zero
	leave func()
	again chan struct{} // has its poll start anew
}

// A report is the outcome of a poll.
type report struct {
	member *member
	status *status // nil if it failed
	err    error
	bytes  int64
}

// dueSince says since when the refreshes up to clock have been due.
type dueSince struct {
	clock int64
	since time.Time
}

func (m *member) ready(end int64) bool {
	return m.heard && m.down.IsZero() && (m.Clock >= end || m.Idle)
}

func (m *member) holds(end int64) bool {
	from, to := within(len(m.Panes), func(i int) pane { return m.Panes[i] }, end)
	return from < to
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

// enrol makes the members those that share the stream now.
func (c *conductor) enrol(ctx context.Context) {
	sharing := c.site.sharing(c.Shared.Name.Name)
	for name, m := range c.members {
		if sharing[name] == nil {
			m.leave()
			delete(c.members, name)
		}
	}
	for name := range sharing {
		if c.members[name] == nil {
			polling, leave := context.WithCancel(ctx)
			m := &member{name: name, down: time.Now(), leave: leave, again: make(chan struct{}, 1), status: status{Clock: window.Dawn, First: window.Never, Newest: window.Dawn}}
			c.members[name] = m
			c.pollers.Go(func() { c.poll(polling, m) })
		}
	}
}

// poll asks a site for its status again and again. The site answers when that changes.
func (c *conductor) poll(ctx context.Context, m *member) {
	ask := request{Ask: askStatus, Query: c.id}
	if !c.view {
		ask.Define = c.define
		defer c.site.tasks.Go(func() { _, _, _ = c.site.call(c.site.ctx, m.name, &request{Ask: askClose, Query: c.id}, nil) }) // or else it lapses
	}
	for {
		c.mu.Lock()
		if c.horizon.Floor != window.Dawn {
			ask.Horizon = new(c.horizon)
		}
		c.mu.Unlock()
		r := report{member: m, err: c.site.checkRelease(m.name)}
		if r.err == nil {
			var got *reply
			if got, r.err = c.callUntil(ctx, m, &ask); errors.Is(r.err, context.Canceled) && ctx.Err() == nil {
				ask.Seen = 0
				continue
			} else if r.err == nil {
				r.status, r.bytes = got.Status, got.bytes
			}
		}
		select {
		case c.reports <- r:
		case <-ctx.Done():
			return
		}
		if r.status == nil {
			if ask.Seen = 0; !c.view {
				ask.Define = c.define
			}
			sleep(ctx, silence/8, nil)
			continue
		}
		ask.Seen, ask.Define = r.status.Number, nil
		for _, p := range r.status.Panes {
			ask.Since = max(ask.Since, p.Version)
		}
	}
}

// callUntil is a call that is cancelled if the member is to be polled again.
func (c *conductor) callUntil(ctx context.Context, m *member, r *request) (*reply, error) {
	var watcher group
	defer watcher.wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	watcher.Go(func() {
		select {
		case <-m.again:
			cancel()
		case <-ctx.Done():
		}
	})
	got, _, err := c.site.call(ctx, m.name, r, nil)
	return got, cmp.Or(ctx.Err(), err)
}

// fail notes that a site has not answered. A query that is no view fails with a site that refuses it.
func (c *conductor) fail(m *member, err error) error {
	if m.heard = true; m.down.IsZero() {
		m.down = time.Now()
	}
	if c.view || err == nil || errors.Is(err, errSilent) {
		return nil
	}
	return fmt.Errorf("at site %s: %w", m.name, err)
}

func (c *conductor) hear(r report) error {
	m := r.member
	if c.between += r.bytes; r.status == nil {
		return c.fail(m, r.err)
	}
	panes := m.Panes
	m.status, m.heard, m.down = *r.status, true, time.Time{}
	c.setHorizon(m.Horizon)
	for _, p := range r.status.Panes {
		if at, known := slices.BinarySearchFunc(panes, p, comparePanes); !known {
			panes = slices.Insert(panes, at, p)
		}
		c.touch(m.name, p)
	}
	for drop := c.horizon.Drop; len(panes) > 1 && (c.isFinal(panes[0], drop) || panes[1].Enter <= drop && panes[1].Leave == panes[0].Leave); {
		panes = panes[1:]
	}
	m.Panes = panes
	if n := len(c.due); m.Clock > c.book.last && (n == 0 || m.Clock > c.due[n-1].clock) {
		c.due = append(c.due, dueSince{m.Clock, time.Now()})
	}
	return nil
}

// touch marks the refreshes that were made without the latest rows of a site's pane.
func (c *conductor) touch(site string, p pane) {
	end := p.Enter
	if !c.Whole {
		end = max(end, c.book.last)
	} else if p.Leave == window.Never { // or one row from long ago would fill the years between
		end = max(end, c.book.first)
	}
	if drop := c.horizon.Drop; end <= drop {
		end = c.Shape.Schedule.Next(drop)
	}
	for ; end < p.Leave && end <= c.book.last; end = c.Shape.Schedule.Next(end) {
		if r := c.book.records[end]; r == nil || r.Versions[site] < p.Version {
			c.dirty = with(c.dirty, end)
		}
	}
}

// with adds a number to a sorted set.
func with(set []int64, x int64) []int64 {
	if at, found := slices.BinarySearch(set, x); !found {
		return slices.Insert(set, at, x)
	}
	return set
}

func (c *conductor) noteMissing(r *record) {
	for _, name := range r.Missing {
		c.lacking[name] = with(c.lacking[name], r.End)
	}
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

// revise makes again the oldest refresh that can be bettered.
func (c *conductor) revise(ctx context.Context) (made bool, err error) {
	for name, ends := range c.lacking {
		for m := c.members[name]; len(ends) > 0 && (m == nil || m.ready(ends[0])); ends = ends[1:] {
			if r := c.book.records[ends[0]]; r != nil && slices.Contains(r.Missing, name) {
				c.dirty = with(c.dirty, r.End)
			}
		}
		if c.lacking[name] = ends; len(ends) == 0 {
			delete(c.lacking, name)
		}
	}
	c.dirty = slices.DeleteFunc(c.dirty, func(end int64) bool { return end <= c.horizon.Drop || !c.Whole && end < c.book.last })
	first := window.Never
	for _, m := range c.members {
		first = min(first, m.First)
		if r := c.book.records[0]; c.Time < 0 && r != nil && c.givenUp(m) && !slices.Contains(r.Missing, m.name) {
			c.dirty = with(c.dirty, 0) // the only refresh is never final, so it is the one to say that the site has gone
		}
	}
	if at := slices.IndexFunc(c.dirty, c.canRevise); at >= 0 {
		return c.refresh(ctx, c.dirty[at], first)
	}
	return false, nil
}

// canRevise reports whether a refresh can be made again without losing a site that it has.
func (c *conductor) canRevise(end int64) bool {
	r, gain := c.book.records[end], len(c.members) == 0
	for _, m := range c.members {
		if r != nil && !slices.Contains(r.Missing, m.name) && !m.ready(end) && (c.Time >= 0 || !c.givenUp(m)) || !m.heard {
			return false
		}
		gain = gain || m.ready(end)
	}
	return gain
}

// moveHorizon gives up old refreshes as far as some site wishes, but none that is incomplete.
func (c *conductor) moveHorizon() {
	last, schedule := c.book.last, c.Shape.Schedule
	if c.Time < 0 || last == window.Dawn || len(c.members) == 0 {
		return
	}
	next := horizon{window.Dawn, window.Never}
	for _, m := range c.members {
		if !m.ready(last) {
			return
		}
		next = horizon{max(next.Floor, m.Wish), min(next.Drop, m.Horizon.Floor)}
	}
	open := last
	for _, ends := range append(slices.Collect(maps.Values(c.lacking)), c.dirty) {
		if len(ends) > 0 {
			open = min(open, ends[0])
		}
	}
	before := schedule.Floor(open - 1)
	c.setHorizon(horizon{min(next.Floor, before), min(next.Drop, before)})
}

func (c *conductor) setHorizon(h horizon) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if h = (horizon{max(c.horizon.Floor, h.Floor), max(c.horizon.Drop, h.Drop)}); h == c.horizon {
		return
	}
	c.horizon = h
	for _, m := range c.members {
		signal(m.again)
	}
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
