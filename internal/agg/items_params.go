package agg

import (
	"errors"
	"fmt"
	"math"
	"math/big"

	"github.com/riffledb/riffle/internal/batch"
)

// basketType returns the type as which a function reads its array of items.
func basketType(name string, t batch.Type) (batch.Type, error) {
	switch {
	case t.Kind == batch.Null || t.Kind == batch.JSON:
		return batch.ArrayOf(batch.Text.Type()), nil
	case t.Kind != batch.Array:
		return t, fmt.Errorf("%s takes an array of items for each transaction, but was given %s; "+
			"collect the items with array_agg, or split text with string_split", name, t)
	case t.Elem.Kind == batch.Array || t.Elem.Kind == batch.Row:
		return t, fmt.Errorf("%s takes an array of single values, but was given %s; cast it to TEXT[]", name, t)
	}
	return t, nil
}

// itemsetThreshold is the least count of a frequent itemset: a share of the
// transactions if support is not nil, and otherwise minCount.
type itemsetThreshold struct {
	support  *big.Rat
	minCount int64
}

func bindItemsetThreshold(c Call) (itemsetThreshold, error) {
	support, bySupport := c.Params["support"]
	_, byCount := c.Params["min_count"]
	switch {
	case bySupport && byCount:
		return itemsetThreshold{}, &ParamError{"min_count", "give support or min_count, not both"}
	case byCount:
		n, err := itemsetCountParam(c, "min_count")
		return itemsetThreshold{minCount: n}, err
	case !bySupport:
		return itemsetThreshold{}, errors.New("say how frequent an itemset must be: " +
			"add support => 0.02 for a share of the transactions, or min_count => 100 for a number of them")
	case support.Exact == nil || support.Exact.Sign() <= 0 || support.Exact.Cmp(big.NewRat(1, 1)) > 0:
		return itemsetThreshold{}, &ParamError{"support",
			"support must be a number above 0 and at most 1, such as 0.02 for 2%; for a number of transactions, use min_count"}
	}
	return itemsetThreshold{support: support.Exact}, nil
}

// of returns the least count among so many transactions, computing in scratch.
// It is exact: 0.07 of 100 is 7, where floating point would make it 8.
func (t itemsetThreshold) of(transactions int64, scratch *[3]big.Int) int64 {
	if t.support == nil {
		return t.minCount
	}
	product := scratch[1].Mul(scratch[0].SetInt64(transactions), t.support.Num())
	quotient, remainder := scratch[0].QuoRem(product, t.support.Denom(), &scratch[2])
	return quotient.Int64() + int64(remainder.Sign())
}

// bindItemsetSizes returns min_size and max_size, each 0 if it was left out.
func bindItemsetSizes(c Call) (minSize, maxSize int, err error) {
	least, err := itemsetCountParam(c, "min_size")
	if err != nil {
		return 0, 0, err
	}
	most, err := itemsetCountParam(c, "max_size")
	if err == nil && most != 0 && least > most {
		err = &ParamError{"min_size", fmt.Sprintf("min_size %d is above max_size %d, so no itemset could qualify", least, most)}
	}
	return int(min(least, math.MaxInt32)), int(min(most, math.MaxInt32)), err
}

// itemsetCountParam returns a positive whole parameter, or 0 if it was left out.
func itemsetCountParam(c Call, name string) (int64, error) {
	p, given := c.Params[name]
	switch {
	case !given:
		return 0, nil
	case p.Exact == nil || !p.Exact.IsInt() || p.Exact.Sign() <= 0:
		return 0, &ParamError{name, name + " must be a whole number, 1 or more"}
	case !p.Exact.Num().IsInt64():
		return math.MaxInt64, nil
	}
	return p.Exact.Num().Int64(), nil
}
