package agg

import (
	"math"
	"math/big"
	"slices"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/mine"
)

func associationRules() *Function {
	return &Function{
		Name:   "association_rules",
		Usage:  "association_rules(items, support => s | min_count => n | top => k, confidence => c, min_lift, max_size, max_consequent => 1)",
		Doc:    "Rules that say which items come with which, each with its support, confidence, lift, leverage and conviction.",
		Args:   1,
		Params: []string{"support", "confidence", "min_lift", "max_size", "max_consequent", "min_count", "top"},
		Bind:   bindAssociationRules,
		Examples: func() []Call {
			return miningExamples([]batch.Kind{batch.Text}, nil, "support", 0.05, "confidence", 0.5, "max_size", 3.0)
		},
	}
}

func bindAssociationRules(c Call) (*Aggregate, error) {
	t, err := basketType("association_rules", c.Args[0])
	if err != nil {
		return nil, err
	}
	query, err := bindItemsetQuery(c)
	if err != nil {
		return nil, err
	}
	if query.MaxSize == 1 {
		return nil, c.Params["max_size"].refuse("max_size", "at least 2, as it counts both sides of a rule")
	}
	if query.Rules, err = bindRules(c); err != nil {
		return nil, err
	}
	remedy := "raise support, or ask for fewer with max_size or top"
	if query.Top > 0 {
		remedy = "top needs every set that is as frequent as its last rule, so give it a higher min_count or support, or a lower max_size"
	}
	columns := slices.Concat(minedColumns(t, "antecedent", "consequent"), minedColumns(batch.Int.Type(), "count"),
		minedColumns(batch.Float.Type(), "support", "confidence", "lift", "leverage", "conviction"))
	return &Aggregate{
		Args: []batch.Type{t}, Columns: columns, Unbounded: true,
		New: func() State {
			s := &itemsets{baskets: newBaskets(*t.Elem), query: query, function: "association_rules",
				remedy: remedy + "; or use frequent_itemsets with kind => 'closed'"}
			s.rows = newMinedRows(&s.baskets, columns, s.fillRules)
			return s
		},
	}, nil
}

func bindRules(c Call) (_ *mine.Rules, err error) {
	var rules mine.Rules
	if rules.Confidence, err = c.ratio("confidence", new(big.Rat)); err != nil || rules.Confidence.Num > rules.Confidence.Den {
		return nil, c.Params["confidence"].refuse("confidence", "a number from 0 to 1")
	}
	if rules.Lift, err = c.ratio("min_lift", new(big.Rat)); err != nil {
		return nil, err
	}
	rules.MaxConsequent, err = c.PositiveInt("max_consequent", 1)
	return &rules, err
}

// fillRules works from the counts and divides last, so that each measure is as
// near as a DOUBLE can be.
func (s *itemsets) fillRules(out *minedBatch, sets *mine.Itemsets) {
	cols, n := out.Cols, float64(s.transactions)
	antecedent, consequent := cols[0].Spans, cols[1].Spans
	support, confidence, lift, leverage, conviction := cols[3].Floats, cols[4].Floats, cols[5].Floats, cols[6].Floats, cols[7].Floats
	copy(cols[2].Ints, sets.Counts)
	out.items = sets.Items
	for i, count := range sets.Counts {
		at := int(sets.Offsets[i])
		left, right, leftCount, rightCount := sets.TakeRule(i)
		antecedent[i], consequent[i] = batch.SpanOf(at, left), batch.SpanOf(at+left+1, right)
		both, a, c := float64(count), float64(leftCount), float64(rightCount)
		observed, expected := float64(both*n), float64(a*c) // the conversions forbid fusing
		support[i], confidence[i], lift[i], leverage[i] = both/n, both/a, observed/expected, (observed-expected)/(n*n)
		if conviction[i] = math.Inf(1); both < a {
			conviction[i] = (n - c) * a / (n * (a - both))
		}
	}
}
