package plan

import (
	"slices"

	"github.com/riffledb/riffle/internal/agg"
	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/expr"
)

// finestGroups summarises a table by all the keys of its grouping sets, so that the sets merge
// those summaries and do not each add every row. It makes keys and the block's calls read what
// it returns, which is in itself unless all the summaries are small and exact.
func (c context) finestGroups(in *Node, keys []*expr.Expr) *Node {
	summaries := c.block.summaries
	if c.Standing || !isTable(in) || isSigned(in) || c.maySample() {
		return in
	}
	for _, s := range summaries {
		if !s.isSmall() || s.Ordered {
			return in
		}
	}
	finest := &Aggregate{}
	in, cols := c.summaryInputs(in, keys)
	for i, col := range cols {
		if col != nil {
			keys[i] = col
		}
	}
	finest.Keys = columnsOf(cols...)
	for _, s := range summaries {
		state, partial, final := c.column(s.Text, batch.Bytes.Type()), *s.Summary, agg.Final(s.Aggregate)
		partial.Aggregate, partial.Results = agg.Partial(s.Aggregate), []Col{state}
		finest.Calls = append(finest.Calls, &partial)
		s.Aggregate, s.function, s.call = final, agg.Fixed(s.function, final), agg.Call{Args: final.Args}
		s.args, s.filter = []*expr.Expr{state}, nil
	}
	return newNode(finest, in)
}

// repeatForSets gives each row once for each grouping set, and replaces each of
// keys by an expression that is NULL in the sets that leave it out.
func (c context) repeatForSets(in *Node, keys []*expr.Expr) *Node {
	k := c.block
	var all []any
	for i := range k.sets {
		all = append(all, int64(i+1))
	}
	for key := range keys {
		args := []*expr.Expr{k.set}
		for i, set := range k.sets {
			if slices.Contains(set, key) {
				args = append(args, integer(int64(i+1)))
			}
		}
		if len(args) <= len(k.sets) {
			keys[key] = c.call("case", c.call("in", args...), keys[key], expr.Const(keys[key].Type, nil))
		}
	}
	in, cols := c.compute(in, expr.Const(batch.ArrayOf(batch.Int.Type()), all))
	return newNode(&Unnest{Arrays: cols, Elements: []Col{k.set}}, in)
}
