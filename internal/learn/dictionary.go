package learn

import "github.com/riffledb/riffle/internal/batch"

// MaxValues is how many classes a classifier knows, and how many values of each category at a time.
const MaxValues = 1023

// dictionary numbers the first MaxValues distinct values from 1. NULL and all the
// others are 0. Values are told apart by 64 bits of hash.
type dictionary struct {
	values *batch.Vector // by number; the first is NULL
	hashes []uint64      // by number
	table  []uint16      // open addressing; at most a quarter full
}

func newDictionary(t batch.Type) dictionary {
	return dictionary{values: batch.VectorOf(t, nil), hashes: []uint64{0}, table: make([]uint16, 8)}
}

// slot returns where a hash is, or else belongs.
func (d *dictionary) slot(hash uint64) *uint16 {
	mask := uint64(len(d.table) - 1)
	for at := hash & mask; ; at = (at + 1) & mask {
		if code := d.table[at]; code == 0 || d.hashes[code] == hash {
			return &d.table[at]
		}
	}
}

// code returns the number of row i of v, which has this hash. With add, a new value gets one if there is room.
func (d *dictionary) code(v *batch.Vector, i int, hash uint64, add bool) int32 {
	if v.IsNull(i) {
		return 0
	}
	if code := *d.slot(hash); code != 0 || !add || len(d.hashes) > MaxValues {
		return int32(code)
	}
	d.values.AppendRange(v, i, i+1)
	d.enter(hash)
	return int32(len(d.hashes) - 1)
}

func (d *dictionary) enter(hash uint64) {
	d.hashes = append(d.hashes, hash)
	from := len(d.hashes) - 1
	if 4*from > len(d.table) {
		d.table, from = make([]uint16, 2*len(d.table)), 1
	}
	for code := from; code < len(d.hashes); code++ {
		*d.slot(d.hashes[code]) = uint16(code)
	}
}

// keep drops all values but those of some numbers, which start with 0, and numbers them anew.
func (d *dictionary) keep(codes []int32) {
	kept := newDictionary(d.values.Type)
	kept.values.Append(d.values, codes[1:])
	for _, code := range codes[1:] {
		kept.enter(d.hashes[code])
	}
	*d = kept
}

// persist saves or loads the values, and a flag in the bit above their count.
func (d *dictionary) persist(c *batch.Codec, flag bool) bool {
	const flagged = MaxValues + 1
	var e batch.Encoder
	for code := 1; code < len(d.hashes); code++ {
		e.Value(d.values, code)
	}
	n := len(d.hashes) - 1
	if flag {
		n |= flagged
	}
	n = c.Count(n)
	flag, n = n&flagged != 0, n&^flagged
	if c.Bytes(&e.Buf); !c.Loading() || !c.Check(n <= MaxValues) {
		return flag
	}
	from := batch.Decoder{Buf: e.Buf}
	for range n {
		from.Value(d.values)
	}
	c.Fail(from.Err)
	for _, hash := range batch.Hash(nil, []*batch.Vector{d.values}, n+1)[1:] {
		d.enter(hash)
	}
	return flag
}

func (d *dictionary) bytes() int { return 320 + d.values.Bytes() + 8*cap(d.hashes) + 2*len(d.table) }
