package plan

import (
	"errors"
	"strings"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/expr"
	"github.com/riffledb/riffle/internal/format"
	"github.com/riffledb/riffle/internal/sql"
)

// context is the place in a query at which an expression is bound.
type context struct {
	*binder
	from  *relation
	outer *context // of the enclosing query, for a subquery in an expression
	block *block   // nil outside a SELECT
	// clause names the place for messages, if aggregates are not allowed there.
	clause string
	// steps, unless nil, collects what the expression needs added to the plan first.
	steps *[]step
	// aliasFirst makes a select item's name go before a column's, as in ORDER BY.
	aliasFirst bool
	// terms is nil outside MEASURES and DEFINE.
	terms *termBinder
}

// step adds to a plan the columns that stand for a subquery, an analytic call or
// an unnest. Each expression that was bound for it must go through fit, which
// makes it one over the groups if the step comes after an aggregation.
type step func(in *Node, fit func(*expr.Expr) *expr.Expr) (*Node, error)

// maxWork bounds the expressions of a query, after aliases and WITH queries have
// been written out wherever they are used.
const maxWork = 1_000_000

func (c context) expr(e sql.Expr) (*expr.Expr, error) {
	if c.work++; c.work > maxWork {
		return nil, sql.Errorf(e, "the query is too large once its aliases, views and WITH queries are written out")
	}
	if c.terms != nil {
		if bound, err := c.terms.bind(c, e); bound != nil || err != nil {
			return bound, err
		}
	}
	switch e := e.(type) {
	case *sql.Literal:
		return literal(e)
	case *sql.Name:
		return c.name(e)
	case *sql.Op:
		return c.function(e, e.Name, e.Args)
	case *sql.Call:
		return c.callExpr(e)
	case *sql.Cast:
		return c.cast(e)
	case *sql.Case:
		return c.caseExpr(e)
	case *sql.Subquery:
		return c.once(e, func() (*expr.Expr, error) { return c.subquery(e) })
	case *sql.Star:
		return nil, sql.Errorf(e, "* stands only as a select item, in count(*), in ROW(*) or in items(*)")
	}
	return nil, &UnboundError{First: e.(*sql.Param)}
}

// once binds an expression that adds a step, unless that step is there already,
// as it is when a select item is used again by its alias.
func (c context) once(e sql.Expr, bind func() (*expr.Expr, error)) (*expr.Expr, error) {
	if c.steps == nil {
		return nil, sql.Errorf(e, "%s cannot hold a subquery, an analytic call or unnest", c.clause)
	}
	if c.block == nil {
		return bind()
	}
	if bound := c.block.bound[e]; bound != nil {
		return bound, nil
	}
	bound, err := bind()
	c.block.bound[e] = bound
	return bound, err
}

func (c context) exprs(list []sql.Expr) ([]*expr.Expr, error) {
	bound := make([]*expr.Expr, len(list))
	for i, e := range list {
		var err error
		if bound[i], err = c.expr(e); err != nil {
			return nil, err
		}
	}
	return bound, nil
}

// typed binds an expression, which may be nil, that must have a type.
func (c context) typed(e sql.Expr, t batch.Type) (*expr.Expr, error) {
	if e == nil {
		return nil, nil
	} else if p, ok := e.(*sql.Param); ok {
		return nil, &UnboundError{First: p, Types: map[int]batch.Type{p.Index: t}}
	}
	bound, err := c.expr(e)
	if err != nil {
		return nil, err
	}
	if bound, err = expr.Coerce(c.Env, bound, t); err != nil {
		return nil, sql.Errorf(e, "%v", err)
	}
	return bound, nil
}

func (c context) condition(e sql.Expr) (*expr.Expr, error) { return c.typed(e, batch.Bool.Type()) }

// constant binds an expression that must be known before any row is read.
func (b *binder) constant(e sql.Expr, what string) (*expr.Expr, error) {
	var fault sql.Expr
	sql.Walk(e, func(e sql.Expr) bool {
		if _, ok := e.(*sql.Name); ok && fault == nil {
			fault = e
		}
		return true
	})
	if fault != nil {
		err := sql.Errorf(fault, "%s must be a constant", what)
		if name := sql.Format(fault); strings.HasPrefix(sql.Format(e), name+" = ") {
			return nil, err.Hintf("an argument is named with an arrow, as in %s => value", name)
		}
		return nil, err.Hintf("text goes in single quotes")
	}
	bound, err := context{binder: b, from: &relation{}, clause: what}.expr(e)
	if err != nil || bound.Op == expr.OpConst {
		return bound, err
	}
	cols, err := expr.Compile([]*expr.Expr{bound}, nil).Eval(&batch.Batch{Len: 1})
	if err != nil {
		return nil, sql.Errorf(e, "%v", err)
	}
	return expr.Const(bound.Type, cols[0].Value(0)), nil
}

func literal(l *sql.Literal) (*expr.Expr, error) {
	switch l.Kind {
	case sql.Null:
		return expr.Const(batch.Null.Type(), nil), nil
	case sql.Bool:
		return boolean(l.Text == "true"), nil
	case sql.String:
		return expr.String(l.Text), nil
	}
	e, err := expr.Number(l.Text)
	if err != nil {
		return nil, sql.Errorf(l, "%v", err)
	}
	return e, nil
}

func boolean(b bool) *expr.Expr {
	if b {
		return expr.Const(batch.Bool.Type(), int64(1))
	}
	return expr.Const(batch.Bool.Type(), int64(0))
}

func (c context) function(at sql.Node, name string, args []sql.Expr) (*expr.Expr, error) {
	if err := c.unbound(name, args); err != nil {
		return nil, err
	}
	bound, err := c.exprs(args)
	if err != nil {
		return nil, err
	}
	e, err := expr.Bind(c.Env, name, bound...)
	return e, c.blameText(bindError(at, args, err), bound...)
}

// bindError points an error of package expr at the argument or the call.
func bindError(at sql.Node, args []sql.Expr, err error) error {
	if err == nil {
		return nil
	}
	if arg, ok := errors.AsType[*expr.ArgError](err); ok && arg.Index < len(args) && args[arg.Index] != nil {
		at = args[arg.Index]
	}
	return sql.Errorf(at, "%v", err)
}

func (c context) callExpr(call *sql.Call) (*expr.Expr, error) {
	switch f := c.Functions.aggregateNamed(call.Name); {
	case call.Over != nil:
		return c.once(call, func() (*expr.Expr, error) { return c.analytic(call) })
	case f != nil:
		return c.aggregate(call, f)
	case c.Functions.Scalars[call.Name] != nil:
		return c.custom(call, c.Functions.Scalars[call.Name])
	case call.Name == "lower_bound" || call.Name == "upper_bound":
		return c.bound(call)
	case call.Name == "sample_rate":
		return c.sampleRateCall(call)
	case call.Name == "grouping" || call.Name == "grouping_id":
		return c.grouping(call)
	case call.Name == "unnest":
		return c.once(call, func() (*expr.Expr, error) { return c.unnest(call) })
	}
	if _, err := expr.Bind(c.Env, call.Name); errors.Is(err, expr.ErrUnknown) && call.Name != "row" {
		return nil, c.Functions.unknown(call)
	}
	if call.Modified() || call.IgnoreNulls {
		return nil, sql.Errorf(call, "%s is not an aggregate, so it takes no DISTINCT, ORDER BY, FILTER or IGNORE NULLS", call.Name)
	}
	if call.Name == "row" {
		return c.row(call)
	}
	if call.Name == "items" || call.Name == "one_hot_items" {
		return c.items(call)
	}
	if len(call.Named) > 0 {
		return nil, sql.Errorf(call.Named[0].Name, "%s takes no named arguments", call.Name)
	}
	return c.function(call, call.Name, call.Args)
}

// namedArgs binds the arguments of a call that takes columns under their names.
func (c context) namedArgs(call *sql.Call) (names []string, args []*expr.Expr, err error) {
	var items []item
	for _, arg := range call.Args {
		if star, ok := arg.(*sql.Star); ok {
			all, err := c.star(star)
			if err != nil {
				return nil, nil, err
			}
			takeWhole(all)
			items = append(items, all...)
			continue
		}
		it := item{}
		if it.expr, err = c.expr(arg); err != nil {
			return nil, nil, err
		}
		it.name, _ = nameOf(arg, it.expr)
		items = append(items, it)
	}
	for _, option := range call.Named {
		it := item{name: option.Name.Name}
		if it.expr, err = c.expr(option.Value); err != nil {
			return nil, nil, err
		}
		items = append(items, it)
	}
	if len(items) == 0 {
		return nil, nil, sql.Errorf(call, "%s needs at least one column", call.Name)
	}
	for _, it := range items {
		names, args = append(names, it.name), append(args, it.expr)
	}
	return names, args, nil
}

func (c context) row(call *sql.Call) (*expr.Expr, error) {
	names, args, err := c.namedArgs(call)
	if err != nil {
		return nil, err
	}
	return expr.Row(names, args), nil
}

func (c context) items(call *sql.Call) (*expr.Expr, error) {
	names, args, err := c.namedArgs(call)
	if err != nil {
		return nil, err
	}
	e, err := expr.Items(c.Env, call.Name, names, args)
	return e, bindError(call, nil, err)
}

func (c context) cast(e *sql.Cast) (*expr.Expr, error) {
	t, err := format.TypeNamed(e.Type)
	if err != nil {
		return nil, sql.Errorf(e.Type, "%v", err)
	}
	bound, err := c.expr(e.Expr)
	if err != nil {
		return nil, err
	}
	bound, err = expr.Cast(c.Env, bound, t, e.Try)
	return bound, bindError(e, nil, err)
}

func (c context) caseExpr(e *sql.Case) (*expr.Expr, error) {
	var args []sql.Expr
	for _, when := range e.Whens {
		cond := when.Cond
		if e.Operand != nil {
			cond = &sql.Op{Span: cond.Range(), Name: "=", Args: []sql.Expr{e.Operand, cond}}
		}
		args = append(args, cond, when.Then)
	}
	if e.Else == nil {
		return c.function(e, "case", append(args, &sql.Literal{Span: e.Span, Kind: sql.Null}))
	}
	return c.function(e, "case", append(args, e.Else))
}
