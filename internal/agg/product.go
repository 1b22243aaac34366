package agg

import "github.com/riffledb/riffle/internal/batch"

func product() *Function {
	return &Function{
		Name: "product", Usage: "product(x)", Doc: "The product, as a DOUBLE.", Args: 1,
		Bind: func(c Call) (*Aggregate, error) {
			args, err := doubles("product", c.Args)
			return &Aggregate{Args: args, Type: batch.Float.Type(), New: func() State { return &products{} }}, err
		},
		Examples: examplesOn(batch.Float),
	}
}

type factor struct {
	x   float64
	set bool
}

func (c *factor) Merge(from *factor) {
	if !c.set {
		*c = *from
	} else if from.set {
		c.x *= from.x
	}
}

func (c *factor) Encode(e *batch.Encoder) {
	e.Float(c.x)
	e.Int(bit(c.set))
}

func (c *factor) Decode(d *batch.Decoder) { c.x, c.set = d.Float(), d.Int() != 0 }

type products struct{ cells[factor, *factor] }

func (s *products) Add(slots []int32, args []*batch.Vector) error {
	at, nulls := s.at, args[0].Nulls
	for i, x := range args[0].Floats[:len(slots)] {
		at[slots[i]].Merge(&factor{x, !isNull(nulls, i)})
	}
	return nil
}

func (s *products) Result(out *batch.Vector, slots []int32) error {
	fillFloats(out, slots, func(slot int32) (float64, bool) { return s.at[slot].x, s.at[slot].set })
	return nil
}
