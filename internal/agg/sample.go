package agg

import (
	"cmp"
	"errors"
	"fmt"
	"math"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/sketch"
)

func sample() *Function {
	return &Function{
		Name: "sample", Usage: "sample(x, size => n, weight => w, replace => false, seed => 0)",
		Doc:  "An array of n values drawn at random, in order of arrival.",
		Args: 1, Params: []string{"size", "replace", "seed"}, Columns: []string{"weight"},
		Bind: bindSample,
		Examples: func() []Call {
			three := callOn(batch.Text).withNumber("size", 3)
			return []Call{three.with("replace", Param{Type: batch.Bool.Type(), Value: int64(1)}), three}
		},
	}
}

func bindSample(c Call) (*Aggregate, error) {
	size, sizeErr := c.size("size", 0, 10_000_000)
	args, weightErr := acceptWeight(c.Args, batch.Float, batch.Int, batch.Decimal)
	replace, replaces := c.Params["replace"]
	seed, seeded := c.Params["seed"]
	switch err := cmp.Or(sizeErr, weightErr); {
	case err != nil:
		return nil, err
	case size == 0:
		return nil, errors.New("sample needs a size, as in sample(x, size => 100)")
	case replaces && replace.Type.Kind != batch.Bool:
		return nil, replace.refuse("replace", "true or false")
	case seeded && seed.Type.Kind != batch.Int:
		return nil, seed.refuse("seed", "a whole number")
	case len(args) > 1:
		args[1] = batch.Float.Type()
	}
	return &Aggregate{Args: args, Type: batch.ArrayOf(args[0]), Approximate: true,
		New: func() State {
			s := &samples{width: len(args)}
			s.seed, _ = seed.Value.(int64)
			if replace.Value == int64(1) {
				s.repeats = size
			}
			s.empty = sketch.NewSample(size, s.repeats > 0)
			return s
		}}, nil
}

// maxRepeats limits the draws with replacement in one batch of results, which,
// unlike other results, can be far larger than the state that they come from.
const maxRepeats = 1 << 26

// samples numbers the rows of all its slots as they arrive, and a row's luck
// follows from the seed, that number and its value.
type samples struct {
	hashing[sketch.Sample, *sketch.Sample]
	width   int // the number of arguments
	repeats int // the size, if drawn with replacement
	seed    int64
	arrived int64
	item    batch.Encoder
}

func (s *samples) Add(slots []int32, args []*batch.Vector) error {
	s.begin(slots...)
	defer s.end()
	args = args[:s.width]
	for i, key := range s.hasher.Keys(args[0]) {
		if s.arrived++; anyNull(args, i) {
			continue
		}
		d := sketch.Draw{Ticket: sketch.Ticket(uint64(s.seed), s.arrived, key), Weight: 1, Place: s.arrived}
		if len(args) > 1 {
			if d.Weight = args[1].Floats[i]; !(0 <= d.Weight && d.Weight <= math.MaxFloat64) {
				return fmt.Errorf("the weight of a sample must be finite and not negative, but one is %v", d.Weight)
			}
		}
		if drawn := s.at[slots[i]]; d.Weight > 0 && drawn.Wants(d.Ticket, d.Weight) {
			d.Item = packed(&s.item, args[0], i)
			drawn.Add(d)
		}
	}
	return nil
}

// packed returns the bytes of row i, valid until e is used again.
func packed(e *batch.Encoder, v *batch.Vector, i int) []byte {
	e.Buf = e.Buf[:0]
	e.Value(v, i)
	return e.Buf
}

// unpack appends to v the value that packed gave.
func unpack(v *batch.Vector, item []byte) error {
	d := batch.Decoder{Buf: item}
	d.Value(v)
	return d.Err
}

func (s *samples) Encode(e *batch.Encoder, slot int32) {
	e.Int(s.arrived)
	s.sketches.Encode(e, slot)
}

func (s *samples) Decode(d *batch.Decoder, slot int32) {
	s.arrived = max(s.arrived, d.Int())
	s.sketches.Decode(d, slot)
}

func (s *samples) Result(out *batch.Vector, slots []int32) error {
	if err := s.settle(slots...); err != nil {
		return err
	}
	if s.repeats*len(slots) > maxRepeats {
		return fmt.Errorf("samples of %d with replacement, for %d groups, are too large to hold; use a smaller size", s.repeats, len(slots))
	}
	out.Reset(len(slots))
	for i, slot := range slots {
		start := out.Elem.Len()
		for _, d := range s.read(slot).Drawn() {
			for range d.Times {
				if err := unpack(out.Elem, d.Item); err != nil {
					return err
				}
			}
		}
		if out.Spans[i] = batch.SpanOf(start, out.Elem.Len()-start); out.Elem.Len() == start {
			out.SetNull(i)
		}
	}
	return nil
}
