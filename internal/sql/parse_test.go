package sql

import (
	"errors"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
)

type example struct{ input, want string }

func examples(t testing.TB, name string) []example {
	t.Helper()
	data, err := os.ReadFile("testdata/" + name + ".txt")
	if err != nil {
		t.Fatal(err)
	}
	var all []example
	for line := range strings.Lines(string(data)) {
		if strings.HasPrefix(line, "#") {
			continue
		}
		input, want, ok := strings.Cut(strings.TrimRight(line, "\r\n"), " ==> ")
		if !ok {
			want = input
		}
		all = append(all, example{input, want})
	}
	return all
}

func validExamples(t testing.TB) []example {
	all := examples(t, "statements")
	for _, e := range examples(t, "expressions") {
		all = append(all, example{"SELECT " + e.input, "SELECT " + e.want})
	}
	return all
}

func parseSelect(t *testing.T, text string) *Select {
	t.Helper()
	script, err := Parse(text)
	if err != nil {
		t.Fatalf("%.80s: %v", text, err)
	}
	return script[0].(*Query).Body.(*Select)
}

func TestExamples(t *testing.T) {
	for _, e := range validExamples(t) {
		script, err := Parse(e.input)
		if err != nil || len(script) != 1 {
			t.Errorf("%s: %d statements, %v", e.input, len(script), err)
		} else if got := Format(script[0]); got != e.want {
			t.Errorf("%s\n got %s\nwant %s", e.input, got, e.want)
		}
		checkParse(t, e.input)
	}
}

func TestErrors(t *testing.T) {
	for _, e := range examples(t, "errors") {
		text := strings.NewReplacer("«", "", "»", "").Replace(e.input)
		_, err := Parse(text)
		fault, ok := errors.AsType[*Error](err)
		if !ok {
			t.Errorf("%s: got %v", text, err)
			continue
		}
		marked := text[:fault.Pos] + "«" + text[fault.Pos:fault.End] + "»" + text[fault.End:]
		if marked != e.input || !strings.Contains(err.Error(), e.want) {
			t.Errorf("got %s ==> %v\nwant %s ==> %s", marked, err, e.input, e.want)
		}
	}
}

func TestScript(t *testing.T) {
	text := ";SELECT ?, ';' -- one; \n;; /* two; */ SELECT ?;\n"
	script, err := Parse(text)
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, s := range script {
		got = append(got, text[s.Range().Pos:s.Range().End], Format(s))
	}
	if want := []string{"SELECT ?, ';'", "SELECT $1, ';'", "SELECT ?", "SELECT $1"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	if script, err := Parse(" -- nothing"); script != nil || err != nil {
		t.Errorf("an empty script gave %v, %v", script, err)
	}
}

func TestWalkAndSpans(t *testing.T) {
	const expr = "(a + 1) * f(b::INT, k => c ORDER BY d) FILTER (e IN (SELECT z)) OVER (PARTITION BY g ROWS 2 PRECEDING)"
	text := "SELECT " + expr + " AS x"
	item := parseSelect(t, text).Items[0]
	if item.Text != expr {
		t.Errorf("the item's text is %q", item.Text)
	}
	var got []string
	Walk(item.Expr, func(e Expr) bool {
		got = append(got, text[e.Range().Pos:e.Range().End])
		_, isCast := e.(*Cast)
		return !isCast
	})
	want := []string{expr, "a + 1", "a", "1", expr[10:], "b::INT", "c", "d", "e IN (SELECT z)", "e", "g", "2"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q\nwant %q", got, want)
	}
}

func TestLiteralKinds(t *testing.T) {
	var got []LiteralKind
	for _, item := range parseSelect(t, "SELECT NULL, TRUE, -1, 1., 1E3, '1'").Items {
		got = append(got, item.Expr.(*Literal).Kind)
	}
	if want := []LiteralKind{Null, Bool, Integer, Decimal, Float, String}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestLengths(t *testing.T) {
	for text, want := range map[string]Length{
		"ROW":              {Rows: 1},
		"1e6 ROWS":         {Rows: 1e6},
		"7 MICROSECONDS":   {Micros: 7},
		"1.1 MILLISECONDS": {Micros: 1100},
		"0.29 SECONDS":     {Micros: 290_000},
		"24 HOURS":         {Micros: 86400e6},
		"1.5 DAYS":         {Micros: 129600e6},
		"7 DAYS":           {Days: 7},
		"2 WEEK":           {Days: 14, Weeks: true},
		"0.5 WEEKS":        {Micros: 302400e6},
		"QUARTER":          {Months: 3},
		"1.5 YEARS":        {Months: 18},
	} {
		want.Span = Span{13, 13 + len(text)}
		if got := parseSelect(t, "FROM t [LAST "+text+"]").From.(*Table).Window.Size; *got != want {
			t.Errorf("%s: got %+v, want %+v", text, *got, want)
		}
	}
}

func TestParseType(t *testing.T) {
	got, err := ParseType("Decimal(18,2)[]")
	if want := (&Type{Span{0, 15}, "decimal", []int{18, 2}, 1}); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
	for _, text := range []string{"", "'", "text text", "decimal(1.5)", "text[", "text" + strings.Repeat("[]", 300)} {
		if _, err := ParseType(text); err == nil {
			t.Errorf("%q was accepted", text)
		}
	}
}

func TestLimits(t *testing.T) {
	for _, c := range []struct {
		start, open, middle, end string
		most                     int
	}{
		{"SELECT ", "(", "1", ")", maxNesting},
		{"SELECT ", "[", "1", "]", maxNesting},
		{"SELECT ", "f(", "1", ")", maxNesting},
		{"SELECT ", "NOT ", "a", "", maxNesting},
		{"SELECT ", "- ", "a", "", maxNesting},
		{"SELECT ", "CASE WHEN a THEN ", "1", " END", maxNesting},
		{"", "FROM (", "SELECT 1", ")", maxNesting},
		{"SELECT ", "", "1", " + 1", maxHeight},
		{"SELECT ", "", "a", "::INT", maxHeight},
		{"", "", "SELECT 1", " UNION SELECT 1", maxHeight},
		{"FROM ", "", "t", ", t", maxHeight},
		{"FROM ", "", "t", " JOIN t ON a", maxHeight},
		{"SELECT ", "(", "1", strings.Repeat(" + 1", maxHeight/10) + ")", 10},
	} {
		for _, n := range []int{c.most, c.most + 1} {
			_, err := Parse(c.start + strings.Repeat(c.open, n) + c.middle + strings.Repeat(c.end, n))
			if refused := err != nil && strings.Contains(err.Error(), "more than"); refused != (n > c.most) || !refused && err != nil {
				t.Errorf("%d of %q %.20q: %v", n, c.open, c.end, err)
			}
		}
	}
	// A wide tree is not a tall one.
	parseSelect(t, "SELECT a IN ("+strings.Repeat("1 + 1, ", 2*maxHeight)+")")
}
