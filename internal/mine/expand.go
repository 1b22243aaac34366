package mine

const (
	// A family is a base with every subset of some perfect extensions. One
	// that passes either limit is taken apart by the search, which can be
	// stopped and shared, until its pieces do not.
	familyOptions = 8
	familyItems   = batchItems / 4
)

// report emits the wanted sets of a level's own family.
func (w *worker) report(depth int) {
	l := w.levels[depth]
	size, options := len(l.base), len(l.optional)
	switch {
	case size+options < w.minSize:
	case options == 0 || size == w.maxSize:
		w.expand(l.base, nil, l.count)
	case size >= w.minSize && size+options <= w.maxSize &&
		options <= familyOptions && (size+options)<<options <= familyItems:
		w.expand(l.base, l.optional, l.count)
	default:
		free := w.level(depth + 1)
		free.base = append(free.base[:0], l.base...)
		free.items = append(free.items[:0], l.optional...)
		free.optional, free.count, free.width = nil, l.count, 0
		w.visit(depth + 1)
	}
}

// expand appends a family to the worker's output. Each optional item, from the
// last to the first, doubles the sets written so far. In that order only items
// of the base come before it, so its place is the same in all of them, and no
// set needs sorting.
func (w *worker) expand(base, optional []Label, count uint32) {
	out := &w.out
	sets := 1 << len(optional)
	w.work += sets * setWork
	first, at := w.reserve(sets, sets*(2*len(base)+len(optional))/2)
	counts := out.Counts[first:]
	for k := range counts {
		counts[k] = int64(count)
	}
	items, offsets := out.Items[:cap(out.Items)], out.Offsets[first:]
	copy(items[at:], base)
	offsets[1] = uint32(at + len(base))

	place := len(base)
	for k, n := len(optional)-1, 1; k >= 0; k, n = k-1, 2*n {
		for place > 0 && base[place-1] > optional[k] {
			place--
		}
		double(items, offsets[:2*n+1], optional[k], place, len(base)+len(optional)-k-1)
	}
}
