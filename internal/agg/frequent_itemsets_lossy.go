package agg

import (
	"context"
	"fmt"
	"math/big"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/mine"
)

func bindLossyItemsets(c Call, t batch.Type, query itemsetQuery, columns []batch.Field) (*Aggregate, error) {
	epsilon, err := c.Fraction("error")
	switch {
	case err != nil:
		return nil, err
	case query.MinCount > 0:
		return nil, &ParamError{"min_count", "error is a share of the transactions, so give support or top with it, and not min_count"}
	case query.support != nil && epsilon.Cmp(query.support) >= 0:
		return nil, &ParamError{"error", "error must be below support, or frequent itemsets could be missed; a tenth of it is usual"}
	case epsilon.Cmp(big.NewRat(1, 1)) == 0:
		return nil, c.Params["error"].refuse("error", "below 1")
	}
	kept := query.MaxSize
	if kept > 0 && query.Kind != mine.All {
		kept = max(kept, kept+1) // a set's kind shows in its supersets
	}
	if stored, _ := c.Params["kept"].Value.(float64); stored > 0 && (kept == 0 || kept > int(stored)) {
		return nil, &ParamError{"max_size", fmt.Sprintf("the stored summary has sets of up to %v items, so give a max_size of at most that, "+
			"or of one less with a kind", stored)}
	} else if _, given := c.Params["kept"]; given {
		kept = int(stored)
	}
	columns = append(columns, minedColumns(batch.Int.Type(), "lower", "upper")...)
	return &Aggregate{
		Args: []batch.Type{t}, Columns: columns, Approximate: true, Implied: implying("kept", float64(kept)),
		New: func() State {
			s := &lossyItemsets{recent: newBaskets(*t.Elem), query: query, asked: epsilon}
			s.counter, s.rows = mine.NewLossy(s.recent.Store, ratioOf(epsilon), kept), newMinedRows(&s.recent, columns, s.fill)
			return s
		},
	}, nil
}

// lossyItemsets is the State of frequent_itemsets with an error.
type lossyItemsets struct {
	recent  baskets // the transactions that counter has yet to fold
	counter *mine.Lossy
	query   itemsetQuery
	asked   *big.Rat // the error, before any Coarsen

	rows         *minedRows
	transactions int64 // of the call of Rows under way
}

func lossyAdvice(err error) error {
	return advise(err, "frequent_itemsets", "it counts every set that is about as frequent as error, "+
		"so raise error or set max_size; or leave error out, and use a window with kind or top")
}

func (s *lossyItemsets) Grow(n int) { s.counter.Grow(n) }

func (s *lossyItemsets) Add(slots []int32, args []*batch.Vector) error {
	err := s.recent.Add(slots, args)
	for i := 0; i < len(slots) && err == nil; i++ {
		if i == 0 || slots[i] != slots[i-1] {
			err = s.counter.Fold(slots[i])
		}
	}
	return lossyAdvice(err)
}

func (s *lossyItemsets) Merge(to, from []int32) {
	for i := range to {
		s.counter.Merge(to[i], from[i])
	}
}

func (s *lossyItemsets) Clear(slots []int32) {
	for _, slot := range slots {
		s.counter.Clear(slot)
	}
}

// Encode writes the summary's totals, its bounds and its sets, and then the recent transactions.
func (s *lossyItemsets) Encode(e *batch.Encoder, slot int32) {
	f := s.counter.Folded(slot)
	e.Int(bit(f.Failed))
	e.Int(f.Rows)
	e.Int(f.Slack)
	e.Count(len(f.Bounds))
	for _, b := range f.Bounds {
		e.Int(b.Lower)
		e.Int(b.Upper - b.Lower)
	}
	s.recent.encodeSets(e, f.Sets)
	s.recent.Encode(e, slot)
}

func (s *lossyItemsets) Decode(d *batch.Decoder, slot int32) {
	f := mine.Folded{Failed: d.Int() != 0, Rows: decodeTally(d), Slack: decodeTally(d)}
	for range d.Count() {
		lower := decodeTally(d)
		f.Bounds = append(f.Bounds, mine.Bounds{Lower: lower, Upper: lower + decodeTally(d)})
	}
	if f.Sets = s.recent.decodeSets(d); !s.counter.Restore(slot, f) {
		d.Fail()
	}
	s.recent.Decode(d, slot)
}

func (s *lossyItemsets) Bytes() int { return s.recent.Bytes() + s.counter.Bytes() }

func (s *lossyItemsets) Rows(ctx context.Context, slot int32, workers batch.Workers, emit func(worker int, rows *batch.Batch) error) error {
	s.transactions = s.counter.Rows(slot)
	return lossyAdvice(s.counter.Mine(ctx, slot, s.query.over(ctx, s.transactions), workers, s.rows.to(workers, emit)))
}

func (s *lossyItemsets) fill(out *minedBatch, sets *mine.Itemsets) {
	itemset, count, support, lower, upper := out.Cols[0], out.Cols[1], out.Cols[2], out.Cols[3], out.Cols[4]
	for i, n := range sets.Counts {
		set, most := sets.Noted(i)
		itemset.Spans[i], support.Floats[i] = out.array(set), float64(n)/float64(s.transactions)
		count.Ints[i], lower.Ints[i], upper.Ints[i] = n, n, most
	}
}
