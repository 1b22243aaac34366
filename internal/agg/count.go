package agg

import "github.com/riffledb/riffle/internal/batch"

func count() *Function {
	return &Function{
		Name: "count", Usage: "count(x)", Args: 1, Optional: 1,
		Doc: "The number of values that are not NULL; `count(*)` and `count()` count rows.",
		Bind: func(c Call) (*Aggregate, error) {
			return &Aggregate{Args: c.Args, Type: batch.Int.Type(),
				New: func() State { return &counter{rows: len(c.Args) == 0} }}, nil
		},
		Examples: func() []Call { return []Call{{}, callOn(batch.Int), callOn(batch.Text)} },
	}
}

type counter struct {
	guard
	at   []int64
	rows bool // there is no argument
}

func (s *counter) Grow(n int) { s.at = batch.Extend(s.at, n) }

func (s *counter) nulls(args []*batch.Vector) []bool {
	if s.rows {
		return nil
	}
	return args[0].Nulls
}

func (s *counter) Add(slots []int32, args []*batch.Vector) error {
	at, nulls := s.at, s.nulls(args)
	for i, slot := range slots {
		if !isNull(nulls, i) {
			at[slot]++
		}
	}
	return nil
}

func (s *counter) AddSigned(slots []int32, args []*batch.Vector, diff []int64) error {
	nulls := s.nulls(args)
	for i, slot := range slots {
		if !isNull(nulls, i) {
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
