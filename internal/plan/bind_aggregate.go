package plan

import (
	"errors"
	"math/big"
	"slices"
	"strconv"

	"github.com/riffledb/riffle/internal/agg"
	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/expr"
	"github.com/riffledb/riffle/internal/sql"
	"github.com/riffledb/riffle/internal/window"
)

// boundSummary is a Summary whose inputs are not columns yet.
type boundSummary struct {
	*Summary
	args   []*expr.Expr
	filter *expr.Expr
}

// aggregate binds a call that gives one value.
func (c context) aggregate(call *sql.Call, f *agg.Function) (*expr.Expr, error) {
	s, err := c.register(call, f)
	if err != nil {
		return nil, err
	}
	if s.Expands() {
		return nil, sql.Errorf(call, "%s gives rows, so it must be a whole select item", call.Name).
			Hintf("use its columns in HAVING, in ORDER BY or in an outer query")
	}
	return s.Results[0], nil
}

// answer is what stands in a query for a call of an aggregate: one value, or the
// columns of the rows that it gives.
type answer struct {
	Results []*expr.Expr
	rows    bool
	names   []string // of the Results, if those are not columns
}

func (a answer) Expands() bool { return a.rows }

func (a answer) name(i int) string {
	if a.names != nil {
		return a.names[i]
	}
	return a.Results[i].Name
}

// register binds a call that has the name of an aggregate.
func (c context) register(call *sql.Call, f *agg.Function) (answer, error) {
	if c.readsSketch(call) {
		e, err := c.function(call, call.Name, call.Args)
		return answer{Results: []*expr.Expr{e}}, err
	}
	s, err := c.enlist(call, agg.WithBounds(f))
	switch {
	case err != nil:
		return answer{}, err
	case c.maySample():
		return c.estimates(s), nil
	case s.Interval:
		return answer{Results: []*expr.Expr{expr.EstimateOf(s.Results[0])}}, nil
	}
	return answer{Results: s.Results, rows: s.Expands()}, nil
}

// enlist adds a call to the block's aggregates, unless an equal one is there.
func (c context) enlist(call *sql.Call, f *agg.Function) (*Summary, error) {
	if c.clause != "" {
		err := sql.Errorf(call, "an aggregate is not allowed in %s", c.clause)
		if c.clause == "WHERE" {
			err = err.Hintf("filter groups with HAVING")
		}
		return nil, err
	}
	k := c.block
	c.clause, c.steps, c.aliasFirst = "the arguments of another", &k.beforeGroups, false
	s, err := c.blockSummary(call, f)
	if err != nil {
		return nil, err
	}
	for _, other := range k.summaries {
		if other.Text == s.Text && slices.EqualFunc(other.args, s.args, expr.Equal) {
			return other.Summary, nil
		}
		if other.Expands() && s.Expands() {
			return nil, sql.Errorf(call, "a SELECT can have only one function that gives rows, and this one has %s", other.function.Name)
		}
	}
	k.summaries = append(k.summaries, s)
	return s.Summary, nil
}

// eventTime returns the time of a value of the relation: that of its only window or,
// of several, the one that the value comes through. It is nil if there is none.
func (r *relation) eventTime(value *expr.Expr) Col {
	for _, w := range r.windows {
		through := len(r.windows) == 1
		r.node.Walk(func(n *Node) { through = through || n.Op == w.Window && n.provides(value) })
		if through && r.node.Position(w.time) >= 0 {
			return w.time
		}
	}
	return nil
}

// timeOfRows returns the time of a value's window or, if that has none, the time that a window would take.
func (c context) timeOfRows(call *sql.Call, value *expr.Expr) (*expr.Expr, error) {
	if time := c.from.eventTime(value); time != nil {
		return time, nil
	}
	time, err := c.defaultTime(call, c.from)
	if err != nil || readsBounds(time) {
		return nil, sql.Errorf(call, "%s cannot tell which column is the time", call.Name).
			Hintf("name a timestamp, or a whole number that counts the steps, as in time => ts")
	}
	return time, nil
}

// slides reports whether the relation's rows all come through one sliding window.
func (r *relation) slides() bool {
	return len(r.windows) == 1 && r.windows[0].Shape.Kind == window.Sliding && !r.windows[0].Disjoint()
}

// summary binds the arguments of an aggregate call. timeOf, unless nil, gives the
// time that orders the values for first, last and any_value.
func (c context) summary(call *sql.Call, f *agg.Function, timeOf func(*expr.Expr) Col) (*boundSummary, error) {
	s := &boundSummary{Summary: &Summary{Text: sql.Format(call), function: f, at: call}}
	s.call = agg.Call{Distinct: call.Distinct, Sliding: c.from.slides(), Params: map[string]agg.Param{}}
	columns, orderBy, err := c.splitArgs(call, f, &s.call)
	if err != nil {
		return nil, err
	}
	for _, key := range orderBy {
		columns, s.call.Order = append(columns, key.Expr), append(s.call.Order, orderOf(key))
	}
	if s.args, err = c.exprs(columns); err != nil {
		return nil, err
	}
	if f.Timed && !slices.Contains(s.call.Named, "time") {
		time, err := c.timeOfRows(call, s.args[0])
		if err != nil {
			return nil, err
		}
		s.args, s.call.Named = slices.Insert(s.args, len(s.args)-len(orderBy), time), append(s.call.Named, "time")
	}
	if timeOf != nil && len(s.args) == 1 && len(orderBy) == 0 && !call.Distinct && slices.Contains([]string{"first", "last", "any_value"}, f.Name) {
		if time := timeOf(s.args[0]); time != nil {
			s.args, s.call.Order = append(s.args, time), []batch.Order{{}}
		}
	}
	if s.filter, err = c.condition(call.Filter); err != nil {
		return nil, err
	}
	if call.IgnoreNulls && len(s.args) > 0 {
		s.filter = expr.And(s.filter, c.call("not", c.call("is null", s.args[0])))
	}
	s.call.Args = Types(s.args)
	if s.Aggregate, err = agg.Resolve(f, s.call); err != nil {
		return nil, c.blameText(callError(call, err), s.args...)
	}
	for i, t := range s.Args {
		if s.args[i], err = expr.Cast(c.Env, s.args[i], t, false); err != nil {
			return nil, bindError(call, nil, err)
		}
		if s.filter != nil && expr.CanFail(s.args[i]) {
			s.args[i] = c.call("case", s.filter, s.args[i], expr.Const(t, nil))
		}
	}
	for _, field := range s.Columns {
		s.Results = append(s.Results, c.column(field.Name, field.Type))
	}
	if !s.Expands() {
		s.Results = []Col{c.column(s.Text, s.Type)}
	}
	return s, nil
}

// splitArgs puts a call's parameters in bound, and returns its column arguments and sort keys.
func (c context) splitArgs(call *sql.Call, f *agg.Function, bound *agg.Call) (columns []sql.Expr, orderBy []*sql.Order, err error) {
	args, orderBy := call.Args, call.OrderBy
	if len(args) == 1 && f.Args == f.Optional {
		if star, ok := args[0].(*sql.Star); ok && len(star.Qualifier)+len(star.Exclude)+len(star.Replace) == 0 {
			args = nil
		}
	}
	if call.WithinGroup && len(args) < f.Args+len(f.Params) && len(orderBy) == 1 {
		if orderBy[0].Desc {
			return nil, nil, sql.Errorf(orderBy[0], "WITHIN GROUP with DESC is not supported").Hintf("use 1 minus the fraction")
		}
		args, orderBy = slices.Concat([]sql.Expr{orderBy[0].Expr}, args), nil
	}
	if err := looseFeatures(call, f); err != nil {
		return nil, nil, err
	}
	if len(args) < f.Args-f.Optional || len(args) > f.Args+len(f.Params) {
		return nil, nil, sql.Errorf(call, "%s does not take %d arguments", call.Name, len(args)).Hintf("it is called as %s", f.Usage)
	}
	columns = slices.Clone(args[:min(len(args), f.Args)])
	options := slices.Clone(call.Named)
	for i, arg := range args[len(columns):] {
		options = append(options, &sql.Option{Name: sql.Ident{Span: arg.Range(), Name: f.Params[i]}, Value: arg})
	}
	for _, option := range options {
		name := option.Name.Name
		_, repeated := bound.Params[name]
		switch {
		case repeated:
			return nil, nil, sql.Errorf(option.Name, "%s is given twice", name)
		case slices.Contains(f.Columns, name):
			columns, bound.Named = append(columns, option.Value), append(bound.Named, name)
		case slices.Contains(f.Params, name):
			if bound.Params[name], err = c.param(option); err != nil {
				return nil, nil, err
			}
		default:
			return nil, nil, sql.Errorf(option.Name, "%s has no parameter %s", call.Name, name).
				Hintf("it is called as %s", f.Usage).Suggest(name, slices.Concat(f.Params, f.Columns))
		}
	}
	return columns, orderBy, nil
}

func (b *binder) param(option *sql.Option) (agg.Param, error) {
	e, err := b.constant(option.Value, option.Name.Name)
	if err != nil {
		return agg.Param{}, err
	}
	p := agg.Param{Type: e.Type, Value: e.Value}
	switch x := e.Value.(type) {
	case nil:
		return p, sql.Errorf(option.Value, "%s cannot be NULL", option.Name.Name)
	case int64:
		if e.Type.Kind.Numeric() {
			p.Exact = big.NewRat(x, batch.Pow10(int(e.Type.Scale)))
		}
	case float64: // the shortest decimal that gives it is what was typed, or as near as can be told
		var finite bool
		if p.Exact, finite = new(big.Rat).SetString(strconv.FormatFloat(x, 'g', -1, 64)); !finite {
			return p, sql.Errorf(option.Value, "%s must be a finite number", option.Name.Name)
		}
	}
	return p, nil
}

// callError points an error of package agg at the parameter or the call.
func callError(call *sql.Call, err error) error {
	var at sql.Node = call
	if param, ok := errors.AsType[*agg.ParamError](err); ok {
		for _, option := range call.Named {
			if option.Name.Name == param.Name {
				at = option.Value
			}
		}
	}
	return sql.Errorf(at, "%v", err)
}

func orderOf(key *sql.Order) batch.Order {
	return batch.Order{Desc: key.Desc, NullsFirst: key.NullsFirst}
}

// hasAggregate reports whether an expression calls an aggregate of its own query.
func (c context) hasAggregate(e sql.Expr) bool {
	found := false
	sql.Walk(e, func(e sql.Expr) bool {
		if call, ok := e.(*sql.Call); ok && call.Over == nil && c.Functions.aggregateNamed(call.Name) != nil && !c.readsSketch(call) {
			found = true
		}
		return true
	})
	return found
}

// countWhere returns count(*) of the rows in which a column, unless nil, is true.
func (b *binder) countWhere(col Col) *Summary {
	s := &Summary{Text: "count(*)", Filter: col, function: agg.Lookup("count")}
	if col != nil {
		s.Text += " FILTER (" + col.Name + ")"
	}
	s.Aggregate, _ = agg.Resolve(s.function, s.call) // it cannot fail
	s.Results = []Col{b.column(s.Text, s.Type)}
	return s
}
