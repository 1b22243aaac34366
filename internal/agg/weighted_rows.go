package agg

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/shed"
)

// weighItems returns the weighted State of frequent_items.
func weighItems(f *Function, c Call, plain *Aggregate, sampling Sampling) func() State {
	sized := len(c.Args) > 1
	if !sized {
		c = c.weighedBy(batch.Int)
	}
	inner, err := f.Bind(c)
	if err != nil {
		return nil
	}
	return func() State {
		s := &weightedItems{sized: sized, rows: batch.New(batch.Types(readingColumns(plain.Columns)))}
		s.inner, s.sampling, s.scaled = inner.New(), sampling, batch.NewVector(inner.Args[1])
		return s
	}
}

// weightedItems gives frequent_items the weights as its own, in units of weightUnit.
type weightedItems struct {
	paired[shed.Moments, *shed.Moments]
	sized  bool // the call has a weight of its own
	scaled *batch.Vector
	rows   *batch.Batch
}

func (s *weightedItems) Add(slots []int32, args []*batch.Vector) error {
	s.scaled.Reset(len(slots))
	for i, w := range weightsOf(args)[:len(slots)] {
		size := int64(1)
		if s.sized && args[1].IsNull(i) {
			s.scaled.SetNull(i)
			continue
		} else if s.sized {
			size = args[1].Ints[i]
		}
		var fits bool
		if s.scaled.Ints[i], fits = times(size, wholeWeight(w)).narrow(); !fits {
			return errCount
		}
		s.at[slots[i]].Observe(math.Abs(float64(size)), w)
	}
	return s.inner.Add(slots, []*batch.Vector{args[0], s.scaled})
}

func (s *weightedItems) Rows(ctx context.Context, slot int32, workers batch.Workers, emit func(int, *batch.Batch) error) error {
	m := &s.at[slot]
	d := s.sampling.design(&m.Weights)
	d.Counted = d.Counted && !s.sized
	return s.inner.(Table).Rows(ctx, slot, workers, func(_ int, found *batch.Batch) error {
		cols := s.rows.Cols
		r := newReadings(cols[1], found.Len, 1)
		for i := range found.Len {
			count, lower, upper := found.Cols[1].Ints[i], found.Cols[2].Ints[i], found.Cols[3].Ints[i]
			if d.Exact() {
				r.numbers[0].Ints[i], r.numbers[1].Ints[i], r.numbers[2].Ints[i], r.numbers[3].Floats[i] = count/weightUnit, lower/weightUnit, upper/weightUnit, 0
			} else {
				r.set(i, 0, shed.Part(float64(count)/weightUnit, float64(lower)/weightUnit, float64(upper)/weightUnit, m.Max, d))
			}
		}
		s.rows.Len, cols[0], cols[2], cols[3] = found.Len, found.Cols[0], r.numbers[1], r.numbers[2]
		return cmp.Or(r.err, emit(0, s.rows))
	})
}

// weighItemsets returns the weighted State of frequent_itemsets or association_rules.
func weighItemsets(plain *Aggregate, sampling Sampling) func() State {
	return func() State {
		s := &weightedItemsets{columns: readingColumns(plain.Columns)}
		s.inner, s.sampling = plain.New(), sampling
		return s
	}
}

// mixed is the weights of some rows, in all and by size.
type mixed struct {
	shed.Weights
	mix shed.Mix
}

func (m *mixed) Merge(from *mixed) {
	m.Weights.Merge(&from.Weights)
	m.mix.Merge(&from.mix)
}

func (m *mixed) Encode(e *batch.Encoder) {
	m.Weights.Encode(e)
	m.mix.Encode(e)
}

func (m *mixed) Decode(d *batch.Decoder) {
	m.Weights.Decode(d)
	m.mix.Decode(d)
}

// weightedItemsets mines the kept transactions as they are, which is what saves the
// work, and scales the counts by their mean weight. Where the weights differ, the
// bounds allow for a set lying in the lightest transactions, or in the heaviest.
type weightedItemsets struct {
	paired[mixed, *mixed]
	columns []batch.Field
	batches []*batch.Batch // by worker
}

func (s *weightedItemsets) weights(slot int32) *mixed { return &s.at[slot] }

func (s *weightedItemsets) Add(slots []int32, args []*batch.Vector) error {
	weights, nulls := weightsOf(args), args[0].Nulls
	for i, next := 0, 0; i < len(slots); i = next {
		for next++; next < len(slots) && slots[next] == slots[i] && weights[next] == weights[i] && len(nulls) == 0; {
			next++
		}
		if m := s.weights(slots[i]); !isNull(nulls, i) {
			m.Add(int64(next-i), weights[i])
			m.mix.Add(next-i, weights[i])
		}
	}
	return s.inner.Add(slots, args)
}

func (s *weightedItemsets) place(name string) int {
	return slices.IndexFunc(s.columns, func(f batch.Field) bool { return f.Name == name })
}

func (s *weightedItemsets) Rows(ctx context.Context, slot int32, workers batch.Workers, emit func(int, *batch.Batch) error) error {
	for len(s.batches) < workers.Count() {
		s.batches = append(s.batches, batch.New(batch.Types(s.columns)))
	}
	m := s.weights(slot)
	d, rows := s.sampling.design(&m.Weights), m.Rows()
	count, support, lower, upper := s.place("count"), s.place("support"), s.place("lower"), s.place("upper")
	if lower < 0 {
		lower, upper = count, count
	}
	ctx = context.WithValue(ctx, rateKey{}, m.Rate())
	return s.inner.(Table).Rows(ctx, slot, workers, func(worker int, found *batch.Batch) error {
		out := s.batches[worker]
		counts, shares := newReadings(out.Cols[count], found.Len, 1), newReadings(out.Cols[support], found.Len, 1)
		for i := range found.Len {
			n, least, most := float64(found.Cols[count].Ints[i]), float64(found.Cols[lower].Ints[i]), float64(found.Cols[upper].Ints[i])
			e := shed.Estimate{Value: n, Lower: least, Upper: most}
			if !d.Exact() {
				least, _ = m.mix.Range(least)
				_, most = m.mix.Range(most)
				e = shed.Part(n/m.Rate(), least, most, 1, d)
			}
			counts.set(i, 0, e)
			shares.set(i, 0, shed.Estimate{Value: e.Value / rows, Lower: e.Lower / rows, Upper: min(e.Upper/rows, 1), Variance: e.Variance / (rows * rows)})
		}
		for i, c := range found.Cols {
			if i != count && i != support {
				out.Cols[i] = c
			}
		}
		out.Len = found.Len
		return cmp.Or(counts.err, emit(worker, out))
	})
}

// rateKey is for the share of the transactions that a miner is given, by which
// min_count is scaled down.
type rateKey struct{}

// weighClusters returns the weighted State of kmeans.
func weighClusters(plain *Aggregate, sampling Sampling) func() State {
	return func() State {
		s := &weightedClusters{rows: batch.New(batch.Types(readingColumns(plain.Columns)))}
		s.inner, s.sampling = plain.New(), sampling
		return s
	}
}

// weightedClusters counts points in units of weightUnit.
type weightedClusters struct {
	paired[shed.Weights, *shed.Weights]
	rows *batch.Batch
}

func (s *weightedClusters) Add(slots []int32, args []*batch.Vector) error {
	inner, weights := s.inner.(*clusterings), weightsOf(args)
	inner.begin(slots...)
	defer inner.end()
	inner.rows = batch.Iota(inner.rows, 0, len(slots))
	inner.points.Fill(columnsOf(args[0]), inner.rows)
	for i, slot := range slots {
		if x, whole := inner.points.Row(i); whole && !args[0].IsNull(i) {
			inner.at[slot].AddTimes(x, wholeWeight(weights[i]))
			s.at[slot].Add(1, weights[i])
		}
	}
	return nil
}

func (s *weightedClusters) Rows(ctx context.Context, slot int32, _ batch.Workers, emit func(int, *batch.Batch) error) error {
	inner, w := s.inner.(*clusterings), &s.at[slot]
	if err := cmp.Or(inner.settle(slot), ctx.Err()); err != nil {
		return err
	}
	clusters, d, cols := inner.read(slot).KMeans(inner.k, inner.scale), s.sampling.design(w), s.rows.Cols
	if s.rows.Len = len(clusters); len(clusters) == 0 {
		return nil
	}
	resetAll(len(clusters), cols[0], cols[3])
	centers, counts := newReadings(cols[1], len(clusters), len(clusters[0].Center)), newReadings(cols[2], len(clusters), 1)
	for i, c := range clusters {
		rows := float64(c.Count) / weightUnit
		cols[0].Ints[i], cols[3].Floats[i] = int64(i+1), c.Radius
		counts.set(i, 0, shed.Part(rows, rows, rows, 1, d))
		for j, x := range c.Center {
			centers.set(i, j, w.Centre(x, c.Squares[j]/float64(c.Count), rows, d))
		}
	}
	return cmp.Or(counts.err, emit(0, s.rows))
}
