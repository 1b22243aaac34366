package agg

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/riffledb/riffle/internal/batch"
)

type itemsetWorkers int

func (n itemsetWorkers) Count() int { return int(n) }

func (n itemsetWorkers) Run(work func(int)) {
	var wg sync.WaitGroup
	for i := range int(n) {
		wg.Go(func() { work(i) })
	}
	wg.Wait()
}

// itemsetsCall makes a call from the names and texts of parameters, in turn.
func itemsetsCall(arg batch.Type, params ...string) Call {
	c := Call{Args: []batch.Type{arg}, Params: make(map[string]Param)}
	for pair := range slices.Chunk(params, 2) {
		exact, _ := new(big.Rat).SetString(pair[1])
		c.Params[pair[0]] = Param{Exact: exact, Value: pair[1]}
	}
	return c
}

func newItemsets(tb testing.TB, elem batch.Type, params ...string) Table {
	a, err := frequentItemsets().Bind(itemsetsCall(batch.ArrayOf(elem), params...))
	if err != nil {
		tb.Fatal(err)
	}
	s := a.New().(Table)
	s.Grow(1)
	return s
}

func addBaskets(tb testing.TB, s State, slot int32, vectors ...*batch.Vector) {
	for _, v := range vectors {
		if err := s.Add(slices.Repeat([]int32{slot}, v.Len()), []*batch.Vector{v}); err != nil {
			tb.Fatal(err)
		}
	}
}

// printItemsets returns a small result as "itemset count support; ...".
func printItemsets(tb testing.TB, s Table) string {
	var lines []string
	err := s.Rows(tb.Context(), 0, itemsetWorkers(2), func(_ int, rows *batch.Batch) error {
		if elems := rows.Cols[0].Elem; len(elems.Spans) > 0 && cap(elems.Data)-len(elems.Data) < wideLoad {
			return errors.New("no capacity to spare after the items")
		}
		for i := range rows.Len {
			lines = append(lines, fmt.Sprint(rows.Cols[0].Value(i), rows.Cols[1].Value(i), rows.Cols[2].Value(i)))
		}
		return nil
	})
	if err != nil {
		tb.Fatal(err)
	}
	return strings.Join(lines, "; ")
}

func TestItemsetsOfEachType(t *testing.T) {
	type row = []any
	month := batch.Period{Months: 1}
	for _, c := range []struct {
		name string
		kind batch.Kind
		rows []any
		want string
	}{
		{"text by bytes", batch.Text, []any{row{"9", "10", "a long item"}, row{"a long item", "10", "9"}, row{"9"}, row{"é"}},
			"[9] 3 0.75; [10] 2 0.5; [10 9] 2 0.5; [10 9 a long item] 2 0.5; [10 a long item] 2 0.5; [9 a long item] 2 0.5; [a long item] 2 0.5"},
		{"empty text", batch.Text, []any{row{"a", ""}, row{"", "a"}}, "[] 2 1; [ a] 2 1; [a] 2 1"},
		{"numbers by value", batch.Int, []any{row{int64(10), int64(-9)}, row{int64(-9), int64(10)}}, "[-9] 2 1; [-9 10] 2 1; [10] 2 1"},
		{"plain numbers", batch.Int, []any{row{int64(10), int64(9)}, row{int64(9), int64(10)}}, "[9] 2 1; [9 10] 2 1; [10] 2 1"},
		{"huge numbers", batch.Int, []any{row{int64(1 << 62)}, row{int64(1 << 62)}}, "[4611686018427387904] 2 1"},
		{"equal floats", batch.Float, []any{row{math.NaN(), 0.0}, row{math.Copysign(0, -1), -math.NaN()}}, "[0] 2 1; [0 NaN] 2 1; [NaN] 2 1"},
		{"equal intervals", batch.Interval, []any{row{month}, row{batch.Period{Days: 30}}}, "[{1 0 0}] 2 1"},
		{"repeats", batch.Text, []any{row{"a", "a", "b", "b"}, row{"a"}}, "[a] 2 1"},
		{"NULL and empty", batch.Text, []any{row{"a", nil}, nil, row{}, row{nil}, row{nil, "a"}}, "[a] 2 0.5"},
		{"only NULL", batch.Null, []any{row{nil}, row{nil}, nil}, ""},
		{"no rows", batch.Text, nil, ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := newItemsets(t, c.kind.Type(), "min_count", "2")
			addBaskets(t, s, 0, batch.VectorOf(batch.ArrayOf(c.kind.Type()), c.rows...))
			if got := printItemsets(t, s); got != c.want {
				t.Errorf("got  %s\nwant %s", got, c.want)
			}
			var e batch.Encoder
			s.Encode(&e, 0)
			restored, d := newItemsets(t, c.kind.Type(), "min_count", "2"), batch.Decoder{Buf: e.Buf}
			restored.Decode(&d, 0)
			if got := printItemsets(t, restored); got != c.want || d.Err != nil || len(d.Buf) > 0 {
				t.Errorf("restored as %s, with error %v and %d bytes left", got, d.Err, len(d.Buf))
			}
		})
	}
}

func TestItemsetsOfGatheredRows(t *testing.T) {
	all := batch.VectorOf(batch.ArrayOf(batch.Text.Type()), []any{"a"}, []any{"b"}, []any{"c", "a"})
	some := batch.NewVector(all.Type)
	some.Gather(all, []int32{2, 0, 2, 0})
	s := newItemsets(t, batch.Text.Type(), "support", "0.25", "min_size", "2")
	addBaskets(t, s, 0, some)
	if got, want := printItemsets(t, s), "[a c] 2 0.5"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestItemsetThresholdIsExact(t *testing.T) {
	for support, want := range map[string]int64{"0.07": 7, "0.0700000000000000000000001": 8, "1": 100, "1e-30": 1} {
		exact, _ := new(big.Rat).SetString(support)
		if got := (itemsetQuery{support: exact}).over(t.Context(), 100).MinCount; got != want {
			t.Errorf("%s of 100 is %d, want %d", support, got, want)
		}
	}
}

func TestTooManyRulesAdviseWhatIsLeftToTry(t *testing.T) {
	basket := batch.NewVector(batch.ArrayOf(batch.Int.Type()))
	for x := range int64(40) {
		basket.Elem.Ints = append(basket.Elem.Ints, x)
	}
	basket.Spans = append(basket.Spans, batch.SpanOf(0, 40))
	for param, want := range map[string]string{"min_count": "with max_size or top", "top": "a higher min_count"} {
		a, err := associationRules().Bind(itemsetsCall(basket.Type, param, "1"))
		if err != nil {
			t.Fatal(err)
		}
		s := a.New().(Table)
		s.Grow(1)
		addBaskets(t, s, 0, basket)
		err = s.Rows(WithMemory(t.Context(), 1<<20), 0, itemsetWorkers(1), func(int, *batch.Batch) error { return nil })
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: error %v", param, err)
		}
	}
}

func TestItemsetsRefuseBadCalls(t *testing.T) {
	texts := batch.ArrayOf(batch.Text.Type())
	for _, c := range []struct {
		call Call
		want string
	}{
		{itemsetsCall(texts), "add support"},
		{itemsetsCall(texts, "support", "0.1", "min_count", "2"), "not both"},
		{itemsetsCall(texts, "support", "0"), "above 0"},
		{itemsetsCall(texts, "support", "2"), "at most 1"},
		{itemsetsCall(texts, "support", "high"), "must be a number"},
		{itemsetsCall(texts, "min_count", "0"), "min_count must be"},
		{itemsetsCall(texts, "min_count", "0.5"), "min_count must be"},
		{itemsetsCall(texts, "min_count", "1", "min_size", "-1"), "min_size must be"},
		{itemsetsCall(texts, "min_count", "1", "max_size", "0"), "max_size must be"},
		{itemsetsCall(texts, "min_count", "1", "min_size", "3", "max_size", "2"), "min_size 3 is above max_size 2"},
		{itemsetsCall(texts, "top", "0"), "top must be"},
		{itemsetsCall(texts, "top", "1", "kind", "open"), "'closed' or 'maximal'"},
		{itemsetsCall(texts, "support", "0.1", "error", "0.1"), "error must be below support"},
		{itemsetsCall(texts, "min_count", "9", "error", "0.1"), "not min_count"},
		{itemsetsCall(texts, "top", "9", "error", "1"), "error must be below 1"},
		{itemsetsCall(batch.Text.Type(), "min_count", "1"), "takes an array"},
		{itemsetsCall(batch.ArrayOf(texts), "min_count", "1"), "single values"},
	} {
		if _, err := frequentItemsets().Bind(c.call); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got error %v, want one with %q", err, c.want)
		}
	}
}

func TestLabelsAsSpans(t *testing.T) {
	labels := []int64{0, int64(batch.SpanOf(5, 3)), math.MaxInt64}
	if !slices.EqualFunc(labels, labelsAsSpans(labels), func(l int64, s batch.Span) bool { return batch.Span(l) == s }) {
		t.Errorf("%v became %v", labels, labelsAsSpans(labels))
	}
}

// Neither decoding a state nor mining it may panic.
func FuzzItemsetsDecode(f *testing.F) {
	s := newItemsets(f, batch.Text.Type(), "min_count", "1")
	addBaskets(f, s, 0, batch.VectorOf(batch.ArrayOf(batch.Text.Type()), []any{"a", "a long item"}, []any{}, []any{"a"}))
	var e batch.Encoder
	s.Encode(&e, 0)
	f.Add(e.Buf)
	f.Fuzz(func(t *testing.T, data []byte) {
		s, d := newItemsets(t, batch.Text.Type(), "support", "0.5", "max_size", "2"), batch.Decoder{Buf: data}
		if s.Decode(&d, 0); d.Err == nil && len(data) < 1000 {
			// A state may claim more transactions than can be mined, which is an error and no fault.
			_ = s.Rows(t.Context(), 0, itemsetWorkers(2), func(int, *batch.Batch) error { return nil })
		}
	})
}
