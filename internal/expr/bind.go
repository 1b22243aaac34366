package expr

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/riffledb/riffle/internal/batch"
)

// ErrUnknown is the error of Bind for a name that is no scalar function.
var ErrUnknown = errors.New("unknown function")

// ArgError is a mistake in one argument, counted from 0.
type ArgError struct {
	Index int
	Msg   string
}

func (e *ArgError) Error() string { return e.Msg }

// moveArg renumbers the argument that err points at, if any.
func moveArg(err error, to func(int) int) error {
	if arg, ok := errors.AsType[*ArgError](err); ok {
		return &ArgError{to(arg.Index), arg.Msg}
	}
	return err
}

// Bind returns the call of a function, an operator or a special form, with its
// arguments converted as needed. A call of constants becomes a constant unless
// it fails, for a CASE may yet guard it. The result may be another expression
// of the same meaning: BETWEEN, for one, becomes two comparisons.
func Bind(env Env, name string, args ...*Expr) (*Expr, error) {
	overloads := lookUp(name)
	if len(overloads) == 0 {
		return nil, ErrUnknown
	}
	var best *match
	var misread error
	ambiguous := false
	for _, o := range overloads {
		m, err := o.match(env, args)
		if m == nil {
			if misread == nil {
				misread = err
			}
			continue
		}
		if best != nil && !m.result.Equal(best.result) {
			ambiguous = true
		}
		if best == nil || m.cost < best.cost {
			best = m
		}
	}
	switch untyped := func(e *Expr) bool { return e.Type.Kind == batch.Null && e.isNull() }; {
	case best == nil && misread != nil:
		return nil, misread
	case best == nil:
		return nil, mismatch(name, overloads, args)
	case ambiguous && !best.kernel.nulls && slices.ContainsFunc(args, untyped):
		// Guessing a type here could make the enclosing call fail to bind.
		return Const(batch.Null.Type(), nil), nil
	}
	s := &site{env: env, name: best.name, args: make([]*Expr, len(args)), result: best.result}
	for i, a := range args {
		var err error
		if s.args[i], err = best.convert(env, a, i); err != nil {
			return nil, &ArgError{i, err.Error()}
		}
	}
	if best.kernel.plan == nil {
		return s.call(best.kernel), nil
	}
	if !best.kernel.nulls && slices.ContainsFunc(s.args, (*Expr).isNull) {
		return Const(s.result, nil), nil
	}
	return best.kernel.plan(s)
}

// mismatch says what a function was given and what it accepts, and points at
// the argument that is to blame if there is one.
func mismatch(name string, overloads []overload, args []*Expr) error {
	if isOperator(name) {
		name = strings.ToUpper(name)
	}
	accepting := func(overloads []overload) string {
		given := join(args, ", ", func(e *Expr) string { return e.Type.String() })
		return fmt.Sprintf("%s cannot take (%s); it takes %s", name, given, join(overloads, " or ", overload.accepts))
	}
	fitting := slices.DeleteFunc(slices.Clone(overloads), func(o overload) bool { return o.params(len(args)) == nil })
	if len(fitting) == 0 {
		return errors.New(accepting(overloads))
	}
	msg := accepting(fitting) + "; CAST converts a value"
	for i, a := range args {
		if all(fitting, func(o overload) bool { return o.params(len(args))[i].cost(a) == never }) {
			return &ArgError{i, msg}
		}
	}
	return errors.New(msg)
}

// site is a call that is being bound.
type site struct {
	env    Env
	name   string
	args   []*Expr
	result batch.Type
}

// call returns the expression that runs k, or its value if that is constant.
func (s *site) call(k kernel) *Expr {
	k.zone = s.env.Zone
	e := &Expr{Op: OpCall, Type: s.result, Name: s.name, Args: s.args, kernel: &k}
	if e.Type.Kind == batch.Null && !CanFail(e) || !k.nulls && slices.ContainsFunc(e.Args, (*Expr).isNull) {
		return Const(e.Type, nil)
	}
	if all(e.Args, isConst) {
		const largest = 1 << 20 // elements; a Value takes far more memory than a Vector
		if v, err := evalConstant(e); err == nil && (v.Elem == nil || v.Spans[0].Len() <= largest) {
			return Const(e.Type, v.Value(0))
		}
	}
	return e
}

// evalConstant evaluates an expression that reads no column, for one row.
func evalConstant(e *Expr) (*batch.Vector, error) {
	out, err := Compile([]*Expr{e}, nil).Eval(&batch.Batch{Len: 1})
	if err != nil {
		return nil, err
	}
	return out[0], nil
}
