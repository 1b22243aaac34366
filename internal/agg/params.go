package agg

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"math/big"
	"math/bits"
	"slices"
	"strconv"
	"strings"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/sketch"
)

// Fraction returns a parameter above 0 and at most 1, or nil if it is not given.
func (c Call) Fraction(name string) (*big.Rat, error) {
	p, given := c.Params[name]
	if !given {
		return nil, nil
	}
	if x := p.number(); inUnit(x) && x.Sign() > 0 {
		return x, nil
	}
	return nil, p.refuse(name, "a number above 0 and at most 1")
}

// Quantiles returns a parameter that must be given: a number from 0 to 1, or an
// array of them, in which case list is true.
func (c Call) Quantiles(name string) (fractions []*big.Rat, list bool, err error) {
	const want = "a number from 0 to 1, or an array of them"
	p, given := c.Params[name]
	if !given {
		return nil, false, fmt.Errorf("the argument %s is missing; it is %s", name, want)
	}
	parts := []Param{p}
	if list = p.Type.Kind == batch.Array; list {
		parts = nil
		for _, x := range p.Value.([]any) {
			parts = append(parts, Param{Type: *p.Type.Elem, Value: x})
		}
	}
	for _, part := range parts {
		x := part.number()
		if !inUnit(x) {
			return nil, false, part.refuse(name, want)
		}
		fractions = append(fractions, x)
	}
	return fractions, list, nil
}

// PositiveInt returns a whole parameter of at least 1, or fallback if it is not given.
func (c Call) PositiveInt(name string, fallback int) (int, error) {
	p, given := c.Params[name]
	if !given {
		return fallback, nil
	}
	if x := p.number(); x != nil && x.IsInt() && x.Sign() > 0 && x.Num().IsInt64() {
		return int(min(x.Num().Int64(), math.MaxInt)), nil
	}
	return 0, p.refuse(name, "a whole number of at least 1")
}

// Text returns a parameter that is text, or fallback if it is not given.
func (c Call) Text(name, fallback string) (string, error) {
	p, given := c.Params[name]
	if !given {
		return fallback, nil
	}
	if p.Type.Kind != batch.Text {
		return "", p.refuse(name, "text")
	}
	return p.Value.(string), nil
}

// OneOf returns a parameter that is one of these lower-case names, in any letter
// case, or the first of them if it is not given.
func (c Call) OneOf(name string, choices ...string) (string, error) {
	text, err := c.Text(name, choices[0])
	if text = strings.ToLower(text); err == nil && slices.Contains(choices, text) {
		return text, nil
	}
	quoted := make([]string, len(choices))
	for i, choice := range choices {
		quoted[i] = "'" + choice + "'"
	}
	return "", c.Params[name].refuse(name, either(quoted))
}

// with returns c with one more parameter.
func (c Call) with(name string, p Param) Call {
	params := map[string]Param{name: p}
	maps.Copy(params, c.Params)
	c.Params = params
	return c
}

// number returns p exactly, a DOUBLE being taken as its shortest decimal, or nil
// if p is not a finite number.
func (p Param) number() *big.Rat {
	if p.Exact != nil || !p.Type.Kind.Numeric() {
		return p.Exact
	}
	switch x := p.Value.(type) {
	case int64:
		return big.NewRat(x, batch.Pow10(int(p.Type.Scale)))
	case float64:
		r, _ := new(big.Rat).SetString(strconv.FormatFloat(x, 'g', -1, 64))
		return r
	}
	return nil
}

func inUnit(x *big.Rat) bool { return x != nil && x.Sign() >= 0 && x.Cmp(big.NewRat(1, 1)) <= 0 }

func (p Param) refuse(name, want string) error {
	given := "a value of type " + p.Type.String()
	switch x := p.number(); {
	case p.Value == nil:
		given = "NULL"
	case x != nil:
		f, _ := x.Float64()
		given = strconv.FormatFloat(f, 'g', -1, 64)
	case p.Type.Kind == batch.Float:
		given = fmt.Sprint(p.Value)
	case p.Type.Kind == batch.Text:
		given = fmt.Sprintf("'%s'", p.Value)
	}
	return &ParamError{name, fmt.Sprintf("%s must be %s, not %s", name, want, given)}
}

// ShareOf returns ceil(share x n) exactly, for a share from 0 to 1 and n >= 0.
func ShareOf(share *big.Rat, n int64) int64 {
	num, den := share.Num(), share.Denom()
	if den.IsUint64() {
		hi, lo := bits.Mul64(num.Uint64(), uint64(n))
		q, left := bits.Div64(hi, lo, den.Uint64())
		return int64(q) + bit(left > 0)
	}
	q, left := new(big.Int).QuoRem(new(big.Int).Mul(num, big.NewInt(n)), den, new(big.Int))
	return q.Int64() + int64(left.Sign())
}

// positive sets *x to a parameter above 0, if it is given.
func (c Call) positive(name string, x *float64) error {
	p, given := c.Params[name]
	if !given {
		return nil
	}
	if exact := p.number(); exact != nil && exact.Sign() > 0 {
		*x = asFloat(exact)
		return nil
	}
	return p.refuse(name, "a number above 0")
}

// seed returns the parameter seed, which is 0 if it is not given.
func (c Call) seed() (uint64, error) {
	p, given := c.Params["seed"]
	if given && p.Type.Kind != batch.Int {
		return 0, p.refuse("seed", "a whole number")
	}
	seed, _ := p.Value.(int64)
	return uint64(seed), nil
}

// unused refuses the parameters that a method has no use for.
func (c Call) unused(method string, names ...string) error {
	for _, name := range names {
		if _, given := c.Params[name]; given {
			return &ParamError{name, fmt.Sprintf("the method '%s' takes no %s", method, name)}
		}
	}
	return nil
}

// accuracy returns the parameters error and delta.
func (c Call) accuracy() (sketch.Accuracy, error) {
	a := sketch.DefaultAccuracy()
	return a, cmp.Or(c.chance("error", &a.Error), c.chance("delta", &a.Delta))
}

// chance sets *x to a parameter above 0 and below 1, if it is given.
func (c Call) chance(name string, x *float64) error {
	p, given := c.Params[name]
	if !given {
		return nil
	}
	if exact := p.number(); exact != nil {
		if *x = asFloat(exact); 0 < *x && *x < 1 {
			return nil
		}
	}
	return p.refuse(name, "a number above 0 and below 1, such as 0.01 for 1%")
}

func asFloat(x *big.Rat) float64 {
	f, _ := x.Float64()
	return f
}

// sized returns the empty sketch that has the accuracy which a call asks for.
func sized[T any](c Call, empty func(sketch.Accuracy) (T, error)) (s T, err error) {
	a, err := c.accuracy()
	if err != nil {
		return s, err
	}
	if s, err = empty(a); err != nil {
		return s, &ParamError{"error", err.Error()}
	}
	return s, nil
}

// size returns a whole parameter from 1 to most, or fallback if it is not given.
func (c Call) size(name string, fallback, most int) (int, error) {
	n, err := c.PositiveInt(name, fallback)
	if err != nil || n > most {
		return 0, c.Params[name].refuse(name, fmt.Sprintf("a whole number from 1 to %d", most))
	}
	return n, nil
}
