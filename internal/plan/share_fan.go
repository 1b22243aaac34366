package plan

import (
	"slices"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/expr"
)

// Steps that read the same rows, and are alike without being equal, can still share some
// work. That changes no step and no state: it is only a quicker way for rows to reach them.

// fewestAlike is how many steps must be alike for that to pay.
const fewestAlike = 4

// Fan is some of the links out of one step.
type Fan struct {
	// Rows has the step's columns, which the fan's expressions read.
	Rows  *Node
	Links []*Link
}

func rowsOf(step *Step) *Node {
	n := &Node{Flow: step.Node.Flow}
	for i, c := range step.Node.Cols {
		n.Cols = append(n.Cols, expr.Column(i, c.Name, c.Type))
	}
	return n
}

// restate returns an expression on what a link carries as one on the rows of an earlier
// step, from which only filters and computations lead to the link.
func restate(e *expr.Expr, l *Link, from *Step, rows *Node) *expr.Expr {
	return expr.Rewrite(e, func(e *expr.Expr) *expr.Expr {
		if e.Op != expr.OpColumn {
			return nil
		}
		at := l.At[l.To.Node.In[0].Position(e)]
		if l.From == from {
			return rows.Cols[at]
		}
		e = l.From.Node.Cols[at]
		if c, ok := l.From.Node.Op.(*Compute); ok {
			e = c.Expr(e)
		}
		return restate(e, l.From.In[0], from, rows)
	})
}

// conjunctsAt returns the conditions of the filter that a link leads to, if it does.
func conjunctsAt(l *Link, rows *Node) []*expr.Expr {
	if l.To != nil {
		if f, ok := l.To.Node.Op.(*Filter); ok && !f.Timely {
			return expr.Conjuncts(restate(f.Cond, l, l.From, rows))
		}
	}
	return nil
}

// compares reports whether e is one of some comparisons of an operand with a constant.
func compares(e *expr.Expr, names ...string) bool {
	return e.Op == expr.OpCall && slices.Contains(names, e.Name) && e.Args[1].Op == expr.OpConst && e.Args[1].Value != nil &&
		e.Args[0].Type.Equal(e.Args[1].Type)
}

// choose takes out the largest set of candidates that are alike, if it is large enough,
// and any others for the same links.
func choose[C interface{ link() *Link }](candidates *[]C, alike func(a, b C) bool) (chosen []C) {
	var sets [][]C
	for _, c := range *candidates {
		at := slices.IndexFunc(sets, func(set []C) bool { return alike(set[0], c) })
		if at < 0 {
			at, sets = len(sets), append(sets, nil)
		} else if sets[at][len(sets[at])-1].link() == c.link() {
			continue
		}
		if sets[at] = append(sets[at], c); len(sets[at]) >= max(fewestAlike, len(chosen)+1) {
			chosen = sets[at]
		}
	}
	*candidates = slices.DeleteFunc(*candidates, func(c C) bool {
		return slices.ContainsFunc(chosen, func(d C) bool { return d.link() == c.link() })
	})
	return chosen
}

// Dispatch is filters that each want Operand to equal a constant, so that one look-up
// finds the only ones that a row might pass.
type Dispatch struct {
	Fan
	Operand *expr.Expr
	Values  []any // by link
}

// pins reports whether the i'th conjunct of a filter is an equality that can be dispatched on.
func pins(e *expr.Expr, i int) bool {
	return compares(e, "=") && e.Args[0].Type.Kind.Layout() <= batch.InData && e.Args[0].Type.Kind != batch.JSON && (i == 0 || !expr.CanFail(e))
}

type pinned struct {
	to *Link
	*expr.Expr
}

func (e pinned) link() *Link { return e.to }

// Dispatches returns those that there are among some of the links out of a step.
func (t *Step) Dispatches(links []*Link) (all []*Dispatch) {
	if len(links) < fewestAlike {
		return nil
	}
	rows := rowsOf(t)
	var candidates []pinned
	for _, l := range links {
		for i, e := range conjunctsAt(l, rows) {
			if pins(e, i) {
				candidates = append(candidates, pinned{l, e})
			}
		}
	}
	for {
		chosen := choose(&candidates, func(a, b pinned) bool { return expr.Equal(a.Args[0], b.Args[0]) })
		if chosen == nil {
			return all
		}
		d := &Dispatch{Fan: Fan{Rows: rows}, Operand: chosen[0].Args[0]}
		for _, e := range chosen {
			d.Links, d.Values = append(d.Links, e.to), append(d.Values, e.Args[1].Value)
		}
		all = append(all, d)
	}
}
