package agg

import (
	"cmp"
	"context"
	"errors"
	"math"
	"math/big"
	"slices"

	"github.com/riffledb/riffle/internal/batch"
)

func frequentItems() *Function {
	return &Function{
		Name: "frequent_items", Usage: "frequent_items(x, support => s | top => k, weight => w, error => e, method => m)",
		Doc:  "The values that make up a share s of the rows, or the k most frequent, as rows of `item, count, lower, upper`.",
		Args: 1, Params: []string{"support", "top", "error", "delta", "method"}, Columns: []string{"weight"},
		Reading: []string{"support", "top"},
		Bind:    bindFrequentItems,
		Examples: func() []Call {
			top, support := Param{Type: batch.Int.Type(), Value: int64(3)}, Param{Type: batch.Float.Type(), Value: 0.1}
			pair := batch.RowOf(batch.Field{Name: "a", Type: batch.Bool.Type()}, batch.Field{Name: "b", Type: batch.Text.Type()})
			sliding := callOn(batch.Int).weighedBy(batch.Int).with("top", top).withMethod("count_min")
			sliding.Sliding = true
			return []Call{
				sliding,
				Call{Args: []batch.Type{batch.ArrayOf(batch.Text.Type())}}.with("top", top).withNumber("error", 0.1),
				callOn(batch.Int).withNumber("support", 0.2).withNumber("error", 0.15).withMethod("lossy"),
				callOn(batch.Int).withNumber("support", 0.2).withNumber("error", 0.19).withMethod("count_sketch"),
				callOn(batch.Text).with("top", top),
				Call{Args: []batch.Type{pair}}.with("support", support),
				Call{Args: []batch.Type{batch.ArrayOf(batch.Int.Type())}}.with("support", support),
				Call{Args: []batch.Type{batch.Text.Type(), batch.Int.Type()}, Named: []string{"weight"}}.with("support", support),
			}
		},
	}
}

// itemQuery is a bound call of frequent_items.
type itemQuery struct {
	item, count batch.Type
	support     *big.Rat // or nil
	top         int
	weighted    bool
	arrays      bool
}

func bindFrequentItems(c Call) (*Aggregate, error) {
	support, supportErr := c.Fraction("support")
	top, topErr := c.PositiveInt("top", 0)
	args, weightErr := acceptWeight(c.Args, batch.Int, batch.Decimal)
	if err := cmp.Or(supportErr, topErr, weightErr); err != nil {
		return nil, err
	}
	if support == nil && top == 0 {
		return nil, errors.New("frequent_items needs support or top, as in frequent_items(x, support => 0.01) or frequent_items(x, top => 10)")
	}
	q := itemQuery{item: c.Args[0], count: batch.Int.Type(), support: support, top: cmp.Or(top, math.MaxInt),
		weighted: len(c.Args) > 1, arrays: c.Args[0].Kind == batch.Array}
	if q.arrays {
		q.item = *q.item.Elem
	}
	if q.weighted {
		q.count = args[1]
	}
	a := &Aggregate{Args: args, Unbounded: true,
		Columns: []batch.Field{{Name: "item", Type: q.item}, {Name: "count", Type: q.count}, {Name: "lower", Type: q.count}, {Name: "upper", Type: q.count}},
		New: func() State {
			return &itemCounts{itemQuery: q, items: newBag([]batch.Type{q.item}, 1), total: counter{width: 1}}
		}}
	return a, q.approximate(c, a)
}

// itemCounts is exact frequent_items.
type itemCounts struct {
	itemQuery
	items *bag
	total counter // by slot: the weight of the rows

	lastRow []int64 // by entry: the latest array that held it, so that it counts once there
	rowsIn  int64

	picks, owners, rows []int32 // for each item of a batch: where it is, its slot and its row
	weights             []int64 // by row
}

func (s *itemCounts) Add(slots []int32, args []*batch.Vector) error {
	return s.AddSigned(slots, args, nil)
}

func (s *itemCounts) AddSigned(slots []int32, args []*batch.Vector, diff []int64) error {
	if !s.arrays && !s.weighted {
		return s.addPlain(slots, args, diff)
	}
	if err := s.weigh(slots, args, diff); err != nil {
		return err
	}
	b, values := s.items, args[0]
	if s.arrays {
		values = values.Elem
	}
	b.copies[0].Gather(values, s.picks)
	ids := b.intern(s.owners, b.copies)
	if s.arrays {
		s.lastRow = batch.Extend(s.lastRow, b.keys.Cap())
	}
	for i, id := range ids {
		row := s.rows[i]
		if s.arrays {
			number := s.rowsIn + int64(row) + 1
			if s.lastRow[id] == number {
				continue
			}
			s.lastRow[id] = number
		}
		b.change(s.owners[i], id, s.weights[row])
	}
	s.rowsIn += int64(len(slots))
	b.sweep()
	return cmp.Or(b.err, s.total.err)
}

// addPlain adds rows that are one item each, of weight 1.
func (s *itemCounts) addPlain(slots []int32, args []*batch.Vector, diff []int64) error {
	if diff == nil {
		return cmp.Or(s.items.Add(slots, args), s.total.Add(slots, args))
	}
	return cmp.Or(s.items.AddSigned(slots, args, diff), s.total.AddSigned(slots, args, diff))
}

// weigh adds the rows to the totals, and lists their weights and their items.
func (s *itemCounts) weigh(slots []int32, args []*batch.Vector, diff []int64) error {
	x := args[0]
	s.picks, s.owners, s.rows, s.weights = s.picks[:0], s.owners[:0], s.rows[:0], batch.Sized(s.weights, len(slots))
	for i, slot := range slots {
		if x.IsNull(i) || s.weighted && args[1].IsNull(i) {
			continue
		}
		w := int64(1)
		if diff != nil {
			w = diff[i]
		}
		if s.weighted {
			var fits bool
			if w, fits = times(w, args[1].Ints[i]).narrow(); !fits {
				return errCount
			}
		}
		s.weights[i], s.total.at[slot] = w, s.total.add(s.total.at[slot], w)
		from, to := i, i+1
		if s.arrays {
			from, to = x.Spans[i].Off(), x.Spans[i].End()
		}
		for j := from; j < to; j++ {
			if !s.arrays || !x.Elem.IsNull(j) {
				s.picks, s.owners, s.rows = append(s.picks, int32(j)), append(s.owners, slot), append(s.rows, int32(i))
			}
		}
	}
	return nil
}

func (s *itemCounts) both(f func(invertible)) {
	f(s.items)
	f(&s.total)
}

func (s *itemCounts) Grow(n int)                { s.both(func(p invertible) { p.Grow(n) }) }
func (s *itemCounts) Merge(to, from []int32)    { s.both(func(p invertible) { p.Merge(to, from) }) }
func (s *itemCounts) Subtract(to, from []int32) { s.both(func(p invertible) { p.Subtract(to, from) }) }
func (s *itemCounts) Clear(slots []int32)       { s.both(func(p invertible) { p.Clear(slots) }) }

func (s *itemCounts) Encode(e *batch.Encoder, slot int32) {
	s.both(func(p invertible) { p.Encode(e, slot) })
}

func (s *itemCounts) Decode(d *batch.Decoder, slot int32) {
	s.both(func(p invertible) { p.Decode(d, slot) })
}

func (s *itemCounts) Bytes() int {
	return s.items.Bytes() + s.total.Bytes() + bytesOf(s.lastRow) + 3*bytesOf(s.picks) + bytesOf(s.weights)
}

// frequent returns the entries to report, in order.
func (s *itemCounts) frequent(slot int32) []int32 {
	least := int64(1)
	if s.support != nil {
		least = max(1, ShareOf(s.support, max(s.total.at[slot], 0)))
	}
	return s.best(slot, least, s.top)
}

// best returns the first top of the entries that have the least count or more, in order.
func (s *itemCounts) best(slot int32, least int64, top int) (ids []int32) {
	b := s.items
	cutoff := int32(-1) // the last of a top that has been seen
	trim := func() {
		slices.SortFunc(ids, b.byFrequency)
		if len(ids) >= top {
			ids, cutoff = ids[:top], ids[top-1]
		}
	}
	b.each(slot, func(id int32, n int64) {
		if n >= least && (cutoff < 0 || b.byFrequency(id, cutoff) < 0) {
			if ids = append(ids, id); len(ids)/2 > top {
				trim()
			}
		}
	})
	trim()
	return ids
}

func (s *itemCounts) Rows(ctx context.Context, slot int32, _ batch.Workers, emit func(int, *batch.Batch) error) error {
	if err := cmp.Or(s.items.err, s.total.err); err != nil {
		return err
	}
	item, count := batch.NewVector(s.item), batch.NewVector(s.count)
	for ids := range slices.Chunk(s.frequent(slot), batch.Size) {
		item.Gather(s.items.cols[0], ids)
		count.Reset(len(ids))
		for i, id := range ids {
			if count.Ints[i] = s.items.entries[id].count; !inRange(count.Ints[i], s.count) {
				return errCount
			}
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := emit(0, &batch.Batch{Len: len(ids), Cols: []*batch.Vector{item, count, count, count}}); err != nil {
			return err
		}
	}
	return nil
}
