package op

import (
	"errors"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/plan"
)

// pacer decides at which steps a result with no schedule is refreshed.
type pacer struct {
	env  *Env
	pace plan.Pace
	last int64 // the wall clock at the last refresh
	wait int64 // the pause after it; 0 until the step that follows shows what it cost
}

// A result that a person watches is refreshed this often at most, and seldom
// enough to take about a tenth of the time.
const livelyPause = batch.Second / 5

// due reports whether to refresh at this step, if anything has changed.
func (p *pacer) due(last, changed bool) bool {
	if p.wait == 0 && p.last != 0 {
		p.wait = max(livelyPause, min(10*(p.env.Now-p.last), 2*batch.Second))
	}
	switch {
	case last:
		return true
	case !changed || p.pace == plan.AtEnd || p.pace == plan.Lively && p.env.Now-p.last < p.wait:
		return false
	}
	p.last, p.wait = p.env.Now, 0
	return true
}

// paced refreshes a source before its end.
type paced struct {
	pacer
	Operator
	rows, shown int64
}

func newRefresh(env *Env, n *plan.Node, r *plan.Refresh, next Operator) Operator {
	if r.Pace == plan.EachRow {
		e := &eachRow{out: NewOutlet(env, next), view: batch.New(plan.Types(n.Cols))}
		env.Keep(e)
		return e
	}
	p := &paced{pacer: pacer{env: env, pace: r.Pace}}
	p.Operator = Count(&p.rows, next)
	env.Keep(p)
	return p
}

func (p *paced) End(step Step) error {
	if step.Refresh = p.due(step.Last, p.rows > p.shown); step.Refresh {
		p.shown = p.rows
	}
	return p.Operator.End(step)
}

// eachRow refreshes after every row, and once if there are none.
type eachRow struct {
	out       *Outlet
	view      *batch.Batch
	any, done bool
}

func (e *eachRow) Lane() Lane { return Serial(e.add) }

func (e *eachRow) add(b *batch.Batch) error {
	for i := 0; i < b.Len && !e.done; i++ {
		e.any = true
		e.view.Slice(b, i, i+1)
		err := e.out.End(Step{Refresh: true}, e.out.Send(e.view))
		if e.done = errors.Is(err, ErrEnough); err != nil {
			return err
		}
	}
	return nil
}

func (e *eachRow) End(step Step) error {
	if e.done {
		return ErrEnough
	}
	step.Refresh = step.Last && !e.any
	return e.out.End(step, nil)
}
