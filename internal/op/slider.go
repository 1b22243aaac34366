package op

import (
	"github.com/riffledb/riffle/internal/agg"
	"github.com/riffledb/riffle/internal/batch"
)

// slider keeps one aggregate's totals right as panes enter and leave a window.
type slider struct {
	state          agg.State
	how            sliding
	to, from, slot []int32
}

type sliding uint8

const (
	// bySubtracting merges a pane into the total and subtracts it again. It also
	// serves the windows that no pane ever leaves by itself.
	bySubtracting sliding = iota
	// byTwoStacks splits the window's panes into a front and a back. The total
	// covers the back, and each cell of the front has a suffix: itself merged with
	// its group's later cells in the front. The result is the first suffix merged
	// with the total. When the front runs out, the back becomes the front, so each
	// cell is merged three times in its life, however long the window.
	byTwoStacks
	// byRemerging merges the window's cells for each result. It is for summaries
	// that hold their rows, where a result costs that much anyway and suffixes
	// would take quadratic space.
	byRemerging
)

func newSlider(state agg.State, unbounded, slides bool) *slider {
	s := &slider{state: state}
	switch _, subtracts := state.(agg.Subtracter); {
	case subtracts || !slides:
	case unbounded:
		s.how = byRemerging
	default:
		s.how = byTwoStacks
	}
	return s
}

// With two stacks, a cell has two slots: its own, and a second for the suffix of
// a pane's cell or the result of a total.
func ownSlot(cell int32) int32    { return 2 * cell }
func secondSlot(cell int32) int32 { return 2*cell + 1 }

// slots returns how many slots some cells take.
func (s *slider) slots(cells int) int {
	if s.how == byTwoStacks {
		return 2 * cells
	}
	return cells
}

func (s *slider) grow(cells int) { s.state.Grow(s.slots(cells)) }

// own returns the slots of the cells, using *scratch if they are other numbers.
func (s *slider) own(scratch *[]int32, cells []int32) []int32 {
	if s.how != byTwoStacks {
		return cells
	}
	return mapped(scratch, cells, ownSlot)
}

func mapped(scratch *[]int32, cells []int32, slot func(int32) int32) []int32 {
	*scratch = batch.Sized(*scratch, len(cells))
	for i, cell := range cells {
		(*scratch)[i] = slot(cell)
	}
	return *scratch
}

func (s *slider) clear(cells []int32) {
	s.state.Clear(s.own(&s.to, cells))
	s.clearSeconds(cells)
}

func (s *slider) clearSeconds(cells []int32) {
	if s.how == byTwoStacks {
		s.state.Clear(mapped(&s.to, cells, secondSlot))
	}
}

func (s *slider) merge(to, from []int32) {
	if s.how != byRemerging {
		s.state.Merge(s.own(&s.to, to), s.own(&s.from, from))
	}
}

func (s *slider) subtract(to, from []int32) {
	if s.how == bySubtracting {
		s.state.(agg.Subtracter).Subtract(to, from)
	}
}

// pair queues one merge for flush.
func (s *slider) pair(to, from int32) { s.to, s.from = append(s.to, to), append(s.from, from) }

// read returns the slot that holds the result of each group, given their totals.
func (s *slider) read(groups, totals []int32, c *chains) []int32 {
	if s.how == byTwoStacks {
		mapped(&s.slot, totals, secondSlot)
	} else {
		s.slot = append(s.slot[:0], totals...)
	}
	if s.how == bySubtracting {
		return s.slot
	}
	s.state.Clear(s.slot)
	s.to, s.from = s.to[:0], s.from[:0]
	for i, group := range groups {
		first := c.first(group)
		switch {
		case s.how == byRemerging:
			for cell := first; cell != 0; cell = c.next[cell] {
				s.pair(s.slot[i], cell)
			}
		case first != 0 && c.inFront[first]:
			s.pair(s.slot[i], secondSlot(first))
			s.pair(s.slot[i], ownSlot(totals[i]))
		default:
			s.slot[i] = ownSlot(totals[i])
		}
	}
	s.state.Merge(s.to, s.from)
	return s.slot
}

// chains lists each group's cells in the window, oldest first. Cell 0 ends a list.
type chains struct {
	chained bool         // whether any slider needs them
	chain   queue[*pane] // the panes in the window
	front   int          // how many of those are the front
	ends    []chainEnds  // by group
	next    []int32      // by cell
	inFront []bool       // by cell
}

type chainEnds struct{ first, last int32 }

func (c *chains) first(group int32) int32 {
	if int(group) < len(c.ends) {
		return c.ends[group].first
	}
	return 0
}

func (c *chains) link(p *pane, cells, groups int) {
	c.next, c.inFront, c.ends = batch.Extend(c.next, cells), batch.Extend(c.inFront, cells), batch.Extend(c.ends, groups)
	c.chain.push(p)
	for i, cell := range p.cells {
		ends := &c.ends[p.groups[i]]
		if ends.first == 0 {
			ends.first = cell
		} else {
			c.next[ends.last] = cell
		}
		ends.last, c.next[cell], c.inFront[cell] = cell, 0, false
	}
}

// unlink takes out the oldest pane.
func (c *chains) unlink(sliders []*slider) {
	p := c.chain.pop()
	c.front = max(c.front-1, 0)
	for i, cell := range p.cells {
		c.ends[p.groups[i]].first = c.next[cell]
	}
	for _, s := range sliders {
		s.clearSeconds(p.cells)
	}
}

func (c *chains) flipDue() bool { return c.front == 0 }

// flip makes the back the front, given the totals of all the groups in the window.
func (c *chains) flip(sliders []*slider, totals []int32) {
	panes := c.chain.all()
	c.front = len(panes)
	for _, s := range sliders {
		if s.how != byTwoStacks {
			continue
		}
		s.state.Clear(s.own(&s.to, totals))
		for i := len(panes) - 1; i > 0; i-- { // the first is about to leave
			s.to, s.from = s.to[:0], s.from[:0]
			for _, cell := range panes[i].cells {
				c.inFront[cell] = true
				if s.pair(secondSlot(cell), ownSlot(cell)); c.next[cell] != 0 {
					s.pair(secondSlot(cell), secondSlot(c.next[cell]))
				}
			}
			s.state.Merge(s.to, s.from)
		}
	}
}
