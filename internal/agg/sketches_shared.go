package agg

import "cmp"

// A sliding window keeps, for each pane, the merge of it and all the later ones.
// With many small panes those are many copies of nearly one sketch. So a merge of a
// large sketch into a small one is put off: the small one is linked to the other,
// which is then shared and never changes. A chain of links is merged for real when
// it has grown to half the size of its last sketch, or when its slot is changed or
// read. The memory is then a small multiple of what the panes alone take.

// link is held for each sketch that is shared, or that stands for more than itself.
type link[T any] struct {
	rest    *T   // what follows the sketch, or nil
	room    int  // how many more bytes may be linked before it, if there is a rest
	sharers int  // the sketches whose rest this is
	loose   bool // no slot holds it any more
}

// linkBytes is about what an entry of sketches.links takes.
const linkBytes = 64

// share puts off a merge, if that saves memory.
func (s *sketches[T, P]) share(to, from int32) bool {
	rest := s.at[from]
	if _, linked := s.links[s.at[to]]; linked || rest == nil {
		return false
	}
	next := s.links[rest]
	room := next.room
	if next.rest == nil {
		room = P(rest).Bytes() / 2
	}
	if room -= P(s.read(to)).Bytes() + linkBytes; room < 0 {
		return false
	}
	s.begin(to)
	s.end()
	if s.links == nil {
		s.links = map[*T]link[T]{}
	}
	next.sharers++
	s.links[rest], s.links[s.at[to]] = next, link[T]{rest: rest, room: room}
	return true
}

// own gives a slot one sketch of all its rows, which it does not share.
func (s *sketches[T, P]) own(slot int32) {
	first := s.at[slot]
	if _, linked := s.links[first]; !linked {
		return
	}
	whole := new(s.empty)
	for part := first; part != nil; part = s.links[part].rest {
		s.err = cmp.Or(s.err, P(whole).Merge(part))
	}
	s.release(first)
	s.at[slot], s.held = whole, s.held+P(whole).Bytes()
}

// release frees a slot's sketch, which may be nil, and what follows it, as far as
// those are not shared.
func (s *sketches[T, P]) release(part *T) {
	l := s.links[part]
	for l.loose = true; part != nil && l.loose && l.sharers == 0; l.sharers-- {
		delete(s.links, part)
		s.held -= P(part).Bytes()
		part, l = l.rest, s.links[l.rest]
	}
	switch {
	case part == nil:
	case l == link[T]{}:
		delete(s.links, part)
	default:
		s.links[part] = l
	}
}

// settle does the merges that were put off for some slots, so that they can be
// read, and returns the error of any merge so far.
func (s *sketches[T, P]) settle(slots ...int32) error {
	s.settling.Lock()
	defer s.settling.Unlock()
	for _, slot := range slots {
		if s.links[s.at[slot]].rest != nil {
			s.own(slot)
		}
	}
	return s.err
}
