package op

import (
	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/plan"
	"github.com/riffledb/riffle/internal/window"
)

// keeper is the second half of a per-key or mixed window. It takes each row once,
// as the schedule lets it in, and holds it until newer rows push it out.
type keeper struct {
	*plan.Window
	whole  bool // it sends snapshots, and not changes
	out    *sender
	keyAt  []int
	timeAt int // or -1, if rows are as new as their arrival
	pool   *pool

	keys       *batch.Keys
	lists      []keptList // by key, oldest first
	next, prev []int32    // by row
	byTime     agenda[int32]
	newest     int64
	first      int64

	entered idSet   // since the last refresh or, for snapshots, ever
	gone    []bool  // by row: it entered and left since then
	left    []int32 // the rows to retract
	unseen  int     // how many are gone

	view         *batch.Batch
	ids, keyIDs  []int32
	rows, unused []int32
	diff         []int64
}

type keptList struct {
	first, last int32
	n           int32
	coming      int32 // its rows in the batch being added
}

// keeping returns the content of a per-key or mixed window.
func keeping(env *Env, n *plan.Node, w *plan.Window, next Operator) content {
	k := newKeeper(env, n, w, next)
	if d := w.Domain; d.ByRows && d.Continuous && d.Pace == plan.AtEnd {
		return conduit{k}
	}
	c := newPaneRows(env, n.In[0], plan.Appends, k)
	if !w.Domain.ByRows {
		c.sortBy = n.In[0].Position(w.At)
	}
	return c
}

func newKeeper(env *Env, n *plan.Node, w *plan.Window, next Operator) Operator {
	in, types := n.In[0], plan.Types(n.In[0].Cols)
	k := &keeper{Window: w, whole: n.Flow.Mode == plan.Snapshots, out: newSender(env, types, next), keyAt: in.Positions(w.Per), timeAt: in.Position(w.Time()),
		pool: newPool(types), view: batch.New(types),
		keys: batch.NewKeys(plan.Types(w.Per)), newest: window.Dawn / 2, first: window.Never}
	env.Keep(k)
	env.Memory.Open(w.String(), "keep fewer rows, or use fewer keys", func() int {
		return k.pool.bytes() + k.keys.Bytes() + 16*cap(k.lists) + 14*cap(k.next) + 16*k.byTime.len()
	})
	return k
}

func (k *keeper) Lane() Lane { return &keyedLane{keyed{at: k.keyAt}, k.add} }

func (k *keeper) add(in *keyed) error {
	b := in.b
	if k.Keep.Rows > 0 {
		b = k.findKeys(in)
	}
	k.ids = k.pool.add(k.ids, b)
	n := k.pool.Len
	k.next, k.prev, k.gone = batch.Extend(k.next, n), batch.Extend(k.prev, n), batch.Extend(k.gone, n)
	for _, id := range k.ids {
		k.entered.add(id)
	}
	if k.Keep.Rows == 0 {
		k.addBySpan()
	} else {
		k.addByCount()
	}
	if 2*k.unseen > len(k.entered.ids) {
		k.dropUnseen()
	}
	return nil
}

func (k *keeper) time(row int32) int64 { return k.pool.Cols[k.timeAt].Ints[row] }

func (k *keeper) addBySpan() {
	for _, row := range k.ids {
		k.newest = max(k.newest, k.time(row))
		k.byTime.push(k.time(row), row)
	}
	for k.byTime.len() > 0 && k.byTime.first().at < k.Keep.Span.Start(k.newest+1) {
		k.evict(k.byTime.pop())
	}
}

// findKeys sets keyIDs. It returns the batch without the rows that later ones in it would
// push out at once, to save copying them.
func (k *keeper) findKeys(in *keyed) *batch.Batch {
	b := in.b
	k.keyIDs = k.keys.Insert(k.keyIDs, in.cols, in.hashes)
	k.lists = batch.Extend(k.lists, k.keys.Cap())
	if k.timeAt >= 0 {
		return b
	}
	for _, key := range k.keyIDs {
		k.lists[key].coming++
	}
	k.rows = k.rows[:0]
	for row, key := range k.keyIDs {
		if k.lists[key].coming--; int64(k.lists[key].coming) < k.Keep.Rows {
			k.keyIDs[len(k.rows)], k.rows = key, append(k.rows, int32(row))
		}
	}
	if len(k.rows) == b.Len {
		return b
	}
	k.view.Gather(b, k.rows)
	return k.view
}

func (k *keeper) addByCount() {
	for i, row := range k.ids {
		list := &k.lists[k.keyIDs[i]]
		if k.insert(list, row); int64(list.n) > k.Keep.Rows {
			k.evict(list.first)
			list.first, list.n = k.next[list.first], list.n-1
			k.prev[list.first] = -1
		}
	}
}

// insert puts a row last in its key's list or, if it is late, in its place.
func (k *keeper) insert(list *keptList, row int32) {
	before, after := list.last, int32(-1)
	if list.n++; list.n == 1 {
		before = -1
	}
	if k.timeAt >= 0 {
		k.first, k.newest = min(k.first, k.time(row)), max(k.newest, k.time(row))
		for before >= 0 && k.time(before) > k.time(row) {
			before, after = k.prev[before], before
		}
	}
	k.prev[row], k.next[row] = before, after
	if before < 0 {
		list.first = row
	} else {
		k.next[before] = row
	}
	if after < 0 {
		list.last = row
	} else {
		k.prev[after] = row
	}
}

func (k *keeper) evict(row int32) {
	if k.entered.has[row] {
		k.gone[row] = true
		k.unseen++
	} else {
		k.left = append(k.left, row)
	}
}

// dropUnseen frees the rows that came and went between two refreshes.
func (k *keeper) dropUnseen() {
	k.rows, k.unused = append(k.rows[:0], k.entered.ids...), k.unused[:0]
	k.entered.clear()
	for _, row := range k.rows {
		if k.gone[row] {
			k.gone[row], k.unused = false, append(k.unused, row)
		} else {
			k.entered.add(row)
		}
	}
	k.pool.remove(k.unused)
	k.unseen = 0
}

func (k *keeper) End(step Step) error {
	if !step.Refresh {
		return k.out.End(step, nil)
	}
	k.dropUnseen()
	k.setBounds(step.Clock)
	if k.whole {
		return k.out.End(step, k.out.sendRows(&k.pool.Batch, k.entered.ids, nil))
	}
	k.rows = append(append(k.rows[:0], k.left...), k.entered.ids...)
	k.diff = fill(k.diff, len(k.rows), 1)
	fill(k.diff, len(k.left), -1)
	err := k.out.sendRows(&k.pool.Batch, k.rows, k.diff)
	k.pool.remove(k.left)
	k.left = k.left[:0]
	k.entered.clear()
	return k.out.End(step, err)
}

// setBounds sets bounds that are times. end is the refresh, on the schedule's axis.
func (k *keeper) setBounds(end int64) {
	if k.Domain.ByRows {
		end = k.newest + 1
	}
	switch {
	case k.timeAt < 0:
	case k.Keep.Rows == 0:
		k.Bounds.Start, k.Bounds.End = k.Keep.Span.Start(end), end
	case len(k.Per) == 0 && len(k.lists) > 0:
		k.Bounds.Start, k.Bounds.End = k.time(k.lists[0].first), end
	default:
		k.Bounds.Start, k.Bounds.End = min(k.first, end), end
	}
}

// conduit is the content of a window that passes its rows straight on, since they
// come in order and the only refresh is after the last of them.
type conduit struct{ next Operator }

func (c conduit) lane() contentLane              { return &conduitLane{next: c.next.Lane()} }
func (c conduit) end(step Step, _ []*pane) error { return c.next.End(step) }
func (conduit) enter(*pane)                      {}
func (conduit) leave(*pane)                      {}
func (conduit) empty([]*pane)                    {}
func (conduit) absorbs() bool                    { return true }
func (conduit) fold(_, _ *pane)                  {}
func (conduit) drop(*pane)                       {}
func (conduit) size() (bytes, cells int)         { return 0, 0 }

type conduitLane struct {
	next Lane
	err  error
}

func (l *conduitLane) prepare(b *batch.Batch) { l.err = l.next.Prepare(b) }

func (l *conduitLane) commit([]run) error {
	if l.err != nil {
		return l.err
	}
	return l.next.Commit()
}
