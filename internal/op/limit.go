package op

import (
	"errors"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/plan"
)

// limit passes on a range of the rows of each refresh or, if they are appends,
// of the whole input.
type limit struct {
	*plan.Limit
	out     *Outlet
	forEver bool
	seen    int64
	done    bool
	view    *batch.Batch
}

func newLimit(env *Env, n *plan.Node, l *plan.Limit, next Operator) Operator {
	o := &limit{Limit: l, out: NewOutlet(env, next), forEver: n.Flow.Mode == plan.Appends, view: batch.New(plan.Types(n.Cols))}
	env.Keep(o)
	return o
}

func (l *limit) Lane() Lane { return Serial(l.add) }

func (l *limit) full() bool { return l.Count != plan.NoLimit && l.seen-l.Offset >= l.Count }

func (l *limit) add(b *batch.Batch) error {
	n := int64(b.Len)
	from := min(max(l.Offset-l.seen, 0), n)
	to := n
	if l.Count != plan.NoLimit {
		to = from + min(max(l.Count-max(l.seen-l.Offset, 0), 0), n-from)
	}
	l.seen += n
	l.view.Slice(b, int(from), int(to))
	if err := l.out.Send(l.view); err != nil || !l.full() {
		return err
	}
	return ErrEnough
}

func (l *limit) End(step Step) error {
	switch {
	case l.done:
		return ErrEnough
	case l.forEver && l.full():
		l.done, step.Refresh, step.Last = true, true, true
		if err := l.out.End(step, nil); !errors.Is(err, ErrEnough) && err != nil {
			return err
		}
		return ErrEnough
	case step.Refresh && !l.forEver:
		l.seen = 0
	}
	return l.out.End(step, nil)
}
