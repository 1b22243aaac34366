package mine

import (
	"slices"

	"github.com/riffledb/riffle/internal/batch"
)

// Closed and maximal sets come from the same search, in the manner of Uno's LCM.
// A set is a whole family, perfect extensions included. After its candidates, a
// level keeps the items that are frequent with its set but come too late in the
// order to be added: the excluded ones. If one of those is a perfect extension,
// then nothing below is closed. If there are no items of either sort, the set is
// maximal. No result need be kept to tell.
//
// At the root of a large, sparse bag the excluded items would be nearly all the
// items. They are left out there, and sieve makes up for it.

// compactWords is the size of a head that stays in a core's cache.
const compactWords = 1 << 15

// isCompact reports whether every item can be tried against every first item,
// given how many deserve a bitmap.
func (r *root) isCompact(head int) bool {
	n := len(r.items)
	return n*r.width <= compactWords || head == n && n <= plainHead
}

// closeFrom finds the closed or maximal sets whose rarest item has this rank.
func (w *worker) closeFrom(rank int) {
	if w.kind == Maximal && w.minCount == 1 {
		w.putUncontained(rank)
		return
	}
	sieved := w.table != nil
	if sieved && w.twins[rank] {
		return
	}
	child, before, n := w.level(0), w.intersections, len(w.head.items)
	if sieved {
		n = rank + 1
	}
	child.begin(&w.head, w.root.labels[rank], w.root.counts[rank])
	if rank >= len(w.head.items) {
		w.extendTail(rank, child)
		child.own = len(child.items)
	} else if !w.extendClosed(&w.head, rank, n, child) {
		return
	}
	w.visitClosed(0)
	w.head.effort = w.intersections - before
}

// extendClosed gives the child of the i-th pivot its items from among the first
// n, and reports whether it is closed.
func (w *worker) extendClosed(l *level, i, n int, child *level) bool {
	child.own = 0
	if n == 1 || i == 0 && w.kind == Closed && slices.Max(l.counts[1:n]) < child.count {
		return true
	}
	w.extend(l, i, n, child)
	last := len(w.perfect) - 1 // the pivot is its own perfect extension
	if w.perfect[last] != l.items[i] {
		w.perfect = w.perfect[:0]
		return false
	}
	w.perfect = w.perfect[:last]
	own, kept := 0, child.items
	for _, item := range l.items[:i] {
		if own < len(kept) {
			own += oneIf(kept[own] == item)
		}
	}
	child.own = own
	return true
}

// visitClosed reports the set of the level just made if it is wanted, and
// searches below it.
func (w *worker) visitClosed(depth int) {
	l := w.enter(depth)
	if w.kind == Closed || len(l.items) == 0 {
		w.putWhole(&l.family)
	}
	if l.own > 0 && len(l.members) < w.maxSize && (w.kind == Closed || l.own == 1 || !w.leap(l)) {
		w.exploreClosed(depth)
	}
}

func (w *worker) putWhole(f *family) {
	if n := len(f.members); n < w.minSize || n > w.maxSize {
		return
	}
	set := w.draft(len(f.members))
	for k, m := range f.members {
		set[k] = m >> 1
	}
	w.put(set, int64(f.count))
}

// leap reports whether all of a level's candidates are frequent together. Only
// that one set can then be maximal, and leap settles whether it is.
func (w *worker) leap(l *level) bool {
	w.spread, w.found = resize(w.spread, l.width*(1+len(l.items)-l.own)), resize(w.found, len(l.items))
	all, common, count := w.spread[:l.width], l.bitmap(l.own-1), w.found[:1]
	for j := l.own - 2; j >= 0; j-- {
		intersect(all, l.bitmap(j), common, count, 0, 0)
		w.work += l.width + siftWork
		if common = all; count[0] < w.minCount {
			return false
		}
	}
	l.count = count[0]
	if excluded := w.found[l.own:]; len(excluded) > 0 {
		intersect(w.spread[l.width:], l.bits[l.own*l.width:], all, excluded, 0, 0)
		if slices.Max(excluded) >= w.minCount {
			return true
		}
	}
	l.addOptions(l.items[:l.own])
	w.putWhole(&l.family)
	return true
}

// exploreClosed searches below the pivots that a level has left.
func (w *worker) exploreClosed(depth int) {
	l, child := w.levels[depth], w.level(depth+1)
	for l.next < l.own && !w.stopped {
		i := l.next
		l.next += l.step
		if len(l.members)+1+i < w.minSize {
			continue
		}
		before := w.intersections
		if child.begin(l, l.items[i], l.counts[i]); w.extendClosed(l, i, len(l.items), child) {
			w.visitClosed(depth + 1)
		}
		l.effort = w.intersections - before
	}
}

// findTwins marks each rank that has the same rows as the next. The last of a run
// of twins stands for them all, which keeps a very long transaction from giving a
// set for each of its items. It returns the length of the longest run.
func (m *Miner) findTwins() (longest int) {
	r, run := &m.root, 0
	m.twins = resize(m.twins, len(r.counts))
	for rank, count := range r.counts {
		twin := rank+1 < len(r.counts) && r.counts[rank+1] == count && rank+1 != r.tail.first
		if twin && rank < r.tail.first {
			twin = slices.Equal(r.head.bitmap(rank), r.head.bitmap(rank+1))
		} else if twin {
			twin = slices.EqualFunc(r.tail.prefixesOf(rank, count), r.tail.prefixesOf(rank+1, count),
				func(a, b prefix) bool { return a.from == b.from })
		}
		m.twins[rank], longest = twin, max(longest, run+1)
		run = (run + 1) * oneIf(twin)
	}
	m.job.twins = m.twins
	return longest
}

// sieve gives out the sets in the table that are closed, or maximal, among all
// the items. Each is known to be so among the items no rarer than its own. If it
// is not among all, take the least rare item that shows it: the set with that item
// added is in the table too. So each set need only strike out itself less its
// rarest item.
func (m *Miner) sieve(q Query, threads batch.Workers) error {
	t := &m.table
	err := m.eachHeld(threads, func(w *worker, at int) {
		set, rarest := t.set(at), uint32(0)
		for _, x := range set {
			rarest = max(rarest, m.root.ranks[x])
		}
		for rarest > 0 && m.twins[rarest-1] {
			rarest--
		}
		rest, n := resize(w.rows, len(set)), 0
		for _, x := range set {
			rest[n] = x
			n += oneIf(m.root.ranks[x] < rarest)
		}
		w.rows = rest
		if less := t.find(rest[:n]); less >= 0 && (q.Kind == Maximal || t.value(less) == t.value(at)) {
			t.strike(less)
		}
	})
	if err != nil {
		return err
	}
	return m.eachHeld(threads, func(w *worker, at int) {
		if set := t.set(at); !t.isStruck(at) && len(set) <= q.MaxSize {
			w.put(m.root.name(w.draft(len(set)), set), int64(t.value(at)))
		}
	})
}
