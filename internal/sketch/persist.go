package sketch

import "github.com/riffledb/riffle/internal/batch"

// A checkpoint takes a sketch's tables as they are, which is larger than Encode's form
// but needs no hashing to load. What is loaded into is an empty sketch like the one saved.

func (s *set) persist(c *batch.Codec) {
	batch.Flat(c, &s.cells)
	c.Int(&s.n)
}

func (t *counts) persist(c *batch.Codec) {
	batch.Flat(c, &t.cells)
	c.Int(&t.n)
}

func persistByte(c *batch.Codec, x *uint8) { *x = uint8(c.Count(int(*x))) }

// Persist implements batch.Persister.
func (s *HLL) Persist(c *batch.Codec) {
	s.marks.persist(c)
	c.Bytes(&s.registers)
	persistByte(c, &s.lgK)
	c.Bool(&s.coarse)
}

// Persist implements batch.Persister.
func (s *Theta) Persist(c *batch.Codec) {
	s.hashes.persist(c)
	c.Uint64(&s.theta)
	c.Int(&s.k)
}

// Persist implements batch.Persister.
func (s *Linear) Persist(c *batch.Codec) {
	s.exact.persist(c)
	batch.Flat(c, &s.counters)
	c.Int64(&s.gains, &s.losses)
}

// Persist implements batch.Persister.
func (s *Quantiles) Persist(c *batch.Codec) {
	if s.loose != nil {
		s = new(*s)
		s.widen(s.shift)
	}
	s.bins.persist(c)
	c.Int64(&s.total)
	c.Uint64(&s.min, &s.max)
	c.Int32(&s.room)
	persistByte(c, &s.shift)
	persistByte(c, &s.maxShift)
}
