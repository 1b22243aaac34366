package agg

import (
	"cmp"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/sketch"
)

func frequencySketch() *Function {
	return &Function{
		Name: "frequency_sketch", Usage: "frequency_sketch(x, weight => w, error => e, delta => d, method => 'count_min' | 'count_sketch')",
		Doc:  "A sketch of the count or total weight of each value, for `frequency`.",
		Args: 1, Params: []string{"error", "delta", "method"}, Columns: []string{"weight"},
		Bind: func(c Call) (*Aggregate, error) {
			args, weightErr := acceptWeight(c.Args, batch.Int)
			method, methodErr := c.OneOf("method", "count_min", "count_sketch")
			shape := sketch.CountMin
			if method == "count_sketch" {
				shape = sketch.CountSketch
			}
			grid, err := sized(c, shape)
			grid.Domain = sketch.Domain(c.Args[0])
			return &Aggregate{Args: args, Type: batch.Bytes.Type(), Approximate: true,
				New: func() State { return newLinears(grid, len(args) > 1) }}, cmp.Or(weightErr, methodErr, err)
		},
		Examples: func() []Call {
			return []Call{callOn(batch.Text).weighedBy(batch.Int).withMethod("count_sketch"), callOn(batch.Int)}
		},
	}
}

type linears struct {
	hashing[sketch.Linear, *sketch.Linear]
	width int // the number of arguments
}

func newLinears(grid sketch.Grid, weighted bool) *linears {
	s := &linears{width: 1 + int(bit(weighted))}
	s.empty = sketch.NewLinear(grid)
	return s
}

func (s *linears) Add(slots []int32, args []*batch.Vector) error {
	return s.AddSigned(slots, args, nil)
}

// AddSigned counts each row once if diff is nil.
func (s *linears) AddSigned(slots []int32, args []*batch.Vector, diff []int64) error {
	s.begin(slots...)
	defer s.end()
	args = args[:s.width]
	for i, key := range s.hasher.Keys(args[0]) {
		if anyNull(args, i) {
			continue
		}
		weight, times := int64(1), int64(1)
		if len(args) > 1 {
			weight = args[1].Ints[i]
		}
		if diff != nil {
			times = diff[i]
		}
		if err := s.at[slots[i]].Add(key, weight, times); err != nil {
			return err
		}
	}
	return s.err
}

func (s *linears) Merge(to, from []int32)    { s.combine(to, from, (*sketch.Linear).Merge) }
func (s *linears) Subtract(to, from []int32) { s.combine(to, from, (*sketch.Linear).Subtract) }

func (s *linears) Result(out *batch.Vector, slots []int32) error {
	return s.fillStored(out, slots, func(x *sketch.Linear) sketch.Stored { return x })
}
