package op

import (
	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/plan"
)

// topSender sends the rows of a top: all of them, or how they have changed.
type topSender struct {
	*Outlet
	t     *top
	views perWorker[batch.Batch]

	tracking bool
	changed  idSet      // the keys whose lists have, since the last refresh
	left     []topEntry // the rows that were sent, and are to be retracted

	rows  []int32
	ranks []int32
}

func newTopSender(env *Env, t *top, n *plan.Node, next Operator) *topSender {
	return &topSender{Outlet: NewOutlet(env, next), t: t, tracking: n.Flow.Mode == plan.Changes,
		views: newPerWorker(env, func() *batch.Batch { return batch.New(plan.Types(n.Cols)) })}
}

func (s *topSender) bytes() int { return 16*cap(s.left) + 8*cap(s.rows) }

// note records that a key's list has changed.
func (s *topSender) note(key int32) {
	if s.tracking {
		s.changed.add(key)
	}
}

// send sends one refresh.
func (s *topSender) send() error {
	t, retracted := s.t, 0
	s.rows, s.ranks = s.rows[:0], s.ranks[:0]
	if !s.tracking {
		s.rows, s.ranks = batch.Reserve(s.rows, t.live), batch.Reserve(s.ranks, t.live)
		for _, l := range t.lists {
			s.list(t.arena.of(l))
		}
	} else {
		for _, key := range s.changed.ids {
			s.list(t.arena.of(t.lists[key]))
		}
		retracted = len(s.left)
		for _, e := range s.left {
			s.rows, s.ranks = append(s.rows, e.row), append(s.ranks, e.shown)
		}
		s.left = s.left[:0]
		s.changed.clear()
	}
	added := len(s.rows) - retracted
	if err := s.sendRanked(s.rows[added:], s.ranks[added:], -1); err != nil {
		return err
	}
	return s.sendRanked(s.rows[:added], s.ranks[:added], 1)
}

// list adds to rows and ranks those of one key's entries that are to be sent.
func (s *topSender) list(entries []topEntry) {
	t, rank := s.t, int32(1)
	for i := range entries {
		e := &entries[i]
		if t.Rank != nil && i > 0 && (!t.Ties || !t.tie(entries[i-1], *e)) {
			rank = int32(i + 1)
		}
		if s.tracking {
			if e.shown == rank {
				continue
			} else if e.shown > 0 {
				s.left = append(s.left, *e)
			}
			e.shown = rank
		}
		s.rows, s.ranks = append(s.rows, e.row), append(s.ranks, rank)
	}
}

func (s *topSender) sendRanked(rows, ranks []int32, sign int64) error {
	return s.SendEach(batches(len(rows)), func(worker, i int) (*batch.Batch, error) {
		view := s.views.get(worker)
		if s.t.held.Gather(view, part(rows, i)); s.t.Rank != nil {
			column := view.Cols[len(view.Cols)-1]
			column.Reset(view.Len)
			for j, rank := range part(ranks, i) {
				column.Ints[j] = int64(rank)
			}
		}
		if s.tracking {
			view.Diff = fill(view.Diff, view.Len, sign)
		}
		return view, nil
	})
}
