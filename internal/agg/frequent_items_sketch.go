package agg

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/sketch"
)

// itemMethods lists the methods of frequent_items that are sketches, in the order of sketch.Method.
func itemMethods() []string {
	return []string{"space_saving", "lossy", "probabilistic_lossy", "count_min", "count_sketch"}
}

// approximate makes a into a sketch, if the call asks for one.
func (q itemQuery) approximate(c Call, a *Aggregate) error {
	_, hasError := c.Params["error"]
	_, hasDelta := c.Params["delta"]
	_, hasMethod := c.Params["method"]
	name, err := c.OneOf("method", append(itemMethods(), "exact")...)
	switch {
	case err != nil:
		return err
	case name == "exact" && (hasError || hasDelta):
		return &ParamError{"method", "method 'exact' takes no error or delta; leave them out, or choose another method"}
	case name == "exact" || !hasMethod && !hasError && !hasDelta:
		return nil
	}
	support := 1.0
	if q.support != nil {
		support = asFloat(q.support)
	}
	method := sketch.Method(slices.Index(itemMethods(), name))
	empty, err := sized(c, func(want sketch.Accuracy) (sketch.Heavy, error) {
		if want.Error >= support && hasError {
			return sketch.Heavy{}, fmt.Errorf("error must be below support, or frequent items could be missed; try error => %.3g", support/10)
		}
		rarest := support // the share of the rows that must be told from none
		if q.top < math.MaxInt {
			rarest = min(support, 1/float64(q.top))
		}
		if !hasError {
			rarest /= 10
		}
		want.Error = min(want.Error, rarest)
		a.Implied = implying("error", want.Error)
		a.Implied["method"] = Param{Type: batch.Text.Type(), Value: name}
		return sketch.NewHeavy(method, want)
	})
	if a.Approximate = true; c.Signed { // the items must be kept, so they may as well be counted
		return err
	}
	a.Unbounded = false
	a.New = func() State {
		s := &itemSketches{itemQuery: q, found: batch.NewVector(q.item), rows: batch.New(batch.Types(a.Columns))}
		if s.empty = empty; c.Sliding && method >= sketch.ByCountMin {
			return slidingItems{s}
		}
		return s
	}
	return err
}

// itemSketches is approximate frequent_items.
type itemSketches struct {
	hashing[sketch.Heavy, *sketch.Heavy]
	itemQuery
	packing batch.Encoder
	order   []int32

	counted []sketch.Counted
	found   *batch.Vector
	rows    *batch.Batch
}

var errNegativeWeight = errors.New("a sketch cannot list frequent items under negative weights; " +
	"use exact frequent_items, or look items up with frequency(frequency_sketch(x, weight => w), item)")

func (s *itemSketches) Add(slots []int32, args []*batch.Vector) error {
	s.begin(slots...)
	defer s.end()
	x, values := args[0], args[0]
	if s.arrays {
		values = x.Elem
	}
	keys := s.hasher.Keys(values)
	for i, slot := range slots {
		weight, heavy := int64(1), s.at[slot]
		if s.weighted {
			weight = args[1].Ints[i]
		}
		switch {
		case x.IsNull(i) || s.weighted && args[1].IsNull(i) || weight == 0:
			continue
		case weight < 0:
			return errNegativeWeight
		case s.arrays:
			for _, j := range s.distinct(values, keys, x.Spans[i]) {
				if !heavy.Bump(keys[j], weight) {
					heavy.Insert(keys[j], weight, packed(&s.packing, values, int(j)))
				}
			}
		case !heavy.Bump(keys[i], weight):
			heavy.Insert(keys[i], weight, packed(&s.packing, values, i))
		}
		if err := heavy.EndRow(weight); err != nil {
			return err
		}
	}
	return s.err
}

// distinct returns the elements of an array that are not NULL or repeats.
func (s *itemSketches) distinct(values *batch.Vector, keys []uint64, array batch.Span) []int32 {
	const short = 32 // up to this length, searching is quicker than sorting
	s.order = s.order[:0]
	for j := array.Off(); j < array.End(); j++ {
		repeats := array.Len() <= short && slices.ContainsFunc(s.order, func(k int32) bool { return keys[k] == keys[j] })
		if !repeats && !values.IsNull(j) {
			s.order = append(s.order, int32(j))
		}
	}
	if array.Len() <= short {
		return s.order
	}
	slices.SortFunc(s.order, func(a, b int32) int { return cmp.Compare(keys[a], keys[b]) })
	return slices.CompactFunc(s.order, func(a, b int32) bool { return keys[a] == keys[b] })
}

func (s *itemSketches) Rows(ctx context.Context, slot int32, _ batch.Workers, emit func(int, *batch.Batch) error) error {
	if err := s.settle(slot); err != nil {
		return err
	}
	heavy, least := s.read(slot), int64(1)
	if s.support != nil {
		least = max(1, ShareOf(s.support, max(heavy.Rows(), 0)))
	}
	s.counted = sketch.Largest(heavy.Frequent(s.counted[:0], least), s.top)
	s.found.Reset(0)
	for _, c := range s.counted {
		if err := unpack(s.found, c.Item); err != nil {
			return err
		}
	}
	s.order = batch.Iota(s.order, 0, len(s.counted))
	slices.SortFunc(s.order, func(a, b int32) int {
		return cmp.Or(cmp.Compare(s.counted[b].Value, s.counted[a].Value), batch.Compare(s.found, int(a), s.found, int(b)))
	})
	for ids := range slices.Chunk(s.order[:min(s.top, len(s.order))], batch.Size) {
		cols := s.rows.Cols
		s.rows.Len = len(ids)
		cols[0].Gather(s.found, ids)
		resetAll(len(ids), cols[1:]...)
		for i, id := range ids {
			c := s.counted[id]
			if cols[1].Ints[i], cols[2].Ints[i], cols[3].Ints[i] = c.Value, c.Lower, c.Upper; !inRange(c.Upper, s.count) {
				return errCount
			}
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := emit(0, s.rows); err != nil {
			return err
		}
	}
	return nil
}

// slidingItems adds the grid of a pane that enters and subtracts that of one that
// leaves. The candidates of a window are those of all its panes.
type slidingItems struct{ *itemSketches }

func (s slidingItems) Merge(to, from []int32)    { s.combine(to, from, (*sketch.Heavy).Pool) }
func (s slidingItems) Subtract(to, from []int32) { s.combine(to, from, (*sketch.Heavy).Subtract) }
