package agg

import (
	"context"
	"fmt"

	"github.com/riffledb/riffle/internal/batch"
)

// store is a State that keeps its rows.
type store interface {
	State
	columns() []*batch.Vector
	// list resets l to the rows of a slot, in the order that the store keeps.
	list(l *listing, slot int32)
}

// The halves of Scalar, Table and Subtracter, for putting a State together
// from parts so that it has just the abilities that it should.
type (
	resulter interface {
		Result(out *batch.Vector, slots []int32) error
	}
	rower interface {
		Rows(ctx context.Context, slot int32, workers batch.Workers, emit func(int, *batch.Batch) error) error
	}
	invertible interface {
		Retracter
		Subtracter
	}
)

// replay gives any aggregate DISTINCT, ORDER BY and retraction: it stores the
// rows, and for each result feeds those that remain to a fresh State.
type replay struct {
	inner    *Aggregate
	order    []batch.Order // of the columns after inner's
	distinct bool
	queued   bool // see Call
	rows     store
	repeats  bool // rows may list equal arguments more than once
}

func (r replay) newState(types []batch.Type, signed bool) State {
	if !signed && !r.distinct {
		r.rows = newRowLog(types)
		return r.over(r.rows)
	}
	if r.queued {
		log := newRowLog(types)
		r.rows = log
		return r.over(rowQueue{log})
	}
	b := newBag(types, 0)
	r.rows = b
	if !r.inner.Ordered {
		return r.over(b)
	}
	if r.repeats = signed || len(r.order) > 0; signed {
		b.arrivals = &arrivals{}
	}
	return r.over(struct{ Retracter }{b})
}

// over returns s as a Scalar or a Table, with its other abilities.
func (r *replay) over(s State) State {
	if r.inner.Columns == nil {
		return withResult(s, r)
	}
	switch s := s.(type) {
	case invertible:
		return struct {
			invertible
			replayed
		}{s, replayed{r, r}}
	case Retracter:
		return struct {
			Retracter
			replayed
		}{s, replayed{r, r}}
	}
	return struct {
		State
		replayed
	}{s, replayed{r, r}}
}

func (r *replay) Result(out *batch.Vector, slots []int32) error {
	s, err := r.feed(slots)
	if err != nil {
		return err
	}
	return s.(Scalar).Result(out, batch.Iota(nil, 0, len(slots)))
}

func (r *replay) Rows(ctx context.Context, slot int32, workers batch.Workers, emit func(int, *batch.Batch) error) error {
	s, err := r.feed([]int32{slot})
	if err != nil {
		return err
	}
	return s.(Table).Rows(ctx, 0, workers, emit)
}

var errRepeats = fmt.Errorf("a group holds more than %d rows, too many for this function under retraction", batch.MaxSpan)

// feed returns a fresh State whose slot i holds the rows of slots[i].
func (r *replay) feed(slots []int32) (State, error) {
	if b, ok := r.rows.(*bag); ok && b.err != nil {
		return nil, b.err
	}
	s, args := r.inner.New(), batch.NewVectors(r.inner.Args)
	s.Grow(len(slots))
	var l listing
	var sorter listSorter
	var rows, to []int32
	flush := func() error {
		err := s.Add(to, gatherAll(args, r.rows.columns(), rows))
		rows, to = rows[:0], to[:0]
		return err
	}
	for i, slot := range slots {
		r.rows.list(&l, slot)
		r.arrange(&l, args, &sorter)
		room := int64(batch.MaxSpan)
		for j, id := range l.ids {
			if room -= max(l.counts[j], 1) - 1; room < 0 {
				return nil, errRepeats
			}
			for range l.counts[j] {
				if rows, to = append(rows, id), append(to, int32(i)); len(rows) < batch.Size {
					continue
				}
				if err := flush(); err != nil {
					return nil, err
				}
			}
		}
	}
	return s, flush()
}

// arrange applies ORDER BY and DISTINCT to a listing. It may overwrite views.
func (r *replay) arrange(l *listing, views []*batch.Vector, sorter *listSorter) {
	cols := r.rows.columns()
	if len(r.order) > 0 {
		sorter.sort(l, r.order, cols[len(views):])
	}
	if !r.distinct {
		return
	}
	for i, n := range l.counts {
		l.counts[i] = min(n, 1)
	}
	if !r.repeats || len(l.ids) < 2 {
		return
	}
	gatherAll(views, cols, l.ids)
	ids := batch.NewKeys(r.inner.Args).Insert(nil, views, batch.Hash(nil, views, len(l.ids)))
	seen := make([]bool, len(ids))
	for i, id := range ids {
		if seen[id] {
			l.counts[i] = 0
		}
		seen[id] = seen[id] || l.counts[i] > 0
	}
}

// listSorter keeps the scratch space for sorting listings.
type listSorter struct {
	batch.Sorter
	keys   []*batch.Vector
	sorted listing
}

// sort orders rows by their keys, keeping the order of those that tie.
func (s *listSorter) sort(l *listing, order []batch.Order, keys []*batch.Vector) {
	if s.keys == nil {
		s.keys = emptyLike(keys)
	}
	at := batch.Iota(s.sorted.ids, 0, len(l.ids))
	s.Sort(at, order, gatherAll(s.keys, keys, l.ids))
	counts := batch.Sized(s.sorted.counts, len(at))
	for i, j := range at {
		at[i], counts[i] = l.ids[j], l.counts[j]
	}
	s.sorted, *l = *l, listing{at, counts}
}
