package expr

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/riffledb/riffle/internal/batch"
)

func forEachOverload(visit func(name string, o overload, params []param)) {
	for _, fam := range families() {
		for _, f := range fam.functions() {
			name, _, _ := strings.Cut(f.names, ",")
			for _, o := range f.overloads {
				for n := range 7 {
					unpaired := name == "case" && n%2 == 0 || name == "json_object" && n%2 == 1
					if params := o.params(n); params != nil && !unpaired {
						visit(name, o, params)
					}
				}
			}
		}
	}
}

// Every column of an empty file has the type NULL.
func TestEverythingTakesNulls(t *testing.T) {
	forEachOverload(func(name string, _ overload, params []param) {
		args := make([]*Expr, len(params))
		for i := range args {
			args[i] = Column(0, "x", batch.Null.Type())
		}
		e, err := Bind(Env{}, name, args...)
		if err != nil || !all(e.Args, isConst) {
			t.Errorf("%s of %d NULLs: %v, %v", name, len(args), e, err)
		}
	})
	b := &binder{columns: []batch.Field{{Name: "x"}}}
	for _, text := range []string{"year(x + x)", "upper(x[1])", "x * 2 + INTERVAL 1 DAY", "(x).a > 5", "x <<= '10.0.0.0/8'", "x IN (1, 2, 3)"} {
		if e := b.must(t, text); !e.isNull() {
			t.Errorf("%s is %s", text, e)
		}
	}
}

func awkwardValues(t batch.Type) []any {
	switch t.Kind {
	case batch.Bool:
		return []any{int64(0), int64(1)}
	case batch.Int, batch.Decimal:
		return []any{int64(0), int64(1), int64(-1), int64(2), int64(12), int64(-70), int64(math.MaxInt64), int64(math.MinInt64)}
	case batch.Float:
		return []any{0.0, 1.0, -2.5, 1e300, math.NaN(), math.Inf(-1)}
	case batch.Timestamp:
		return []any{int64(0), int64(-1), int64(1_710_054_000_000_000), -30_000 * batch.Day}
	case batch.Date:
		return []any{int64(0), int64(19_792), int64(-maxDays), int64(maxDays)}
	case batch.Time:
		return []any{int64(0), batch.Day - 1}
	case batch.Text, batch.Bytes:
		return []any{"", "a", "héllo, wörld", "%", "%s %5d", "{}{:>3}", "(a|)*", "$.a[0]", "\xff\xc3", "UTC", `\1`}
	case batch.JSON:
		return []any{"null", "1", `"a\n"`, "[]", `[1, "x", null]`, `{"a": [{}], "": 2}`}
	case batch.Inet:
		return []any{"\x04\x0a\x00\x00\x01\x08", "\x06" + strings.Repeat("\xff", 16) + "\x80"}
	case batch.Interval:
		return []any{batch.Period{}, batch.Period{Months: 1}, batch.Period{Days: -40, Micros: -1}, batch.Period{Months: 3e6}, batch.Period{Micros: 9e18}}
	}
	elems := awkwardValues(*t.Elem)
	return []any{[]any{}, []any{nil}, elems, []any{elems[1], nil, elems[0], elems[1]}}
}

// Each overload meets awkward values. It must not panic, must fail only if
// CanFail says so, and must give a batch what it gives each row alone.
func TestAwkwardValues(t *testing.T) {
	zone, err := time.LoadLocation("America/New_York")
	if err != nil {
		t.Fatal(err)
	}
	random := rand.New(rand.NewPCG(1, 2))
	generics := []batch.Type{batch.Int.Type(), batch.Text.Type(), batch.Float.Type(), batch.Bool.Type(),
		batch.JSON.Type(), batch.Interval.Type(), batch.ArrayOf(batch.Text.Type())}
	forEachOverload(func(name string, _ overload, params []param) {
		for round, generic := range generics {
			if round > 0 && !slices.ContainsFunc(params, func(p param) bool { return p == "ANY" || p == "T" || p == "T[]" }) {
				break
			}
			b, args := new(binder), make([]*Expr, len(params))
			for i, p := range params {
				typ := p.concrete(generic)
				switch p {
				case "ANY":
					typ = generic
				case "DECIMAL":
					typ = batch.DecimalOf(2 + i)
				}
				b.columns, args[i] = append(b.columns, batch.Field{Type: typ}), Column(i, "x", typ)
			}
			if strings.HasPrefix(name, "date_") && name != "date_add" {
				args[0] = String(units()[random.IntN(len(units()))].name)
			}
			if e, err := Bind(Env{Zone: zone}, name, args...); err == nil {
				checkRows(t, b, e, random)
			}
		}
	})
}

func checkRows(t *testing.T, b *binder, e *Expr, random *rand.Rand) {
	p := Compile([]*Expr{e}, b.layout())
	var rows [][]any
	var want []string
	for range 40 {
		row := make([]any, len(b.columns))
		for i, c := range b.columns {
			values := append(awkwardValues(c.Type), nil)
			row[i] = values[random.IntN(len(values))]
		}
		out, err := p.Eval(b.batchOf(row))
		if err == nil {
			rows, want = append(rows, row), append(want, textOf(out[0], 0, nil))
		} else if !CanFail(e) {
			t.Errorf("%s claims that it cannot fail: %v", e, err)
		}
	}
	out, err := p.Eval(b.batchOf(rows...))
	if err != nil || out[0].Len() != len(rows) {
		t.Fatalf("%s fails only in a batch: %v", e, err)
	}
	kept := batch.NewVector(e.Type)
	kept.AppendRange(out[0], 0, len(rows))
	for i, row := range rows {
		if got := textOf(kept, i, nil); got != want[i] {
			t.Errorf("%s of %v is %s in a batch and %s alone", e, row, got, want[i])
		}
	}
}

const referenceMark = "<!-- The rest is written by: go test ./internal/expr -run TestReferencePage -rewrite -->\n"

func TestReferencePage(t *testing.T) {
	const path = "../../docs/functions.md"
	page, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	want, _, _ := strings.Cut(string(page), referenceMark)
	want += referenceMark
	category, code := "", func(s string) string { return "`" + s + "`" }
	for _, f := range Functions() {
		if f.Category != category {
			category = f.Category
			want += "\n## " + category + "\n\n| Usage | Result | Other names |\n|---|---|---|\n"
		}
		cell := strings.NewReplacer("|", `\|`).Replace
		prose := strings.NewReplacer("*", `\*`, "<", `\<`, "_ ", `\_ `, "$", `\$`).Replace
		want += fmt.Sprintf("| %s | %s | %s |\n", cell(code(f.Usage)), cell(prose(f.Doc)), cell(join(f.Aliases, ", ", code)))
	}
	if *rewrite {
		writeFile(t, path, want)
	} else if string(page) != want {
		t.Errorf("%s is out of date; run this test with -rewrite", path)
	}
}
