package agg

import (
	"math"

	"github.com/riffledb/riffle/internal/batch"
)

// bag counts how often each distinct row is in each slot. It is all of a
// Retracter and a Subtracter but a result, and every operation costs in
// proportion to the entries of the slots that it names.
//
// An entry is a (slot, row) pair, known by its id in keys. It exists while its
// count is not zero, and is live while that is positive.
type bag struct {
	guard
	required int // a row with a NULL among this many leading columns is skipped
	keys     *batch.Keys
	cols     []*batch.Vector // the rows, by id
	entries  []entry
	rings    []ring
	// arrivals, if set, keeps the order of all the rows, and not only that in
	// which each first appeared. Subtract does not restore it.
	arrivals *arrivals
	// changed, if set, is told of each change to a count, except by Clear.
	changed func(slot, id int32, before, after int64)

	probe, copies    []*batch.Vector
	hashes           []uint64
	ids, rows, owner []int32
	zeroed           []int32
	listed           listing
}

// entry is linked into its slot's ring. Links are ids plus one, and 0 when unlinked.
type entry struct {
	count      int64
	prev, next int32
}

// ring is a slot's entries, in order of first appearance.
type ring struct{ first, live int32 }

// listing is some rows of a store, each with its multiplicity.
type listing struct {
	ids    []int32
	counts []int64
}

func (l *listing) reset() { l.ids, l.counts = l.ids[:0], l.counts[:0] }

func (l *listing) add(id int32, n int64) { l.ids, l.counts = append(l.ids, id), append(l.counts, n) }

func newBag(types []batch.Type, required int) *bag {
	keys := batch.NewKeys(append([]batch.Type{batch.Int.Type()}, types...))
	return &bag{required: required, keys: keys, cols: keys.Cols[1:],
		probe: []*batch.Vector{batch.NewVector(batch.Int.Type())}, copies: batch.NewVectors(types)}
}

func (b *bag) Grow(n int) { b.rings = batch.Extend(b.rings, n) }

func (b *bag) Add(slots []int32, args []*batch.Vector) error { return b.AddSigned(slots, args, nil) }

// AddSigned counts each row once if diff is nil.
func (b *bag) AddSigned(slots []int32, args []*batch.Vector, diff []int64) error {
	b.rows = b.rows[:0]
	if mayBeNull(args[:b.required]) {
		b.owner = b.owner[:0]
		for i, slot := range slots {
			if !anyNull(args[:b.required], i) {
				b.rows, b.owner = append(b.rows, int32(i)), append(b.owner, slot)
			}
		}
		slots, args = b.owner, gatherAll(b.copies, args, b.rows)
	}
	ids, watched := b.intern(slots, args), b.arrivals != nil || b.changed != nil
	b.warm(slots, ids)
	for i, id := range ids {
		switch e := &b.entries[id]; {
		case diff == nil && !watched && 0 < e.count && e.count < math.MaxInt64:
			e.count++ // all that change would do
		case diff == nil:
			b.change(slots[i], id, 1)
		case len(b.rows) > 0:
			b.change(slots[i], id, diff[b.rows[i]])
		default:
			b.change(slots[i], id, diff[i])
		}
	}
	b.sweep()
	return b.err
}

// warm reads the entries that adding these rows may touch, in a bag too large for
// the cache. With no branch between them the reads wait for memory together.
//
//go:noinline
func (b *bag) warm(slots, ids []int32) (sum int32) {
	if len(b.entries) < 1<<15 {
		return 0
	}
	for i, slot := range slots {
		first := max(b.rings[slot].first, 1)
		sum += b.entries[ids[i]].next + b.entries[max(b.entries[first-1].prev, 1)-1].next
	}
	return sum
}

// intern returns the entry of each row in its slot. The caller must pass each
// entry to change at least once, and then call sweep.
func (b *bag) intern(slots []int32, cols []*batch.Vector) []int32 {
	owners := b.probe[0]
	owners.Reset(len(slots))
	for i, slot := range slots {
		owners.Ints[i] = int64(slot)
	}
	b.probe = append(b.probe[:1], cols[:len(b.cols)]...)
	b.hashes = batch.Hash(b.hashes, b.probe, len(slots))
	b.ids = b.keys.Insert(b.ids, b.probe, b.hashes)
	b.entries = batch.Extend(b.entries, b.keys.Cap())
	return b.ids
}

// change adds n to an entry's count.
func (b *bag) change(slot, id int32, n int64) {
	e := &b.entries[id]
	before := e.count
	after := b.add(before, n)
	e.count = after
	if before <= 0 || after <= 0 {
		if e.next == 0 {
			b.link(slot, id)
		}
		if after == 0 {
			b.zeroed = append(b.zeroed, id)
		}
		b.rings[slot].live += int32(bit(after > 0) - bit(before > 0))
	}
	if b.arrivals != nil {
		b.arrivals.change(id, max(after, 0)-max(before, 0))
	}
	if b.changed != nil {
		b.changed(slot, id, before, after)
	}
}

func (b *bag) link(slot, id int32) {
	r, e := &b.rings[slot], &b.entries[id]
	if r.first == 0 {
		r.first, e.prev, e.next = id+1, id+1, id+1
		return
	}
	first := &b.entries[r.first-1]
	e.prev, e.next = first.prev, r.first
	b.entries[e.prev-1].next, first.prev = id+1, id+1
}

// sweep deletes the entries whose counts have come to zero.
func (b *bag) sweep() {
	gone := b.zeroed[:0]
	for _, id := range b.zeroed {
		e := b.entries[id]
		if e.count != 0 || e.next == 0 {
			continue
		}
		b.entries[e.prev-1].next, b.entries[e.next-1].prev = e.next, e.prev
		if r := &b.rings[b.keys.Cols[0].Ints[id]]; e.next == id+1 {
			r.first = 0
		} else if r.first == id+1 {
			r.first = e.next
		}
		b.entries[id], gone = entry{}, append(gone, id)
	}
	if b.zeroed = gone[:0]; len(gone) > 0 {
		b.keys.Delete(gone)
	}
}

// each calls yield with every entry of a slot and its count, which may be negative.
func (b *bag) each(slot int32, yield func(id int32, n int64)) {
	first := b.rings[slot].first
	for at := first; at != 0; {
		e := b.entries[at-1]
		yield(at-1, e.count)
		if at = e.next; at == first {
			return
		}
	}
}

func (b *bag) columns() []*batch.Vector { return b.cols }

func (b *bag) list(l *listing, slot int32) {
	l.reset()
	b.each(slot, l.add)
	if b.arrivals != nil {
		b.arrivals.order(l)
	}
}

func (b *bag) Merge(to, from []int32)    { b.combine(to, from, 1) }
func (b *bag) Subtract(to, from []int32) { b.combine(to, from, -1) }

func (b *bag) combine(to, from []int32, sign int64) {
	l := &b.listed
	for i, slot := range to {
		b.list(l, from[i])
		for at := 0; at < len(l.ids); at += batch.Size {
			ids := l.ids[at:min(at+batch.Size, len(l.ids))]
			b.owner = repeat(b.owner[:0], slot, len(ids))
			for j, id := range b.intern(b.owner, gatherAll(b.copies, b.cols, ids)) {
				b.change(slot, id, sign*l.counts[at+j])
			}
		}
		b.sweep()
	}
}

func (b *bag) Clear(slots []int32) {
	b.ids = b.ids[:0]
	for _, slot := range slots {
		b.each(slot, func(id int32, n int64) {
			if b.arrivals != nil {
				b.arrivals.change(id, -max(n, 0))
			}
			b.entries[id], b.ids = entry{}, append(b.ids, id)
		})
		b.rings[slot] = ring{}
	}
	if len(b.ids) == b.keys.Len() && 4*len(b.ids) > b.keys.Cap() {
		b.keys.Reset()
	} else {
		b.keys.Delete(b.ids)
	}
}

func (b *bag) Encode(e *batch.Encoder, slot int32) {
	b.list(&b.listed, slot)
	e.Count(len(b.listed.ids))
	for i, id := range b.listed.ids {
		e.Int(b.listed.counts[i])
		encodeRow(e, b.cols, id)
	}
}

func (b *bag) Decode(d *batch.Decoder, slot int32) {
	rows := emptyLike(b.cols)
	counts := make([]int64, d.Count())
	for i := range counts {
		counts[i] = d.Int()
		decodeRow(d, rows)
	}
	if d.Err == nil && b.AddSigned(repeat(nil, slot, len(counts)), rows, counts) != nil {
		d.Fail()
	}
}

func (b *bag) Bytes() int {
	n := b.keys.Bytes() + bytesOf(b.entries) + bytesOf(b.rings) + b.probe[0].Bytes() + batch.BytesOf(b.copies) +
		bytesOf(b.hashes) + bytesOf(b.ids) + bytesOf(b.rows) + bytesOf(b.owner) + bytesOf(b.zeroed) +
		bytesOf(b.listed.ids) + bytesOf(b.listed.counts)
	if b.arrivals != nil {
		n += bytesOf(b.arrivals.queues) + bytesOf(b.arrivals.runs)
	}
	return n
}
