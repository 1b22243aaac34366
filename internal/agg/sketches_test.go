package agg

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/batch/batchtest"
)

func TestSketchWorkedValues(t *testing.T) {
	number := func(x float64) *batch.Vector { return floats(x) }
	items := func(method string, args ...*batch.Vector) trial {
		return on("frequent_items", args...).with("top", ints(3)).with("method", texts(method))
	}
	letters, spread := texts("a", "a", "b", "b", "c", "a", "d", nil), floats(1.0, 1.0, 1.0, 1.0, 2.0, 3.0, 4.0, 9.0, nil)
	histogram := func(method string) trial {
		return on("histogram", spread).with("buckets", ints(2)).with("method", texts(method))
	}
	baskets := column(batch.ArrayOf(batch.Text.Type()), []any{"a", "a", "b"}, slices.Repeat([]any{"a", nil}, 30), []any{}, []any{}, nil)
	cases := []worked{
		{items("space_saving", letters).with("error", number(0.34)), "[[a 3 3 3] [b 2 2 2] [d 2 1 2]]"},
		{on("approx_count_distinct", letters), "4"},
		{on("approx_count_distinct", texts("", nil)), "1"},
		{on("approx_count_distinct", texts()), "0"},
		{on("approx_count_distinct", floats(0.0, math.Copysign(0, -1), math.NaN(), -math.NaN())), "2"},
		{on("approx_count_distinct", texts("a", "a", "b", "a", "b")).signed(1, 1, 1, -1, -1), "1"},
		{on("approx_quantile", ints(123)).with("p", number(0.37)), "123"},
		{on("approx_quantile", ints()).with("p", number(0.5)), "<nil>"},
		{on("approx_quantile", ints(math.MaxInt64, 1)).with("p", number(1)), "9223372036854775807"},
		{on("approx_quantile", spread).with("p", column(batch.ArrayOf(batch.Float.Type()), []any{0.0, 0.5, 0.51, 1.0})), "[1 1 2 9]"},
		{histogram("equi_width"), "[[1 5 7] [5 9 1]]"},
		{histogram("equi_depth"), "[[1 1 4] [2 9 4]]"},
		{histogram("v_optimal"), "[[1 1 4] [2 9 4]]"},
		{on("histogram", floats(5.0, 5.0)), "[[5 5 2]]"},
		{on("histogram", floats(-1e308, 1e308)).with("buckets", ints(2)), "[[-1e+308 0 1] [0 1e+308 1]]"},
		{on("sample", letters).with("size", ints(100)), "[a a b b c a d]"},
		{on("sample", texts("a", "b"), floats(0.0, 1e-300)).weighted().with("size", ints(3)).with("replace", bools(1)), "[b b b]"},
		{on("sample", texts()).with("size", ints(1)), "<nil>"},

		{items("count_min", texts("a", "b")).signed(1<<40, 1), "[[a 1099511627776 1099511627776 1099511627776] [b 1 1 1]]"},
		{on("approx_quantile", column(batch.DecimalOf(0), int64(1e18-1))).with("p", number(0.5)), "999999999999999999"},

		{on("approx_count_distinct", letters).with("error", ints(0)), "error: error must be a number above 0 and below 1"},
		{on("distinct_sketch", letters).with("delta", ints(1)), "error: delta must be a number above 0 and below 1"},
		{on("distinct_sketch", letters).with("error", number(1e-9)), "error: the sketch would be too large"},
		{on("frequency_sketch", letters).with("delta", number(1e-300)), "error: the sketch would be too large"},
		{on("approx_quantile", letters).with("p", number(0.5)), "error: approx_quantile takes DOUBLE, BIGINT or DECIMAL"},
		{on("frequency_moment", letters).with("k", ints(-1)), "error: k must be a number from 0 to 16, not -1"},
		{on("histogram", spread).with("buckets", ints(0)), "error: buckets must be a whole number from 1 to 1000, not 0"},
		{on("wavelet", floats(math.NaN())), "error: wavelet takes finite numbers"},
		{on("wavelet", floats(-1e308)), "error: wavelet takes numbers up to 1e100"},
		{on("sample", letters), "error: sample needs a size"},
		{on("sample", texts("a"), floats(-1.0)).weighted().with("size", ints(1)), "error: the weight of a sample must be finite and not negative"},
		{on("frequency_sketch", texts("a", "b"), ints(big9, big9)).weighted(), "error: a count is out of range"},
		{items("exact", letters).with("error", number(0.1)), "error: method 'exact' takes no error"},
		{items("lossy", letters).with("support", number(0.1)).with("error", number(0.1)), "error: error must be below support"},
	}
	for k, want := range []string{"4", "7", "15", "37"} {
		cases = append(cases, worked{on("frequency_moment", letters).with("k", ints(k)), want})
	}
	for _, method := range itemMethods() {
		cases = append(cases,
			worked{items(method, letters), "[[a 3 3 3] [b 2 2 2] [c 1 1 1]]"},
			worked{items(method, baskets).with("support", number(0.5)), "[[a 2 2 2]]"},
			worked{items(method, texts("k", "k"), ints(4294967295, 1)).weighted(), "[[k 4294967296 4294967296 4294967296]]"},
			worked{items(method, texts("a", "b", "a")).signed(3, 2, -3), "[[b 2 2 2]]"},
			worked{items(method, texts("k", "k"), ints(big9, big9)).weighted(), "error: a count is out of range"},
			worked{items(method, texts("k"), ints(-1)).weighted(), "error: a sketch cannot list frequent items under negative weights"})
	}
	checkWorked(t, cases)
}

// eachSketch calls f with every example whose state is a sketch.
func eachSketch(tb testing.TB, f func(name string, c Call, a *Aggregate)) {
	for _, fn := range Functions() {
		for i, c := range fn.Examples() {
			a := resolve(tb, fn.Name, c)
			if _, ok := a.New().(interface{ begin(...int32) }); ok {
				f(fmt.Sprint(fn.Name, "#", i), c, a)
			}
		}
	}
}

func TestSmallGroupsStaySmall(t *testing.T) {
	const groups, values = 2000, 5
	eachSketch(t, func(name string, c Call, a *Aggregate) {
		if _, coarse := c.Params["error"]; coarse || a.Args[0].Kind == batch.Bytes {
			return
		}
		if len(a.Args) > 2 || a.Args[0].Kind == batch.Row { // the limit is for rows of one value
			return
		}
		state, random := grown(a, groups), batchtest.New(1)
		random.Nulls = false
		for range values {
			for from := 0; from < groups; from += 50 {
				must(t, state.Add(batch.Iota(nil, from, from+50), batchtest.Columns(a.Args, drawRows(a, random, 50))))
			}
		}
		if state.Bytes() >= 200*groups {
			t.Errorf("%s takes %d bytes a group", name, state.Bytes()/groups)
		}
	})
}

func TestBoundsComeWithTheSameState(t *testing.T) {
	for _, f := range Functions() {
		for i, c := range slices.Repeat(f.Examples(), 2) {
			c.Signed = i >= len(f.Examples())
			plain := resolve(t, f.Name, c)
			a, err := Resolve(WithBounds(f), c)
			if must(t, err); !a.Interval {
				continue
			}
			rows := batchtest.Columns(a.Args, drawRows(a, batchtest.New(1), 40))
			state, twin := grown(a, 2), grown(plain, 2)
			must(t, state.Add(make([]int32, 40), rows))
			twin.Decode(&batch.Decoder{Buf: encoded(state, 0)}, 0)
			_, subtracts := state.(Subtracter)
			if _, should := twin.(Subtracter); subtracts != should {
				t.Errorf("%s: Subtracter is %t with bounds", f.Name, subtracts)
			}
			got, err := results(a, state, 0, 1)
			must(t, err)
			want, err := results(plain, twin, 0, 1)
			must(t, err)
			for slot := range got {
				if x := got[slot].([]any); !alike(x[0], want[slot]) || batchtest.Compare(x[1], x[0]) > 0 || batchtest.Compare(x[0], x[2]) > 0 {
					t.Errorf("%s gives %v with bounds, and %v without", f.Name, x, want[slot])
				}
			}
		}
	}
}

func TestSampleIsTheSameAfterARestart(t *testing.T) {
	a := resolve(t, "sample", callOn(batch.Int).withNumber("size", 5))
	values := batch.NewVector(a.Args[0])
	for i := range int64(100) {
		values.AppendValue(i)
	}
	steady, restarted := grown(a, 1), grown(a, 1)
	for range 5 {
		saved := encoded(restarted, 0)
		restarted = grown(a, 1)
		restarted.Decode(&batch.Decoder{Buf: saved}, 0)
		for _, state := range []State{steady, restarted} {
			must(t, state.Add(make([]int32, 100), []*batch.Vector{values}))
		}
	}
	want, _ := results(a, steady, 0)
	if got, err := results(a, restarted, 0); err != nil || !alike(got, want) {
		t.Errorf("got %v, %v; want %v", got, err, want)
	}
}

// BenchmarkSketches adds values of a long tail, which is the worst case for most.
func BenchmarkSketches(b *testing.B) {
	random, batches := rand.New(rand.NewPCG(1, 1)), make([]*batch.Vector, 500)
	for i := range batches {
		batches[i] = ints()
		for range batch.Size {
			batches[i].AppendValue(int64(100 * math.Pow(1e6, random.Float64())))
		}
	}
	top := on("frequent_items", ints()).with("top", ints(100))
	for _, c := range []trial{
		on("approx_count_distinct", ints()), on("distinct_sketch", ints()), on("approx_quantile", ints()).with("p", floats(0.5)),
		on("frequency_sketch", ints()), on("sample", ints()).with("size", ints(100)),
		top.with("error", floats(0.0001)), top.with("method", texts("lossy")), top.with("method", texts("count_min")),
	} {
		b.Run(c.name, func(b *testing.B) {
			state, slots := grown(resolve(b, c.name, c.call), 1), make([]int32, batch.Size)
			for i := 0; b.Loop(); i++ {
				must(b, state.Add(slots, batches[i%len(batches):][:1]))
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*batch.Size), "ns/row")
		})
	}
}
