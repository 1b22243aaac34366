package op

import (
	"errors"

	"github.com/riffledb/riffle/internal/plan"
	"github.com/riffledb/riffle/internal/window"
)

// meeting turns the steps of a node's two inputs into those of the node.
//
// Two inputs in one domain end the same steps in turn, and each pair is one step.
// A table has ended before the other input's first row, unless both are tables.
// Otherwise the inputs are independent, and each step of either counts.
type meeting struct {
	flows  [2]plan.Flow
	steps  [2]Step
	ahead  bool // one of a pair has ended a step that the other has not
	closed bool // the consumer wants no more
}

func newMeeting(n *plan.Node) meeting {
	m := meeting{flows: [2]plan.Flow{n.In[0].Flow, n.In[1].Flow}, steps: [2]Step{{Clock: window.Dawn}, {Clock: window.Dawn}}}
	for side, flow := range m.flows { // beside a window, even a table that changes has no say in the steps
		m.flows[side].Once = flow.Once || flow.Domain == nil && n.Flow.Domain != nil
	}
	return m
}

// meet takes a step of one input, and returns the node's, if it ends one.
func (m *meeting) meet(side int, step Step) (Step, bool) {
	own, other := m.flows[side], m.flows[1-side]
	m.steps[side] = step
	switch {
	case own.Domain != nil && other.Domain != nil:
		m.ahead = !m.ahead
		return step, !m.ahead
	case other.Once && !own.Once:
		return step, true
	case own.Once && !other.Once:
		return step, false
	}
	last := step.Last && m.steps[1-side].Last
	if step.Last = last; own.Once {
		step.Refresh = last
	}
	step.Clock, step.Quiet = min(step.Clock, m.steps[1-side].Clock), 0
	return step, true
}

// outcome notes that the consumer has had enough for ever, and passes err on.
func (m *meeting) outcome(err error) error {
	m.closed = m.closed || errors.Is(err, ErrEnough)
	return err
}

// guardedLane commits nothing once its consumer has ended.
type guardedLane struct {
	Lane
	closed *bool
}

func (l *guardedLane) Commit() error {
	if *l.closed {
		return ErrEnough
	}
	return l.Lane.Commit()
}
