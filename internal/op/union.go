package op

import (
	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/plan"
)

// union sends on the rows of two inputs. Beside snapshots, a table is held and
// sent again at each refresh.
type union struct {
	meeting
	next Operator
	out  *sender
	// table is its latest version, and coming the one on its way.
	table, coming *batch.Batch
	wake          func()
	rows          []int32
}

type unionInput struct {
	*union
	side int
	held bool
}

func newUnion(env *Env, n *plan.Node, domain func(*plan.Domain) *Domain, next Operator) []Operator {
	types := plan.Types(n.Cols)
	u := &union{meeting: newMeeting(n), next: next, out: newSender(env, types, next), table: batch.New(types), coming: batch.New(types), wake: waker(n, domain)}
	env.Keep(u)
	inputs := make([]Operator, 2)
	for side, flow := range u.flows {
		held := n.Flow.Mode == plan.Snapshots && flow.Once
		if inputs[side] = (&unionInput{u, side, held}); held {
			env.Memory.Open("Union", "give the table a window", func() int { return u.table.Bytes() + u.coming.Bytes() })
		}
	}
	return inputs
}

func (in *unionInput) Lane() Lane {
	if in.held {
		return Serial(func(b *batch.Batch) error {
			in.coming.Append(b)
			return nil
		})
	}
	return &guardedLane{in.next.Lane(), &in.closed}
}

func (in *unionInput) End(step Step) (err error) {
	if in.closed {
		return ErrEnough
	}
	if in.held && step.Refresh {
		in.table, in.coming = in.coming, batch.New(in.table.Types())
		in.wake()
	}
	step, ok := in.meet(in.side, step)
	if !ok {
		return nil
	}
	if step.Refresh {
		in.rows = batch.Iota(in.rows, 0, in.table.Len)
		err = in.out.sendRows(in.table, in.rows, nil)
	}
	return in.outcome(in.out.End(step, err))
}
