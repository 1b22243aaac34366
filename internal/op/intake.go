package op

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/connect"
	"github.com/riffledb/riffle/internal/format"
	"github.com/riffledb/riffle/internal/plan"
)

// intake is the way into any window: it sets aside the rows that have no time or
// are too late, has the others assigned to panes, and hands them to the content.
type intake struct {
	*plan.Window
	domain  *Domain
	in      *plan.Node
	content content
	// assign returns the panes of the rows, all of which have a time from floor on.
	assign func(b *batch.Batch, times []int64) []run
	// floor is the time before which rows can no longer be counted.
	floor int64
	// untimed is set when a row had no time, and there is no setting it aside.
	// number is its row number from 1, if the window counts rows.
	untimed bool
	number  int64
}

func (t *intake) Lane() Lane {
	return &intakeLane{intake: t, content: t.content.lane(), at: t.in.Position(t.At), timeAt: t.in.Position(t.Time()),
		kept: batch.New(plan.Types(t.in.Cols))}
}

type intakeLane struct {
	*intake
	content    contentLane
	at, timeAt int
	b, kept    *batch.Batch
	rows       []int32
}

func (l *intakeLane) Prepare(b *batch.Batch) error {
	l.b = b
	l.content.prepare(b)
	return nil
}

func (l *intakeLane) Commit() error {
	b := l.b
	if l.timeAt >= 0 && (len(b.Cols[l.timeAt].Nulls) > 0 || l.in.Flow.Live && slices.ContainsFunc(b.Cols[l.at].Ints, l.tooLate)) {
		times := b.Cols[l.timeAt]
		l.rows = l.rows[:0]
		for row, at := range b.Cols[l.at].Ints {
			if times.IsNull(row) || l.tooLate(at) {
				l.setAside(b, row, times)
			} else {
				l.rows = append(l.rows, int32(row))
			}
		}
		if len(l.rows) < b.Len {
			l.kept.Gather(b, l.rows)
			b = l.kept
			l.content.prepare(b)
		}
	}
	if b.Len == 0 {
		return nil
	}
	return l.content.commit(l.assign(b, b.Cols[l.at].Ints))
}

func (t *intake) tooLate(at int64) bool { return at < t.floor }

func (t *intake) setAside(b *batch.Batch, row int, times *batch.Vector) {
	if t.Record == nil && times.IsNull(row) {
		if !t.untimed && t.domain.ByRows {
			t.number = b.Cols[t.in.Position(t.At)].Ints[row] + 1
		}
		t.untimed = true
		return
	}
	reason := t.Source + ": the row has no time"
	if !times.IsNull(row) {
		reason = fmt.Sprintf("%s: the row's time, %s, is too late to revise its windows; raise lateness", t.Source, t.timeText(times.Ints[row]))
		if t.domain.rewinds || t.Gap > 0 && t.domain.Revise != plan.ReviseNone {
			reason += " or revise_memory"
		}
	}
	shown := times // a subquery's revision is no record
	if t.Record != nil {
		shown = b.Cols[t.in.Position(t.Record)]
	}
	record := format.AppendText(nil, shown, row, t.Shape.Schedule.Every.Zone)
	t.domain.env.Reject(connect.Reject{Reason: errors.New(reason), Record: record})
}

// check fails if the step had a row with no time that could not be set aside.
func (t *intake) check(step Step) error {
	if !t.untimed {
		return nil
	}
	return fmt.Errorf("%s: row %d has no time for the window %s; leave such rows out in a subquery, or set them aside with on_error => 'skip'",
		t.Source, cmp.Or(t.number, step.Untimed), t.Text)
}

func (t *intake) timeText(at int64) string {
	return string(format.AppendText(nil, batch.VectorOf(batch.Timestamp.Type(), at), 0, t.Shape.Schedule.Every.Zone))
}

// cellBytes returns the average memory of one cell.
func (t *intake) cellBytes() int {
	bytes, cells := t.content.size()
	return bytes/max(cells, 1) + 1
}
