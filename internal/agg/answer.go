package agg

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
)

// Use is one call of a function.
type Use struct {
	*Function
	Call Call
}

// ErrUnrelated says that a stored state is of another kind than a call needs.
var ErrUnrelated = errors.New("the stored summary is of another function")

// Answer binds the call asked so that it reads the states of Partial(stored), by way
// of Final. The caller sees to it that both have the same arguments and filter.
//
// The calls may differ in the function's Reading parameters, and in the function
// within its Family. Any other parameter is the stored call's: asked may leave it out
// or repeat it, and may allow a larger error or delta. The error is ErrUnrelated, or
// else says what stands in the way. Neither call counts as Signed or Sliding.
func Answer(stored, asked Use) (*Aggregate, error) {
	s, c := stored.Call, asked.Call
	if cmp.Or(stored.Family, stored.Name) != cmp.Or(asked.Family, asked.Name) || s.Distinct != c.Distinct ||
		!slices.Equal(s.Named, c.Named) || !slices.Equal(s.Order, c.Order) {
		return nil, ErrUnrelated
	}
	s.Signed, s.Sliding, c.Signed, c.Sliding = false, false, false, false
	held, err := Resolve(stored.Function, s)
	if err != nil {
		return nil, err
	}
	c.Params = map[string]Param{}
	for name, p := range s.Params {
		if !slices.Contains(stored.Reading, name) {
			c.Params[name] = p
		}
	}
	maps.Copy(c.Params, held.Implied)
	shape := Call{Params: maps.Clone(c.Params)}
	for _, name := range slices.Sorted(maps.Keys(asked.Call.Params)) {
		if p := asked.Call.Params[name]; slices.Contains(asked.Reading, name) {
			c.Params[name] = p
		} else if !shape.allows(name, p) {
			return nil, &ParamError{name, fmt.Sprintf("the stored summary was not built with this %s; leave it out", name)}
		}
	}
	a, err := Resolve(asked.Function, c)
	switch {
	case err != nil:
		return nil, err
	case !reflect.DeepEqual(a.Args, held.Args):
		return nil, ErrUnrelated
	case !maps.EqualFunc(a.Implied, held.Implied, Param.equal):
		return nil, errors.New("the stored summary is too small for this call; ask for less")
	}
	return a, nil
}

// allows reports whether a state that was built by c is good enough for a parameter.
func (c Call) allows(name string, p Param) bool {
	if name != "error" && name != "delta" {
		return c.Params[name].equal(p)
	}
	have, _ := c.accuracy()
	want, err := Call{Params: map[string]Param{name: p}}.accuracy()
	return err == nil && (name == "error" && want.Error >= have.Error || name == "delta" && want.Delta >= have.Delta)
}

func (p Param) equal(q Param) bool {
	if x, y := p.number(), q.number(); x != nil && y != nil {
		return x.Cmp(y) == 0
	}
	return reflect.DeepEqual(p.Value, q.Value)
}

// implying returns an Implied of one number.
func implying(name string, x float64) map[string]Param { return Call{}.withNumber(name, x).Params }
