package plan

import (
	"slices"

	"github.com/riffledb/riffle/internal/agg"
	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/expr"
	"github.com/riffledb/riffle/internal/sql"
)

// subquery binds a subquery in an expression, as a join that gives each row one
// or more new columns.
func (c context) subquery(s *sql.Subquery) (*expr.Expr, error) {
	if s.Kind == sql.In {
		found, unknown, err := c.in(s, true)
		if err != nil || unknown == nil {
			return found, err
		}
		return c.call("or", found, c.call("and", unknown, expr.Const(batch.Bool.Type(), nil))), nil
	}
	q, err := c.inner(s)
	switch {
	case err != nil:
		return nil, err
	case s.Kind == sql.Scalar:
		return q.scalar()
	case q.node == nil:
		return q.onlyRow(boolean(true), boolean(false)), nil
	}
	return q.exists(), nil
}

// test binds a condition, which may be nil, where NULL does what false does. That
// spares IN the search for NULLs, and lets it become a semi or an anti join.
func (c context) test(e sql.Expr) (*expr.Expr, error) {
	op, _ := e.(*sql.Op)
	if op != nil && op.Name == "and" {
		conds := make([]*expr.Expr, len(op.Args))
		for i, arg := range op.Args {
			var err error
			if conds[i], err = c.test(arg); err != nil {
				return nil, err
			}
		}
		return expr.And(conds...), nil
	}
	s, _ := e.(*sql.Subquery)
	negated := op != nil && op.Name == "not"
	if negated {
		s, _ = op.Args[0].(*sql.Subquery)
	}
	if s == nil || s.Kind != sql.In {
		return c.condition(e)
	}
	found, unknown, err := c.in(s, negated)
	switch {
	case err != nil || !negated:
		return found, err
	case unknown == nil:
		return c.call("not", found), nil
	}
	return expr.And(c.call("not", found), c.call("not", unknown)), nil
}

// in returns whether the subquery gives the value and, if nulls is set, whether
// the value or any that it gives is NULL. If unknown is nil, found is all there is to know.
func (c context) in(s *sql.Subquery, nulls bool) (found, unknown *expr.Expr, err error) {
	xs, err := c.exprs(sought(s))
	if err != nil {
		return nil, nil, err
	}
	q, err := c.inner(s)
	if err != nil {
		return nil, nil, err
	}
	if nulls && len(q.others) > 0 {
		return nil, nil, sql.Errorf(s, "IN with several columns is supported only as a condition of WHERE, with no NOT or OR").
			Hintf("use EXISTS or NOT EXISTS")
	}
	var equal *expr.Expr
	for i, y := range append([]*expr.Expr{q.value}, q.others...) {
		same, err := expr.Bind(c.Env, "=", xs[i], y)
		if err != nil {
			return nil, nil, sql.Errorf(s, "%v", err)
		}
		equal = expr.And(equal, same)
	}
	if q.node == nil {
		return q.onlyRow(equal, boolean(false)), nil, nil
	}
	q.conds = append(q.conds, equal)
	if found = q.exists(); !nulls {
		return found, nil, nil
	}
	// The subquery is read again, for at most two rows for each value of what correlates it.
	if q, err = c.inner(s); err != nil {
		return nil, nil, err
	}
	isNull := c.call("is null", q.value)
	if q.node.provides(isNull) {
		var cols []Col
		q.node, cols = c.compute(q.node, isNull)
		isNull = cols[0]
		q.node = distinct(q.node, among(q.node.Cols, q.conds, cols))
	}
	q.conds = append(q.conds, c.call("or", c.call("is null", xs[0]), isNull))
	return found, q.exists(), nil
}

// sought returns the value before IN, or the values in its parentheses. For a
// subquery of another kind it returns one nil.
func sought(s *sql.Subquery) []sql.Expr {
	if row, ok := s.Left.(*sql.Call); ok && row.Name == "row" && len(row.Args) > 1 && len(row.Named) == 0 {
		return row.Args
	}
	return []sql.Expr{s.Left}
}

// correlated is a subquery taken apart. For each row of the outer query it gives
// value, for each row of node that meets conds. Only those two read the outer row.
type correlated struct {
	context // of the outer query
	syntax  *sql.Subquery
	// node is nil if the subquery has become columns of the outer row.
	node  *Node
	conds []*expr.Expr
	value *expr.Expr
	// lateness is that of the subquery's source.
	lateness int64
	// others are further values. If firstOnly is set they are sort keys, and only
	// the first row in their order counts.
	others    []*expr.Expr
	orders    []batch.Order
	firstOnly bool
}

func (c context) inner(s *sql.Subquery) (*correlated, error) {
	r, err := c.query(s.Query, &c)
	if err != nil {
		return nil, err
	}
	q := &correlated{context: c, syntax: s, node: r.node, lateness: max(r.lateness, c.from.lateness)}
	if items, want := r.visible(), len(sought(s)); s.Kind != sql.Exists {
		if len(items) != want {
			return nil, sql.Errorf(s.Query, "this subquery gives the wrong number of columns: %d, and not %d", len(items), want)
		}
		q.value = items[0].expr
		for _, it := range items[1:] {
			q.others = append(q.others, it.expr)
		}
	}
	if c.clause == "WHERE" && len(c.from.windows) == 0 { // the query now refreshes with the subquery
		c.from.windows = r.windows
	} else if c.block != nil {
		c.block.windows = append(c.block.windows, r.windows...)
	}
	return q, q.decorrelate()
}

// join adds a step that joins the outer rows to those of the subquery.
func (q *correlated) join(j *Join) {
	node, cond := q.node, expr.And(q.conds...)
	j.lateness, j.at = q.lateness, q.syntax
	*q.steps = append(*q.steps, func(in *Node, fit func(*expr.Expr) *expr.Expr) (*Node, error) {
		j.Cond = fit(cond)
		return newNode(j, in, node), nil
	})
}

func (q *correlated) exists() Col {
	j := &Join{Sides: [2]JoinSide{{Fate: Marked}}, Mark: q.column("exists", batch.Bool.Type())}
	q.join(j)
	return j.Mark
}

// onlyRow returns present if a subquery that has become columns gives its row, and otherwise absent.
func (q *correlated) onlyRow(present, absent *expr.Expr) *expr.Expr {
	if len(q.conds) == 0 {
		return present
	}
	return q.call("case", expr.And(q.conds...), present, absent)
}

func (q *correlated) scalar() (*expr.Expr, error) {
	null := expr.Const(q.value.Type, nil)
	if q.node == nil {
		return q.onlyRow(q.value, null), nil
	}
	// The value is computed from the one row afterwards, since it may read the outer row too.
	cols := among(q.node.Cols, []*expr.Expr{q.value})
	count := q.countWhere(nil)
	g := &Aggregate{Calls: []*Summary{count}}
	if slices.ContainsFunc(q.others, func(key *expr.Expr) bool { return !fits(q.node, key) }) {
		return nil, q.refuse("in ORDER BY")
	}
	var keys []Col
	q.node, keys = q.compute(q.node, q.others...)
	var picks []*expr.Expr
	for _, col := range cols {
		s := &Summary{Text: "first(" + col.Name + ")", function: agg.Lookup("first"), Inputs: slices.Concat([]Col{col}, keys)}
		s.call = agg.Call{Args: Types(s.Inputs), Order: q.orders}
		var err error
		if s.Aggregate, err = agg.Resolve(s.function, s.call); err != nil {
			return nil, sql.Errorf(q.syntax, "%v", err)
		}
		s.Results = []Col{q.column(col.Name, s.Type)}
		g.Calls, picks = append(g.Calls, s), append(picks, s.Results[0])
	}
	value := replace(q.value, cols, picks)
	if _, err := q.summarise(g); err != nil {
		return nil, err
	}
	n := count.Results[0]
	if q.firstOnly {
		return q.call("case", q.call(">", n, integer(0)), value, null), nil
	}
	fault := q.call("error", expr.String("a subquery used as a value gave more than one row: "+sql.Format(q.syntax.Query)+
		"; use an aggregate, or ORDER BY with LIMIT 1"))
	return q.call("case", q.call("=", n, integer(1)), value, q.call(">", n, integer(1)), fault, null), nil
}
