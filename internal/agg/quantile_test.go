package agg

import (
	"math"
	"slices"
	"testing"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/batch/batchtest"
)

func fractionList(ps ...any) *batch.Vector { return column(batch.ArrayOf(batch.Float.Type()), ps) }

func TestQuantiles(t *testing.T) {
	ten, spread := ints(10, 9, 8, 7, 6, 5, 4, 3, 2, 1), fractionList(0.0, 0.1, 0.3, 0.51, 0.7, 1.0)
	checkWorked(t, []worked{
		{on("median", floats(4.0, nil, 1.0, 2.0, 9.0)), "3"},
		{on("median", texts("b", "a", nil)), "a"},
		{on("median", column(batch.DecimalOf(2), 101, 102)), "101"},
		{on("median", column(batch.Timestamp.Type(), big9, big9+3)), "9000000000000000002"},
		{on("median", column(batch.Interval.Type(), batch.Period{Months: 1}, batch.Period{Days: 1})), "{0 15 43200000000}"},
		{on("median", floats(-math.MaxFloat64, math.MaxFloat64)), "0"},
		{on("median", floats(1.0, math.Inf(1))), "+Inf"},
		{on("median", floats(math.NaN(), 1.0, 2.0)), "2"},
		{on("quantile", ten).with("p", spread), "[1 1 3 6 7 10]"},
		{on("quantile", ten).with("p", fractionList()), "[]"},
		{on("quantile", ints(nil)).with("p", spread), "<nil>"},
		{on("quantile", texts("c", "a", "a", "b")).with("p", spread), "[a a a b b c]"},
		{on("quantile", ints(123)).with("p", spread), "[123 123 123 123 123 123]"},
		{on("quantile_cont", floats(123.0)).with("p", spread), "[123 123 123 123 123 123]"},
		{on("quantile_cont", floats(0.0, 10.0)).with("p", column(batch.DecimalOf(2), 25)), "2.5"},
	})
}

func TestQuantilesNeverFall(t *testing.T) {
	var ps []any
	for i := range 1001 {
		ps = append(ps, float64(i)/1000)
	}
	for _, name := range []string{"quantile_cont", "quantile_disc"} {
		x, err := on(name, floats(1.0, 2.0, 3.0, 4.0, 5.0, 10.0, 20.0, 50.0, 100.0, 1000.0)).with("p", fractionList(ps...)).value()
		must(t, err)
		if got := x.([]any); !slices.IsSortedFunc(got, batchtest.Compare) || got[0] != 1.0 || got[1000] != 1000.0 {
			t.Errorf("%s gives %v", name, got)
		}
	}
}

func TestSelectionFindsEveryPlaceAmongTies(t *testing.T) {
	random := batchtest.New(2)
	for range 300 {
		xs, kinds := make([]int64, 1+random.IntN(100)), 1+random.Int64N(1<<random.IntN(7))
		for i := range xs {
			xs[i] = math.MinInt64 + random.Int64N(kinds)
		}
		sorted := slices.Sorted(slices.Values(xs))
		for k := range xs {
			if x, next := selectPair(slices.Clone(xs), k); x != sorted[k] || next != sorted[min(k+1, len(xs)-1)] {
				t.Fatalf("place %d of %v holds %d, %d", k, xs, x, next)
			}
		}
	}
}

func TestSelectionMatchesSorting(t *testing.T) {
	random := batchtest.New(1)
	for name, value := range map[string]func(i int) int64{
		"random":  func(int) int64 { return int64(random.Uint64()) },
		"rising":  func(i int) int64 { return int64(i) },
		"falling": func(i int) int64 { return int64(-i) },
		"few":     func(int) int64 { return random.Int64N(3) },
		"least":   func(i int) int64 { return math.MinInt64 + bit(i%100 == 0) },
	} {
		for _, n := range []int{1, 2, 9, 100, chunkSize, chunkSize + 1, 3 * chunkSize, 17 * sampleSize} {
			s, sorted := piles{at: make([]pile, 2)}, make([]int64, n)
			for i := range sorted {
				sorted[i] = value(i)
				s.push(&s.at[i%3%2], sorted[i])
			}
			s.Merge([]int32{1}, []int32{0})
			slices.Sort(sorted)
			var sel selector
			sel.start(&s.at[1], 1)
			for i, k := range []int{n / 2, 0, n - 1, n / 100, random.IntN(n), n / 3} {
				if i == 5 {
					clear(sel.sample) // a misleading sample costs only time
				}
				if x, next := sel.pair(k); x != sorted[k] || next != sorted[min(k+1, n-1)] {
					t.Fatalf("%s: place %d of %d holds %d, %d", name, k, n, x, next)
				}
			}
		}
	}
}
