package op

import (
	"slices"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/plan"
	"github.com/riffledb/riffle/internal/window"
)

// paneSummaries is the content of a window that keeps summaries and no rows. A
// cell is one group within one pane, or a group's total over the window. A row
// is added to one cell only, and a slide costs the panes that enter and leave.
type paneSummaries struct {
	*groups
	// single is set where the window never holds two panes, so that a group's
	// total is simply its cell. landmark is set where panes only leave all at once.
	single, landmark bool
	sliders          []*slider

	latest  []latestCell // by group
	info    []groupInfo  // by group
	members []int32      // the groups in the window

	cells   int     // how many have been made
	free    []int32 // cells to reuse
	weights []int64 // by cell, if the input is signed: its number of rows
	chains          // for the sliders that cannot subtract

	rowCells, totals, released, unused, live, dead []int32
}

// latestCell remembers the cell of a group that was last added to.
type latestCell struct {
	pane int64
	cell int32
}

type groupInfo struct {
	newest int64 // the greatest seq of a pane in which it has had a cell
	refs   int32 // its cells in panes, and 1 for being a member, and 1 for being shown
	inside int32 // its cells in the window
	total  int32 // a cell, while it is a member
	member int32 // its position in members, plus 1
}

func newPaneSummaries(env *Env, n *plan.Node, g *plan.Aggregate, next Operator) *paneSummaries {
	w := g.Window
	c := &paneSummaries{groups: newGroups(env, n, g, next), single: w.Disjoint()}
	c.landmark = !c.single && w.Shape.Kind == window.Landmark
	for i, state := range c.states {
		s := newSlider(state, g.Calls[i].Unbounded, !c.single && !c.landmark)
		c.sliders, c.chained = append(c.sliders, s), c.chained || s.how != bySubtracting
	}
	c.growGroups()
	for total := range g.Totals {
		c.info[total].refs++ // for ever
	}
	c.newCell() // cell 0 stays empty: it is the total of a group that is not in the window
	c.growCells()
	c.keepCalls(func(call int) int { return c.sliders[call].slots(c.cells) })
	return c
}

func (c *paneSummaries) growGroups() {
	c.latest, c.info = batch.Extend(c.latest, c.keys.Cap()), batch.Extend(c.info, c.keys.Cap())
}

func (c *paneSummaries) growCells() {
	for _, s := range c.sliders {
		s.grow(c.cells)
	}
	for _, s := range c.sieves {
		s.grow(c.cells)
	}
	if c.Signed {
		c.weights = batch.Extend(c.weights, c.cells)
	}
}

// newCell returns an empty cell; growCells must follow before it is used.
func (c *paneSummaries) newCell() int32 {
	if last := len(c.free) - 1; last >= 0 {
		cell := c.free[last]
		c.free = c.free[:last]
		return cell
	}
	c.cells++
	return int32(c.cells - 1)
}

func (c *paneSummaries) freeCells(cells []int32) {
	for _, s := range c.sliders {
		s.clear(cells)
	}
	for _, s := range c.sieves {
		s.clear(cells)
	}
	if c.Signed {
		for _, cell := range cells {
			c.weights[cell] = 0
		}
	}
	c.free = append(c.free, cells...)
}

// cellOf returns a group's cell in a pane, making it if need be.
func (c *paneSummaries) cellOf(p *pane, group int32) int32 {
	info, cell := &c.info[group], int32(-1)
	if info.newest >= p.seq {
		cell = p.find(group)
	}
	if cell < 0 {
		cell = c.newCell()
		p.cells, p.groups = append(batch.Reserve(p.cells, 1), cell), append(batch.Reserve(p.groups, 1), group)
		info.newest = max(info.newest, p.seq)
		info.refs++
	}
	c.latest[group] = latestCell{p.seq, cell}
	return cell
}

func (c *paneSummaries) lane() contentLane { return &summaryLane{c: c, in: c.newInput()} }

type summaryLane struct {
	c  *paneSummaries
	in *grouped
}

func (l *summaryLane) prepare(b *batch.Batch) { l.in.prepare(b) }

// cellsOf returns the cell of each row, given its group, valid until the next call.
func (c *paneSummaries) cellsOf(ids []int32, runs []run) []int32 {
	c.growGroups()
	c.rowCells = batch.Sized(c.rowCells, len(ids))
	cells, row := c.rowCells, 0
	for _, r := range runs {
		for seq := r.pane.seq; row < r.end; row++ {
			if latest := c.latest[ids[row]]; latest.pane == seq {
				cells[row] = latest.cell
			} else {
				cells[row] = c.cellOf(r.pane, ids[row])
			}
		}
	}
	c.growCells()
	return cells
}

func (l *summaryLane) commit(runs []run) error {
	c := l.c
	cells := c.cellsOf(c.find(l.in), runs)
	if c.Signed {
		for i, cell := range cells {
			c.weights[cell] += l.in.b.DiffAt(i)
		}
	}
	return c.add(l.in, cells, c.slotsOfCells)
}

func (c *paneSummaries) slotsOfCells(call int, cells []int32) []int32 {
	s := c.sliders[call]
	return s.own(&s.to, cells)
}

func (c *paneSummaries) enter(p *pane) {
	c.totals = batch.Sized(c.totals, len(p.groups))
	for i, group := range p.groups {
		info := &c.info[group]
		if info.inside++; info.member == 0 {
			c.members = append(c.members, group)
			info.member, info.total = int32(len(c.members)), p.cells[i]
			if info.refs++; !c.single {
				info.total = c.newCell()
			}
		}
		c.totals[i] = info.total
		c.touch(group)
	}
	if c.single {
		return
	}
	c.growCells()
	c.merge(c.totals, p.cells)
	if c.chained {
		c.link(p, c.cells, len(c.info))
	}
}

func (c *paneSummaries) merge(to, from []int32) {
	for _, s := range c.sliders {
		s.merge(to, from)
	}
	c.weigh(to, from, 1)
}

func (c *paneSummaries) weigh(to, from []int32, sign int64) {
	if c.Signed {
		for i, cell := range from {
			c.weights[to[i]] += sign * c.weights[cell]
		}
	}
}

// totalsOf returns the total of each group, valid until the next call.
func (c *paneSummaries) totalsOf(groups []int32) []int32 {
	c.totals = batch.Sized(c.totals, len(groups))
	for i, group := range groups {
		c.totals[i] = c.info[group].total
	}
	return c.totals
}

func (c *paneSummaries) leave(p *pane) {
	if c.chained {
		if c.flipDue() {
			c.flip(c.sliders, c.totalsOf(c.members))
		}
		c.unlink(c.sliders)
	}
	if !c.single {
		totals := c.totalsOf(p.groups)
		for _, s := range c.sliders {
			s.subtract(totals, p.cells)
		}
		c.weigh(totals, p.cells, -1)
	}
	for _, group := range p.groups {
		c.touch(group)
		if c.info[group].inside--; c.info[group].inside == 0 {
			c.dismiss(group)
		}
	}
	c.sweep()
}

func (c *paneSummaries) empty([]*pane) {
	for c.chain.len() > 0 {
		c.unlink(c.sliders)
	}
	for len(c.members) > 0 {
		group := c.members[len(c.members)-1]
		c.touch(group)
		c.dismiss(group)
	}
	c.sweep()
}

// dismiss takes a group out of the window; sweep must follow.
func (c *paneSummaries) dismiss(group int32) {
	info, last := &c.info[group], len(c.members)-1
	moved := c.members[last]
	c.members[info.member-1], c.info[moved].member = moved, info.member
	if c.members = c.members[:last]; !c.single {
		c.unused = append(c.unused, info.total)
	}
	info.member, info.inside, info.total = 0, 0, 0
	c.release(group)
}

// release gives up one reference to a group; sweep must follow.
func (c *paneSummaries) release(group int32) {
	if c.info[group].refs--; c.info[group].refs == 0 {
		c.info[group], c.latest[group] = groupInfo{}, latestCell{}
		c.released = append(c.released, group)
	}
}

func (c *paneSummaries) sweep() {
	if len(c.unused) > 0 {
		c.freeCells(c.unused)
	}
	if len(c.released) > 0 {
		c.keys.Delete(c.released)
	}
	c.unused, c.released = c.unused[:0], c.released[:0]
}

func (c *paneSummaries) absorbs() bool { return c.landmark }

func (c *paneSummaries) fold(into, p *pane) {
	c.totals = batch.Sized(c.totals, len(p.groups))
	for i, group := range p.groups {
		c.totals[i] = c.cellOf(into, group)
	}
	c.growCells()
	c.merge(c.totals, p.cells)
}

func (c *paneSummaries) drop(p *pane) {
	c.freeCells(p.cells)
	for _, group := range p.groups {
		c.release(group)
	}
	c.sweep()
}

// present reports whether a group has a row in the result.
func (c *paneSummaries) present(group int32) bool {
	info := &c.info[group]
	return c.isTotal(group) || info.member != 0 && (!c.Signed || c.weights[info.total] != 0)
}

func (c *paneSummaries) end(step Step, _ []*pane) (err error) {
	switch {
	case !step.Refresh:
	case c.tracking:
		err = c.sendTouched()
	case c.Signed || len(c.Totals) > 0:
		c.live = slices.DeleteFunc(append(c.live[:0], c.members...), func(g int32) bool { return c.isTotal(g) || !c.present(g) })
		for total := range c.Totals {
			c.live = append(c.live, int32(total))
		}
		err = c.sendWhole(c.live, c.slotsOf)
	default:
		err = c.sendWhole(c.members, c.slotsOf)
	}
	return c.out.End(step, err)
}

// sendTouched sends changes. A group keeps its id for as long as it is shown,
// since its keys are needed to retract it.
func (c *paneSummaries) sendTouched() error {
	c.live, c.dead = c.live[:0], c.dead[:0]
	for _, group := range c.touched.ids {
		switch shown := c.isShown(group); {
		case c.present(group):
			if c.live = append(c.live, group); !shown {
				c.info[group].refs++
			}
		case shown:
			c.dead = append(c.dead, group)
			c.release(group)
		}
	}
	c.touched.clear()
	defer c.sweep()
	return c.sendChanges(c.live, c.dead, c.slotsOf)
}

func (c *paneSummaries) slotsOf(call int, groups []int32) []int32 {
	return c.sliders[call].read(groups, c.totalsOf(groups), &c.chains)
}

func (c *paneSummaries) size() (bytes, cells int) {
	return c.bytes() + 40*cap(c.info) + 8*c.cells + 4*cap(c.free) + 8*cap(c.weights) + 5*cap(c.next), c.cells
}
