package batch

import "math"

// Keys that are one column of whole numbers, and fill enough of their range, are looked up
// by value: one read, with no comparison and no branch that depends on the data. The last
// entry of the index is for NULL.
//
// The index is made only when the hash table has just grown, and it only grows, by half at
// least. So keys that drift or stray end in the hash table, and a key pays for few moves.

func (k *Keys) isDirect() bool { return len(k.direct) > 0 }

func (k *Keys) isWhole() bool { return len(k.Cols) == 1 && k.Cols[0].Type.Kind.Layout() == InInts }

// fits reports whether n keys are enough for the values from least to most.
func fits(least, most int64, n int) bool {
	const far = math.MaxInt64 / 2 // from overflow
	return -far < least && least <= most && most < far && most-least < min(8*int64(n)+64, 1<<29)
}

// extremes widens a range to take in row i of v, for each i that counts.
func extremes(least, most int64, v *Vector, counts func(i int) bool) (_, _ int64) {
	for i, x := range v.Ints {
		if counts(i) && !v.IsNull(i) {
			least, most = min(least, x), max(most, x)
		}
	}
	return least, most
}

// tryDirect changes to the direct index, if the keys suit it.
func (k *Keys) tryDirect() {
	if !k.isWhole() {
		return
	}
	least, most := extremes(math.MaxInt64, math.MinInt64, k.Cols[0], func(id int) bool { return k.Has(int32(id)) })
	if !fits(least, most, k.Len()) {
		return
	}
	margin := (most-least)/16 + 2 // a sample seldom has the very least and greatest
	k.table = nil
	k.cover(least-margin, most+margin)
	for id := range int32(k.Cap()) {
		if k.Has(id) {
			*k.entryOf(id) = id + 1
		}
	}
}

// cover makes the direct index one for a range of values, which includes that which it has.
func (k *Keys) cover(least, most int64) {
	size := int(most-least) + 2
	direct := allocate[int32](size, size)
	if null := len(k.direct) - 1; null >= 0 {
		copy(direct[k.least-least:], k.direct[:null])
		direct[size-1] = k.direct[null]
	}
	k.direct, k.least = direct, least
}

func (k *Keys) entryOf(id int32) *int32 {
	if key := k.Cols[0]; !key.IsNull(int(id)) {
		return &k.direct[key.Ints[id]-k.least]
	}
	return &k.direct[len(k.direct)-1]
}

// locate sets the place in the direct index of each row, or -1, and reports whether each has one.
func (k *Keys) locate(places []int32, v *Vector) bool {
	null, least, all := len(k.direct)-1, k.least, int32(0)
	for row, x := range v.Ints[:len(places)] {
		at := int32(x - least)
		if uint64(x-least) >= uint64(null) {
			at = -1
		}
		places[row], all = at, all|at
	}
	if len(v.Nulls) == 0 {
		return all >= 0
	}
	all = 0
	for row, isNull := range v.Nulls[:len(places)] {
		at := places[row]
		if isNull {
			at = int32(null)
		}
		places[row], all = at, all|at
	}
	return all >= 0
}

// reach is locate that widens the index to take all the rows. If they lie too far apart, it
// changes to the hash table and reports false.
func (k *Keys) reach(places []int32, v *Vector) bool {
	if k.locate(places, v) {
		return true
	}
	first, last := k.least, k.least+int64(len(k.direct)-2)
	least, most := extremes(first, last, v, func(row int) bool { return row < len(places) })
	if !fits(least, most, k.Cap()+len(places)) {
		k.rehash()
		return false
	}
	margin := (last-first)/2 + 1
	if least < first {
		least = min(least, first-margin)
	}
	if most > last {
		most = max(most, last+margin)
	}
	k.cover(least, most)
	return k.locate(places, v)
}

// rehash changes to the hash table.
func (k *Keys) rehash() {
	size := 8
	for holds(size) < k.Cap() {
		size *= 2
	}
	k.direct = nil
	k.resize(size)
	for id, tag := range k.tags {
		if tag != 0 {
			k.place(tableEntry(tag, int32(id)))
		}
	}
}

// insertDirect turns the place of each row into its id; store must follow.
func (k *Keys) insertDirect(ids []int32, hashes []uint64) {
	// The first pass has no branch to mispredict, so its reads wait for memory together.
	direct, missing, n := k.direct, Sized(k.doubts, len(ids)), 0
	for row, at := range ids {
		e := direct[at]
		id, more := e-1, 0
		if e == 0 {
			id, more = at, 1
		}
		ids[row], missing[n], n = id, int32(row), n+more
	}
	k.doubts = missing
	for _, row := range missing[:n] {
		e := &direct[ids[row]]
		if *e == 0 { // or an earlier row has added it
			*e = k.newID(tagOf(hashes[row]), int(row)) + 1
		}
		ids[row] = *e - 1
	}
}

func (k *Keys) findDirect(ids []int32, v *Vector) {
	k.locate(ids, v)
	for row, at := range ids {
		ids[row] = (k.direct[max(at, 0)] - 1) | at>>31
	}
}
