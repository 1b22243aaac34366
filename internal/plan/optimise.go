package plan

import (
	"slices"

	"github.com/riffledb/riffle/internal/expr"
)

// optimise rewrites a bound tree. exact says that a refresh at which the result
// does not change can be seen all the same.
func (b *binder) optimise(n *Node, exact bool) *Node { return raiseWindows(b.push(n, nil), exact) }

// raiseWindows moves each window above the row-wise operations that read it, so
// that they run once for a row, and so that an aggregate may find the window
// directly beneath it.
func raiseWindows(n *Node, exact bool) *Node {
	for i, in := range n.In {
		n.In[i] = raiseWindows(in, exact)
	}
	n.Cols = n.Op.outputs(n.In)
	op, ok := n.Op.(rowWise)
	if !ok || !op.isRowWise(n) {
		return n
	}
	w, ok := n.In[0].Op.(*Window)
	if !ok || w.Keep != nil {
		return n
	}
	// Which rows there are decides where sessions end and, with no EVERY, when the refreshes are.
	d := w.Domain
	if _, keepsRows := op.(*Compute); !keepsRows && (w.Gap > 0 || d.Continuous && d.Pace == EachRow && (exact || d.nested)) {
		return n
	}
	return newNode(w, newNode(op, slices.Concat(n.In[0].In, n.In[1:])...))
}

// readsBoundsBelow reports whether anything at or below n reads a window's bounds.
func readsBoundsBelow(n *Node) bool {
	if op, ok := n.Op.(conditional); ok && readsBounds(op.condition()) {
		return true
	}
	if c, ok := n.Op.(*Compute); ok && !c.isRowWise(n) {
		return true
	}
	return slices.ContainsFunc(n.In, readsBoundsBelow)
}

// conditional is an operation whose rows depend on a condition.
type conditional interface {
	condition() *expr.Expr
	setTimely()
}

// markTimely finds the conditions that may depend on a window's bounds, and
// returns the columns of n that may.
func markTimely(n *Node) []Col {
	var timely []Col
	for _, in := range n.In {
		timely = append(timely, markTimely(in)...)
	}
	depends := func(e *expr.Expr) bool { return readsBounds(e) || len(among(timely, []*expr.Expr{e})) > 0 }
	if op, ok := n.Op.(conditional); ok && depends(op.condition()) {
		op.setTimely()
	}
	if _, ok := n.Op.(*Stamp); ok {
		return nil // another domain starts here
	}
	c, computes := n.Op.(*Compute)
	return slices.DeleteFunc(slices.Clone(n.Cols), func(col Col) bool {
		switch {
		case computes:
			return !depends(c.Expr(col))
		case slices.ContainsFunc(n.In, func(in *Node) bool { return in.Position(col) >= 0 }):
			return !slices.Contains(timely, col)
		}
		return len(timely) == 0 // any other new column may come from a timely one
	})
}
