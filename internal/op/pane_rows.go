package op

import (
	"cmp"
	"slices"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/plan"
)

// paneRows is the content of a window that keeps its rows. A cell is one row.
type paneRows struct {
	mode   plan.Mode
	signed bool
	sortBy int // a column by which to order each pane as it enters, or -1
	out    *sender

	pool    *pool
	signs   []int64 // by cell, if signed
	ids     []int32
	rows    []int32 // to be sent
	diff    []int64
	dropped []int32 // to be freed once those are sent
}

func newPaneRows(env *Env, in *plan.Node, mode plan.Mode, next Operator) *paneRows {
	types := plan.Types(in.Cols)
	return &paneRows{mode: mode, signed: in.Flow.Mode == plan.Changes, sortBy: -1, out: newSender(env, types, next), pool: newPool(types)}
}

func (c *paneRows) lane() contentLane { return &paneRowsLane{c: c} }

type paneRowsLane struct {
	c *paneRows
	b *batch.Batch
}

func (l *paneRowsLane) prepare(b *batch.Batch) { l.b = b }

func (l *paneRowsLane) commit(runs []run) error {
	c := l.c
	c.ids = c.pool.add(c.ids, l.b)
	if c.signed {
		c.signs = batch.Extend(c.signs, c.pool.Len)
		for i, id := range c.ids {
			c.signs[id] = l.b.DiffAt(i)
		}
	}
	from := 0
	for _, r := range runs {
		r.pane.cells, from = append(r.pane.cells, c.ids[from:r.end]...), r.end
	}
	return nil
}

func (c *paneRows) enter(p *pane) {
	if c.sortBy >= 0 {
		times := c.pool.Cols[c.sortBy].Ints
		slices.SortStableFunc(p.cells, func(a, b int32) int { return cmp.Compare(times[a], times[b]) })
	}
	c.change(p, 1)
}

func (c *paneRows) leave(p *pane) {
	if c.mode == plan.Changes {
		c.change(p, -1)
	}
}

func (c *paneRows) change(p *pane, sign int64) {
	if c.mode == plan.Snapshots {
		return
	}
	if c.rows = append(c.rows, p.cells...); c.mode == plan.Appends {
		return
	}
	for _, cell := range p.cells {
		if c.signed {
			c.diff = append(c.diff, sign*c.signs[cell])
		} else {
			c.diff = append(c.diff, sign)
		}
	}
}

func (c *paneRows) empty(inside []*pane) {
	for _, p := range inside {
		c.leave(p)
	}
}

func (c *paneRows) absorbs() bool { return c.mode == plan.Appends }

func (c *paneRows) fold(into, p *pane) {
	if len(into.cells) < len(p.cells) {
		into.cells, p.cells = p.cells, into.cells
	}
	into.cells, p.cells = append(into.cells, p.cells...), p.cells[:0]
}

func (c *paneRows) drop(p *pane) { c.dropped = append(c.dropped, p.cells...) }

func (c *paneRows) end(step Step, inside []*pane) error {
	if c.mode == plan.Snapshots && step.Refresh {
		for _, p := range inside {
			c.rows = append(c.rows, p.cells...)
		}
	}
	err := c.out.sendRows(&c.pool.Batch, c.rows, c.diff)
	c.pool.remove(c.dropped)
	c.rows, c.diff, c.dropped = c.rows[:0], c.diff[:0], c.dropped[:0]
	return c.out.End(step, err)
}

func (c *paneRows) size() (bytes, cells int) {
	return c.pool.bytes() + 4*c.pool.Len + 8*cap(c.signs), c.pool.Len
}
