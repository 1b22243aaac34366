package plan

import (
	"slices"
	"strings"

	"github.com/riffledb/riffle/internal/expr"
)

// rowWise is an operation that treats each row of its first input by itself, and
// the same way at every refresh. A window below it can move above it.
type rowWise interface {
	Op
	isRowWise(n *Node) bool
}

// Compute adds columns to each row.
type Compute struct {
	picked
	Defs []Def
	use  *commonUse // unless nil, it stands at the top of that
}

// Def says how a column is computed.
type Def struct {
	Col  Col
	Expr *expr.Expr
}

// Expr returns how one of the node's columns is computed from the input's.
func (c *Compute) Expr(col Col) *expr.Expr {
	for _, d := range c.Defs {
		if d.Col == col {
			return d.Expr
		}
	}
	return col
}

// String implements Op.
func (c *Compute) String() string {
	parts := make([]string, len(c.Defs))
	for i, d := range c.Defs {
		if parts[i] = d.Expr.String(); parts[i] != d.Col.Name {
			parts[i] += " AS " + d.Col.Name
		}
	}
	return "Compute " + strings.Join(parts, ", ")
}

func (c *Compute) split() (cols []Col, exprs []*expr.Expr) {
	for _, d := range c.Defs {
		cols, exprs = append(cols, d.Col), append(exprs, d.Expr)
	}
	return cols, exprs
}

func (c *Compute) outputs(in []*Node) []Col {
	cols, _ := c.split()
	return c.or(in[0].Cols, cols)
}

func (c *Compute) needs(in []*Node, want []Col) [][]Col {
	if c.use != nil {
		want = c.use.widen(want)
	}
	c.pick(want)
	c.Defs = slices.DeleteFunc(c.Defs, func(d Def) bool { return !slices.Contains(want, d.Col) })
	_, exprs := c.split()
	return [][]Col{among(in[0].Cols, want, exprs)}
}

func (c *Compute) arrange(a arranger, n *Node) (Flow, error) { return arrangeRowWise(a, n, c) }

func (c *Compute) isRowWise(*Node) bool {
	_, exprs := c.split()
	return !readsBounds(exprs...)
}

// Filter keeps the rows for which a condition is true.
type Filter struct {
	picked
	Cond *expr.Expr
	// Timely is set where Cond depends on the window's bounds, so that a refresh
	// with no new rows may still have a new result.
	Timely bool
}

// String implements Op.
func (f *Filter) String() string { return "Filter " + f.Cond.String() }

func (f *Filter) outputs(in []*Node) []Col { return f.or(in[0].Cols) }

func (f *Filter) needs(in []*Node, want []Col) [][]Col {
	f.pick(want)
	return [][]Col{among(in[0].Cols, want, []*expr.Expr{f.Cond})}
}

func (f *Filter) arrange(a arranger, n *Node) (Flow, error) { return arrangeRowWise(a, n, f) }

func (f *Filter) condition() *expr.Expr { return f.Cond }

func (f *Filter) setTimely() { f.Timely = true }

func (f *Filter) isRowWise(*Node) bool { return !readsBounds(f.Cond) }

// arrangeRowWise asks for snapshots where a row's fate depends on the refresh.
func arrangeRowWise(a arranger, n *Node, op rowWise) (Flow, error) {
	if op.isRowWise(n) {
		return a.node(&n.In[0], a.prefer)
	}
	return a.as(&n.In[0], Snapshots)
}

// Sign multiplies each row's multiplicity by a column: the turnstile model.
type Sign struct {
	through
	By Col
}

// String implements Op.
func (s *Sign) String() string { return "Sign by " + s.By.String() }

func (s *Sign) needs(in []*Node, want []Col) [][]Col {
	return [][]Col{among(in[0].Cols, want, []Col{s.By})}
}

func (*Sign) arrange(a arranger, n *Node) (Flow, error) {
	flow, err := a.as(&n.In[0], Changes)
	flow.Mode = Changes
	return flow, err
}
