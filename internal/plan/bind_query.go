package plan

import (
	"math"
	"slices"
	"strings"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/expr"
	"github.com/riffledb/riffle/internal/sql"
)

// query binds a query. outer is the context around it, if it is in an expression.
func (b *binder) query(q *sql.Query, outer *context) (r *relation, err error) {
	if q.Feeds != nil {
		return b.cubeRows(q.Feeds)
	}
	if name, ok := repeated(q.With, func(c *sql.CTE) sql.Ident { return c.Name }); ok {
		return nil, sql.Errorf(name, "there are two WITH queries named %s", name.Name)
	}
	defer b.with(q.With)()
	if s, ok := q.Body.(*sql.Select); ok {
		r, err = b.selectBlock(s, q.OrderBy, outer)
	} else if r, err = b.body(q.Body, outer); err == nil && len(q.OrderBy) > 0 {
		all := &sql.Select{Span: q.Span, From: &sql.Table{}, Items: []*sql.SelectItem{{Expr: &sql.Star{Span: q.Span}}}}
		r, err = b.selectFrom(all, r, q.OrderBy, outer)
	}
	if err != nil || q.Limit == nil && q.Offset == nil {
		return r, err
	}
	l := &Limit{}
	if l.Count, err = b.count(q.Limit, "LIMIT", NoLimit); err != nil {
		return nil, err
	}
	if l.Offset, err = b.count(q.Offset, "OFFSET", 0); err != nil {
		return nil, err
	}
	if s, ok := r.node.Op.(*Sort); ok && l.Count != NoLimit && l.Count < math.MaxInt64-l.Offset {
		s.Top = l.Count + l.Offset
	}
	r.node = newNode(l, r.node)
	return r, nil
}

// repeated returns the first name that an earlier element has too, in any letter case.
func repeated[T any](elements []T, nameOf func(T) sql.Ident) (sql.Ident, bool) {
	seen := map[string]bool{}
	for _, e := range elements {
		name := nameOf(e)
		if seen[strings.ToLower(name.Name)] {
			return name, true
		}
		seen[strings.ToLower(name.Name)] = true
	}
	return sql.Ident{}, false
}

// with brings named queries into scope, until the function that it returns is called.
func (b *binder) with(named []*sql.CTE) func() {
	outer := b.ctes
	for _, one := range named {
		b.ctes = &cte{one, b.ctes}
	}
	return func() { b.ctes = outer }
}

func (b *binder) body(body sql.Body, outer *context) (*relation, error) {
	switch body := body.(type) {
	case *sql.Select:
		return b.selectBlock(body, nil, outer)
	case *sql.Values:
		return b.values(body)
	case *sql.SetOp:
		return b.setOp(body, outer)
	}
	return b.query(body.(*sql.Query), outer)
}

// count binds a constant that is a whole number from 0, or gives otherwise if e is nil or NULL.
func (b *binder) count(e sql.Expr, what string, otherwise int64) (int64, error) {
	if e == nil {
		return otherwise, nil
	}
	n, known, err := b.whole(e, what)
	if err != nil || !known {
		return otherwise, err
	}
	if n < 0 {
		return 0, sql.Errorf(e, "%s must be a whole number, 0 or more", what)
	}
	return n, nil
}

// size binds a constant that counts or measures, where a column is the likely mistake.
func (b *binder) size(e sql.Expr, what string) (*expr.Expr, error) {
	if _, ok := e.(*sql.Name); ok {
		return nil, sql.Errorf(e, "%s must be a constant, the same for every row", what)
	}
	return b.constant(e, what)
}

// whole binds a constant that is a whole number, and reports false if it is NULL.
func (b *binder) whole(e sql.Expr, what string) (n int64, known bool, err error) {
	bound, err := b.size(e, what)
	if err != nil || bound.Value == nil {
		return 0, false, err
	}
	switch x := bound.Value.(type) {
	case int64:
		if unit := batch.Pow10(int(bound.Type.Scale)); bound.Type.Kind.Numeric() && x%unit == 0 {
			return x / unit, true, nil
		}
	case float64:
		if x == math.Trunc(x) && math.Abs(x) < 1<<62 {
			return int64(x), true, nil
		}
	}
	return 0, false, sql.Errorf(e, "%s must be a whole number", what)
}

func (b *binder) values(v *sql.Values) (*relation, error) {
	op, r := &Values{Rows: make([][]*expr.Expr, len(v.Rows))}, &relation{}
	for i := range v.Rows[0] {
		column, syntax := make([]*expr.Expr, len(v.Rows)), make([]sql.Expr, len(v.Rows))
		var err error
		for j, row := range v.Rows {
			syntax[j] = row[i]
			if column[j], err = b.constant(row[i], "an entry of VALUES"); err != nil {
				return nil, err
			}
		}
		if column, err = expr.Unify(b.Env, column...); err != nil {
			return nil, bindError(v, syntax, err)
		}
		for j, e := range column {
			op.Rows[j] = append(op.Rows[j], e)
		}
		col := b.column("col"+integer(int64(i)).String(), column[0].Type)
		op.Cols, r.items = append(op.Cols, col), append(r.items, item{name: col.Name, expr: col})
	}
	r.node, r.name = newNode(op), "VALUES"
	return r, nil
}

// oneRow returns a node with one row of no columns.
func oneRow() *Node { return newNode(&Values{Rows: make([][]*expr.Expr, 1)}) }

// setOp binds UNION, INTERSECT or EXCEPT. The last two count each distinct row
// on each side, so that they need no operator of their own.
func (b *binder) setOp(s *sql.SetOp, outer *context) (*relation, error) {
	left, err := b.body(s.Left, outer)
	if err != nil {
		return nil, err
	}
	right, err := b.body(s.Right, outer)
	if err != nil {
		return nil, err
	}
	l, r := left.visible(), right.visible()
	if takeWhole(slices.Concat(l, r)); len(l) != len(r) {
		return nil, sql.Errorf(s.Right, "the two sides of %s have %d and %d columns", s.Op, len(l), len(r))
	}
	u, out := &Union{at: s}, &relation{windows: slices.Concat(left.windows, right.windows), stream: stream{name: left.name, lateness: max(left.lateness, right.lateness)}}
	var sides [2][]*expr.Expr
	for i := range l {
		out.items = append(out.items, l[i])
		if l[i].expr.Op == expr.OpVar && r[i].expr.Op == expr.OpVar && l[i].expr.Name == "window_end" && r[i].expr.Name == "window_end" {
			continue
		}
		pair, err := expr.Unify(b.Env, l[i].expr, r[i].expr)
		if err != nil {
			return nil, sql.Errorf(s.Right, "column %d of %s: %v", i+1, s.Op, err)
		}
		out.items[i].expr = b.column(l[i].name, pair[0].Type)
		u.Cols, sides[0], sides[1] = append(u.Cols, out.items[i].expr), append(sides[0], pair[0]), append(sides[1], pair[1])
	}
	keys := slices.Clone(u.Cols)
	if s.Op != "union" {
		u.Cols = append(u.Cols, b.column("left", batch.Bool.Type()), b.column("right", batch.Bool.Type()))
		sides[0], sides[1] = append(sides[0], boolean(true), boolean(false)), append(sides[1], boolean(false), boolean(true))
	}
	in := []*Node{left.node, right.node}
	for i := range in {
		in[i], u.Inputs[i] = b.compute(in[i], sides[i]...)
	}
	switch out.node = newNode(u, in...); {
	case s.Op != "union":
		out.node = b.compareSides(s, out.node, keys, u.Cols[len(keys):])
	case !s.All:
		out.node = distinct(out.node, keys)
	}
	return out, nil
}

func (b *binder) compareSides(s *sql.SetOp, union *Node, keys, sides []Col) *Node {
	g := &Aggregate{Keys: keys, Calls: []*Summary{b.countWhere(sides[0]), b.countWhere(sides[1])}}
	l, r, node := g.Calls[0].Results[0], g.Calls[1].Results[0], newNode(g, union)
	copies := b.call("least", l, r)
	switch {
	case s.Op == "except" && !s.All:
		return filter(node, b.call("=", r, integer(0)))
	case !s.All:
		return filter(node, b.call(">", copies, integer(0)))
	case s.Op == "except":
		copies = b.call("-", l, r)
	}
	node, cols := b.compute(node, b.call("range", copies))
	return newNode(&Unnest{Arrays: cols, Elements: []Col{b.column("copy", batch.Int.Type())}}, node)
}
