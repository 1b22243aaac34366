package pgwire

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"net/netip"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/format"
)

// pgx has codecs of its own, so a value that comes back as it went was right in both directions.
func TestValuesComeBack(t *testing.T) {
	f := serve(t, Options{})
	numeric := func(text string) (n pgtype.Numeric) {
		check(t, n.Scan(text))
		return n
	}
	at := time.Date(1999, 12, 31, 23, 59, 58, 123456000, time.UTC).Local()
	c := f.connect("timezone=Asia/Kathmandu")
	for as, values := range map[string][]any{
		"BOOLEAN":       {true, false},
		"BIGINT":        {int64(math.MinInt64), int64(0)},
		"DOUBLE":        {0.1, 1e300, 5.0, math.Inf(-1), math.NaN()},
		"DECIMAL(18,5)": {numeric("-1234567890123.00001"), numeric("0.00010"), numeric("10000.50000")},
		"TEXT":          {"", "'; DROP TABLE t; --", "a\\b\"\n{é}", "NULL"},
		"BYTEA":         {[]byte{}, []byte("\x00\xff\\x41")},
		"TIMESTAMP":     {at},
		"DATE":          {time.Date(1066, 10, 14, 0, 0, 0, 0, time.UTC)},
		"TIME":          {pgtype.Time{Microseconds: 86399_999999, Valid: true}},
		"INTERVAL":      {pgtype.Interval{Months: 14, Days: -3, Microseconds: 1_500000, Valid: true}},
		"INET":          {netip.MustParsePrefix("10.1.0.0/16"), netip.MustParsePrefix("::1/128")},
		"JSON":          {map[string]any{"a": []any{1.5, nil}}},
	} {
		for _, code := range []int16{pgx.TextFormatCode, pgx.BinaryFormatCode} {
			for _, v := range append(values, nil) {
				c.expect(strings.TrimSpace(fmt.Sprint(v)), "SELECT $1::"+as, pgx.QueryResultFormats{code}, v)
			}
			if as != "JSON" {
				list := append(values, nil)
				c.expect(fmt.Sprint(list), "SELECT $1::"+as+"[]", pgx.QueryResultFormats{code}, list)
			}
		}
	}
	c.expect("[[1] []] map[a:1] [] <nil>", "SELECT [[1], []], ROW(a => 1), []::BIGINT[], NULL")
	c.expect("[1 2] [65 66]", `SELECT '{1,2}'::BIGINT[], '\x4142'::BYTEA`)
}

func TestParametersTakeTheTypesOfTheirPlaces(t *testing.T) {
	c := serve(t, Options{}).connect("", "CREATE TABLE t (id BIGINT, price DECIMAL(18,2), name TEXT, ts TIMESTAMP, tags TEXT[], x DOUBLE)")
	for query, want := range map[string]string{
		"SELECT $1, $2::DATE, $1 || 'a'":                                                      "text date",
		"FROM t WHERE id = $1 AND $2 < price AND name LIKE $3 AND ts BETWEEN $4 AND $5":       "int8 numeric text timestamptz timestamptz",
		"FROM t WHERE id IN ($1, $2) OR id = ANY($3) OR $4 = ANY(tags) OR $5 LIMIT $6":        "int8 int8 _int8 text bool int8",
		"SELECT id + $1, x * $2, ts + $3, substring(name, $4), round(x, $5) FROM t":           "int8 float8 interval int8 int8",
		"SELECT CASE WHEN $1 THEN $2 ELSE id END, coalesce(x, $3), id || $4 FROM t":           "bool int8 float8 text",
		"SELECT frequent_items(name, top => $1), 1 FROM t WHERE $2":                           "int8 bool",
		"SELECT approx_quantile(x, $1), sum($2), date_trunc($3, max(ts)) FROM t":              "float8 float8 text",
		"SELECT lag(x, $1) OVER (ORDER BY id) FROM t WHERE id > (SELECT max(id) - $2 FROM t)": "int8 int8",
		"INSERT INTO t (name, tags, id) VALUES ($1, $2, $3), ($4, NULL, $3 + 1)":              "text _text int8 text",
		"UPDATE t SET price = $1, x = x + $2 WHERE ts < $3":                                   "numeric float8 timestamptz",
		"DELETE FROM t WHERE id <> ALL($1)":                                                   "_int8",
	} {
		described, err := c.PgConn().Prepare(c.ctx, "", query, nil)
		if err != nil {
			t.Errorf("%s: %v", query, err)
			continue
		}
		var got []string
		for _, oid := range described.ParamOIDs {
			known, _ := c.TypeMap().TypeForOID(oid)
			got = append(got, known.Name)
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s: got %v, want %s", query, got, want)
		}
	}
	c.do("INSERT INTO t (id, name, price) VALUES ($1, $2, $3), (2, 'b', 1)", 1, "a", 1.005)
	if tag := c.do("UPDATE t SET x = $1 WHERE id = ANY($2)", 2.5, []int{1, 3}); tag != "UPDATE 1" {
		t.Errorf("the tag is %s", tag)
	}
	c.expect("a 2.5", "SELECT name, x FROM t WHERE price > $1", 1.001)
	c.expect("a 1", "SELECT item, count FROM (SELECT frequent_items(name, top => $1) FROM t)", 1)
	c.expect("b", "SELECT name FROM t WHERE id = $1", pgx.QueryExecModeExec, 2)
	c.expect("2", "SELECT count(*) FROM t GROUP BY $1::BIGINT", 1) // a value is never a position
	c.refuses(invalidText, "SELECT id + $1 FROM t", "one")

	c.expect("1 a", "SELECT id, name FROM t WHERE id = $1", 1)
	c.do("CREATE OR REPLACE TABLE t AS SELECT 1 AS id, 2.5 AS name")
	_, err := c.rows("SELECT id, name FROM t WHERE id = $1", 1)
	wantCode(t, notSupported, "a statement whose columns have changed", err)
}

func TestNumericsAgreeWithPgx(t *testing.T) {
	r, codecs := rand.New(rand.NewPCG(1, 2)), pgtype.NewMap()
	for range 3000 {
		scale, x := r.IntN(19), r.Int64N(batch.Pow10(r.IntN(19)))*int64(1-2*r.IntN(2))
		x -= x % batch.Pow10(r.IntN(9))
		text := format.AppendText(nil, batch.VectorOf(batch.DecimalOf(scale), x), 0, nil)
		var ours, theirs pgtype.Numeric
		check(t, codecs.Scan(pgtype.NumericOID, pgx.BinaryFormatCode, appendNumeric(nil, x, scale), &ours))
		check(t, theirs.Scan(string(text)))
		sent, err := codecs.Encode(pgtype.NumericOID, pgx.BinaryFormatCode, theirs, nil)
		check(t, err)
		back, _ := ours.Value()
		v := batch.NewVector(batch.DecimalOf(scale))
		if decodeBinary(v, batch.VectorOf(batch.Text.Type(), string(sent)), 0, nil) >= 0 || v.Ints[0] != x || x != 0 && back != string(text) {
			t.Fatalf("%s was read as %d, and written as %v", text, v.Ints[0], back)
		}
	}
}

const everyType = "(b BOOLEAN, i BIGINT, f DOUBLE, d DECIMAL(18,3), s TEXT, y BYTEA, ts TIMESTAMP, day DATE, tod TIME, " +
	"span INTERVAL, ip INET, j JSON, words TEXT[], blobs BYTEA[], grid BIGINT[][])"

func (c *client) copyOut(statement string) string {
	c.t.Helper()
	var out bytes.Buffer
	_, err := c.PgConn().CopyTo(c.ctx, &out, statement)
	check(c.t, err)
	return out.String()
}

func (c *client) copyIn(statement, data string) error {
	_, err := c.PgConn().CopyFrom(c.ctx, strings.NewReader(data), statement)
	return err
}

func TestCopyGoesBothWays(t *testing.T) {
	c := serve(t, Options{}).connect("timezone=America/St_Johns", "CREATE STREAM a "+everyType, `INSERT INTO a
		SELECT i % 2 = 0, nullif(i % 7, 0), i / 7, i / -8, s, s::BYTEA, TIMESTAMP '2024-03-01' + to_hours(i), DATE '2000-01-01' - i,
			TIME '01:02:03.5', to_days(i) + INTERVAL 1 MONTH, '10.0.0.1', '{"a": "\t"}', [s, NULL], ['\x00'::BYTEA], [[i], []]
		FROM (SELECT range AS i, ['', E'tab\t,"q"\r\nend', 'é;', 'NULL', NULL, '.', ' x '][1 + range % 7] AS s FROM range(3000))`,
		`INSERT INTO a (s) VALUES (NULL), ('\N'), ('\.'), (repeat(E'long\n', 100000))`)
	want := c.copyOut("COPY a TO STDOUT (FORMAT jsonl)")
	for _, options := range []string{"", "(DELIMITER ';', NULL '', HEADER false)", "CSV HEADER", "(FORMAT csv, QUOTE '''', NULL 'NULL')", "BINARY"} {
		c.do("CREATE OR REPLACE STREAM b " + everyType)
		check(t, c.copyIn("COPY b FROM STDIN "+options, c.copyOut("COPY a TO STDOUT "+options)))
		got, want := c.copyOut("COPY b TO STDOUT (FORMAT jsonl)"), want
		if strings.Contains(options, "NULL ''") { // which cannot tell empty text from NULL
			want = strings.ReplaceAll(want, `"s":""`, `"s":null`)
		}
		if got != want {
			t.Errorf("%q: the rows came back changed:\n%.600s\nwant\n%.600s", options, got, want)
		}
	}
	n, err := c.CopyFrom(c.ctx, pgx.Identifier{"public", "b"}, []string{"i", "words", "d"}, pgx.CopyFromRows([][]any{{-1, []string{"x"}, 1.5}}))
	if n != 1 || err != nil {
		t.Errorf("CopyFrom gave %d, %v", n, err)
	}
	if got := c.copyOut("COPY (SELECT i, words, d, s FROM b WHERE i < 0) TO STDOUT"); got != "-1\t{x}\t1.500\t\\N\n" {
		t.Errorf("got %q", got)
	}
}

func TestCopyRefusesBadRowsWhole(t *testing.T) {
	c := serve(t, Options{}).connect("", "CREATE STREAM s (a BIGINT, b TEXT)")
	good := strings.Repeat("1\tx\n", 100_000)
	for _, bad := range []struct{ options, data, code, message string }{
		{"", good + "two\tx\n" + good, invalidText, `COPY s, line 100001: column a: cannot read "two" as BIGINT`},
		{"", "1\n", badCopy, "line 1: expected 2 fields, found 1"},
		{"", "1\tx\ty\n", badCopy, "found more"},
		{"", "1\tx\n2\t\xff\n", notUTF8, "line 2"},
		{"", "1\tx\n\\.\n2\ty\n", badCopy, "after the mark"},
		{"CSV HEADER", "a,b\n1,\"x\n", badCopy, "line 2: a quote"},
		{"CSV HEADER", "a,b\r1,x\r", badCopy, "line 1: a carriage return"},
		{"BINARY", "1\tx\n", badCopy, "header"},
		{"BINARY", binaryHeader + "\x00\x02\x00\x00\x00\x08\x00", badCopy, "cut short"},
		{"BINARY", binaryHeader + "\x00\x02\x00\x00\x00\x01\x00\xff\xff\xff\xff", invalidBinary, "column a"},
		{"(FORMAT jsonl)", `{"a": "two"}`, invalidText, "two"},
		{"(FORMAT xml)", "", invalidValue, "xml"},
	} {
		if e := wantCode(t, bad.code, bad.data, c.copyIn("COPY s FROM STDIN "+bad.options, bad.data)); !strings.Contains(e.Message, bad.message) {
			t.Errorf("got %q, want %q in it", e.Message, bad.message)
		}
	}
	_, err := c.PgConn().CopyFrom(c.ctx, iotest.TimeoutReader(strings.NewReader(good)), "COPY s FROM STDIN")
	wantCode(t, queryCanceled, "a client that gives up", err)
	check(t, c.copyIn("COPY s FROM STDIN", "1\t\\x41\\101\\n\r\n2\t\\N\r\n\\.\r\n"))
	check(t, c.copyIn("COPY s (b, a) FROM STDIN CSV", "\ufeff\"\",3\r\n,4"))
	check(t, c.copyIn("COPY s FROM STDIN (FORMAT jsonl)", `{"a": 5}`))
	c.expect("1 AA; 2 <nil>; 3; 4 <nil>; 5 <nil>", "FROM s")
}
