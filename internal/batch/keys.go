package batch

import "slices"

// Keys gives each distinct row of some columns a small integer id. The id of a
// deleted key is given out again, so ids stay dense. Rows that Compare as equal
// are one key, so NULL is a key like any other. With no columns, every row is
// the same key.
type Keys struct {
	// Cols holds each key at the row of its id. It is read-only to callers.
	Cols []*Vector

	tags []uint32 // by id: part of the key's hash, or 0 if the id is free
	free []int32

	// A key is found through one of two indexes, and the other is empty.
	table  []uint64 // open addressing: a tag over id+1, or 0; see keys_hashed.go
	shift  uint     // a tag's home is tag >> shift
	direct []int32  // by value, for whole numbers that lie close together: id+1, or 0; see keys_direct.go
	least  int64    // the value of direct[0]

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
	return BytesOf(k.Cols) + 8*cap(k.table) + 4*(cap(k.direct)+cap(k.tags)+cap(k.free))
}

// Reset deletes every key, at a cost in proportion to their number.
func (k *Keys) Reset() {
	if len(k.table)+len(k.direct)/2 > 16*len(k.tags)+64 {
		k.table, k.direct = nil, nil
		k.resize(8)
	}
	clear(k.table)
	clear(k.direct)
	k.tags, k.free = k.tags[:0], k.free[:0]
	for _, c := range k.Cols {
		c.Reset(0)
	}
}

// Insert returns the id of each row of cols, adding the keys that are new.
// hashes is Hash of those rows; ids is reused if it can be.
func (k *Keys) Insert(ids []int32, cols []*Vector, hashes []uint64) []int32 {
	ids = Sized(ids, len(hashes))
	k.added, k.addedRows = k.added[:0], k.addedRows[:0]
	switch size := len(k.table); {
	case len(cols) == 0 && len(k.tags) == 1 && k.Has(0):
		clear(ids)
	case k.isDirect() && k.reach(ids, cols[0]):
		k.insertDirect(ids, hashes)
		k.store(cols, 0)
	default:
		if k.insertHashed(ids, cols, hashes); size > 0 && len(k.table) > size {
			k.tryDirect()
		}
	}
	return ids
}

// Find is Insert that adds nothing and gives -1 for an absent key. Several
// goroutines may call it at once.
func (k *Keys) Find(ids []int32, cols []*Vector, hashes []uint64) []int32 {
	if ids = Sized(ids, len(hashes)); k.isDirect() {
		k.findDirect(ids, cols[0])
	} else {
		k.findHashed(ids, cols, hashes)
	}
	return ids
}

// Delete removes the keys with these distinct ids.
func (k *Keys) Delete(ids []int32) {
	if k.isDirect() {
		for _, id := range ids {
			*k.entryOf(id) = 0
		}
	} else {
		k.deleteHashed(ids)
	}
	zero(k.tags, ids)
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
	for at, e := range k.direct {
		if e != 0 {
			k.direct[at] = to[e-1] + 1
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

// newID gives a row an id; store must then copy its values.
func (k *Keys) newID(tag uint32, row int) int32 {
	id := int32(len(k.tags))
	if last := len(k.free) - 1; last >= 0 {
		id, k.free = k.free[last], k.free[:last]
		k.tags[id] = tag
	} else {
		k.tags = append(Reserve(k.tags, 1), tag)
	}
	k.added, k.addedRows = append(k.added, id), append(k.addedRows, int32(row))
	return id
}

// store copies the values of the keys that have been added, from one of them on.
func (k *Keys) store(cols []*Vector, from int) {
	if from == len(k.added) {
		return
	}
	for i, c := range k.Cols {
		c.Grow(len(k.tags))
		c.Put(k.added[from:], cols[i], k.addedRows[from:])
	}
}
