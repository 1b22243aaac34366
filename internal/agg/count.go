package agg

import "github.com/riffledb/riffle/internal/batch"

func count() *Function {
	return &Function{
		Name: "count", Usage: "count(x)", Args: 1, Optional: 1,
		Doc:      "The number of values that are not NULL; `count(*)` and `count()` count rows.",
		Bind:     func(c Call) (*Aggregate, error) { return counting(c.Args), nil },
		Examples: func() []Call { return []Call{{}, callOn(batch.Int), callOn(batch.Text)} },
	}
}

// counting returns the count of the rows in which no argument is NULL.
func counting(args []batch.Type) *Aggregate {
	return &Aggregate{Args: args, Type: batch.Int.Type(),
		New:      func() State { return &counter{width: len(args)} },
		distinct: func() State { return distinctCounter{newBag(args, len(args))} }}
}

type distinctCounter struct{ *bag }

func (s distinctCounter) Result(out *batch.Vector, slots []int32) error {
	fillInts(out, slots, func(slot int32) (int64, bool) { return int64(s.rings[slot].live), true })
	return s.err
}

type counter struct {
	guard
	at    []int64
	width int // the number of arguments
}

func (s *counter) Grow(n int) { s.at = batch.Extend(s.at, n) }

func (s *counter) Add(slots []int32, args []*batch.Vector) error {
	at, args := s.at, args[:s.width]
	if !mayBeNull(args) {
		for _, slot := range slots {
			at[slot]++
		}
		return nil
	}
	for i, slot := range slots {
		at[slot] += bit(!anyNull(args, i))
	}
	return nil
}

func (s *counter) AddSigned(slots []int32, args []*batch.Vector, diff []int64) error {
	for i, slot := range slots {
		if !anyNull(args[:s.width], i) {
			s.at[slot] = s.add(s.at[slot], diff[i])
		}
	}
	return s.err
}

func (s *counter) Merge(to, from []int32) {
	for i, slot := range to {
		s.at[slot] = s.add(s.at[slot], s.at[from[i]])
	}
}

func (s *counter) Subtract(to, from []int32) {
	for i, slot := range to {
		s.at[slot] = s.add(s.at[slot], -s.at[from[i]])
	}
}

func (s *counter) Clear(slots []int32) {
	for _, slot := range slots {
		s.at[slot] = 0
	}
}

func (s *counter) Encode(e *batch.Encoder, slot int32) { e.Int(s.at[slot]) }
func (s *counter) Decode(d *batch.Decoder, slot int32) { s.at[slot] = d.Int() }
func (s *counter) Bytes() int                          { return bytesOf(s.at) }

func (s *counter) Result(out *batch.Vector, slots []int32) error {
	out.Reset(len(slots))
	for i, slot := range slots {
		out.Ints[i] = s.at[slot]
	}
	return s.err
}
