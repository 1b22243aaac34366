package batch_test

import (
	"fmt"
	"slices"
	"sync"
	"testing"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/batch/batchtest"
)

type threads int

func (n threads) Count() int { return int(n) }

func (n threads) Run(work func(int)) {
	var wg sync.WaitGroup
	for worker := range int(n) {
		wg.Go(func() { work(worker) })
	}
	wg.Wait()
}

func randomOrders(random *batchtest.Source, n int) []batch.Order {
	orders := make([]batch.Order, n)
	for i := range orders {
		orders[i] = batch.Order{Desc: random.IntN(2) == 0, NullsFirst: random.IntN(2) == 0}
	}
	return orders
}

func TestSortIsStableAndMatchesTheModel(t *testing.T) {
	eachType(t, func(t *testing.T, typ batch.Type, random *batchtest.Source) {
		var sorter batch.Sorter
		for _, n := range []int{0, 1, 2, 20, 30, 300, 1500} {
			random.Nulls = random.IntN(2) == 0
			types := []batch.Type{typ, batch.Text.Type(), batch.Float.Type()}[:1+random.IntN(3)]
			rows, orders := random.Rows(types, n), randomOrders(random, len(types))
			got := batch.Iota(nil, 0, n)
			random.Shuffle(n, func(i, j int) { got[i], got[j] = got[j], got[i] })
			want := slices.Clone(got)
			slices.SortStableFunc(want, func(a, b int32) int { return batchtest.CompareBy(orders, rows[a], rows[b]) })
			if sorter.Sort(got, orders, batchtest.Columns(types, rows)); !slices.Equal(got, want) {
				t.Fatalf("%d rows of %v by %v are out of order", n, types, orders)
			}
		}
	})
}

func TestSharedSortsAreInOrderAndStable(t *testing.T) {
	const n = 150_000
	random := batchtest.New(1)
	ints := func(value func(i int) int64) *batch.Vector {
		v := batch.NewVector(batch.Int.Type())
		v.Reset(n)
		for i := range v.Ints {
			v.Ints[i] = value(i)
		}
		return v
	}
	wide := ints(func(int) int64 { return int64(random.Uint64()) >> random.IntN(64) })
	lopsided := ints(func(int) int64 { return int64(max(random.IntN(20), 16)) })
	texts := batch.NewVector(batch.Text.Type())
	texts.Reset(n)
	for i := range n {
		if texts.SetText(i, fmt.Append(nil, "a common start ", random.IntN(n))); i%100 == 0 {
			texts.SetNull(i)
		}
	}
	for name, keys := range map[string][]*batch.Vector{
		"every magnitude":    {wide},
		"one long run":       {lopsided, wide},
		"text":               {texts},
		"two rising halves":  {ints(func(i int) int64 { return int64(i % (n / 2)) })},
		"rising, with a tie": {ints(func(i int) int64 { return int64(i / 100_000) }), lopsided},
	} {
		orders, rows := append([]batch.Order{{}}, randomOrders(random, len(keys)-1)...), batch.Iota(nil, 0, n)
		(&batch.Sorter{Workers: threads(2)}).Sort(rows, orders, keys)
		for i := 1; i < n; i++ { // a strict rise also shows that no row is there twice
			if c := batch.CompareRows(orders, keys, int(rows[i-1]), keys, int(rows[i])); c > 0 || c == 0 && rows[i-1] >= rows[i] {
				t.Fatalf("%s: rows %d and %d are out of order", name, rows[i-1], rows[i])
			}
		}
	}
}

func TestBeforeMatchesTheModel(t *testing.T) {
	eachType(t, func(t *testing.T, typ batch.Type, random *batchtest.Source) {
		for range 20 {
			random.Nulls = random.IntN(2) == 0
			types := []batch.Type{typ, batch.Int.Type()}
			rows, orders := random.Rows(types, 40), randomOrders(random, 2)
			want := slices.DeleteFunc(batch.Iota(nil, 5, 35), func(i int32) bool { return batchtest.CompareBy(orders, rows[i], rows[0]) >= 0 })
			cols := batchtest.Columns(types, rows)
			if got := batch.Before(nil, orders, cols, 5, 35, cols, 0); !slices.Equal(got, want) {
				t.Fatalf("by %v: got %v, want %v", orders, got, want)
			}
		}
	})
}

func TestBlocksGiveBackTheirRowsInAnyOrder(t *testing.T) {
	eachType(t, func(t *testing.T, typ batch.Type, random *batchtest.Source) {
		types := []batch.Type{typ}
		blocks, other := batch.NewBlocks(types), batch.NewBlocks(types)
		for _, sizes := range [][]int{{3, 0, 2100, 700, 1}, {5}} {
			var all []any
			blocks.Reset()
			for i, n := range sizes {
				some := draw(random, typ, n)
				b := &batch.Batch{Len: n, Cols: []*batch.Vector{some.Vector}}
				if all = append(all, some.want...); i%2 == 0 {
					blocks.Append(b)
				} else {
					other.Set(b)
					blocks.Take(other)
				}
			}
			rows, orders := blocks.Rows(nil), randomOrders(random, 1)
			new(batch.Sorter).SortBlocks(rows, orders, blocks)
			slices.SortStableFunc(all, func(a, b any) int { return batchtest.CompareBy(orders, []any{a}, []any{b}) })
			got := batch.New(types)
			blocks.Gather(got, rows)
			modelled{got.Cols[0], all}.check(t, "sorting")
		}
	})
}

func TestPrefixesNeverContradictTheOrder(t *testing.T) {
	eachType(t, func(t *testing.T, typ batch.Type, random *batchtest.Source) {
		for range 10 {
			random.Nulls = random.IntN(2) == 0
			types := []batch.Type{typ}
			rows, orders := random.Rows(types, 40), randomOrders(random, 1)
			prefixes := batchtest.Columns(types, rows)[0].Prefixes(nil, len(rows), orders[0])
			for i, a := range rows {
				for j, b := range rows {
					if prefixes[i] < prefixes[j] && batchtest.CompareBy(orders, a, b) >= 0 {
						t.Fatalf("by %v, the prefix of %v is before that of %v", orders, a, b)
					}
				}
			}
		}
	})
}
