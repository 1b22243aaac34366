package op

import (
	"slices"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/window"
)

// timeline holds rows until their time has come, and gives them out in order. Those that
// tie keep the order in which they came, and those with no time come last.
//
// Batches that come in order, as most do, are copied to a run, which gives them out as they are.
// Any other goes row by row into a pool, and the run goes there before it. So the rows
// of the pool came before those of the run.
type timeline struct {
	timeAt int
	// simple says that the time is the whole order. Epoch numbers may be finer than times.
	simple bool
	whole  bool // rows of one time must share a batch

	run      queue[*batch.Batch]
	head     int // the rows of the run's first batch before it are gone
	runBytes int
	spare    []*batch.Batch

	pool    *pool
	keys    []*batch.Vector // in the pool, and then each row's number
	orders  []batch.Order
	waiting agenda[int32]
	count   int64

	// What is due: rows of the pool, divided at cuts; or else the first batches of the run, each up to its cut.
	rows []int32
	cuts []int

	ids    []int32
	order  batch.Sorter
	sliced perWorker[batch.Batch]
	picked perWorker[batch.Batch]
}

// newTimeline returns a timeline of rows ordered by the columns at keys, the first of
// which rises with that at timeAt.
func newTimeline(env *Env, types []batch.Type, timeAt int, keys []int, orders []batch.Order, whole bool) *timeline {
	empty := func() *batch.Batch { return batch.New(types) }
	t := &timeline{timeAt: timeAt, simple: len(keys) == 1 && types[keys[0]].Kind == batch.Timestamp, whole: whole,
		pool: newPool(types), orders: append(slices.Clone(orders), batch.Order{}),
		order: batch.Sorter{Workers: env.Workers}, sliced: newPerWorker(env, empty), picked: newPerWorker(env, empty)}
	t.keys = append(columns(nil, &t.pool.Batch, keys), batch.NewVector(batch.Int.Type()))
	return t
}

func (t *timeline) bytes() int { return t.runBytes + t.pool.bytes() + 32*t.pool.Len }

func (t *timeline) empty() bool { return t.run.len()+t.waiting.len() == 0 }

func (t *timeline) times(b *batch.Batch) []int64 { return b.Cols[t.timeAt].Ints }

// newest returns the time of the run's last row, or Dawn.
func (t *timeline) newest() int64 {
	if t.run.len() == 0 {
		return window.Dawn
	}
	last := t.run.back()
	return t.times(last)[last.Len-1]
}

// slice returns the rows [from, to) that b has, valid until the worker's next call.
func (t *timeline) slice(worker int, b *batch.Batch, from, to int) *batch.Batch {
	view := t.sliced.get(worker)
	view.Slice(b, from, min(to, b.Len))
	return view
}

func (t *timeline) add(b *batch.Batch) {
	if b.Len == 0 {
		return
	}
	times := t.times(b)
	if !t.simple || slices.Contains(b.Cols[t.timeAt].Nulls, true) || !slices.IsSorted(times) || times[0] < t.newest() {
		t.spill(window.Never)
		t.addToPool(b)
		return
	}
	for from, to := 0, 0; from < b.Len; from = to {
		if t.run.len() == 0 || t.run.back().Len >= batch.Size && (!t.whole || times[from] != t.newest()) {
			t.lengthen()
		}
		last := t.run.back()
		for to = min(from+max(batch.Size-last.Len, 1), b.Len); t.whole && to < b.Len && times[to] == times[to-1]; {
			to++
		}
		t.runBytes -= last.Bytes()
		last.Append(t.slice(0, b, from, to))
		t.runBytes += last.Bytes()
	}
}

// lengthen adds an empty batch to the run.
func (t *timeline) lengthen() {
	if n := len(t.spare); n > 0 {
		t.run.push(t.spare[n-1])
		t.spare = t.spare[:n-1]
	} else {
		t.run.push(batch.New(t.pool.Types()))
	}
	t.runBytes += t.run.back().Bytes()
}

// cutRun makes due the rows of the run that are before a time.
func (t *timeline) cutRun(before int64) {
	t.rows, t.cuts = t.rows[:0], t.cuts[:0]
	for i, b := range t.run.all() {
		n, _ := slices.BinarySearch(t.times(b), before)
		if before == window.Never {
			n = b.Len
		}
		if n == 0 || i == 0 && n <= t.head {
			return
		}
		t.cuts = append(t.cuts, n)
	}
}

// spill moves the rows of the run that are before a time to the pool.
func (t *timeline) spill(before int64) {
	t.cutRun(before)
	for i := range t.cuts {
		t.addToPool(t.due(0, i))
	}
	t.release()
}

func (t *timeline) addToPool(b *batch.Batch) {
	t.ids = t.pool.add(t.ids, b)
	times, numbers := b.Cols[t.timeAt], t.keys[len(t.keys)-1]
	numbers.Grow(t.pool.Len)
	for i, id := range t.ids {
		numbers.Ints[id] = t.count + int64(i)
		if times.IsNull(i) {
			t.waiting.heap = append(t.waiting.heap, timed[int32]{window.Never, id}) // a leaf, wherever it is
		} else {
			t.waiting.push(times.Ints[i], id)
		}
	}
	t.count += int64(b.Len)
}

// take makes the rows before a time due, or all of them if that is Never, and returns how
// many batches they make. release must follow.
func (t *timeline) take(before int64) int {
	if w := &t.waiting; w.len() == 0 || w.first().at >= before && before != window.Never {
		t.cutRun(before)
		return len(t.cuts)
	}
	t.spill(before)
	t.takeFromPool(before)
	t.cuts = append(t.cuts[:0], 0)
	for at, n := 0, len(t.rows); at < n; t.cuts = append(t.cuts, at) {
		for at = min(at+batch.Size, n); at < n && ties(t.keys[:1]).tie(int(t.rows[at-1]), int(t.rows[at])); {
			at++
		}
	}
	return len(t.cuts) - 1
}

func (t *timeline) takeFromPool(before int64) {
	w := &t.waiting
	inOrder := len(w.heap) == 0 && t.simple
	if before == window.Never {
		for _, x := range slices.Concat(w.sorted.all(), w.heap) {
			t.rows = append(t.rows, x.value)
		}
		*w = agenda[int32]{}
	}
	for w.len() > 0 && w.first().at < before {
		t.rows = append(t.rows, w.pop())
	}
	if !inOrder {
		t.order.Sort(t.rows, t.orders, t.keys)
	}
}

// due returns the i'th batch that is due, valid until the worker's next call.
func (t *timeline) due(worker, i int) *batch.Batch {
	switch {
	case len(t.rows) > 0:
		view := t.picked.get(worker)
		view.Gather(&t.pool.Batch, t.rows[t.cuts[i]:t.cuts[i+1]])
		return view
	case i == 0:
		return t.slice(worker, t.run.front(), t.head, t.cuts[0])
	}
	return t.slice(worker, t.run.all()[i], 0, t.cuts[i])
}

// dueAt returns the time at which the i'th batch that is due begins, or Dawn if its rows have none.
func (t *timeline) dueAt(i int) int64 {
	b, row := &t.pool.Batch, 0
	switch {
	case len(t.rows) > 0:
		row = int(t.rows[t.cuts[i]])
	case i == 0:
		b, row = t.run.front(), t.head
	default:
		b = t.run.all()[i]
	}
	if b.Cols[t.timeAt].IsNull(row) {
		return window.Dawn
	}
	return t.times(b)[row]
}

// release lets go of the rows that were due, and returns the time of the last, or Dawn.
func (t *timeline) release() int64 {
	const spares = 8
	if n := len(t.rows); n > 0 {
		defer t.pool.remove(t.rows)
		return t.times(&t.pool.Batch)[t.rows[n-1]]
	}
	last := window.Dawn
	for _, cut := range t.cuts {
		b := t.run.front()
		if last, t.head = t.times(b)[cut-1], cut; cut < b.Len {
			break
		}
		if t.head, t.runBytes = 0, t.runBytes-t.run.pop().Bytes(); len(t.spare) < spares {
			b.Reset()
			t.spare = append(t.spare, b)
		}
	}
	return last
}

// through returns the time before which are all the rows up to t.
func through(t int64) int64 { return min(t, window.Never-1) + 1 }
