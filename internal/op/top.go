package op

import (
	"math"
	"math/bits"
	"slices"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/plan"
)

// top keeps the first few rows of each key, in order. Most rows are turned away
// by one comparison, and a row that is displaced within its own batch is never copied.
type top struct {
	*plan.Top
	orders []batch.Order // of the leading columns
	types  []batch.Type
	byAt   []int
	forget bool // each refresh starts from nothing
	out    *topSender

	keys  *batch.Keys
	lists []topList // by key
	arena topArena
	held  *batch.Blocks // the rows in the lists, among some that have left them
	live  int           // how many are in them

	incoming []*batch.Vector // the batch being committed
	entered  []bool          // by row of that: whether it is in a list
	touched  idSet           // the keys that it has changed
	ids      []int32
	rows     []int32
	numbers  []int32
}

// topEntry is a row in a key's list.
type topEntry struct {
	prefix uint64 // orders as the row's first key does
	row    int32  // in held or, as its complement, in the incoming batch
	shown  int32  // the rank with which it was sent as a change, or 0
}

// topList is where a key's entries are in the arena.
type topList struct{ at, len, room int32 }

// topArena holds many lists in one slice. A list that outgrows its room moves to twice as much.
type topArena struct {
	entries []topEntry
	free    [33][]int32 // by the bit length of their room
}

func (a *topArena) of(l topList) []topEntry { return a.entries[l.at : l.at+l.len : l.at+l.room] }

// widen moves a list to a place with the given room.
func (a *topArena) widen(l *topList, room int32) {
	old, free := *l, &a.free[bits.Len32(uint32(room-1))]
	if last := len(*free) - 1; last >= 0 {
		l.at, *free = (*free)[last], (*free)[:last]
	} else {
		l.at, a.entries = int32(len(a.entries)), batch.Extend(a.entries, len(a.entries)+int(room))
	}
	if l.room = room; old.room > 0 {
		copy(a.of(*l), a.of(old))
		class := bits.Len32(uint32(old.room - 1))
		a.free[class] = append(a.free[class], old.at)
	}
}

func newTop(env *Env, n *plan.Node, p *plan.Top, next Operator) Operator {
	in := n.In[0]
	t := &top{Top: p, orders: slices.Clone(p.Orders), types: plan.Types(in.Cols), byAt: in.Positions(p.By),
		forget: in.Flow.Mode == plan.Snapshots, keys: batch.NewKeys(plan.Types(p.By))}
	if t.held = batch.NewBlocks(t.types); p.Total {
		t.orders = batch.Extend(t.orders, len(in.Cols))
	}
	t.out = newTopSender(env, t, n, next)
	env.Keep(t)
	env.Memory.Open(p.String(), "use a window, or fewer keys", func() int {
		return t.keys.Bytes() + t.held.Bytes() + 22*cap(t.lists) + 16*cap(t.arena.entries) + t.out.bytes()
	})
	return t
}

func (t *top) Lane() Lane { return &topLane{top: t, keyed: keyed{at: t.byAt}} }

type topLane struct {
	*top
	keyed
	prefixes []uint64
}

func (l *topLane) Prepare(b *batch.Batch) error {
	l.set(b)
	l.prefixes = b.Cols[0].Prefixes(l.prefixes, b.Len, l.orders[0])
	return nil
}

func (l *topLane) Commit() error {
	t := l.top
	if t.held.Full() || len(t.arena.entries) > math.MaxInt32/4 {
		return errTooMany
	}
	t.ids = t.keys.Insert(t.ids, l.cols, l.hashes)
	t.lists, t.incoming, t.entered = batch.Extend(t.lists, t.keys.Cap()), l.b.Cols, fill(t.entered, l.b.Len, false)
	for row, key := range t.ids {
		if t.offer(&t.lists[key], topEntry{prefix: l.prefixes[row], row: ^int32(row)}) {
			t.touched.add(key)
		}
	}
	t.store()
	return nil
}

func (t *top) locate(e topEntry) ([]*batch.Vector, int) {
	if e.row < 0 {
		return t.incoming, int(^e.row)
	}
	return t.held.Locate(e.row)
}

func (t *top) before(a, b topEntry) bool {
	return a.prefix < b.prefix || a.prefix == b.prefix && t.compare(a, b) < 0
}

func (t *top) tie(a, b topEntry) bool { return a.prefix == b.prefix && t.compare(a, b) == 0 }

func (t *top) compare(a, b topEntry) int {
	x, i := t.locate(a)
	y, j := t.locate(b)
	return batch.CompareRows(t.orders, x, i, y, j)
}

// offer puts an entry in its place in a list, and reports false if it has none.
func (t *top) offer(l *topList, e topEntry) bool {
	list, count := t.arena.of(*l), int(t.Count)
	at := len(list)
	if at > 0 && t.before(e, list[at-1]) {
		at--
		for low := 0; low < at; {
			if middle := (low + at) / 2; t.before(e, list[middle]) {
				at = middle
			} else {
				low = middle + 1
			}
		}
	} else if at >= count && (!t.Ties || !t.tie(e, list[at-1])) {
		return false
	}
	// The rows from place count on stay only if they tie with the one before that.
	if at < count && len(list) >= count {
		last := e
		if at < count-1 {
			last = list[count-2]
		}
		if !t.Ties || !t.tie(last, list[count-1]) {
			t.evict(list[count-1:])
			l.len = int32(count - 1)
		}
	}
	if l.len == l.room {
		t.arena.widen(l, t.roomAfter(l.room))
	}
	l.len++
	list = t.arena.of(*l)
	copy(list[at+1:], list[at:])
	list[at], t.entered[^e.row] = e, true
	t.live++
	return true
}

// roomAfter returns the room for a list that has outgrown what it had.
func (t *top) roomAfter(room int32) int32 {
	if t.Ties {
		return max(2*room, 1)
	}
	return min(max(4*room, 1), int32(t.Count))
}

func (t *top) evict(entries []topEntry) {
	for _, e := range entries {
		if e.row < 0 {
			t.entered[^e.row] = false
		} else if e.shown > 0 {
			t.out.left = append(t.out.left, e)
		}
	}
	t.live -= len(entries)
}

// store copies the incoming rows that have stayed in the lists.
func (t *top) store() {
	t.rows, t.numbers = t.rows[:0], batch.Sized(t.numbers, len(t.entered))
	for row, entered := range t.entered {
		if entered {
			t.numbers[row], t.rows = int32(len(t.rows)), append(t.rows, int32(row))
		}
	}
	first := t.held.Add(t.incoming, t.rows)
	for _, key := range t.touched.ids {
		list := t.arena.of(t.lists[key])
		for i := len(list) - 1; i >= 0; i-- {
			if e := &list[i]; e.row < 0 {
				e.row = first + t.numbers[^e.row]
			} else if i >= int(t.Count) {
				i = int(t.Count) // ties are in the order in which they came, so the rest are stored
			}
		}
		t.out.note(key)
	}
	if t.touched.clear(); t.held.Len() > 2*(t.live+len(t.out.left))+8*batch.Size {
		t.compact()
	}
}

// compact drops the rows that have left the lists.
func (t *top) compact() {
	fresh, view := batch.NewBlocks(t.types), batch.New(t.types)
	t.rows = t.rows[:0]
	move := func(entries []topEntry) {
		for i := range entries {
			t.rows = append(t.rows, entries[i].row)
			entries[i].row = int32(len(t.rows) - 1)
		}
	}
	for _, l := range t.lists {
		move(t.arena.of(l))
	}
	move(t.out.left)
	for i := range batches(len(t.rows)) {
		t.held.Gather(view, part(t.rows, i))
		fresh.Append(view)
	}
	t.held = fresh
}

func (t *top) End(step Step) (err error) {
	if step.Refresh {
		if err = t.out.send(); t.forget {
			t.keys.Reset()
			t.held.Reset()
			t.lists, t.arena, t.live = t.lists[:0], topArena{entries: t.arena.entries[:0]}, 0
		}
	}
	return t.out.End(step, err)
}
