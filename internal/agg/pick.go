package agg

import (
	"bytes"

	"github.com/riffledb/riffle/internal/batch"
)

// choice says which one row of a slot gives the result, which is that row's
// first column. It describes min, max, arg_min, arg_max, first, last and any_value.
type choice struct {
	types    []batch.Type
	required int           // a row with a NULL among this many leading columns is skipped
	keys     []int         // the columns that rank the rows
	orders   []batch.Order // for each key; the row that sorts first wins
	later    bool          // a tie goes to the later row
}

// choosing returns the aggregate that makes this choice.
func choosing(c choice) *Aggregate {
	return &Aggregate{Args: c.types, Type: c.types[0], Idempotent: !c.later, choice: &c,
		New: func() State { return newPick(c) }}
}

// keysOf returns the columns that rank the rows, reusing keys if it can.
func (c *choice) keysOf(keys, cols []*batch.Vector) []*batch.Vector {
	keys = keys[:0]
	for _, k := range c.keys {
		keys = append(keys, cols[k])
	}
	return keys
}

// beats reports whether a row displaces an earlier one, given how it compares with it.
func (c *choice) beats(comparison int) bool { return comparison < 0 || comparison == 0 && c.later }

// pick keeps the best row of each slot.
type pick struct {
	choice
	cols, kept []*batch.Vector // by slot: the row, and those of its columns that are keys
	set        []bool

	// Add first finds each slot's best row within the batch, and copies only that.
	leader         []int32 // by slot: that row plus one, and 0 between calls
	rows, to, from []int32
	given          []*batch.Vector
	ranks          []int64
}

func newPick(c choice) *pick {
	cols := batch.NewVectors(c.types)
	return &pick{choice: c, cols: cols, kept: c.keysOf(nil, cols)}
}

func (s *pick) Grow(n int) {
	s.set, s.leader = batch.Extend(s.set, n), batch.Extend(s.leader, n)
	for _, c := range s.cols {
		c.Grow(n)
	}
}

func (s *pick) Add(slots []int32, args []*batch.Vector) error {
	s.given = s.keysOf(s.given, args)
	s.lead(slots, args[:s.required])
	touched := s.to
	s.to, s.from = s.to[:0], s.from[:0]
	for _, slot := range touched {
		row := s.leader[slot] - 1
		s.leader[slot] = 0
		if s.displaces(s.given, row, slot) {
			s.set[slot], s.to, s.from = true, append(s.to, slot), append(s.from, row)
		}
	}
	s.put(s.to, args, s.from)
	return nil
}

// contend lists in rows those that may displace what their slot holds. Where keys are simple it
// leaves out the rest, which are soon nearly all, and returns integers that sort as the rows listed do.
func (s *pick) contend(slots []int32) []int64 {
	s.rows, s.ranks = s.rows[:0], batch.Sized(s.ranks, len(slots))
	set, ranks, later := s.set, s.ranks, s.later
	switch {
	case len(s.given) == 0:
		clear(ranks)
		for i, slot := range slots {
			if later || !set[slot] {
				s.rows = append(s.rows, int32(i))
			}
		}
		return ranks
	case len(s.given) > 1 || mayBeNull(s.given) || mayBeNull(s.kept):
	case s.given[0].Type.Kind.Layout() == batch.InInts:
		keys, kept, flip := s.given[0].Ints[:len(slots)], s.kept[0].Ints, -bit(s.orders[0].Desc)
		for i, slot := range slots {
			if rank := keys[i] ^ flip; rank <= kept[slot]^flip || !set[slot] {
				ranks[i], s.rows = rank, append(s.rows, int32(i))
			}
		}
		return ranks
	case s.given[0].Type.Kind.Layout() == batch.InFloats:
		keys, kept, flip := s.given[0].Floats[:len(slots)], s.kept[0].Floats, -bit(s.orders[0].Desc)
		sign := float64(1 | flip)
		for i, slot := range slots {
			if !(keys[i]*sign > kept[slot]*sign) || !set[slot] {
				ranks[i], s.rows = floatRank(keys[i]+0)^flip, append(s.rows, int32(i)) // -0 ties with 0
			}
		}
		return ranks
	case s.given[0].Type.Kind == batch.Text:
		keys, kept, sign := s.given[0], s.kept[0], 1-2*int(bit(s.orders[0].Desc))
		for i, slot := range slots {
			if !set[slot] || sign*bytes.Compare(keys.Text(i), kept.Text(int(slot))) <= 0 {
				s.rows = append(s.rows, int32(i))
			}
		}
		return nil
	}
	s.rows = batch.Iota(s.rows, 0, len(slots))
	return nil
}

// lead sets leader, and lists in to the slots that have one.
func (s *pick) lead(slots []int32, required []*batch.Vector) {
	ranks := s.contend(slots)
	if !mayBeNull(required) {
		required = nil
	}
	s.to = s.to[:0]
	for _, row := range s.rows {
		i, slot := int(row), slots[row]
		if anyNull(required, i) {
			continue
		}
		wins := true
		switch best := int(s.leader[slot]) - 1; {
		case best < 0:
			s.to = append(s.to, slot)
		case ranks != nil:
			wins = ranks[i] < ranks[best] || ranks[i] == ranks[best] && s.later
		default:
			wins = s.beats(batch.CompareRows(s.orders, s.given, i, s.given, best))
		}
		if wins {
			s.leader[slot] = row + 1
		}
	}
}

func (s *pick) displaces(keys []*batch.Vector, row, slot int32) bool {
	return !s.set[slot] || s.beats(batch.CompareRows(s.orders, keys, int(row), s.kept, int(slot)))
}

func (s *pick) put(to []int32, src []*batch.Vector, from []int32) {
	for i, c := range s.cols {
		c.Put(to, src[i], from)
	}
}

func (s *pick) Merge(to, from []int32) {
	for i, slot := range from {
		if s.set[slot] && s.displaces(s.kept, slot, to[i]) {
			s.set[to[i]] = true
			s.put(to[i:i+1], s.cols, from[i:i+1])
		}
	}
}

func (s *pick) Clear(slots []int32) {
	for _, slot := range slots {
		s.set[slot] = false
	}
	for _, c := range s.cols {
		c.Zero(slots)
	}
}

func (s *pick) Encode(e *batch.Encoder, slot int32) {
	e.Int(bit(s.set[slot]))
	if s.set[slot] {
		encodeRow(e, s.cols, slot)
	}
}

func (s *pick) Decode(d *batch.Decoder, slot int32) {
	if s.set[slot] = d.Int() != 0; s.set[slot] {
		row := batch.NewVectors(s.types)
		decodeRow(d, row)
		s.put([]int32{slot}, row, []int32{0})
	}
}

func (s *pick) Bytes() int { return batch.BytesOf(s.cols) + bytesOf(s.set) + bytesOf(s.leader) }

func (s *pick) Result(out *batch.Vector, slots []int32) error {
	out.Gather(s.cols[0], slots)
	for i, slot := range slots {
		if !s.set[slot] {
			out.SetNull(i)
		}
	}
	return nil
}
