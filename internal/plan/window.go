package plan

import (
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/riffledb/riffle/internal/expr"
	"github.com/riffledb/riffle/internal/sql"
	"github.com/riffledb/riffle/internal/window"
)

// Window turns a stream into what it holds at each refresh. It lies above a
// Stamp, with only row-wise operations between them.
type Window struct {
	through
	Text   string
	Domain *Domain
	// At is each row's place on the domain's axis, which Shape cuts into panes.
	At    Col
	Shape window.Shape
	// Gap, if positive, makes it a session window for each value of Per.
	Gap int64
	Per []Col
	// Keep is set where rows leave by another measure than the axis. Shape then
	// only lets them in.
	Keep *Keep
	// Record, unless nil, shows a row that has to be set aside. Without it, such
	// a row is an error.
	Record Col
	// Source is what to call the stream in messages.
	Source string
	// Bounds are the variables behind window_start and window_end.
	Bounds struct{ Start, End int64 }

	syntax   *sql.Window
	bounds   [2]*expr.Expr
	time     Col
	perExprs []*expr.Expr // what Per is computed from
}

// Keep says which rows a window holds: the newest Rows of each value of Per, or
// else those whose Time is in the Span that ends with the newest.
type Keep struct {
	Rows int64
	Span window.Shape
}

// Time returns each row's time, or nil if the window has no use for it.
func (w *Window) Time() Col { return w.time }

// Disjoint reports whether no row is ever in two refreshes.
func (w *Window) Disjoint() bool { return w.Keep == nil && (w.Gap > 0 || w.Shape.Disjoint()) }

// String implements Op.
func (w *Window) String() string { return "Window " + w.Text }

// reads returns the columns that the window itself needs; some may be nil.
func (w *Window) reads() []Col { return slices.Concat([]Col{w.At, w.time, w.Record}, w.Per) }

// takesRetractions reports whether the window can read signed rows.
func (w *Window) takesRetractions() bool { return w.Keep == nil && w.Gap == 0 }

func (w *Window) needs(in []*Node, want []Col) [][]Col {
	return [][]Col{among(in[0].Cols, want, w.reads())}
}

// overlap is how many panes a window must span for changes to be less work than
// snapshots, since a change is sent twice and costs more to apply.
const overlap = 4

func (w *Window) arrange(a arranger, n *Node) (Flow, error) {
	in, err := a.node(&n.In[0], Changes)
	if err != nil {
		return in, err
	}
	if in.Mode == Changes && !w.takesRetractions() {
		return in, sql.Errorf(w.syntax, "a session, per-key or mixed window over rows that can be retracted is not supported")
	}
	d := w.Domain
	flow := Flow{Mode: Changes, Domain: d, Live: in.Live}
	short := w.Shape.Kind == window.Sliding && w.Shape.Size.Longest() <= overlap*d.Schedule.Every.Longest()
	switch {
	case in.Mode == Changes:
	case a.prefer == Snapshots || w.Disjoint() || short && !d.Continuous || d.Continuous && d.Pace == AtEnd:
		flow.Mode = Snapshots
	case w.Shape.Kind == window.Landmark && w.Shape.Size.IsZero() && d.Revise == ReviseNone:
		flow.Mode = Appends
	}
	return flow, nil
}

// ClockKind says how a Stamp knows that no earlier row will come.
type ClockKind uint8

// The kinds of clock.
const (
	EndClock   ClockKind = iota // it does not, until the input ends
	RowClock                    // the times are row numbers
	InnerClock                  // it is told by what it reads: a subquery with windows, a join or an OVER
	FileClock                   // see window.FileClock
	LiveClock                   // see window.LiveClock
)

// Stamp gives each row its time, and each step its clock. It makes a stream of
// whatever it reads: the results of a windowed subquery all count.
type Stamp struct {
	picked
	Time Col
	// Expr computes Time. If it is nil, the rows are numbered.
	Expr *expr.Expr
	// Unit is set where Expr reads epoch numbers. It is 0 until the first has been read.
	Unit *atomic.Int64

	Clock    ClockKind
	Lateness int64
	// Window, unless nil, is the window that the rows are for. Those that it
	// would never hold are dropped here, before anything is computed from them.
	Window *Window
	// Inner, unless nil, is the domain that it reads, and no row's time is more than Lag
	// before the refresh that gives it.
	Inner *Domain
	Lag   int64
	// OfRefreshes says that no window follows: the rows of all the refreshes are a plain stream.
	OfRefreshes bool
}

// String implements Op.
func (s *Stamp) String() string {
	if s.Expr == nil {
		return "Number rows"
	}
	how := [...]string{"held to the end", "in order", "as the subquery refreshes", "exact on a file", "live"}[s.Clock]
	return fmt.Sprintf("Clock on %s (%s)", s.Expr, how)
}

func (s *Stamp) outputs(in []*Node) []Col { return s.or(in[0].Cols, []Col{s.Time}) }

func (s *Stamp) needs(in []*Node, want []Col) [][]Col {
	s.pick(want)
	return [][]Col{among(in[0].Cols, want, []*expr.Expr{s.Expr})}
}

func (s *Stamp) arrange(a arranger, n *Node) (Flow, error) {
	if isChangingTable(n.In[0]) {
		return Flow{}, errChangingWindow(s)
	}
	pace := min(a.pace, EachStep)
	a.pace, a.driver = AtEnd, nil
	derived, waits := scanBelow(n.In[0]) == nil, s.waitsForEnd(n.In[0])
	if derived && !waits && isLive(n) {
		a.pace = EachStep
	}
	in, err := a.node(&n.In[0], Changes)
	switch {
	case err != nil:
		return in, err
	case in.Domain != nil && (!in.Domain.Continuous || in.Mode != Appends):
		flow := adapt(&n.In[0], Snapshots)
		if in.Mode = Appends; in.Domain.Revise == ReviseAll {
			in.Mode, flow.Mode = Changes, Changes
			n.In[0] = above(n.In[0], &Ledger{Cumulative: true}, flow)
		}
	case in.Mode == Appends || !derived:
	case s.Window.undoes(): // each result replaces the one before
		in = adapt(&n.In[0], Changes)
	case in.Once:
		in = adapt(&n.In[0], Snapshots)
	default:
		return in, sql.Errorf(s.Window.syntax, "this window is not supported over a result that keeps changing, since it cannot take a row back").
			Hintf("give the subquery a window with an EVERY, or use a window of time")
	}
	if s.Clock == EndClock && !waits {
		s.Clock = clockOf(n.In[0], s.Expr)
	}
	flow := Flow{Mode: in.Mode, Once: in.Once, Live: in.Live}
	if s.OfRefreshes { // it refreshes as a source would
		if !flow.Live {
			pace = AtEnd
		}
		stamped := above(n.In[0], s, flow)
		flow.Once = pace == AtEnd
		*n = *above(stamped, &Refresh{Pace: pace}, flow)
	}
	return flow, nil
}

// undoes reports whether a retraction lands in the same windows as its row.
func (w *Window) undoes() bool { return w.takesRetractions() && !w.Domain.ByRows }

// waitsForEnd reports whether a subquery on a pipe is to be read as on a file, once
// the pipe ends: it sorts, or it changes in a way that the window cannot follow.
func (s *Stamp) waitsForEnd(in *Node) (waits bool) {
	if hasWindow(in) || isEndless(in) {
		return false
	}
	in.Walk(func(n *Node) {
		_, sorts := n.Op.(*Sort)
		waits = waits || (sorts || takesBack(n) && !s.Window.undoes()) && isLive(n)
	})
	return waits
}

// takesBack reports whether n, not yet arranged, must change rows that it has sent.
func takesBack(n *Node) bool {
	switch op := n.Op.(type) {
	case *Aggregate:
		return len(op.Calls) > 0
	case *Over:
		return !op.streams() || !op.arrived(n.In[0]) && !op.timed(n.In[0])
	case *Match:
		return !op.arrived(n.In[0]) && !op.timed(n.In[0])
	}
	return false
}

// scanBelow returns the scan that n reads through row-wise operations alone, or nil.
func scanBelow(n *Node) *Scan {
	for {
		switch op := n.Op.(type) {
		case *Scan:
			return op
		case *Sign, *Refresh:
		case rowWise:
			if !op.isRowWise(n) {
				return nil
			}
		default:
			return nil
		}
		n = n.In[0]
	}
}

// anyScan reports whether any scan at or below n passes the test.
func anyScan(n *Node, test func(*Scan) bool) bool {
	found := false
	n.Walk(func(n *Node) {
		if s, ok := n.Op.(*Scan); ok && test(s) {
			found = true
		}
	})
	return found
}

// isEndless reports whether n reads a source that never ends, with no LIMIT to cut it short.
func isEndless(n *Node) bool {
	switch op := n.Op.(type) {
	case *Scan:
		return op.Endless
	case *Limit:
		if op.Count != NoLimit && scanBelow(n.In[0]) != nil && !isSigned(n) && !hasWindow(n) {
			return false
		}
	}
	return slices.ContainsFunc(n.In, isEndless)
}
