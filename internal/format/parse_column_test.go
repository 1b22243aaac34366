package format

import (
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/riffledb/riffle/internal/batch"
)

// textColumn returns the texts, after enough other data for wide loads to reach back into.
func textColumn(texts ...string) *batch.Vector {
	v := batch.NewVector(batch.Text.Type())
	v.Data = []byte("1234567890123456")
	for _, s := range texts {
		v.AppendValue(s)
	}
	return v
}

// reparsed returns the JSON of s as a value of typ, or "bad". It converts s twice,
// since the second time may take a quicker path.
func reparsed(t testing.TB, typ batch.Type, s string, p Parsing) string {
	dst := batch.NewVector(typ)
	p.Lenient = true
	bad := ParseColumn(dst, textColumn(s, s), p)
	first, second := string(AppendJSON(nil, dst, 0, p.Zone)), string(AppendJSON(nil, dst, 1, p.Zone))
	if first != second || bad > 0 {
		t.Fatalf("%q as %s is first %s, then %s", s, typ, first, second)
	}
	if bad == 0 {
		return "bad"
	}
	return strings.Trim(first, `"`)
}

func zoneNamed(t testing.TB, name string) *time.Location {
	zone, err := time.LoadLocation(name)
	if err != nil {
		t.Fatal(err)
	}
	return zone
}

func TestParseColumnSpellings(t *testing.T) {
	point := batch.RowOf(batch.Field{Name: "x", Type: batch.Int.Type()}, batch.Field{Name: "tags", Type: batch.ArrayOf(batch.Text.Type())})
	const noon = "2015-09-12T12:00:00Z"
	for _, c := range []struct {
		typ   batch.Type
		p     Parsing
		cases map[string]string
	}{
		{typ: batch.Int.Type(), cases: map[string]string{
			" 42\t": "42", "+7": "7", "-0": "0", "0000000000000000000000012": "12", "-9223372036854775808": "-9223372036854775808",
			"9223372036854775808": "bad", "18446744073709551617": "bad", "": "bad", "-": "bad", "1.5": "bad", "1 2": "bad", "1:": "bad",
		}},
		{typ: batch.Int.Type(), p: Parsing{Lossy: true}, cases: map[string]string{"1.5": "2", "-2.5": "-3", "1e3": "1000", "1e19": "bad"}},
		{typ: batch.Float.Type(), cases: map[string]string{
			"3": "3.0", ".5": "0.5", "5.": "5.0", "-0": "-0.0", "1e15": "1000000000000000.0", "1E16": "1e+16", "0.00001": "1e-05",
			"NaN": "nan", "-Infinity": "-inf", "1e999": "bad", ".": "bad", "1.2.3": "bad", "0x1p2": "bad", "1_0": "bad",
		}},
		{typ: batch.DecimalOf(2), cases: map[string]string{
			"1.005": "1.01", "-1.005": "-1.01", "1.00499": "1.00", "-.05": "-0.05", "12e-1": "1.20", "0e99": "0.00", "5e-3": "0.01",
			"9999999999999999.99": "9999999999999999.99", "9999999999999999.995": "bad", "1e": "bad", "e1": "bad",
		}},
		{typ: batch.Bool.Type(), cases: map[string]string{"TRUE": "true", " n ": "false", "1": "true", "2": "bad", "falsey": "bad"}},
		{typ: batch.Timestamp.Type(), cases: map[string]string{
			"2015-09-12T14:00:00+02": noon, "2015-09-12 14:00+0200": noon, "2015/09/12 09:30:00 -02:30": noon, "2015-9-12 12:00 UTC": noon,
			"2015-09-12": "2015-09-12T00:00:00Z", "2015-09-12 24:00:00": "2015-09-13T00:00:00Z", "0001-01-01": "0001-01-01T00:00:00Z",
			"9999-12-31T23:59:59.9999999Z": "9999-12-31T23:59:59.999999Z", "1969-12-31 23:59:59,50": "1969-12-31T23:59:59.5Z",
			"2015-02-29": "bad", "2015-04-31": "bad", "2015-13-01": "bad", "2015-09/12": "bad", "2015-09-12 24:00:01": "bad",
			"2015-09-12 12:60:00": "bad", "2015-09-12 12:00:00.": "bad", "2015-09-12 12:00:00+2": "bad", "2015-09-12 12": "bad",
		}},
		{typ: batch.Timestamp.Type(), p: Parsing{Zone: zoneNamed(t, "Europe/Berlin")}, cases: map[string]string{
			"2024-07-01 12:00:00": "2024-07-01T12:00:00+02:00", "2024-01-01T12:00:00Z": "2024-01-01T13:00:00+01:00",
			"2024-03-31 02:30:00": "2024-03-31T03:30:00+02:00", "2024-10-27 02:30:00": "2024-10-27T02:30:00+01:00",
		}},
		{typ: batch.Timestamp.Type(), p: Parsing{TimeFormat: "%d/%b/%Y:%H:%M:%S %z"}, cases: map[string]string{
			"12/Sep/2015:14:00:00 +0200": noon, noon: "bad",
		}},
		{typ: batch.Date.Type(), p: Parsing{TimeFormat: "%d.%m.%Y", Zone: zoneNamed(t, "Asia/Tokyo")}, cases: map[string]string{
			"29.02.2024": "2024-02-29", "30.02.2024": "bad", "31.04.2024": "bad", "01.05.2031": "2031-05-01",
		}},
		{typ: batch.Date.Type(), cases: map[string]string{"2016/2/29": "2016-02-29", "1900-02-29": "bad", noon: "bad"}},
		{typ: batch.Date.Type(), p: Parsing{Lossy: true}, cases: map[string]string{"2020-01-02 23:00:00-05": "2020-01-02"}},
		{typ: batch.Time.Type(), cases: map[string]string{"1:02": "01:02:00", "23:59:59.25": "23:59:59.25", "25:00": "bad", noon: "bad"}},
		{typ: batch.Interval.Type(), cases: map[string]string{
			"1 hour 30 minutes": "01:30:00", "5s": "00:00:05", "1h30m": "01:30:00", "101:02:03.5": "101:02:03.5", "-1 Day -5s": "-1 day -00:00:05",
			"1.5 months": "1 month 15 days", "1.5 days": "1 day 12:00:00", "14 mons, 2 weeks ago": "-1 year -2 months -14 days", "0s": "00:00:00",
			"P1Y2M3DT4H5M6.5S": "1 year 2 months 3 days 04:05:06.5", "-PT1M": "-00:01:00", ".5 ms": "00:00:00.0005",
			"10": "bad", "": "bad", "P": "bad", "hour": "bad", "1 fortnight": "bad", "999999999 years": "bad",
		}},
		{typ: batch.Inet.Type(), cases: map[string]string{
			"10.0.0.1/32": "10.0.0.1", "10.0.0.1/8": "10.0.0.1/8", "2001:DB8:0::1": "2001:db8::1", "10.0.0.256": "bad", "::1/129": "bad", "fe80::1%a": "bad",
		}},
		{typ: batch.Bytes.Type(), cases: map[string]string{` a\x00\xff`: ` a\\x00\\xFF`, `\x0`: "bad", `\n00`: "bad"}},
		{typ: batch.JSON.Type(), cases: map[string]string{" {\"a\":\n1} ": `{"a":1}`, "{": "bad", "1 2": "bad", "": "bad"}},
		{typ: batch.ArrayOf(batch.Int.Type()), cases: map[string]string{`[1, "2", null]`: "[1,2,null]", "[]": "[]", "null": "null", "[1,]": "bad", `["a"]`: "bad", "1": "bad"}},
		{typ: batch.ArrayOf(batch.Text.Type()), cases: map[string]string{`[ "\u00e9", 1, {"a": 1}]`: `["é","1","{\"a\": 1}"]`}},
		{typ: point, cases: map[string]string{
			`{"tags":["a"],"other":[1],"X":2}`: `{"x":2,"tags":["a"]}`, `{"x":1,"X":2}`: `{"x":1,"tags":null}`, "[1]": "bad",
		}},
	} {
		for s, want := range c.cases {
			if got := reparsed(t, c.typ, s, c.p); got != want {
				t.Errorf("%q as %s is %s, want %s", s, c.typ, got, want)
			}
		}
	}
}

func TestParseColumnBadRowsAndNulls(t *testing.T) {
	text := batch.VectorOf(batch.Text.Type(), "1", nil, "x", "4", "y")
	dst := batch.NewVector(batch.Int.Type())
	if bad := ParseColumn(dst, text, Parsing{}); bad != 2 {
		t.Errorf("the first bad row is %d, want 2", bad)
	}
	bad := ParseColumn(dst, text, Parsing{Lenient: true})
	if got := fmt.Sprint(bad, dst.Ints[0], dst.Ints[3], dst.Nulls); got != "2 1 4 [false true true false true]" || text.IsNull(2) {
		t.Errorf("lenient conversion gave %s", got)
	}
	view := batch.NewVector(batch.Text.Type())
	if ParseColumn(view, text, Parsing{}) != -1 || !view.IsNull(1) || &view.Text(4)[0] != &text.Text(4)[0] {
		t.Error("TEXT is not a view of the text")
	}
}

// checkNumberText compares the conversions of s with those of the standard library.
func checkNumberText(t testing.TB, s string) {
	trimmed, want := strings.TrimSpace(s), "bad"
	if x, err := strconv.ParseInt(trimmed, 10, 64); err == nil {
		want = strconv.FormatInt(x, 10)
	}
	if got := reparsed(t, batch.Int.Type(), s, Parsing{}); got != want {
		t.Fatalf("%q as BIGINT is %s, want %s", s, got, want)
	}
	floats := batch.NewVector(batch.Float.Type())
	x, err := strconv.ParseFloat(trimmed, 64)
	ok := ParseColumn(floats, textColumn(s), Parsing{}) < 0
	if ok != (err == nil && !strings.ContainsAny(s, "_xX")) || ok && math.Float64bits(x) != math.Float64bits(floats.Floats[0]) {
		t.Fatalf("%q as DOUBLE is %v, %v; want %v, %v", s, floats.Floats[0], ok, x, err)
	}
	if decimalPattern.MatchString(trimmed) {
		exact, _ := new(big.Rat).SetString(trimmed)
		if want = exact.FloatString(3); want == "-0.000" {
			want = want[1:]
		} else if len(strings.TrimPrefix(want, "-")) > batch.MaxDigits+1 {
			want = "bad"
		}
		if got := reparsed(t, batch.DecimalOf(3), s, Parsing{}); got != want {
			t.Fatalf("%q as DECIMAL is %s, want %s", s, got, want)
		}
	}
}

var decimalPattern = regexp.MustCompile(`^[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d\d?)?$`)

func TestParseColumnNumbers(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for range 30000 {
		s := make([]byte, r.IntN(22))
		for i := range s {
			s[i] = '0' + byte(r.IntN(10))
		}
		for n := r.IntN(3); n > 0 && len(s) > 0; n-- {
			s[r.IntN(len(s))] = "....e-/: \xb5"[r.IntN(10)]
		}
		checkNumberText(t, "-"[:r.IntN(2)]+string(s))
	}
}

func TestCivilDays(t *testing.T) {
	for year := range 2500 {
		for month := range time.Month(14) {
			for _, day := range []int{0, 1, 28, 29, 30, 31, 32} {
				want := time.Date(year, month, day, 0, 0, 0, 0, time.UTC)
				days, ok := civilDays(int64(year), int64(month), int64(day))
				if ok != (want.Day() == day && want.Month() == month) || ok && days*batch.Day != want.UnixMicro() {
					t.Fatalf("%d-%d-%d is day %d, %v", year, month, day, days, ok)
				}
			}
		}
	}
}

func TestParseColumnTimestamps(t *testing.T) {
	r := rand.New(rand.NewPCG(2, 2))
	for _, name := range []string{"UTC", "America/New_York", "Australia/Lord_Howe"} {
		zone := zoneNamed(t, name)
		for _, layout := range []string{time.RFC3339Nano, "2006/01/02 15:04:05.000000", "2006-01-02 15:04:05.999999 -0700"} {
			var times []time.Time
			var texts []string
			for at := time.Date(2039, 1, 1, 0, 0, 0, 0, zone); at.Year() < 2042; at = at.Add(time.Duration(r.Int64N(8*batch.Hour)) * time.Microsecond) {
				times, texts = append(times, at), append(texts, at.Format(layout))
			}
			dst := batch.NewVector(batch.Timestamp.Type())
			if bad := ParseColumn(dst, textColumn(texts...), Parsing{Zone: zone}); bad >= 0 {
				t.Fatalf("%q does not convert", texts[bad])
			}
			for i, micros := range dst.Ints {
				got := time.UnixMicro(micros).In(zone)
				if got.Format(layout) != texts[i] || got.Before(times[i]) {
					t.Fatalf("%q in %s is %s", texts[i], name, got)
				}
				if text := string(AppendText(nil, dst, i, zone)); text != got.Format(time.RFC3339Nano) {
					t.Fatalf("%s is shown as %s", got, text)
				}
			}
		}
	}
}

// FuzzParseColumn checks that what converts is shown as text that converts to the same.
func FuzzParseColumn(f *testing.F) {
	for _, s := range []string{"-12.5e1", "2015-09-12T01:02:03.5+02:00", "P1DT2H", "1 day 01:02", "::1/64", `[{"a":[1]}]`, `\x41`} {
		f.Add(s)
	}
	f.Fuzz(func(t *testing.T, s string) {
		checkNumberText(t, s)
		for _, field := range fieldsOfEveryType() {
			reparsed(t, field.Type, s, Parsing{Lossy: true})
			v := batch.NewVector(field.Type)
			if ParseColumn(v, textColumn(s), Parsing{}) < 0 && field.Type.Kind != batch.Timestamp && field.Type.Kind.Layout() < batch.InElem {
				checkReadsBack(t, v, 0, nil)
			}
		}
	})
}

func BenchmarkParseColumn(b *testing.B) {
	r := rand.New(rand.NewPCG(3, 3))
	at := time.Date(2025, 1, 1, 0, 0, 0, 0, time.UTC)
	for _, c := range []struct {
		kind batch.Kind
		text func() string
	}{
		{batch.Int, func() string { return strconv.Itoa(r.IntN(1e8) >> r.IntN(20)) }},
		{batch.Float, func() string { return strconv.FormatFloat(r.Float64()*2000, 'f', 2, 64) }},
		{batch.Timestamp, func() string { return at.Add(time.Duration(r.Int64N(1e13))).Format("2006-01-02T15:04:05.000Z") }},
		{batch.Date, func() string { return at.AddDate(0, 0, r.IntN(1000)).Format(time.DateOnly) }},
	} {
		text, dst := textColumn(), batch.NewVector(c.kind.Type())
		for range 8 * batch.Size {
			text.AppendValue(c.text())
		}
		b.Run(c.kind.String(), func(b *testing.B) {
			for b.Loop() {
				ParseColumn(dst, text, Parsing{})
			}
			reportPerRow(b, text.Len())
		})
	}
}

func reportPerRow(b *testing.B, rows int) {
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*rows), "ns/row")
}

// Several whole numbers are converted at once, so each spelling is tried at each place among others.
func TestRunsOfWholeNumbers(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 9))
	odd := []string{"", "-", "--1", "1-", "-0", "007", "x", "1:", "/1", "12\xb3", "99999999", "-9999999", "-99999999", "100000000", "-9223372036854775808"}
	for range 3000 {
		texts := make([]string, r.IntN(14))
		for i := range texts {
			if texts[i] = strconv.Itoa(r.IntN(1<<r.IntN(24)) * (1 - 2*r.IntN(2))); r.IntN(10) == 0 {
				texts[i] = odd[r.IntN(len(odd))]
			}
		}
		got := batch.NewVector(batch.Int.Type())
		ParseColumn(got, textColumn(texts...), Parsing{Lenient: true})
		for i, text := range texts {
			if want, err := strconv.ParseInt(text, 10, 64); got.IsNull(i) != (err != nil) || err == nil && got.Ints[i] != want {
				t.Fatalf("%q among %q gives %v", text, texts, got.Value(i))
			}
		}
	}
}
