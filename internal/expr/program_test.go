package expr

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/riffledb/riffle/internal/batch"
)

// model is a random expression over a and b, as SQL and as a function that
// computes one row, giving nil for NULL and setting *failed on an error.
type model struct {
	sql  string
	eval func(row []any, failed *bool) any
}

func strictly(text string, x, y model, f func(x, y int64) any) model {
	return model{fmt.Sprintf(text, x.sql, y.sql), func(row []any, failed *bool) any {
		a, b := x.eval(row, failed), y.eval(row, failed)
		if a == nil || b == nil {
			return nil
		}
		return f(a.(int64), b.(int64))
	}}
}

func randomNumber(r *rand.Rand, depth int) model {
	if depth == 0 {
		at := r.IntN(2)
		return model{[]string{"a", "b"}[at], func(row []any, _ *bool) any { return row[at] }}
	}
	x, y := randomNumber(r, r.IntN(depth)), randomNumber(r, r.IntN(depth))
	switch r.IntN(4) {
	case 0:
		return strictly("(%s - %s)", x, y, func(x, y int64) any { return x - y })
	case 1:
		return model{"sign(sqrt(" + x.sql + "))", func(row []any, failed *bool) any {
			if v, ok := x.eval(row, failed).(int64); ok {
				*failed = *failed || v < 0
				return bit(v > 0)
			}
			return nil
		}}
	case 2:
		return model{"coalesce(" + x.sql + ", " + y.sql + ")", func(row []any, failed *bool) any {
			if v := x.eval(row, failed); v != nil {
				return v
			}
			return y.eval(row, failed)
		}}
	}
	c := randomCondition(r, depth-1)
	return model{"if(" + c.sql + ", " + x.sql + ", " + y.sql + ")", func(row []any, failed *bool) any {
		if c.eval(row, failed) == bit(true) {
			return x.eval(row, failed)
		}
		return y.eval(row, failed)
	}}
}

func randomCondition(r *rand.Rand, depth int) model {
	if depth == 0 || r.IntN(3) == 0 {
		k, op := int64(r.IntN(3)), r.IntN(6)
		y := model{fmt.Sprint(k), func([]any, *bool) any { return k }}
		if r.IntN(3) == 0 {
			y = randomNumber(r, depth)
		}
		return strictly("(%s "+[]string{"=", "<>", "<", "<=", ">", ">="}[op]+" %s)", randomNumber(r, depth), y,
			func(x, y int64) any { return bit([]bool{x == y, x != y, x < y, x <= y, x > y, x >= y}[op]) })
	}
	x, y, decisive := randomCondition(r, depth-1), randomCondition(r, depth-1), int64(r.IntN(2))
	return model{"(" + x.sql + []string{" AND ", " OR "}[decisive] + y.sql + ")", func(row []any, failed *bool) any {
		a := x.eval(row, failed)
		if a == decisive {
			return a
		}
		if b := y.eval(row, failed); b == decisive || a != nil {
			return b
		}
		return nil
	}}
}

func TestAgainstModel(t *testing.T) {
	r, b := rand.New(rand.NewPCG(3, 4)), withColumns(t, "a BIGINT, b BIGINT")
	values := []any{nil, int64(-1), int64(0), int64(1), int64(2)}
	for range 1500 {
		m := randomCondition(r, 4)
		e := b.must(t, m.sql)
		p, f := Compile([]*Expr{e}, b.layout()), CompileFilter(e, b.layout())
		for _, n := range []int{30, 0, 1, 9} {
			var rows [][]any
			var want []any
			var passing []int32
			for range n {
				row, failed := []any{values[r.IntN(5)], values[r.IntN(5)]}, false
				if v := m.eval(row, &failed); !failed {
					if v == bit(true) {
						passing = append(passing, int32(len(rows)))
					}
					rows, want = append(rows, row), append(want, v)
				} else if _, err := p.Eval(b.batchOf(row)); err == nil {
					t.Fatalf("%s of %v does not fail", m.sql, row)
				}
			}
			in := b.batchOf(rows...)
			out, err := p.Eval(in)
			if err != nil || out[0].Len() != len(rows) {
				t.Fatalf("%s of %v: %v", m.sql, rows, err)
			}
			for i, row := range rows {
				if got := out[0].Value(i); got != want[i] {
					t.Fatalf("%s of %v is %v, want %v", m.sql, row, got, want[i])
				}
			}
			if got, err := f.Select(in); err != nil || !slices.Equal(got, passing) {
				t.Fatalf("%s selects %v of %v (%v), want %v", m.sql, got, rows, err, passing)
			}
		}
	}
}

func TestValuesUnderNullsRaiseNoError(t *testing.T) {
	b := withColumns(t, "a BIGINT, s TEXT")
	in := b.batchOf([]any{int64(1 << 62), "x"}, []any{int64(1), "2"})
	in.Cols[0].SetNull(0)
	in.Cols[1].SetNull(0)
	out, err := Compile([]*Expr{b.must(t, "(a + a) * a + s::BIGINT + a * 0.5 + sqrt(1 - a)")}, b.layout()).Eval(in)
	if err != nil || !out[0].IsNull(0) || out[0].Floats[1] != 4.5 {
		t.Errorf("got %v, %v", out, err)
	}
}

func TestSharing(t *testing.T) {
	b, at := withColumns(t, "a BIGINT, s TEXT"), int64(7)
	exprs := []*Expr{b.must(t, "a"), b.must(t, "a + 1"), b.must(t, "a + 1"), b.must(t, "substring(s, 2)"), Var("v", batch.Int.Type(), &at)}
	in, p := b.batchOf([]any{int64(1), "abc"}), Compile(exprs, b.layout())
	for ; at < 9; at++ {
		out, err := p.Eval(in)
		if err != nil || out[0] != in.Cols[0] || out[1] != out[2] || &out[3].Text(0)[0] != &in.Cols[1].Data[1] || out[4].Ints[0] != at {
			t.Errorf("got %v, %v", out, err)
		}
	}
}

func TestString(t *testing.T) {
	b := withColumns(t, "a BIGINT, s TEXT, j JSON, l TEXT[], t TIMESTAMP")
	for _, text := range []string{
		"(a + 1) * (-(a))", "(a > 1) AND (NOT (s IS NULL)) AND (s LIKE 'it''s!%' ESCAPE '!')", "a IN (1, 2, 3)",
		"CASE WHEN a = 1 THEN l[a] ELSE lower(s) END", "TRY_CAST(s AS DECIMAL(18,2))", "l[1:a] || ['x']", "[s, NULL]",
		"(t + INTERVAL '1 day') < TIMESTAMP '2024-01-01T00:00:00Z'", "a IS DISTINCT FROM 1",
	} {
		if got := b.must(t, text).String(); got != text {
			t.Errorf("got %s, want %s", got, text)
		}
	}
}

func TestTrees(t *testing.T) {
	b := withColumns(t, "a BIGINT, b BIGINT")
	e := b.must(t, "a BETWEEN 1 AND 2 + 3 AND (true AND a + b > 0)")
	parts := Conjuncts(e)
	if len(parts) != 3 || !Equal(And(parts...), e) || CanFail(parts[0]) || !CanFail(parts[2]) || Conjuncts(And()) != nil {
		t.Errorf("the conjuncts of %s are %v", e, parts)
	}
	swapped := Rewrite(e, func(e *Expr) *Expr {
		if e.Op == OpColumn {
			return Column(1-e.ID, "", e.Type)
		}
		return nil
	})
	columns := 0
	Walk(swapped, func(e *Expr) { columns += int(bit(e.Op == OpColumn)) })
	if columns != 4 || Equal(swapped, e) || !Equal(swapped, b.must(t, "b >= 1 AND b <= 5 AND b + a > 0")) {
		t.Errorf("rewritten as %s", swapped)
	}
}

func TestErrorsPointAtArguments(t *testing.T) {
	b := withColumns(t, "a BIGINT, s TEXT")
	for text, want := range map[string]int{
		"substring(s, s)": 1, "regexp_matches(s, '(')": 1, "a BETWEEN 1 AND 'x'": 2, "a IN (1, 2, 'x')": 3,
		"CASE WHEN a > 0 THEN a WHEN a < 0 THEN s END": 3, "CASE WHEN a THEN 1 END": 0, "date_trunc(s, now())": 0, "date_part('year', a)": 1,
	} {
		_, err := b.parse(text)
		if arg, ok := errors.AsType[*ArgError](err); !ok || arg.Index != want {
			t.Errorf("%s: %#v, want argument %d", text, err, want)
		}
	}
	if _, err := b.parse("nonesuch(a)"); !errors.Is(err, ErrUnknown) {
		t.Errorf("got %v", err)
	}
}

func TestEventTime(t *testing.T) {
	const want = 1_700_000_000_500_000
	for typ, values := range map[string][]any{
		"BIGINT":        {int64(want / 1000), int64(want), int64(want*1000 + 999)},
		"DOUBLE":        {want / 1e6, want / 1e3},
		"DECIMAL(18,1)": {int64(want / 1e5), int64(want / 100), int64(want * 10)},
		"TEXT":          {"2023-11-14T22:13:20.5Z"},
	} {
		for _, value := range values {
			b := withColumns(t, "t "+typ)
			e, err := EventTime(Env{}, b.must(t, "t"), nil)
			if err != nil {
				t.Fatal(err)
			}
			out, err := Compile([]*Expr{e}, b.layout()).Eval(b.batchOf([]any{nil}, []any{value}))
			if err != nil || !out[0].IsNull(0) || out[0].Ints[1] != want {
				t.Errorf("%v as %s: %v, %v", value, typ, out, err)
			}
		}
	}
	b, unit := withColumns(t, "t BIGINT"), new(atomic.Int64)
	e, _ := EventTime(Env{}, b.must(t, "t"), unit)
	out, err := Compile([]*Expr{e}, b.layout()).Eval(b.batchOf([]any{int64(want / 1000)}, []any{int64(5)}))
	if err != nil || unit.Load() != 1000 || out[0].Ints[1] != 5000 {
		t.Errorf("a column must keep one unit: %v, %v", out, err)
	}
}

func BenchmarkEval(b *testing.B) {
	columns, r := withColumns(b, "a BIGINT, x DOUBLE, s TEXT, t TIMESTAMP, j JSON"), rand.New(rand.NewPCG(5, 6))
	rows := make([][]any, batch.Size)
	for i := range rows {
		url := fmt.Sprintf("https://example.com/%x/%x/item.htm?query=1&channel_id=%d", r.Uint32(), r.Uint32(), r.IntN(1e4))
		rows[i] = []any{r.Int64N(1e6), r.Float64(), url, 1_700_000_000_000_000 + int64(i)*1e5, `{"user": {"id": 12, "name": "ann"}, "n": 3}`}
	}
	in := columns.batchOf(rows...)
	for _, text := range []string{
		"0.908 * a", "a % 123 = 0", "a > 500000 AND x < 0.5", "CASE WHEN a < 300000 THEN 'low' WHEN a < 600000 THEN 'mid' ELSE 'high' END",
		"hour(t)", "date_trunc('minute', t)", "strftime(t, '%Y-%m-%d')", "lower(s)", "s LIKE '%id=7%'", "split_part(s, '/', 4)",
		"regexp_extract(s, '(&|^)channel_id=([^&]*)', 2)", "(j).n > 2",
	} {
		b.Run(text, func(b *testing.B) {
			p := Compile([]*Expr{columns.must(b, text)}, columns.layout())
			for b.Loop() {
				if _, err := p.Eval(in); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*in.Len), "ns/row")
		})
	}
	b.Run("filter", func(b *testing.B) {
		f := CompileFilter(columns.must(b, "a > 500000 AND x < 0.5"), columns.layout())
		for b.Loop() {
			if _, err := f.Select(in); err != nil {
				b.Fatal(err)
			}
		}
		b.ReportMetric(float64(b.Elapsed())/float64(b.N*in.Len), "ns/row")
	})
	b.Run("one row", func(b *testing.B) {
		p, one := Compile([]*Expr{columns.must(b, "a * 2 + 1")}, columns.layout()), columns.batchOf(rows[0])
		for b.Loop() {
			if _, err := p.Eval(one); err != nil {
				b.Fatal(err)
			}
		}
	})
}
