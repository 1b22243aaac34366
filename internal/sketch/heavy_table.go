package sketch

import (
	"encoding/binary"
	"slices"

	"github.com/riffledb/riffle/internal/batch"
)

// entry is an item of a Heavy sketch. Its true count is at least count, and at most
// count + floor - slack, where floor is the sketch's. An item that is not held has
// 0 for both, so sketches merge by adding all three.
type entry struct {
	key          uint64
	count, slack int64
	item         []byte
}

// shortList packs the exact counts of up to listMax items: key, count, item.
type shortList []byte

// first returns the first entry and its length.
func (l shortList) first() (entry, int) {
	count, n := binary.Varint(l[8:])
	size, m := binary.Uvarint(l[8+n:])
	start := 8 + n + m
	return entry{key: binary.LittleEndian.Uint64(l), count: count, item: l[start : start+int(size)]}, start + int(size)
}

func (l shortList) all(yield func(entry) bool) {
	for len(l) > 0 {
		e, n := l.first()
		if l = l[n:]; !yield(e) {
			return
		}
	}
}

// bump changes the count of a key, if it is held.
func (l *shortList) bump(key uint64, by int64) bool {
	for at := 0; at < len(*l); {
		e, n := (*l)[at:].first()
		switch {
		case e.key != key:
			at += n
			continue
		case e.count+by == 0:
			*l = slices.Delete(*l, at, at+n)
		default:
			var space [binary.MaxVarintLen64]byte
			old, count := binary.PutVarint(space[:], e.count), binary.AppendVarint(space[:0], e.count+by)
			*l = slices.Replace(roomFor(*l, len(count)-old), at+8, at+8+old, count...)
		}
		return true
	}
	return false
}

// add appends a key that is not held, if there is room.
func (l *shortList) add(key uint64, count int64, item []byte) bool {
	held := 0
	for range l.all {
		held++
	}
	if held == listMax {
		return false
	}
	var space [32]byte
	head := binary.AppendUvarint(binary.AppendVarint(binary.LittleEndian.AppendUint64(space[:0], key), count), uint64(len(item)))
	*l = append(append(roomFor(*l, len(head)+len(item)), head...), item...)
	return true
}

// heavyTable is the counters of a Heavy sketch with more than a few items.
type heavyTable struct {
	counters []counter
	index    []uint32
	items    []byte
	unused   int // counters that Subtract has brought to 0
	floor    int64
	grid     *Linear // nil until a counter is dropped
	err      error   // of the grid

	// filter, unless empty, bounds the counts of the items that are not held more
	// closely than floor does, by their hashes. A rare item then costs one addition,
	// and takes no counter (Homem and Carvalho's Filtered Space-Saving).
	filter []int64

	limit  int   // Space-Saving evicts when there are so many counters
	waited int64 // the rows since Lossy Counting ended a bucket
	fresh  int64 // the slack of a new counter
}

type counter struct {
	key          uint64
	count, slack int64
	item         batch.Span
}

// find returns the counter of a key, or nil. An entry of the index is a position in
// counters, plus 1, under bits of the key that spare most searches a look there.
func (t *heavyTable) find(key uint64) *counter {
	mask := uint32(len(t.index) - 1)
	for at := uint32(key>>32) & mask; t.index[at] != 0; at = (at + 1) & mask {
		if n := t.index[at] ^ uint32(key)&^mask; n <= mask && t.counters[n-1].key == key {
			return &t.counters[n-1]
		}
	}
	return nil
}

// place puts the counter at a position in the index.
func (t *heavyTable) place(i int) {
	key, mask := t.counters[i].key, uint32(len(t.index)-1)
	at := uint32(key>>32) & mask
	for t.index[at] != 0 {
		at = (at + 1) & mask
	}
	t.index[at] = uint32(key)&^mask | uint32(i+1)
}

// insert makes the counter of a key that has none.
func (t *heavyTable) insert(key uint64, count, slack int64, item []byte) {
	t.counters = append(t.counters, counter{key, count, slack, batch.SpanOf(len(t.items), len(item))})
	t.items = append(t.items, item...)
	if t.place(len(t.counters) - 1); 4*len(t.counters) > len(t.index) {
		t.reindex()
	}
}

// put adds to the counter of a key, making it if need be.
func (t *heavyTable) put(key uint64, count, slack int64, item []byte) {
	c := t.find(key)
	if c == nil {
		t.insert(key, count, slack, item)
		return
	}
	if c.count == 0 {
		t.unused--
	}
	if c.count, c.slack = c.count+count, c.slack+slack; c.count == 0 {
		t.unused++
	}
}

// reindex keeps the index at most a quarter full, since most searches of a long tail fail.
func (t *heavyTable) reindex() {
	if length := tableFor(2*len(t.counters) + listMax); length > len(t.index) {
		t.index = make([]uint32, length)
	} else {
		clear(t.index)
	}
	for i := range t.counters {
		t.place(i)
	}
}

// sift keeps the counters that pass.
func (t *heavyTable) sift(pass func(c *counter) bool) {
	kept, end := t.counters[:0], 0
	for i := range t.counters {
		if c := &t.counters[i]; pass(c) {
			n := c.item.Len()
			if c.item.Off() != end { // the oldest items, which mostly stay, need not move
				copy(t.items[end:], t.items[c.item.Off():c.item.End()])
			}
			c.item, end = batch.SpanOf(end, n), end+n
			kept = append(kept, *c)
		}
	}
	t.counters, t.items, t.unused = kept, t.items[:end], 0
	t.reindex()
}

// raise lifts the floor, and drops the counters that cannot be above it, but for
// so many that may be level with it.
func (t *heavyTable) raise(rise int64, ties int) {
	t.floor += rise
	t.sift(func(c *counter) bool {
		if c.slack += rise; c.count == c.slack {
			ties--
		}
		if c.count > c.slack || c.count == c.slack && ties >= 0 {
			return true
		}
		if bound := t.bound(c.key); bound != nil {
			*bound = max(*bound, c.count+t.floor-c.slack)
		}
		return false
	})
}

// bound returns a key's place in the filter, if there is one.
func (t *heavyTable) bound(key uint64) *int64 {
	if len(t.filter) == 0 {
		return nil
	}
	return &t.filter[home(key, len(t.filter))]
}

// record adds to the grid, if there is one.
func (t *heavyTable) record(key uint64, weight int64) {
	if t.grid != nil {
		t.note(t.grid.Add(key, weight, 1))
	}
}

// recordAll adds to the grid, or takes from it, a sketch whose counts are exact.
func (t *heavyTable) recordAll(from *Heavy, sign int64) {
	if t.grid == nil {
		return
	}
	for e := range from.all {
		t.note(t.grid.Add(e.key, e.count, sign))
	}
}

func (t *heavyTable) note(err error) {
	if err != nil {
		t.err = err
	}
}

func (t *heavyTable) bytes() int {
	n := sizeOf[heavyTable]() + sizeOf[counter]()*cap(t.counters) + 4*cap(t.index) + cap(t.items) + 8*cap(t.filter)
	if t.grid != nil {
		n += t.grid.Bytes()
	}
	return n
}
