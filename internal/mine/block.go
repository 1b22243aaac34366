package mine

import (
	"slices"

	"github.com/riffledb/riffle/internal/batch"
)

const (
	// A block is closed once it has this many transactions or items. Row
	// numbers then fit 16 bits, and indexing works within the cache.
	blockRows  = 1 << 14
	blockItems = 1 << 17
	// A block with fewer transactions is smaller and as quick without an index.
	indexRows = 512

	// endOfRow marks the last item of a transaction in a flat list of them.
	endOfRow = 1 << 31
)

// A block is a run of transactions, none of them empty, that never changes. It
// is either a flat list of them or an index from items to rows.
type block struct {
	rows int
	flat []Item

	postings []posting
	lists    []uint16 // the rows of each posting, end to end
	bitmaps  []uint64 // those of the dense postings again, as bitmaps

	holders int // bags that hold the block
	visit   int // the last sweep that saw it
}

// A posting says which rows of a block hold an item: lists[at:at+count].
type posting struct {
	item      Item
	count, at uint32
}

func (b *block) list(p posting) []uint16 { return b.lists[p.at : p.at+p.count] }

// dense reports whether the block keeps a bitmap of p.
func (b *block) dense(p posting) bool { return b.rows >= indexRows && int(p.count)*64 >= b.rows }

func (b *block) bytes() int {
	const header, posting = 128, 12
	return header + 4*cap(b.flat) + posting*cap(b.postings) + 2*cap(b.lists) + 8*cap(b.bitmaps)
}

func setBits(bitmap []uint64, rows []uint16) {
	for _, row := range rows {
		bitmap[row/64] |= 1 << (row % 64)
	}
}

// transactions returns the block as a flat list, which must not be changed.
func (b *block) transactions() []Item {
	if b.flat != nil {
		return b.flat
	}
	next := make([]uint32, b.rows)
	for _, row := range b.lists {
		next[row]++
	}
	startsOf(next)
	flat := make([]Item, len(b.lists))
	for _, p := range b.postings {
		for _, row := range b.list(p) {
			flat[next[row]] = p.item
			next[row]++
		}
	}
	for _, end := range next {
		flat[end-1] |= endOfRow
	}
	return flat
}

// startsOf turns the lengths of runs that lie end to end into their starts.
func startsOf(lengths []uint32) {
	at := uint32(0)
	for i, n := range lengths {
		lengths[i] = at
		at += n
	}
}

// A tally counts items in time that does not depend on how many others exist.
type tally struct {
	counts []uint32 // by item; all zero between uses
	seen   []Item   // the items whose count is not zero
}

// prepare readies the tally for items below the limit.
func (t *tally) prepare(limit int) {
	t.counts = batch.Extend(t.counts, limit)
	t.seen = resize(t.seen, limit+1)[:0]
}

// add counts each element of a list once, ignoring endOfRow.
func (t *tally) add(items []Item) {
	counts, seen, n := t.counts, t.seen[:cap(t.seen)], len(t.seen)
	for _, item := range items {
		item &^= endOfRow
		c := counts[item]
		counts[item] = c + 1
		seen[n] = item
		n += oneIf(c == 0)
	}
	t.seen = t.seen[:n]
}

// addMany is add for an empty tally, and quicker if the list is longer than it.
func (t *tally) addMany(items []Item) {
	counts, seen, n := t.counts, t.seen[:cap(t.seen)], 0
	for _, item := range items {
		counts[item&^endOfRow]++
	}
	for item, c := range counts {
		seen[n] = Item(item)
		n += oneIf(c != 0)
	}
	t.seen = t.seen[:n]
}

func (t *tally) reset() {
	for _, item := range t.seen {
		t.counts[item] = 0
	}
	t.seen = t.seen[:0]
}

// index makes b the indexed form of a flat list, reusing b's memory.
func (b *block) index(flat []Item, rows int, t *tally) {
	if len(flat) < len(t.counts) {
		t.add(flat)
	} else {
		t.addMany(flat)
	}
	b.rows = rows
	b.postings = resize(b.postings, len(t.seen))
	next, at, dense := t.counts, uint32(0), 0
	for i, item := range t.seen {
		p := posting{item, next[item], at}
		b.postings[i], next[item] = p, at
		at += p.count
		dense += oneIf(b.dense(p))
	}
	b.lists = resize(b.lists, len(flat))
	scatterRows(b.lists, next, flat)
	t.reset()

	width := bitmapWidth(rows)
	b.bitmaps = slices.Grow(b.bitmaps[:0], dense*width)[:dense*width]
	clear(b.bitmaps)
	rest := b.bitmaps
	for _, p := range b.postings {
		if b.dense(p) {
			setBits(rest, b.list(p))
			rest = rest[width:]
		}
	}
}

// scatterRows appends each row's number to the list of each of its items. It
// finds a run of places before it writes to any: a store to an address that is
// still being loaded would hold up the loads after it.
func scatterRows(lists []uint16, next []uint32, flat []Item) {
	var places [256]uint32
	row := uint32(0)
	for run := range slices.Chunk(flat, len(places)) {
		places := places[:len(run)]
		for k, x := range run {
			places[k] = next[x&^endOfRow]
			next[x&^endOfRow]++
		}
		for k, x := range run {
			lists[places[k]] = uint16(row)
			row += x / endOfRow
		}
	}
}
