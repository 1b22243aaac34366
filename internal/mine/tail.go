package mine

import (
	"slices"

	"github.com/riffledb/riffle/internal/batch"
)

// tail holds what is needed to start from an item that has no bitmap at the
// root: for each row that holds it, the row's items of lower rank.
type tail struct {
	first    int      // the lowest rank in the tail
	rows     []uint32 // every row's frequent items by rising rank, end to end
	prefixes []prefix // grouped by rank
	ends     []uint32 // the end of each rank's group, from first on
	parts    []tailPart
	lasts    []uint32 // see findEnds
}

// A prefix is the start of a row, rows[from:to].
type prefix struct{ from, to uint32 }

// A tailPart is the plan for laying out one part.
type tailPart struct {
	at      uint32 // its place in rows
	sources []source
	order   []uint64 // rank and index of each source
	next    []uint32 // where each row's next item goes
}

// A source is the posting of a frequent item, and for a rank in the tail its
// place in prefixes.
type source struct {
	posting
	prefix uint32
}

// plan gives each part its places, if any rank is left out of the head.
func (t *tail) plan(r *root, first, occurrences int) {
	t.first = first
	if first == len(r.labels) {
		t.prefixes = t.prefixes[:0]
		return
	}
	t.ends = append(t.ends[:0], r.counts[first:]...)
	startsOf(t.ends)
	t.parts = batch.Extend(t.parts, len(r.parts))
	at := uint32(0)
	for i, part := range r.parts {
		tp := &t.parts[i]
		tp.at, tp.order = at, slices.Grow(tp.order[:0], min(len(part.postings), len(r.labels)))
		tp.sources = slices.Grow(tp.sources[:0], cap(tp.order))
		for _, p := range part.postings {
			rank := r.rankOf(p.item)
			if rank >= uint32(len(r.labels)) {
				continue
			}
			s := source{posting: p}
			if k := int(rank) - first; k >= 0 {
				s.prefix = t.ends[k]
				t.ends[k] += p.count
			}
			tp.order = append(tp.order, uint64(rank)<<32|uint64(len(tp.sources)))
			tp.sources = append(tp.sources, s)
			at += p.count
		}
	}
	t.rows = resize(t.rows, occurrences)
	t.prefixes = resize(t.prefixes, int(t.ends[len(t.ends)-1]))
}

// layOut deals a part's items out to their rows in order of rank. That sorts
// every row, and what a row holds when an item arrives is that item's prefix.
func (t *tail) layOut(r *root, i int) {
	part, tp := r.parts[i], &t.parts[i]
	tp.next = resize(tp.next, 2*part.rows)
	start, next := tp.next[:part.rows], tp.next[part.rows:]
	clear(start)
	for _, s := range tp.sources {
		for _, row := range part.list(s.posting) {
			start[row]++
		}
	}
	startsOf(start)
	copy(next, start)

	slices.Sort(tp.order)
	rows := t.rows[tp.at:]
	for _, key := range tp.order {
		rank, s := uint32(key>>32), tp.sources[uint32(key)]
		list := part.list(s.posting)
		if int(rank) >= t.first {
			prefixes := t.prefixes[s.prefix:][:len(list)]
			for k, row := range list {
				prefixes[k] = prefix{tp.at + start[row], tp.at + next[row]}
			}
		}
		for _, row := range list {
			rows[next[row]] = rank
			next[row]++
		}
	}
}

// prefixesOf returns the prefixes of a rank, which has this count.
func (t *tail) prefixesOf(rank int, count uint32) []prefix {
	end := t.ends[rank-t.first]
	return t.prefixes[end-count : end]
}

// giantRow is the length from which the longest prefix is searched and not read.
// An item that no other holds is rare, and reading a row once for each of its
// items takes the square of its length.
const giantRow = 2048

// addSeen counts the items of a sorted row that have been seen already, and
// appends them to both.
func (t *tally) addSeen(both, row []Item) []Item {
	if len(row) < 32*len(t.seen) {
		for _, item := range row {
			if t.counts[item] > 0 {
				both = append(both, item)
			}
		}
	} else {
		for _, item := range t.seen {
			if _, found := slices.BinarySearch(row, item); found {
				both = append(both, item)
			}
		}
	}
	t.add(both)
	return both
}

// extendTail gives child, whose set is the one item of this rank, its
// candidates: it counts the items in the rank's prefixes, and makes bitmaps
// over those rows for the ones that are frequent there.
func (w *worker) extendTail(rank int, child *level) {
	r, t := w.root, &w.tally
	prefixes := r.tail.prefixesOf(rank, child.count)
	t.prepare(len(r.labels))
	defer t.reset()
	w.touched = touch(r.tail.rows, prefixes)
	giant, length := -1, uint32(giantRow)
	for row, p := range prefixes {
		if p.to-p.from > length && w.minCount > 1 {
			giant, length = row, p.to-p.from
		}
	}
	for row, p := range prefixes {
		if row != giant {
			t.add(r.tail.rows[p.from:p.to])
			w.work += 20 + 4*int(p.to-p.from)
		}
	}
	if giant >= 0 {
		w.rows = t.addSeen(w.rows[:0], r.tail.rows[prefixes[giant].from:prefixes[giant].to])
	}

	keys := w.keys[:0]
	for _, other := range t.seen {
		if count := t.counts[other]; count == child.count {
			w.perfect = append(w.perfect, r.labels[other])
		} else if count >= w.minCount {
			keys = append(keys, countKey(count, other))
		}
	}
	slices.Sort(keys)
	w.keys = keys
	child.width = bitmapWidth(len(prefixes))
	for _, key := range keys {
		count, other := splitCountKey(key)
		child.items, child.counts = append(child.items, r.labels[other]), append(child.counts, count)
	}
	if len(keys) < 2 || w.maxSize <= 2 && w.kind == All {
		return
	}

	// The tally now maps a rank to its bitmap. Ranks that are not candidates
	// write to decoys, several so that one write seldom waits for another.
	const decoys = 8
	width, number := child.width, t.counts
	for k, other := range t.seen {
		number[other] = uint32(k) % decoys
	}
	for k, key := range keys {
		number[uint32(key)] = decoys + uint32(k)
	}
	w.spread = resize(w.spread, (decoys+len(keys))*width)
	clear(w.spread)
	for row, p := range prefixes {
		column, bit := w.spread[row/64:], uint64(1)<<(row%64)
		others := r.tail.rows[p.from:p.to]
		if row == giant {
			others = w.rows
		}
		for _, other := range others {
			column[int(number[other])*width] |= bit
		}
	}
	child.reserveBits(len(keys))
	copy(child.bits, w.spread[decoys*width:])
}

// touch reads both ends of every prefix, so that their cache misses overlap,
// as they cannot between loops of unpredictable length. The result is of no use
// but must be kept, or the compiler would drop the reads.
func touch(rows []uint32, prefixes []prefix) (sum uint32) {
	for _, p := range prefixes {
		sum += rows[p.from] + rows[p.to]
	}
	return sum
}
