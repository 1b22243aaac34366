package agg

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"

	"github.com/riffledb/riffle/internal/batch"
)

// readBaskets returns a public benchmark file as vectors of 2,000 rows, with a
// prefix on every item.
func readBaskets(tb testing.TB, name, prefix string) []*batch.Vector {
	dir := os.Getenv("RIFFLE_DATA")
	if dir == "" {
		tb.Skip("RIFFLE_DATA does not name a folder of benchmark data")
	}
	packed, err := os.ReadFile(filepath.Join(dir, "baskets", name+".dat.gz"))
	if err != nil {
		tb.Fatal(err)
	}
	r, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		tb.Fatal(err)
	}
	text, err := io.ReadAll(r)
	if err != nil {
		tb.Fatal(err)
	}
	var vectors []*batch.Vector
	for line := range bytes.Lines(text) {
		if len(vectors) == 0 || vectors[len(vectors)-1].Len() == 2000 {
			vectors = append(vectors, batch.NewVector(batch.ArrayOf(batch.Text.Type())))
		}
		v := vectors[len(vectors)-1]
		from := v.Elem.Len()
		for word := range bytes.FieldsSeq(line) {
			v.Elem.Spans = append(v.Elem.Spans, batch.SpanOf(len(v.Elem.Data), len(prefix)+len(word)))
			v.Elem.Data = append(append(v.Elem.Data, prefix...), word...)
		}
		v.Spans = append(v.Spans, batch.SpanOf(from, v.Elem.Len()-from))
	}
	return vectors
}

// itemsetTotals is the number of itemsets in a result, and the sum of their counts.
type itemsetTotals struct{ sets, counts int64 }

func totalItemsets(tb testing.TB, s Table, slot int32) itemsetTotals {
	var sets, counts atomic.Int64
	err := s.Rows(tb.Context(), slot, itemsetWorkers(2), func(_ int, rows *batch.Batch) error {
		sum := int64(0)
		for _, c := range rows.Cols[1].Ints {
			sum += c
		}
		sets.Add(int64(rows.Len))
		counts.Add(sum)
		return nil
	})
	if err != nil {
		tb.Fatal(err)
	}
	return itemsetTotals{sets.Load(), counts.Load()}
}

// eachBasketFile runs a search of each file whose answer is known from Borgelt's eclat.
func eachBasketFile[T interface {
	testing.TB
	Run(string, func(T)) bool
}](tb T, run func(tb T, search func())) {
	for _, c := range []struct {
		file, minCount string
		want           itemsetTotals
	}{
		{"kosarak-100k", "2000", itemsetTotals{123, 685243}},
		{"kosarak-100k", "200", itemsetTotals{14700, 5395928}},
		{"kosarak-100k", "80", itemsetTotals{29314548, 2440593748}},
		{"retail", "5", itemsetTotals{1506775, 12957044}},
		{"bmspos-175k", "35", itemsetTotals{4697883, 284524352}},
		{"T10I4D100K", "4", itemsetTotals{3159067, 28410243}},
		{"accidents-part", "1000", itemsetTotals{12041693, 16322552400}},
		{"chess", "959", itemsetTotals{37282962, 42528259202}},
		{"webdocs-1k", "100", itemsetTotals{25035327, 2679426604}},
	} {
		tb.Run(c.file+"@"+c.minCount, func(tb T) {
			vectors := readBaskets(tb, c.file, "")
			run(tb, func() {
				s := newItemsets(tb, batch.Text.Type(), "min_count", c.minCount)
				addBaskets(tb, s, 0, vectors...)
				if got := totalItemsets(tb, s, 0); got != c.want {
					tb.Fatalf("got %+v, want %+v", got, c.want)
				}
			})
		})
	}
}

func TestItemsetsOfRealFiles(t *testing.T) {
	eachBasketFile(t, func(_ *testing.T, search func()) { search() })
}

func BenchmarkItemsetsOfRealFiles(b *testing.B) {
	eachBasketFile(b, func(b *testing.B, search func()) {
		for b.Loop() {
			search()
		}
	})
}

// slideBaskets returns a function that moves a window of 100,000 rows on by
// 20,000, going round the file, and mines it. The window starts one pane short.
func slideBaskets(tb testing.TB, vectors []*batch.Vector, support string) func() itemsetTotals {
	const length, paneVectors = 5, 10
	s, pane := newItemsets(tb, batch.Text.Type(), "support", support), 0
	s.Grow(length + 1)
	slide := func() {
		slot := []int32{int32(1 + pane%length)}
		s.(Subtracter).Subtract([]int32{0}, slot)
		s.Clear(slot)
		addBaskets(tb, s, slot[0], vectors[pane%(len(vectors)/paneVectors)*paneVectors:][:paneVectors]...)
		s.Merge([]int32{0}, slot)
		pane++
	}
	for range length - 1 {
		slide()
	}
	return func() itemsetTotals {
		slide()
		return totalItemsets(tb, s, 0)
	}
}

func TestItemsetsOfRealWindows(t *testing.T) {
	vectors := readBaskets(t, "bmspos-175k", "")
	for support, windows := range map[string][]itemsetTotals{
		"0.02":  {{183, 765727}, {193, 815197}, {263, 1064710}},
		"0.005": {{1934, 2209927}, {2179, 2447264}, {3343, 3559939}},
		"0.002": {{10417, 4647083}, {11883, 5226209}, {21126, 8617872}},
	} {
		slide := slideBaskets(t, vectors, support)
		for i, want := range windows {
			if got := slide(); got != want {
				t.Errorf("support %s, window %d: got %+v, want %+v", support, i, got, want)
			}
		}
	}
}

func BenchmarkItemsetsSlide(b *testing.B) {
	for _, prefix := range []string{"", "/shop/product/"} {
		vectors := readBaskets(b, "bmspos-175k", prefix)
		for _, support := range []string{"0.02", "0.005", "0.002"} {
			b.Run(fmt.Sprintf("%s,prefix=%d", support, len(prefix)), func(b *testing.B) {
				slide := slideBaskets(b, vectors, support)
				for b.Loop() {
					slide()
				}
			})
		}
	}
}

func BenchmarkItemsetsOfSmallGroups(b *testing.B) {
	vectors := readBaskets(b, "bmspos-175k", "")
	for _, size := range []int{2, 20} {
		b.Run(fmt.Sprint(size, " rows"), func(b *testing.B) {
			s, groups := newItemsets(b, batch.Text.Type(), "min_count", "2", "max_size", "3"), 0
			for _, v := range vectors {
				slots := make([]int32, v.Len())
				for i := range slots {
					slots[i] = int32(groups + i/size)
				}
				groups += v.Len() / size
				s.Grow(groups)
				if err := s.Add(slots, []*batch.Vector{v}); err != nil {
					b.Fatal(err)
				}
			}
			for i := 0; b.Loop(); i++ {
				totalItemsets(b, s, int32(i%groups))
			}
		})
	}
}
