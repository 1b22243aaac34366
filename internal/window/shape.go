package window

import (
	"sort"
	"time"

	"github.com/riffledb/riffle/internal/batch"
)

// Schedule says when windows refresh: at the points of a grid, within the
// period (From, To], and at To.
type Schedule struct {
	Every    Grid // with no length, To is the only refresh
	From, To int64
	// Frames, unless nil, puts each point of the grid off to the end of its frame.
	Frames Frames
}

// Next returns the first refresh after t, or Never.
func (s Schedule) Next(t int64) int64 {
	switch {
	case t >= s.To:
		return Never
	case s.Every.IsZero():
		return s.To
	case s.Frames != nil:
		return min(up(s.Frames, s.Every.Next(down(s.Frames, max(t, s.From)))), s.To)
	}
	return min(s.Every.Next(max(t, s.From)), s.To)
}

// Floor returns the last refresh at or before t, or else From.
func (s Schedule) Floor(t int64) int64 {
	switch {
	case t >= s.To:
		return s.To
	case s.Every.IsZero() || t <= s.From:
		return s.From
	case s.Frames != nil:
		return max(up(s.Frames, s.Every.Floor(down(s.Frames, t))), s.From)
	}
	return max(s.Every.Floor(t), s.From)
}

// Kind says where a window starts, given its end.
type Kind uint8

// The kinds of window.
const (
	Tumbling Kind = iota // at the refresh before
	Sliding              // Size earlier
	Landmark             // at Since or, given a Size, at the last multiple of that
)

// Shape is the geometry of one window. It covers [Start(end), end) at each
// refresh end, but never anything outside [Since, Until).
type Shape struct {
	Schedule     Schedule
	Kind         Kind
	Size         Length
	Since, Until int64
}

// Start returns the start of the window that ends at end. It never falls as end rises.
func (s Shape) Start(end int64) int64 {
	start, every := Dawn, s.Schedule.Every
	switch {
	case s.Kind == Tumbling:
		start = s.Schedule.Floor(end - 1)
	case s.Kind == Landmark && !s.Size.IsZero():
		start = Grid{s.Size, every.Zone}.Floor(end - 1)
	case s.Kind == Landmark:
	case s.Size.Units > 0:
		start = end - s.Size.Units
	case s.Size.Days > 0 && (every.Zone == time.UTC || every.Units > 0):
		start = end - s.Size.Days*batch.Day
	default:
		start = back(end, s.Size, every.Zone, every.Units == 0)
	}
	if s.Schedule.Frames != nil {
		start = down(s.Schedule.Frames, start)
	}
	return max(start, s.Since)
}

// Pane is a stretch of the axis whose rows all enter the window at one refresh
// and leave it at another. Both rise with From.
type Pane struct {
	From, To     int64
	Enter, Leave int64
}

// Covered reports whether any refresh sees the pane's rows.
func (p Pane) Covered() bool { return p.Enter < p.Leave }

// Pane returns the pane that holds t.
func (s Shape) Pane(t int64) Pane {
	switch {
	case t < s.Since:
		return Pane{From: Dawn, To: s.Since}
	case t >= s.Until:
		return Pane{From: s.Until, To: Never}
	}
	p := Pane{From: max(s.Schedule.Floor(t), s.Since), Enter: s.Schedule.Next(t)}
	p.To, p.Leave = min(p.Enter, s.Until), s.Schedule.Next(s.lastEnd(t))
	if p.Leave != Never {
		p.To = min(p.To, s.Start(p.Leave))
	}
	if s.Kind == Tumbling || s.Size.IsZero() {
		return p
	}
	if last := s.Schedule.Floor(p.Leave - 1); last != s.Schedule.From {
		p.From = max(p.From, s.Start(last))
	}
	return p
}

// lastEnd returns the greatest end of a window that starts at or before t.
func (s Shape) lastEnd(t int64) int64 {
	switch {
	case s.Kind == Tumbling:
		return s.Schedule.Next(t)
	case s.Size.IsZero():
		return Never
	case s.Schedule.Frames != nil:
		t, s.Schedule.Frames = up(s.Schedule.Frames, t+1)-1, nil
		return s.lastEnd(t)
	case s.Kind == Landmark:
		return Grid{s.Size, s.Schedule.Every.Zone}.Next(t)
	}
	if end := t + s.Size.Units + s.Size.Days*batch.Day; s.Start(end) <= t && s.Start(end+1) > t {
		return end
	}
	const slack = 4 * batch.Day // for the days that a month lacks
	return t + int64(sort.Search(int(s.Size.Longest()+slack), func(d int) bool { return s.Start(t+int64(d)+1) > t }))
}

// Disjoint reports whether a window never holds more than one pane.
func (s Shape) Disjoint() bool {
	every := s.Schedule.Every.Length
	if s.Kind == Sliding {
		return s.Schedule.Frames == nil && (s.Size == every || every.Units > 0 && s.Size.Longest() <= every.Units)
	}
	return s.Kind == Tumbling || every.IsZero()
}

// Gappy reports whether some of the axis from floor on may be in no window.
func (s Shape) Gappy(floor int64) bool {
	if s.Since > floor || s.Until != Never || s.Schedule.From != Dawn || s.Schedule.To != Never {
		return true
	}
	every := s.Schedule.Every.Length
	switch {
	case s.Kind == Tumbling || s.Size.IsZero() || s.Size == every:
		return false
	case s.Kind == Landmark:
		return every.Units != 1
	}
	return s.Size.Units+(s.Size.Days+27*s.Size.Months)*batch.Day < every.Longest()
}
