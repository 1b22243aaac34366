package mine

import (
	"errors"
	"math"
	"slices"
	"sync/atomic"
)

const (
	// The most frequent items, the head, get bitmaps over all rows for as long
	// as these take no more than this many bits for each occurrence.
	bitsPerOccurrence = 96
	// A head of up to this many items is seldom projected, so it is left to
	// the worker that wants it transposed.
	plainHead = 40
	// Laying out fewer occurrences is quicker than waking a thread.
	parallelOccurrences = 1 << 16
)

var errTooLarge = errors.New("too many transactions to mine exactly at once: use a shorter window, or a sample")

// root is a bag laid out for the search. Frequent items are known by rank, the
// most frequent being 0. Each is a first item in turn, to be extended only by
// items of lower rank, so that every set is reached once.
type root struct {
	labels []Label  // each rank's label
	counts []uint32 // each rank's count
	head   level
	tail   tail
	large  bool // worth more than one thread

	parts   []part
	tally   tally    // while parts are laid out, each item's rank plus one
	keys    []uint64 // count and item of each frequent item, for sorting
	flat    []Item   // transactions of blocks that have no index
	indexed []*block // the indexes made for those
}

// A part is an indexed block and its place in the whole.
type part struct {
	*block
	word int // its first word in a bitmap of the head
}

func (r *root) build(s *Store, bag *bag, minCount uint32, threads Threads, out Consumer) error {
	if bag.rows > math.MaxUint32 {
		return errTooLarge
	}
	r.tally.prepare(s.limit())
	defer r.tally.reset()
	rows, width := r.collect(bag)
	r.rank(minCount, out)

	head, occurrences := 0, 0
	for i, count := range r.counts {
		occurrences += int(count)
		if (i+1)*rows <= bitsPerOccurrence*occurrences {
			head = i + 1
		}
	}
	r.head.items, r.head.counts, r.head.width = r.labels[:head], r.counts[:head], width
	r.head.reserveBits(head)
	r.head.transposed = head > plainHead
	if r.head.transposed {
		r.head.reserveMasks()
	}
	if head < len(r.labels) && occurrences > math.MaxUint32 {
		return errTooLarge
	}
	r.tail.plan(r, head, occurrences)

	r.large = occurrences >= parallelOccurrences
	if threads.Count() < 2 || !r.large || len(r.parts) == 1 {
		for i := range r.parts {
			r.layOut(i)
		}
		return nil
	}
	var next atomic.Int64
	threads.Run(func(int) {
		for i := next.Add(1); i <= int64(len(r.parts)); i = next.Add(1) {
			r.layOut(int(i - 1))
		}
	})
	return nil
}

// collect makes the parts: the bag's indexed blocks as they are, and the rest
// of its transactions indexed together. It returns their rows, and the width
// of a bitmap over them in which each part starts a line.
func (r *root) collect(bag *bag) (rows, width int) {
	r.parts, r.flat = r.parts[:0], r.flat[:0]
	add := func(b *block) {
		r.parts = append(r.parts, part{b, width})
		rows += b.rows
		width += bitmapWidth(b.rows)
	}
	used, flatRows := 0, 0
	indexFlat := func() {
		if used == len(r.indexed) {
			r.indexed = append(r.indexed, new(block))
		}
		r.indexed[used].index(r.flat, flatRows, &r.tally)
		add(r.indexed[used])
		used, flatRows, r.flat = used+1, 0, r.flat[:0]
	}
	bag.eachBlock(func(b *block) {
		if b.flat == nil {
			add(b)
			return
		}
		r.flat = append(r.flat, b.flat...)
		if flatRows += b.rows; flatRows >= blockRows {
			indexFlat()
		}
	})
	r.flat = append(r.flat, bag.open...)
	if flatRows += bag.openRows; flatRows > 0 {
		indexFlat()
	}
	return rows, width
}

// rank finds the frequent items from the counts of the parts.
func (r *root) rank(minCount uint32, out Consumer) {
	t := &r.tally
	for _, part := range r.parts {
		for _, p := range part.postings {
			if t.counts[p.item] == 0 {
				t.seen = append(t.seen, p.item)
			}
			t.counts[p.item] += p.count
		}
	}
	r.keys = r.keys[:0]
	for _, item := range t.seen {
		if count := t.counts[item]; count >= minCount {
			r.keys = append(r.keys, countKey(count, item))
		}
	}
	t.reset()
	slices.Sort(r.keys)

	n := len(r.keys)
	r.counts, r.labels, t.seen = resize(r.counts, n), resize(r.labels, n), t.seen[:n]
	for rank, key := range r.keys {
		r.counts[rank], t.seen[rank] = splitCountKey(key)
		t.counts[t.seen[rank]] = uint32(rank) + 1
	}
	out.Label(r.labels, t.seen)
}

// rankOf returns an item's rank, which is beyond all others if it has none.
func (r *root) rankOf(item Item) uint32 { return r.tally.counts[item] - 1 }

// countKey packs a count and a name so that keys sort by falling count.
func countKey(count, name uint32) uint64 { return uint64(^count)<<32 | uint64(name) }

func splitCountKey(key uint64) (count, name uint32) { return ^uint32(key >> 32), uint32(key) }

// layOut fills in one part's share of the head and the tail. No two parts
// write to the same place.
func (r *root) layOut(i int) {
	part, head := r.parts[i], &r.head
	width := bitmapWidth(part.rows)
	for rank := range head.items {
		clear(head.bitmap(rank)[part.word:][:width])
	}
	dense := 0
	for _, p := range part.postings {
		if rank := r.rankOf(p.item); rank < uint32(len(head.items)) {
			bitmap := head.bitmap(int(rank))[part.word:][:width]
			if part.dense(p) {
				copy(bitmap, part.bitmaps[dense*width:])
			} else {
				setBits(bitmap, part.list(p))
			}
		}
		dense += oneIf(part.dense(p))
	}
	if head.transposed {
		head.transpose(part.word, part.word+width)
	}
	if len(head.items) < len(r.labels) {
		r.tail.layOut(r, i)
	}
}
