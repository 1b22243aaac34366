package agg

import (
	"context"
	"fmt"
	"math/big"
	"slices"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/mine"
)

func contrastItemsets() *Function {
	return &Function{
		Name:   "contrast_itemsets",
		Usage:  "contrast_itemsets(items, flag, support => 0.2, ratio => 1.5, max_size)",
		Doc:    "The smallest sets of items that mark out the flagged rows from the others, each with its risk ratio.",
		Args:   2,
		Params: []string{"support", "ratio", "max_size"},
		Bind:   bindContrastItemsets,
		Examples: func() []Call {
			return miningExamples([]batch.Kind{batch.Text}, []batch.Type{batch.Bool.Type()}, "support", 0.1)
		},
	}
}

func bindContrastItemsets(c Call) (*Aggregate, error) {
	t, err := basketType("contrast_itemsets", c.Args[0])
	if err != nil {
		return nil, err
	}
	if flag := c.Args[1]; flag.Kind != batch.Bool && flag.Kind != batch.Null && flag.Kind != batch.JSON {
		return nil, fmt.Errorf("the flag of contrast_itemsets must be BOOLEAN, such as status >= 500, but is %s", flag)
	}
	if _, given := c.Params["support"]; !given {
		c = c.with("support", Param{Exact: big.NewRat(1, 5)})
	}
	query, err := bindItemsetQuery(c)
	if err != nil {
		return nil, err
	}
	ratio, err := c.ratio("ratio", big.NewRat(3, 2))
	if err != nil {
		return nil, err
	}
	columns := slices.Concat(minedColumns(t, "itemset"), minedColumns(batch.Int.Type(), "count_in", "count_out"),
		minedColumns(batch.Float.Type(), "support", "risk_ratio"))
	return &Aggregate{
		Args: []batch.Type{t, batch.Bool.Type()}, Columns: columns, Unbounded: true,
		New: func() State {
			s := &contrast{sides: newBaskets(*t.Elem), query: query, ratio: ratio}
			s.rows = newMinedRows(&s.sides, columns, s.fill)
			return s
		},
	}, nil
}

// contrast is the State of contrast_itemsets.
type contrast struct {
	sides baskets // slot i keeps its other rows in 2i, and its flagged rows in 2i+1
	query itemsetQuery
	ratio mine.Ratio
	slots []int32

	miner           mine.Miner
	rows            *minedRows
	flagged, others int64 // of the call of Rows under way
}

func (s *contrast) Grow(n int) { s.sides.Grow(2 * n) }

func (s *contrast) Add(slots []int32, args []*batch.Vector) error {
	flags := args[1]
	s.slots = batch.Sized(s.slots, len(slots))
	for i, slot := range slots {
		if s.slots[i] = 2*slot + int32(bit(flags.Ints[i] != 0)); flags.IsNull(i) {
			s.slots[i] = noSlot
		}
	}
	return s.sides.Add(s.slots, args)
}

// bothSides applies something to the sides of each pair of slots.
func bothSides(to, from []int32, apply func(to, from int32)) {
	for i := range to {
		apply(2*to[i], 2*from[i])
		apply(2*to[i]+1, 2*from[i]+1)
	}
}

func (s *contrast) Merge(to, from []int32) { bothSides(to, from, s.sides.Store.Merge) }

func (s *contrast) Subtract(to, from []int32) { bothSides(to, from, s.sides.Store.Subtract) }

func (s *contrast) Clear(slots []int32) {
	for _, slot := range slots {
		s.sides.Clear([]int32{2 * slot, 2*slot + 1})
	}
}

func (s *contrast) Encode(e *batch.Encoder, slot int32) {
	s.sides.Encode(e, 2*slot)
	s.sides.Encode(e, 2*slot+1)
}

func (s *contrast) Decode(d *batch.Decoder, slot int32) {
	s.sides.Decode(d, 2*slot)
	s.sides.Decode(d, 2*slot+1)
}

func (s *contrast) Bytes() int { return s.sides.Bytes() + s.miner.Bytes() + 4*cap(s.slots) }

func (s *contrast) Rows(ctx context.Context, slot int32, workers batch.Workers, emit func(worker int, rows *batch.Batch) error) error {
	s.others, s.flagged = s.sides.Rows(2*slot), s.sides.Rows(2*slot+1)
	err := s.miner.Contrast(ctx, s.sides.Store, 2*slot+1, 2*slot, s.query.over(ctx, s.flagged), s.ratio, workers, s.rows.to(workers, emit))
	return advise(err, "contrast_itemsets", "raise support, lower ratio, or set max_size")
}

func (s *contrast) fill(out *minedBatch, sets *mine.Itemsets) {
	itemset, countIn, countOut, support, risk := out.Cols[0], out.Cols[1], out.Cols[2], out.Cols[3], out.Cols[4]
	for i, in := range sets.Counts {
		set, others := sets.Noted(i)
		itemset.Spans[i], countIn.Ints[i], countOut.Ints[i] = out.array(set), in, others
		holding := in + others
		support.Floats[i] = float64(in) / float64(s.flagged)
		risk.Floats[i] = float64(in) * float64(s.flagged+s.others-holding) / (float64(holding) * float64(s.flagged-in))
	}
}
