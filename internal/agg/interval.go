package agg

import (
	"errors"

	"github.com/riffledb/riffle/internal/batch"
)

// intervalSum is sum or avg of INTERVALs. It totals each field of the vector:
// the length, the months and the days.
type intervalSum struct {
	parts [3]totals
	mean  bool
}

// each calls f with every part, and its field of the argument.
func (s *intervalSum) each(arg *batch.Vector, f func(*totals, []*batch.Vector) error) error {
	for i := range s.parts {
		if err := f(&s.parts[i], []*batch.Vector{{Ints: arg.Fields[i].Ints, Nulls: arg.Nulls}}); err != nil {
			return err
		}
	}
	return nil
}

func (s *intervalSum) all(f func(*totals)) {
	for i := range s.parts {
		f(&s.parts[i])
	}
}

func (s *intervalSum) Add(slots []int32, args []*batch.Vector) error {
	return s.each(args[0], func(p *totals, field []*batch.Vector) error { return p.Add(slots, field) })
}

func (s *intervalSum) AddSigned(slots []int32, args []*batch.Vector, diff []int64) error {
	return s.each(args[0], func(p *totals, field []*batch.Vector) error { return p.AddSigned(slots, field, diff) })
}

func (s *intervalSum) Grow(n int)                { s.all(func(p *totals) { p.Grow(n) }) }
func (s *intervalSum) Merge(to, from []int32)    { s.all(func(p *totals) { p.Merge(to, from) }) }
func (s *intervalSum) Subtract(to, from []int32) { s.all(func(p *totals) { p.Subtract(to, from) }) }
func (s *intervalSum) Clear(slots []int32)       { s.all(func(p *totals) { p.Clear(slots) }) }
func (s *intervalSum) Bytes() int                { return len(s.parts) * s.parts[0].Bytes() }

func (s *intervalSum) Encode(e *batch.Encoder, slot int32) {
	s.all(func(p *totals) { p.Encode(e, slot) })
}

func (s *intervalSum) Decode(d *batch.Decoder, slot int32) {
	s.all(func(p *totals) { p.Decode(d, slot) })
}

func (s *intervalSum) Result(out *batch.Vector, slots []int32) error {
	out.Reset(len(slots))
	for i, slot := range slots {
		n := s.parts[0].at[slot].n
		length, months, days := s.parts[0].at[slot].sum, s.parts[1].at[slot].sum, s.parts[2].at[slot].sum
		switch {
		case n == 0:
			out.SetNull(i)
			length, months, days = int128{}, int128{}, int128{}
		case s.mean: // what is left of the months is shared out as days
			var left int64
			months, left = months.divided(n)
			days, _ = days.plus(times(left, 30)).divided(n)
			length, _ = length.divided(n)
		}
		for f, part := range [...]int128{length, months, days} {
			var fits bool
			if out.Fields[f].Ints[i], fits = part.narrow(); !fits {
				return errors.New("the sum is out of range for INTERVAL; sum the intervals as numbers of seconds")
			}
		}
	}
	return s.parts[0].err
}
