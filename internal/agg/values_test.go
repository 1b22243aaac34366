package agg

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/riffledb/riffle/internal/batch"
)

// column returns values as a vector, reading a Go int as a BIGINT.
func column(t batch.Type, values ...any) *batch.Vector {
	return batch.VectorOf(t, widened(values).([]any)...)
}

func widened(x any) any {
	switch x := x.(type) {
	case int:
		return int64(x)
	case []any:
		wide := make([]any, len(x))
		for i, e := range x {
			wide[i] = widened(e)
		}
		return wide
	}
	return x
}

func ints(values ...any) *batch.Vector   { return column(batch.Int.Type(), values...) }
func floats(values ...any) *batch.Vector { return column(batch.Float.Type(), values...) }
func texts(values ...any) *batch.Vector  { return column(batch.Text.Type(), values...) }
func bools(values ...any) *batch.Vector  { return column(batch.Bool.Type(), values...) }

func constant(v *batch.Vector) Param { return Param{Type: v.Type, Value: v.Value(0)} }

// trial is one call on one group. With diff it is Signed.
type trial struct {
	name string
	call Call
	args []*batch.Vector
	diff []int64
}

func on(name string, args ...*batch.Vector) trial {
	return trial{name: name, args: args, call: Call{Args: (&batch.Batch{Cols: args}).Types()}}
}

func (c trial) with(name string, value *batch.Vector) trial {
	c.call = c.call.with(name, constant(value))
	return c
}

func (c trial) signed(diff ...int64) trial {
	c.diff, c.call.Signed = diff, true
	return c
}

func (c trial) distinct() trial {
	c.call.Distinct = true
	return c
}

func (c trial) sorted(o batch.Order) trial {
	c.call.Order = []batch.Order{o}
	return c
}

func (c trial) weighted() trial {
	c.call.Named = []string{"weight"}
	return c
}

// run returns the result as text, or the error after "error: ".
func (c trial) run() string {
	x, err := c.value()
	if err != nil {
		return "error: " + err.Error()
	}
	return fmt.Sprint(x)
}

func (c trial) value() (any, error) {
	a, err := Resolve(Lookup(c.name), c.call)
	if err != nil {
		return nil, err
	}
	state := grown(a, 1)
	if c.call.Signed {
		err = state.(Retracter).AddSigned(make([]int32, len(c.diff)), c.args, c.diff)
	} else {
		err = state.Add(make([]int32, c.args[0].Len()), c.args)
	}
	if err != nil {
		return nil, err
	}
	values, err := results(a, state, 0)
	if err != nil {
		return nil, err
	}
	return values[0], nil
}

// worked is a trial and its result, or the start of its error.
type worked struct {
	trial
	want string
}

func checkWorked(t *testing.T, cases []worked) {
	t.Helper()
	for i, c := range cases {
		if got := c.run(); got != c.want && (!strings.HasPrefix(c.want, "error: ") || !strings.HasPrefix(got, c.want)) {
			t.Errorf("case %d, %s: got %s, want %s", i, c.name, got, c.want)
		}
	}
}

const big9 = 9_000_000_000_000_000_000

func TestSumsNeverWrap(t *testing.T) {
	cents, periods := batch.DecimalOf(2), batch.Interval.Type()
	checkWorked(t, []worked{
		{on("sum", ints(big9, big9)), "error: the sum is out of range for BIGINT"},
		{on("sum", ints(-big9, -big9)), "error: the sum is out of range for BIGINT"},
		{on("sum", ints(big9, big9, -big9)), "9000000000000000000"},
		{on("sum", ints(math.MinInt64)), "-9223372036854775808"},
		{on("sum", ints(big9, 7, big9)).signed(5, -1, -5), "-7"},
		{on("sum", column(cents, big9/10, big9/10)), "error: the sum is out of range for DECIMAL(18,2)"},
		{on("sum", column(periods, batch.Period{Micros: big9}, batch.Period{Micros: big9})), "error: the sum is out of range for INTERVAL"},
		{on("avg", ints(big9, big9)), "9e+18"},
		{on("avg", ints(-big9, -big9)), "-9e+18"},
		{on("count", ints(1, 2)).signed(big9, big9), "error: a count is out of range"},
		{on("count", ints(1, 1)).distinct().signed(big9, big9), "error: a count is out of range"},
		{on("product", floats(1.0)).signed(big9), "error: a group holds more than"},
		{on("median", floats(1.0)).signed(big9), "1"},
		{on("median", floats(1.0, 2.0)).signed(big9, big9), "error: a count is out of range"},
	})
}

func TestWorkedValues(t *testing.T) {
	month, days := batch.Period{Months: 1}, batch.Period{Days: 2, Micros: 10}
	periods, times := batch.Interval.Type(), batch.Timestamp.Type()
	desc := batch.Order{Desc: true}
	checkWorked(t, []worked{
		{on("count", ints(1, nil, 1)), "2"},
		{on("count", ints(1, nil, 1, 2)).distinct(), "2"},
		{on("count", floats(0.0, math.Copysign(0, -1), math.NaN(), math.NaN())).distinct(), "2"},
		{on("count_if", bools(1, 0, nil, 1)), "2"},
		{on("sum", ints(1, 1, 2, nil)).distinct(), "3"},
		{on("sum", ints(nil)), "<nil>"},
		{on("sum", column(periods, month, nil, days)), "{1 2 10}"},
		{on("avg", column(periods, month, days)), "{0 16 5}"},
		{on("avg", column(batch.DecimalOf(2), 150, 200)), "1.75"},
		{on("avg", column(times, big9, big9+1, big9+1)), "9000000000000000001"},
		{on("avg", column(times, -1, -2, -2)), "-2"},
		{on("min", floats(math.NaN(), 2.0, -1.5)), "-1.5"},
		{on("max", floats(math.Inf(1), math.NaN(), 2.0)), "NaN"},
		{on("min", ints(math.MaxInt64)), "9223372036854775807"},
		{on("max", ints(math.MinInt64, nil)), "-9223372036854775808"},
		{on("min", texts("b", nil, "", "a")), ""},
		{on("bool_and", bools(1, nil, 1)), "1"},
		{on("bool_or", bools(0, nil)), "0"},
		{on("bit_and", ints(12, 10, nil)), "8"},
		{on("bit_or", ints(12, 10)), "14"},
		{on("bit_xor", ints(12, 10, 10)).distinct(), "6"},
		{on("product", floats(2.0, nil, -1.5)), "-3"},
		{on("arg_max", texts("a", "b", nil, "c"), ints(5, 5, 9, nil)), "a"},
		{on("min_by", texts("a", "b"), floats(0.0, math.Copysign(0, -1))), "a"},
		{on("first", ints(nil, 1)), "<nil>"},
		{on("any_value", ints(nil, 1, 2)), "1"},
		{on("last", ints(1, 2)), "2"},
		{on("first", texts("a", "b", "c", "d"), ints(2, 1, 1, nil)).sorted(batch.Order{}), "b"},
		{on("last", texts("a", "b", "c"), ints(2, 2, 1)).sorted(batch.Order{}), "b"},
		{on("list", ints(1, nil, 1)), "[1 <nil> 1]"},
		{on("list", ints(1, 3, 1, nil), ints(1, 3, 1, nil)).distinct().sorted(desc), "[3 1 <nil>]"},
		{on("string_agg", texts("", nil, "b")), ",b"},
		{on("string_agg", texts("a", "b"), ints(1, 2)).sorted(desc).with("separator", texts(" > ")), "b > a"},
		{on("mode", ints(3, 3, nil, nil, nil, 1, 1, 2)), "1"},
	})
}

func TestRetraction(t *testing.T) {
	inf, nan := math.Inf(1), math.NaN()
	checkWorked(t, []worked{
		{on("sum", ints(5, 5)).signed(1, -1), "<nil>"},
		{on("sum", floats(0.1, 0.1)).signed(1, -1), "<nil>"},
		{on("count", ints(5, 5)).signed(1, -1), "0"},
		{on("count", ints(5, 5, 5)).distinct().signed(1, 1, -1), "1"},
		{on("count", ints(5, 5)).distinct().signed(-1, 1), "0"},
		{on("max", ints(1, 9, 5, 9)).signed(1, 1, 1, -1), "5"},
		{on("sum", floats(0.1, 1e300, inf, nan, -inf, 1e300, inf, nan, -inf)).signed(1, 1, 1, 1, 1, -1, -1, -1, -1), "0.1"},
		{on("sum", floats(1.0, -inf)).signed(1, 1), "-Inf"},
		{on("sum", floats(inf, -inf)).signed(1, 1), "NaN"},
		{on("avg", floats(1.0, nan, 2.0, nan)).signed(3, 1, 1, -1), "1.25"},
		{on("var_samp", floats(1.0, 1e300, nan, 3.0, nan, 1e300)).signed(1, 1, 1, 1, -1, -1), "2"},
		{on("var_samp", floats(1.0, inf)).signed(1, 1), "NaN"},
		{on("corr", floats(1.0, inf, 2.0, inf), floats(5.0, 1e300, 3.0, 1e300)).signed(1, 1, 1, -1), "-1"},
		{on("product", floats(2.0, 0.0, 0.0)).signed(3, 1, -1), "8"},
		{on("string_agg", texts("a", "b", "a", "c", "a")).signed(1, 1, 1, 2, -1), "b,a,c,c"},
		{on("first", texts("a", "b", "a", "a")).signed(1, 1, 1, -1), "b"},
		{on("last", texts("a", "b", "a", "a")).signed(1, 1, 1, -1), "a"},
	})
}

func TestMomentsNearABillion(t *testing.T) {
	x, y := floats(1e9+4, 1e9+7, 1e9+13, 1e9+16), floats(1e9-8, 1e9-14, 1e9-26, 1e9-32)
	for _, c := range []worked{
		{on("variance", x), "30"}, {on("var_pop", x), "22.5"}, {on("covar_samp", y, x), "-60"},
		{on("corr", y, x), "-1"}, {on("regr_slope", y, x), "-2"}, {on("regr_intercept", y, x), "3e+09"},
	} {
		checkWorked(t, []worked{c, {c.signed(1, 1, 1, 1), c.want}})
	}
}

func TestOrderedFirstAndLastKeepOneRow(t *testing.T) {
	for _, name := range []string{"first", "last", "any_value"} {
		a := resolve(t, name, on(name, ints(), ints()).sorted(batch.Order{}).call)
		state, rows := grown(a, 1), ints(slices.Repeat([]any{1, 2}, 50)...)
		for range 1000 {
			must(t, state.Add(make([]int32, 100), []*batch.Vector{rows, rows}))
		}
		if a.Unbounded || state.Bytes() > 2000 {
			t.Errorf("%s is unbounded (%t), or holds %d bytes", name, a.Unbounded, state.Bytes())
		}
	}
}

func TestOnlyExactStatesSubtract(t *testing.T) {
	for _, c := range []struct {
		trial
		want bool
	}{
		{on("count", ints()), true}, {on("sum", ints()), true}, {on("avg", column(batch.DecimalOf(1))), true},
		{on("count", ints()).distinct(), true}, {on("mode", ints()), true}, {on("min", ints()).signed(), true},
		{on("sum", floats()), false}, {on("avg", floats()).signed(), false}, {on("variance", floats()), false},
		{on("min", ints()), false}, {on("list", ints()).distinct(), false}, {on("first", ints()).signed(), false},
	} {
		if _, got := resolve(t, c.name, c.call).New().(Subtracter); got != c.want {
			t.Errorf("%s %+v subtracts: %t", c.name, c.call, got)
		}
	}
}

func TestMistakesAreExplained(t *testing.T) {
	checkWorked(t, []worked{
		{on("sum", texts()), "error: sum takes DOUBLE, BIGINT, DECIMAL, BOOLEAN or INTERVAL, but was given TEXT"},
		{on("corr", floats(), bools()), "error: corr takes DOUBLE, BIGINT or DECIMAL, but was given BOOLEAN"},
		{on("bool_or", ints()), "error: bool_or takes BOOLEAN, but was given BIGINT"},
		{on("count").distinct(), "error: DISTINCT needs an argument"},
		{on("string_agg", texts()).with("separator", ints(1)), "error: separator must be text, not 1"},
		{on("quantile", ints()), "error: the argument p is missing"},
		{on("quantile", ints()).with("p", floats(1.5)), "error: p must be a number from 0 to 1, or an array of them, not 1.5"},
		{on("quantile", ints()).with("p", floats(math.NaN())), "error: p must be a number from 0 to 1, or an array of them, not NaN"},
		{on("quantile", ints()).with("p", column(batch.ArrayOf(batch.Int.Type()), []any{nil})), "error: p must be a number from 0 to 1, or an array of them, not NULL"},
		{on("quantile_cont", texts()).with("p", floats(0.5)), "error: quantile_cont takes DOUBLE,"},
	})
}
