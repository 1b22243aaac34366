// Package plan turns the syntax tree of a query into a tree of operations.
//
// Binding resolves names and types and gives a tree that says what to compute.
// Three passes then decide how: filters move down and windows move up, so that
// work is done once a row and not once a refresh (optimise.go); each node learns
// how its rows flow (flow.go); and unused columns are dropped (prune.go).
package plan

import (
	"slices"
	"strings"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/expr"
)

// Col is a column of a plan: an expression whose Op is expr.OpColumn. Each is
// made once, so columns compare as pointers.
type Col = *expr.Expr

// Node is one operation and its inputs.
type Node struct {
	Op   Op
	In   []*Node
	Cols []Col // the columns of its batches, in order
	Flow Flow
}

// Op is what a node does. Each kind has a file of its own.
type Op interface {
	// String describes the operation for EXPLAIN.
	String() string
	// outputs returns the node's columns, given its inputs.
	outputs(in []*Node) []Col
	// needs drops the work that the wanted columns do not depend on, and returns
	// the columns that the rest needs of each input.
	needs(in []*Node, want []Col) [][]Col
	// arrange arranges the node's inputs, by way of arranger.node or arranger.as,
	// and returns the node's flow.
	arrange(a arranger, n *Node) (Flow, error)
}

func newNode(op Op, in ...*Node) *Node { return &Node{Op: op, In: in, Cols: op.outputs(in)} }

// Layout returns the id of each column, as expr.Compile takes them.
func (n *Node) Layout() []int {
	ids := make([]int, len(n.Cols))
	for i, c := range n.Cols {
		ids[i] = c.ID
	}
	return ids
}

// Position returns where a column is in the node's batches, or -1.
func (n *Node) Position(c Col) int { return slices.Index(n.Cols, c) }

// Positions returns where each column is in the node's batches.
func (n *Node) Positions(cols []Col) []int {
	at := make([]int, len(cols))
	for i, c := range cols {
		at[i] = n.Position(c)
	}
	return at
}

// Walk visits the node and then all below it.
func (n *Node) Walk(visit func(*Node)) {
	visit(n)
	for _, in := range n.In {
		in.Walk(visit)
	}
}

// provides reports whether e can be computed from the node's columns.
func (n *Node) provides(e *expr.Expr) bool {
	return !slices.ContainsFunc(columnsOf(e), func(c Col) bool { return n.Position(c) < 0 })
}

// Types returns the type of each expression.
func Types(exprs []*expr.Expr) []batch.Type {
	types := make([]batch.Type, len(exprs))
	for i, e := range exprs {
		types[i] = e.Type
	}
	return types
}

// columnsOf returns the columns that the expressions read, once each. It skips nil.
func columnsOf(exprs ...*expr.Expr) []Col {
	var cols []Col
	seen := map[Col]bool{}
	for _, e := range exprs {
		if e == nil {
			continue
		}
		expr.Walk(e, func(e *expr.Expr) {
			if e.Op == expr.OpColumn && !seen[e] {
				seen[e], cols = true, append(cols, e)
			}
		})
	}
	return cols
}

// among returns those of cols that the expressions read.
func among(cols []Col, exprs ...[]*expr.Expr) []Col {
	read := map[Col]bool{}
	for _, c := range columnsOf(slices.Concat(exprs...)...) {
		read[c] = true
	}
	return slices.DeleteFunc(slices.Clone(cols), func(c Col) bool { return !read[c] })
}

// readsBounds reports whether any of the expressions reads window_start,
// window_end or revision, and so may change from one refresh to the next.
func readsBounds(exprs ...*expr.Expr) bool {
	found := false
	for _, e := range exprs {
		expr.Walk(e, func(e *expr.Expr) { found = found || e.Op == expr.OpVar })
	}
	return found
}

func list(exprs []*expr.Expr) string {
	parts := make([]string, len(exprs))
	for i, e := range exprs {
		parts[i] = e.String()
	}
	return strings.Join(parts, ", ")
}
