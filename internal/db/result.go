package db

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/plan"
	"github.com/riffledb/riffle/internal/sql"
)

// result is what a view's records add up to.
type result interface {
	batch.Persister
	// apply takes the view's next record, which it may keep.
	apply(record)
	// contents returns a function that gives the rows as they are now, with all the
	// view's fields. That may be called later, whatever is applied meanwhile.
	contents() func() ([]*batch.Batch, error)
	bytes() int64
}

func newResult(v *view) result {
	switch v.Mode {
	case plan.Snapshots:
		return &lastRefresh{fields: v.Fields, clock: math.MinInt64}
	case plan.Changes:
		return newMultiset(v.create.Query, v.Fields)
	}
	return appended{}
}

// appended is a result that only grows. Its rows are those of the view's log.
type appended struct{}

func (appended) Persist(*batch.Codec) {}
func (appended) apply(record)         {}
func (appended) bytes() int64         { return 0 }

func (appended) contents() func() ([]*batch.Batch, error) {
	return func() ([]*batch.Batch, error) { return nil, nil }
}

// lastRefresh is a result that comes as snapshots, left encoded until it is read.
type lastRefresh struct {
	fields        []batch.Field
	latest, ahead []record
	clock         int64
}

func (s *lastRefresh) Persist(c *batch.Codec) {
	c.Int64(&s.clock)
	persistRecords(&s.latest)(c)
	persistRecords(&s.ahead)(c)
}

func (s *lastRefresh) apply(r record) {
	switch {
	case r.kind() == rowsKind:
		s.ahead = append(s.ahead, r)
	case r.kind() != refreshKind:
	case r.mark() >= s.clock:
		s.latest, s.ahead, s.clock = s.ahead, nil, r.mark()
	default: // the revision of an earlier refresh
		s.ahead = nil
	}
}

func (s *lastRefresh) bytes() (n int64) {
	for _, r := range s.latest {
		n += int64(len(r))
	}
	return n
}

func (s *lastRefresh) contents() func() ([]*batch.Batch, error) {
	records := s.latest
	return func() (batches []*batch.Batch, err error) {
		for _, r := range records {
			b := batch.New(batch.Types(s.fields))
			batches, err = append(batches, b), cmp.Or(err, r.decode(b))
		}
		return batches, err
	}
}

// multiset is the sum of a view's changes.
type multiset struct {
	keys   *batch.Keys
	counts []int64 // by id
	sortBy []int
	orders []batch.Order

	change    *batch.Batch
	hashes    []uint64
	ids, gone []int32
}

// newMultiset returns an empty sum of a query's changes, whose first field is their sign.
func newMultiset(q *sql.Query, fields []batch.Field) *multiset {
	m := &multiset{keys: batch.NewKeys(batch.Types(fields[1:])), change: batch.New(batch.Types(fields))}
	m.sortBy, m.orders = ordering(q, fields[1:])
	return m
}

func (m *multiset) Persist(c *batch.Codec) {
	m.keys.Persist(c)
	batch.Flat(c, &m.counts)
}

func (m *multiset) apply(r record) {
	if r.kind() != rowsKind {
		return
	}
	_ = r.decode(m.change) // it has just been encoded
	m.add(m.change)
}

func (m *multiset) add(change *batch.Batch) {
	signs, cols := change.Cols[0].Ints, change.Cols[1:]
	m.hashes = batch.Hash(m.hashes, cols, change.Len)
	m.ids = m.keys.Insert(m.ids, cols, m.hashes)
	m.counts, m.gone = batch.Extend(m.counts, m.keys.Cap()), m.gone[:0]
	for i, id := range m.ids {
		m.counts[id] += signs[i]
	}
	for _, id := range m.ids {
		if m.counts[id] == 0 {
			m.gone, m.counts[id] = append(m.gone, id), math.MinInt64 // so that it is listed once
		}
	}
	for _, id := range m.gone {
		m.counts[id] = 0
	}
	m.keys.Delete(m.gone)
}

func (m *multiset) bytes() int64 { return int64(m.keys.Bytes() + 8*cap(m.counts)) }

func (m *multiset) contents() func() ([]*batch.Batch, error) {
	var rows []int32
	for id, n := range m.counts {
		for range n {
			rows = append(rows, int32(id))
		}
	}
	all := batch.New(m.change.Types()[1:])
	for i, v := range all.Cols {
		v.Append(m.keys.Cols[i], rows)
	}
	return func() (batches []*batch.Batch, _ error) {
		if rows = batch.Iota(rows, 0, len(rows)); len(m.sortBy) > 0 {
			var keys []*batch.Vector
			for _, i := range m.sortBy {
				keys = append(keys, all.Cols[i])
			}
			new(batch.Sorter).Sort(rows, m.orders, keys)
		}
		for part := range slices.Chunk(rows, batch.Size) {
			b := batch.New(all.Types())
			b.Gather(all, part)
			b.Cols = slices.Insert(b.Cols, 0, &batch.Vector{Type: batch.Int.Type(), Ints: slices.Repeat([]int64{1}, b.Len)})
			batches = append(batches, b)
		}
		return batches, nil
	}
}

// ordering returns a query's ORDER BY, as far as it is by columns of the result. Changes
// come in no order, but whoever reads a top ten expects the first on top.
func ordering(q *sql.Query, fields []batch.Field) (columns []int, orders []batch.Order) {
	var items []*sql.SelectItem
	if s, ok := q.Body.(*sql.Select); ok && len(s.Items) == len(fields) {
		items = s.Items
	}
	for _, o := range q.OrderBy {
		order := batch.Order{Desc: o.Desc, NullsFirst: o.NullsFirst}
		if o.Expr == nil { // ORDER BY ALL
			for i := range fields {
				columns, orders = append(columns, i), append(orders, order)
			}
			break
		}
		text := sql.Format(o.Expr)
		at := slices.IndexFunc(fields, func(f batch.Field) bool { return strings.EqualFold(sql.QuoteName(f.Name), text) })
		if n, err := strconv.Atoi(text); err == nil {
			at = n - 1
		} else if at < 0 {
			at = slices.IndexFunc(items, func(it *sql.SelectItem) bool {
				return strings.EqualFold(sql.Format(it.Expr), text) || strings.EqualFold(it.Alias.Name, text)
			})
		}
		if at < 0 {
			break
		}
		columns, orders = append(columns, at), append(orders, order)
	}
	return columns, orders
}
