package agg

import "github.com/riffledb/riffle/internal/batch"

// bulk is a State that can save and load all its slots faster than one at a time. A
// type that embeds one, and adds to what a slot holds, must have a persist of its own.
type bulk interface{ persist(c *batch.Codec) }

// Persist saves the first n slots of a state, of which any others are empty, or loads
// them into a new one. In loading, n is ignored.
func Persist(c *batch.Codec, s State, n int) {
	if b, ok := s.(bulk); ok {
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
	c.Encoded(c.Count(len(parts)-1), func(e *batch.Encoder, i int) { P(parts[i+1]).Encode(e) }, func(d *batch.Decoder, _ int) {
		part := P(new(s.empty))
		part.Decode(d)
		parts, s.held = append(parts, part), s.held+part.Bytes()
	})
	if !c.Loading() || c.Err() != nil {
		return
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

func (s *samples) persist(c *batch.Codec) {
	c.Int64(&s.arrived)
	s.sketches.persist(c)
}
