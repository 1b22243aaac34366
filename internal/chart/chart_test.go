package chart

import (
	"fmt"
	"math"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/engine"
	"github.com/riffledb/riffle/internal/plan"
)

// fieldsOf reads names, each of a DOUBLE unless it ends in @ (TIMESTAMP), $ (TEXT) or # (BIGINT).
func fieldsOf(names string) (fields []batch.Field) {
	for name := range strings.FieldsSeq(names) {
		kind, marked := map[byte]batch.Kind{'@': batch.Timestamp, '$': batch.Text, '#': batch.Int}[name[len(name)-1]]
		if !marked {
			kind = batch.Float
		}
		fields = append(fields, batch.Field{Name: strings.TrimRight(name, "@$#"), Type: kind.Type()})
	}
	return fields
}

func TestChoose(t *testing.T) {
	for names, want := range map[string]string{
		"":                                       "<nil>",
		"n":                                      "<nil>",
		"a$ t@":                                  "<nil>",
		"city$ n":                                "&{bars -1 [0] [{1 -1 -1}]}",
		"port# n#":                               "&{bars -1 [0] [{1 -1 -1}]}",
		"x# y":                                   "&{lines 0 [] [{1 -1 -1}]}",
		"diff# t@ a b revision#":                 "&{lines 1 [] [{2 -1 -1} {3 -1 -1}]}",
		"window_start# window_end# k$ n":         "&{lines 1 [2] [{3 -1 -1}]}",
		"t@ n lower_bound(n) upper_bound(n) m":   "&{lines 0 [] [{1 2 3} {4 -1 -1}]}",
		"window_end@ item# count# lower# upper#": "&{bars 0 [1] [{2 3 4}]}",
		"itemset$ count# support":                "&{itemsets -1 [0] [{1 -1 -1}]}",
		"k$ low high count#":                     "&{histogram -1 [0 1 2] [{3 -1 -1}]}",
		"window_end# port# item$ count#":         "&{bars 0 [1 2] [{3 -1 -1}]}",
		"low high count#":                        "&{histogram -1 [0 1] [{2 -1 -1}]}",
		"cluster# center$ count# radius":         "&{clusters -1 [0 1] [{2 -1 -1} {3 -1 -1}]}",
		"antecedent$ consequent$ support confidence lift": "&{rules -1 [0 1] [{3 -1 -1} {4 -1 -1} {2 -1 -1}]}",
	} {
		if got := fmt.Sprint(Choose(fieldsOf(names))); got != want {
			t.Errorf("%s gives %s, want %s", names, got, want)
		}
	}
}

func draw(t *testing.T, r engine.Result, page Page, refreshes ...[][]any) string {
	t.Helper()
	r.Zone = time.UTC
	d := NewData(r)
	for _, rows := range refreshes {
		if err := d.Add(batch.Of(batch.Types(r.Fields), rows)); err != nil {
			t.Fatal(err)
		}
		d.Refresh()
	}
	return d.Text(page)
}

func TestText(t *testing.T) {
	page, one := Page{Width: 20, Height: 6}, int64(1)
	for _, c := range []struct {
		result    engine.Result
		refreshes [][][]any
		want      string
	}{
		{engine.Result{Fields: fieldsOf("k$ n")}, [][][]any{{{"a", 8.0}, {"\x1b", -2.0}, {nil, nil}}},
			"n\na     ███████▏ 8\n\\x1b █ -2\nNULL   NULL\n"},
		{engine.Result{Fields: fieldsOf("k$ low high count")}, [][][]any{{{"a", 1.0, 2.0, 4.0}}},
			"count\na 1 to 2 ████████ 4\n"},
		{engine.Result{Fields: fieldsOf("k$ n"), Redraw: true}, [][][]any{{{"old", 1.0}}, {{"a", 2.0}, {"b", 1.0}}},
			"n\na ███████████████ 2\nb ███████▌ 1\n"},
		{engine.Result{Fields: fieldsOf("diff# k$ n"), Mode: plan.Changes}, [][][]any{{{one, "a", 1.0}}, {{-one, "a", 1.0}, {one, "a", 2.0}}},
			"n\na ███████████████ 2\n"},
		{engine.Result{Fields: fieldsOf("x y"), Mode: plan.Snapshots, Live: true}, [][][]any{{{0.0, 9.0}}, {{1.0, 2.0}}, {{0.0, 2.0}}},
			"y\n        2 ┤\n          │⠤⠤⠤⠤⠤⠤⠤⠤⠤\n        2 ┤\n          0        1\n"},
	} {
		if got := draw(t, c.result, page, c.refreshes...); got != c.want {
			t.Errorf("got\n%s\nwant\n%s", got, c.want)
		}
	}
}

func TestAnyNumbersFitThePage(t *testing.T) {
	random, escapes := rand.New(rand.NewPCG(1, 2)), regexp.MustCompile("\x1b\\[\\d*m")
	numbers := []any{nil, 0.0, 1.0, -7.5, 99999999.0, -123456789.0, 5e-324, -1.5e-7, math.MaxFloat64, -math.MaxFloat64, math.NaN(), math.Inf(1)}
	for range 2000 {
		fields := fieldsOf([]string{"k$ n lower upper", "window_end k$ n lower upper m", "x y"}[random.IntN(3)])
		rows := make([][]any, random.IntN(30))
		for i := range rows {
			for _, f := range fields {
				value := numbers[random.IntN(len(numbers))]
				if f.Type.Kind == batch.Text {
					value = strings.Repeat("語", random.IntN(20))
				}
				rows[i] = append(rows[i], value)
			}
		}
		page := Page{20 + random.IntN(100), 6 + random.IntN(30), random.IntN(2) == 0}
		text := draw(t, engine.Result{Fields: fields}, page, rows)
		for line := range strings.Lines(escapes.ReplaceAllString(text, "")) {
			if width(line) > page.Width || strings.Count(text, "\n") > page.Height || !page.Color && escapes.MatchString(text) {
				t.Fatalf("%v does not fit %+v:\n%s", rows, page, text)
			}
		}
	}
}
