package plan

import (
	"slices"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/expr"
)

// arrange puts in n's place the cheapest plan that gives the rows their order.
func (o *Over) arrange(a arranger, n *Node) (Flow, error) {
	in := &n.In[0]
	live := anyScan(n, func(s *Scan) bool { return s.Live })
	streams := !slices.ContainsFunc(o.Calls(), func(c *Analytic) bool { return !c.streams() })
	arrived := len(o.Keys) == 0 || !o.Orders[0].Desc && isRowNumber(*in, o.Keys[0])
	timed := o.stamp != nil && !arrived && streams && (live && o.eventual || !live && o.most == 0 && scanBelow(*in) != nil)

	// Rows leave a Reorder when the clock says, so that is where refreshes belong.
	below, paced := a, false
	if timed && scanBelow(*in) != nil && !isSigned(*in) {
		(*in).Walk(func(n *Node) { paced = paced || a.pace != AtEnd && (live || n == a.driver) })
		below.pace = AtEnd
	}
	flow, err := below.node(in, Snapshots)
	if err != nil {
		return flow, err
	}
	var out *Node
	switch appends := flow.Mode == Appends && flow.Domain == nil; {
	case appends && streams && (arrived || timed):
		if o.Feed = Arrived; timed {
			*in = o.reorder(*in)
		}
		out = above(*in, o, flow)
		a.warnGrowth(out, slices.ContainsFunc(o.Calls(), (*Analytic).grows))
		if out = o.trim(a.binder, out); paced || timed && !flow.Once {
			flow.Once = false
			out = above(out, &Refresh{Pace: a.pace}, flow)
		}
	case o.most > 0 && o.most <= maxTop && len(o.Keys) > 0:
		out = o.top(a, *in)
	default:
		a.warnGrowth(n, appends)
		adapt(in, Snapshots)
		out = o.trim(a.binder, o.sorted(*in, arrived && flow.Mode == Appends))
	}
	*n = *out
	return n.Flow, nil
}

// isRowNumber reports whether col numbers the rows of n as they came, each once.
func isRowNumber(n *Node, col Col) bool {
	for {
		switch op := n.Op.(type) {
		case *Scan:
			at := slices.Index(op.Cols, col)
			return at >= 0 && op.Fields[at] == RowNumber
		case *Compute, *Filter:
			n = n.In[0]
		default:
			return false
		}
	}
}

// reorder returns the rows of a stream in the order of their times.
func (o *Over) reorder(in *Node) *Node {
	o.Feed, o.Time = Timed, o.stamp.Time
	r := &Reorder{Ordering: o.Ordering, Time: o.Time, Source: o.source}
	if in.Flow.Live {
		r.Record, r.Endless = o.record, anyScan(in, func(s *Scan) bool { return s.Endless })
		r.Strict = slices.ContainsFunc(o.Parts, func(p *Partition) bool {
			_, forgets := p.Remembers()
			return forgets || p.Waits() > 0
		})
	}
	if o.stamp.Clock = FileClock; in.Flow.Live {
		o.stamp.Clock = LiveClock
	}
	return above(above(in, o.stamp, in.Flow), r, in.Flow)
}

// sorted returns a plan that computes the calls anew at each refresh of in.
// inOrder says that its rows need no sorting.
func (o *Over) sorted(in *Node, inOrder bool) *Node {
	if len(o.Keys) == 0 || inOrder {
		o.Feed = Arrived
		return above(in, o, in.Flow)
	}
	total := scanBelow(in) == nil
	for _, p := range o.Parts {
		by := Ordering{slices.Concat(p.Keys, o.Keys), slices.Concat(make([]batch.Order, len(p.Keys)), o.Orders)}
		in = above(in, &Sort{Ordering: by, Top: NoLimit, Total: total}, in.Flow)
		in = above(in, &Over{Ordering: o.Ordering, Parts: []*Partition{p}, Feed: Sorted}, in.Flow)
	}
	return in
}

// trim drops the rows of n that rank too low, if any do.
func (o *Over) trim(b *binder, n *Node) *Node {
	if o.most == 0 {
		return n
	}
	return above(n, &Filter{Cond: b.call("<=", o.Calls()[0].Result, integer(o.most))}, n.Flow)
}

// top returns a plan that keeps only the rows that rank high enough.
func (o *Over) top(a arranger, in *Node) *Node {
	call := o.Calls()[0]
	t := &Top{Ordering: o.without(nil), By: o.Parts[0].Keys, Count: o.most, Ties: call.Kind == Rank, Rank: call.Result}
	t.Total = !t.Ties && scanBelow(in) == nil
	if in.Flow.Mode == Changes {
		adapt(&in, Snapshots)
	}
	flow := in.Flow.whole()
	if in.Flow.Mode == Appends && !flow.Once && a.prefer == Changes {
		flow.Mode = Changes
	}
	out := above(in, t, flow)
	a.warnGrowth(out, in.Flow.Mode == Appends && flow.Domain == nil && len(t.By) > 0)
	return out
}

// limitRanks hands each bound that a filter at n puts on a rank to the Over that
// computes it, where nothing else depends on the rows that it drops.
func limitRanks(n *Node) *Node {
	f, ok := n.Op.(*Filter)
	if !ok {
		return n
	}
	below := n.In[0]
	for isPlain(below.Op) {
		below = below.In[0]
	}
	o, ok := below.Op.(*Over)
	if !ok || len(o.Calls()) > 1 || o.Calls()[0].Kind > Rank {
		return n
	}
	rest := slices.DeleteFunc(expr.Conjuncts(f.Cond), func(cond *expr.Expr) bool {
		most, exactly := boundOn(o.Calls()[0].Result, cond)
		if most > 0 && (o.most == 0 || most < o.most) {
			o.most = most
		}
		return most > 0 && exactly
	})
	return filter(n.In[0], expr.And(rest...))
}

// isPlain reports whether an operation only computes or filters, so that a
// filter above it may as well be below.
func isPlain(op Op) bool {
	switch op.(type) {
	case *Compute, *Filter, *Sort:
		return true
	}
	return false
}

// boundOn returns the greatest rank that a condition lets through, or 0 if it
// cannot tell, and whether it lets all the others through as well.
func boundOn(rank Col, cond *expr.Expr) (most int64, exactly bool) {
	if cond.Op != expr.OpCall || len(cond.Args) != 2 {
		return 0, false
	}
	name, col, limit := cond.Name, cond.Args[0], cond.Args[1]
	if limit == rank {
		name, col, limit = map[string]string{">": "<", ">=": "<=", "=": "="}[name], limit, col
	}
	n, whole := limit.Value.(int64)
	switch {
	case col != rank || !whole || limit.Type.Kind != batch.Int || n < 1:
	case name == "<":
		return n - 1, true
	case name == "<=" || name == "=":
		return n, name == "<=" || n == 1
	}
	return 0, false
}
