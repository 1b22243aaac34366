package op

import (
	"math/bits"
	"slices"

	"github.com/riffledb/riffle/internal/agg"
	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/expr"
	"github.com/riffledb/riffle/internal/plan"
	"github.com/riffledb/riffle/internal/window"
)

// Bundle summarises rows once for several aggregations; see plan.Bundle. It holds the
// summaries until a member may refresh, or until Flush.
//
// It is only a short cut. A batch with a row that a member might set aside or fail on goes
// the long way, to each member by itself, as do all for a while if few rows share a cell.
type Bundle struct {
	*plan.Bundle
	long     Operator
	tee      *Tee      // within long
	dispatch *dispatch // long itself, or nil
	members  []absorber
	leasts   []uint64 // by member, and then the greatest value, up to a power of two

	cells    *groups
	earliest int64 // the start of the earliest stretch held
	spared   int   // the additions that the members would have made for the rows held
	wasted   bool  // it has done more work than it spared
	detour   int   // how many more steps go the long way

	// Flush merges the cells into totals by key and stretch, one band after another.
	totals     *batch.Keys
	keys, view *batch.Batch
	hashes     []uint64
	ids, bands []int32
	piles
	offer summaries
}

// absorber is an aggregation that can take summaries in place of rows.
type absorber interface {
	// earliest returns the least time of a row that it would not set aside.
	earliest() int64
	absorb(*summaries)
}

// summaries are those of some groups, each in one stretch of time.
type summaries struct {
	keys   []*batch.Vector
	hashes []uint64
	times  []int64
	states []agg.State // by call of the aggregation that takes them
	slots  []int32
}

// NewBundle returns the operator that feeds the consumers of b's links, and the operators of its members.
func NewBundle(env *Env, b *plan.Bundle, consumers, members []Operator) *Bundle {
	g := b.Partial.Op.(*plan.Aggregate)
	types := plan.Types(g.Keys[:len(g.Keys)-1])
	o := &Bundle{Bundle: b, cells: newGroups(env, b.Partial, g, Discard{}), earliest: window.Never,
		totals: batch.NewKeys(types), keys: batch.New(types), view: batch.New(types)}
	if b.Dispatch != nil {
		o.dispatch = newDispatch(b.Dispatch, consumers)
		o.long, o.tee = o.dispatch, &o.dispatch.Tee
	} else {
		o.tee = NewTee(consumers)
		o.long = o.tee
	}
	o.leasts = fill(o.leasts, 1<<bits.Len(uint(len(members))), ^uint64(0))
	for i, m := range members {
		o.members, o.leasts[i] = append(o.members, m.(absorber)), b.Members[i].Least
	}
	return o
}

// Lane implements Operator.
func (o *Bundle) Lane() Lane {
	layout, exprs := o.Rows.Layout(), slices.Clone(o.Exprs)
	for _, e := range []*expr.Expr{o.At, o.Operand} {
		if e != nil {
			exprs = append(exprs, e)
		}
	}
	return &bundleLane{o: o, long: o.long.Lane(), filter: expr.CompileFilter(o.Cond, layout), program: expr.Compile(exprs, layout),
		passed: batch.New(plan.Types(o.Rows.Cols)), wanted: batch.New(plan.Types(o.Partial.In[0].Cols)), in: o.cells.newInput(),
		starts: batch.NewVector(batch.Timestamp.Type()), bands: batch.NewVector(batch.Int.Type())}
}

type bundleLane struct {
	o       *Bundle
	long    Lane
	filter  *expr.Filter
	program *expr.Program

	b, passed     *batch.Batch
	short         bool
	wide          batch.Batch
	starts, bands *batch.Vector
	earliest      int64
	spared        int
	in            *grouped
	wanted        *batch.Batch // those rows of wide that have a member's value
	hashes        []uint64
	ids, rows     []int32
}

func (l *bundleLane) Prepare(b *batch.Batch) error {
	if l.b = b; l.o.detour > 0 {
		return l.long.Prepare(b)
	}
	l.short = l.shorten(b)
	return nil
}

// shorten makes a batch ready to be added to the cells, if it can be.
func (l *bundleLane) shorten(b *batch.Batch) bool {
	rows, err := l.filter.Select(b)
	if err != nil {
		return false
	}
	if len(rows) < b.Len {
		l.passed.Gather(b, rows)
		b = l.passed
	}
	cols, err := l.program.Eval(b)
	if err != nil { // perhaps in a row that no member takes
		return false
	}
	l.starts.Reset(b.Len)
	l.bands.Reset(b.Len)
	if l.earliest = window.Never; l.o.At == nil {
		clear(l.starts.Ints)
	} else if !l.findStretches(cols[len(l.o.Exprs)]) {
		return false
	}
	wide := &l.wide
	wide.Len, wide.Cols = b.Len, append(append(wide.Cols[:0], cols[:len(l.o.Exprs)]...), l.starts, l.bands)
	switch {
	case l.o.Operand == nil:
		fill(l.bands.Ints, b.Len, int64(len(l.o.members)))
		l.spared = b.Len * len(l.o.members)
	case l.o.dispatch == nil:
		l.findBands(cols[len(cols)-1])
	default:
		if l.findValues(cols[len(cols)-1:]); len(l.rows) < b.Len {
			l.wanted.Gather(wide, l.rows)
			wide = l.wanted
		}
	}
	l.in.prepare(wide)
	return true
}

// findValues sets the bands, and lists the rows that have one.
func (l *bundleLane) findValues(operand []*batch.Vector) {
	l.hashes = batch.Hash(l.hashes, operand, l.wide.Len)
	l.ids, l.rows = l.o.dispatch.values.Find(l.ids, operand, l.hashes), l.rows[:0]
	for row, id := range l.ids {
		if l.bands.Ints[row] = int64(id + 1); id >= 0 {
			l.rows = append(l.rows, int32(row))
		}
	}
	l.spared = len(l.rows)
}

func (l *bundleLane) findStretches(times *batch.Vector) bool {
	grid := window.Grid{Length: window.Length{Units: l.o.Grain}}
	from, to := window.Never, window.Dawn
	for row, t := range times.Ints {
		if t < from || t >= to {
			from = grid.Floor(t)
			to, l.earliest = from+l.o.Grain, min(l.earliest, from)
		}
		l.starts.Ints[row] = from
	}
	return !slices.Contains(times.Nulls, true)
}

// findBands searches the thresholds without a branch, since rows come in no order.
func (l *bundleLane) findBands(operand *batch.Vector) {
	leasts, members := l.o.leasts, uint64(len(l.o.members))
	l.spared = l.b.Len * len(l.o.members) / testsPerAddition
	for row := range l.bands.Ints {
		x, band := operand.Prefix(row, 0, l.o.Falling), uint64(0)
		for half := uint64(len(leasts) / 2); half > 0; half /= 2 {
			_, below := bits.Sub64(x, leasts[band+half-1], 0)
			band += half & (below - 1)
		}
		band = min(band, members)
		l.bands.Ints[row], l.spared = int64(band), l.spared+int(band)
	}
}

// testsPerAddition is about how many rows can be filtered in the time that one is added.
const testsPerAddition = 8

// mostCells is how many cells a bundle holds before it hands them on.
const mostCells = 1 << 17

func (l *bundleLane) Commit() error {
	o := l.o
	if o.detour > 0 {
		return l.long.Commit()
	}
	if !l.short || slices.ContainsFunc(o.members, func(m absorber) bool { return l.earliest < m.earliest() }) {
		if err := l.long.Prepare(l.b); err != nil {
			return err
		}
		return l.long.Commit()
	}
	ids := o.cells.find(l.in)
	for _, state := range o.cells.states {
		state.Grow(o.cells.keys.Cap())
	}
	o.earliest, o.spared = min(o.earliest, l.earliest), o.spared+l.spared
	if err := o.cells.add(l.in, ids, ownSlots); err != nil || o.cells.keys.Cap() < mostCells {
		return err
	}
	o.Flush()
	return nil
}

// End implements Operator. A window's refresh that is due holds no row of a stretch that
// the clock has yet to pass.
func (o *Bundle) End(step Step) error {
	o.detour = max(o.detour-1, 0)
	if step.Last || o.At == nil && step.Refresh || o.earliest != window.Never && step.Clock >= o.earliest+o.Grain {
		o.Flush()
	}
	if o.wasted {
		o.Flush()
		o.detour, o.wasted = longWay, false
	}
	return o.long.End(step)
}

// longWay is for how many steps a bundle stands aside once it has saved no work.
const longWay = 32

// Flush hands the members all that the bundle holds.
func (o *Bundle) Flush() {
	cells, keys := o.cells.keys.Cap(), o.cells.keys.Cols
	if cells == 0 {
		return
	}
	o.bands = batch.Sized(o.bands, cells)
	for cell, band := range keys[len(keys)-1].Ints {
		o.bands[cell] = int32(band - 1)
	}
	order := o.deal(o.bands, len(o.members))
	work := cells
	for i := len(o.members) - 1; i >= 0; i-- {
		band := i
		if o.dispatch != nil {
			band = int(o.dispatch.wanted[o.Members[i].Link])
			o.clearTotals(cells)
		}
		if some := order[o.starts[band]:o.starts[band+1]]; len(some) > 0 {
			o.accumulate(some, cells)
		}
		if work += o.totals.Len(); o.totals.Len() == 0 || o.tee.branches[o.Members[i].Link].done {
			continue
		}
		o.offer.states = o.offer.states[:0]
		for _, call := range o.Members[i].Calls {
			o.offer.states = append(o.offer.states, o.cells.states[call])
		}
		o.members[i].absorb(&o.offer)
	}
	o.clearTotals(cells)
	o.clear(0, cells)
	o.wasted = work > max(o.spared*2/3, batch.Size)
	o.cells.keys.Reset()
	o.earliest, o.spared = window.Never, 0
}

func (o *Bundle) clear(from, to int) {
	o.ids = batch.Iota(o.ids, from, to)
	for _, state := range o.cells.states {
		state.Clear(o.ids)
	}
}

func (o *Bundle) clearTotals(base int) {
	o.clear(base, base+o.totals.Len())
	o.totals.Reset()
	o.offer.hashes = o.offer.hashes[:0]
}

// accumulate merges some cells into the totals, whose slots are from base on, and offers those.
func (o *Bundle) accumulate(cells []int32, base int) {
	o.keys.Gather(&batch.Batch{Cols: o.cells.keys.Cols}, cells)
	o.hashes = batch.Hash(o.hashes, o.keys.Cols, len(cells))
	o.ids = o.totals.Insert(o.ids, o.keys.Cols, o.hashes)
	for i := range o.ids {
		o.ids[i] += int32(base)
	}
	n, last := o.totals.Len(), len(o.totals.Cols)-1
	for _, state := range o.cells.states {
		state.Grow(base + n)
		state.Merge(o.ids, cells)
	}
	if known := len(o.offer.hashes); n > known {
		o.view.Slice(&batch.Batch{Cols: o.totals.Cols}, known, n)
		o.hashes = batch.Hash(o.hashes, o.view.Cols[:last], n-known)
		o.offer.hashes, o.offer.slots = append(o.offer.hashes, o.hashes...), batch.Iota(o.offer.slots, base, base+n)
		o.offer.keys, o.offer.times = o.totals.Cols[:last], o.totals.Cols[last].Ints
	}
}

// absorb merges summaries into the slots that slots gives for places.
func (g *groups) absorb(s *summaries, places []int32, slots slotsOf) {
	for call, state := range g.states {
		state.(agg.Absorber).Absorb(slots(call, places), s.states[call], s.slots)
	}
}

func (*aggregator) earliest() int64 { return window.Dawn }

func (a *aggregator) absorb(s *summaries) {
	a.ids = a.keys.Insert(a.ids, s.keys, s.hashes)
	a.grow()
	a.groups.absorb(s, a.ids, ownSlots)
	for _, id := range a.ids {
		a.touch(id)
	}
}

func (w *paned) earliest() int64 { return w.floor }

func (w *paned) absorb(s *summaries) {
	runs, c := w.assign(nil, s.times), w.content.(*paneSummaries)
	c.ids = c.keys.Insert(c.ids, s.keys, s.hashes)
	c.absorb(s, c.cellsOf(c.ids, runs), c.slotsOfCells)
}
