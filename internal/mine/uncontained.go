package mine

import "slices"

// At a least count of 1 the maximal sets are the transactions that no other
// contains. Comparing those is far quicker than searching their intersections.

// findEnds notes, at the place in rows where each row starts, where its last item is.
func (t *tail) findEnds() {
	t.lasts = resize(t.lasts, len(t.rows))
	for _, p := range t.prefixes {
		t.lasts[p.from] = p.to // the rarest comes last
	}
}

// putUncontained reports the transactions whose rarest item has this rank, each
// once, unless a longer one contains it. All the ranks must be in the tail.
func (w *worker) putUncontained(rank int) {
	t := &w.root.tail
	prefixes := t.prefixesOf(rank, w.root.counts[rank])
	for i := 0; i < len(prefixes) && !w.stopped; i++ {
		p := prefixes[i]
		row := t.rows[p.from : p.to+1]
		if t.lasts[p.from] != p.to || len(row) < w.minSize || len(row) > w.maxSize {
			continue
		}
		w.spend(len(prefixes) * setWork)
		if count := t.copies(prefixes, i); count > 0 {
			set := w.draft(len(row))
			for k, rank := range row {
				set[k] = w.root.labels[rank]
			}
			slices.Sort(set)
			w.put(set, count)
		}
	}
}

// copies returns how many of some prefixes' rows equal the i-th, which ends with
// its prefix's item. It returns 0 if an earlier or a longer one contains it.
func (t *tail) copies(prefixes []prefix, i int) (count int64) {
	row := t.rows[prefixes[i].from:prefixes[i].to]
	for j, p := range prefixes {
		if !containsAll(t.rows[p.from:p.to], row) {
			continue
		}
		if j < i || int(t.lasts[p.from]-p.from) > len(row) {
			return 0
		}
		count++
	}
	return count
}

// containsAll reports whether one sorted row holds every item of another. It
// starts with the rarest, which is the likeliest to be missing.
func containsAll(row, items []uint32) bool {
	for k, item := range slices.Backward(items) {
		at, found := slices.BinarySearch(row, item)
		if row = row[:at]; !found || at < k {
			return false
		}
	}
	return true
}
