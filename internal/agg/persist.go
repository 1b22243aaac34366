package agg

import "github.com/riffledb/riffle/internal/batch"

// bulk is a State that can save and load all its slots faster than one at a time. A
// type that embeds one, and adds to what a slot holds, must have a persist of its own.
type bulk interface{ persist(c *batch.Codec) }

// overlay is the part of a State that gives another one a different result.
type overlay struct {
	resulter
	under State
}

func (o overlay) holder() any {
	switch o.resulter.(type) {
	case *replay, *ranked: // under hides some of their abilities
		return o.resulter
	}
	return o.under
}

// replayed is the like of an overlay for results that are rows.
type replayed struct {
	rower
	bulk
}

// bulkOf returns what saves all that s holds, or nil.
func bulkOf(s any) bulk {
	if o, ok := s.(interface{ holder() any }); ok {
		return bulkOf(o.holder())
	}
	b, _ := s.(bulk)
	return b
}

// Persist saves the first n slots of a state, of which any others are empty, or loads
// them into a new one. In loading, n is ignored.
func Persist(c *batch.Codec, s State, n int) {
	if b := bulkOf(s); b != nil {
		b.persist(c)
		return
	}
	n = c.Count(n)
	s.Grow(n)
	c.Encoded(n, func(e *batch.Encoder, slot int) { s.Encode(e, int32(slot)) }, func(d *batch.Decoder, slot int) { s.Decode(d, int32(slot)) })
}

func (s *cells[T, P]) persist(c *batch.Codec) { batch.Flat(c, &s.at) }

func (s *counter) persist(c *batch.Codec) { batch.Flat(c, &s.at) }

func (s *intervalSum) persist(c *batch.Codec) { s.all(func(p *totals) { p.persist(c) }) }

func (s *pick) persist(c *batch.Codec) {
	c.Vectors(s.cols)
	batch.Flat(c, &s.set)
	s.leader = batch.Extend(s.leader, len(s.set))
}

// persist keeps the links, since settling them all might take many times the memory.
func (s *sketches[T, P]) persist(c *batch.Codec) {
	type storedLink struct {
		part, rest, sharers int32
		loose               int32
		room                int64
	}
	var (
		parts  = []*T{nil}
		slots  = make([]int32, len(s.at)) // positions in parts
		links  []storedLink
		linked = map[*T]int32{}
		number func(part *T) int32
	)
	number = func(part *T) int32 {
		at, known := linked[part]
		if part == nil || known {
			return at
		}
		at, parts = int32(len(parts)), append(parts, part)
		if l, ok := s.links[part]; ok {
			linked[part] = at
			rest := number(l.rest)
			links = append(links, storedLink{at, rest, int32(l.sharers), int32(bit(l.loose)), int64(l.room)})
		}
		return at
	}
	for slot, part := range s.at {
		slots[slot] = number(part)
	}
	batch.Flat(c, &slots)
	batch.Flat(c, &links)
	if parts = append(parts[:1], s.persistParts(c, parts[1:])...); !c.Loading() || c.Err() != nil {
		return
	}
	for _, part := range parts[1:] {
		s.held += P(part).Bytes()
	}
	s.Grow(len(slots))
	for slot, part := range slots {
		s.at[slot] = parts[part]
	}
	s.links = map[*T]link[T]{}
	for _, l := range links {
		s.links[parts[l.part]] = link[T]{rest: parts[l.rest], room: int(l.room), sharers: int(l.sharers), loose: l.loose != 0}
	}
}

// persistParts saves some sketches and returns them, or returns those that were saved.
func (s *sketches[T, P]) persistParts(c *batch.Codec, parts []*T) []*T {
	if _, ok := any(&s.empty).(batch.Persister); ok {
		batch.Each(c, &parts, func(part **T) {
			if c.Loading() {
				*part = new(s.empty)
			}
			any(*part).(batch.Persister).Persist(c)
		})
		return parts
	}
	c.Encoded(c.Count(len(parts)), func(e *batch.Encoder, i int) { P(parts[i]).Encode(e) }, func(d *batch.Decoder, i int) {
		parts = append(parts, new(s.empty))
		P(parts[i]).Decode(d)
	})
	return parts
}

func (s *samples) persist(c *batch.Codec) {
	c.Int64(&s.arrived)
	s.sketches.persist(c)
}

// Many states stand on a bag, a log or piles and add to them, so those are not bulk themselves.

func (b *bag) persistEntries(c *batch.Codec) {
	b.keys.Persist(c)
	batch.Flat(c, &b.entries)
	batch.Flat(c, &b.rings)
	if a := b.arrivals; a != nil {
		batch.Flat(c, &a.queues)
		batch.Flat(c, &a.runs)
		c.Int32(&a.free)
		c.Int64(&a.clock)
	}
}

func (s distinctCounter) persist(c *batch.Codec) { s.persistEntries(c) }
func (s commonest) persist(c *batch.Codec)       { s.persistEntries(c) }

func (s *bagQuantiles) persist(c *batch.Codec) { s.persistEntries(c) }

func (s *ranked) persist(c *batch.Codec) {
	s.persistEntries(c)
	batch.Flat(c, &s.roots)
	batch.Flat(c, &s.nodes)
}

func (r *replay) persist(c *batch.Codec) {
	if b, ok := r.rows.(*bag); ok {
		b.persistEntries(c)
	} else {
		r.rows.(*rowLog).persistRows(c)
	}
}

func (s *itemCounts) persist(c *batch.Codec) {
	s.items.persistEntries(c)
	s.total.persist(c)
}

func (s collector) persist(c *batch.Codec) { s.persistRows(c) }

func (s *piles) persistValues(c *batch.Codec) {
	chunk := func(values *[]int64) {
		n := c.Count(len(*values))
		if c.Loading() && n > 0 && c.Check(n <= chunkSize) {
			*values = make([]int64, 0, chunkRoom(n))
			s.held += cap(*values)
		}
		batch.Flat(c, values)
	}
	batch.Each(c, &s.at, func(p *pile) {
		batch.Each(c, &p.full, chunk)
		chunk(&p.last)
	})
}

func (s *pileQuantiles) persist(c *batch.Codec) { s.persistValues(c) }
func (s *weightedPiles) persist(c *batch.Codec) { s.both(func(p *piles) { p.persistValues(c) }) }

func (s *itemsets) persist(c *batch.Codec) { s.Persist(c) }
func (s *contrast) persist(c *batch.Codec) { s.sides.Persist(c) }
