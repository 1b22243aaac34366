package agg

import "github.com/riffledb/riffle/internal/batch"

func bitAnd() *Function {
	return bitwise("bit_and", "The bits that are set in every value.", true, func() State { return &bitUnion{flip: -1} })
}

func bitOr() *Function {
	return bitwise("bit_or", "The bits that are set in any value.", true, func() State { return &bitUnion{} })
}

func bitXor() *Function {
	return bitwise("bit_xor", "The bits that are set in an odd number of values.", false, func() State { return &bitParity{} })
}

func bitwise(name, doc string, idempotent bool, state func() State) *Function {
	return &Function{
		Name: name, Usage: name + "(x)", Doc: doc, Args: 1,
		Bind: func(c Call) (*Aggregate, error) {
			t, err := accept(name, c.Args[0], batch.Int)
			return &Aggregate{Args: []batch.Type{t}, Type: t, Idempotent: idempotent, New: state}, err
		},
		Examples: examplesOn(batch.Int),
	}
}

// word is an integer, unless no value has been seen.
type word struct {
	x   int64
	set bool
}

func (c *word) Encode(e *batch.Encoder) {
	e.Int(c.x)
	e.Int(bit(c.set))
}

func (c *word) Decode(d *batch.Decoder) { c.x, c.set = d.Int(), d.Int() != 0 }

type union struct{ word }

func (c *union) Merge(from *union) { c.word = word{c.x | from.x, c.set || from.set} }

// bitUnion is bit_or or, on flipped values, bit_and.
type bitUnion struct {
	cells[union, *union]
	flip int64
}

func (s *bitUnion) Add(slots []int32, args []*batch.Vector) error {
	at, flip, nulls := s.at, s.flip, args[0].Nulls
	for i, x := range args[0].Ints[:len(slots)] {
		if !isNull(nulls, i) {
			at[slots[i]].Merge(&union{word{x ^ flip, true}})
		}
	}
	return nil
}

func (s *bitUnion) Result(out *batch.Vector, slots []int32) error {
	fillInts(out, slots, func(slot int32) (int64, bool) { return s.at[slot].x ^ s.flip, s.at[slot].set })
	return nil
}

type parity struct{ word }

func (c *parity) Merge(from *parity) { c.word = word{c.x ^ from.x, c.set || from.set} }

type bitParity struct{ cells[parity, *parity] }

func (s *bitParity) Add(slots []int32, args []*batch.Vector) error {
	at, nulls := s.at, args[0].Nulls
	for i, x := range args[0].Ints[:len(slots)] {
		if !isNull(nulls, i) {
			at[slots[i]].Merge(&parity{word{x, true}})
		}
	}
	return nil
}

func (s *bitParity) Result(out *batch.Vector, slots []int32) error {
	fillInts(out, slots, func(slot int32) (int64, bool) { return s.at[slot].x, s.at[slot].set })
	return nil
}
