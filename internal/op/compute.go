package op

import (
	"fmt"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/expr"
	"github.com/riffledb/riffle/internal/plan"
)

// transform turns one batch into another, valid until its next call.
type transform func(*batch.Batch) (*batch.Batch, error)

// mapper is an operator with no state: each lane has a transform of its own.
type mapper struct {
	next Operator
	new  func() transform
}

func (m *mapper) Lane() Lane          { return &mapLane{transform: m.new(), next: m.next.Lane()} }
func (m *mapper) End(step Step) error { return m.next.End(step) }

type mapLane struct {
	transform transform
	next      Lane
	empty     bool
}

func (l *mapLane) Prepare(b *batch.Batch) (err error) {
	if b.Len > 0 {
		if b, err = l.transform(b); err != nil {
			return err
		}
	}
	if l.empty = b.Len == 0; l.empty {
		return nil
	}
	return l.next.Prepare(b)
}

func (l *mapLane) Commit() error {
	if l.empty {
		return nil
	}
	return l.next.Commit()
}

// Pick returns an operator that passes on the columns at the given positions.
func Pick(at []int, next Operator) Operator {
	return &mapper{next, func() transform {
		var out batch.Batch
		return func(b *batch.Batch) (*batch.Batch, error) { return project(&out, b, at), nil }
	}}
}

func newCompute(n *plan.Node, c *plan.Compute, next Operator) Operator {
	if len(c.Defs) == 0 {
		return Pick(n.In[0].Positions(n.Cols), next)
	}
	exprs := make([]*expr.Expr, len(n.Cols))
	for i, col := range n.Cols {
		exprs[i] = c.Expr(col)
	}
	return &mapper{next, func() transform {
		program, out := expr.Compile(exprs, n.In[0].Layout()), &batch.Batch{}
		return func(b *batch.Batch) (_ *batch.Batch, err error) {
			out.Len, out.Diff = b.Len, b.Diff
			out.Cols, err = program.Eval(b)
			return out, err
		}
	}}
}

func newFilter(n *plan.Node, f *plan.Filter, next Operator) Operator {
	at := n.In[0].Positions(n.Cols)
	return &mapper{next, func() transform {
		filter := expr.CompileFilter(f.Cond, n.In[0].Layout())
		all, kept := &batch.Batch{}, batch.New(plan.Types(n.Cols))
		return func(b *batch.Batch) (*batch.Batch, error) {
			rows, err := filter.Select(b)
			if project(all, b, at); err != nil || len(rows) == b.Len {
				return all, err
			}
			kept.Gather(all, rows)
			return kept, nil
		}
	}}
}

func newSign(n *plan.Node, s *plan.Sign, next Operator) Operator {
	at := n.In[0].Position(s.By)
	return &mapper{next, func() transform {
		var out batch.Batch
		return func(b *batch.Batch) (*batch.Batch, error) {
			by := b.Cols[at]
			for i := range by.Nulls {
				if by.Nulls[i] {
					return nil, fmt.Errorf("a row has no value in %s, its diff column", s.By.Name)
				}
			}
			out = batch.Batch{Len: b.Len, Cols: b.Cols, Diff: by.Ints}
			return &out, nil
		}
	}}
}
