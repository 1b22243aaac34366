package engine

import (
	"github.com/riffledb/riffle/internal/connect"
	"github.com/riffledb/riffle/internal/op"
	"github.com/riffledb/riffle/internal/plan"
)

// confirmTypes replaces the guess of the types in the files that are still to be read by the
// truth. A live pass has read those that it does not replay before anything goes out.
func (p *pass) confirmTypes() error {
	ctx, cancel := p.interruptible(p.ctx)
	defer cancel()
	for _, f := range p.job.feeds() {
		if source, ok := f.source.(connect.Inferred); ok && !p.past && !f.done && f.live == p.live {
			if err := source.Confirm(ctx, f.decoded(), f.whole, p.job.env.Workers.Count()); err != nil {
				return err
			}
		}
	}
	return nil
}

// confirmOrder replaces the guess of each of a query's file clocks by the truth.
func (p *pass) confirmOrder(q *query) error {
	if p.past {
		return nil
	}
	for i, n := range q.planned.FileClocks() {
		if q.least[i] == nil {
			if err := p.survey(q, i); err != nil {
				return err
			}
		}
		if p.interrupted.Err() != nil {
			return nil // the survey was cut short, and so is the input
		}
		if err := p.job.clocks[p.job.graph.StepOf(n)].File.Know(q.least[i]); err != nil {
			return err
		}
	}
	return nil
}

// survey reads the times of the i'th file clock's input, and nothing else of it.
// What it finds serves all the queries that share the clock.
func (p *pass) survey(q *query, i int) error {
	planned, err := q.plan()
	if err != nil {
		return err
	}
	n := plan.TimeOnly(planned.FileClocks()[i])
	j := p.newJob(p.ctx, func(connect.Reject) {})
	if err := j.build([]*plan.Node{n}, []op.Operator{op.Discard{}}); err != nil {
		return err
	}
	stamp := j.clocks[j.graph.StepOf(n)]
	stamp.Survey = true
	err = j.run()
	if p.progress.rowsIn.Add(-j.rowsIn); err != nil {
		return err
	}
	step := p.job.graph.StepOf(q.planned.FileClocks()[i])
	for _, other := range p.queries {
		for k, clock := range other.planned.FileClocks() {
			if p.job.graph.StepOf(clock) == step {
				other.least[k] = stamp.Least
			}
		}
	}
	return nil
}
