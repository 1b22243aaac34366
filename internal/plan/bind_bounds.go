package plan

import (
	"maps"
	"slices"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/expr"
	"github.com/riffledb/riffle/internal/sql"
)

// bound binds lower_bound or upper_bound. Package expr takes all but an estimate
// as its own bound, so what is only derived from an estimate is refused here.
func (c context) bound(call *sql.Call) (*expr.Expr, error) {
	if len(call.Args) != 1 || !call.Plain() {
		return nil, sql.Errorf(call, "%s takes one argument, as in %[1]s(approx_count_distinct(x))", call.Name)
	}
	x, err := c.expr(call.Args[0])
	if err != nil {
		return nil, err
	}
	x = c.traceEstimate(x)
	e, err := expr.Bind(c.Env, call.Name, x)
	if err == nil && !expr.IsEstimate(x) && c.approximations().reach(x) {
		return nil, sql.Errorf(call.Args[0], "this is computed from an approximate number or by a subquery, so its bounds are not known").
			Hintf("put %s directly round the call that gives the number, with no OVER, and compute from that", call.Name)
	}
	return e, bindError(call, call.Args, err)
}

// traceEstimate returns the estimate that a column of FROM was computed as, if what
// that reads is still at hand, and otherwise x.
func (c context) traceEstimate(x *expr.Expr) *expr.Expr {
	from, traced := c.from.node, x
	if from == nil || from.Position(x) < 0 || c.block != nil && c.block.given && c.clause == "" {
		return x
	}
	from.Walk(func(n *Node) {
		if compute, ok := n.Op.(*Compute); ok && expr.IsEstimate(compute.Expr(x)) {
			traced = compute.Expr(x)
		}
	})
	if reads := columnsOf(traced); len(reads) == 0 || slices.ContainsFunc(reads, func(col Col) bool { return from.Position(col) < 0 }) {
		return x
	}
	return traced
}

// approximations says of each column whether its values may not be exact. One that
// is absent comes from a subquery that is not in the plan yet.
type approximations map[Col]bool

// reach reports whether e, which may be nil, depends on an estimate or on a column
// that is not known to be exact.
func (a approximations) reach(e *expr.Expr) bool {
	if e == nil {
		return false
	}
	found := slices.ContainsFunc(columnsOf(e), func(col Col) bool {
		approximate, known := a[col]
		return approximate || !known && col.Type.Kind != batch.Bool
	})
	expr.Walk(e, func(e *expr.Expr) { found = found || expr.IsEstimate(e) })
	return found
}

// approximations returns those among the columns that may be named here.
func (c context) approximations() approximations {
	a := approximations{}
	if c.outer != nil {
		a = c.outer.approximations()
	}
	if c.from.node != nil {
		a.follow(c.from.node, map[*Node]bool{})
	}
	if c.block != nil {
		a[c.block.set] = false
		for _, s := range c.block.summaries {
			a.summarise(s.Summary, s.args, s.Results...)
		}
		for _, over := range c.block.overs {
			a.analyse(over.Over)
		}
		if u := c.block.unnests; u != nil {
			a.unnest(u.arrays, u.elements)
		}
	}
	return a
}

func (a approximations) follow(n *Node, seen map[*Node]bool) {
	if seen[n] {
		return
	}
	seen[n] = true
	for _, in := range n.In {
		a.follow(in, seen)
	}
	switch op := n.Op.(type) {
	case *Compute:
		for _, d := range op.Defs {
			a[d.Col] = a.reach(d.Expr)
		}
	case *Union:
		for i, col := range op.Cols {
			a[col] = a[op.Inputs[0][i]] || a[op.Inputs[1][i]]
		}
	case *Aggregate:
		for _, s := range op.Calls {
			a.summarise(s, s.Inputs, s.Results...)
		}
	case *Over:
		a.analyse(op)
	case *Match:
		for _, t := range op.Shown {
			if a[t.Result] = a.reach(t.Of); t.Summary != nil {
				a.summarise(t.Summary, t.Args, t.Result)
			}
		}
	case *Unnest:
		a.unnest(op.Arrays, op.Elements)
	}
	for _, col := range n.Cols {
		if _, known := a[col]; !known {
			a[col] = false
		}
	}
}

func (a approximations) unnest(arrays []*expr.Expr, elements []Col) {
	for i, col := range elements {
		a[col] = a.reach(arrays[i])
	}
}

func (a approximations) summarise(s *Summary, args []*expr.Expr, results ...Col) {
	for _, col := range results {
		a[col] = s.Approximate || slices.ContainsFunc(args, a.reach)
	}
}

func (a approximations) analyse(over *Over) {
	for _, part := range over.Parts {
		for _, call := range part.Calls {
			if a[call.Result] = a.reach(call.Value) || a.reach(call.Default); call.Summary != nil {
				a.summarise(call.Summary, call.Summary.Inputs, call.Result)
			}
		}
	}
}

// readsSketch reports whether a call is the function quantile(sketch, p), and not
// the aggregate of that name. It binds the first argument in a copy of the block
// to learn its type.
func (c context) readsSketch(call *sql.Call) bool {
	if call.Name != "quantile" || len(call.Args) != 2 || !call.Plain() {
		return false
	}
	if c.block != nil {
		k := *c.block
		k.summaries, k.overs, k.bound, k.unnests = slices.Clip(k.summaries), nil, maps.Clone(k.bound), nil
		k.beforeGroups, k.beforeQualify = slices.Clip(k.beforeGroups), nil
		steps := new([]step)
		if c.steps == &c.block.beforeQualify { // where OVER and unnest may stand
			steps = &k.beforeQualify
		}
		c.block, c.steps = &k, steps
	}
	x, err := c.expr(call.Args[0])
	return err == nil && (x.Type.Kind == batch.Bytes || x.Type.Kind == batch.Text)
}
