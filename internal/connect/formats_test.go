package connect

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"testing/iotest"
)

const logLine = `1.2.3.4 - bob [01/Jan/1970:01:00:02 +0100] "GET /a?b=c HTTP/1.1" 200 7`

// Each of these is read alike as a file, through a pipe and as a push.
func TestFormats(t *testing.T) {
	const (
		objects = `a BIGINT, b TEXT: 1|x]"; 2|NULL`
		log     = "time TIMESTAMP, client TEXT, method TEXT, path TEXT, query TEXT, status BIGINT, bytes BIGINT, referer TEXT, user_agent TEXT: "
		table   = "k TEXT, x BIGINT, y BIGINT: a|1|2; b|3|4"
	)
	for _, c := range []struct {
		text string
		opts Options
		want string
	}{
		{`[{"a":1,"b":"x]\""},{"a":2}]`, nil, objects},
		{"\ufeff [\r\n  {\n    \"a\": 1,\n    \"b\": \"x]\\\"\"\n  },\n\n  {\"a\": 2}\n]\n", nil, objects},
		{"{\n \"a\": 1, \"b\": \"x]\\\"\"\n}\n{\n \"a\": 2\n}", nil, objects},
		{"{\"a\": 1,\n\"b\": \"x]\\\"\"}\n{\"a\": 2}", nil, objects},
		{`{"a":1,"b":"x]\""} {"a":2}`, Options{"format": "json"}, objects},
		{`a=1 b="x]\""` + "\n\nb= a=2\r\n", nil, objects},
		{"a=1 ok\n", Options{"format": "logfmt"}, "a BIGINT, ok BOOLEAN: 1|1"},
		{"1: x]\"\n2\n", Options{"pattern": `(?<a>\d+)(: (?<b>.*))?`}, objects},
		{"1 b\n", Options{"pattern": `(\d+) (.*)`}, "column0 BIGINT, column1 TEXT: 1|b"},
		{"007\r\n\n a,b", Options{"format": "lines"}, "line TEXT: 007; ;  a,b"},
		{logLine, nil, log + "2000000|1.2.3.4|GET|/a|b=c|200|7|NULL|NULL"},
		{logLine + ` "-" "a \"b\"" "more"` + "\n" + logLine + ` "r" "cut`, nil,
			log + `2000000|1.2.3.4|GET|/a|b=c|200|7|NULL|a \"b\"; 2000000|1.2.3.4|GET|/a|b=c|200|7|r|cut`},
		{`::1 - a b [01/Jan/1970:00:00:00 +0000] "\x16\x03" 400 -`, nil, log + `0|::1|NULL|\x16\x03|NULL|400|NULL|NULL|NULL`},
		{`1970-01-01T00:00:01+00:00 /a?b 0.250 502, 200 "007"`, Options{"log_format": `$time_iso8601 $request_uri ${request_time} $upstream_status "$http_x"`},
			"time TIMESTAMP, path TEXT, query TEXT, request_time DOUBLE, upstream_status TEXT, http_x TEXT: 1000000|/a|b|0.25|502, 200|007"},

		{`{"t":"13/01/1970-00:00:01","d":"02/01/1970","v":"1,038"}`, nil, "t TIMESTAMP, d DATE, v TEXT: 1036801000000|1|1,038"},
		{"t=13/01/1970-00:00:01 v=NA", nil, "t TIMESTAMP, v TEXT: 1036801000000|NA"},
		{"t\n1700000000.5\n1700000000500\n1700000000500000000\n2 Jan 1970", Options{"types": "t TIMESTAMP"},
			"t TIMESTAMP: 1700000000500000; 1700000000500000; 1700000000500000; 86400000000"},

		{"k,x,y\n,(kg),[m]\na,1,2\nb,3,4\n", nil, table},
		{"k,x,y\n,kg,m\na,1,2\nb,3,4\n", Options{"units": true}, table},
		{"k,x,y\na,1,2\nSubtotal,1,2\nb,3,4\nTotal,4,6\n", Options{"totals": "skip"}, table},
		{"k,x,y\na,1,2\nk,x,y\nb,3,4\nk,x,y", nil, table},
		{"\ufeff\"k\",x,y\r\na,1,2\r\n\ufeff\"k\",x,y\r\nb,3,4\r\n", nil, table},
		{"k,x\na,b\nk,x\n", nil, "k TEXT, x TEXT: a|b; k|x"},
		{"sep=,\nk,x\na,b\n", nil, "k TEXT, x TEXT: a|b"},
		{"\ufeffsep=;\r\n1,5;2\r\n", nil, "column0 DOUBLE, column1 BIGINT: 1.5|2"},
		{"k,x\na,unknown\nb,1\n", nil, "k TEXT, x TEXT: a|unknown; b|1"},
		{"k,x\ntotal,1\ntotal,2\n", nil, "k TEXT, x BIGINT: total|1; total|2"},
		{",in,\nk,x,y\na,1,2\n", Options{"header_rows": int64(2)}, "k TEXT, in_x BIGINT, in_y BIGINT: a|1|2"},
		{"Sales\nname,2023,2024\na,1,2\n", nil, "name TEXT, 2023 BIGINT, 2024 BIGINT: a|1|2"},
		{"a,1999,2001\nb,2003,2004\n", nil, "column0 TEXT, column1 BIGINT, column2 BIGINT: a|1999|2001; b|2003|2004"},
	} {
		body, err := scanWidening(OpenBody("push", strings.NewReader(c.text), c.opts, Env{}))
		if err != nil {
			t.Fatalf("%q: %v", c.text, err)
		}
		for _, got := range []*contents{mustScan(t, "in", c.text, c.opts), mustScan(t, "in.gz", c.text, c.opts), mustScan(t, "stdin", c.text, c.opts), body} {
			if got.String() != c.want || got.rejects != nil {
				t.Errorf("%q:\n got %s %v\nwant %s", c.text, got, got.rejects, c.want)
			}
		}
	}
}

func TestRefusalsNameTheOption(t *testing.T) {
	for _, c := range []struct {
		text string
		opts Options
		want string
	}{
		{"k,x,y\n,kg,m\na,1,2\nb,3,4\n", nil, "line 2 has words where the rows below have values; say units => true"},
		{"sep=;\nk;x\nname;degC\na;1\nb;3\n", nil, "line 3 has words"},
		{"x\nkm/h\n1\n3\n", nil, "units => true"},
		{"t,n,x\ns,1,°C\n1,2,3\n", nil, "units => true"},
		{"k,x\nstring,int\na,1\n", nil, "units => true"},
		{"sep=,\nk,x\na,1\nb\nc,2\n", nil, "line 4: expected 2 fields"},
		{`{"a":1}` + "\n" + `{"a": NaN}`, nil, "JSON has no NaN"},
		{"name,2023,,2024,\n,a,b,a,b\nk,1,2,3,4\n", nil, "header_rows => 2"},
		{"id,x\n1,2\n2,3\nTotal:,5\n", nil, "totals => 'skip'"},
		{"id,x\n" + strings.Repeat("1,2\n", 100_000) + "Total,5\n", nil, "totals => 'skip'"},
		{"name,2023\na,1\nb,2\nc,3\n", nil, "header => true"},
		{"id,1,2,3\na,5,3,8\n", nil, "header => true"},
		{`{"d":"01/02/1970"}`, nil, "date_order"},
		{"13/02/1970\n", Options{"columns": "d DATE"}, "date_order"},
		{"[\n{\"a\":\n1},\n7]", nil, "line 4: expected a JSON object"},
		{`[{"a":1},{"a":`, nil, "cut short"},
		{logLine + "\n" + logLine + "\nhello\n", nil, "line 3: the line is not in the access log's format"},
		{"a=1 b=2\na=1 b=2\npanic: no\n", nil, "line 3: the line has no key=value"},
		{"x\n", Options{"pattern": `(\d)`}, `"x" does not match`},
		{"x\n", Options{"format": "regex"}, "needs a pattern"},
		{"x\n", Options{"log_format": "$a$b"}, "where $a ends"},
	} {
		_, err := scanWidening(openText(t, "in", c.text, c.opts))
		wantError(t, err, c.want)
	}
}

func TestDocumentInAnyPieces(t *testing.T) {
	text := "[" + strings.Repeat("{\"a\": \"\\\\\\\"}é\",\n \"b\": [{}]},", 50) + "{}]"
	got, err := scanWidening(OpenBody("push", iotest.OneByteReader(strings.NewReader(text)), nil, Env{}))
	if err != nil || len(got.rows) != 51 || got.rows[49] != `\"}é|[{}]` {
		t.Errorf("got %v and %v", got, err)
	}
}

func TestConfirmFindsLateTypesAndKeys(t *testing.T) {
	for usual, late := range map[string]string{"1,2\n": "1.5,2\n", `{"a":1}` + "\n": `{"b":1}`, "a=1 b=2\n": "c=3"} {
		source, err := openText(t, "in", strings.Repeat(usual, 200_000)+late, nil)
		if err != nil {
			t.Fatal(err)
		}
		confirm := func() error { return source.(Inferred).Confirm(context.Background(), []int{0}, true, 3) }
		before := fmt.Sprint(source.Info().Fields)
		if !source.Widen(confirm()) || fmt.Sprint(source.Info().Fields) == before || confirm() != nil {
			t.Errorf("%q left the columns at %v", late, source.Info().Fields)
		}
	}
}

func FuzzLineFormats(f *testing.F) {
	for _, seed := range []string{logLine + ` "a" "b\""`, `a=1 b="x\n" c`, "[{\"a\":\n1},2]", "k,2023,2024\n,(a),(b)\nx,1,2\ntotal,1,2"} {
		f.Add(seed)
	}
	f.Fuzz(func(_ *testing.T, text string) {
		for _, opts := range []Options{nil, {"format": "access_log"}, {"format": "logfmt"}, {"format": "json"}, {"format": "lines"},
			{"pattern": `(a*)(.)?`}, {"log_format": `$request [$time_local] "$a"`}, {"log_format": text}, {"header_rows": int64(2), "units": true, "totals": "skip"}} {
			_, _ = scanWidening(OpenBody("push", strings.NewReader(text), opts, Env{})) // only a panic is wrong
		}
	})
}
