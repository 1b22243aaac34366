package op

import (
	"errors"
	"fmt"
	"slices"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/connect"
	"github.com/riffledb/riffle/internal/format"
	"github.com/riffledb/riffle/internal/plan"
)

// The times that a cube can hold: the years 1 to 9999.
const (
	firstCubeTime = -62135596800 * batch.Second
	endCubeTime   = 253402300800 * batch.Second
)

// cubeIntake runs a plan.CubeIntake.
type cubeIntake struct {
	*plan.CubeIntake
	env  *Env
	node *plan.Node
	next Operator

	started bool
	after   int64 // the rows that arrived up to here were in the history
}

func newCubeIntake(env *Env, n *plan.Node, p *plan.CubeIntake, next Operator) Operator {
	c := &cubeIntake{CubeIntake: p, env: env, node: n, next: next}
	env.Keep(c)
	return c
}

// Persist implements batch.Persister.
func (c *cubeIntake) Persist(codec *batch.Codec) {
	codec.Bool(&c.started)
	codec.Int64(&c.after)
}

// nulls makes v n NULLs.
func nulls(v *batch.Vector, n int) *batch.Vector {
	v.Reset(0)
	v.Grow(n)
	v.Nulls = fill(v.Nulls, n, true)
	return v
}

// start sends the history, if it has yet to.
func (c *cubeIntake) start() error {
	if c.started || c.History == nil {
		return nil
	}
	history, err := c.History()
	if c.started = true; err != nil {
		return err
	}
	if c.after = history.Arrival; history.Notice != "" {
		c.env.Notice(history.Notice)
	}
	var fields []int
	for field, col := range c.Cells {
		if col != nil {
			fields = append(fields, field)
		}
	}
	lane, absent, out := c.next.Lane(), batch.NewVectors(plan.Types(c.node.Cols)), &batch.Batch{}
	return history.Each(fields, func(cells *batch.Batch) error {
		out.Len, out.Cols = cells.Len, out.Cols[:0]
		for i, col := range c.node.Cols {
			if at := slices.Index(fields, slices.Index(c.Cells, col)); at >= 0 {
				out.Cols = append(out.Cols, cells.Cols[at])
			} else {
				out.Cols = append(out.Cols, nulls(absent[i], cells.Len))
			}
		}
		if err := lane.Prepare(out); err != nil {
			return err
		}
		return lane.Commit()
	})
}

func (c *cubeIntake) End(step Step) error {
	if err := c.start(); err != nil && !errors.Is(err, ErrEnough) {
		return err
	}
	return c.next.End(step)
}

func (c *cubeIntake) Lane() Lane {
	in := c.node.In[0]
	return &cubeLane{cubeIntake: c, next: c.next.Lane(), timeAt: in.Position(c.Time), arrivalAt: in.Position(c.Arrival),
		states: batch.NewVectors(plan.Types(c.node.Cols[len(in.Cols):])), kept: batch.New(plan.Types(c.node.Cols))}
}

type cubeLane struct {
	*cubeIntake
	next              Lane
	timeAt, arrivalAt int
	states            []*batch.Vector

	all  batch.Batch
	kept *batch.Batch
	rows []int32
	odd  bool // some row has no time that a cube can hold
}

func (l *cubeLane) timed(row int) bool {
	times := l.all.Cols[l.timeAt]
	return !times.IsNull(row) && firstCubeTime <= times.Ints[row] && times.Ints[row] < endCubeTime
}

func (l *cubeLane) Prepare(b *batch.Batch) error {
	l.all.Len, l.all.Cols = b.Len, append(l.all.Cols[:0], b.Cols...)
	for _, v := range l.states {
		l.all.Cols = append(l.all.Cols, nulls(v, b.Len))
	}
	times := b.Cols[l.timeAt]
	l.odd = b.Len > 0 && (slices.Contains(times.Nulls, true) || slices.Min(times.Ints) < firstCubeTime || slices.Max(times.Ints) >= endCubeTime)
	if l.odd {
		return nil
	}
	return l.next.Prepare(&l.all)
}

func (l *cubeLane) Commit() error {
	if err := l.start(); err != nil {
		return err
	}
	stored := func(row int) bool { return l.after > 0 && l.all.Cols[l.arrivalAt].Ints[row] <= l.after }
	if l.odd || l.all.Len > 0 && stored(0) {
		l.rows = l.rows[:0]
		for row := range l.all.Len {
			if stored(row) {
				continue
			} else if l.timed(row) {
				l.rows = append(l.rows, int32(row))
			} else if err := l.setAside(row); err != nil {
				return err
			}
		}
		l.kept.Gather(&l.all, l.rows)
		if err := l.next.Prepare(l.kept); err != nil {
			return err
		}
	}
	return l.next.Commit()
}

func (l *cubeLane) setAside(row int) error {
	cause := fmt.Errorf("cube %s: a row has no time", l.Cube)
	if times := l.all.Cols[l.timeAt]; !times.IsNull(row) {
		cause = fmt.Errorf("cube %s: a row's time, %s, is not in the years 1 to 9999", l.Cube, plan.TimeText(times.Ints[row], l.Zone))
	}
	if l.Record == nil {
		return fmt.Errorf("%w; leave such rows out with WHERE, or set them aside with on_error => 'skip'", cause)
	}
	record := format.AppendText(nil, l.all.Cols[l.node.In[0].Position(l.Record)], row, l.Zone)
	l.env.Reject(connect.Reject{Reason: cause, Record: record})
	return nil
}
