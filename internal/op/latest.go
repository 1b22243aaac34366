package op

import (
	"errors"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/plan"
	"github.com/riffledb/riffle/internal/window"
)

// Latest keeps the latest of the snapshots that it is sent.
type Latest struct {
	out          *sender
	whole, ahead *batch.Batch // the latest snapshot, and the one on its way
	at           int64
}

// NewLatest returns the operator for a node whose Op is a plan.Latest.
func NewLatest(env *Env, n *plan.Node, next Operator) *Latest {
	types := plan.Types(n.Cols)
	l := &Latest{out: newSender(env, types, next), whole: batch.New(types), ahead: batch.New(types), at: window.Dawn}
	env.Memory.Open(n.Op.String(), "give the view a window or a LIMIT, or make it a plain view", func() int {
		return l.whole.Bytes() + l.ahead.Bytes()
	})
	return l
}

// Lane implements Operator.
func (l *Latest) Lane() Lane {
	return Serial(func(b *batch.Batch) error {
		l.ahead.Append(b)
		return nil
	})
}

// End implements Operator. The revision of an earlier refresh replaces nothing.
func (l *Latest) End(step Step) error {
	if !step.Refresh {
		return nil
	}
	if step.Clock >= l.at {
		l.whole, l.ahead, l.at = l.ahead, l.whole, step.Clock
	}
	l.ahead.Reset()
	return nil
}

// Send sends the snapshot on as a table, once the input has ended.
func (l *Latest) Send() error {
	sent := l.out.sendRows(l.whole, batch.Iota(nil, 0, l.whole.Len), nil)
	if err := l.out.End(Step{Refresh: true, Last: true}, sent); !errors.Is(err, ErrEnough) {
		return err
	}
	return nil
}
