package agg

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/batch/batchtest"
)

func TestFrequentItems(t *testing.T) {
	items := func(args ...*batch.Vector) trial { return on("frequent_items", args...) }
	top := func(args ...*batch.Vector) trial { return items(args...).with("top", ints(2)) }
	hundred := texts(slices.Concat(slices.Repeat([]any{"a"}, 87), slices.Repeat([]any{"b"}, 7), slices.Repeat([]any{"c", nil}, 6))...)
	arrays := column(batch.ArrayOf(batch.Text.Type()), []any{"a", "a", "b"}, []any{"a", nil}, []any{}, []any{}, nil)
	pairs := column(batch.RowOf(batch.Field{Name: "a", Type: batch.Int.Type()}, batch.Field{Name: "b", Type: batch.Int.Type()}),
		[]any{1, nil}, []any{1, 2}, []any{1, nil})
	checkWorked(t, []worked{
		{items(hundred).with("support", floats(0.07)), "[[a 87 87 87] [b 7 7 7]]"},
		{items(hundred).with("support", floats(0.0701)), "[[a 87 87 87]]"},
		{items(hundred).with("support", floats(1e-30)).with("top", ints(1)), "[[a 87 87 87]]"},
		{items(arrays).with("support", floats(0.5)), "[[a 2 2 2]]"},
		{items(arrays).with("support", floats(0.25)), "[[a 2 2 2] [b 1 1 1]]"},
		{top(texts("d", "c", "b", "c", "d", "a")), "[[c 2 2 2] [d 2 2 2]]"},
		{top(pairs).with("method", texts("EXACT")), "[[[1 <nil>] 2 2 2] [[1 2] 1 1 1]]"},
		{top(texts()), "[]"},
		{top(texts("a", "b", "c", "a")).signed(3, 2, 1, -3), "[[b 2 2 2] [c 1 1 1]]"},
		{top(texts("k", "k"), ints(4294967295, 1)).weighted(), "[[k 4294967296 4294967296 4294967296]]"},
		{top(texts("a", "b", "c", "d"), ints(nil, 0, -1, 1)).weighted(), "[[d 1 1 1]]"},
		{top(texts("k", "k"), ints(big9, big9)).weighted(), "error: a count is out of range"},
		{top(texts("k"), ints(big9)).weighted().signed(2), "error: a count is out of range"},
		{top(texts(), floats()).weighted(), "error: weight takes BIGINT or DECIMAL, but was given DOUBLE"},
		{items(texts()), "error: frequent_items needs support or top"},
		{items(texts()).with("top", ints(0)), "error: top must be a whole number of at least 1, not 0"},
		{items(texts()).with("support", ints(5)), "error: support must be a number above 0 and at most 1, not 5"},
		{top(texts()).with("method", texts("lossy")), "[]"},
		{top(texts()).with("method", texts("best")), "error: method must be 'space_saving', 'lossy',"},
	})
}

func TestTopItemsMatchCountingByHand(t *testing.T) {
	random, counts := batchtest.New(1), map[int64]int64{}
	values := make([]any, 20000)
	for i := range values {
		x := random.Int64N(1 + random.Int64N(5000))
		values[i] = x
		counts[x]++
	}
	var want [][]int64
	for x, n := range counts {
		want = append(want, []int64{x, n, n, n})
	}
	slices.SortFunc(want, func(a, b []int64) int { return cmp.Or(cmp.Compare(b[1], a[1]), cmp.Compare(a[0], b[0])) })
	for _, k := range []int{1, 2, 100, 3000, big9} {
		if got := on("frequent_items", ints(values...)).with("top", ints(k)).run(); got != fmt.Sprint(want[:min(k, len(want))]) {
			t.Errorf("the top %d is %.100s", k, got)
		}
	}
}

func TestFrequentItemsStopWhenTold(t *testing.T) {
	c := on("frequent_items", ints(1)).with("top", ints(1))
	state := grown(resolve(t, c.name, c.call), 1).(Table)
	must(t, state.Add([]int32{0}, c.args))
	full := errors.New("full")
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	for _, want := range []error{full, context.Canceled} {
		if err := state.Rows(ctx, 0, oneWorker{}, func(int, *batch.Batch) error { return full }); !errors.Is(err, want) {
			t.Errorf("got %v, want %v", err, want)
		}
		cancel()
	}
}
