package plan

import (
	"slices"
	"time"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/expr"
)

// fits reports whether e can be computed from the rows of n.
func fits(n *Node, e *expr.Expr) bool { return n.provides(e) && (!readsBounds(e) || hasWindow(n)) }

// across returns two expressions in the order of the inputs, if each is of one
// input alone, and whether that turned them round.
func across(in []*Node, x, y *expr.Expr) (pair [2]*expr.Expr, turned, ok bool) {
	of := func(side int, e *expr.Expr) bool { return fits(in[side], e) && !fits(in[1-side], e) }
	switch {
	case of(0, x) && of(1, y):
		return [2]*expr.Expr{x, y}, false, true
	case of(1, x) && of(0, y):
		return [2]*expr.Expr{y, x}, true, true
	}
	return pair, false, false
}

func isCall(e *expr.Expr, name string) bool { return e.Op == expr.OpCall && e.Name == name }

// equality returns the two sides of = or IS NOT DISTINCT FROM, or nil.
func equality(e *expr.Expr) (args []*expr.Expr, nullsMatch bool) {
	switch {
	case isCall(e, "="):
		return e.Args, false
	case isCall(e, "not") && isCall(e.Args[0], "is distinct from"):
		return e.Args[0].Args, true
	}
	return nil, false
}

// inequality returns the two sides of <, <=, > or >=, the lesser first, or nil.
func inequality(e *expr.Expr) (args []*expr.Expr, strict bool) {
	switch {
	case isCall(e, "<") || isCall(e, "<="):
		return e.Args, e.Name == "<"
	case isCall(e, ">") || isCall(e, ">="):
		return []*expr.Expr{e.Args[1], e.Args[0]}, e.Name == ">"
	}
	return nil, false
}

// findKeys gives a join its conditions, with the equalities among them as keys.
func (b *binder) findKeys(n *Node, j *Join, conds []*expr.Expr) {
	var keys [2][]*expr.Expr
	var rest []*expr.Expr
	for _, cond := range conds {
		if j.AsOf == nil {
			b.findBounds(n, j, cond, rest)
		}
		args, nullsMatch := equality(cond)
		if args == nil {
			rest = append(rest, cond)
			continue
		}
		pair, _, ok := across(n.In, args[0], args[1])
		if ok {
			j.NullsMatch = append(j.NullsMatch, nullsMatch)
			for side, e := range pair {
				keys[side] = append(keys[side], b.guarded(n.In[side], b.hashable(e), rest))
			}
		}
		if !ok || j.AsOf == nil && args[0].Type.Kind == batch.JSON {
			rest = append(rest, cond)
		}
	}
	for side := range keys {
		n.In[side], j.Sides[side].Keys = b.compute(n.In[side], keys[side]...)
	}
	if j.Cond = nil; len(rest) > 0 {
		j.Cond = expr.And(rest...)
	}
}

// hashable returns a value that is the same wherever e is equal. JSON has many
// spellings of one value, so its key only narrows the search.
func (b *binder) hashable(e *expr.Expr) *expr.Expr {
	if e.Type.Kind != batch.JSON {
		return e
	}
	as := func(e *expr.Expr, kind batch.Kind) *expr.Expr {
		cast, _ := expr.Cast(b.Env, e, kind.Type(), true) // JSON has a cast to every type
		return cast
	}
	return b.call("coalesce", as(b.call("+", as(e, batch.Float), integer(0)), batch.Text), as(e, batch.Text))
}

// guarded returns e, or NULL for the rows of n that a condition before it rules
// out, since those must not make it fail.
func (b *binder) guarded(n *Node, e *expr.Expr, before []*expr.Expr) *expr.Expr {
	guards := slices.DeleteFunc(slices.Clone(before), func(cond *expr.Expr) bool { return !fits(n, cond) })
	if len(guards) == 0 || !expr.CanFail(e) {
		return e
	}
	return b.call("case", expr.And(guards...), e, expr.Const(e.Type, nil))
}

// timeBound says that two rows match only if time, of one, is at most until, of
// the other. They are TIMESTAMPs if they can be.
type timeBound struct{ time, until *expr.Expr }

func (t *timeBound) isTime() bool { return t != nil && t.time.Type.Kind == batch.Timestamp }

// findBounds notes how a condition bounds either side, given those before it.
func (b *binder) findBounds(n *Node, j *Join, cond *expr.Expr, before []*expr.Expr) {
	note := func(time, until *expr.Expr, slack int64) {
		if isTime(time) {
			var shift int64
			time, shift = b.unshifted(time)
			if time, until = b.timestamp(time), b.timestamp(until); slack != shift {
				until = b.call("+", until, expr.Const(batch.Interval.Type(), batch.Period{Micros: slack - shift}))
			}
		}
		_, turned, ok := across(n.In, time, until)
		side := 0
		if turned {
			side = 1
		}
		better := j.bounds[side] == nil || isTime(time) && !j.bounds[side].isTime()
		if ok && better && time.Type.Kind != batch.JSON && !readsBounds(time, until) {
			j.bounds[side] = &timeBound{b.guarded(n.In[side], time, before), b.guarded(n.In[1-side], until, before)}
		}
	}
	isElapsed := func(e *expr.Expr) bool { return isCall(e, "-") && e.Args[0].Type.Kind == batch.Timestamp }
	args, _ := inequality(cond)
	if args == nil {
		if isCall(cond, "=") && isTime(cond.Args[0]) && isLive(n) { // on files a key is quicker
			note(cond.Args[0], cond.Args[1], 0)
			note(cond.Args[1], cond.Args[0], 0)
		}
		return
	}
	if most, ok := args[1].Value.(batch.Period); ok && isElapsed(args[0]) {
		note(args[0].Args[0], args[0].Args[1], most.Length())
	} else if least, ok := args[0].Value.(batch.Period); ok && isElapsed(args[1]) {
		note(args[1].Args[1], args[1].Args[0], -least.Length())
	} else {
		note(args[0], args[1], 0)
	}
}

// unshifted takes apart a time plus or minus an interval of a fixed length.
func (b *binder) unshifted(e *expr.Expr) (base *expr.Expr, shift int64) {
	if !isCall(e, "+") && !isCall(e, "-") || len(e.Args) != 2 {
		return e, 0
	}
	p, ok := e.Args[1].Value.(batch.Period)
	if !ok || p.Months != 0 || p.Days != 0 && b.Env.Zone != time.UTC {
		return e, 0
	}
	if base, shift = b.unshifted(e.Args[0]); e.Name == "-" {
		return base, shift - p.Length()
	}
	return base, shift + p.Length()
}

func isTime(e *expr.Expr) bool { return e.Type.Kind == batch.Timestamp || e.Type.Kind == batch.Date }

// timestamp converts a TIMESTAMP or a DATE.
func (b *binder) timestamp(e *expr.Expr) *expr.Expr {
	cast, _ := expr.Cast(b.Env, e, batch.Timestamp.Type(), false)
	return cast
}
