package plan

import (
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/expr"
	"github.com/riffledb/riffle/internal/sql"
)

// farthest is more rows than any key has, and can safely be added to a position or a time.
const farthest = 1 << 60

// specification returns what OVER says once the named one that it builds on,
// among the first n of the WINDOW clause, is written out.
func (k *block) specification(o *sql.Over, n int) (*sql.Over, error) {
	if o.Base.Name == "" {
		return o, nil
	}
	var names []string
	for i, w := range k.syntax.Windows[:n] {
		if names = append(names, w.Name.Name); !strings.EqualFold(w.Name.Name, o.Base.Name) {
			continue
		}
		base, err := k.specification(w.Over, i)
		switch {
		case err != nil:
			return nil, err
		case len(o.PartitionBy) > 0 && len(base.PartitionBy) > 0, len(o.OrderBy) > 0 && len(base.OrderBy) > 0, o.Frame != nil && base.Frame != nil:
			return nil, sql.Errorf(o, "this repeats a clause that %s has already", w.Name.Name)
		}
		whole := &sql.Over{Span: o.Span, PartitionBy: slices.Concat(base.PartitionBy, o.PartitionBy), OrderBy: slices.Concat(base.OrderBy, o.OrderBy), Frame: o.Frame}
		if whole.Frame == nil {
			whole.Frame = base.Frame
		}
		return whole, nil
	}
	return nil, sql.Errorf(o.Base, "there is no WINDOW %s", o.Base.Name).
		Hintf("name one with WINDOW %s AS (...), before QUALIFY and ORDER BY", sql.QuoteName(o.Base.Name)).Suggest(o.Base.Name, names)
}

// frame binds a frame, which may be nil, of rows in the given order.
func (c context) frame(s *sql.Frame, by Ordering) (f Frame, err error) {
	if s == nil {
		s = &sql.Frame{To: sql.Bound{Kind: sql.CurrentRow}}
	}
	var wavers [2]bool
	if f.From, wavers[0], err = c.edge(s, s.From, by); err != nil {
		return f, err
	}
	if f.To, wavers[1], err = c.edge(s, s.To, by); err != nil {
		return f, err
	}
	if f.Wavers = wavers[0] || wavers[1]; f.Wavers {
		f.Keep = f.From
	}
	if wavers[0] { // by less than a day, and an hour for summer time
		f.Keep.Limit = c.call(towards(by.Orders[0], false), f.From.Limit, expr.Const(batch.Interval.Type(), batch.Period{Days: 2}))
	}
	return f, nil
}

// towards returns the operator that moves a key ahead in its order, or back.
func towards(order batch.Order, ahead bool) string {
	if ahead != order.Desc {
		return "+"
	}
	return "-"
}

// edge binds one end of a frame, and reports whether it can move back as the key moves on.
func (c context) edge(f *sql.Frame, s sql.Bound, by Ordering) (e FrameEdge, wavers bool, err error) {
	switch {
	case s.Kind == sql.UnboundedPreceding || s.Kind == sql.UnboundedFollowing:
		return e, false, nil
	case f.Rows:
		if e.Rows, err = c.count(s.Offset, "the offset of a frame", -1); s.Kind == sql.CurrentRow {
			e.Rows = 0
		} else if err == nil && e.Rows < 0 {
			err = sql.Errorf(s.Offset, "the offset of a frame cannot be NULL")
		}
		if e.Kind, e.Rows = ByRows, min(e.Rows, farthest); s.Kind == sql.Preceding {
			e.Rows = -e.Rows
		}
		return e, false, err
	case s.Kind != sql.CurrentRow:
		return c.valueEdge(f, s, by)
	case len(by.Keys) > 0: // with no order, all the rows tie
		e.Kind = ByPeers
	}
	return e, false, nil
}

func (c context) valueEdge(f *sql.Frame, s sql.Bound, by Ordering) (e FrameEdge, wavers bool, err error) {
	if len(by.Keys) != 1 {
		return e, false, sql.Errorf(f, "RANGE with an offset needs an ORDER BY of one key").Hintf("count ROWS instead")
	}
	key := by.Keys[0]
	offset, err := c.size(s.Offset, "the offset of a frame")
	if err != nil {
		return e, false, err
	}
	kind := key.Type.Kind
	if offset.Type.Kind == batch.Text && !kind.Numeric() {
		if offset, err = expr.Coerce(c.Env, offset, batch.Interval.Type()); err != nil {
			return e, false, sql.Errorf(s.Offset, "%v", err)
		}
	}
	period, isPeriod := offset.Value.(batch.Period)
	switch number := offset.Type.Kind.Numeric(); {
	case kind == batch.Null: // a source with no rows
		return FrameEdge{Kind: ByPeers}, false, nil
	case !isSize(offset.Value):
		return e, false, sql.Errorf(s.Offset, "the offset of a frame must be a number or an interval, 0 or more")
	case kind == batch.Time && isPeriod: // as a length, which does not wrap at midnight
		key, offset = c.call("*", c.call("epoch", key), integer(batch.Second)), integer(period.Length())
		key = c.call("round", key)
	case kind.Numeric() && number, kind == batch.Date && offset.Type.Kind == batch.Int:
	case isPeriod && (kind == batch.Timestamp || kind == batch.Date || kind == batch.Interval):
		wavers = kind != batch.Interval && (period.Months > 0 || period.Days > 0 && c.Env.Zone != time.UTC)
	default:
		return e, false, sql.Errorf(s.Offset, "RANGE cannot measure a key of type %s with an offset of type %s", key.Type, offset.Type).
			Hintf("use a number for numbers and an INTERVAL for times, or count ROWS")
	}
	e.Kind, e.Ahead = ByValue, s.Kind == sql.Following
	limit, err := expr.Bind(c.Env, towards(by.Orders[0], e.Ahead), key, offset)
	if err != nil {
		return e, false, sql.Errorf(s.Offset, "%v", err)
	}
	pair, err := expr.Unify(c.Env, key, limit)
	if err != nil {
		return e, false, sql.Errorf(s.Offset, "%v", err)
	}
	if e.Key, e.Limit = pair[0], pair[1]; kind == batch.Timestamp && period.Length() < farthest {
		if e.Reach = period.Length() + 1; wavers {
			e.Reach += period.Months*batch.Day + 2*batch.Hour
		}
	}
	return e, wavers, nil
}

// isSize reports whether a constant is a finite number or an interval, and not negative.
func isSize(value any) bool {
	switch x := value.(type) {
	case int64:
		return x >= 0
	case float64:
		return x >= 0 && x-x == 0
	case batch.Period:
		return min(x.Months, x.Days, x.Micros) >= 0
	}
	return false
}

// clock lets o stream, if its first key is a time. in is the rows that it reads.
func (c context) clock(o *Over, in *Node) {
	key, from := o.Keys[0], c.from
	declared := from.time != nil && expr.Equal(key, from.time)
	if c.block != nil && c.block.groups() || len(from.windows) > 0 || key.Type.Kind != batch.Timestamp && (!declared || !key.Type.Kind.Numeric()) {
		return
	}
	o.stamp = &Stamp{Time: c.column("time", batch.Timestamp.Type()), Lateness: from.lateness}
	if key.Type.Kind.Numeric() {
		o.stamp.Unit = new(atomic.Int64)
	}
	if key == from.arrival {
		o.stamp.Lateness = 0
	}
	o.eventual = declared || key == from.arrival || from.time == nil && !isRounded(key, in)
	o.record, o.source = c.recordOf(from, from), from.name
}

// isRounded reports whether a time over the rows of n is one that stands still
// for long, so that the clock would run ahead of it.
func isRounded(e *expr.Expr, n *Node) bool {
	rounded := len(columnsOf(e)) == 0
	expr.Walk(e, func(e *expr.Expr) {
		rounded = rounded || e.Op == expr.OpCall && (e.Name == "date_trunc" || e.Name == "time_bucket")
	})
	n.Walk(func(n *Node) {
		if c, ok := n.Op.(*Compute); ok && c.Expr(e) != e {
			rounded = rounded || isRounded(c.Expr(e), n.In[0])
		}
	})
	return rounded
}
