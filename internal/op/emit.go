package op

import (
	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/plan"
)

// signer turns signed rows into plain ones for the user, one for each unit of
// multiplicity: those of one sign, or all with the sign as a first column.
type signer struct {
	sign    int64
	out     *sender
	wide    batch.Batch
	signs   *batch.Vector
	rows    []int32
	scratch []int32
}

func newEmit(env *Env, n *plan.Node, e *plan.Emit, next Operator) Operator {
	return &signer{sign: e.Sign, out: newSender(env, plan.Types(n.Cols), next), signs: batch.NewVector(batch.Int.Type())}
}

func (s *signer) Lane() Lane          { return Serial(s.add) }
func (s *signer) End(step Step) error { return s.out.End(step, nil) }

func (s *signer) add(b *batch.Batch) error {
	s.signs.Reset(b.Len)
	for i := range b.Len {
		s.signs.Ints[i] = min(max(b.DiffAt(i), -1), 1)
	}
	s.wide.Cols = s.wide.Cols[:0]
	if s.sign == 0 {
		s.wide.Cols = append(s.wide.Cols, s.signs)
	}
	s.wide.Cols = append(s.wide.Cols, b.Cols...)
	s.rows = batch.Iota(s.rows, 0, b.Len)
	return s.out.sendRepeated(&s.wide, s.rows, func(i int) int64 {
		if s.sign == 0 {
			return b.DiffAt(i) * s.signs.Ints[i]
		}
		return b.DiffAt(i) * s.sign
	}, &s.scratch)
}
