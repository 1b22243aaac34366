package op

import (
	"slices"

	"github.com/riffledb/riffle/internal/agg"
	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/plan"
)

// results sends the rows of groups: all of them, or how they have changed.
type results struct {
	g     *groups
	out   *Outlet
	views perWorker[resultView]
	read  [][]int32 // by call: the slot of each group being sent
	// scalars has the state of each call, or nil for one that returns rows.
	scalars []agg.Scalar
	expands bool

	// The rest is for sending changes.
	tracking bool
	touched  idSet        // the groups that may have changed
	last     *batch.Batch // by group: the keys, and the results as last sent
	shown    []bool       // by group: whether it has been sent
	old, new []int32
	changed  []int32
	change   *batch.Batch
}

type resultView struct {
	*batch.Batch
	wide  batch.Batch // a group's row beside the rows that one call gives
	spare *batch.Batch
	zeros []int32
}

// slotsOf returns the slot of a call's state that holds each group's result. The
// slice must stay valid until it is called for that call again.
type slotsOf func(call int, groups []int32) []int32

func newResults(g *groups, n *plan.Node, next Operator) *results {
	types := plan.Types(g.Keys)
	for _, c := range g.Calls {
		if !c.Expands() {
			types = append(types, c.Type)
		}
	}
	r := &results{g: g, out: NewOutlet(g.env, next), read: make([][]int32, len(g.Calls)), tracking: n.Flow.Mode == plan.Changes}
	for call, state := range g.states {
		var scalar agg.Scalar
		if g.Calls[call].Expands() {
			r.expands = true
		} else {
			scalar = state.(agg.Scalar)
		}
		r.scalars = append(r.scalars, scalar)
	}
	r.views = newPerWorker(g.env, func() *resultView { return &resultView{Batch: batch.New(types), spare: batch.New(types)} })
	r.last, r.change = batch.New(types), batch.New(types)
	copy(r.last.Cols, g.keys.Cols)
	return r
}

func (r *results) bytes() int {
	return batch.BytesOf(r.last.Cols[len(r.g.Keys):]) + cap(r.shown) + 5*cap(r.touched.ids)
}

func (r *results) touch(group int32) {
	if r.tracking {
		r.touched.add(group)
	}
}

func (r *results) isShown(group int32) bool { return int(group) < len(r.shown) && r.shown[group] }

func (r *results) locate(groups []int32, slots slotsOf) {
	for call := range r.read {
		r.read[call] = slots(call, groups)
	}
}

// rows fills view with the keys and the single-valued results of the i'th batch of groups.
func (r *results) rows(view *batch.Batch, groups []int32, i int) error {
	groups = part(groups, i)
	view.Len = len(groups)
	for k, key := range r.g.keys.Cols {
		view.Cols[k].Gather(key, groups)
	}
	cols := view.Cols[len(r.g.Keys):]
	for call, state := range r.scalars {
		if state == nil {
			continue
		}
		if err := state.Result(cols[0], part(r.read[call], i)); err != nil {
			return err
		}
		cols = cols[1:]
	}
	return nil
}

// sendWhole sends the rows of the groups.
func (r *results) sendWhole(groups []int32, slots slotsOf) error {
	r.locate(groups, slots)
	switch view := r.views.get(0).Batch; {
	case r.expands:
		return r.sendExpanded(groups)
	case len(groups) == 0:
		return nil
	case len(groups) <= batch.Size: // with no closure to allocate, as there may be a refresh for each row
		if err := r.rows(view, groups, 0); err != nil {
			return err
		}
		return r.out.Send(view)
	}
	return r.out.SendEach(batches(len(groups)), func(worker, i int) (*batch.Batch, error) {
		view := r.views.get(worker).Batch
		return view, r.rows(view, groups, i)
	})
}

// sendExpanded sends, for each group, the rows that one call gives, each beside
// the group's other columns.
func (r *results) sendExpanded(groups []int32) error {
	call := slices.IndexFunc(r.g.Calls, (*plan.Summary).Expands)
	at, send, own := len(r.g.Keys)+call, r.out.Unordered(), r.views.get(0).Batch
	var row int32
	emit := func(worker int, rows *batch.Batch) error {
		view := r.views.get(worker)
		view.zeros = fill(view.zeros, rows.Len, row)
		view.spare.Gather(own, view.zeros)
		wide := &view.wide
		wide.Len = rows.Len
		wide.Cols = append(append(append(wide.Cols[:0], view.spare.Cols[:at]...), rows.Cols...), view.spare.Cols[at:]...)
		return send(worker, wide)
	}
	table := r.g.states[call].(agg.Table)
	for i := range batches(len(groups)) {
		if err := r.rows(own, groups, i); err != nil {
			return err
		}
		for j, slot := range part(r.read[call], i) {
			row = int32(j)
			if err := table.Rows(r.g.env.Context, slot, r.g.env.Workers, emit); err != nil {
				return err
			}
		}
	}
	return nil
}

// sendChanges retracts the rows of the dead groups, and replaces those of the
// live ones whose results differ from what was last sent.
func (r *results) sendChanges(live, dead []int32, slots slotsOf) error {
	keys := len(r.g.Keys)
	r.shown = batch.Extend(r.shown, r.g.keys.Cap())
	for _, c := range r.last.Cols[keys:] {
		c.Grow(len(r.shown))
	}
	r.old = r.old[:0]
	for _, group := range dead {
		if r.shown[group] {
			r.shown[group], r.old = false, append(r.old, group)
		}
	}
	if err := r.sendSigned(r.last, r.old, -1); err != nil {
		return err
	}
	r.locate(live, slots)
	view := r.views.get(0).Batch
	for i := range batches(len(live)) {
		if err := r.rows(view, live, i); err != nil {
			return err
		}
		r.compare(view, part(live, i))
		if err := r.sendSigned(r.last, r.old, -1); err != nil {
			return err
		}
		for k, c := range r.last.Cols[keys:] {
			c.Put(r.changed, view.Cols[keys+k], r.new)
		}
		if err := r.sendSigned(view, r.new, 1); err != nil {
			return err
		}
	}
	return nil
}

// compare finds the rows of view that are new, their groups, and which of those
// groups have a row to retract.
func (r *results) compare(view *batch.Batch, groups []int32) {
	r.old, r.new, r.changed = r.old[:0], r.new[:0], r.changed[:0]
	for row, group := range groups {
		same := r.shown[group]
		for k := len(r.g.Keys); same && k < len(view.Cols); k++ {
			same = batch.Compare(r.last.Cols[k], int(group), view.Cols[k], row) == 0
		}
		if same {
			continue
		}
		if r.shown[group] {
			r.old = append(r.old, group)
		}
		r.shown[group], r.new, r.changed = true, append(r.new, int32(row)), append(r.changed, group)
	}
}

func (r *results) sendSigned(src *batch.Batch, rows []int32, sign int64) error {
	if len(rows) == 0 {
		return nil
	}
	r.change.Gather(src, rows)
	r.change.Diff = fill(r.change.Diff, len(rows), sign)
	return r.out.Send(r.change)
}
