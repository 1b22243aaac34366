package mine

import "slices"

// A level is a node of the search. Its set, base, joined with any subset of
// optional, is held by count transactions. Each candidate in items is frequent
// together with base. The child of the i-th, the pivot, adds it to base and
// draws its own candidates from those before it.
//
// Items are known by label; base and optional are sorted.
type level struct {
	base     []Label
	optional []Label // perfect extensions; may be an ancestor's slice
	merged   []Label // backs optional when this level adds to it
	count    uint32

	items  []Label
	counts []uint32
	width  int      // words in a bitmap; 0 if the candidates are all perfect
	bits   []uint64 // the transactions of base and each candidate, end to end

	masks      []uint64 // bits again, by row: see transpose
	transposed bool     // whether masks is filled in
	effort     int      // intersections made below the last pivot

	next, step int // the pivots still to do are next, next+step, ...
}

func (l *level) bitmap(i int) []uint64 { return l.bits[i*l.width:][:l.width] }

// reserveBits makes room for n bitmaps, and for transpose to read on to the
// end of a plane.
func (l *level) reserveBits(n int) { l.bits = resize(l.bits, planes(n)*64*l.width) }

// A worker searches on one thread.
type worker struct {
	*job
	id     int
	levels []*level // the path to the current node, and spares beyond it
	head   level    // the root's, apart from effort
	out    Itemsets

	work          int // a rough count of cycles since the last poll
	intersections int
	stopped       bool

	perfect []Label  // perfect extensions found for the node being made
	found   []uint32 // counts from the kernel
	tally   tally
	keys    []uint64
	spread  []uint64
	rows    []uint32
	ones    []uint64

	_ [64]byte // keeps the next worker off this one's cache lines
}

func (w *worker) level(depth int) *level {
	if depth == len(w.levels) {
		w.levels = append(w.levels, new(level))
	}
	return w.levels[depth]
}

// searchFrom finds the sets whose rarest item has this rank.
func (w *worker) searchFrom(rank int) {
	if rank+1 < w.minSize {
		return
	}
	child, before := w.level(0), w.intersections
	child.begin(&w.head, w.root.labels[rank], w.root.counts[rank])
	switch {
	case rank == 0 || w.maxSize == 1:
	case rank < len(w.head.items):
		w.extend(&w.head, rank, child)
	default:
		w.extendTail(rank, child)
	}
	w.visit(0)
	w.head.effort = w.intersections - before
}

// begin makes l the child of parent that adds one item, with no candidates yet.
func (l *level) begin(parent *level, item Label, count uint32) {
	n := len(parent.base)
	if cap(l.base) <= n {
		l.base = make([]Label, 2*n+8)
	}
	l.base = l.base[:n+1]
	base := l.base
	for k, x := range parent.base {
		base[k], item = min(x, item), max(x, item)
	}
	base[n] = item
	l.optional, l.count = parent.optional, count
	l.items, l.counts = l.items[:0], l.counts[:0]
}

// visit reports the sets of the level just made, and searches below it.
func (w *worker) visit(depth int) {
	l := w.levels[depth]
	if len(w.perfect) > 0 {
		l.merged = append(append(l.merged[:0], l.optional...), w.perfect...)
		slices.Sort(l.merged)
		l.optional, w.perfect = l.merged, w.perfect[:0]
	}
	l.next, l.step, l.effort, l.transposed = 0, 1, 0, false
	if w.work += nodeWork; w.work >= pollWork {
		w.poll(depth)
	}
	w.report(depth)
	if len(l.items) > 0 {
		w.explore(depth)
	}
}

// explore searches below the pivots that a level has left.
func (w *worker) explore(depth int) {
	l, child := w.levels[depth], w.level(depth+1)
	size := len(l.base) + 1
	for l.next < len(l.items) && !w.stopped {
		i := l.next
		l.next += l.step
		if size+len(l.optional)+i < w.minSize {
			continue
		}
		before := w.intersections
		if l.width == 0 {
			child.begin(l, l.items[i], l.count)
			child.optional = l.items[:i]
		} else {
			child.begin(l, l.items[i], l.counts[i])
			if i > 0 && size < w.maxSize {
				w.extend(l, i, child)
			}
		}
		w.visit(depth + 1)
		l.effort = w.intersections - before
	}
}

// extend gives the child of the i-th pivot its candidates.
func (w *worker) extend(l *level, i int, child *level) {
	w.intersections += i
	if l.width > lineWords && l.worthProjecting(i) {
		w.project(l, i, child)
		return
	}
	child.width = l.width
	child.reserveBits(i)
	w.sift(l.items[:i], l.bits, l.bitmap(i), child)
}

// sift intersects the bitmaps of some items with the child's own, and files
// each item as the child's candidate, as a perfect extension or as infrequent.
func (w *worker) sift(items []Label, bitmaps, pivot []uint64, child *level) {
	n, lo, hi := len(child.items), w.minCount, child.count
	if cap(w.found) < len(items) {
		w.found = resize(w.found, len(items))
	}
	found := w.found[:len(items)]
	intersect(child.bits[n*len(pivot):], bitmaps, pivot, found, lo, hi)
	w.work += len(items) * (len(pivot) + 4)

	if room := n + len(items); cap(child.items) < room || cap(child.counts) < room {
		child.items, child.counts = slices.Grow(child.items, len(items)), slices.Grow(child.counts, len(items))
	}
	kept, counts := child.items[:n+len(items)], child.counts[:n+len(items)]
	for j, count := range found {
		kept[n], counts[n] = items[j], count
		n += oneIf(count-lo < hi-lo)
		if count == hi {
			w.perfect = append(w.perfect, items[j])
		}
	}
	child.items, child.counts = child.items[:n], child.counts[:n]
}
