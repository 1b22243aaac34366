package plan

import (
	"slices"
	"sync/atomic"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/expr"
	"github.com/riffledb/riffle/internal/sql"
	"github.com/riffledb/riffle/internal/window"
)

// window binds brackets after a relation.
func (b *binder) window(s *sql.Window, in *relation, table string) (*relation, error) {
	w := &Window{Text: sql.Format(s), Domain: b.domain, Source: in.name, syntax: s}
	b.windows++
	if err := b.joinDomain(w); err != nil {
		return nil, err
	}
	if err := b.shape(w); err != nil {
		return nil, err
	}
	c := context{binder: b, from: in, clause: "a window"}
	var err error
	if w.perExprs, err = c.exprs(s.Per); err != nil {
		return nil, err
	}
	// The bounds of an inner window become data, as its refreshes become a stream.
	node, cols := b.computeItems(in.node, in.items)
	out := &relation{items: slices.Clone(in.items), windows: []namedWindow{{table, w, true}}, stream: stream{name: in.name, lateness: in.lateness}}
	for i, col := range cols {
		out.items[i].expr = col
	}
	if node, cols = b.compute(node, slices.Concat(w.perExprs, []*expr.Expr{b.recordOf(in, out)})...); in.skips {
		w.Record = cols[len(s.Per)]
	}
	w.Per = cols[:len(s.Per)]

	var byTime *Stamp
	if !w.Domain.ByRows || s.On != nil || s.From != nil || s.Size != nil && s.Size.Rows == 0 {
		if byTime, node, err = b.stampTime(s.On, s, in, node); err != nil {
			return nil, err
		}
		w.time = byTime.Time
	}
	if w.Domain.ByRows {
		node = b.numberRows(w, node, byTime)
	} else {
		byTime.Window, w.At, node = w, w.time, newNode(byTime, node)
		if len(in.windows) > 0 && w.takesRetractions() {
			in.windows[0].Domain.allowRevisions(node)
		}
	}
	boundType := w.At.Type
	if w.Keep != nil && w.time != nil {
		boundType = w.time.Type
	}
	w.bounds = [2]*expr.Expr{expr.Var("window_start", boundType, &w.Bounds.Start), expr.Var("window_end", boundType, &w.Bounds.End)}
	out.node = newNode(w, node)
	return out, nil
}

// recordOf returns what shows a row of in whole, if it is set aside.
func (b *binder) recordOf(in, out *relation) *expr.Expr {
	if in.record != nil && in.node.provides(in.record) {
		return in.record
	}
	var names []string
	var values []*expr.Expr
	for _, it := range out.visible() {
		names, values = append(names, it.name), append(values, it.expr)
	}
	if len(values) == 0 {
		return expr.String("")
	}
	return expr.Row(names, values)
}

// numberRows numbers the rows for a window whose axis is rows. byTime, unless nil,
// says how to compute the time that it needs as well.
func (b *binder) numberRows(w *Window, node *Node, byTime *Stamp) *Node {
	s := &Stamp{Time: b.column("row number", batch.Int.Type()), Clock: RowClock, Window: w}
	if scan := unfilteredScan(node); scan != nil {
		s.Expr = scan.column(RowNumber)
	}
	w.At, node = s.Time, newNode(s, node)
	if byTime == nil {
		return node
	}
	node = newNode(&Compute{Defs: []Def{{byTime.Time, byTime.Expr}}}, node)
	if w.Keep == nil { // SINCE or FROM a time
		at := func(t int64) *expr.Expr { return expr.Const(byTime.Time.Type, t) }
		within := b.call("and", b.call(">=", w.time, at(w.Shape.Since)), b.call("<", w.time, at(w.Shape.Until)))
		node = filter(node, b.call("coalesce", within, boolean(true))) // a row with no time goes on, to be reported
		w.Shape.Since, w.Shape.Until = 0, window.Never
	}
	return node
}

// unfilteredScan returns the scan whose rows n gives one for one, or nil.
func unfilteredScan(n *Node) *Scan {
	for {
		switch op := n.Op.(type) {
		case *Scan:
			return op
		case *Compute, *Sign:
			n = n.In[0]
		default:
			return nil
		}
	}
}

// stampTime returns a Stamp for the event time of in, which is on or else the
// default, and node with whatever that reads.
func (b *binder) stampTime(on sql.Expr, at sql.Node, in *relation, node *Node) (*Stamp, *Node, error) {
	var e *expr.Expr
	var err error
	if on != nil {
		at = on
		e, err = context{binder: b, from: in, clause: "a window"}.expr(on)
	} else {
		e, err = b.defaultTime(at, in)
	}
	if err != nil {
		return nil, nil, err
	}
	s := &Stamp{Time: b.column("time", batch.Timestamp.Type()), Lateness: in.lateness}
	if e.Op == expr.OpVar && e.Name == "window_end" && e.Type.Kind == batch.Timestamp && in.windows[0].timedByEnd() {
		s.Clock = InnerClock
	} else if w, lag := b.behindRefresh(e, in); w != nil {
		s.Clock, s.Inner, s.Lag = InnerClock, w.Domain, lag
	}
	if e == in.arrival {
		s.Lateness = 0 // it cannot be out of order
	}
	if readsBounds(e) {
		var cols []Col
		node, cols = b.compute(node, e)
		e = cols[0]
	}
	if expr.MayBeEpoch(e.Type.Kind) {
		s.Unit = new(atomic.Int64)
	}
	s.Expr, err = expr.EventTime(b.Env, e, s.Unit)
	return s, node, bindError(at, nil, err)
}

// behindRefresh returns the window of in, if a time is one of its bounds give or take a
// fixed length, and the most by which that time is before the refresh.
func (b *binder) behindRefresh(time *expr.Expr, in *relation) (_ *Window, lag int64) {
	bound, shift := b.unshifted(time)
	for _, w := range in.windows {
		if !w.timedByEnd() || w.Domain.every() == nil || w.Keep != nil || w.Gap > 0 {
			continue
		}
		length := w.Shape.Size
		if w.Shape.Kind == window.Tumbling {
			length = lengthOf(w.Domain.every())
		}
		switch {
		case bound == w.bounds[1]:
			return w.Window, -shift
		case bound == w.bounds[0] && w.Shape.Kind != window.Landmark && length.Units > 0 && length.Days+length.Months == 0:
			return w.Window, length.Units - shift
		}
	}
	return nil, 0
}

// refreshes binds a subquery with windows as the stream of the rows of all its refreshes,
// each at its window_end. What has been sent stands, so late rows revise nothing.
func (b *binder) refreshes(s sql.Source, outer *context) (*relation, error) {
	around, d := b.domain, &Domain{at: s, nested: true}
	b.domain = d
	in, err := b.from(s, outer)
	if b.domain = around; err != nil {
		return nil, err
	}
	if err := b.closeDomain(d, EachRow, false, false); err != nil {
		return nil, err
	}
	in.node.Walk(func(n *Node) {
		if w, ok := n.Op.(*Window); ok {
			w.Domain.Revise = ReviseNone
		}
	})
	w := in.windows[0]
	out := &relation{items: slices.Clone(in.items), stream: stream{name: in.name, lateness: in.lateness, skips: in.skips}}
	for _, name := range []string{"window_start", "window_end"} {
		if len(find(out.items, "", name)) == 0 {
			out.items = append(out.items, item{table: w.table, name: name, expr: in.bound("", name, false), hidden: true})
		}
	}
	node, cols := b.computeItems(in.node, append(slices.Clone(out.items), item{expr: w.bounds[1]}))
	for i := range out.items {
		out.items[i].expr = cols[i]
	}
	out.node = newNode(&Stamp{Time: b.column("time", batch.Timestamp.Type()), Expr: cols[len(out.items)], Clock: InnerClock, Inner: d, OfRefreshes: true}, node)
	return out, nil
}

// timedByEnd reports whether window_end is where the refresh is on the schedule.
func (w *Window) timedByEnd() bool { return !w.Domain.ByRows && w.Shape.Until == window.Never }

func (b *binder) defaultTime(at sql.Node, in *relation) (*expr.Expr, error) {
	if len(in.windows) > 0 && in.windows[0].bounds[1].Type.Kind == batch.Timestamp {
		return in.windows[0].bounds[1], nil
	}
	if in.time != nil && in.node.provides(in.time) {
		return in.time, nil
	}
	of := func(kind batch.Kind) []item {
		return slices.DeleteFunc(in.visible(), func(it item) bool { return it.expr.Type.Kind != kind })
	}
	candidates := of(batch.Timestamp)
	if len(candidates) == 0 {
		candidates = of(batch.Date)
		if times := of(batch.Time); len(candidates) == 1 && len(times) == 1 {
			return b.call("+", candidates[0].expr, times[0].expr), nil
		}
	}
	name := in.name
	if !slices.ContainsFunc(in.items, func(it item) bool { return it.expr == in.arrival }) {
		name = "the query before this window" // its columns are not those of its source
	}
	switch {
	case len(candidates) == 1:
		return candidates[0].expr, nil
	case len(candidates) > 1:
		return nil, sql.Errorf(at, "the time of %s could be any of %s", name, someNames(candidates)).
			Hintf("choose one, as in [... ON %s]", sql.QuoteName(candidates[0].name))
	case in.arrival != nil && in.node.provides(in.arrival) && anyScan(in.node, func(s *Scan) bool { return s.Live || s.Source.Info().Logged }):
		return in.arrival, nil
	case len(of(batch.Null)) == len(in.visible()): // a header with no rows under it
		return expr.Const(batch.Timestamp.Type(), nil), nil
	}
	return nil, sql.Errorf(at, "%s has no timestamp column", name).
		Hintf("give the time with [... ON expression], which may be an epoch number, or count ROWS; the columns are %s", someNames(in.visible()))
}

// shape sets all of a window's geometry but its schedule.
func (b *binder) shape(w *Window) (err error) {
	s, byRows := w.syntax, w.Domain.ByRows
	w.Shape = window.Shape{Kind: window.Landmark, Size: lengthOf(s.Size), Since: window.Dawn, Until: window.Never}
	if w.Shape.Since, err = b.instant(s.From, window.Dawn); err != nil {
		return err
	}
	if w.Shape.Until, err = b.instant(s.To, window.Never); err != nil {
		return err
	}
	if w.Shape.Since >= w.Shape.Until {
		return sql.Errorf(s.To, "the period ends before it starts")
	}
	switch s.Kind {
	case sql.Tumbling:
		w.Shape.Kind = window.Tumbling
	case sql.Sliding:
		w.Shape.Kind = window.Sliding
	case sql.Session:
		if s.Size.Rows+s.Size.Months > 0 {
			return sql.Errorf(s.Size, "the gap of a session is a fixed length of time")
		}
		w.Gap = s.Size.Micros + s.Size.Days*batch.Day
		return nil
	}
	sizeInRows := s.Size != nil && s.Size.Rows > 0
	switch {
	case len(s.Per) > 0 && !sizeInRows:
		return sql.Errorf(s.Per[0], "PER goes with a number of ROWS").Hintf("a time window is the same for every key: use GROUP BY")
	case sizeInRows && !byRows && s.Kind == sql.Landmark:
		return sql.Errorf(s.Size, "SINCE EACH with ROWS needs an EVERY in ROWS")
	case sizeInRows && (!byRows || len(s.Per) > 0):
		w.Keep = &Keep{Rows: s.Size.Rows}
	case s.Size != nil && !sizeInRows && byRows:
		w.Keep = &Keep{Span: w.Shape}
		w.Keep.Span.Schedule = window.Schedule{Every: window.Grid{Length: window.Length{Units: 1}, Zone: b.Env.Zone}, From: window.Dawn, To: window.Never}
	case byRows && s.On != nil && s.From == nil:
		return sql.Errorf(s.On, "a window of ROWS follows the order of arrival, so it has no use for ON").
			Hintf("sort the rows in a subquery, or give a length of time")
	}
	if w.Keep != nil {
		w.Shape.Kind, w.Shape.Size = window.Tumbling, window.Length{}
	}
	if byRows && s.From == nil {
		w.Shape.Since = 0
	}
	return nil
}

func lengthOf(l *sql.Length) window.Length {
	if l == nil {
		return window.Length{}
	}
	return window.Length{Units: l.Rows + l.Micros, Days: l.Days, Months: l.Months, Weeks: l.Weeks}
}

func (b *binder) instant(l *sql.Literal, otherwise int64) (int64, error) {
	if l == nil {
		return otherwise, nil
	}
	e, err := expr.Coerce(b.Env, expr.String(l.Text), batch.Timestamp.Type())
	if err != nil || e.Op != expr.OpConst {
		return 0, sql.Errorf(l, "this is not a date or a timestamp").Hintf("write it as '2007-09-01' or '2007-09-01 12:30:00'")
	}
	return e.Value.(int64), nil
}
