package batch

import "math/bits"

// Persist saves or loads the rows of v, whose type is not saved.
func (v *Vector) Persist(c *Codec) {
	if c.Loading() {
		v.Reset(0)
	} else if v.view && len(v.Spans) > 0 { // most of what it shares may be another's
		own := NewVector(v.Type)
		own.AppendRange(v, 0, v.Len())
		v = own
	} else if v.view && len(v.Fields) == 0 && v.Len() == 0 {
		v = NewVector(v.Type)
	}
	Flat(c, &v.Nulls)
	switch v.Type.Kind.Layout() {
	case InInts:
		Flat(c, &v.Ints)
	case InFloats:
		Flat(c, &v.Floats)
	case InData:
		Flat(c, &v.Spans)
		Flat(c, &v.Data)
		c.Int(&v.compacted)
	case InElem:
		Flat(c, &v.Spans)
		v.Elem.Persist(c)
		c.Int(&v.compacted)
	}
	c.Vectors(v.Fields)
	c.Check(len(v.Nulls) == 0 || len(v.Nulls) == v.Len())
}

// Vectors saves or loads the rows of each vector.
func (c *Codec) Vectors(vs []*Vector) {
	for _, v := range vs {
		v.Persist(c)
	}
}

// Persist saves or loads the rows of b, whose types are not saved.
func (b *Batch) Persist(c *Codec) {
	c.Int(&b.Len)
	c.Vectors(b.Cols)
	Flat(c, &b.Diff)
}

// Persist saves or loads the keys with their ids, and their index as it is, so that
// loading hashes nothing.
func (k *Keys) Persist(c *Codec) {
	c.Vectors(k.Cols)
	Flat(c, &k.table)
	Flat(c, &k.tags)
	Flat(c, &k.free)
	if len(k.table) == 0 {
		Flat(c, &k.direct)
		c.Int64(&k.least)
		c.Check(len(k.direct) > 0 && k.isWhole())
	} else if c.Check(bits.OnesCount(uint(len(k.table))) == 1); c.Loading() {
		k.direct, k.shift = nil, uint(32-bits.TrailingZeros(uint(len(k.table))))
	}
}

// Persist saves or loads the rows with their numbers.
func (b *Blocks) Persist(c *Codec) {
	n := c.Count(len(b.blocks))
	if !c.Loading() {
		for i, block := range b.blocks {
			c.Count(b.lens[i])
			c.Vectors(block)
		}
		return
	}
	*b = *NewBlocks(b.types)
	for i := 0; i < n && c.Err() == nil; i++ {
		rows, block := c.Count(0), NewVectors(b.types)
		c.Vectors(block)
		b.open(block, rows)
	}
}
