package agg

import (
	"fmt"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/sketch"
)

func merge() *Function {
	return &Function{
		Name: "merge", Usage: "merge(sketch)", Args: 1,
		Doc: "One sketch of all that stored distinct, frequency or quantile sketches have seen.",
		Bind: func(c Call) (*Aggregate, error) {
			_, err := accept("merge", c.Args[0], batch.Bytes, batch.Text)
			stored := batch.Bytes.Type()
			return &Aggregate{Args: []batch.Type{stored}, Type: stored, Approximate: true, New: func() State { return new(unions) }}, err
		},
		Examples: examplesOn(batch.Bytes),
	}
}

type unions struct {
	sketches[sketch.Union, *sketch.Union]
}

func (s *unions) Add(slots []int32, args []*batch.Vector) error {
	s.begin(slots...)
	defer s.end()
	for i, slot := range slots {
		if args[0].IsNull(i) {
			continue
		}
		stored, err := sketch.Parse(args[0].Text(i))
		if err == nil {
			err = s.at[slot].Add(stored)
		}
		if err != nil {
			return fmt.Errorf("merge: %w", err)
		}
	}
	return s.err
}

func (s *unions) Result(out *batch.Vector, slots []int32) error {
	return s.fillStored(out, slots, func(u *sketch.Union) sketch.Stored { return u.Sketch })
}
