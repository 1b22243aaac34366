package plan

import (
	"slices"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/expr"
)

// clockOf returns the best clock for a time of an arranged node.
func clockOf(n *Node, time *expr.Expr) ClockKind {
	switch {
	case keeperOf(n, time) != nil:
		return InnerClock
	case n.Flow.Live:
		return LiveClock
	case keepsSteps(n):
		return FileClock
	}
	return EndClock
}

// keeperOf returns the node that keeps a clock for a time of the arranged node n, if the
// steps of n still carry it. What reads n then needs no clock of its own, which would
// wait for late rows all over again, and take those that had been held back for late.
func keeperOf(n *Node, time *expr.Expr) *Node {
	passes := false
	switch op := n.Op.(type) {
	case *Compute:
		cols, exprs := op.split()
		time, passes = replace(time, cols, exprs), op.isRowWise(n)
	case *Join:
		if op.Method != Probe && (expr.Equal(op.Sides[0].clocked, time) || expr.Equal(op.Sides[1].clocked, time)) {
			return n
		}
		passes = op.isRowWise(n)
	case *Reorder:
		if !expr.Equal(definition(n.In[0], op.Keys[0]), definition(n.In[0], time)) || time.Type.Kind != batch.Timestamp {
			return nil
		}
		if below := keeperOf(n.In[0], time); below != nil {
			return below
		}
		return n
	case *Stamp:
		if op.OfRefreshes && expr.Equal(definition(n.In[0], op.Expr), definition(n.In[0], time)) {
			return n
		}
	case *Over:
		passes = op.Feed != Sorted && op.prompt() && n.Flow.Mode == Appends
	case *Refresh:
		passes = op.Pace != EachRow
	case rowWise:
		passes = op.isRowWise(n)
	}
	if !passes {
		return nil
	}
	return keeperOf(n.In[0], time)
}

// definition returns e in terms of what lies beneath the computing and filtering at the top of n.
func definition(n *Node, e *expr.Expr) *expr.Expr {
	for ; ; n = n.In[0] {
		switch op := n.Op.(type) {
		case *Compute:
			cols, exprs := op.split()
			e = replace(e, cols, exprs)
		case *Filter, *Stamp:
		default:
			return e
		}
	}
}

// neverLate reports whether the steps of n carry a clock for a time that no row of n is
// behind. If a Reorder keeps that clock, it is made to set such rows aside.
func neverLate(n *Node, time *expr.Expr) bool {
	keeper := keeperOf(n, time)
	if keeper == nil {
		return false
	}
	switch op := keeper.Op.(type) {
	case *Reorder:
		op.Strict = op.Record != nil
		return true
	case *Join:
		checked := op.Sides[:]
		if op.Method == Sweep {
			checked = checked[:1]
		}
		return !slices.ContainsFunc(checked, func(s JoinSide) bool { return s.Record != nil })
	}
	return !keeper.Flow.Live
}
