package agg

import (
	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/expr"
)

// WithBounds returns f, changed so that where its State is a Bounder the result is
// a ROW of the value and its bounds, as expr.Estimated describes. The State holds
// and encodes the same. Whether a call's State is a Bounder must not depend on Signed.
func WithBounds(f *Function) *Function {
	bounded := *f
	bounded.Bind = func(c Call) (*Aggregate, error) {
		plain, err := f.Bind(c)
		if err != nil {
			return nil, err
		}
		if _, ok := plain.New().(Bounder); !ok {
			return plain, nil
		}
		a := *plain
		a.Interval = true
		a.Type, a.New = expr.Estimated(plain.Type), func() State {
			s := plain.New()
			return withResult(s, intervals{s.(Bounder)})
		}
		return &a, nil
	}
	return &bounded
}

type intervals struct{ state Bounder }

func (r intervals) Result(out *batch.Vector, slots []int32) error {
	out.Reset(0)
	return r.state.Bounds(out.Fields[0], out.Fields[1], out.Fields[2], slots)
}

// withoutBounds is Result for a Bounder.
func withoutBounds(s Bounder, out *batch.Vector, slots []int32) error {
	return s.Bounds(out, batch.NewVector(out.Type), batch.NewVector(out.Type), slots)
}

// ownBounds is Bounds for an exact result.
func ownBounds(s resulter, value, lower, upper *batch.Vector, slots []int32) error {
	err := s.Result(value, slots)
	for _, bound := range []*batch.Vector{lower, upper} {
		bound.Reset(0)
		bound.AppendRange(value, 0, value.Len())
	}
	return err
}

// withResult returns s with another Result, and with its other abilities.
func withResult(s State, result resulter) State {
	r := overlay{result, s}
	switch s := s.(type) {
	case invertible:
		return struct {
			invertible
			overlay
		}{s, r}
	case Retracter:
		return struct {
			Retracter
			overlay
		}{s, r}
	case Subtracter:
		return struct {
			Subtracter
			overlay
		}{s, r}
	case Coarsener:
		return struct {
			Coarsener
			overlay
		}{s, r}
	}
	return struct {
		State
		overlay
	}{s, r}
}

func resetAll(n int, vectors ...*batch.Vector) {
	for _, v := range vectors {
		v.Reset(n)
	}
}
