package agg

import (
	"fmt"

	"github.com/riffledb/riffle/internal/batch"
)

func stringAgg() *Function {
	return &Function{
		Name: "string_agg", Aliases: []string{"group_concat", "listagg"}, Usage: "string_agg(x, separator)",
		Doc:  "The values as text, joined by a constant separator, which is a comma if left out.",
		Args: 1, Params: []string{"separator"},
		Bind: func(c Call) (*Aggregate, error) {
			separator, err := c.Text("separator", ",")
			args := []batch.Type{batch.Text.Type()}
			return &Aggregate{Args: args, Type: args[0], Ordered: true, Unbounded: true,
				New:    func() State { return &joiner{separator: separator} },
				queued: func() State { return joinerQueue{&joiner{separator: separator}} }}, err
		},
		Examples: examplesOn(batch.Text),
	}
}

type joiner struct {
	separator string
	at        []joined
	held      int // the capacity of all the texts
	err       error
}

// joined is some values, each after a separator.
type joined struct {
	text   []byte
	blanks int // the values that take no room, for they and the separator are empty
}

var errLongText = fmt.Errorf("string_agg would make a text of more than %d bytes; use smaller groups or windows", batch.MaxSpan)

func (s *joiner) Grow(n int) { s.at = batch.Extend(s.at, n) }

// extend adds n bytes to a text and returns them, or nil if it would be too long.
func (s *joiner) extend(j *joined, n int) []byte {
	at, room := len(j.text), cap(j.text)
	if at+n-len(s.separator) > batch.MaxSpan {
		s.err = errLongText
		return nil
	}
	if at+n > room {
		j.text = batch.Reserve(j.text, n)
		s.held += cap(j.text) - room
	}
	j.text = j.text[:at+n]
	return j.text[at:]
}

func (s *joiner) push(j *joined, value []byte) {
	switch room := s.extend(j, len(s.separator)+len(value)); {
	case len(room) == 0:
		j.blanks++
	case len(s.separator) == 1: // as is usual, and a call to copy it would cost more than the rest
		room[0] = s.separator[0]
		copy(room[1:], value)
	default:
		copy(room[copy(room, s.separator):], value)
	}
}

func (s *joiner) Add(slots []int32, args []*batch.Vector) error {
	for i, slot := range slots {
		if !args[0].IsNull(i) {
			s.push(&s.at[slot], args[0].Text(i))
		}
	}
	return s.err
}

// joinerQueue is a joiner for a Queued call, whose rows each count 1 or -1.
type joinerQueue struct{ *joiner }

func (s joinerQueue) AddSigned(slots []int32, args []*batch.Vector, diff []int64) error {
	for i, slot := range slots {
		switch j := &s.at[slot]; {
		case args[0].IsNull(i) || s.err != nil:
		case diff[i] > 0:
			s.push(j, args[0].Text(i))
		default:
			n := len(s.separator) + args[0].Spans[i].Len()
			s.held -= cap(j.text)
			j.text, j.blanks = j.text[n:], j.blanks-int(bit(n == 0))
			s.held += cap(j.text)
		}
	}
	return s.err
}

func (s *joiner) Merge(to, from []int32) {
	eachRun(to, from, func(to int32, from []int32) {
		j, size := &s.at[to], 0
		for _, slot := range from {
			size, j.blanks = size+len(s.at[slot].text), j.blanks+s.at[slot].blanks
		}
		room := s.extend(j, size)
		for _, slot := range from {
			room = room[copy(room, s.at[slot].text):]
		}
	})
}

func (s *joiner) Clear(slots []int32) {
	for _, slot := range slots {
		s.held -= cap(s.at[slot].text)
		s.at[slot] = joined{}
	}
}

func (s *joiner) Bytes() int { return bytesOf(s.at) + s.held }

func (s *joiner) Result(out *batch.Vector, slots []int32) error {
	out.Reset(len(slots))
	size := 0
	for _, slot := range slots {
		size += len(s.at[slot].text)
	}
	out.Data = batch.Reserve(out.Data, size)
	for i, slot := range slots {
		j := s.at[slot]
		if out.SetText(i, j.text[min(len(s.separator), len(j.text)):]); len(j.text)+j.blanks == 0 {
			out.SetNull(i)
		}
	}
	return s.err
}

// A slot is stored as a rowLog would store some values that give the same.

// values resets v to those of a slot.
func (s *joiner) values(v *batch.Vector, slot int32) {
	j := s.at[slot]
	v.Reset(0)
	if v.Grow(j.blanks + min(len(j.text), 1)); len(j.text) > 0 {
		v.SetText(0, j.text[len(s.separator):])
	}
}

func (s *joiner) Encode(e *batch.Encoder, slot int32) {
	v := batch.NewVector(batch.Text.Type())
	s.values(v, slot)
	e.Count(v.Len())
	for i := range v.Len() {
		e.Value(v, i)
	}
}

func (s *joiner) Decode(d *batch.Decoder, slot int32) {
	v := batch.NewVector(batch.Text.Type())
	for range d.Count() {
		d.Value(v)
	}
	if s.Add(repeat(nil, slot, v.Len()), []*batch.Vector{v}) != nil {
		d.Fail()
	}
}

func (s *joiner) persist(c *batch.Codec) {
	types := []batch.Type{batch.Text.Type()}
	log, values := newRowLog(types), batch.NewVectors(types)
	var slots, rows []int32
	log.Grow(len(s.at))
	for slot := range int32(len(s.at)) {
		s.values(values[0], slot)
		slots = repeat(slots[:0], slot, values[0].Len())
		_ = log.Add(slots, values) // it cannot fail
	}
	if log.persistRows(c); !c.Loading() {
		return
	}
	s.Grow(len(log.chains))
	for slot := range int32(len(s.at)) {
		rows = log.rowsOf(rows[:0], slot)
		slots = repeat(slots[:0], slot, len(rows))
		_ = s.Add(slots, gatherAll(values, log.cols, rows)) // an error waits for the next call that can fail
	}
}
