package plan

import (
	"slices"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/expr"
)

// arrange puts in n's place the cheapest plan that gives the rows their order.
func (o *Over) arrange(a arranger, n *Node) (Flow, error) {
	in := &n.In[0]
	arrived := o.arrived(*in)
	o.strict = o.strict || slices.ContainsFunc(o.Parts, (*Partition).trustsClock)
	out, err := o.stream(a, n, func(out *Node) *Node {
		a.warnGrowth(out, slices.ContainsFunc(o.Calls(), (*Analytic).grows))
		o.tryRunning(out, !a.Standing)
		return o.trim(a.binder, out)
	})
	switch flow := (*in).Flow; {
	case err != nil:
		return flow, err
	case out != nil:
	case o.most > 0 && o.most <= maxTop && len(o.Keys) > 0:
		out = o.top(a, *in)
	default:
		a.warnGrowth(n, flow.Mode == Appends && flow.Domain == nil)
		adapt(in, Snapshots)
		o.Whole = len(o.Keys) == 0 && !a.Standing && !slices.ContainsFunc(o.Calls(), func(c *Analytic) bool { return !c.isWhole() })
		out = o.trim(a.binder, o.sorted(*in, arrived && flow.Mode == Appends))
	}
	*n, o.stamp, o.record = *out, nil, nil
	return n.Flow, nil
}

// stream arranges the input of n, whose operation takes its rows as o says. If they can be
// taken as a stream, it returns what finish makes of the node that does so, and otherwise nil.
func (o *Over) stream(a arranger, n *Node, finish func(*Node) *Node) (*Node, error) {
	in := &n.In[0]
	arrived, timed := o.arrived(*in), o.timed(*in)
	direct, inner := directStream(*in)

	// Rows leave a Reorder when the clock says, so that is where refreshes belong.
	below, paced := a, false
	if timed && direct {
		n.Walk(func(n *Node) { paced = paced || a.pace != AtEnd && (isLive(n) || n == a.driver) })
		if below.pace = AtEnd; inner != nil {
			inner.strict, o.stamp = o.strict, nil
		}
	}
	flow, err := below.node(in, Snapshots)
	if err != nil || flow.Mode != Appends || flow.Domain != nil || !o.streams() {
		return nil, err
	}
	inherits := !arrived && o.stamp != nil && (flow.Live || o.most == 0) && neverLate(*in, o.Keys[0])
	if inherits {
		timed, o.stamp = true, nil
	} else if !arrived && !timed {
		return nil, nil
	}
	if o.Feed = Arrived; timed {
		*in = o.reorder(*in)
	}
	out := finish(above(*in, n.Op, flow))
	if paced || timed && !flow.Once {
		flow.Once = false
		out = above(out, &Refresh{Pace: a.pace}, flow)
	}
	return out, nil
}

// tryRunning makes the streaming Over at n Running, if all its calls allow. A standing query
// leaves peers to the general operator, since that is the state which its checkpoints hold.
func (o *Over) tryRunning(n *Node, peers bool) {
	if o.Running = !slices.ContainsFunc(o.Calls(), func(c *Analytic) bool { return !c.runs(o.Feed, peers) }); !o.Running {
		return
	}
	for _, c := range o.Calls() {
		c.Frame.From.Key, c.Frame.From.Limit, c.Frame.To.Key, c.Frame.To.Limit = nil, nil, nil, nil
	}
	if r, ok := n.In[0].Op.(*Reorder); ok {
		r.Eager = len(r.Keys) == 1 && r.Keys[0].Type.Kind == batch.Timestamp &&
			!slices.ContainsFunc(o.Calls(), func(c *Analytic) bool { return c.Frame.To.Kind == ByPeers })
	}
}

func isLive(n *Node) bool { return anyScan(n, func(s *Scan) bool { return s.Live }) }

func (o *Over) streams() bool {
	return !slices.ContainsFunc(o.Calls(), func(c *Analytic) bool { return !c.streams() })
}

// prompt reports whether each row is answered without waiting for a later one.
func (o *Over) prompt() bool {
	return !slices.ContainsFunc(o.Calls(), func(c *Analytic) bool {
		to := c.Frame.To
		return c.Kind > DenseRank && (to.Kind == Unbounded || to.Rows > 0 || to.Ahead)
	})
}

// arrived reports whether the ordering is that in which the rows of in come.
func (o *Over) arrived(in *Node) bool {
	return len(o.Keys) == 0 || !o.Orders[0].Desc && isRowNumber(in, o.Keys[0])
}

// timed reports whether the rows of in can be given their order by a clock, should they only be appended.
func (o *Over) timed(in *Node) bool {
	live := isLive(in)
	if o.stamp == nil || !o.streams() || o.arrived(in) || live && !o.eventual || !live && o.most > 0 {
		return false
	}
	if direct, inner := directStream(in); direct {
		return inner == nil || inner.Keys[0] == o.Keys[0] && o.Keys[0].Type.Kind == batch.Timestamp
	}
	in.Walk(func(n *Node) { // it would hold rows back until they were late
		switch n.Op.(type) {
		case *Over, *Match:
			live = false
		}
	})
	return live
}

// directStream reports whether n gives the rows of one source without holding any
// back, except that inner, unless nil, has put them in time order.
func directStream(n *Node) (direct bool, inner *Over) {
	for ; scanBelow(n) == nil; n = n.In[0] {
		switch op := n.Op.(type) {
		case *Compute, *Filter:
		case *Over:
			if !op.prompt() || !op.arrived(n.In[0]) {
				direct, _ = directStream(n.In[0])
				return direct && op.prompt() && op.timed(n.In[0]), op
			}
		default:
			return false, nil
		}
	}
	return !isSigned(n), nil
}

// isRowNumber reports whether col numbers the rows of n as they came, each once.
func isRowNumber(n *Node, col Col) bool {
	for {
		switch op := n.Op.(type) {
		case *Scan:
			at := slices.Index(op.Cols, col)
			return at >= 0 && op.Fields[at] == RowNumber
		case *Compute, *Filter:
		case *Over:
			if len(op.Keys) > 0 || !op.prompt() {
				return false
			}
		default:
			return false
		}
		n = n.In[0]
	}
}

// reorder returns the rows of a stream in the order of their times. With no
// stamp, they have their clock already from what is beneath.
func (o *Over) reorder(in *Node) *Node {
	r := &Reorder{Ordering: o.Ordering, Time: o.Keys[0], Source: o.source}
	if o.stamp != nil {
		if r.Time, o.stamp.Clock = o.stamp.Time, FileClock; in.Flow.Live {
			o.stamp.Clock, r.Record, r.Strict = LiveClock, o.record, o.strict
			r.Endless = anyScan(in, func(s *Scan) bool { return s.Endless })
		}
		in = above(in, o.stamp, in.Flow)
	}
	o.Feed, o.Time = Timed, r.Time
	return above(in, r, in.Flow)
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
