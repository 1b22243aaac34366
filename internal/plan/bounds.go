package plan

import (
	"math"
	"slices"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/connect"
	"github.com/riffledb/riffle/internal/expr"
)

// Wants reports whether any user of a Scan's step may want a row that is within some bounds.
func (t *Step) Wants(bounds connect.Bounds) bool {
	fields := t.Node.Op.(*Scan).Fields
	return slices.ContainsFunc(t.Out, func(l *Link) bool {
		if l.To == nil {
			return true
		}
		f, ok := l.To.Node.Op.(*Filter)
		return !ok || mayHold(f.Cond, func(e *expr.Expr) *batch.Vector {
			if at := l.To.Node.In[0].Position(e); at >= 0 && fields[l.At[at]] >= 0 {
				return bounds(fields[l.At[at]])
			}
			return nil
		})
	})
}

// mayHold is false only if a condition is true of no row whose columns are within their bounds.
func mayHold(cond *expr.Expr, boundsOf func(*expr.Expr) *batch.Vector) bool {
	holds := func(e *expr.Expr) bool { return mayHold(e, boundsOf) }
	below := func(a, b *expr.Expr, strict bool) bool {
		low, high := extent(a, boundsOf), extent(b, boundsOf)
		if low == nil || high == nil || !low.Type.Equal(high.Type) {
			return true
		}
		order := batch.Compare(low, 0, high, 1)
		return order < 0 || order == 0 && !strict
	}
	equal := func(a, b *expr.Expr) bool { return below(a, b, false) && below(b, a, false) }
	switch args := cond.Args; {
	case isCall(cond, "and"):
		return !slices.ContainsFunc(args, func(e *expr.Expr) bool { return !holds(e) })
	case isCall(cond, "or"):
		return slices.ContainsFunc(args, holds)
	case len(args) > 1 && args[0].Type.Kind == batch.Float && varies(args[0]) && slices.ContainsFunc(args[1:], varies):
		return true // both sides may be NaN
	case isCall(cond, "="), isCall(cond, "in"):
		return slices.ContainsFunc(args[1:], func(e *expr.Expr) bool { return equal(args[0], e) })
	case isCall(cond, "between"):
		return below(args[1], args[0], false) && below(args[0], args[2], false)
	}
	args, strict := inequality(cond)
	// NaN is above every number, and bounds do not tell of it.
	return args == nil || args[1].Type.Kind == batch.Float && varies(args[1]) || below(args[0], args[1], strict)
}

func varies(e *expr.Expr) bool { return e.Op != expr.OpConst }

// extent returns the bounds of a column or a constant, or nil.
func extent(e *expr.Expr, boundsOf func(*expr.Expr) *batch.Vector) *batch.Vector {
	if e.Op == expr.OpColumn {
		return boundsOf(e)
	}
	if x, isFloat := e.Value.(float64); e.Op != expr.OpConst || e.Value == nil || isFloat && math.IsNaN(x) {
		return nil
	}
	return batch.VectorOf(e.Type, e.Value, e.Value)
}
