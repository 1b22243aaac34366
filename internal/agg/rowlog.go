package agg

import (
	"math/bits"

	"github.com/riffledb/riffle/internal/batch"
)

// rowLog keeps every row of each slot, in order of arrival. It is all of a State but a result.
//
// A slot is a chain of extents, which are stretches of cols. They double in size as the
// slot grows, so that rows are copied many at a time and never have to move.
type rowLog struct {
	cols    []*batch.Vector
	extents []extent // extent 0 has no room, and stands for none
	chains  []chain  // by slot
	free    [maxExtentBits + 1]int32
	size    int // the rows of all the extents

	to, from []int32
}

// extent has room for a power of two of rows from start, of which it holds those from skip up to used.
type extent struct {
	start, next      int32 // next is the extent after it in its slot, or in its free list
	skip, used, room uint16
}

func (e *extent) bounds() (from, to int) {
	return int(e.start) + int(e.skip), int(e.start) + int(e.used)
}

type chain struct{ first, last, rows int32 }

const maxExtentBits = 8

func newRowLog(types []batch.Type) *rowLog {
	return &rowLog{cols: batch.NewVectors(types), extents: make([]extent, 1)}
}

func (s *rowLog) Grow(n int) { s.chains = batch.Extend(s.chains, n) }

// claim adds up to n rows to a slot, and at least one. It returns where they start and how many they are.
func (s *rowLog) claim(slot int32, n int) (start, claimed int) {
	c := &s.chains[slot]
	e := &s.extents[c.last]
	if e.used == e.room {
		e = s.lengthen(c, n)
	}
	start, claimed = int(e.start)+int(e.used), min(n, int(e.room-e.used))
	e.used, c.rows = e.used+uint16(claimed), c.rows+int32(claimed)
	return start, claimed
}

// lengthen adds an empty extent to a chain that is about to get n more rows.
func (s *rowLog) lengthen(c *chain, n int) *extent {
	size := min(bits.Len(uint(max(int(c.rows), n-1))), maxExtentBits)
	id := s.free[size]
	if id == 0 {
		id = int32(len(s.extents))
		s.extents = append(batch.Reserve(s.extents, 1), extent{start: int32(s.size), room: 1 << size})
		s.size += 1 << size
		for _, col := range s.cols {
			col.Grow(s.size)
		}
	}
	e := &s.extents[id]
	if s.free[size], e.next = e.next, 0; c.first == 0 {
		c.first = id
	} else {
		s.extents[c.last].next = id
	}
	c.last = id
	return e
}

// shorten frees the first extent of a chain.
func (s *rowLog) shorten(c *chain) {
	id := c.first
	e := &s.extents[id]
	for _, col := range s.cols {
		dropRange(col, int(e.start), int(e.start)+int(e.used))
	}
	if c.first, c.rows = e.next, c.rows-int32(e.used-e.skip); c.first == 0 {
		c.last = 0
	}
	free := &s.free[bits.TrailingZeros16(e.room)]
	e.skip, e.used, e.next, *free = 0, 0, *free, id
}

func (s *rowLog) Add(slots []int32, args []*batch.Vector) error {
	s.from = batch.Iota(s.from, 0, len(slots))
	s.append(slots, args, s.from)
	return nil
}

// append adds row rows[i] of src to slots[i].
func (s *rowLog) append(slots []int32, src []*batch.Vector, rows []int32) {
	s.to = batch.Sized(s.to, len(slots))
	for i, end := 0, 0; i < len(slots); {
		for end = max(end, i+1); end < len(slots) && slots[end] == slots[i]; {
			end++
		}
		start, n := s.claim(slots[i], end-i)
		for row := range n {
			s.to[i+row] = int32(start + row)
		}
		i += n
	}
	for i, col := range s.cols {
		col.Put(s.to, src[i], rows)
	}
}

// rowQueue is a rowLog for a Queued call, whose rows each count 1 or -1.
type rowQueue struct{ *rowLog }

func (s rowQueue) AddSigned(slots []int32, args []*batch.Vector, diff []int64) error {
	for i, slot := range slots {
		if diff[i] > 0 {
			s.from = append(s.from[:0], int32(i))
			s.append(slots[i:i+1], args, s.from)
			continue
		}
		c := &s.chains[slot]
		e := &s.extents[c.first]
		if e.skip, c.rows = e.skip+1, c.rows-1; e.skip == e.used {
			s.shorten(c)
		}
	}
	return nil
}

// each calls yield with each stretch of cols that holds rows of a slot, in order.
func (s *rowLog) each(slot int32, yield func(from, to int)) {
	for id := s.chains[slot].first; id != 0; id = s.extents[id].next {
		yield(s.extents[id].bounds())
	}
}

// rowsOf appends the rows of a slot.
func (s *rowLog) rowsOf(rows []int32, slot int32) []int32 {
	s.each(slot, func(from, to int) {
		for row := from; row < to; row++ {
			rows = append(rows, int32(row))
		}
	})
	return rows
}

func (s *rowLog) columns() []*batch.Vector { return s.cols }

func (s *rowLog) list(l *listing, slot int32) {
	l.ids = s.rowsOf(l.ids[:0], slot)
	l.counts = batch.Sized(l.counts, len(l.ids))
	for i := range l.counts {
		l.counts[i] = 1
	}
}

func (s *rowLog) Merge(to, from []int32) {
	for i, slot := range to {
		s.each(from[i], func(from, to int) {
			for from < to {
				start, n := s.claim(slot, to-from)
				for _, col := range s.cols {
					copyRange(col, start, col, from, from+n)
				}
				from += n
			}
		})
	}
}

func (s *rowLog) Clear(slots []int32) {
	for _, slot := range slots {
		for c := &s.chains[slot]; c.first != 0; {
			s.shorten(c)
		}
	}
}

func (s *rowLog) Encode(e *batch.Encoder, slot int32) {
	s.from = s.rowsOf(s.from[:0], slot)
	e.Count(len(s.from))
	for _, row := range s.from {
		encodeRow(e, s.cols, row)
	}
}

func (s *rowLog) Decode(d *batch.Decoder, slot int32) {
	rows, n := emptyLike(s.cols), d.Count()
	for range n {
		decodeRow(d, rows)
	}
	s.append(repeat(nil, slot, n), rows, batch.Iota(nil, 0, n))
}

func (s *rowLog) Bytes() int {
	return batch.BytesOf(s.cols) + bytesOf(s.extents) + bytesOf(s.chains) + bytesOf(s.to) + bytesOf(s.from)
}

// persistRows saves a slot as a list of links from row to row, which are row numbers plus one.
func (s *rowLog) persistRows(c *batch.Codec) {
	cols, next, ends := s.cols, make([]int32, s.size), make([]queue, len(s.chains))
	for slot := range ends {
		link := &ends[slot].front
		s.each(int32(slot), func(from, to int) {
			for row := from; row < to; row++ {
				*link, link = int32(row+1), &next[row]
			}
			ends[slot].back = int32(to)
		})
	}
	if c.Loading() {
		cols = emptyLike(cols)
	}
	c.Vectors(cols)
	batch.Flat(c, &next)
	batch.Flat(c, &ends)
	if c.Int32(new(int32)); !c.Loading() || c.Err() != nil { // the list of free rows is not needed
		return
	}
	s.Grow(len(ends))
	var slots, rows []int32
	for slot, q := range ends {
		for link := q.front; link != 0; link = next[link-1] {
			if slots, rows = append(slots, int32(slot)), append(rows, link-1); len(rows) == batch.Size {
				s.append(slots, cols, rows)
				slots, rows = slots[:0], rows[:0]
			}
		}
	}
	s.append(slots, cols, rows)
}
