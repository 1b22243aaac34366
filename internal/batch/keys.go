package batch

import (
	"math/bits"
	"slices"
)

// Keys gives each distinct row of some columns a small integer id. The id of a
// deleted key is given out again, so ids stay dense. Rows that Compare as equal
// are one key, so NULL is a key like any other. With no columns, every row is
// the same key.
type Keys struct {
	// Cols holds each key at the row of its id. It is read-only to callers.
	Cols []*Vector

	table []uint64 // open addressing: a 32-bit tag over id+1, or 0
	shift uint     // a tag's home is tag >> shift
	tags  []uint32 // by id; 0 if the id is free
	free  []int32

	added, addedRows, doubts []int32
}

// NewKeys returns an empty table for keys of these types.
func NewKeys(types []Type) *Keys {
	k := &Keys{Cols: NewVectors(types)}
	k.resize(8)
	return k
}

// Len returns the number of keys.
func (k *Keys) Len() int { return len(k.tags) - len(k.free) }

// Cap returns a bound that every id is below.
func (k *Keys) Cap() int { return len(k.tags) }

// Has reports whether an id below Cap is in use.
func (k *Keys) Has(id int32) bool { return k.tags[id] != 0 }

// IDs returns the ids in use, ascending, reusing ids if it can.
func (k *Keys) IDs(ids []int32) []int32 {
	ids = Reserve(ids[:0], k.Len())
	for id, tag := range k.tags {
		if tag != 0 {
			ids = append(ids, int32(id))
		}
	}
	return ids
}

// Added returns the ids that the last Insert created. It is valid until the next.
func (k *Keys) Added() []int32 { return k.added }

// Bytes returns the memory that the table holds.
func (k *Keys) Bytes() int {
	return BytesOf(k.Cols) + 8*cap(k.table) + 4*(cap(k.tags)+cap(k.free))
}

// Reset deletes every key, at a cost in proportion to their number.
func (k *Keys) Reset() {
	if len(k.table) > 16*len(k.tags)+64 {
		k.table = nil
		k.resize(8)
	}
	clear(k.table)
	k.tags, k.free = k.tags[:0], k.free[:0]
	for _, c := range k.Cols {
		c.Reset(0)
	}
}

func tagOf(hash uint64) uint32 { return uint32(hash>>32) | 1 }

// Insert returns the id of each row of cols, adding the keys that are new.
// hashes is Hash of those rows; ids is reused if it can be.
//
// It matches rows by tag alone, then checks the matches a column at a time, and
// looks again at the few that were another key with the same tag.
func (k *Keys) Insert(ids []int32, cols []*Vector, hashes []uint64) []int32 {
	ids = Sized(ids, len(hashes))
	k.added, k.addedRows = k.added[:0], k.addedRows[:0]
	if len(cols) == 0 && len(k.tags) == 1 && k.Has(0) {
		clear(ids)
		return ids
	}
	for from := 0; from < len(hashes); from += warmRows {
		part := hashes[from:min(from+warmRows, len(hashes))]
		if k.warm(part); k.matchAll(ids[from:], part) {
			continue
		}
		for row := from; row < from+len(part); row++ {
			if tag := tagOf(hashes[row]); ids[row] < 0 {
				if ids[row] = k.match(tag); ids[row] < 0 { // an earlier row may have added it
					ids[row] = k.add(tag, row)
				}
			}
		}
	}
	k.store(cols, 0)
	k.doubts = k.mismatches(k.doubts[:0], ids, cols)
	for _, row := range k.doubts {
		tag := tagOf(hashes[row])
		if ids[row] = k.search(tag, cols, int(row)); ids[row] < 0 {
			ids[row] = k.add(tag, int(row))
			k.store(cols, len(k.added)-1)
		}
	}
	return ids
}

// Find is Insert that adds nothing and gives -1 for an absent key. Several
// goroutines may call it at once.
func (k *Keys) Find(ids []int32, cols []*Vector, hashes []uint64) []int32 {
	ids = Sized(ids, len(hashes))
	for from := 0; from < len(hashes); from += warmRows {
		part := hashes[from:min(from+warmRows, len(hashes))]
		k.warm(part)
		k.matchAll(ids[from:], part)
	}
	for _, row := range k.mismatches(nil, ids, cols) {
		ids[row] = k.search(tagOf(hashes[row]), cols, int(row))
	}
	return ids
}

// Delete removes the keys with these distinct ids.
func (k *Keys) Delete(ids []int32) {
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
		k.table[hole], k.tags[id] = 0, 0
	}
	k.free = append(k.free, ids...)
	for _, c := range k.Cols {
		c.Zero(ids)
	}
}

// Renumber gives the keys the ids from 0 in the order in which they first occur in a list of ids, and
// then the others. It returns the old id of each new one, and the new id of each old one or -1.
func (k *Keys) Renumber(first []int32) (from, to []int32) {
	from, to = make([]int32, 0, k.Len()), slices.Repeat([]int32{-1}, k.Cap())
	for _, ids := range [][]int32{first, k.IDs(nil)} {
		for _, id := range ids {
			if to[id] < 0 && k.Has(id) {
				to[id], from = int32(len(from)), append(from, id)
			}
		}
	}
	for at, e := range k.table {
		if e != 0 {
			k.table[at] = e>>32<<32 | uint64(to[int32(e)-1]+1)
		}
	}
	k.tags, k.free = Permuted(k.tags, from), k.free[:0]
	for _, c := range k.Cols {
		moved := NewVector(c.Type)
		moved.Append(c, from)
		*c = *moved
	}
	return from, to
}

const warmRows, sparseBelow = 64, 1 << 14

// warm reads the homes of the next rows of a table too large for the cache. With
// no branch between them the reads wait for memory together, not one by one.
//
//go:noinline
func (k *Keys) warm(hashes []uint64) (sum uint64) { //nolint:unparam // without a result the reads would be compiled away
	if len(k.table) >= 1<<16 {
		for _, h := range hashes[:min(len(hashes), warmRows)] {
			sum += k.table[tagOf(h)>>k.shift]
		}
	}
	return sum
}

// warmTexts does the same for the texts of these keys.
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

// matchAll is match for some hashes, and reports whether each had one. Inlined, its loop
// would lose its registers to the caller's.
//
//go:noinline
func (k *Keys) matchAll(ids []int32, hashes []uint64) bool {
	var all int32
	for row, h := range hashes {
		id := k.match(tagOf(h))
		ids[row], all = id, all|id
	}
	return all >= 0
}

// match returns the first id with this tag, or -1.
func (k *Keys) match(tag uint32) int32 {
	for at := tag >> k.shift; ; at = (at + 1) & uint32(len(k.table)-1) {
		if e := k.table[at]; uint32(e>>32) == tag || e == 0 {
			return int32(e) - 1
		}
	}
}

// search returns the id of one row, or -1.
func (k *Keys) search(tag uint32, cols []*Vector, row int) int32 {
	for at := tag >> k.shift; ; at = (at + 1) & uint32(len(k.table)-1) {
		e := k.table[at]
		id := int32(e) - 1
		same := uint32(e>>32) == tag
		for i := 0; same && i < len(cols); i++ {
			same = Compare(k.Cols[i], int(id), cols[i], row) == 0
		}
		if same || e == 0 {
			return id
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

// add gives a row an id; store must then copy its values.
func (k *Keys) add(tag uint32, row int) int32 {
	// While a table fits the cache, what costs is the branch on a collision, so it is kept sparse.
	if n := len(k.table); 2*k.Len() >= n || 8*k.Len() >= n && n < sparseBelow {
		k.resize(2 * len(k.table))
	}
	id := int32(len(k.tags))
	if last := len(k.free) - 1; last >= 0 {
		id, k.free = k.free[last], k.free[:last]
		k.tags[id] = tag
	} else {
		k.tags = append(Reserve(k.tags, 1), tag)
	}
	k.place(uint64(tag)<<32 | uint64(id+1))
	k.added, k.addedRows = append(k.added, id), append(k.addedRows, int32(row))
	return id
}

func (k *Keys) store(cols []*Vector, from int) {
	if from == len(k.added) {
		return
	}
	for i, c := range k.Cols {
		c.Grow(len(k.tags))
		c.Put(k.added[from:], cols[i], k.addedRows[from:])
	}
}

func (k *Keys) place(e uint64) {
	at := uint32(e>>32) >> k.shift
	for k.table[at] != 0 {
		at = (at + 1) & uint32(len(k.table)-1)
	}
	k.table[at] = e
}

func (k *Keys) resize(size int) {
	old := k.table
	k.table, k.shift = allocate[uint64](size, size), uint(32-bits.TrailingZeros(uint(size)))
	for _, e := range old {
		if e != 0 {
			k.place(e)
		}
	}
}
