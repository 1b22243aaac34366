package agg

import (
	"cmp"
	"fmt"
	"math"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/sketch"
)

func wavelet() *Function {
	return &Function{
		Name: "wavelet", Usage: "wavelet(x, terms => n)",
		Doc:  "A series of numbers as its mean and its n largest Haar terms, for `wavelet_at`, `wavelet_sum` and `wavelet_terms`.",
		Args: 1, Params: []string{"terms"},
		Bind: func(c Call) (*Aggregate, error) {
			args, typeErr := doubles("wavelet", c.Args)
			terms, err := c.size("terms", 64, 1_000_000)
			return &Aggregate{Args: args, Type: batch.Bytes.Type(), Approximate: true, Ordered: true,
				New: func() State {
					s := &wavelets{terms: terms}
					s.empty = sketch.NewHaar(terms)
					return s
				}}, cmp.Or(typeErr, err)
		},
		Examples: func() []Call { return []Call{callOn(batch.Float).withNumber("terms", 4)} },
	}
}

type wavelets struct {
	sketches[sketch.Haar, *sketch.Haar]
	terms int
}

func (s *wavelets) Add(slots []int32, args []*batch.Vector) error {
	if err := checkFinite("wavelet", args[0]); err != nil {
		return err
	}
	s.begin(slots...)
	defer s.end()
	for i, x := range args[0].Floats {
		switch {
		case args[0].IsNull(i):
		case math.Abs(x) > 1e100: // squared errors must not overflow
			return fmt.Errorf("wavelet takes numbers up to 1e100, but was given %v; scale them down", x)
		default:
			s.at[slots[i]].Add(x, 1)
		}
	}
	return s.err
}

func (s *wavelets) Result(out *batch.Vector, slots []int32) error {
	return s.fillStored(out, slots, func(series *sketch.Haar) sketch.Stored {
		if series.Len() == 0 {
			return nil
		}
		return series.Wavelet(s.terms)
	})
}
