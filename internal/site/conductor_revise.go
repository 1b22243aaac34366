package site

import (
	"context"
	"maps"
	"slices"

	"github.com/riffledb/riffle/internal/window"
)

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
