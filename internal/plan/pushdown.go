package plan

import (
	"slices"

	"github.com/riffledb/riffle/internal/expr"
)

// push returns the rows of n that meet conds, with those conditions and all the
// filters in n moved as far down as they can go. It stops at a window, so that
// the clock sees every row. Conditions are tested in order, so an earlier one may
// guard a later one that can fail.
func (b *binder) push(n *Node, conds []*expr.Expr) *Node {
	var down []*expr.Expr
	switch op := n.Op.(type) {
	case *Filter:
		return b.push(n.In[0], slices.Concat(expr.Conjuncts(op.Cond), conds))
	case *Join:
		return b.pushJoin(n, op, conds)
	case *Union:
		down, conds = movable(conds, true, func(e *expr.Expr) bool { return !readsBounds(e) })
		for side := range n.In {
			n.In[side] = b.push(n.In[side], replaceAll(down, op.Cols, op.Inputs[side]))
		}
		return filter(n, expr.And(conds...))
	case *Compute:
		down, conds = movable(conds, true, func(e *expr.Expr) bool { return op.use == nil && n.In[0].provides(e) })
	case *Unnest:
		down, conds = movable(conds, false, n.In[0].provides)
	case *Aggregate:
		down, conds = movable(conds, !op.Expands(), func(e *expr.Expr) bool {
			return len(op.Totals) == 0 && !readsBounds(e) && len(among(op.Keys, []*expr.Expr{e})) == len(columnsOf(e))
		})
	}
	for i, in := range n.In {
		n.In[i] = b.push(in, down)
	}
	return filter(newNode(n.Op, n.In...), expr.And(conds...))
}

// movable splits conds into those that pass a test and may move, and the rest.
// sameRows says that the move shows a condition no row that it would not have seen.
func movable(conds []*expr.Expr, sameRows bool, test func(*expr.Expr) bool) (moved, rest []*expr.Expr) {
	for _, cond := range conds {
		if test(cond) && (!expr.CanFail(cond) || sameRows && len(rest) == 0) {
			moved = append(moved, cond)
		} else {
			rest = append(rest, cond)
		}
	}
	return moved, rest
}

// replace returns e with each of parts replaced by the expression at its position in by.
func replace(e *expr.Expr, parts, by []*expr.Expr) *expr.Expr {
	return expr.Rewrite(e, func(e *expr.Expr) *expr.Expr {
		if at := slices.Index(parts, e); at >= 0 {
			return by[at]
		}
		return nil
	})
}

func replaceAll(exprs, parts, by []*expr.Expr) []*expr.Expr {
	out := make([]*expr.Expr, len(exprs))
	for i, e := range exprs {
		out[i] = replace(e, parts, by)
	}
	return out
}

func (b *binder) pushJoin(n *Node, j *Join, conds []*expr.Expr) *Node {
	if known, rest := j.settleMark(conds); known != nil {
		return newNode(&Compute{Defs: []Def{*known}}, b.pushJoin(n, j, replaceAll(rest, []Col{known.Col}, []*expr.Expr{known.Expr})))
	}
	on := expr.Conjuncts(j.Cond)
	if j.isInner() {
		on, conds = slices.Concat(on, conds), nil
		reorder(n, on)
	}
	for side, in := range n.In {
		fate, other := j.Sides[side].Fate, j.Sides[1-side].Fate
		fitting := func(e *expr.Expr) bool { return fits(in, e) }
		var early, late []*expr.Expr
		if !fate.Shows(false) {
			early, on = movable(on, false, fitting)
		}
		if j.gives(side) && other == Dropped && (j.AsOf == nil || side == 0) {
			late, conds = movable(conds, fate.Shows(false) && (j.Pairs || fate == Marked), fitting)
		}
		n.In[side] = b.push(in, slices.Concat(early, late))
	}
	b.findKeys(n, j, on)
	if !j.Pairs && j.Cond == nil && j.bounds[0] == nil && len(j.Sides[1].Keys) > 0 { // only the keys of the right side matter
		n.In[1] = distinct(n.In[1], columnsOf(j.Sides[1].Keys...))
	}
	if j.AsOf == nil && isTable(n.In[0]) && !isTable(n.In[1]) {
		j.swap(n)
	}
	return filter(newNode(j, n.In...), expr.And(conds...))
}

// settleMark turns a mark join into a semi or an anti join, if one of conds keeps
// only the rows with one mark. It returns that mark, or nil, and the other conditions.
func (j *Join) settleMark(conds []*expr.Expr) (*Def, []*expr.Expr) {
	at := slices.IndexFunc(conds, func(e *expr.Expr) bool { return e == j.Mark || isCall(e, "not") && e.Args[0] == j.Mark })
	if at < 0 {
		return nil, conds
	}
	known := &Def{j.Mark, boolean(conds[at] == j.Mark)}
	if j.Sides[0].Fate = IfUnmatched; conds[at] == j.Mark {
		j.Sides[0].Fate = IfMatched
	}
	j.Mark = nil
	return known, slices.Delete(slices.Clone(conds), at, at+1)
}

// reorder rearranges a list of sources with commas between them, so that each is
// joined to those before it by an equality wherever that can be done.
func reorder(n *Node, conds []*expr.Expr) {
	var sources []*Node
	var joins []*Join
	var list func(n *Node)
	list = func(n *Node) {
		j, ok := n.Op.(*Join)
		if !ok || !j.isInner() || j.Cond != nil {
			sources = append(sources, n)
			return
		}
		joins = append(joins, j)
		list(n.In[0])
		list(n.In[1])
	}
	list(n.In[0])
	list(n.In[1])
	left, sources := sources[0], sources[1:]
	for _, j := range joins {
		next := max(0, slices.IndexFunc(sources, func(source *Node) bool {
			return slices.ContainsFunc(conds, func(cond *expr.Expr) (linked bool) {
				if args, _ := equality(cond); args != nil {
					_, _, linked = across([]*Node{left, source}, args[0], args[1])
				}
				return linked
			})
		}))
		j.lateness = n.Op.(*Join).lateness
		left = newNode(j, left, sources[next])
		sources = slices.Delete(sources, next, next+1)
	}
	n.In = []*Node{left, sources[0]}
}
