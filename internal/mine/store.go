package mine

import (
	"iter"
	"slices"

	"github.com/riffledb/riffle/internal/batch"
)

// Store holds many bags of transactions, each in a numbered slot, and the
// dictionary of their items. One store interns either words or numbers.
type Store struct {
	dictionary
	bags []bag
	held int // bytes in blocks, open lists and references to blocks

	row     uint32   // numbers the transactions, from 1
	lastRow []uint32 // by item, the last transaction that held it
	tally   tally
	spare   []Item // an open list that no bag is using

	// pinned, unless nil, names the items that are in use outside the bags.
	pinned func(mark func([]Item))
	sweeps int
	kept   int // items that outlived the last sweep
}

// A bag is a multiset of transactions. The newest wait in a flat list until
// they fill a block or are shared.
type bag struct {
	rows     int64 // the empty ones too, which are not otherwise kept
	blocks   []*block
	bundles  *bundles
	open     []Item
	openRows int
}

const (
	bagBytes       = 72
	bundlesBytes   = 48
	referenceBytes = 12 // a pointer, and its share of a slice's spare capacity
)

// NewStore returns a store with no slots.
func NewStore() *Store {
	s := new(Store)
	s.rehash()
	return s
}

// Grow adds empty slots until there are at least n.
func (s *Store) Grow(n int) { s.bags = batch.Extend(s.bags, n) }

// Rows returns the number of transactions in a slot, empty ones included.
func (s *Store) Rows(slot int32) int64 { return s.bags[slot].rows }

// Bytes returns the memory held. A shared block counts once.
func (s *Store) Bytes() int {
	scratch := cap(s.lastRow) + cap(s.tally.counts) + cap(s.tally.seen) + cap(s.spare)
	return s.bytes() + s.held + bagBytes*cap(s.bags) + 4*scratch
}

// AddEmpty adds n transactions with no items to a slot.
func (s *Store) AddEmpty(slot int32, n int64) { s.bags[slot].rows += n }

// Add adds one transaction to a slot. An item that is repeated counts once.
func (s *Store) Add(slot int32, items []Item) {
	b := &s.bags[slot]
	b.rows++
	if len(items) == 0 {
		return
	}
	n := len(b.open)
	if s.row++; s.row == 0 || len(s.lastRow) < s.limit() || n+len(items) > cap(b.open) {
		s.makeRoom(b, len(items))
	}
	open, row, lastRow := b.open[:cap(b.open)], s.row, s.lastRow
	for _, item := range items {
		open[n] = item
		if lastRow[item] != row {
			lastRow[item] = row
			n++
		}
	}
	open[n-1] |= endOfRow
	b.open = b.open[:n]
	if b.openRows++; b.openRows == blockRows || n >= blockItems {
		s.close(b)
	}
}

// makeRoom does the rare parts of adding a transaction of n items.
func (s *Store) makeRoom(b *bag, n int) {
	if s.row == 0 {
		clear(s.lastRow)
		s.row++
	}
	s.lastRow = batch.Extend(s.lastRow, s.limit())
	s.held -= 4 * cap(b.open)
	if b.open == nil {
		b.open, s.spare = s.spare, nil
	}
	if len(b.open) >= blockItems/8 && len(b.open)+n > cap(b.open) {
		n += blockItems - len(b.open) // it will most likely fill, so skip the copies on the way
	}
	b.open = batch.Reserve(b.open, n)
	s.held += 4 * cap(b.open)
}

// close turns a bag's open list into a block.
func (s *Store) close(b *bag) {
	if b.openRows > 0 {
		s.attach(b, s.newBlock(b.open, b.openRows))
	}
	s.dropOpen(b)
}

func (s *Store) dropOpen(b *bag) {
	s.held -= 4 * cap(b.open)
	if cap(b.open) > cap(s.spare) {
		s.spare = b.open[:0]
	}
	b.open, b.openRows = nil, 0
}

func (s *Store) newBlock(flat []Item, rows int) *block {
	b := &block{rows: rows}
	if rows < indexRows {
		b.flat = slices.Clone(flat)
	} else {
		s.tally.prepare(s.limit())
		b.index(flat, rows, &s.tally)
	}
	s.held += b.bytes()
	return b
}

func (s *Store) attach(to *bag, b *block) {
	to.blocks = append(to.blocks, b)
	b.holders++
	s.held += referenceBytes
	s.bundle(to)
}

// detach accounts for a bag's letting go of a block.
func (s *Store) detach(b *block) {
	s.held -= referenceBytes
	if b.holders--; b.holders == 0 {
		s.held -= b.bytes()
	}
}

// Merge adds the transactions of one slot to another, by sharing its blocks.
func (s *Store) Merge(to, from int32) {
	dst, src := &s.bags[to], &s.bags[from]
	s.close(src)
	dst.rows += src.rows
	for _, b := range src.blocks {
		s.attach(dst, b)
	}
}

// Clear empties a slot.
func (s *Store) Clear(slot int32) {
	b := &s.bags[slot]
	for _, block := range b.blocks {
		s.detach(block)
	}
	s.unbundle(b)
	s.dropOpen(b)
	*b = bag{}
	s.tidy()
}

// Transactions yields those of a slot that are not empty. Each is valid until
// the next.
func (s *Store) Transactions(slot int32) iter.Seq[[]Item] {
	return func(yield func([]Item) bool) {
		b := &s.bags[slot]
		for _, block := range b.blocks {
			if !eachRow(block.transactions(), yield) {
				return
			}
		}
		eachRow(b.open, yield)
	}
}

// eachRow yields a copy of each row of a flat list, and reports whether it
// reached the end.
func eachRow(flat []Item, yield func([]Item) bool) bool {
	var row []Item
	for _, x := range flat {
		if row = append(row, x&^endOfRow); x >= endOfRow {
			if !yield(row) {
				return false
			}
			row = row[:0]
		}
	}
	return true
}

// tidy forgets the items that no transaction holds, once the dictionary has
// grown, or the bags have shrunk, by enough to pay for a look at everything.
// Adding a transaction so costs nothing in reference counts.
func (s *Store) tidy() {
	const slack = 1024
	look := (s.held+bagBytes*len(s.bags))/64 + s.limit()/8
	if s.size() <= 2*min(s.kept, s.held/4)+look+slack {
		return
	}
	s.sweeps++
	marked := make([]bool, s.limit())
	mark := func(flat []Item) {
		for _, x := range flat {
			marked[x&^endOfRow] = true
		}
	}
	for i := range s.bags {
		mark(s.bags[i].open)
		for _, b := range s.bags[i].blocks {
			if b.visit == s.sweeps {
				continue
			}
			b.visit = s.sweeps
			mark(b.flat)
			for _, p := range b.postings {
				marked[p.item] = true
			}
		}
	}
	if s.pinned != nil {
		s.pinned(mark)
	}
	s.keep(marked)
	s.kept, s.lastRow, s.tally, s.spare = s.size(), nil, tally{}, nil
}
