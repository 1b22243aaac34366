package agg

import (
	"math"

	"github.com/riffledb/riffle/internal/batch"
)

func minimum() *Function { return extremeFunction("min", "The least value, of any type.", false) }
func maximum() *Function { return extremeFunction("max", "The greatest value, of any type.", true) }

func extremeFunction(name, doc string, greatest bool) *Function {
	return &Function{
		Name: name, Usage: name + "(x)", Doc: doc, Args: 1,
		Bind: func(c Call) (*Aggregate, error) {
			a := choosing(choice{types: c.Args, required: 1, keys: []int{0}, orders: []batch.Order{{Desc: greatest}}})
			if layout := a.Type.Kind.Layout(); layout == batch.InInts || layout == batch.InFloats {
				flip := int64(math.MaxInt64)
				if greatest {
					flip = math.MinInt64
				}
				a.New = func() State { return &extreme{flip: flip, floats: layout == batch.InFloats} }
			}
			return a, nil
		},
		Examples: examplesOn(batch.Int, batch.Float, batch.Text, batch.Interval),
	}
}

// peak is the greatest of some unsigned keys.
type peak struct {
	key uint64
	set bool
}

func (c *peak) add(key uint64)   { c.key, c.set = max(c.key, key), true }
func (c *peak) Merge(from *peak) { c.key, c.set = max(c.key, from.key), c.set || from.set }

func (c *peak) Encode(e *batch.Encoder) {
	e.Uint64(c.key)
	e.Int(bit(c.set))
}

func (c *peak) Decode(d *batch.Decoder) { c.key, c.set = d.Uint64(), d.Int() != 0 }

// extreme is min or max of a fixed-width column. A value's key is its rank xor
// flip, which is greatest for the wanted value, so that adding needs no branch.
type extreme struct {
	cells[peak, *peak]
	flip   int64
	floats bool
}

func (s *extreme) Add(slots []int32, args []*batch.Vector) error {
	at, flip, nulls := s.at, s.flip, args[0].Nulls
	if s.floats {
		for i, x := range args[0].Floats[:len(slots)] {
			if !isNull(nulls, i) {
				at[slots[i]].add(uint64(floatRank(x) ^ flip))
			}
		}
		return nil
	}
	for i, x := range args[0].Ints[:len(slots)] {
		if !isNull(nulls, i) {
			at[slots[i]].add(uint64(x ^ flip))
		}
	}
	return nil
}

func (s *extreme) Result(out *batch.Vector, slots []int32) error {
	if s.floats {
		fillFloats(out, slots, func(slot int32) (float64, bool) { return rankFloat(int64(s.at[slot].key) ^ s.flip), s.at[slot].set })
	} else {
		fillInts(out, slots, func(slot int32) (int64, bool) { return int64(s.at[slot].key) ^ s.flip, s.at[slot].set })
	}
	return nil
}
