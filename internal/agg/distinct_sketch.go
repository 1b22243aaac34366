package agg

import (
	"cmp"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/sketch"
)

func approxCountDistinct() *Function {
	return &Function{
		Name: "approx_count_distinct", Usage: "approx_count_distinct(x, error => e, delta => d)",
		Doc:  "About how many distinct values there are, by HyperLogLog.",
		Args: 1, Params: []string{"error", "delta"},
		Bind: func(c Call) (*Aggregate, error) { return bindDistinctCount(c, batch.Int.Type()) },
		Examples: func() []Call {
			return []Call{callOn(batch.Int).withNumber("error", 0.3), callOn(batch.Text)}
		},
	}
}

// bindDistinctCount binds the number of distinct values, as a BIGINT or a DOUBLE.
func bindDistinctCount(c Call, result batch.Type) (*Aggregate, error) {
	empty, err := sized(c, sketch.NewHLL)
	a := &Aggregate{Args: c.Args, Type: result, Approximate: true, Idempotent: true,
		New: func() State { return distinctEstimates{newHLLs(empty)} }}
	if c.Signed && result.Kind == batch.Int { // the values must be kept, so they may as well be counted
		a.New, a.Unbounded = func() State { return exactDistinct{distinctCounter{newBag(c.Args, 1)}} }, true
	}
	return a, err
}

func distinctSketch() *Function {
	return &Function{
		Name: "distinct_sketch", Usage: "distinct_sketch(x, error => e, delta => d, method => 'theta' | 'hll')",
		Doc:  "A sketch of the set of values, in the format of Apache DataSketches, for `estimate`.",
		Args: 1, Params: []string{"error", "delta", "method"},
		Bind: func(c Call) (*Aggregate, error) {
			a := &Aggregate{Args: c.Args, Type: batch.Bytes.Type(), Approximate: true, Idempotent: true}
			method, methodErr := c.OneOf("method", "theta", "hll")
			if method == "hll" {
				empty, err := sized(c, sketch.NewHLL)
				a.New = func() State { return newHLLs(empty) }
				return a, err
			}
			empty, err := sized(c, sketch.NewTheta)
			a.New = func() State {
				s := new(thetas)
				s.empty = empty
				return s
			}
			return a, cmp.Or(methodErr, err)
		},
		Examples: func() []Call {
			return []Call{callOn(batch.Int).withMethod("hll").withNumber("error", 0.3), callOn(batch.Text)}
		},
	}
}

type hlls struct {
	hashing[sketch.HLL, *sketch.HLL]
}

func newHLLs(empty sketch.HLL) *hlls {
	s := new(hlls)
	s.empty = empty
	return s
}

func (s *hlls) Add(slots []int32, args []*batch.Vector) error {
	s.begin(slots...)
	defer s.end()
	for i, digest := range s.hasher.Digests(args[0]) {
		if !args[0].IsNull(i) {
			s.at[slots[i]].Add(digest)
		}
	}
	return nil
}

func (s *hlls) Result(out *batch.Vector, slots []int32) error {
	return s.fillStored(out, slots, func(x *sketch.HLL) sketch.Stored { return x })
}

type distinctEstimates struct{ *hlls }

func (s distinctEstimates) Result(out *batch.Vector, slots []int32) error {
	return withoutBounds(s, out, slots)
}

func (s distinctEstimates) Bounds(value, lower, upper *batch.Vector, slots []int32) error {
	return s.fillEstimates(value, lower, upper, slots, (*sketch.HLL).Distinct)
}

type exactDistinct struct{ distinctCounter }

func (s exactDistinct) Bounds(value, lower, upper *batch.Vector, slots []int32) error {
	return ownBounds(s, value, lower, upper, slots)
}

type thetas struct {
	hashing[sketch.Theta, *sketch.Theta]
}

func (s *thetas) Add(slots []int32, args []*batch.Vector) error {
	s.begin(slots...)
	defer s.end()
	for i, digest := range s.hasher.Digests(args[0]) {
		if !args[0].IsNull(i) {
			s.at[slots[i]].Add(digest)
		}
	}
	return nil
}

func (s *thetas) Result(out *batch.Vector, slots []int32) error {
	return s.fillStored(out, slots, func(x *sketch.Theta) sketch.Stored { return x })
}
