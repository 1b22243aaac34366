package agg

import (
	"context"
	"slices"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/mine"
)

func frequentItemsets() *Function {
	return &Function{
		Name:    "frequent_itemsets",
		Usage:   "frequent_itemsets(items, support => s | min_count => n | top => k, min_size, max_size, kind => 'all' | 'closed' | 'maximal', error => e)",
		Doc:     "The sets of items that enough transactions hold, each with its count and its share of them.",
		Args:    1,
		Params:  []string{"support", "min_count", "min_size", "max_size", "top", "kind", "error"},
		Reading: []string{"support", "min_count", "min_size", "max_size", "top", "kind"},
		Bind:    bindFrequentItemsets,
		Examples: func() []Call {
			text := []batch.Kind{batch.Text}
			return slices.Concat(
				miningExamples(text, nil, "top", 5.0, "kind", "closed"),
				miningExamples(text, nil, "support", 0.1, "error", 0.01, "max_size", 3.0),
				miningExamples([]batch.Kind{batch.Text, batch.Int, batch.Float}, nil, "support", 0.05, "max_size", 3.0))
		},
	}
}

func bindFrequentItemsets(c Call) (*Aggregate, error) {
	t, err := basketType("frequent_itemsets", c.Args[0])
	if err != nil {
		return nil, err
	}
	query, err := bindItemsetQuery(c)
	if err != nil {
		return nil, err
	}
	columns := slices.Concat(minedColumns(t, "itemset"), minedColumns(batch.Int.Type(), "count"), minedColumns(batch.Float.Type(), "support"))
	if _, given := c.Params["error"]; given {
		return bindLossyItemsets(c, t, query, columns)
	}
	return &Aggregate{
		Args: []batch.Type{t}, Columns: columns, Unbounded: true,
		New: func() State {
			s := &itemsets{baskets: newBaskets(*t.Elem), query: query, function: "frequent_itemsets", remedy: fewerItemsets}
			s.rows = newMinedRows(&s.baskets, columns, s.fillItemsets)
			return s
		},
	}, nil
}

const fewerItemsets = "raise support, or ask for fewer with max_size, kind => 'maximal' or top"

// itemsets is the State of exact frequent_itemsets, and of association_rules.
type itemsets struct {
	baskets
	query            itemsetQuery
	function, remedy string // for errors

	miner        mine.Miner
	rows         *minedRows
	transactions int64 // of the call of Rows under way
}

func (s *itemsets) Rows(ctx context.Context, slot int32, workers batch.Workers, emit func(worker int, rows *batch.Batch) error) error {
	s.transactions = s.Store.Rows(slot)
	err := s.miner.Mine(ctx, s.Store, slot, s.query.over(ctx, s.transactions), workers, s.rows.to(workers, emit))
	return advise(err, s.function, s.remedy)
}

// fillItemsets does not copy the items.
func (s *itemsets) fillItemsets(out *minedBatch, sets *mine.Itemsets) {
	n := copy(out.Cols[1].Ints, sets.Counts)
	spans, ends, shares := out.Cols[0].Spans[:n], sets.Offsets[1:][:n], out.Cols[2].Floats[:n]
	transactions := float64(s.transactions)
	for i, from := range sets.Offsets[:n] {
		spans[i] = batch.SpanOf(int(from), int(ends[i]-from))
	}
	for i, count := range sets.Counts[:n] {
		shares[i] = float64(count) / transactions
	}
	out.items = sets.Items
}

func (s *itemsets) Bytes() int { return s.baskets.Bytes() + s.miner.Bytes() }
