package plan

import (
	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/expr"
	"github.com/riffledb/riffle/internal/sql"
)

// UnboundError says that planning has met parameters that have no value, and what
// it knows of their types.
type UnboundError struct {
	// First is the parameter that was met first.
	First *sql.Param
	// Types holds, by number, the types that the place of First calls for. It may be empty.
	Types map[int]batch.Type
}

func (e *UnboundError) Error() string { return e.Unwrap().Error() }

// Unwrap gives the error as a mistake in the script.
func (e *UnboundError) Unwrap() error {
	return sql.Errorf(e.First, "$%d has no value", e.First.Index).Hintf("write the value in the query, or send it from a client as a parameter")
}

// unbound returns an error if any argument of a call is a parameter.
func (c context) unbound(name string, args []sql.Expr) error {
	var params []int
	for i, arg := range args {
		if _, ok := arg.(*sql.Param); ok {
			params = append(params, i)
		}
	}
	if params == nil {
		return nil
	}
	syntax := append([]sql.Expr{}, args...)
	for _, i := range params {
		syntax[i] = &sql.Literal{Span: args[i].Range(), Kind: sql.Null}
	}
	bound, err := c.exprs(syntax)
	if err != nil {
		return err
	}
	e := &UnboundError{First: args[params[0]].(*sql.Param), Types: map[int]batch.Type{}}
	var t batch.Type
	for n, i := range params {
		if n == 0 || name != "in" { // whose list may be long, and has one type
			t = expr.Wanted(c.Env, name, bound, i)
		}
		if t.Kind != batch.Null {
			e.Types[args[i].(*sql.Param).Index] = t
		}
	}
	return e
}
