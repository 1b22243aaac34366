package plan

import (
	"slices"

	"github.com/riffledb/riffle/internal/batch"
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
	if len(call.Args) != 1 || len(call.Named) > 0 {
		return nil, sql.Errorf(call, "unnest takes one array")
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

// unnestFrom binds unnest in FROM, whose array may use the columns of left.
func (b *binder) unnestFrom(t *sql.Table, left *relation, outer *context) (*relation, error) {
	u := &unnests{binder: b}
	col, err := u.bind(context{binder: b, from: left, outer: outer, clause: "FROM"}, t.Call)
	if err != nil {
		return nil, err
	}
	if t.Window != nil {
		return nil, sql.Errorf(t.Window, "a window goes after the source of the array, or after a subquery")
	}
	own := &relation{items: []item{{name: "unnest", expr: col}}}
	if t.Alias.Name != "" && len(t.Columns) == 0 { // the alias also names the one column
		own.items = append([]item{{name: t.Alias.Name, expr: col}}, item{name: "unnest", expr: col, hidden: true})
	}
	if err := own.rename(t.Alias.Name, t.Columns); err != nil {
		return nil, err
	}
	r := *left
	r.items = slices.Concat(left.items, own.items)
	r.node, err = u.add(left.node, func(e *expr.Expr) *expr.Expr { return e })
	return &r, err
}
