package plan

import (
	gocontext "context"
	"math"
	"slices"
	"strings"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/expr"
	"github.com/riffledb/riffle/internal/sql"
)

func (j *Join) arrange(a arranger, n *Node) (Flow, error) {
	timely := readsBoundsBelow(n)
	switch streams := !isTable(n.In[0]) && !isTable(n.In[1]); {
	case readsBounds(j.Cond) || streams && hasWindow(n) && (timely || j.AsOf != nil):
		a.prefer = Snapshots
	case streams && !hasWindow(n):
		a.prefer = Changes
	}
	flow, err := a.pair(n, j.at)
	if err != nil {
		return flow, err
	}
	if flow, ok := j.lookUp(a, n); ok {
		return flow, nil
	}
	l, r := n.In[0].Flow, n.In[1].Flow
	switch {
	case j.AsOf != nil && isTable(n.In[0]) && changes(n) && !r.Once:
		return flow, errChangingAsOf(j.at)
	case j.canUseClocks(a.binder, n):
		j.useClocks(a, n)
		return flow, nil
	case flow.Domain != nil && j.needsSnapshots(n, timely):
		adapt(&n.In[0], Snapshots)
		j.useProbe(a, n)
		flow.Mode = Snapshots
		return flow, nil
	case !r.Once && j.AsOf != nil:
		return flow, sql.Errorf(j.at, "an ASOF join to a stream needs inputs that only grow, compared by a TIMESTAMP or a DATE").
			Hintf("give both sides a window, or convert epoch numbers with to_timestamp")
	case flow.Once && j.AsOf == nil && l.Mode == Appends && r.Mode == Appends && betterKept(n.In[0], n.In[1]):
		j.swap(n)
		l, r = r, l
	}
	if r.Once && (j.Sides[1].Fate == Dropped || l.Once && l.Mode == Appends) {
		j.useProbe(a, n)
		// The probe keeps one row of each key by itself. Checkpoints hold the state of both.
		if g, ok := n.In[1].Op.(*Aggregate); ok && g.Growing && j.AsksOnlyIfKeyExists() && !a.Standing {
			n.In[1] = n.In[1].In[0]
		}
		flow.Mode = l.Mode
		a.warnGrowth(n, r.Live)
		return flow, nil
	}
	j.Method, flow.Mode = Symmetric, max(adapt(&n.In[0], Changes).Mode, adapt(&n.In[1], Changes).Mode)
	if !flow.Once && slices.ContainsFunc(j.Sides[:], func(s JoinSide) bool { return s.Fate.Shows(false) }) {
		flow.Mode = Changes
	}
	a.warnGrowth(n, flow.Domain == nil && r.Live)
	return flow, nil
}

// needsSnapshots reports whether a join of windows is to be made anew at each refresh.
func (j *Join) needsSnapshots(n *Node, timely bool) bool {
	l, r := n.In[0].Flow, n.In[1].Flow
	switch {
	case readsBounds(j.Cond):
		return true
	case r.Once:
		return l.Mode == Snapshots
	}
	return timely || j.AsOf != nil || l.Mode == Snapshots && r.Mode == Snapshots
}

func (j *Join) useProbe(a arranger, n *Node) {
	adapt(&n.In[1], Snapshots)
	j.useBounds(a, n)
}

// useBounds lets a probe search by the bounds on time, if there are both.
func (j *Join) useBounds(a arranger, n *Node) {
	if j.bounds[0] == nil || j.bounds[1] == nil {
		return
	}
	for side, in := range n.In {
		node, cols := a.compute(in, j.bounds[side].time, j.bounds[1-side].until)
		node.Flow = in.Flow
		n.In[side], j.Sides[side].Time, j.Sides[side].Until = node, cols[0], cols[1]
	}
}

// canUseClocks reports whether the join can forget rows as time passes, and gains by it.
func (j *Join) canUseClocks(b *binder, n *Node) bool {
	timed := j.bounds[0].isTime() && j.bounds[1].isTime() || j.AsOf != nil && isTime(j.Sides[0].Time)
	if !timed || slices.ContainsFunc(n.In, func(in *Node) bool { return in.Flow.Mode != Appends || in.Flow.Domain != nil }) {
		return false
	}
	if n.In[1].Flow.Live {
		return true
	}
	for side, in := range n.In {
		if !in.Flow.Once || in.Flow.Live || clockOf(in, j.timeOf(b, side)) == EndClock {
			return false
		}
	}
	// A file's clock lags by about this many bytes of the sparser file, and the rows
	// of both are kept for that long. Keeping all of one may cost less.
	const lag = 64 << 20
	left, right := sizeOf(n.In[0]), sizeOf(n.In[1])
	kept := min(left, right)
	if j.AsOf != nil {
		kept = right
	}
	return math.IsInf(kept, 1) || kept > lag*max(left, right)/min(left, right)
}

// timeOf returns the time by which one side's clock runs.
func (j *Join) timeOf(b *binder, side int) *expr.Expr {
	if j.AsOf != nil {
		return b.timestamp(j.Sides[side].Time)
	}
	return j.bounds[side].time
}

func (j *Join) useClocks(a arranger, n *Node) {
	if j.Method, j.Zone = Symmetric, a.Env.Zone; j.AsOf != nil {
		j.Method = Sweep
	}
	for side, in := range n.In {
		s := &j.Sides[side]
		stamp := &Stamp{Time: a.column("time", batch.Timestamp.Type()), Expr: j.timeOf(a.binder, side), Lateness: j.lateness}
		stamp.Clock = clockOf(in, stamp.Expr)
		var until, record *expr.Expr
		if j.AsOf == nil {
			until = j.bounds[1-side].until
		}
		if j.AsOf == nil || side == 0 && !j.AsOf.Forward {
			s.clocked = stamp.Expr
		}
		if in.Flow.Live && !neverLate(in, stamp.Expr) {
			record = recordIn(in)
		}
		in.Walk(func(n *Node) {
			if scan, ok := n.Op.(*Scan); ok && s.Source == "" {
				s.Source = scan.Name
			}
		})
		node, cols := a.compute(stampBelowFilters(in, stamp), until, record)
		node.Flow = in.Flow
		n.In[side], s.Time, s.Until, s.Record = node, stamp.Time, cols[0], cols[1]
	}
}

// stampBelowFilters adds a Stamp to an arranged plan, as low as is safe, so that
// rows move the clock even if they are filtered out.
func stampBelowFilters(n *Node, s *Stamp) *Node {
	e, sinks := s.Expr, false
	switch op := n.Op.(type) {
	case *Compute:
		if def := op.Expr(e); !expr.CanFail(def) {
			e = def
		}
		sinks = op.use == nil && n.In[0].provides(e)
	case *Filter:
		sinks = !expr.CanFail(e)
	}
	if !sinks {
		return above(n, s, n.Flow)
	}
	s.Expr = e
	return above(stampBelowFilters(n.In[0], s), n.Op, n.Flow)
}

// recordIn returns what shows a row of n whole.
func recordIn(n *Node) *expr.Expr {
	if scan := scanBelow(n); scan != nil && n.provides(scan.column(Record)) {
		return scan.column(Record)
	}
	return expr.Row(nil, n.Cols)
}

// betterKept reports whether storing all of left costs clearly less than storing all of right.
func betterKept(left, right *Node) bool {
	if left.Flow.Live || right.Flow.Live {
		return !left.Flow.Live
	}
	stamped := false // the clock goes with the rows that probe
	left.Walk(func(n *Node) {
		if s, ok := n.Op.(*Stamp); ok && s.Window != nil {
			stamped = true
		}
	})
	const small = 1 << 20 // bytes; below this the order of rows as written is worth more
	size := sizeOf(right)
	return !stamped && size > small && sizeOf(left) < size/1.5
}

// sizeOf guesses the bytes of a table, and gives infinity if it cannot.
func sizeOf(n *Node) (size float64) {
	for _, in := range n.In {
		size += sizeOf(in)
	}
	switch op := n.Op.(type) {
	case *Scan:
		if op.Live { // beneath a materialized view; it can be scanned only once
			return math.Inf(1)
		}
		scan, err := op.Source.Scan(gocontext.Background(), nil)
		if err != nil { // it will be reported when the source is read
			return math.Inf(1)
		}
		defer scan.Close() //nolint:errcheck // nothing was read
		_, total := scan.Progress()
		switch {
		case total == 0:
			return math.Inf(1)
		case strings.HasPrefix(op.Name, "gen://"): // its progress is in rows
			return 200 * float64(total)
		}
		return float64(total)
	case *Filter:
		return size / 2
	case *Aggregate:
		if len(op.Keys) == 0 {
			return 0
		}
		return size / 10
	case *Limit:
		if op.Count != NoLimit {
			return min(size, 100*float64(op.Count))
		}
	}
	return size
}
