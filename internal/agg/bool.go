package agg

import "github.com/riffledb/riffle/internal/batch"

func countIf() *Function {
	return &Function{
		Name: "count_if", Aliases: []string{"countif"}, Usage: "count_if(condition)", Args: 1,
		Doc: "The number of true values; like `sum`, NULL if there is no value.",
		Bind: func(c Call) (*Aggregate, error) {
			t, err := accept("count_if", c.Args[0], batch.Bool)
			return &Aggregate{Args: []batch.Type{t}, Type: batch.Int.Type(),
				New: func() State { return &intSum{typ: batch.Int.Type()} }}, err
		},
		Examples: examplesOn(batch.Bool),
	}
}

func boolAnd() *Function { return quantifier("bool_and", "Whether every value is true.", true) }
func boolOr() *Function  { return quantifier("bool_or", "Whether any value is true.", false) }

func quantifier(name, doc string, every bool) *Function {
	return &Function{
		Name: name, Usage: name + "(condition)", Doc: doc, Args: 1,
		Bind: func(c Call) (*Aggregate, error) {
			t, err := accept(name, c.Args[0], batch.Bool)
			return &Aggregate{Args: []batch.Type{t}, Type: t, Idempotent: true,
				New: func() State { return &truths{every: every} }}, err
		},
		Examples: examplesOn(batch.Bool),
	}
}

// truths counts the true values, since a count can be undone and a flag cannot.
type truths struct {
	totals
	every bool
}

func (s *truths) Result(out *batch.Vector, slots []int32) error {
	fillInts(out, slots, func(slot int32) (int64, bool) {
		c := s.at[slot]
		if s.every {
			return bit(int64(c.sum.lo) >= c.n), c.n != 0
		}
		return bit(int64(c.sum.lo) > 0), c.n != 0
	})
	return s.err
}
