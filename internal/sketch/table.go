package sketch

import (
	"math/bits"
	"slices"

	"github.com/riffledb/riffle/internal/batch"
)

// listMax is the most keys that are held in a plain list. More go in a table with
// linear probing, whose length is a power of two and which is at most half full.
const listMax = 8

// home returns where the search for a key starts in a table of this length.
func home(key uint64, length int) int {
	at, _ := bits.Mul64(key*golden, uint64(length))
	return int(at)
}

// tableFor returns the length of a table with room for n keys, more than listMax.
func tableFor(n int) int { return 1 << bits.Len(uint(2*n-1)) }

// set holds keys, none of which is 0.
type set struct {
	cells []uint64
	n     int
}

func (s *set) add(key uint64) {
	if len(s.cells) <= listMax {
		if slices.Contains(s.cells, key) {
			return
		}
		if s.n < listMax {
			s.cells, s.n = append(roomFor(s.cells, 1), key), s.n+1
			return
		}
		s.reserve(s.n + 1)
	}
	if at := s.find(key); s.cells[at] == 0 {
		s.cells[at], s.n = key, s.n+1
		s.reserve(s.n)
	}
}

func (s *set) has(key uint64) bool {
	if len(s.cells) <= listMax {
		return slices.Contains(s.cells, key)
	}
	return s.cells[s.find(key)] == key
}

// find returns the cell of a key in a table, or else where it would go.
func (s *set) find(key uint64) int {
	at := home(key, len(s.cells))
	for s.cells[at] != key && s.cells[at] != 0 {
		at = (at + 1) & (len(s.cells) - 1)
	}
	return at
}

// reserve makes room for n keys. It must come before the keys of another table
// are added, since they arrive in order of their homes and would pile up.
func (s *set) reserve(n int) {
	if n > listMax && 2*n > len(s.cells) {
		s.rebuild(tableFor(n))
	}
}

func (s *set) rebuild(length int) {
	keys := packed(s.cells, s.cells)
	s.cells = make([]uint64, length)
	for _, key := range keys {
		s.cells[s.find(key)] = key
	}
}

// merge adds the keys of another set. It copies the larger of the two whole, and looks up only the other's.
func (s *set) merge(from *set) {
	if s.n < from.n {
		smaller := *s
		*s, from = set{slices.Clone(from.cells), from.n}, &smaller
	}
	for _, key := range from.list() {
		s.add(key)
	}
}

func (s *set) list() []uint64 { return packed(make([]uint64, s.n+1), s.cells) }

// packed moves the keys among cells to the front of room, which may be cells itself. It
// writes every cell and keeps those that are in use, since a branch on that cannot be predicted.
func packed(room, cells []uint64) []uint64 {
	n := 0
	for _, key := range cells {
		if room[n] = key; key != 0 {
			n++
		}
	}
	return room[:n]
}

func (s *set) encode(e *batch.Encoder) {
	keys := sortKeys(s.list())
	e.Count(len(keys))
	for _, key := range keys {
		e.Uint64(key)
	}
}

// counts maps keys to counts. A key is held while its count is not 0.
type counts struct {
	cells []cell
	n     int
}

type cell struct {
	key   uint64
	count int64
}

// find returns the cell of a key, or else where it would go.
func (t *counts) find(key uint64) int {
	if len(t.cells) <= listMax {
		for at, c := range t.cells {
			if c.key == key {
				return at
			}
		}
		return len(t.cells)
	}
	at := home(key, len(t.cells))
	for t.cells[at].key != key && t.cells[at].count != 0 {
		at = (at + 1) & (len(t.cells) - 1)
	}
	return at
}

func (t *counts) get(key uint64) int64 {
	if at := t.find(key); at < len(t.cells) {
		return t.cells[at].count
	}
	return 0
}

// add changes the count of a key by w, and reports whether it wrapped.
func (t *counts) add(key uint64, w int64) (wrapped tally) {
	switch at := t.find(key); {
	case w == 0:
	case at == listMax && at == len(t.cells):
		t.reserve(t.n + 1)
		t.add(key, w)
	case at == len(t.cells):
		t.cells, t.n = append(roomFor(t.cells, 1), cell{key, w}), t.n+1
	case t.cells[at].count == 0:
		t.cells[at], t.n = cell{key, w}, t.n+1
		t.reserve(t.n)
	default:
		if t.cells[at].count = wrapped.add(t.cells[at].count, w); t.cells[at].count == 0 {
			t.remove(at)
		}
	}
	return wrapped
}

// remove empties a cell, and closes the gap that would hide the keys after it.
func (t *counts) remove(gap int) {
	if t.n--; len(t.cells) <= listMax {
		t.cells = slices.Delete(t.cells, gap, gap+1)
		return
	}
	mask := len(t.cells) - 1
	for at := (gap + 1) & mask; t.cells[at].count != 0; at = (at + 1) & mask {
		if (at-home(t.cells[at].key, len(t.cells)))&mask >= (at-gap)&mask {
			t.cells[gap], gap = t.cells[at], at
		}
	}
	t.cells[gap] = cell{}
}

// reserve is as for a set.
func (t *counts) reserve(n int) {
	if n <= listMax || 2*n <= len(t.cells) {
		return
	}
	old := *t
	t.cells = make([]cell, tableFor(n))
	for c := range old.all {
		t.cells[t.find(c.key)] = c
	}
}

func (t *counts) all(yield func(cell) bool) {
	for _, c := range t.cells {
		if c.count != 0 && !yield(c) {
			return
		}
	}
}

// list is as packed, and leaves room for some more cells.
func (t *counts) list(more int) []cell {
	cells, n := make([]cell, t.n+max(more, 1)), 0
	for _, c := range t.cells {
		if cells[n] = c; c.count != 0 {
			n++
		}
	}
	return cells[:n]
}

func (t *counts) sorted() []cell { return sortCells(t.list(0)) }

func sortCells(cells []cell) []cell { return sortedBy(cells, func(c cell) uint64 { return c.key }) }

func (t *counts) bytes() int { return 16 * cap(t.cells) }

func (t *counts) encode(e *batch.Encoder) { encodeCells(e, t.sorted()) }

// encodeCells writes each key of some sorted cells as the step from the one before.
func encodeCells(e *batch.Encoder, cells []cell) {
	e.Count(len(cells))
	var last uint64
	for _, c := range cells {
		e.Int(int64(c.key - last))
		e.Int(c.count)
		last = c.key
	}
}

func (t *counts) decode(d *batch.Decoder) {
	var key uint64
	for i := range d.Count() {
		next, count := key+uint64(d.Int()), d.Int()
		if count == 0 || i > 0 && next <= key {
			d.Fail()
			return
		}
		key = next
		t.add(key, count)
	}
}

// positiveTotal returns the sum of the counts, and false if one is negative or the sum wraps.
func (t *counts) positiveTotal() (total int64, ok bool) {
	for c := range t.all {
		if total += c.count; c.count < 0 || total < 0 {
			return 0, false
		}
	}
	return total, true
}
