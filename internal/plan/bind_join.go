package plan

import (
	"cmp"
	"slices"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/expr"
	"github.com/riffledb/riffle/internal/sql"
)

// join binds a join. Its conditions stay as they were written until they are
// pushed down, which is when keys are found.
func (b *binder) join(s *sql.Join, outer *context) (*relation, error) {
	s = leftDeep(s)
	left, err := b.from(s.Left, outer)
	if err != nil {
		return nil, err
	}
	if t := lateral(s.Right); t != nil {
		return b.joinUnnest(s, t, left, outer)
	}
	lift := b.bar(&context{binder: b, from: left})
	bind := b.from
	if b.streamed[s.Right] {
		bind = b.refreshes
	}
	right, err := bind(s.Right, outer)
	lift()
	if err != nil {
		return nil, err
	}
	j := &Join{Pairs: s.Kind != sql.SemiJoin && s.Kind != sql.AntiJoin, lateness: max(left.lateness, right.lateness), at: s}
	switch s.Kind {
	case sql.LeftJoin, sql.AntiJoin:
		j.Sides[0].Fate = IfUnmatched
	case sql.RightJoin:
		j.Sides[1].Fate = IfUnmatched
	case sql.FullJoin:
		j.Sides[0].Fate, j.Sides[1].Fate = IfUnmatched, IfUnmatched
	case sql.SemiJoin:
		j.Sides[0].Fate = IfMatched
	}
	both := b.sideBySide(j, left, right)
	c := context{binder: b, from: both, outer: outer, clause: "the ON of an outer, semi, anti or ASOF join"}
	if s.On != nil && j.isInner() && !s.AsOf {
		both.node, err = c.filtered(both.node, "ON", s.On)
		return both, err
	}
	if s.On != nil {
		j.Cond, err = c.condition(s.On)
	} else if s.Kind != sql.CrossJoin {
		j.Cond, err = b.using(s, left, right, both)
	}
	if err == nil && s.AsOf {
		err = b.asOf(both.node, j, s)
	}
	if err == nil && j.AsOf != nil && b.global == nil && !hasWindow(left.node) && isRefreshTime(right, definition(both.node.In[1], j.Sides[1].Time)) {
		b.streamed[s.Right], err = true, errAgain
	}
	if !j.Pairs {
		both.items = left.items
	}
	return both, err
}

// isRefreshTime reports whether a time is the window_end of r, and that follows an EVERY.
func isRefreshTime(r *relation, time *expr.Expr) bool {
	return slices.ContainsFunc(r.windows, func(w namedWindow) bool {
		return time == w.bounds[1] && w.timedByEnd() && w.Keep == nil && w.Domain.every() != nil
	})
}

// leftDeep turns "a, unnest(a.x) JOIN b" into "(a, unnest(a.x)) JOIN b", so that
// the array can use the columns of a.
func leftDeep(s *sql.Join) *sql.Join {
	right, ok := s.Right.(*sql.Join)
	if !ok || s.Kind != sql.CrossJoin {
		return s
	}
	turned, comma := *right, *s
	comma.Right = right.Left
	if inner := leftDeep(&comma); inner != &comma || lateral(right.Left) != nil {
		turned.Left = inner
		return &turned
	}
	return s
}

// sideBySide returns the relation with the names of both sides of a join.
func (b *binder) sideBySide(j *Join, left, right *relation) *relation {
	r := &relation{windows: slices.Concat(left.windows, right.windows), stream: left.stream}
	if isTable(left.node) && !isTable(right.node) {
		r.stream = right.stream
	}
	r.lateness, r.skips, r.record = j.lateness, left.skips || right.skips, nil
	for side, in := range []*relation{left, right} {
		if j.Sides[1-side].Fate == IfUnmatched {
			b.nullable(in)
		}
	}
	r.node, r.items = newNode(j, left.node, right.node), slices.Concat(left.items, right.items)
	return r
}

// nullable makes columns of a relation's items, which an outer join can then set to
// NULL. The bounds of a window are the same for the whole refresh, so they stay.
func (b *binder) nullable(r *relation) {
	r.items = slices.Clone(r.items)
	work := slices.Clone(r.items)
	for i, it := range work {
		if it.expr.Op == expr.OpVar && it.name == it.expr.Name {
			work[i].expr = nil
		}
	}
	var cols []Col
	r.node, cols = b.computeItems(r.node, work)
	for i, col := range cols {
		r.items[i].expr = cmp.Or(col, r.items[i].expr)
	}
}

// using returns the condition of USING or NATURAL, and makes each pair of its
// columns one item of both.
func (b *binder) using(s *sql.Join, left, right, both *relation) (*expr.Expr, error) {
	names := s.Using
	for _, it := range left.visible() {
		if s.Natural && len(find(right.visible(), "", it.name)) > 0 {
			names = append(names, sql.Ident{Span: s.Right.Range(), Name: it.name})
		}
	}
	if len(names) == 0 {
		return nil, sql.Errorf(s.Right, "the two sides of this NATURAL join have no column name in common").Hintf("use ON, or CROSS JOIN")
	}
	isEnd := func(e *expr.Expr) bool { return e.Op == expr.OpVar && e.Name == "window_end" }
	var conds []*expr.Expr
	for i, name := range names {
		var pair [2]item
		for side, r := range []*relation{left, right} {
			e, err := context{binder: b, from: r}.name(&sql.Name{Span: name.Span, Parts: []sql.Ident{name}})
			if err != nil {
				return nil, err
			}
			pair[side] = item{name: name.Name, expr: e} // a window's bounds are no items
			if found := find(r.items, "", name.Name); len(found) > 0 {
				pair[side] = found[0]
			}
		}
		if isEnd(pair[0].expr) && isEnd(pair[1].expr) {
			both.items = slices.DeleteFunc(both.items, func(it item) bool { return it == pair[1] })
			continue // the windows of one query end together
		}
		op := "="
		if s.AsOf && i == len(names)-1 {
			op = ">="
		}
		cond, err := expr.Bind(b.Env, op, pair[0].expr, pair[1].expr)
		if err == nil {
			err = b.merge(both, s.Kind, pair)
		}
		if err != nil {
			return nil, sql.Errorf(name, "%v", err)
		}
		conds = append(conds, cond)
	}
	return expr.And(conds...), nil
}

// merge puts one item in the place of two that are joined on. They can still be
// named with their tables.
func (b *binder) merge(r *relation, kind sql.JoinKind, pair [2]item) (err error) {
	merged := item{name: pair[0].name, expr: pair[0].expr}
	switch kind {
	case sql.RightJoin:
		merged.expr = pair[1].expr
	case sql.FullJoin:
		if merged.expr, err = expr.Bind(b.Env, "coalesce", pair[0].expr, pair[1].expr); err != nil {
			return err
		}
		var cols []Col
		r.node, cols = b.computeItems(r.node, []item{merged})
		merged.expr = cols[0]
	}
	if at := slices.Index(r.items, pair[0]); at >= 0 && !pair[0].hidden {
		r.items = slices.Insert(r.items, at, merged)
		pair[0] = r.items[at+1]
		r.items[at+1].hidden, r.items[at+1].merged = true, true
	}
	if at := slices.Index(r.items, pair[1]); at >= 0 && !pair[1].hidden {
		r.items[at].hidden, r.items[at].merged = true, true
	}
	return nil
}

// asOf takes the inequality out of the condition of an ASOF join, and leaves
// only equalities between the sides.
func (b *binder) asOf(n *Node, j *Join, s *sql.Join) error {
	var equalities []*expr.Expr
	var own [2][]*expr.Expr
	var times [2]*expr.Expr
	for _, cond := range expr.Conjuncts(j.Cond) {
		if side := slices.IndexFunc(n.In, func(in *Node) bool { return fits(in, cond) }); side >= 0 {
			own[side] = append(own[side], cond)
			continue
		}
		args, strict := inequality(cond)
		ordered := args != nil
		if !ordered {
			args, _ = equality(cond)
		}
		var pair [2]*expr.Expr
		var turned, ok bool
		if args != nil {
			pair, turned, ok = across(n.In, args[0], args[1])
		}
		switch {
		case !ok || ordered && (j.AsOf != nil || pair[0].Type.Kind == batch.JSON):
			return sql.Errorf(cmp.Or[sql.Node](s.On, s), "an ASOF join cannot use the condition %s", cond).
				Hintf("it takes one inequality between the times of its sides, any equalities between them, and conditions on one side")
		case ordered:
			j.AsOf, times = &AsOf{Forward: !turned, Strict: strict}, pair
		default:
			equalities = append(equalities, cond)
		}
	}
	if j.AsOf == nil && slices.ContainsFunc(own[0], func(e *expr.Expr) bool { return e.Op == expr.OpConst && e.Value == nil }) {
		return nil // a side has no times at all, so nothing matches
	}
	if j.AsOf == nil {
		return sql.Errorf(cmp.Or[sql.Node](s.On, s), "an ASOF join needs an inequality between its sides").Hintf("as in ON a.k = b.k AND a.time >= b.time")
	}
	for side, time := range times {
		if guard := expr.And(own[side]...); j.Sides[side].Fate == Dropped {
			n.In[side] = filter(n.In[side], guard)
		} else if len(own[side]) > 0 { // a row with no time matches nothing
			time = b.call("case", guard, time, expr.Const(time.Type, nil))
		}
		var cols []Col
		n.In[side], cols = b.compute(n.In[side], time)
		j.Sides[side].Time = cols[0]
	}
	j.Cond = expr.And(equalities...)
	return nil
}

// where returns the rows of in that pass a WHERE condition, which may be nil.
func (c context) where(in *Node, e sql.Expr) (*Node, error) { return c.filtered(in, "WHERE", e) }

func (c context) filtered(in *Node, clause string, e sql.Expr) (*Node, error) {
	var steps []step
	cond, err := c.at(clause, &steps).test(e)
	if err != nil {
		return nil, err
	}
	p := &pipeline{node: in, fit: func(e *expr.Expr) *expr.Expr { return e }}
	p.run(steps)
	p.filter(cond)
	return p.node, p.err
}
