package batch

import (
	"math/bits"
	"slices"
)

func tagOf(hash uint64) uint32 { return uint32(hash>>32) | 1 }

// insertHashed matches rows by tag alone, then checks the matches a column at a time,
// and looks again at the few that were another key with the same tag.
func (k *Keys) insertHashed(ids []int32, cols []*Vector, hashes []uint64) {
	k.fetch(hashes, 0)
	for from := 0; from < len(hashes); from += fetchRows {
		to := min(from+fetchRows, len(hashes))
		k.fetch(hashes, to)
		for row := from + k.matchKnown(ids[from:], hashes[from:to]); row < to; row++ {
			tag := tagOf(hashes[row])
			at, id := k.match(tag)
			if id < 0 {
				id = k.add(at, tag, row)
			}
			ids[row] = id
		}
	}
	k.store(cols, 0)
	k.doubts = k.mismatches(k.doubts[:0], ids, cols)
	for _, row := range k.doubts {
		tag := tagOf(hashes[row])
		at, id := k.search(tag, cols, int(row))
		if id < 0 {
			id = k.add(at, tag, int(row))
			k.store(cols, len(k.added)-1)
		}
		ids[row] = id
	}
}

func (k *Keys) findHashed(ids []int32, cols []*Vector, hashes []uint64) {
	k.fetch(hashes, 0)
	for from := 0; from < len(hashes); from += fetchRows {
		to := min(from+fetchRows, len(hashes))
		k.fetch(hashes, to)
		for row := from; row < to; row++ {
			_, ids[row] = k.match(tagOf(hashes[row]))
		}
	}
	for _, row := range k.mismatches(nil, ids, cols) {
		_, ids[row] = k.search(tagOf(hashes[row]), cols, int(row))
	}
}

func (k *Keys) deleteHashed(ids []int32) {
	mask := uint32(len(k.table) - 1)
	for _, id := range ids {
		hole := k.tags[id] >> k.shift
		for int32(k.table[hole]) != id+1 {
			hole = (hole + 1) & mask
		}
		// Later entries of the run move back, unless that would put one before its home.
		for at := (hole + 1) & mask; k.table[at] != 0; at = (at + 1) & mask {
			if home := uint32(k.table[at]>>32) >> k.shift; (at-home)&mask >= (at-hole)&mask {
				k.table[hole], hole = k.table[at], at
			}
		}
		k.table[hole] = 0
	}
}

const fetchRows = 32

// fetch asks for the homes of the rows from a given one on, if the table is too large for the
// cache. They come together, and while the rows before them are looked up.
func (k *Keys) fetch(hashes []uint64, from int) {
	if len(k.table) >= 1<<16 {
		fetchHomes(k.table, hashes[from:min(from+fetchRows, len(hashes))], 32+k.shift)
	}
}

// warmTexts reads the texts of these keys, if there are too many for the cache. With no
// branch between them the reads wait for memory together, not one by one.
//
//go:noinline
func warmTexts(key *Vector, ids []int32) (sum byte) {
	if last := len(key.Data) - 1; last >= 1<<19 {
		for _, id := range ids {
			s := key.Spans[max(id, 0)]
			sum += key.Data[min(s.Off(), last)] + key.Data[min(s.End(), last)]
		}
	}
	return sum
}

// matchKnown is match for the leading hashes that have one, and returns how many those are.
// Inlined, its loop would lose its registers to the caller's.
//
//go:noinline
func (k *Keys) matchKnown(ids []int32, hashes []uint64) int {
	for row, h := range hashes {
		if _, ids[row] = k.match(tagOf(h)); ids[row] < 0 {
			return row
		}
	}
	return len(hashes)
}

// match returns the first id with this tag, or else -1 and the free place where the tag belongs.
func (k *Keys) match(tag uint32) (at uint32, id int32) {
	for at = tag >> (k.shift & 31); ; at = (at + 1) & uint32(len(k.table)-1) {
		if e := k.table[at]; uint32(e>>32) == tag || e == 0 {
			return at, int32(e) - 1
		}
	}
}

// search is match for the key of one row.
func (k *Keys) search(tag uint32, cols []*Vector, row int) (at uint32, id int32) {
	for at = tag >> k.shift; ; at = (at + 1) & uint32(len(k.table)-1) {
		e := k.table[at]
		id = int32(e) - 1
		same := uint32(e>>32) == tag
		for i := 0; same && i < len(cols); i++ {
			same = Compare(k.Cols[i], int(id), cols[i], row) == 0
		}
		if same || e == 0 {
			return at, id
		}
	}
}

// mismatches appends the rows that may differ from the key with their id.
func (k *Keys) mismatches(rows, ids []int32, cols []*Vector) []int32 {
	for i, c := range cols {
		key, from := k.Cols[i], len(rows)
		switch c.Type.Kind.Layout() {
		case InInts:
			rows = appendUnequal(rows, ids, key.Ints, c.Ints)
		case InFloats:
			rows = appendUnequal(rows, ids, key.Floats, c.Floats)
		case InData:
			if len(key.Spans) <= fewTexts && c.repeats(len(ids)) {
				rows = appendUnequalRepeats(rows, ids, key, c)
				break
			}
			warmTexts(key, ids)
			rows = appendUnequalTexts(rows, ids, key, c)
		default:
			for row, id := range ids {
				if id >= 0 && Compare(key, int(id), c, row) != 0 {
					rows = append(rows, int32(row))
				}
			}
			continue
		}
		if len(c.Nulls)+len(key.Nulls) == 0 {
			continue
		}
		// What lies under a NULL says nothing.
		rows = rows[:from+len(slices.DeleteFunc(rows[from:], func(row int32) bool { return c.IsNull(int(row)) }))]
		for row, id := range ids {
			if id >= 0 && key.IsNull(int(id)) != c.IsNull(row) {
				rows = append(rows, int32(row))
			}
		}
	}
	return rows
}

func appendUnequal[T int64 | float64](rows, ids []int32, keys, values []T) []int32 {
	values = values[:len(ids)]
	for row, id := range ids {
		if id >= 0 && keys[id] != values[row] {
			rows = append(rows, int32(row))
		}
	}
	return rows
}

func appendUnequalTexts(rows, ids []int32, key, c *Vector) []int32 {
	for row := 0; row < len(ids); row++ {
		if row += equalShortTexts(ids[row:], key.Spans, c.Spans[row:], key.Data[:cap(key.Data)], c.Data[:cap(c.Data)]); row == len(ids) {
			break
		}
		if id := ids[row]; id >= 0 && string(key.Text(int(id))) != string(c.Text(row)) {
			rows = append(rows, int32(row))
		}
	}
	return rows
}

// appendUnequalRepeats is appendUnequalTexts for few keys, which compares each with a span only once.
func appendUnequalRepeats(rows, ids []int32, key, c *Vector) []int32 {
	var equal [fewTexts]Span // by id: the complement of the last span that was
	for row, s := range c.Spans[:len(ids)] {
		switch id := ids[row]; {
		case id < 0 || equal[id] == ^s:
		case string(key.Text(int(id))) == string(c.Text(row)):
			equal[id] = ^s
		default:
			rows = append(rows, int32(row))
		}
	}
	return rows
}

// add puts a row's key in a free place; store must then copy its values.
func (k *Keys) add(at, tag uint32, row int) int32 {
	id := k.newID(tag, row)
	if k.table[at] = tableEntry(tag, id); k.Len() > holds(len(k.table)) {
		k.resize(2 * len(k.table))
	}
	return id
}

func tableEntry(tag uint32, id int32) uint64 { return uint64(tag)<<32 | uint64(id+1) }

// holds returns how many keys a table of some size is for. While it fits the cache, what costs is
// the branch on a collision, so it is kept sparse. When it is large, what costs is the memory.
func holds(size int) int {
	switch {
	case size < 1<<14:
		return size / 8
	case size < 1<<20:
		return size / 2
	}
	return size * 2 / 3
}

func (k *Keys) place(e uint64) {
	at := uint32(e>>32) >> (k.shift & 31)
	for k.table[at] != 0 {
		at = (at + 1) & uint32(len(k.table)-1)
	}
	k.table[at] = e
}

func (k *Keys) resize(size int) {
	old := k.table
	k.table, k.shift = allocate[uint64](size, size), uint(32-bits.TrailingZeros(uint(size)))
	for part := range slices.Chunk(old, 512) {
		n := 0
		for _, e := range part { // with no branch, since half are empty
			if part[n] = e; e != 0 {
				n++
			}
		}
		for _, e := range part[:n] {
			k.place(e)
		}
	}
	discard(old)
}
