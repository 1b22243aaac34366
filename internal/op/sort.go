package op

import (
	"slices"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/plan"
)

// sorter holds the rows of a refresh and sends them in order. Where only the top
// rows are needed it keeps about twice that many, and turns away the rows that
// sort after the last of them.
type sorter struct {
	top    int64
	at     []int // of the keys
	orders []batch.Order
	out    *sender

	held, spare, view *batch.Batch
	trimmed           bool // the first top rows of held are in order
	order             batch.Sorter
	keys, incoming    []*batch.Vector
	rows              []int32
}

func newSort(env *Env, n *plan.Node, p *plan.Sort, next Operator) Operator {
	types := plan.Types(n.Cols)
	s := &sorter{top: p.Top, at: n.In[0].Positions(p.Keys), orders: slices.Clone(p.Orders), out: newSender(env, types, next),
		held: batch.New(types), spare: batch.New(types), view: batch.New(types)}
	for i := range n.Cols {
		if p.Total && !slices.Contains(s.at, i) {
			s.at, s.orders = append(s.at, i), append(s.orders, batch.Order{})
		}
	}
	env.Memory.Open(p.String(), holdAdvice(n, "add a LIMIT or a window"), func() int {
		return s.held.Bytes() + s.spare.Bytes() + batch.SortBytes*s.held.Len
	})
	return s
}

func (s *sorter) Lane() Lane { return Serial(s.add) }

func (s *sorter) add(b *batch.Batch) error {
	if s.top == plan.NoLimit {
		s.held.Append(b)
		return nil
	}
	// Small pieces at first, so that there is soon a row to compare the rest with.
	for from, size := 0, max(int(min(s.top, batch.Size)), 32); from < b.Len && s.top > 0; size *= 4 {
		to := min(from+size, b.Len)
		s.view.Gather(b, s.contenders(b, from, to))
		if s.held.Append(s.view); int64(s.held.Len/2) >= s.top {
			s.view.Gather(s.held, s.sorted())
			s.spare.Reset()
			s.spare.Append(s.view)
			s.held, s.spare, s.trimmed = s.spare, s.held, true
		}
		from = to
	}
	return nil
}

// contenders returns those of the rows [from, to) of b that may be among the top.
func (s *sorter) contenders(b *batch.Batch, from, to int) []int32 {
	if !s.trimmed {
		s.rows = batch.Iota(s.rows, from, to)
		return s.rows
	}
	s.keys, s.incoming = columns(s.keys, s.held, s.at), columns(s.incoming, b, s.at)
	s.rows = batch.Before(s.rows[:0], s.orders, s.incoming, from, to, s.keys, int(s.top-1))
	return s.rows
}

func (s *sorter) sorted() []int32 {
	s.keys = columns(s.keys, s.held, s.at)
	s.rows = batch.Iota(s.rows, 0, s.held.Len)
	s.order.Sort(s.rows, s.orders, s.keys)
	if s.top != plan.NoLimit {
		return s.rows[:min(s.top, int64(len(s.rows)))]
	}
	return s.rows
}

func (s *sorter) End(step Step) (err error) {
	if step.Refresh {
		err = s.out.sendRows(s.held, s.sorted(), nil)
		s.held.Reset()
		s.trimmed = false
	}
	return s.out.End(step, err)
}

// holdAdvice says how an operator that holds the rows of n could hold fewer.
func holdAdvice(n *plan.Node, otherwise string) string {
	advice := otherwise
	n.Walk(func(n *plan.Node) {
		if g, ok := n.Op.(*plan.Aggregate); ok && g.Mines() {
			advice = "ask for fewer itemsets with a higher support, max_size, kind or top"
		}
	})
	return advice
}
