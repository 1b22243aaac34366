package op

import (
	"slices"

	"github.com/riffledb/riffle/internal/batch"
)

// contents finds the stored rows of a table by their values, so that a probing join can
// follow the table's changes at a cost in proportion to them. Rows with one hash are in
// a list; like a chain, it holds ids plus one.
type contents struct {
	hashes *batch.Keys
	first  []int32 // by hash
	next   []int32 // by row

	view            *batch.Batch
	part            keyed
	sums            []uint64
	sum             *batch.Vector
	rows, ids, gone []int32
}

func newContents(j *probeJoin) *contents {
	return &contents{hashes: batch.NewKeys([]batch.Type{batch.Int.Type()}), sum: batch.NewVector(batch.Int.Type()), part: newKeyed(j.node, 1)}
}

func (c *contents) bytes() int { return c.hashes.Bytes() + 4*(cap(c.first)+cap(c.next)) }

// change applies signed rows. Insertions go first, so a batch may retract its own.
func (c *contents) change(stored *joinRows, b *batch.Batch) {
	c.choose(stored, b, 1)
	for row, id := range stored.add(&c.part) {
		c.next = batch.Extend(c.next, stored.Len)
		c.next[id], c.first[c.ids[row]] = c.first[c.ids[row]], id+1
	}
	c.choose(stored, b, -1)
	orders, emptied := make([]batch.Order, len(stored.Cols)), c.rows[:0]
	c.gone = c.gone[:0]
	for row, hash := range c.ids {
		at := &c.first[hash]
		for *at != 0 && batch.CompareRows(orders, stored.Cols, int(*at-1), c.view.Cols, row) != 0 {
			at = &c.next[*at-1]
		}
		if *at != 0 { // it may not be there if it was computed by random()
			c.gone, *at = append(c.gone, *at-1), c.next[*at-1]
		}
		if c.first[hash] == 0 {
			emptied = append(emptied, hash)
		}
	}
	slices.Sort(emptied)
	c.hashes.Delete(slices.Compact(emptied))
	stored.remove(c.gone)
	for _, id := range c.gone {
		stored.links[id].key = vacant
	}
}

// vacant is the key of an id that no row has.
const vacant = -1

// choose makes part the rows of b that have a sign, once for each copy, and ids their hashes.
func (c *contents) choose(stored *joinRows, b *batch.Batch, sign int64) {
	c.rows = c.rows[:0]
	for row := range b.Len {
		for range b.DiffAt(row) * sign {
			c.rows = append(c.rows, int32(row))
		}
	}
	if c.view == nil {
		c.view = batch.New(b.Types())
	}
	c.view.Gather(b, c.rows)
	c.part.set(c.view)
	c.sums = batch.Hash(c.sums, c.view.Cols[:len(stored.Cols)], c.view.Len)
	c.sum.Reset(len(c.sums))
	for i, sum := range c.sums {
		c.sum.Ints[i] = int64(sum)
	}
	c.ids = c.hashes.Insert(c.ids, []*batch.Vector{c.sum}, c.sums)
	c.first = batch.Extend(c.first, c.hashes.Cap())
}
