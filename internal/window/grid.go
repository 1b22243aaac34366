// Package window is the geometry of windows: when they refresh, what they cover,
// how they cut an axis into panes, and how far an input's clock has come.
//
// An axis is either time, in microseconds since the Unix epoch, or row numbers.
// The package holds no rows and reads no clock.
package window

import (
	"math"
	"time"

	"github.com/riffledb/riffle/internal/batch"
)

// The ends of every axis.
const (
	Dawn  int64 = math.MinInt64
	Never int64 = math.MaxInt64
)

// Length is a distance along an axis. At most one of its numbers is set.
type Length struct {
	Units        int64 // microseconds or rows
	Days, Months int64 // on the calendar
	Weeks        bool  // Days are whole weeks, which start on Mondays
}

// IsZero reports whether no length is given.
func (l Length) IsZero() bool { return l == Length{} }

// Longest returns a bound on the length in units, wherever it is laid.
func (l Length) Longest() int64 {
	if l.Units > 0 {
		return l.Units
	}
	return (l.Days + 31*l.Months + 2) * batch.Day
}

// Grid is the multiples of a length: from zero for units, and from the start of
// 1970 on the zone's calendar for days and months.
type Grid struct {
	Length
	Zone *time.Location
}

// Floor returns the last point of the grid at or before t.
func (g Grid) Floor(t int64) int64 { return g.Point(g.Index(t)) }

// Next returns the first point of the grid after t.
func (g Grid) Next(t int64) int64 {
	if t == Never {
		return Never
	}
	return g.Point(g.Index(t) + 1)
}

// firstMonday is the day on which the week of 1 January 1970 began.
const firstMonday = -3

// Index returns the number of the last point of the grid at or before t.
func (g Grid) Index(t int64) int64 {
	if g.Units > 0 {
		return floorDiv(t, g.Units)
	}
	day := dayOf(t, g.Zone)
	switch {
	case g.Months > 0:
		year, month, _ := civil(day)
		return floorDiv(int64(year-1970)*12+int64(month-1), g.Months)
	case g.Weeks:
		day -= firstMonday
	}
	return floorDiv(day, g.Days)
}

// Point returns the point of the grid that has a number.
func (g Grid) Point(i int64) int64 {
	switch {
	case g.Units > 0:
		return i * g.Units
	case g.Months > 0:
		return midnight(dayNumber(1970, time.Month(1+i*g.Months), 1), g.Zone)
	case g.Weeks:
		return midnight(i*g.Days+firstMonday, g.Zone)
	}
	return midnight(i*g.Days, g.Zone)
}

func floorDiv(a, b int64) int64 {
	q := a / b
	if a%b < 0 {
		q--
	}
	return q
}
