package op

import (
	"errors"
	"slices"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/plan"
)

// sorter holds the rows of a refresh and sends them in order.
//
// Where only the top rows are needed it keeps about twice that many, and turns
// away the rows that sort after the last of them.
type sorter struct {
	top    int64
	orders []batch.Order
	// The rows are held with the keys first.
	types    []batch.Type
	at, back []int // of each held column in the input, and of each input column among those
	out      *Outlet
	views    perWorker[sortView]

	held, spare *batch.Blocks
	bound       *batch.Batch // the last of the top rows, once there are enough
	order       batch.Sorter
	rows        []int32
}

type sortView struct {
	held *batch.Batch
	out  batch.Batch
}

func newSort(env *Env, n *plan.Node, p *plan.Sort, next Operator) Operator {
	s := &sorter{top: p.Top, at: n.In[0].Positions(p.Keys), orders: slices.Clone(p.Orders), out: NewOutlet(env, next)}
	for i := range n.Cols {
		if !slices.Contains(s.at, i) {
			s.at = append(s.at, i)
		}
		s.back = append(s.back, slices.Index(s.at, i))
	}
	for _, i := range s.at {
		s.types = append(s.types, n.Cols[i].Type)
	}
	if p.Total {
		s.orders = batch.Extend(s.orders, len(s.at))
	}
	s.held, s.spare, s.bound, s.order.Workers = batch.NewBlocks(s.types), batch.NewBlocks(s.types), batch.New(s.types), env.Workers
	s.views = newPerWorker(env, func() *sortView { return &sortView{held: batch.New(s.types)} })
	env.Keep(s)
	env.Memory.openHolder(n, p.String(), "add a LIMIT or a window", func() int {
		return s.held.Bytes() + s.spare.Bytes() + batch.SortBytes*s.held.Len()
	})
	return s
}

func (s *sorter) Lane() Lane {
	return &sortLane{sorter: s, copied: batch.NewBlocks(s.types), best: batch.New(s.types)}
}

type sortLane struct {
	*sorter
	all    batch.Batch
	b      *batch.Batch  // all, or best
	copied *batch.Blocks // b, if it is large enough to be held as it is

	best     *batch.Batch
	prefixes []uint64
	kept     []int32
}

func (l *sortLane) Prepare(b *batch.Batch) error {
	l.b = project(&l.all, b, l.at)
	switch l.copied.Reset(); {
	case b.Len < batch.Size/4:
	case l.top == plan.NoLimit:
		l.copied.Set(l.b)
	case 0 < l.top && l.top < int64(b.Len/4) && len(l.orders) > 0 && l.improves():
		l.dropOutdone()
	}
	return nil
}

// improves reports whether the rows of b seem to get better as they come, as the latest of a log do.
// The rows before them would then turn none away.
func (l *sortLane) improves() bool {
	const looks = 4
	for i, step := 0, (l.b.Len-1)/looks; i < looks; i++ {
		if batch.CompareRows(l.orders[:1], l.b.Cols, i*step, l.b.Cols, (i+1)*step) <= 0 {
			return false
		}
	}
	return true
}

// dropOutdone leaves out of b the rows that sort after each of its last top rows.
func (l *sortLane) dropOutdone() {
	l.prefixes, l.kept = l.b.Cols[0].Prefixes(l.prefixes, l.b.Len, l.orders[0]), l.kept[:0]
	worst := slices.Max(l.prefixes[l.b.Len-int(l.top):])
	for row, prefix := range l.prefixes {
		if prefix <= worst {
			l.kept = append(l.kept, int32(row))
		}
	}
	l.best.Gather(l.b, l.kept)
	l.b = l.best
}

var errTooMany = errors.New("there are too many rows to put in order: add a filter, a LIMIT or a window")

func (l *sortLane) Commit() error {
	switch {
	case l.held.Full():
		return errTooMany
	case l.copied.Len() > 0:
		l.held.Take(l.copied)
	case l.top == plan.NoLimit:
		l.held.Append(l.b)
	default:
		l.addTop(l.b)
	}
	return nil
}

// addTop takes small pieces at first, so that there is soon a row to compare the rest with.
func (s *sorter) addTop(b *batch.Batch) {
	for from, size := 0, max(int(min(s.top, batch.Size)), 32); from < b.Len && s.top > 0; size *= 4 {
		to := min(from+size, b.Len)
		if s.bound.Len == 0 {
			s.rows = batch.Iota(s.rows, from, to)
		} else {
			s.rows = batch.Before(s.rows[:0], s.orders, b.Cols, from, to, s.bound.Cols, 0)
		}
		if s.held.Add(b.Cols, s.rows); int64(s.held.Len()/2) >= s.top {
			s.trim()
		}
		from = to
	}
}

// trim drops all but the top rows.
func (s *sorter) trim() {
	rows, view := s.sorted(), s.views.get(0).held
	s.spare.Reset()
	for i := range batches(len(rows)) {
		s.held.Gather(view, part(rows, i))
		s.spare.Append(view)
	}
	s.held.Gather(view, rows[len(rows)-1:])
	s.bound.Reset()
	s.bound.Append(view)
	s.held, s.spare = s.spare, s.held
}

func (s *sorter) sorted() []int32 {
	s.rows = s.held.Rows(s.rows)
	s.order.SortBlocks(s.rows, s.orders, s.held)
	if s.top != plan.NoLimit {
		return s.rows[:min(s.top, int64(len(s.rows)))]
	}
	return s.rows
}

func (s *sorter) End(step Step) (err error) {
	if step.Refresh {
		rows := s.sorted()
		if step.Last {
			s.order = batch.Sorter{}
		}
		err = s.out.SendEach(batches(len(rows)), func(worker, i int) (*batch.Batch, error) {
			view := s.views.get(worker)
			s.held.Gather(view.held, part(rows, i))
			return project(&view.out, view.held, s.back), nil
		})
		s.held.Reset()
		s.bound.Reset()
	}
	return s.out.End(step, err)
}
