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
