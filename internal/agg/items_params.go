package agg

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/big"
	"slices"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/mine"
)

// basketType returns the type as which a function reads its array of items.
func basketType(name string, t batch.Type) (batch.Type, error) {
	switch {
	case t.Kind == batch.Null || t.Kind == batch.JSON:
		return batch.ArrayOf(batch.Text.Type()), nil
	case t.Kind != batch.Array:
		return t, fmt.Errorf("%s takes an array of items for each transaction, but was given %s; "+
			"collect the items with array_agg, split text with string_split, cast the text of a JSON array with ::JSON, "+
			"or turn columns into items with items(...)", name, t)
	case t.Elem.Kind == batch.Array || t.Elem.Kind == batch.Row:
		return t, fmt.Errorf("%s takes an array of single values, but was given %s; cast it to TEXT[]", name, t)
	}
	return t, nil
}

// itemsetQuery is the parameters that the miners of itemsets share.
type itemsetQuery struct {
	mine.Query
	support *big.Rat // unless nil, gives MinCount as a share of the transactions
}

// bindItemsetQuery reads those of the parameters that the call has.
func bindItemsetQuery(c Call) (q itemsetQuery, err error) {
	var minCount int
	for _, p := range []struct {
		name string
		to   *int
	}{{"min_count", &minCount}, {"top", &q.Top}, {"min_size", &q.MinSize}, {"max_size", &q.MaxSize}} {
		if *p.to, err = c.PositiveInt(p.name, 0); err != nil {
			return q, err
		}
	}
	if q.support, err = c.Fraction("support"); err != nil {
		return q, err
	}
	kinds := []string{mine.All: "all", mine.Closed: "closed", mine.Maximal: "maximal"}
	kind, err := c.OneOf("kind", kinds...)
	switch {
	case err != nil:
		return q, err
	case q.support != nil && minCount > 0:
		return q, &ParamError{"min_count", "give support or min_count, not both"}
	case q.support == nil && minCount == 0 && q.Top == 0:
		return q, errors.New("say how frequent an itemset must be: add support => 0.02 for a share of the transactions, " +
			"min_count => 100 for a number of them, or top => 20 for the most frequent")
	case q.MaxSize > 0 && q.MinSize > q.MaxSize:
		return q, &ParamError{"min_size", fmt.Sprintf("min_size %d is above max_size %d, so no itemset could qualify", q.MinSize, q.MaxSize)}
	}
	q.MinCount, q.Kind = int64(minCount), mine.Kind(slices.Index(kinds, kind))
	return q, nil
}

// over returns the query for so many transactions.
func (q itemsetQuery) over(ctx context.Context, transactions int64) mine.Query {
	if q.support != nil {
		q.MinCount = ShareOf(q.support, transactions)
	} else if rate, ok := ctx.Value(rateKey{}).(float64); ok && rate < 1 {
		q.MinCount = int64(math.Ceil(float64(q.MinCount) * rate))
	}
	if limit, ok := ctx.Value(memoryKey{}).(int64); ok {
		q.Room = int(min(HoldLimit(limit), math.MaxInt))
	}
	return q.Query
}

type memoryKey struct{}

// WithMemory tells the functions that read the context of their query's memory
// limit in bytes, which is 0 if there is none.
func WithMemory(ctx context.Context, limit int64) context.Context {
	return context.WithValue(ctx, memoryKey{}, limit)
}

// HoldLimit returns how much of a memory limit, 0 for none, mined sets may fill.
// Too many sets are usually too many by far, and should fail within seconds.
func HoldLimit(limit int64) int64 {
	if limit == 0 {
		return mine.DefaultRoom
	}
	return min(limit, max(limit/16, mine.DefaultRoom))
}

// ratio returns a parameter that is a number from 0 up, or fallback if it is not given.
func (c Call) ratio(name string, fallback *big.Rat) (mine.Ratio, error) {
	p, given := c.Params[name]
	if !given {
		return ratioOf(fallback), nil
	}
	if x := p.number(); x != nil && x.Sign() >= 0 {
		return ratioOf(x), nil
	}
	return mine.Ratio{}, p.refuse(name, "a number of at least 0")
}

// ratioOf returns x exactly, unless it has some twenty digits.
func ratioOf(x *big.Rat) mine.Ratio {
	excess := uint(max(x.Num().BitLen(), x.Denom().BitLen(), 64) - 64)
	part := func(n *big.Int) uint64 { return max(new(big.Int).Rsh(n, excess).Uint64(), uint64(n.Sign())) }
	return mine.Ratio{Num: part(x.Num()), Den: part(x.Denom())}
}

// miningExamples returns a call for each of some types of item, with parameters
// given as names and values in turn, and further arguments.
func miningExamples(kinds []batch.Kind, more []batch.Type, params ...any) (calls []Call) {
	named := map[string]Param{}
	for pair := range slices.Chunk(params, 2) {
		p := Param{Type: batch.Text.Type(), Value: pair[1]}
		if _, ok := p.Value.(float64); ok {
			p.Type = batch.Float.Type()
		}
		named[pair[0].(string)] = p
	}
	for _, k := range kinds {
		calls = append(calls, Call{Args: append([]batch.Type{batch.ArrayOf(k.Type())}, more...), Params: named})
	}
	return calls
}
