package parquet

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/metrics"
	"strings"
	"testing"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/batch/batchtest"
	"github.com/riffledb/riffle/internal/format"
)

func write(t testing.TB, types []batch.Type, groups ...[][]any) []byte {
	var fields []batch.Field
	for i, typ := range types {
		fields = append(fields, batch.Field{Name: fmt.Sprint("c", i), Type: typ})
	}
	var file bytes.Buffer
	w := NewWriter(&file, fields)
	for _, rows := range groups {
		var err error
		for n := 1; len(rows) > 0 && err == nil; n += n/2 + 2 { // batches of many sizes
			n = min(n, len(rows))
			err, rows = w.Write(batch.Of(types, rows[:n])), rows[n:]
		}
		if err != nil || w.endGroup() != nil {
			t.Fatal("memory cannot be written")
		}
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	return file.Bytes()
}

// read returns all the rows of a file, and checks them against its bounds.
func read(data []byte) (*batch.Batch, error) {
	f, err := Open(bytes.NewReader(data), int64(len(data)), nil)
	if err != nil {
		return nil, err
	}
	var loader Loader
	var cursor Cursor
	var piece Piece
	all, group := batch.New(batch.Types(f.Fields())), batch.New(batch.Types(f.Fields()))
	for g := range f.Groups() {
		for c, v := range group.Cols {
			if err := loader.Load(&cursor, bytes.NewReader(data), f, g, c); err != nil {
				return nil, err
			}
			part := batch.NewVector(v.Type)
			v.Reset(0)
			for size := 1; v.Len() < f.Rows(g); size += size/2 + 2 { // pieces of many sizes
				cursor.Cut(&piece, min(size, f.Rows(g)-v.Len()))
				if err := piece.Decode(part); err != nil {
					return nil, err
				}
				v.AppendRange(part, 0, part.Len())
			}
			for row, bounds := 0, f.Bounds(g, c); row < v.Len() && bounds != nil; row++ {
				if !v.IsNull(row) && (batch.Compare(v, row, bounds, 0) < 0 || batch.Compare(v, row, bounds, 1) > 0) {
					return nil, fmt.Errorf("%v is outside the bounds %v", v.Value(row), batchtest.ValuesOf(bounds))
				}
			}
			group.Len = v.Len()
		}
		all.Append(group)
	}
	return all, nil
}

// someRows leaves out the types whose random values are not valid.
func someRows(seed uint64, n int) ([]batch.Type, [][]any) {
	whole, text := batch.Int.Type(), batch.Bytes.Type()
	row := batch.RowOf(batch.Field{Name: "a", Type: batch.ArrayOf(whole)}, batch.Field{Name: "b", Type: text})
	types := []batch.Type{batch.Bool.Type(), whole, batch.Float.Type(), batch.Timestamp.Type(), batch.DecimalOf(2), text,
		batch.ArrayOf(text), batch.ArrayOf(batch.ArrayOf(whole)), row, batch.ArrayOf(row), batch.RowOf(batch.Field{Name: "r", Type: row})}
	return types, batchtest.New(seed).Rows(types, n)
}

func TestRoundTrip(t *testing.T) {
	for seed := range uint64(40) {
		types, rows := someRows(seed, int(seed*seed))
		for range seed % 2 * 4 { // so that there are dictionaries
			rows = append(rows, rows[:len(rows)/2]...)
		}
		got, err := read(write(t, types, rows[:len(rows)/3], rows[len(rows)/3:]))
		if err != nil || got.Len != len(rows) {
			t.Fatalf("seed %d: %v", seed, err)
		}
		for i, want := range rows {
			if row := batchtest.RowOf(got.Cols, i); batchtest.Compare(row, want) != 0 {
				t.Fatalf("seed %d, row %d:\n got %v\nwant %v", seed, i, row, want)
			}
		}
	}
}

// damage changes one byte of a file at a time, and returns how often reading it fails.
func damage(t *testing.T, sound []byte, times int) (failed int) {
	t.Helper()
	rng, allocated := rand.New(rand.NewPCG(1, 2)), []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	for range times {
		data, at := bytes.Clone(sound), rng.IntN(len(sound))
		data[at] ^= []byte{1 << rng.IntN(8), ^data[at]}[rng.IntN(2)]
		metrics.Read(allocated)
		before := allocated[0].Value.Uint64()
		if _, err := read(data); err != nil {
			failed++
		}
		if metrics.Read(allocated); allocated[0].Value.Uint64()-before > 64<<20 {
			t.Errorf("a change at byte %d of %d costs %d bytes", at, len(data), allocated[0].Value.Uint64()-before)
		}
	}
	return failed
}

func TestDamageIsAnError(t *testing.T) {
	types, rows := someRows(1, 20)
	if failed := damage(t, write(t, types, rows), 500); failed < 250 {
		t.Errorf("only %d changes were noticed", failed)
	}
}

// DuckDB writes no checksums, so damage reaches the decoders.
func TestDamageWithoutChecksums(t *testing.T) {
	const query = "SELECT i * i, i::INT, i / 7, 'é' || i, 'k' || i % 3, nullif(i % 5, 0), i % 2 = 0, [{a: range(i % 3)}] FROM range(60) r(i)"
	dir, script := t.TempDir(), ""
	for i, codec := range []string{"uncompressed", "uncompressed", "snappy", "zstd", "lz4_raw"} {
		script += fmt.Sprintf("COPY (%s) TO '%s' (FORMAT parquet, COMPRESSION %s, PARQUET_VERSION v%d);", query, filepath.Join(dir, fmt.Sprint(i)), codec, 1+i%2)
	}
	duckdb(t, script)
	for i := range 5 {
		data, _ := os.ReadFile(filepath.Join(dir, fmt.Sprint(i)))
		if failed := damage(t, data, 500); failed < 50 {
			t.Errorf("file %d: only %d changes were noticed", i, failed)
		}
	}
}

func TestVastAndDeepFootersAreRefused(t *testing.T) {
	for _, footer := range []string{"\x49\xfc\xff\xff\xff\xff\x07", strings.Repeat("\xfc", 1000)} {
		if _, err := unmarshal([]byte(footer), &new(File).footer); err == nil || !strings.Contains(err.Error(), errMetadata.Error()) {
			t.Errorf("%.10q: got %v", footer, err)
		}
	}
}

func FuzzRead(f *testing.F) {
	types, rows := someRows(1, 5)
	f.Add(write(f, types, rows))
	f.Fuzz(func(_ *testing.T, data []byte) { _, _ = read(data) }) // only a panic is wrong
}

func duckdb(t *testing.T, script string) string {
	t.Helper()
	if _, err := exec.LookPath("duckdb"); err != nil {
		t.Skip("duckdb is not on PATH")
	}
	out, err := exec.Command("duckdb", "-init", os.DevNull, "-bail", "-noheader", "-list", "-c", script).CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	return strings.TrimSpace(string(out))
}

// DuckDB writes each type, beside the JSON that it should read as.
func TestFilesOfDuckDB(t *testing.T) {
	cases := [][3]string{
		{"BOOLEAN", "i % 3 = 0", ""}, {"BIGINT", "(i - 99)::SMALLINT", ""}, {"BIGINT", "(4294967295 - i)::UINTEGER", ""}, {"BIGINT", "i * i", ""},
		{"TEXT", "(18446744073709551615 - i)::UBIGINT", "$::TEXT"}, {"DOUBLE", "(i / 4)::FLOAT", ""}, {"DOUBLE", "i / 7", ""},
		{"DECIMAL(18,2)", "(i / 4)::DECIMAL(9,2)", ""}, {"DECIMAL(18,2)", "(5 - i / 4)::DECIMAL(38,2)", ""}, {"DOUBLE", "(-i * 1024)::DECIMAL(38,20)", ""},
		{"TEXT", "'é' || i", ""}, {"TEXT", "'k' || i % 5", ""}, {"TEXT", "md5(i::TEXT)::UUID", ""}, {"JSON", "json_object('a', i)", ""},
		{"DATE", "DATE '1969-12-01' + i::INT", ""}, {"TIME", "TIME '01:02:03' + INTERVAL (i) SECOND", ""},
		{"TIMESTAMP", "make_timestamp((i - 9) * 1000000)::TIMESTAMP_NS", "strftime($, '%Y-%m-%dT%H:%M:%SZ')"},
		{"TIMESTAMP", "make_timestamp(i * 1000000)::TIMESTAMP_MS", "strftime($, '%Y-%m-%dT%H:%M:%SZ')"},
		{"BIGINT[][]", "[range(i % 3), NULL, [NULL, i]][:i % 4]", ""}, {"ROW(a BIGINT, b TEXT[])[]", "[{a: i, b: ['x', NULL]}, NULL][:i % 3]", ""},
		{"JSON", "MAP {'a': i, 'b': NULL}", ""},
	}
	var columns []string
	for i, c := range cases {
		value := fmt.Sprintf("(CASE WHEN i %% 11 <> %d THEN %s END)", i%13, c[1])
		if c[2] == "" {
			c[2] = "$"
		}
		columns = append(columns, fmt.Sprintf("%s AS v%d, coalesce(to_json(%s)::TEXT, 'null') AS j%d", value, i, strings.ReplaceAll(c[2], "$", value), i))
	}
	dir, script := t.TempDir(), "CREATE TABLE t AS SELECT "+strings.Join(columns, ", ")+" FROM range(2500) r(i);"
	codecs := []string{"snappy", "zstd", "gzip", "brotli", "lz4_raw", "uncompressed"}
	for i, codec := range codecs {
		script += fmt.Sprintf("COPY t TO '%s' (FORMAT parquet, COMPRESSION %s, PARQUET_VERSION v%d, ROW_GROUP_SIZE 2048);", filepath.Join(dir, codec), codec, 1+i%2)
	}
	duckdb(t, script)
	for _, codec := range codecs {
		data, _ := os.ReadFile(filepath.Join(dir, codec))
		got, err := read(data)
		if err != nil || got.Len != 2500 {
			t.Fatalf("%s: %v", codec, err)
		}
		for i, c := range cases {
			v, want := got.Cols[2*i], got.Cols[2*i+1]
			for row := range got.Len {
				if text := format.AppendJSON(nil, v, row, nil); v.Type.String() != c[0] || normal(text) != normal(want.Text(row)) {
					t.Errorf("%s, %s, row %d: got the %s %s, want %s", codec, c[1], row, v.Type, text, want.Text(row))
					break
				}
			}
		}
	}
}

func normal(text []byte) string {
	var value any
	err := json.Unmarshal(text, &value)
	return fmt.Sprintf("%#v %v", value, err)
}

// The columns keep a dictionary, give it up early or late, and have NULLs only after some pages.
func TestLongGroups(t *testing.T) {
	const n = 100_000
	whole, text := batch.Int.Type(), batch.Text.Type()
	types, rows := []batch.Type{whole, whole, text, text, batch.Bool.Type(), batch.Float.Type(), batch.ArrayOf(whole)}, make([][]any, n)
	for i := range int64(n) {
		rows[i] = []any{i % 7, max(i, 30_000), fmt.Sprint(i), fmt.Sprint(i % 9), i % 3 / 2, float64(-i), []any{i, nil, -i}[:i%4]}
		if i/1000%40 == 25 {
			rows[i][i%7] = nil
		}
	}
	data := write(t, types, rows)
	got, err := read(data)
	if err != nil || got.Len != n {
		t.Fatal(err)
	}
	for i, want := range rows {
		if row := batchtest.RowOf(got.Cols, i); batchtest.Compare(row, want) != 0 {
			t.Fatalf("row %d:\n got %v\nwant %v", i, row, want)
		}
	}
	path := filepath.Join(t.TempDir(), "a.parquet")
	if err := os.WriteFile(path, data, 0o600); err != nil {
		t.Fatal(err)
	}
	wrong := duckdb(t, `SELECT count(*) FILTER (c0 <> i % 7 OR c1 <> greatest(i, 30000) OR c2 <> i::TEXT OR c3 <> (i % 9)::TEXT OR c4 <> (i % 3 = 2)
		OR c5 <> -i OR c6 <> [i, NULL, -i][:i % 4]), count(*) FROM (SELECT *, file_row_number AS i FROM '`+path+`');
		SELECT string_agg((encodings LIKE '%DICT%')::INT::TEXT, '' ORDER BY column_id) FROM parquet_metadata('`+path+`')`)
	if wrong != "0|100000\n1001000" {
		t.Errorf("DuckDB finds these wrong rows, rows and dictionaries: %s", wrong)
	}
}

func TestDuckDBReadsOurFiles(t *testing.T) {
	row := batch.RowOf(batch.Field{Name: "a", Type: batch.ArrayOf(batch.Text.Type())})
	types := []batch.Type{batch.Bool.Type(), batch.DecimalOf(2), batch.Date.Type(), batch.Float.Type(), batch.Text.Type(), batch.ArrayOf(row)}
	var rows [][]any
	for range 500 {
		rows = append(rows, []any{int64(1), int64(-150), int64(1), 0.5, "é", []any{[]any{[]any{"x", nil}}, nil}}, []any{nil, nil, nil, nil, "", []any{}})
	}
	path := filepath.Join(t.TempDir(), "a.parquet")
	if err := os.WriteFile(path, write(t, types, rows, rows[:2]), 0o600); err != nil {
		t.Fatal(err)
	}
	got := duckdb(t, "SELECT *, count(*) FROM '"+path+"' GROUP BY ALL ORDER BY ALL")
	if want := "true|-1.50|1970-01-02|0.5|é|[{'a': [x, NULL]}, NULL]|501\nNULL|NULL|NULL|NULL||[]|501"; got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}
