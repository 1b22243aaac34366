package mine

import (
	"errors"
	"math"
	"slices"

	"github.com/riffledb/riffle/internal/batch"
)

const (
	// The most frequent items, the head, get bitmaps over all rows for as long
	// as these take no more than this many bits for each occurrence.
	bitsPerOccurrence = 36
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
	items  []Item   // each rank's item
	labels []Label  // each rank's label, or after renumber its place in names
	counts []uint32 // each rank's count
	names  []Label  // the consumer's labels, in rising order
	ranks  []uint32 // after renumber, the rank of each label
	head   level
	tail   tail
	large  bool   // worth more than one thread
	among  []bool // unless nil, by item: whether it may be used

	parts       []part
	rows, width int      // of the parts together; in a bitmap each part starts a line
	tally       tally    // while parts are laid out, each item's rank plus one
	keys        []uint64 // count and item of each frequent item, for sorting
	flat        []Item   // transactions of blocks that have no index
	indexed     []*block // the indexes made for those
	used        int      // how many of them are parts
}

// A part is an indexed block and its place in the whole.
type part struct {
	*block
	word int // its first word in a bitmap of the head
}

// open starts the layout of a bag, and ranks its frequent items.
func (r *root) open(s *Store, bag *bag, minCount uint32) {
	r.start(s, bag)
	r.rank(minCount)
}

// start makes the parts those of a bag.
func (r *root) start(s *Store, bag *bag) {
	r.parts, r.rows, r.width, r.used = r.parts[:0], 0, 0, 0
	r.tally.prepare(s.limit())
	r.collect(bag)
}

// label has a consumer label the items.
func (r *root) label(out Consumer) {
	r.labels = resize(r.labels, len(r.items))
	out.Label(r.labels, r.items)
	r.names = append(r.names[:0], r.labels...)
	slices.Sort(r.names)
}

// renumber replaces each label with a small number that keeps the order, for a
// search whose sets go to a setTable.
func (r *root) renumber() {
	r.ranks = resize(r.ranks, len(r.labels))
	for rank, label := range r.labels {
		at, _ := slices.BinarySearch(r.names, label)
		r.labels[rank], r.ranks[at] = Label(at), uint32(rank)
	}
}

// name starts dst with the labels of a set of renumbered ones, and returns it.
func (r *root) name(dst []Label, set []uint32) []Label {
	names, to := r.names, dst[:len(set)]
	for k, x := range set {
		to[k] = names[x]
	}
	return dst
}

// thriftyHead returns how many items deserve a bitmap over all rows.
func (r *root) thriftyHead() (head int) {
	occurrences := 0
	for i, count := range r.counts {
		if occurrences += int(count); (i+1)*r.rows <= bitsPerOccurrence*occurrences {
			head = i + 1
		}
	}
	return head
}

// build lays out the parts, with so many items in the head.
func (r *root) build(head int, threads batch.Workers) error {
	occurrences := 0
	for _, count := range r.counts {
		occurrences += int(count)
	}
	r.setRanks(r.items, 0)
	defer r.tally.reset()

	r.head.items, r.head.counts, r.head.own, r.head.width = r.labels[:head], r.counts[:head], head, r.width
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
	if r.large {
		batch.Share(threads, len(r.parts), func(_, i int) { r.layOut(i) })
		return nil
	}
	for i := range r.parts {
		r.layOut(i)
	}
	return nil
}

// collect adds parts: the bag's indexed blocks as they are, and the rest of its
// transactions indexed together.
func (r *root) collect(bag *bag) {
	add := func(b *block) {
		r.parts = append(r.parts, part{b, r.width})
		r.rows += b.rows
		r.width += bitmapWidth(b.rows)
	}
	flatRows := 0
	indexFlat := func() {
		if r.used == len(r.indexed) {
			r.indexed = append(r.indexed, new(block))
		}
		r.indexed[r.used].index(r.flat, flatRows, &r.tally)
		add(r.indexed[r.used])
		r.used, flatRows, r.flat = r.used+1, 0, r.flat[:0]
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
}

// rank finds the frequent items from the counts of the parts.
func (r *root) rank(minCount uint32) {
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
		if count := t.counts[item]; count >= minCount && (r.among == nil || r.among[item]) {
			r.keys = append(r.keys, countKey(count, item))
		}
	}
	t.reset()
	slices.Sort(r.keys)

	r.counts, r.items = resize(r.counts, len(r.keys)), resize(r.items, len(r.keys))
	for rank, key := range r.keys {
		r.counts[rank], r.items[rank] = splitCountKey(key)
	}
}

// setRanks has rankOf give each of some items its place among them, from first on,
// until the tally is reset.
func (r *root) setRanks(items []Item, first int) {
	for i, item := range items {
		r.tally.counts[item] = uint32(first+i) + 1
	}
	r.tally.seen = append(r.tally.seen, items...)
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
