package op

import (
	"fmt"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/connect"
	"github.com/riffledb/riffle/internal/format"
	"github.com/riffledb/riffle/internal/plan"
	"github.com/riffledb/riffle/internal/window"
)

// joiner is one method of joining.
type joiner interface {
	lane(side int) Lane
	end(side int, step Step) error
	bytes() int
	batch.Persister
}

// joinCore is what the methods have in common.
type joinCore struct {
	*plan.Join
	meeting
	env    *Env
	node   *plan.Node
	out    *Outlet
	pairs  *pairing
	stored [2]*joinRows
	alone  loners
	// passed is, for each side, the latest time for which the other side's rows
	// are no longer all there.
	passed [2]int64
}

func newJoin(env *Env, n *plan.Node, domain func(*plan.Domain) *Domain, next Operator) []Operator {
	j := n.Op.(*plan.Join)
	core := &joinCore{Join: j, meeting: newMeeting(n), env: env, node: n, out: NewOutlet(env, next),
		pairs: newPairing(n, n.Cols), passed: [2]int64{window.Dawn, window.Dawn}}
	for side, in := range n.In {
		core.stored[side] = newJoinRows(in, j.Sides[side], in.Flow.Mode == plan.Changes && !j.Lookup)
	}
	var method joiner
	switch j.Method {
	case plan.Probe:
		method = newProbeJoin(core, waker(n, domain))
	case plan.Symmetric:
		method = newSymmetricJoin(core)
	default:
		method = newSweepJoin(core)
	}
	env.Keep(method)
	env.Memory.Open(j.String(), "give the inputs shorter windows, bound one's time by the other's, or filter them", func() int {
		return core.stored[0].bytes() + core.stored[1].bytes() + method.bytes()
	})
	inputs := make([]Operator, 2)
	for side := range inputs {
		if inputs[side] = (&joinInput{method, side, &core.closed}); j.Timely && n.Flow.Domain != nil {
			inputs[side] = Count(&domain(n.Flow.Domain).Activity, inputs[side])
		}
	}
	return inputs
}

type joinInput struct {
	joiner
	side   int
	closed *bool
}

func (in *joinInput) Lane() Lane { return &guardedLane{in.lane(in.side), in.closed} }

func (in *joinInput) End(step Step) error {
	if *in.closed {
		return ErrEnough
	}
	return in.end(in.side, step)
}

func (c *joinCore) keyedLane(side int, apply func(side int, k *keyed) error) Lane {
	return &keyedLane{newKeyed(c.node, side), func(k *keyed) error { return apply(side, k) }}
}

// sendAlone sends the rows of one side that have been collected in c.alone.
func (c *joinCore) sendAlone(side int) error {
	return c.alone.send(c.out, c.pairs, side, [2]*batch.Batch{&c.stored[0].Batch, &c.stored[1].Batch}, c.node.Flow.Mode == plan.Changes)
}

// column returns a column of a batch of one side, or nil for nil.
func (c *joinCore) column(side int, b *batch.Batch, col plan.Col) *batch.Vector {
	if col == nil {
		return nil
	}
	return b.Cols[c.node.In[side].Position(col)]
}

// setAsideLate takes out of k the live rows whose matches may have been forgotten.
func (c *joinCore) setAsideLate(side int, k *keyed) {
	if b := c.timely(side, k.b); b != k.b {
		k.set(b)
	}
}

// timely is setAsideLate for a plain batch, and returns the other rows.
func (c *joinCore) timely(side int, b *batch.Batch) *batch.Batch {
	s := c.Sides[side]
	if s.Record == nil {
		return b
	}
	times := c.column(side, b, s.Time)
	late := func(row int) bool { return times.Ints[row] <= c.passed[side] && !times.IsNull(row) }
	first := 0
	for first < b.Len && !late(first) {
		first++
	}
	if first == b.Len {
		return b
	}
	rows := batch.Iota(nil, 0, first)
	for row := first; row < b.Len; row++ {
		if !late(row) {
			rows = append(rows, int32(row))
			continue
		}
		c.env.Reject(connect.Reject{
			Reason: fmt.Errorf("%s: the row's time, %s, is too late to be joined; raise lateness", s.Source, format.AppendText(nil, times, row, c.Zone)),
			Record: format.AppendText(nil, c.column(side, b, s.Record), row, c.Zone),
		})
	}
	timely := batch.New(b.Types())
	timely.Gather(b, rows)
	return timely
}
