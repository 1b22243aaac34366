package plan

import (
	"fmt"
	"slices"
	"time"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/cube"
	"github.com/riffledb/riffle/internal/expr"
	"github.com/riffledb/riffle/internal/format"
	"github.com/riffledb/riffle/internal/sql"
	"github.com/riffledb/riffle/internal/window"
)

// checkPeriod refuses a window, which may be nil, that needs the rows of a cube.
func checkPeriod(s *sql.Window) error {
	switch {
	case s == nil:
	case s.Kind == sql.Session || s.Size != nil && s.Size.Rows > 0 || s.Every != nil && s.Every.Rows > 0:
		return sql.Errorf(s, "a cube keeps no rows, so its window cannot count ROWS or find sessions").
			Hintf("use lengths of time, as in [LAST 7 DAYS] or [EVERY 1 DAY]")
	case s.On != nil:
		return sql.Errorf(s.On, "a cube has one time, so its window takes no ON").Hintf("choose the time in CREATE CUBE ... WITH (time => expression)")
	}
	return nil
}

// TimeText returns a time as a message shows it.
func TimeText(at int64, zone *time.Location) string {
	return string(format.AppendText(nil, batch.VectorOf(batch.Timestamp.Type(), at), 0, zone))
}

func (b *binder) notice(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(b.notices, text) {
		b.notices = append(b.notices, text)
	}
}

// cover returns the period of whole frames that stands for [from, to), and says so if it differs.
func (b *binder) cover(name string, frames *cube.Frames, from, to int64) (start, end int64) {
	start, end = window.Outward(frames.Cuts, from, to)
	if horizon := frames.Cuts.Horizon(); from != window.Dawn && start < horizon && frames.First < horizon {
		b.notice("%s keeps nothing from before %s", name, TimeText(horizon, b.Env.Zone))
		from, start = min(horizon, end), min(horizon, end)
	}
	switch {
	case start == from && end == to:
	case end == window.Never:
		b.notice("%s keeps that time in longer frames, so the answer starts at %s", name, TimeText(start, b.Env.Zone))
	default:
		b.notice("%s keeps that time in longer frames, so the answer covers %s to %s", name, TimeText(start, b.Env.Zone), TimeText(end, b.Env.Zone))
	}
	return start, end
}

// cubePeriod restricts a cube to one period. It is then a table, and its bounds are constants.
func (b *binder) cubePeriod(t *sql.Table, r *relation, name string, frames *cube.Frames, source *cube.Source) error {
	w := &Window{Domain: &Domain{}, syntax: t.Window, Shape: window.Shape{Kind: window.Landmark, Since: window.Dawn, Until: window.Never}}
	if t.Window != nil {
		if err := b.shape(w); err != nil {
			return err
		}
		if t.Window.Kind != sql.Fixed {
			b.cubes.periods = append(b.cubes.periods, b.domain)
		}
	}
	bounds := [2]any{}
	if from, to := w.Shape.Since, w.Shape.Until; to != window.Never || frames.First != window.Never {
		if to == window.Never {
			from, to = latestPeriod(w.Shape, frames, b.Env.Zone)
		}
		if from != window.Dawn {
			from, to = b.cover(source.Name, frames, from, to)
		} else {
			from, to = frames.Covered()
		}
		source.Frames, bounds = frames.Within(from, to), [2]any{from, to}
	}
	for i, bound := range []string{"window_start", "window_end"} {
		r.items = append(r.items, item{table: name, name: bound, expr: expr.Const(batch.Timestamp.Type(), bounds[i]), hidden: true})
	}
	return nil
}

// latestPeriod returns what a window with no end holds at the present of a cube that has rows.
func latestPeriod(s window.Shape, frames *cube.Frames, zone *time.Location) (from, to int64) {
	if s.Size.IsZero() {
		_, to = frames.Covered()
		return s.Since, max(to, s.Since)
	}
	s.Schedule.Every = window.Grid{Length: window.Length{Units: 1}, Zone: zone}
	return s.Start(frames.Now()), frames.Now()
}

// cubeSeries is a window that refreshes over the frames of a cube.
type cubeSeries struct {
	*Window
	frames *cube.Frames
}

func (b *binder) cubeSeries(s *sql.Window, in *relation, name string, frames *cube.Frames, source *cube.Source) (*relation, error) {
	r, err := b.window(s, in, name)
	if err != nil {
		return nil, err
	}
	w := r.windows[0].Window
	w.Shape.Since, w.Shape.Until = b.cover(source.Name, frames, w.Shape.Since, w.Shape.Until)
	source.Frames = frames.Within(w.Shape.Since, w.Shape.Until)
	b.cubes.series = append(b.cubes.series, cubeSeries{w, frames})
	return r, nil
}

// followFrames makes the schedule of a domain follow the frames of its cubes, if it has any.
func (b *binder) followFrames(d *Domain) error {
	if d.every() != nil && slices.Contains(b.cubes.periods, d) { // a window with no EVERY takes that of the others
		b.scheduled[d.at] = true
		return errAgain
	}
	var cuts *cube.Cuts
	for _, s := range b.cubes.series {
		switch {
		case s.Domain != d:
			continue
		case d.ByRows:
			return sql.Errorf(s.syntax, "a cube keeps no rows, so it cannot refresh with a window of ROWS")
		case cuts != nil && !cuts.Equal(s.frames.Cuts):
			return sql.Errorf(s.syntax, "the cubes of this query have different frames, so they cannot refresh together").
				Hintf("give each a fixed period, or store each series with CREATE TABLE and join those")
		}
		cuts = s.frames.Cuts
		shape := s.Shape
		shape.Schedule = d.Schedule
		b.noteRounding(s, shape)
	}
	if cuts != nil {
		d.Schedule.Frames = cuts
	}
	return nil
}

// noteRounding tells of the newest frame that the windows of a shape would have to cut.
func (b *binder) noteRounding(s cubeSeries, shape window.Shape) {
	if s.frames.First == window.Never {
		return
	}
	first, _ := s.frames.Covered()
	for at := min(s.frames.Now(), shape.Until); at > max(first, shape.Since); {
		var to int64
		if at, to = s.frames.Cuts.Frame(at - 1); shape.Pane(at).To < to {
			b.notice("up to %s, %s keeps frames that %s would cut, so windows there are rounded to whole frames; window_start and window_end say how",
				TimeText(to, b.Env.Zone), s.Source, s.Text)
			return
		}
	}
}
