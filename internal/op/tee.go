package op

import (
	"errors"

	"github.com/riffledb/riffle/internal/batch"
)

// Tee sends the same rows to several operators. All are added before the first
// row is prepared.
type Tee struct {
	branches []*branch
}

type branch struct {
	Operator
	resting, done bool // it has had enough of this refresh, or for ever
}

// NewTee returns a tee with some consumers.
func NewTee(consumers []Operator) *Tee {
	t := &Tee{}
	for _, next := range consumers {
		t.Add(next)
	}
	return t
}

// Add adds a consumer.
func (t *Tee) Add(next Operator) { t.branches = append(t.branches, &branch{Operator: next}) }

// Lane implements Operator.
func (t *Tee) Lane() Lane { return &teeLane{Tee: t} }

type teeLane struct {
	*Tee
	lanes []Lane
}

func (l *teeLane) Prepare(b *batch.Batch) error {
	for _, branch := range l.branches[len(l.lanes):] {
		l.lanes = append(l.lanes, branch.Lane())
	}
	for _, lane := range l.lanes {
		if err := lane.Prepare(b); err != nil {
			return err
		}
	}
	return nil
}

func (l *teeLane) Commit() error {
	return l.each(func(i int, b *branch) (*bool, error) {
		if b.resting {
			return &b.resting, ErrEnough
		}
		return &b.resting, l.lanes[i].Commit()
	})
}

// End implements Operator.
func (t *Tee) End(step Step) error {
	return t.each(func(_ int, b *branch) (*bool, error) {
		b.resting = b.resting && !step.Refresh
		return &b.done, b.End(step)
	})
}

// each calls do on the branches that are not done, and sets the flag that it
// returns if that branch has had enough. It has had enough itself when all have.
func (t *Tee) each(do func(int, *branch) (*bool, error)) error {
	outcome := ErrEnough
	for i, b := range t.branches {
		if b.done {
			continue
		}
		switch flag, err := do(i, b); {
		case errors.Is(err, ErrEnough):
			*flag = true
		case err != nil:
			return err
		default:
			outcome = nil
		}
	}
	return outcome
}

// Discard is an operator that drops everything.
type Discard struct{}

// Lane implements Operator.
func (Discard) Lane() Lane { return Serial(func(*batch.Batch) error { return nil }) }

// End implements Operator.
func (Discard) End(Step) error { return nil }
