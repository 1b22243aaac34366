package plan

import (
	"slices"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/expr"
	"github.com/riffledb/riffle/internal/sql"
	"github.com/riffledb/riffle/internal/window"
)

// Domain is the windows of one query, which refresh together.
type Domain struct {
	Windows  []*Window
	Schedule window.Schedule
	// ByRows says that the axis of the refreshes is row numbers and not time.
	ByRows bool
	// Continuous says that there is no EVERY: each arrival and expiry is a
	// refresh, as far as Pace wants them.
	Continuous bool
	Pace       Pace
	// Revise says which refreshes a late row makes happen again.
	Revise Revise
	// Revision is the variable behind the column of that name.
	Revision int64

	unsettled bool // some windows were bound for another axis
	nested    bool // its results are read through another window
	at        sql.Node
}

// Revise is a choice of refreshes to repeat for a late row.
type Revise uint8

// The choices.
const (
	ReviseNone   Revise = iota // the row is set aside
	ReviseLatest               // the latest only: the others have been superseded
	ReviseAll                  // each one that holds the row
)

// Origin returns the least value of the domain's axis.
func (d *Domain) Origin() int64 {
	if d.ByRows {
		return 0
	}
	return window.Dawn
}

func (d *Domain) revision() *expr.Expr { return expr.Var("revision", batch.Int.Type(), &d.Revision) }

// allowRevisions lets late rows revise the refreshes of a subquery, whose rows are
// those of n, since the window that reads them can take its old results back.
func (d *Domain) allowRevisions(n *Node) {
	if !d.ByRows && !d.Continuous && isLive(n) {
		d.Revise = ReviseAll
	}
}

// every returns the EVERY of the first window that has one, or nil.
func (d *Domain) every() *sql.Length {
	for _, w := range d.Windows {
		if w.syntax.Every != nil {
			return w.syntax.Every
		}
	}
	return nil
}

// scheduled reports whether the refreshes are at set points, and not at each change.
func (d *Domain) scheduled() bool {
	return d.every() != nil || len(d.Windows) > 0 && !slices.ContainsFunc(d.Windows, func(w *Window) bool {
		return w.syntax.Kind != sql.Fixed && w.syntax.Kind != sql.Session
	})
}

// byRows reports whether the axis is rows: if EVERY says so or, with no EVERY, if
// no window speaks of time.
func (d *Domain) byRows() bool {
	if every := d.every(); every != nil {
		return every.Rows > 0
	}
	return !slices.ContainsFunc(d.Windows, func(w *Window) bool {
		s := w.syntax
		return s.On != nil || s.From != nil || s.Size != nil && s.Size.Rows == 0
	})
}

// joinDomain adds a window to its domain. A window takes the axis and the EVERY
// of the others, so if it changes the axis, those before it must be bound again.
func (b *binder) joinDomain(w *Window) error {
	d, s := w.Domain, w.syntax
	if every := d.every(); every != nil && s.Every != nil && (lengthOf(every) != lengthOf(s.Every) || every.Rows != s.Every.Rows) {
		return sql.Errorf(s.Every, "the windows of one query refresh together, so they cannot have different EVERYs").
			Hintf("give them the same, or leave this one out")
	}
	if d.Windows = append(d.Windows, w); len(d.Windows) > 1 && (s.Kind == sql.Session || d.Windows[0].Gap > 0) {
		return sql.Errorf(s, "a session window beside another window is not supported").
			Hintf("put the sessions in a subquery, with a window after it")
	}
	if byRows, known := b.byRows[d.at]; known {
		d.ByRows = byRows
	} else if len(d.Windows) == 1 {
		d.ByRows = d.byRows()
	} else if d.ByRows != d.byRows() {
		d.ByRows, d.unsettled = d.byRows(), true
	}
	return nil
}

// closeDomain settles the schedule, now that all the windows are known. live says
// that rows may come late, and snapshots that each refresh is a result of its own.
func (b *binder) closeDomain(d *Domain, pace Pace, live, snapshots bool) error {
	if len(d.Windows) == 0 {
		return nil
	}
	if d.unsettled {
		b.byRows[d.at] = d.ByRows
		return errAgain
	}
	s := window.Schedule{Every: window.Grid{Length: lengthOf(d.every()), Zone: b.Env.Zone}, From: window.Never, To: window.Dawn}
	if d.Pace, d.Continuous = pace, !d.scheduled(); d.Continuous {
		s.Every.Units = 1
		if d.ByRows && pace == AtEnd && !slices.ContainsFunc(d.Windows, func(w *Window) bool { return w.Keep == nil }) {
			s.Every.Units = batch.Size // rows may be let in many at a time, since no one sees the steps
		}
	}
	for _, w := range d.Windows {
		s.From, s.To = min(s.From, w.Shape.Since), max(s.To, w.Shape.Until)
	}
	if d.ByRows {
		s.From = window.Dawn
	}
	d.Schedule = s
	if err := b.followFrames(d); err != nil {
		return err
	}
	for _, w := range d.Windows {
		w.Shape.Schedule = d.Schedule
	}
	if live && !d.ByRows {
		if d.Revise = ReviseLatest; snapshots {
			d.Revise = ReviseAll
		}
	}
	return nil
}
