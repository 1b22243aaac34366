package op

import (
	"errors"
	"fmt"

	"github.com/riffledb/riffle/internal/agg"
	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/plan"
)

// omissions counts the rows that a function has left out since the query or the
// server started, and tells the user: at the end, and on a live source also at the
// first and each time that they have grown tenfold.
type omissions struct {
	name, why   string
	live        bool
	count, told int64
}

// report follows a step that ended with err. A LIMIT that is met ends the query as the last step does.
func (o *omissions) report(env *Env, step Step, err error) {
	last := step.Last || errors.Is(err, ErrEnough)
	if o.count == o.told || !last && (!o.live || o.count < 10*o.told) {
		return
	}
	rows, when := "rows", " so far"
	if o.count == 1 {
		rows = "row"
	}
	if last {
		when = ""
	}
	o.told = o.count
	env.Notice(fmt.Sprintf("%s left out %d %s %s%s", o.name, o.count, rows, o.why, when))
}

// omitting passes rows on to an aggregation, and counts those that one of its calls leaves out.
type omitting struct {
	Operator
	omissions
	env      *Env
	omission *agg.Omission
	at       []int // the arguments
	filterAt int   // or -1
}

// countOmitted returns next, behind whatever counts the rows that the calls of p leave out.
func countOmitted(env *Env, in *plan.Node, p *plan.Aggregate, next Operator) Operator {
	for _, call := range p.Calls {
		if call.Omission != nil {
			tally := omissions{name: call.Omission.Name, why: call.Omission.Why, live: in.Flow.Live}
			next = &omitting{next, tally, env, call.Omission, in.Positions(call.Inputs), in.Position(call.Filter)}
		}
	}
	return next
}

func (o *omitting) Lane() Lane { return &omittingLane{o: o, next: o.Operator.Lane()} }

func (o *omitting) End(step Step) error {
	err := o.Operator.End(step)
	o.report(o.env, step, err)
	return err
}

type omittingLane struct {
	o     *omitting
	next  Lane
	args  []*batch.Vector
	flags []bool
	count int64
}

func (l *omittingLane) Prepare(b *batch.Batch) error {
	l.args, l.count = columns(l.args, b, l.o.at), 0
	l.flags = l.o.omission.Omits(l.flags, l.args, b.Len)
	for i, omitted := range l.flags {
		if at := l.o.filterAt; omitted && (at < 0 || !b.Cols[at].IsNull(i) && b.Cols[at].Ints[i] != 0) {
			l.count += max(b.DiffAt(i), 0)
		}
	}
	return l.next.Prepare(b)
}

func (l *omittingLane) Commit() error {
	l.o.count += l.count
	return l.next.Commit()
}
