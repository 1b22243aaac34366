package op

import (
	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/expr"
	"github.com/riffledb/riffle/internal/plan"
	"github.com/riffledb/riffle/internal/window"
)

// Stamp computes each row's time, and keeps the clock of the stream.
type Stamp struct {
	*plan.Stamp
	// File is the clock, if it is a plan.FileClock.
	File window.FileClock
	// Least, if Survey is set, collects the least time of each step for File.Know.
	Survey bool
	Least  []int64

	env   *Env
	node  *plan.Node
	next  Operator
	gappy bool
	live  window.LiveClock
	hurry func() bool

	rows          int64
	first, newest int64
	span          window.Span // of this step
	timely        int64       // the greatest time in this step that may move a live clock
	untimed       int64
}

// NewStamp returns the operator for a node whose Op is s.
func NewStamp(env *Env, n *plan.Node, s *plan.Stamp, next Operator) *Stamp {
	t := &Stamp{Stamp: s, env: env, node: n, next: next, live: window.LiveClock{Lateness: s.Lateness},
		first: window.Never, newest: window.Dawn}
	if w := s.Window; w != nil && w.Gap == 0 {
		t.File.Schedule, t.gappy = w.Shape.Schedule, w.Shape.Gappy(w.Domain.Origin())
	}
	t.hurry = env.Memory.pressure()
	t.startStep()
	env.Keep(t)
	return t
}

// Newest returns the greatest time so far.
func (t *Stamp) Newest() int64 { return t.newest }

func (t *Stamp) startStep() {
	t.span, t.timely, t.untimed = window.Span{Min: window.Never, Max: window.Dawn}, window.Dawn, 0
}

// Lane implements Operator.
func (t *Stamp) Lane() Lane {
	in := t.node.In[0]
	l := &stampLane{Stamp: t, next: t.next.Lane(), at: in.Positions(t.node.Cols), kept: batch.New(plan.Types(t.node.Cols))}
	if t.Expr == nil {
		l.times = batch.NewVector(batch.Int.Type())
	} else {
		l.program = expr.Compile([]*expr.Expr{t.Expr}, in.Layout())
	}
	return l
}

type stampLane struct {
	*Stamp
	next    Lane
	at      []int // of each output column in the input, or -1 for the time
	program *expr.Program

	b        *batch.Batch
	deferred bool
	times    *batch.Vector
	span     window.Span
	null     int // the first row with no time, or -1
	out      batch.Batch
	kept     *batch.Batch
	covered  []int32
}

// Row numbers, and the unit of epoch numbers, depend on the rows before.
func (l *stampLane) Prepare(b *batch.Batch) error {
	l.b, l.deferred = b, l.Expr == nil || l.Unit != nil && l.Unit.Load() == 0
	if l.deferred {
		return nil
	}
	return l.stamp()
}

func (l *stampLane) stamp() error {
	b := l.b
	if l.program == nil {
		l.times.Reset(b.Len)
		for i := range l.times.Ints {
			l.times.Ints[i] = l.rows + int64(i)
		}
	} else if cols, err := l.program.Eval(b); err != nil {
		return err
	} else {
		l.times = cols[0]
	}
	l.span, l.null = window.Span{Rows: b.Len, Min: window.Never, Max: window.Dawn}, -1
	least, most, nulls := l.span.Min, l.span.Max, l.times.Nulls
	for i, t := range l.times.Ints {
		if i >= len(nulls) || !nulls[i] {
			least, most = min(least, t), max(most, t)
		} else if l.null < 0 {
			l.null = i
		}
	}
	l.span.Min, l.span.Max = least, most
	l.out.Len, l.out.Diff, l.out.Cols = b.Len, b.Diff, l.out.Cols[:0]
	for _, i := range l.at {
		if i < 0 {
			l.out.Cols = append(l.out.Cols, l.times)
		} else {
			l.out.Cols = append(l.out.Cols, b.Cols[i])
		}
	}
	if l.gappy && l.cover() {
		l.kept.Gather(&l.out, l.covered)
		return l.next.Prepare(l.kept)
	}
	return l.next.Prepare(&l.out)
}

// cover finds the rows that the window will see, and reports whether any are left out.
func (l *stampLane) cover() bool {
	var p window.Pane
	l.covered = l.covered[:0]
	for i, t := range l.times.Ints {
		if !l.times.IsNull(i) && (t < p.From || t >= p.To) {
			p = l.Window.Shape.Pane(t)
		}
		if l.times.IsNull(i) || p.Covered() {
			l.covered = append(l.covered, int32(i))
		}
	}
	return len(l.covered) < l.b.Len
}

func (l *stampLane) Commit() error {
	if l.deferred {
		if err := l.stamp(); err != nil {
			return err
		}
	}
	t := l.Stamp
	if l.null >= 0 && t.untimed == 0 {
		t.untimed = t.rows + int64(l.null) + 1
	}
	t.rows += int64(l.span.Rows)
	t.span = window.Span{Rows: t.span.Rows + l.span.Rows, Min: min(t.span.Min, l.span.Min), Max: max(t.span.Max, l.span.Max)}
	if t.Clock == plan.LiveClock {
		t.timely = max(t.timely, l.newestBy(t.env.Now+window.Ahead))
	}
	return l.next.Commit()
}

// newestBy returns the greatest time in the batch that is not after limit.
func (l *stampLane) newestBy(limit int64) int64 {
	if l.span.Max <= limit {
		return l.span.Max
	}
	newest := window.Dawn
	for i, t := range l.times.Ints {
		if t <= limit && !l.times.IsNull(i) {
			newest = max(newest, t)
		}
	}
	return newest
}

// End implements Operator.
func (t *Stamp) End(step Step) (err error) {
	t.first, t.newest = min(t.first, t.span.Min), max(t.newest, t.span.Max)
	switch {
	case t.Survey:
		t.Least = append(t.Least, t.span.Min)
	case t.Clock == plan.EndClock:
		step.Clock = window.Dawn
	case t.Clock == plan.RowClock:
		step.Clock = max(t.rows, t.newest+1) // a stream whose old rows are gone does not start at 0
	case t.Clock == plan.InnerClock:
		step.Clock = min(t.inner(step.Clock), window.Never-1)
	case t.Clock == plan.FileClock:
		if step.Clock, err = t.File.Advance(t.span); err != nil {
			return err
		}
	case t.Clock == plan.LiveClock:
		step.Clock = t.live.Advance(t.timely, t.env.Now, step.Quiet, t.hurry())
	}
	if step.Last {
		step.Clock = window.Never
	}
	step.First, step.Newest, step.Untimed = t.first, t.newest, t.untimed
	t.startStep()
	return t.next.End(step)
}

// inner returns the clock that follows from that of the input. A subquery sends
// nothing before its next refresh.
func (t *Stamp) inner(clock int64) int64 {
	if t.Inner == nil || clock == window.Dawn || clock == window.Never {
		return clock
	}
	if clock = t.Inner.Schedule.Next(clock - 1); clock != window.Never {
		clock -= t.Lag
	}
	return clock
}
