package connect

import (
	"bytes"
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/format"
)

func writeInput(t testing.TB, dir, name, text string) string {
	t.Helper()
	var packed bytes.Buffer
	var w io.WriteCloser
	switch filepath.Ext(name) {
	case ".gz":
		w, _ = gzip.NewWriterLevel(&packed, gzip.BestSpeed)
	case ".zst":
		w, _ = zstd.NewWriter(&packed, zstd.WithEncoderLevel(zstd.SpeedFastest))
	}
	data := []byte(text)
	if w != nil {
		_, _ = w.Write(data)
		_ = w.Close()
		data = packed.Bytes()
	}
	path := filepath.Join(dir, name)
	if err := os.WriteFile(path, data, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func mustOpen(t testing.TB, uri string, opts Options) Source {
	t.Helper()
	source, err := Open(uri, opts, Env{})
	if err != nil {
		t.Fatal(err)
	}
	return source
}

// openText opens text as a file of that name, or as stdin.
func openText(t testing.TB, name, text string, opts Options) (Source, error) {
	if name != "stdin" {
		name = writeInput(t, t.TempDir(), name, text)
	}
	return Open(name, opts, Env{Stdin: strings.NewReader(text)})
}

// contents is what a source held, with the values of each row joined by bars.
type contents struct {
	fields  string
	rows    []string
	rejects []Reject
}

func (c *contents) add(b *batch.Batch) {
	for row := range b.Len {
		values := make([]string, len(b.Cols))
		for i, v := range b.Cols {
			values[i] = fmt.Sprint(v.Value(row))
		}
		c.rows = append(c.rows, strings.ReplaceAll(strings.Join(values, "|"), "<nil>", "NULL"))
	}
}

func (c *contents) String() string { return c.fields + ": " + strings.Join(c.rows, "; ") }

// scanOnce reads every column as an engine would, with three chunks decoding at once.
func scanOnce(source Source) (*contents, error) {
	var columns []int
	var fields []string
	for i, f := range source.Info().Fields {
		columns, fields = append(columns, i), append(fields, f.Name+" "+f.Type.String())
	}
	scan, err := source.(Inferred).ScanWhole(context.Background(), columns)
	if err != nil {
		return nil, err
	}
	defer scan.Close() //nolint:errcheck // only read
	c := &contents{fields: strings.Join(fields, ", ")}
	readers := []Reader{scan.Reader(), scan.Reader(), scan.Reader()}
	for len(readers) > 0 {
		var wg sync.WaitGroup
		batches := make([]*batch.Batch, len(readers))
		for i, r := range readers {
			if err = r.Claim(); err != nil {
				readers = readers[:i]
				break
			}
			wg.Go(func() { batches[i] = r.Decode() })
		}
		if wg.Wait(); err != nil && !errors.Is(err, io.EOF) {
			return c, err
		}
		for i, r := range readers {
			settled, err := r.Settle()
			if err != nil {
				return c, err
			}
			if settled.Redone != nil {
				batches[i] = settled.Redone
			}
			c.add(batches[i])
			c.rejects = append(c.rejects, settled.Rejects...)
		}
	}
	return c, nil
}

func scanWidening(source Source, err error) (*contents, error) {
	for err == nil {
		c, err := scanOnce(source)
		if !source.Widen(err) {
			return c, err
		}
	}
	return nil, err
}

func mustScan(t *testing.T, name, text string, opts Options) *contents {
	t.Helper()
	c, err := scanWidening(openText(t, name, text, opts))
	if err != nil {
		t.Fatalf("%s %.80q: %v", name, text, err)
	}
	return c
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got error %v, want one with %q", err, part)
		}
	}
}

func TestSmallInputs(t *testing.T) {
	const clean = "id BIGINT, name TEXT: 1|x; 2|y"
	for _, c := range []struct {
		name, text string
		opts       Options
		want       string
	}{
		{"a.csv", "id,name\n1,x\n2,y\n", nil, clean},
		{"a.csv", "\ufeffid;name\r\n1;x\r\n\r\n;\r\n2;y", nil, clean},
		{"a.txt", "Sales report\n\n id | name \n 1 |x\n2|y\n", nil, clean},
		{"a.csv", "Sales,\n,\nid,name\n1,x\n2,y\n", nil, clean},
		{"a.csv", "\"id\",\"name\"\n\"1\", \"x\" \n\"2\",\"y\"\r\n", nil, clean},
		{"a.csv", "id,name\n1,x,\n2,y,\n", nil, clean},
		{"a.csv", "id,name,\n1,x\n2,y\n", nil, clean},
		{"a.tsv.gz", "id\tname\n1\tx\n2\ty", nil, clean},
		{"a.csv.zst", "id,name\n1,x\n2,y", nil, clean},
		{"stdin", "id\tname\n1\tx\n2\ty", nil, clean},
		{"stdin", "\ufeff{\"id\":1,\"name\":\"x\"}\r\n\n { \"name\" :\t\"\\u0079\" , \"i\\u0064\": 2 } ", nil, clean},
		{"a.csv", "\xff\xfei\x00d\x00\n\x001\x00", nil, "id BIGINT: 1"},
		{"a.tsv", "k;n\na;\u22121,5\nb;2\n", nil, "k TEXT, n DOUBLE: a|-1.5; b|2"},
		{"a.csv", "n\n\u22121\n2\n", nil, "n BIGINT: -1; 2"},
		{"a.tsv", "name\nLee, 3\n", nil, "name TEXT: Lee, 3"},
		{"a.json", "[ {\r\n\t\"o\" : { \"a b\" : [ 1 , true ] }\n} ]", nil, `o JSON: {"a b":[1,true]}`},
		{"a.csv", "name\ncaf\xe9\n", Options{"encoding": "latin1"}, "name TEXT: café"},
		{"a.csv", "1,x\n2,y\n", nil, "column0 BIGINT, column1 TEXT: 1|x; 2|y"},
		{"a.csv", "007\n1\n", nil, "column0 TEXT: 007; 1"},
		{"a.csv", "a,b\nc,d\n", Options{"header": false}, "column0 TEXT, column1 TEXT: a|b; c|d"},
		{"a.csv", "a,a,,a_1\n1,2,3,4\n", nil, "a BIGINT, a_2 BIGINT, column2 BIGINT, a_1 BIGINT: 1|2|3|4"},
		{"a.csv", "a,b\n5\" disk,\"say \"\"hi\"\",\nbye\"\n", nil, "a TEXT, b TEXT: 5\" disk|say \"hi\",\nbye"},
		{"a.csv", "a;b\n1,5;2,5\n", nil, "a DOUBLE, b DOUBLE: 1.5|2.5"},
		{"a.csv", "a,b,c,d,e\n007,+1555,9223372036854775808,9007199254740993,1e999\n1,1,1,0.5,1\n", nil,
			"a TEXT, b TEXT, c TEXT, d TEXT, e TEXT: 007|+1555|9223372036854775808|9007199254740993|1e999; 1|1|1|0.5|1"},
		{"a.csv", "b,f,d,t,s,n\nTRUE,1,1970-01-02,00:00:01,1970-01-01,\nfalse,-.5,,,1970-01-01 00:00:01,\n", nil,
			"b BOOLEAN, f DOUBLE, d DATE, t TIME, s TIMESTAMP, n NULL: 1|1|1|1000000|0|NULL; 0|-0.5|NULL|NULL|1000000|NULL"},
		{"a.csv", "a,b\n?,NA\n1,x\n", Options{"null": []any{"?", "NA"}}, "a BIGINT, b TEXT: NULL|NULL; 1|x"},
		{"a.csv", "d\n02/01/1970\n", Options{"time_format": "%d/%m/%Y"}, "d DATE: 1"},
		{"a.csv", "Name,x,ID\nx,,1\ny,,2\n", Options{"columns": "id INT, name TEXT"}, clean},
		{"a.csv", "a,b\n1,x\n2,y\n", Options{"columns": "id INT, name TEXT"}, clean},
		{"a.csv", "1,x\n2,y\n", Options{"columns": "id INT, name TEXT"}, clean},
		{"a.csv", "name\n1,x\n2,y\n", Options{"columns": "id INT, name TEXT"}, clean},
		{"a.csv", "1.5\n", Options{"columns": `"a, b" DECIMAL(18, 2)`}, "a, b DECIMAL(18,2): 150"},
		{"a.csv", "a,b", nil, "a NULL, b NULL: "},
		{"a.csv.gz", "a,b", nil, "a NULL, b NULL: "},
		{"stdin", "a,b", nil, "a TEXT, b TEXT: "},
		{"a.jsonl", `{"a":[1,2.5],"b":["x\n",null],"c":[1,"x"],"d":{"e":1},"t":"1970-01-01T00:00:01Z"}` + "\n" + `{"a":[],"n":"12"}`, nil,
			`a DOUBLE[], b TEXT[], c JSON, d JSON, t TIMESTAMP, n TEXT: [1 2.5]|[x` + "\n" + ` NULL]|[1,"x"]|{"e":1}|1000000|NULL; []|NULL|NULL|NULL|NULL|12`},
		{"a.jsonl", `{"a":"x"}` + "\n" + `{"a":{"b": [1]}}` + "\n" + `{"a":2}`, nil, `a TEXT: x; {"b": [1]}; 2`},
		{"a.jsonl", `{"ID":"1","other":3,"m":[[1],[]],"j":"s"}`, Options{"columns": "id BIGINT, m BIGINT[][], j JSON"}, `id BIGINT, m BIGINT[][], j JSON: 1|[[1] []]|"s"`},
		{"a.dat", "1 2  3 \r\n\n\t4\n5", nil, "items TEXT[]: [1 2 3]; []; [4]; [5]"},
		{"a.jsonl", `["a b", "\u00e9", 1.5, null]` + "\r\n[]\n\n[ 2 ]\n\n", nil, "items TEXT[]: [a b é 1.5]; []; []; [2]"},
		{"stdin", "1 2 3\n4\n", nil, "items TEXT[]: [1 2 3]; [4]"},
		{"a.dat", "01 2\n", Options{"columns": "basket BIGINT[]"}, "basket BIGINT[]: [1 2]"},
		{"a.csv", "whole milk, \"salt, fine\",,\n\ntea\n", Options{"format": "baskets"}, "items TEXT[]: [whole milk salt, fine]; []; [tea]"},
	} {
		if got := mustScan(t, c.name, c.text, c.opts).String(); got != c.want {
			t.Errorf("%s %q:\n got %s\nwant %s", c.name, c.text, got, c.want)
		}
	}
}

func TestBlankInputs(t *testing.T) {
	for _, name := range []string{"a.csv", "a.jsonl.gz", "a.dat", "stdin"} {
		source, err := openText(t, name, "", nil)
		if c, err := scanWidening(source, err); err != nil || len(c.rows) > 0 || !source.Info().Blank {
			t.Errorf("%s: got %v, %v", name, c, err)
		}
	}
}

func TestBadRecords(t *testing.T) {
	long := strings.Repeat("x", format.MaxRecord+1)
	for _, c := range []struct {
		name, before, record, after, columns, want string
	}{
		{"a.csv", "a,b\n1,\"x\ny\"\n", `oops,"""z"`, "2,y\n", "a BIGINT, b TEXT", `line 4, column 1 (a): "oops" is not a valid BIGINT`},
		{"a.csv", "a,b\n1,x\n", "1,2,3", "2,y\n", "", "line 3: expected 2 fields but found 3"},
		{"a.csv", "a,b\n1,x\n", `1,"x`, "2,y\n", "", "line 3: the quote that opens field 2 is never closed"},
		{"a.csv", "a,b\n1,x\n", `1,"x"y`, "2,y\n", "", "line 3: field 2 goes on after its closing quote"},
		{"a.csv", "a,b\n1,x\n", "1,caf\xe9", "2,y\n", "", "line 3: the bytes are not UTF-8; name their encoding"},
		{"a.jsonl", "{\"a\":1}\n\n", `{"a":2,"b":tru}`, `{"a":3}`, "a BIGINT", "line 3: the line is not valid JSON"},
		{"a.jsonl", "{\"a\":1}\n", `[1]`, `{"a":3}`, "", "line 2: expected a JSON object"},
		{"a.jsonl", "{\"a\":[1]}\n", `{"a":[2,"x"]}`, `{"a":[]}`, "a BIGINT[]", "line 2, column 1 (a)"},
		{"a.jsonl", "{\"a\":1}\n", `{"b":` + strings.Repeat("[", 256) + strings.Repeat("]", 256) + "}", `{"a":3}`, "", "line 2: the JSON is nested more than 256"},
		{"a.dat", "[1]\n", "[2, [3]]", "[4]\n", "", "line 2: expected a JSON array of strings or numbers"},
		{"a.dat", "[1]\n", "[2] x", "[4]\n", "", "line 2: expected a JSON array of strings or numbers"},
		{"a.dat", "1 2\n", "3 x", "4\n", "items BIGINT[]", "line 2, column 1 (items)"},
		{"a.dat", "1 2\n", long, "3\n", "", "line 2: the record is longer than 16 MiB"},
		{"a.dat.gz", "1 2\n", long + long[:1<<20], "3\n", "", "line 2: the record is longer than 16 MiB"},
	} {
		text, opts := c.before+c.record+"\n"+c.after, Options{}
		if c.columns != "" {
			opts["columns"] = c.columns
		}
		_, err := scanWidening(openText(t, c.name, text, opts))
		wantError(t, err, c.name+": "+c.want, "on_error => 'skip'")
		opts["on_error"] = "skip"
		got := mustScan(t, c.name, text, opts)
		if len(got.rows) != 2 || len(got.rejects) != 1 {
			t.Fatalf("%s: got %d rows and %d rejects", c.want, len(got.rows), len(got.rejects))
		}
		wantError(t, got.rejects[0].Reason, c.want)
		if len(c.record) <= format.MaxRecord && string(got.rejects[0].Record) != c.record {
			t.Errorf("set aside %q, want %q", got.rejects[0].Record, c.record)
		}
	}
}

func TestOpenQuoteInHugeFile(t *testing.T) {
	line := "2," + strings.Repeat("y", 1021) + "\n"
	text := "a,b\n1,x\n1,\"x\n" + strings.Repeat(line, 17<<10)
	_, err := scanWidening(openText(t, "a.csv", text, nil))
	wantError(t, err, "line 3: the record is longer than 16 MiB")
	if got := mustScan(t, "a.csv", text, Options{"on_error": "skip"}); len(got.rows) != 1+17<<10 || len(got.rejects) != 1 {
		t.Errorf("got %d rows and %d rejects", len(got.rows), len(got.rejects))
	}
}

func TestOpenErrors(t *testing.T) {
	dir := t.TempDir()
	good := writeInput(t, dir, "a.csv", "a,b\n1,2\n")
	packed, _ := os.ReadFile(writeInput(t, dir, "a.gz", strings.Repeat("1,2\n", 1<<17)))
	for _, c := range []struct {
		uri  string
		opts Options
		want string
	}{
		{filepath.Join(dir, "none.csv"), nil, "cannot read"},
		{dir, nil, "is a directory"},
		{filepath.Join(dir, "*.tsv"), nil, "no file matches"},
		{"ftp://a", nil, "a source is"},
		{writeInput(t, dir, "cut", string(packed[:len(packed)-20])), nil, "gzip data is cut short"},
		{writeInput(t, dir, "stub", string(packed[:5])), nil, "gzip data is cut short"},
		{writeInput(t, dir, "wide.csv", "a,b\n1,2,3\n4,5,6\n"), nil, "columns =>"},
		{writeInput(t, dir, "pretty.json", "{\n\"a\": 1\n}"), Options{"format": "jsonl"}, "line 1: expected a JSON object on each line, but this starts a JSON document"},
		{writeInput(t, dir, "gap.json", "[{\"a\": 1\n2}]"), nil, "line 1: the line is not valid JSON"},
		{writeInput(t, dir, "noted.csv", "k,n\na,1\nb,2\nTotal (all),3\n,\nSource: us,\n"), nil, "totals => 'skip'"},
		{good, Options{"delimeter": ";"}, `did you mean "delimiter"`},
		{good, Options{"delimiter": "ab"}, "one ASCII character"},
		{good, Options{"format": "cvs"}, `did you mean "csv"`},
		{good, Options{"header": "yes"}, "true or false"},
		{good, Options{"encoding": "klingon"}, "not known"},
		{writeInput(t, dir, "j.csv", "name\n\x82\xa0\n\x82\xff\n"), Options{"encoding": "shift_jis"}, "line 3: the bytes are not text in the encoding given; check encoding => 'shift_jis'"},
		{good, Options{"columns": "a"}, "a name and a type"},
		{good, Options{"columns": "a NUMBR"}, "unknown type"},
		{good, Options{"columns": "c BIGINT"}, "the header has: a, b"},
	} {
		_, err := scanWidening(Open(c.uri, c.opts, Env{}))
		wantError(t, err, c.want)
	}
}

func TestGlobMatchesColumnsByName(t *testing.T) {
	dir := t.TempDir()
	writeInput(t, dir, "2.csv.gz", "b;c;a\ny;true;2.5\n")
	writeInput(t, dir, "1.csv", "a,b\n1,x")
	writeInput(t, dir, "3.csv", "")
	writeInput(t, dir, "4.jsonl", `{"b":"z"}`)
	writeInput(t, dir, ".hidden", "junk")
	got, err := scanWidening(Open(filepath.Join(dir, "*"), nil, Env{}))
	if want := "a DOUBLE, b TEXT, c BOOLEAN: 1|x|NULL; 2.5|y|1; NULL|z|NULL"; err != nil || got.String() != want {
		t.Errorf("got %v, %v; want %s", got, err, want)
	}
}

// A record gives the same columns and values at the end of a file as at its start.
func TestLateRecordsWiden(t *testing.T) {
	pad := strings.Repeat("p", 4000)
	for name, pairs := range map[string][][2]string{
		"a.csv": {{"1", "1.5"}, {"1", "x"}, {"1", "007"}, {"1", "+1"}, {"1.5", "9007199254740993"}, {"1.5", "01.5"}, {"", "3"},
			{"true", "1"}, {"2020-01-01", "2020-01-01 10:00:00"}, {"2020-01-01", "2020-13-01"}, {"2020-01-01 10:00:00", "17"}},
		"a.jsonl": {{"1", `"1"`}, {"1", "1e3"}, {"null", "[1]"}, {"[]", "[1]"}, {"[]", `["x"]`}, {`["x"]`, "[1]"}, {"[1]", "[[1]]"},
			{"{}", "1"}, {"true", `"true"`}, {"1", `1,"late":2`}},
	} {
		for _, pair := range pairs {
			header, line, n := "", `{"pad":"`+pad+`","a":%s}`+"\n", 100
			if name == "a.csv" {
				header, line = "pad,a\n", pad+",%s\n"
			}
			if pair[0] == "" || pair[0] == "null" {
				n = unseenScan/len(pad) + 100
			}
			usual, odd := strings.Repeat(fmt.Sprintf(line, pair[0]), n), fmt.Sprintf(line, pair[1])
			source, _ := openText(t, name, header+usual+odd, nil)
			if _, err := scanOnce(source); pair[0] != "[]" {
				wantError(t, err, "types =>")
			}
			early, late := mustScan(t, name, header+odd+usual, nil), mustScan(t, name, header+usual+odd, nil)
			if early.fields != late.fields || early.rows[0] != late.rows[n] || early.rows[1] != late.rows[0] {
				t.Errorf("%s %q: %s when early, but %s when late", name, pair, early.fields, late.fields)
			}
		}
	}
}

func TestDiscover(t *testing.T) {
	source, _ := openText(t, "a.jsonl", strings.Repeat(`{"a":1}`+"\n", 100_000)+"broken\n"+
		`{"a":2,"long":"`+strings.Repeat("x", 3*chunkSize)+"\"}\n"+`{"Late":2.5}`, nil)
	if found, err := source.Discover("never"); found || err != nil {
		t.Errorf("found a key that is not there: %v", err)
	}
	if found, err := source.Discover("late"); !found || err != nil || fmt.Sprint(source.Info().Fields) != "[{a BIGINT} {Late DOUBLE} {long TEXT}]" {
		t.Errorf("got %v, %v and %v", found, err, source.Info().Fields)
	}
}

// Records of every length, full of quotes and newlines, straddle the chunks.
func TestChunksJoinUp(t *testing.T) {
	for seed, name := range []string{"a.csv", "a.csv", "a.csv.gz", "a.csv.zst", "stdin"} {
		rng := rand.New(rand.NewPCG(uint64(seed), 1))
		var text bytes.Buffer
		var want []string
		w := csv.NewWriter(&text)
		for i := 0; text.Len() < 12*chunkSize; i++ {
			piece := []string{"ab", "1,x\n", "\"", "\n", "é"}[rng.IntN(5)]
			value := "x" + strings.Repeat(piece, rng.IntN(1<<rng.IntN(8)<<(11*(rng.IntN(200)/199))))
			_ = w.Write([]string{fmt.Sprint(i), value})
			want = append(want, fmt.Sprint(i, "|", value))
		}
		w.Flush()
		lines := bytes.Count(text.Bytes(), []byte("\n"))
		got := mustScan(t, name, text.String()+"bad,x", Options{"columns": "n BIGINT, s TEXT", "on_error": "skip"})
		if !slices.Equal(got.rows, want) || len(got.rejects) != 1 {
			t.Fatalf("%s: got %d rows and %d rejects, want %d rows and one", name, len(got.rows), len(got.rejects), len(want))
		}
		wantError(t, got.rejects[0].Reason, fmt.Sprintf("line %d,", lines+1))
	}
}

func TestPipeGivesWhatHasCome(t *testing.T) {
	in, out := io.Pipe()
	defer out.Close() //nolint:errcheck // cannot fail
	send := func(pieces ...string) {
		go func() {
			for _, piece := range pieces {
				_, _ = out.Write([]byte(piece))
			}
		}()
	}
	send("a,b\n", "1,", "\n")
	source, err := Open("stdin", nil, Env{Stdin: in})
	if err != nil || !source.Info().Live {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	scan, _ := source.Scan(ctx, []int{0, 1})
	defer scan.Close() //nolint:errcheck // only read
	r, got := scan.Reader(), &contents{}
	for _, next := range []string{"1.5,x\n2,7\n3,unfini", ""} {
		if err := r.Claim(); err != nil {
			t.Fatal(err)
		}
		got.add(r.Decode())
		settled, _ := r.Settle()
		got.rejects = append(got.rejects, settled.Rejects...)
		send(next)
	}
	if got.String() != ": 1|NULL; 2|7" || len(got.rejects) != 1 {
		t.Fatalf("got %v and %v", got, got.rejects)
	}
	wantError(t, got.rejects[0].Reason, "stdin: line 3, column 1 (a)")
	go cancel()
	if err := r.Claim(); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v from a cancelled scan", err)
	}
	_, err = source.Scan(ctx, nil)
	wantError(t, err, "only once")
}

func TestNamedPipe(t *testing.T) {
	in, out, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer in.Close() //nolint:errcheck // only read
	path := fmt.Sprint("/dev/fd/", in.Fd())
	if _, err := os.Stat(path); err != nil {
		t.Skip("pipes have no names here")
	}
	packed, _ := os.ReadFile(writeInput(t, t.TempDir(), "a.gz", "broken\n"+`{"a":1}`))
	_, _ = out.Write(packed)
	_ = out.Close()
	source := mustOpen(t, path, Options{"format": "jsonl"})
	if got, err := scanOnce(source); err != nil || got.String() != "a BIGINT: 1" || len(got.rejects) != 1 || !source.Info().Live {
		t.Errorf("got %v, %v", got, err)
	}
}

// Any bytes give rows or an error, and widening ends.
func FuzzInput(f *testing.F) {
	for _, seed := range []string{"a,b\n1,\"x\"\n", "t\n\na;b\r\n1.5;2020-01-01", `{"a":[1,"\n"],"b":{"c":null}}` + "\n{}", "1 2\n\n3"} {
		f.Add(seed, false)
	}
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, text string, skip bool) {
		opts := Options{"on_error": map[bool]string{false: "stop", true: "skip"}[skip]}
		_, err := scanWidening(Open(writeInput(t, dir, "input", text), opts, Env{}))
		if misfit := (*misfitError)(nil); errors.As(err, &misfit) {
			t.Errorf("could not widen for: %v", err)
		}
	})
}
