package agg

import "github.com/riffledb/riffle/internal/batch"

// ranked is pick for rows that may be retracted. It keeps them all, in a bag,
// and each slot's live entries in a pairing heap (Fredman, Sedgewick, Sleator
// and Tarjan), so a change costs O(log n) amortised and a result O(1).
type ranked struct {
	*bag
	choice choice
	kept   []*batch.Vector // the bag's columns that are keys
	roots  []int32         // by slot
	nodes  []heapNode      // by link
}

// heapNode's links are entry ids plus one; node 0 takes the writes to no node.
// prev is the left sibling or, for a first child, the parent.
type heapNode struct{ child, next, prev int32 }

// newRanked returns a Scalar and Retracter. Ordered says that different rows
// may tie; if none can, it is a Subtracter too.
func newRanked(c choice, ordered bool) State {
	s := &ranked{bag: newBag(c.types, c.required), choice: c}
	s.kept, s.changed = c.keysOf(nil, s.cols), s.rerank
	if !ordered {
		return s
	}
	s.arrivals = &arrivals{}
	return withResult(struct{ Retracter }{s}, s)
}

func (s *ranked) Grow(n int) {
	s.bag.Grow(n)
	s.roots = batch.Extend(s.roots, n)
}

func (s *ranked) rerank(slot, id int32, before, after int64) {
	if before > 0 && after > 0 && (s.arrivals == nil || (after > before) != s.choice.later) {
		return // the row that stands for the entry is the same
	}
	root, link := &s.roots[slot], id+1
	if before > 0 {
		*root = s.remove(*root, link)
	}
	if after > 0 {
		s.nodes = batch.Extend(s.nodes, int(link)+1)
		s.nodes[link] = heapNode{}
		*root = s.meld(*root, link)
	}
}

// precedes reports whether entry a gives the result rather than entry b.
func (s *ranked) precedes(a, b int32) bool {
	switch c := batch.CompareRows(s.choice.orders, s.kept, int(a), s.kept, int(b)); {
	case c != 0 || s.arrivals == nil:
		return c < 0
	case s.choice.later:
		return s.arrivals.latest(a) > s.arrivals.latest(b)
	}
	return s.arrivals.earliest(a) < s.arrivals.earliest(b)
}

// meld joins two heaps, either of which may be empty, and returns the root.
func (s *ranked) meld(a, b int32) int32 {
	if a == 0 || b == 0 {
		return a + b
	}
	if s.precedes(b-1, a-1) {
		a, b = b, a
	}
	n := s.nodes
	n[b].prev, n[b].next = a, n[a].child
	n[n[a].child].prev = b
	n[a].child = b
	return a
}

// remove takes a node out of a heap, without comparing it, and returns the root.
func (s *ranked) remove(root, link int32) int32 {
	n, gone := s.nodes, s.nodes[link]
	switch {
	case link == root:
		return s.pair(gone.child)
	case n[gone.prev].child == link:
		n[gone.prev].child = gone.next
	default:
		n[gone.prev].next = gone.next
	}
	n[gone.next].prev = gone.prev
	return s.meld(root, s.pair(gone.child))
}

// pair melds siblings in twos from the left, and then those from the right.
func (s *ranked) pair(a int32) int32 {
	n := s.nodes
	var stack, root int32
	for a != 0 {
		b, rest := n[a].next, int32(0)
		if b != 0 {
			rest = n[b].next
		}
		top := s.meld(a, b)
		n[top].next, stack, a = stack, top, rest
	}
	for stack != 0 {
		top := stack
		stack = n[top].next
		root = s.meld(root, top)
	}
	return root
}

func (s *ranked) Clear(slots []int32) {
	s.bag.Clear(slots)
	for _, slot := range slots {
		s.roots[slot] = 0
	}
}

func (s *ranked) Bytes() int { return s.bag.Bytes() + bytesOf(s.roots) + bytesOf(s.nodes) }

func (s *ranked) Result(out *batch.Vector, slots []int32) error {
	out.Reset(0)
	for _, slot := range slots {
		appendRow(out, s.cols[0], s.roots[slot]-1)
	}
	return s.err
}
