package expr

import (
	"math"
	"reflect"
	"slices"
)

// Equal reports whether two expressions are the same computation.
func Equal(a, b *Expr) bool {
	if a == b {
		return true
	}
	if a == nil || b == nil || a.Op != b.Op || !a.Type.Equal(b.Type) {
		return false
	}
	switch a.Op {
	case OpColumn:
		return a.ID == b.ID
	case OpVar:
		return a.Var == b.Var
	case OpConst:
		if x, ok := a.Value.(float64); ok && b.Value != nil {
			return math.Float64bits(x) == math.Float64bits(b.Value.(float64))
		}
		return reflect.DeepEqual(a.Value, b.Value)
	}
	return a.Name == b.Name && a.ID == b.ID && slices.EqualFunc(a.Args, b.Args, Equal)
}

// Walk visits e, which may be nil, and everything under it, parents first.
func Walk(e *Expr, visit func(*Expr)) {
	if e == nil {
		return
	}
	visit(e)
	for _, a := range e.Args {
		Walk(a, visit)
	}
}

// Rewrite returns e, which may be nil, with parts replaced from the top down.
// replace returns an expression of the same type, or nil to descend.
func Rewrite(e *Expr, replace func(*Expr) *Expr) *Expr {
	if e == nil {
		return nil
	}
	if r := replace(e); r != nil {
		return r
	}
	args := make([]*Expr, len(e.Args))
	for i, a := range e.Args {
		args[i] = Rewrite(a, replace)
	}
	if slices.Equal(args, e.Args) {
		return e
	}
	c := *e
	c.Args = args
	return &c
}

// Conjuncts returns, in order, the conditions that must all hold for e to.
// Nil and the constant true have none.
func Conjuncts(e *Expr) []*Expr {
	switch {
	case e == nil || Equal(e, boolConst(true)):
		return nil
	case !e.isCall("and"):
		return []*Expr{e}
	}
	var all []*Expr
	for _, a := range e.Args {
		all = append(all, Conjuncts(a)...)
	}
	return all
}

// And returns the conjunction of BOOLEAN expressions, skipping any that are nil.
// That of none is the constant true.
func And(exprs ...*Expr) *Expr { return connect("and", exprs) }

// CanFail reports whether some row could make e raise an error, in which case
// e must not be moved to where it sees more rows.
func CanFail(e *Expr) bool {
	return e != nil && e.Op == OpCall && (e.kernel.fails || slices.ContainsFunc(e.Args, CanFail))
}

// isCheap reports whether computing e for every row is safe, and quicker than
// picking out the rows that need it.
func isCheap(e *Expr) bool {
	return e.Op != OpCall || e.kernel.cheap && !e.kernel.fails && all(e.Args, isCheap)
}

func isConst(e *Expr) bool { return e.Op == OpConst }

func all[T any](s []T, test func(T) bool) bool {
	return !slices.ContainsFunc(s, func(x T) bool { return !test(x) })
}
