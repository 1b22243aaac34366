package mine

import "slices"

// A level is a node of the search: a family, and the candidates that are
// frequent together with its base. The child of the i-th candidate, the pivot,
// adds it to the base and draws its own candidates from those before it.
type level struct {
	family

	items  []Label
	counts []uint32
	own    int      // how many of items are candidates; for the rest, see closed.go
	width  int      // words in a bitmap; 0 if the candidates are all perfect
	bits   []uint64 // the transactions of the base and each candidate, end to end

	masks      []uint64 // bits again, by row: see transpose
	transposed bool     // whether masks is filled in
	effort     int      // intersections made below the last pivot
	survivors  int      // candidates of its child

	next, step int // the pivots still to do are next, next+step, ...
}

func (l *level) bitmap(i int) []uint64 { return l.bits[i*l.width:][:l.width] }

// reserveBits makes room for n bitmaps, and for transpose to read on to the
// end of a plane.
func (l *level) reserveBits(n int) { l.bits = resize(l.bits, planes(n)*64*l.width) }

// growBits makes room for n bitmaps, and keeps those that are there.
func (l *level) growBits(n int) {
	if words := n * l.width; words > len(l.bits) {
		l.bits = slices.Grow(l.bits, words-len(l.bits))[:words]
	}
}

// A worker searches on one thread.
type worker struct {
	*job
	id        int
	levels    []*level // the path to the current node, and spares beyond it
	head      level    // the root's, sharing its bitmaps
	headMasks []uint64 // for head, if the root has none
	out       Itemsets
	best      ranking // takes the place of out, if only the top is wanted

	work          int // a rough count of cycles since the last poll
	intersections int
	stopped       bool

	perfect []Label  // perfect extensions found for the node being made
	found   []uint32 // counts from the kernel
	tally   tally
	touched uint32 // see touch
	keys    []uint64
	spread  []uint64
	rows    []uint32
	ones    []uint64
	passed  []Label
	set     []Label // see rankFamily
	order   sorter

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
	if w.kind != All {
		w.closeFrom(rank)
		return
	}
	child, before := w.level(0), w.intersections
	child.begin(&w.head, w.root.labels[rank], w.root.counts[rank])
	switch {
	case rank == 0 || w.maxSize == 1:
	case rank < len(w.head.items):
		w.extend(&w.head, rank, rank, child)
	default:
		w.extendTail(rank, child)
	}
	w.visit(0)
	w.head.effort = w.intersections - before
}

// begin makes l the child of parent that adds one item, with no candidates yet.
func (l *level) begin(parent *level, item Label, count uint32) {
	l.family.begin(&parent.family, item, count)
	l.items, l.counts = l.items[:0], l.counts[:0]
}

// visit reports the sets of the level just made, and searches below it.
func (w *worker) visit(depth int) {
	l := w.enter(depth)
	l.own = len(l.items)
	if w.report(depth); l.own > 0 {
		w.explore(depth)
	}
}

// enter completes the level just made.
func (w *worker) enter(depth int) *level {
	l := w.levels[depth]
	if len(w.perfect) > 0 {
		l.addOptions(w.perfect)
		w.perfect = w.perfect[:0]
	}
	l.next, l.step, l.effort, l.survivors, l.transposed = 0, 1, 0, 0, false
	if w.work += nodeWork; w.work >= pollWork {
		w.poll(depth)
	}
	return l
}

// explore searches below the pivots that a level has left.
func (w *worker) explore(depth int) {
	l, child := w.levels[depth], w.level(depth+1)
	deeper := l.size+1 < w.maxSize
	for l.next < l.own && !w.stopped {
		i := l.next
		l.next += l.step
		if l.size+1+l.options+i < w.minSize {
			continue
		}
		before := w.intersections
		if l.width == 0 {
			child.begin(l, l.items[i], l.count)
			if deeper {
				child.addOptions(l.items[:i])
			}
		} else {
			child.begin(l, l.items[i], l.counts[i])
			if i > 0 && deeper {
				w.extend(l, i, i, child)
			}
		}
		w.visit(depth + 1)
		l.effort = w.intersections - before
	}
}

// extend intersects the i-th pivot with the first n items, for its child.
func (w *worker) extend(l *level, i, n int, child *level) {
	w.intersections += n
	how := directly
	if max(n, l.effort)*(l.width+siftWork) > transposeWork*2 {
		how = l.cheapest(i, n, w.minCount)
	}
	switch how {
	case byProjection:
		w.project(l, i, n, child)
	case byScreening:
		w.screen(l, i, n, child)
	default:
		child.width = l.width
		for from := 0; from < n; from += 64 {
			w.sift(l.items[from:min(from+64, n)], l.bits[from*l.width:], l.bitmap(i), child)
		}
	}
	l.survivors = len(child.items)
}

// sift intersects the bitmaps of some items with the child's own, and files
// each item as the child's candidate, as a perfect extension or as infrequent.
func (w *worker) sift(items []Label, bitmaps, pivot []uint64, child *level) {
	n, lo, hi := len(child.items), w.minCount, child.count
	if cap(w.found) < len(items) {
		w.found = resize(w.found, len(items))
	}
	child.growBits(n + len(items))
	found := w.found[:len(items)]
	intersect(child.bits[n*len(pivot):], bitmaps, pivot, found, lo, hi)
	w.work += len(items) * (len(pivot) + siftWork)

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
