package op

import (
	"slices"
	"sort"
)

// paneIndex finds a window's panes by their starts. Panes that are added and removed
// in order, as most are, cost constant time and no hashing.
type paneIndex struct {
	sorted queue[timed[*pane]] // nil where a pane has been removed
	holes  int
	strays map[int64]*pane // those that were added out of order
}

// follows reports whether a start is after all those in sorted.
func (x *paneIndex) follows(from int64) bool { return x.sorted.len() == 0 || x.sorted.back().at < from }

// entry returns the place in sorted that is for a start, or nil.
func (x *paneIndex) entry(from int64) *timed[*pane] {
	if x.follows(from) {
		return nil
	}
	all, i := x.sorted.all(), 0
	if all[0].at < from {
		i = sort.Search(len(all), func(i int) bool { return all[i].at >= from })
	}
	if all[i].at != from || all[i].value == nil {
		return nil
	}
	return &all[i]
}

func (x *paneIndex) find(from int64) *pane {
	if e := x.entry(from); e != nil {
		return e.value
	}
	return x.strays[from]
}

func (x *paneIndex) add(p *pane) {
	if x.follows(p.From) {
		x.sorted.push(timed[*pane]{p.From, p})
	} else {
		x.strays[p.From] = p
	}
}

func (x *paneIndex) remove(p *pane) {
	e := x.entry(p.From)
	if e == nil {
		delete(x.strays, p.From)
		return
	}
	e.value = nil
	for x.holes++; x.holes > 0 && x.sorted.front().value == nil; x.holes-- {
		x.sorted.pop()
	}
	if 2*x.holes > x.sorted.len() {
		x.sorted = queue[timed[*pane]]{items: slices.DeleteFunc(x.sorted.all(), func(e timed[*pane]) bool { return e.value == nil })}
		x.holes = 0
	}
}

// paneCache remembers the panes of recent times: one while rows come in order, and otherwise
// many, each in the slot that its time would have if all were of one width.
type paneCache struct {
	last          *pane
	slots         *[1024]*pane
	origin, width int64
}

func (c *paneCache) slot(t int64) **pane {
	if c.slots == nil {
		return &c.last
	}
	n := (t - c.origin) / c.width
	if t < c.origin {
		n = (t+1-c.origin)/c.width - 1
	}
	return &c.slots[uint64(n)%uint64(len(c.slots))]
}

// find returns the pane of a time, or nil if it is not remembered.
func (c *paneCache) find(t int64) *pane {
	if p := *c.slot(t); p != nil && p.From <= t && t < p.To {
		return p
	}
	return nil
}

func (c *paneCache) put(t int64, p *pane) { *c.slot(t) = p }

// widen makes room for many panes like p.
func (c *paneCache) widen(p *pane) {
	if c.slots == nil {
		c.slots, c.origin, c.width = new([1024]*pane), p.From, max(p.To-p.From, 1)
	}
}
