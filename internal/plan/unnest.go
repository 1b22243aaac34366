package plan

import (
	"slices"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/connect"
	"github.com/riffledb/riffle/internal/expr"
	"github.com/riffledb/riffle/internal/sql"
)

// Unnest repeats each row once for each element of its arrays, which go side by
// side: a shorter one is made up with NULLs.
type Unnest struct {
	picked
	Arrays, Elements []Col
}

// String implements Op.
func (u *Unnest) String() string { return "Unnest " + list(u.Arrays) }

func (u *Unnest) outputs(in []*Node) []Col { return u.or(in[0].Cols, u.Elements) }

func (u *Unnest) needs(in []*Node, want []Col) [][]Col {
	u.pick(want)
	return [][]Col{among(in[0].Cols, want, u.Arrays)}
}

func (*Unnest) arrange(a arranger, n *Node) (Flow, error) { return a.node(&n.In[0], a.prefer) }

func (*Unnest) isRowWise(*Node) bool { return true }

// unnests collects arrays to unnest together.
type unnests struct {
	*binder
	arrays   []*expr.Expr
	elements []Col
}

// bind adds the array of an unnest call, and returns the column of its elements.
func (u *unnests) bind(c context, call *sql.Call) (Col, error) {
	if len(call.Args) != 1 || !call.Plain() {
		return nil, sql.Errorf(call, "unnest takes one array, and nothing else")
	}
	array, err := c.expr(call.Args[0])
	if err != nil {
		return nil, err
	}
	if kind := array.Type.Kind; kind == batch.Null || kind == batch.JSON {
		if array, err = expr.Cast(c.Env, array, batch.ArrayOf(array.Type), false); err != nil {
			return nil, bindError(call, nil, err)
		}
	}
	if array.Type.Kind != batch.Array {
		return nil, sql.Errorf(call.Args[0], "unnest takes an array, and this is %s", array.Type)
	}
	if len(among(u.elements, []*expr.Expr{array})) > 0 {
		return nil, sql.Errorf(call, "unnest inside unnest is not supported").Hintf("use flatten, or a subquery")
	}
	col := c.column("unnest", *array.Type.Elem)
	u.arrays, u.elements = append(u.arrays, array), append(u.elements, col)
	return col, nil
}

func (u *unnests) add(in *Node, fit func(*expr.Expr) *expr.Expr) (*Node, error) {
	arrays := slices.Clone(u.arrays)
	for i, array := range arrays {
		arrays[i] = fit(array)
	}
	in, cols := u.compute(in, arrays...)
	return newNode(&Unnest{Arrays: cols, Elements: u.elements}, in), nil
}

// unnest binds a call in the select list.
func (c context) unnest(call *sql.Call) (*expr.Expr, error) {
	if c.block == nil || c.steps != &c.block.beforeQualify {
		return nil, sql.Errorf(call, "unnest stands only in the select list or in FROM").
			Hintf("write FROM source, unnest(array) AS t(x)")
	}
	if c.block.unnests == nil {
		c.block.unnests = &unnests{binder: c.binder}
	}
	return c.block.unnests.bind(c, call)
}

// lateral returns a source as a call of unnest, if it may use the columns of the
// sources before it, and otherwise nil.
func lateral(s sql.Source) *sql.Table {
	t, ok := s.(*sql.Table)
	switch {
	case !ok || t.Call == nil:
		return nil
	case isUnnest(t):
		return t
	case !isSeries(t.Call) || !hasNames(t.Call):
		return nil
	}
	array := *t
	array.Call = &sql.Call{Span: t.Call.Span, Name: "unnest", Args: []sql.Expr{t.Call}}
	if len(t.Columns) == 0 && t.Alias.Name == "" {
		array.Columns = []sql.Ident{{Name: t.Call.Name}}
	}
	return &array
}

func isSeries(call *sql.Call) bool { return call.Name == "range" || call.Name == "generate_series" }

func hasNames(e sql.Expr) (found bool) {
	sql.Walk(e, func(e sql.Expr) bool {
		_, named := e.(*sql.Name)
		found = found || named
		return !found
	})
	return found
}

// joinUnnest binds a join of each row to the elements of its own array.
func (b *binder) joinUnnest(s *sql.Join, t *sql.Table, left *relation, outer *context) (*relation, error) {
	r, err := b.unnestFrom(t, left, outer)
	if err != nil || s.Kind == sql.CrossJoin {
		return r, err
	}
	if s.On != nil && !s.AsOf {
		all := r.node
		if r.node, err = (context{binder: b, from: r, outer: outer}).filtered(all, "ON", s.On); err != nil || s.Kind == sql.InnerJoin {
			return r, err
		}
		if u, ok := all.Op.(*Unnest); ok && s.Kind == sql.LeftJoin && r.node == all {
			// Beside an array of one element, an empty one is made up with a NULL.
			in, one := b.compute(all.In[0], expr.Const(batch.ArrayOf(batch.Int.Type()), []any{int64(1)}))
			u.Arrays, u.Elements = append(u.Arrays, one...), append(u.Elements, b.column("one", batch.Int.Type()))
			r.node = newNode(u, in)
			return r, nil
		}
	}
	return nil, sql.Errorf(s, "this kind of join to unnest is not supported").
		Hintf("use a comma, JOIN ... ON, or LEFT JOIN ... ON true; or put unnest in a subquery")
}

// unnestFrom binds unnest in FROM, whose array may use the columns of left.
func (b *binder) unnestFrom(t *sql.Table, left *relation, outer *context) (*relation, error) {
	if t.Window != nil {
		return nil, sql.Errorf(t.Window, "a window goes after the source of the array, or after a subquery")
	}
	r := *left
	var col Col
	if series := b.series(t.Call); series != nil && len(left.node.Cols) == 0 && isOneRow(left.node) {
		r.node = b.scan(series).node
		col = r.node.Cols[0]
	} else {
		u := &unnests{binder: b}
		var err error
		if col, err = u.bind(context{binder: b, from: left, outer: outer, clause: "FROM"}, t.Call); err != nil {
			return nil, err
		}
		r.node, _ = u.add(left.node, func(e *expr.Expr) *expr.Expr { return e }) // it cannot fail
	}
	own := &relation{items: []item{{name: "unnest", expr: col}}}
	if t.Alias.Name != "" && len(t.Columns) == 0 { // the alias also names the one column
		own.items = []item{{name: t.Alias.Name, expr: col}, {name: "unnest", expr: col, hidden: true}}
	}
	err := own.rename(t.Alias.Name, t.Columns)
	r.items = slices.Concat(left.items, own.items)
	return &r, err
}

// series returns the elements of an unnest call as a source that needs no memory,
// if they are a constant range of whole numbers, and otherwise nil.
func (b *binder) series(unnest *sql.Call) *connect.Series {
	if len(unnest.Args) != 1 || !unnest.Plain() {
		return nil
	}
	call, ok := unnest.Args[0].(*sql.Call)
	if !ok || !isSeries(call) || len(call.Args) == 0 || len(call.Args) > 3 || !call.Plain() {
		return nil
	}
	args := [3]int64{0, 0, 1} // start, stop and step
	for i, arg := range call.Args {
		e, err := b.constant(arg, call.Name)
		if err != nil || e.Type.Kind != batch.Int || e.Value == nil {
			return nil
		}
		args[i] = e.Value.(int64)
	}
	if len(call.Args) == 1 {
		args[0], args[1] = 0, args[0]
	}
	return &connect.Series{Name: call.Name, Start: args[0], Step: args[2], Count: expr.SeriesLength(args[0], args[1], args[2], call.Name != "range")}
}
