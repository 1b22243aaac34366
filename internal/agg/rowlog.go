package agg

import "github.com/riffledb/riffle/internal/batch"

// rowLog keeps every row of each slot, in order of arrival. It is all of a
// State but a result. Links are row numbers plus one.
type rowLog struct {
	cols   []*batch.Vector
	next   []int32 // by row: the one after it in its slot, or in the free list
	queues []queue // by slot
	free   int32

	to, from []int32
}

func newRowLog(types []batch.Type) *rowLog { return &rowLog{cols: batch.NewVectors(types)} }

func (s *rowLog) Grow(n int) { s.queues = batch.Extend(s.queues, n) }

// push adds a row to a slot, and notes it in to for put to fill.
func (s *rowLog) push(slot int32) {
	link := s.free
	if link == 0 {
		s.next = append(batch.Reserve(s.next, 1), 0)
		link = int32(len(s.next))
	}
	s.free, s.next[link-1] = s.next[link-1], 0
	q := &s.queues[slot]
	if q.front == 0 {
		q.front = link
	} else {
		s.next[q.back-1] = link
	}
	q.back, s.to = link, append(s.to, link-1)
}

// put fills the rows pushed since the last put with the rows of src in from.
func (s *rowLog) put(src []*batch.Vector) {
	for i, c := range s.cols {
		c.Grow(len(s.next))
		c.Put(s.to, src[i], s.from)
	}
	s.to = s.to[:0]
}

func (s *rowLog) Add(slots []int32, args []*batch.Vector) error {
	for _, slot := range slots {
		s.push(slot)
	}
	s.from = batch.Iota(s.from, 0, len(slots))
	s.put(args)
	return nil
}

// rowQueue is a rowLog for a Queued call, whose rows each count 1 or -1.
type rowQueue struct{ *rowLog }

func (s rowQueue) AddSigned(slots []int32, args []*batch.Vector, diff []int64) error {
	s.from = s.from[:0]
	for i, slot := range slots {
		if diff[i] > 0 {
			s.push(slot)
			s.from = append(s.from, int32(i))
			continue
		}
		q := &s.queues[slot]
		link := q.front
		q.front, s.next[link-1], s.free = s.next[link-1], s.free, link
	}
	s.put(args)
	return nil
}

// rowsOf appends the rows of a slot.
func (s *rowLog) rowsOf(rows []int32, slot int32) []int32 {
	for link := s.queues[slot].front; link != 0; link = s.next[link-1] {
		rows = append(rows, link-1)
	}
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
	s.from = s.from[:0]
	for i, slot := range to {
		s.from = s.rowsOf(s.from, from[i])
		for len(s.to) < len(s.from) {
			s.push(slot)
		}
	}
	s.put(s.cols)
}

func (s *rowLog) Clear(slots []int32) {
	s.from = s.from[:0]
	for _, slot := range slots {
		if q := s.queues[slot]; q.front != 0 {
			s.from = s.rowsOf(s.from, slot)
			s.next[q.back-1], s.free, s.queues[slot] = s.free, q.front, queue{}
		}
	}
	for _, c := range s.cols {
		c.Zero(s.from)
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
		s.push(slot)
	}
	s.from = batch.Iota(s.from, 0, n)
	s.put(rows)
}

func (s *rowLog) Bytes() int {
	return batch.BytesOf(s.cols) + bytesOf(s.next) + bytesOf(s.queues) + bytesOf(s.to) + bytesOf(s.from)
}
