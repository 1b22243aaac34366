package mine

import "github.com/riffledb/riffle/internal/batch"

// Persist implements batch.Persister. Blocks keep their indexes, and stay shared.
func (s *Store) Persist(c *batch.Codec) {
	batch.Flat(c, &s.table)
	batch.Flat(c, &s.keys)
	batch.Flat(c, &s.words)
	batch.Flat(c, &s.text)
	batch.Flat(c, &s.free)
	s.shift = uint8(c.Count(int(s.shift)))
	c.Int(&s.kept)
	blocks := storedBlocks{s: s, c: c, numbers: map[*block]int{}}
	batch.Each(c, &s.bags, blocks.bag)
}

// storedBlocks numbers the blocks of a store as it meets them, and stores each the first time.
type storedBlocks struct {
	s       *Store
	c       *batch.Codec
	numbers map[*block]int // in saving, from 1
	met     []*block       // in loading
}

// hold counts memory that has been loaded.
func (t *storedBlocks) hold(bytes int) {
	if t.c.Loading() {
		t.s.held += bytes
	}
}

func (t *storedBlocks) bag(b *bag) {
	c := t.c
	c.Int64(&b.rows)
	c.Int(&b.openRows)
	batch.Flat(c, &b.open)
	batch.Each(c, &b.blocks, t.block)
	t.hold(4*cap(b.open) + referenceBytes*len(b.blocks))
	if !c.If(b.bundles != nil) {
		return
	}
	if t.hold(bundlesBytes); c.Loading() {
		b.bundles = &bundles{}
	}
	c.Int(&b.bundles.oldest, &b.bundles.looseFrom, &b.bundles.looseRows)
	batch.Each(c, &b.bundles.list, func(one *bundle) {
		c.Int(&one.from, &one.to)
		t.block(&one.index)
	})
}

func (t *storedBlocks) block(at **block) {
	c := t.c
	switch number := c.Count(t.numbers[*at]); {
	case number > 0 && c.Loading():
		*at = t.met[number-1]
		return
	case number > 0:
		return
	case c.Loading():
		*at = &block{}
		t.met = append(t.met, *at)
	default:
		t.numbers[*at] = len(t.numbers) + 1
	}
	b := *at
	c.Int(&b.rows, &b.holders)
	batch.Flat(c, &b.flat)
	batch.Flat(c, &b.postings)
	batch.Flat(c, &b.lists)
	batch.Flat(c, &b.bitmaps)
	t.hold(b.bytes())
}
