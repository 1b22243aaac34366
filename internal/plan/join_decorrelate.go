package plan

import (
	"slices"

	"github.com/riffledb/riffle/internal/agg"
	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/expr"
	"github.com/riffledb/riffle/internal/sql"
)

// readsOuter reports whether anything at or below n reads the row of an outer query.
func readsOuter(n *Node) bool {
	var reads []*expr.Expr
	switch op := n.Op.(type) {
	case *Stamp:
		return false // only a source, or a subquery in FROM, comes before a window
	case *Compute:
		_, reads = op.split()
	case *Filter:
		reads = []*expr.Expr{op.Cond}
	case *Join:
		reads = []*expr.Expr{expr.And(op.Cond)}
	case *Sort:
		reads = op.Keys
	case *Unnest:
		reads = op.Arrays
	case *Union:
		reads = slices.Concat(op.Inputs[:]...)
	case *Aggregate:
		reads = op.reads()
	}
	given := &Node{In: n.In}
	for _, in := range n.In {
		given.Cols = append(given.Cols, in.Cols...)
	}
	return slices.ContainsFunc(reads, func(e *expr.Expr) bool { return !fits(given, e) }) || slices.ContainsFunc(n.In, readsOuter)
}

// reads returns the keys, the arguments and the filters.
func (g *Aggregate) reads() []Col {
	cols := slices.Clone(g.Keys)
	for _, c := range g.Calls {
		cols = append(append(cols, c.Inputs...), c.Filter)
	}
	return columnsOf(cols...)
}

func (q *correlated) refuse(where string) error {
	return sql.Errorf(q.syntax, "a subquery that uses a column of the outer query %s is not supported", where).
		Hintf("write the query as a join")
}

// decorrelate takes operations off the top of the subquery until what is left
// does not read the outer row.
func (q *correlated) decorrelate() error {
	for q.node != nil && readsOuter(q.node) {
		n := q.node
		switch op := n.Op.(type) {
		case *Compute:
			cols, exprs := op.split()
			q.node = n.In[0]
			q.substitute(cols, exprs)
		case *Filter:
			q.node, q.conds = n.In[0], slices.Concat(expr.Conjuncts(op.Cond), q.conds)
		case *Sort:
			if q.node = n.In[0]; q.firstOnly && len(q.others) == 0 {
				q.others, q.orders = op.Keys, op.Orders
			}
		case *Limit:
			one := op.Count == 1 && q.syntax.Kind == sql.Scalar
			if op.Offset > 0 || op.Count == 0 || len(q.conds) > 0 || q.firstOnly || !one && q.syntax.Kind != sql.Exists {
				return q.refuse("and has a LIMIT other than LIMIT 1 on one value")
			}
			q.node, q.firstOnly = n.In[0], true
		case *Aggregate:
			return q.throughAggregate(n, op)
		case *Union:
			return q.refuse("under UNION, INTERSECT or EXCEPT")
		case *Unnest:
			return q.refuse("with unnest")
		case *Join:
			return q.refuse("inside a join or another subquery")
		default:
			return q.refuse("with OVER or DISTINCT ON")
		}
	}
	if q.node != nil { // conditions on the subquery's own rows go back to it
		var own []*expr.Expr
		own, q.conds = movable(q.conds, true, func(e *expr.Expr) bool { return fits(q.node, e) })
		q.node = filter(q.node, expr.And(own...))
	}
	if q.node != nil && q.syntax.Kind == sql.Scalar && len(q.conds) == 0 && isOneRow(q.node) {
		q.join(&Join{Pairs: true})
		q.node = nil
	}
	return nil
}

// isOneRow reports whether n always gives exactly one row.
func isOneRow(n *Node) bool {
	switch op := n.Op.(type) {
	case *Compute:
		return isOneRow(n.In[0])
	case *Values:
		return len(op.Rows) == 1
	case *Aggregate:
		return len(op.Keys) == 0 && len(op.Totals) == 1 && !op.Expands()
	}
	return false
}

func (q *correlated) substitute(cols []Col, by []*expr.Expr) {
	q.value, q.conds, q.others = replace(q.value, cols, by), replaceAll(q.conds, cols, by), replaceAll(q.others, cols, by)
}

func (q *correlated) throughAggregate(n *Node, g *Aggregate) error {
	// The rows that are grouped are a subquery too.
	reads := g.reads()
	rows := &correlated{context: q.context, syntax: &sql.Subquery{Span: q.syntax.Span, Kind: sql.In},
		node: n.In[0], lateness: q.lateness, others: reads}
	if err := rows.decorrelate(); err != nil {
		return err
	}
	if rows.node == nil { // DISTINCT of one row
		q.substitute(reads, rows.others)
		q.node, q.conds = nil, slices.Concat(rows.conds, q.conds)
		return nil
	}
	c := &Compute{}
	for i, e := range rows.others {
		if !fits(rows.node, e) {
			return q.refuse("in an aggregate, GROUP BY or DISTINCT")
		}
		if e != reads[i] {
			c.Defs = append(c.Defs, Def{reads[i], e})
		}
	}
	rows.node = newNode(c, rows.node)
	switch {
	case len(g.Totals) == 1 && len(g.Keys) == 0 && !g.Expands():
		results := g.outputs(nil)
		values, err := rows.summarise(g)
		if q.node = nil; err == nil {
			q.substitute(results, values)
		}
		return err
	case len(g.Totals) > 0 && len(g.Keys) > 0:
		return q.refuse("under ROLLUP, CUBE or GROUPING SETS")
	case len(g.Calls) == 0 && q.syntax.Kind != sql.Scalar: // repeats make no difference
		q.node = rows.node
	case rows.groupByConds(g):
		q.node = rows.node
	default:
		return q.refuse("other than in an equality before GROUP BY")
	}
	q.conds = slices.Concat(rows.conds, q.conds)
	return nil
}

// groupByConds applies g to each set of the subquery's rows that one outer row
// could meet. It can, and reports true, if only equalities tie the two together.
func (q *correlated) groupByConds(g *Aggregate) bool {
	var keys, filters, ties []*expr.Expr
	for _, cond := range q.conds {
		if fits(q.node, cond) && len(g.Keys) > 0 { // it can fail, but groups leave it no other place
			filters = append(filters, cond)
			continue
		}
		if ties = append(ties, cond); len(among(q.node.Cols, []*expr.Expr{cond})) == 0 {
			continue
		}
		args, _ := equality(cond)
		own := slices.IndexFunc(args, func(e *expr.Expr) bool { return fits(q.node, e) })
		if own < 0 || len(among(q.node.Cols, args[1-own:2-own])) > 0 || args[0].Type.Kind == batch.JSON {
			return false
		}
		keys = append(keys, args[own])
	}
	node, cols := q.compute(filter(q.node, expr.And(filters...)), keys...)
	q.conds = replaceAll(ties, keys, cols)
	g.Keys, g.Totals = columnsOf(slices.Concat(g.Keys, cols)...), nil
	q.node = newNode(g, node)
	return true
}

// summarise gives each outer row the results of g, which has no keys, over the
// subquery's rows for it. It returns them with their values for no rows filled in.
func (q *correlated) summarise(g *Aggregate) (values []*expr.Expr, err error) {
	for _, c := range g.Calls {
		state, empty := c.New().(agg.Scalar), batch.NewVector(c.Type)
		state.Grow(1)
		if err := state.Result(empty, []int32{0}); err != nil {
			return nil, err
		}
		values = append(values, q.call("coalesce", c.Results[0], expr.Const(c.Type, empty.Value(0))))
	}
	j := &Join{Pairs: true, Sides: [2]JoinSide{{Fate: IfUnmatched}}}
	if q.groupByConds(g) {
		q.join(j)
		return values, nil
	}
	// Any other condition is tested on pairs, which are then grouped by outer row.
	// Equal outer rows are counted first, and repeated afterwards.
	copies := q.countWhere(nil)
	var outer []Col
	*q.steps = append(*q.steps, func(in *Node, _ func(*expr.Expr) *expr.Expr) (*Node, error) {
		in = newNode(&Aggregate{Keys: columnsOf(in.Cols...), Calls: []*Summary{copies}}, in)
		outer = in.Cols
		return in, nil
	})
	for _, c := range g.Calls { // NULL beside an outer row with no match
		var cols []Col
		q.node, cols = q.compute(q.node, expr.And(c.Filter))
		c.Filter = cols[0]
	}
	q.join(j)
	*q.steps = append(*q.steps, func(in *Node, _ func(*expr.Expr) *expr.Expr) (*Node, error) {
		g.Keys, g.Totals = outer, nil
		in, arrays := q.compute(newNode(g, in), q.call("range", copies.Results[0]))
		return newNode(&Unnest{Arrays: arrays, Elements: []Col{q.column("copy", batch.Int.Type())}}, in), nil
	})
	return values, nil
}
