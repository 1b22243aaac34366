package agg

import (
	"context"
	"math/big"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/mine"
)

func frequentItemsets() *Function {
	return &Function{
		Name:   "frequent_itemsets",
		Usage:  "frequent_itemsets(items, support => s | min_count => n, min_size => a, max_size => b)",
		Doc:    "Every set of items that enough transactions hold, with its exact count and its share of them.",
		Args:   1,
		Params: []string{"support", "min_count", "min_size", "max_size"},
		Bind:   bindFrequentItemsets,
		Examples: func() []Call {
			params := map[string]Param{
				"support":  {Type: batch.Float.Type(), Value: 0.05, Exact: big.NewRat(1, 20)},
				"max_size": {Type: batch.Int.Type(), Value: int64(3), Exact: big.NewRat(3, 1)},
			}
			var calls []Call
			for _, k := range []batch.Kind{batch.Text, batch.Int, batch.Float} {
				calls = append(calls, Call{Args: []batch.Type{batch.ArrayOf(k.Type())}, Params: params})
			}
			return calls
		},
	}
}

func bindFrequentItemsets(c Call) (*Aggregate, error) {
	t, err := basketType("frequent_itemsets", c.Args[0])
	if err != nil {
		return nil, err
	}
	threshold, err := bindItemsetThreshold(c)
	if err != nil {
		return nil, err
	}
	var query mine.Query
	if query.MinSize, query.MaxSize, err = bindItemsetSizes(c); err != nil {
		return nil, err
	}
	columns := []batch.Field{
		{Name: "itemset", Type: t},
		{Name: "count", Type: batch.Int.Type()},
		{Name: "support", Type: batch.Float.Type()},
	}
	return &Aggregate{
		Args: []batch.Type{t}, Columns: columns, Unbounded: true,
		New: func() State {
			return &itemsets{
				baskets: newBaskets(*t.Elem), labels: newItemLabels(*t.Elem),
				threshold: threshold, query: query, columns: columns,
			}
		},
	}, nil
}

// itemsets is the State of frequent_itemsets, and the mine.Consumer that turns
// what the miner finds into batches.
type itemsets struct {
	baskets
	threshold itemsetThreshold
	query     mine.Query
	columns   []batch.Field

	miner   mine.Miner
	labels  itemLabels
	scratch [3]big.Int
	outputs []*itemsetOutput // by worker

	// Of the call of Rows under way.
	transactions int64
	emit         func(worker int, rows *batch.Batch) error
}

type itemsetOutput struct {
	rows    *batch.Batch
	elems   *batch.Vector
	scratch []int32
}

func (s *itemsets) Rows(ctx context.Context, slot int32, workers Workers, emit func(worker int, rows *batch.Batch) error) error {
	for len(s.outputs) < workers.Count() {
		s.outputs = append(s.outputs, &itemsetOutput{rows: batch.New(batch.Types(s.columns)), elems: batch.NewVector(s.elem)})
	}
	s.transactions, s.emit = s.Store.Rows(slot), emit
	s.query.MinCount = s.threshold.of(s.transactions, &s.scratch)
	return s.miner.Mine(ctx, s.Store, slot, s.query, workers, s)
}

// Label implements mine.Consumer.
func (s *itemsets) Label(labels []mine.Label, items []mine.Item) {
	s.labels.assign(labels, items, &s.baskets)
}

// Emit implements mine.Consumer. The items and the counts are not copied.
func (s *itemsets) Emit(worker int, sets *mine.Itemsets) error {
	out, n := s.outputs[worker], sets.Len()
	itemset, count, support := out.rows.Cols[0], out.rows.Cols[1], out.rows.Cols[2]
	out.scratch = s.labels.view(out.elems, sets.Items, out.scratch)
	itemset.ShareElem(out.elems)
	itemset.Spans, count.Ints, support.Floats = batch.Sized(itemset.Spans, n), sets.Counts, batch.Sized(support.Floats, n)

	spans, ends, shares := itemset.Spans[:n], sets.Offsets[1:][:n], support.Floats[:n]
	from, last, share := 0, int64(0), 0.0
	for i, c := range sets.Counts[:n] {
		if c != last {
			last, share = c, float64(c)/float64(s.transactions)
		}
		spans[i], shares[i] = batch.SpanOf(from, int(ends[i])-from), share
		from = int(ends[i])
	}
	out.rows.Len = n
	return s.emit(worker, out.rows)
}

func (s *itemsets) Bytes() int { return s.baskets.Bytes() + s.miner.Bytes() }
