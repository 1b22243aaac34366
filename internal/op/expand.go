package op

import "github.com/riffledb/riffle/internal/batch"

// expander is an operator that may give many rows for one. A lane prepares the
// first batch of them, and makes any more as it commits.
type expander struct {
	env  *Env
	next Operator
	new  func() expansion
}

// expansion gives the rows that come of one batch.
type expansion interface {
	start(b *batch.Batch) error
	// next returns more rows, perhaps none, valid until it is called again, and whether they are the last.
	next() (rows *batch.Batch, last bool, err error)
}

// expandRows is how many rows an expansion gives at a time.
const expandRows = 8 * batch.Size

func (e *expander) Lane() Lane {
	return &expandLane{expansion: e.new(), out: NewOutlet(e.env, e.next)}
}

func (e *expander) End(step Step) error { return e.next.End(step) }

type expandLane struct {
	expansion
	out  *Outlet
	rows int
	last bool
}

func (l *expandLane) Prepare(b *batch.Batch) error {
	if err := l.start(b); err != nil {
		return err
	}
	return l.prepareNext()
}

func (l *expandLane) prepareNext() error {
	rows, last, err := l.next()
	if err != nil {
		return err
	}
	l.rows, l.last = rows.Len, last
	return l.out.lanes[0].Prepare(rows)
}

func (l *expandLane) Commit() error {
	for {
		if err := l.out.commit(0, max(l.rows, 1)); err != nil || l.last {
			return err
		}
		if err := l.prepareNext(); err != nil {
			return err
		}
	}
}
