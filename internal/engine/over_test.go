package engine_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/batch/batchtest"
	"github.com/riffledb/riffle/internal/connect"
	"github.com/riffledb/riffle/internal/engine"
	"github.com/riffledb/riffle/internal/op"
)

// overResult counts each distinct row of a result.
type overResult map[string]int64

func (r overResult) add(copies int64, values []any) {
	key := fmt.Sprint(values)
	if r[key] += copies; r[key] == 0 {
		delete(r, key)
	}
}

// overSink hands each row to a function, with its diff if there is one.
type overSink struct {
	op.Discard
	fields []batch.Field
	take   func(copies int64, values []any)
}

func (overSink) Flush() error { return nil }

func (s overSink) Lane() op.Lane {
	return op.Serial(func(b *batch.Batch) error {
		for i := range b.Len {
			if row := batchtest.RowOf(b.Cols, i); len(row) > 0 && s.fields[0].Name == "diff" {
				s.take(row[0].(int64), row[1:])
			} else {
				s.take(1, row)
			}
		}
		return nil
	})
}

// overSource is a table in chunks of a given size, which may pass for an endless stream.
type overSource struct {
	connect.Stored
	live bool
}

func (s *overSource) Info() connect.Info {
	return connect.Info{Name: s.Name, Fields: s.Fields, Live: s.live, Endless: s.live}
}

// overConfig returns a configuration in which every path is a table of the rows.
func overConfig(rows [][]any, threads, chunk int, live bool) engine.Config {
	s := &overSource{connect.Stored{Name: "rows", Fields: overFields()}, live}
	for some := range slices.Chunk(rows, chunk) {
		s.Batches = append(s.Batches, batch.Of(batch.Types(s.Fields), some))
	}
	return engine.Config{Threads: threads, Open: func(string) connect.Source { return s }}
}

func runOver(ctx context.Context, config engine.Config, query string, take func(int64, []any)) error {
	return engine.NewSession(config).Run(ctx, query, func(r engine.Result) (engine.Sink, error) {
		return overSink{fields: r.Fields, take: take}, nil
	})
}

func checkOver(t *testing.T, config engine.Config, query string, want overResult) {
	t.Helper()
	got := overResult{}
	config.Reject = func(r connect.Reject) { t.Errorf("%s\nset aside a row: %v", query, r.Reason) }
	if err := runOver(t.Context(), config, query, got.add); err != nil {
		t.Fatalf("%s\n%v", query, err)
	}
	for row, n := range want {
		if got[row] -= n; got[row] == 0 {
			delete(got, row)
		}
	}
	if len(got) > 0 {
		t.Errorf("%s\nrows too many or too few: %.500s", query, fmt.Sprint(got))
	}
}

func TestOverMatchesTheModelOnTables(t *testing.T) {
	for seed := range uint64(400) {
		r := rand.New(rand.NewPCG(seed, 1))
		rows, q, want := randomOverRows(r, r.IntN(40), r.IntN(2) == 0), randomOverQuery(r, false), overResult{}
		q.answer(want, rows)
		checkOver(t, overConfig(rows, 1+r.IntN(4), oneOf(r, 1, 7, 100), false), q.text("id", "'rows'"), want)
	}
}

// The clock of the test stands still, so with no lateness each chunk releases the rows before it.
func TestOverMatchesTheModelOnStreams(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for seed := range uint64(400) {
			r := rand.New(rand.NewPCG(seed, 2))
			rows, q, want := randomOverRows(r, r.IntN(40), false), randomOverQuery(r, true), overResult{}
			q.answer(want, rows)
			checkOver(t, overConfig(rows, 1+r.IntN(4), oneOf(r, 1, 3, 10), true), q.text("id", "read('rows', lateness => 0)"), want)
		}
	})
}

func TestOverAppliesWithinEachRefresh(t *testing.T) {
	for seed := range uint64(150) {
		r := rand.New(rand.NewPCG(seed, 3))
		size, every := 1+r.IntN(16), 1+r.IntN(5)
		rows, q, want := randomOverRows(r, 6*every, true), randomOverQuery(r, true), overResult{}
		for end := every; end <= len(rows); end += every {
			q.answer(want, rows[max(end-size, 0):end], end)
		}
		from := fmt.Sprintf("'rows' [LAST %d ROWS EVERY %d ROWS]", size, every)
		checkOver(t, overConfig(rows, 1+r.IntN(4), oneOf(r, 1, 7, 100), false), q.text("window_end, id", from), want)
	}
}

// A subquery with LIMIT is no stream, so its rows are sorted; and a bound that
// is not a plain comparison gets every row a rank.
func TestOverAgreesWithItselfOnManyRows(t *testing.T) {
	const calls = `lag(x IGNORE NULLS) OVER w AS a, lead(id, 2) OVER w AS b, max(x) OVER (w ROWS 3000 PRECEDING) AS c,
		sum(x) OVER (ORDER BY t RANGE BETWEEN INTERVAL 1 HOUR PRECEDING AND INTERVAL 1 MINUTE FOLLOWING) AS d, rank() OVER w AS e`
	rows := randomOverRows(rand.New(rand.NewPCG(1, 4)), 180_000, false)
	config := overConfig(rows, 3, 5000, false)
	streamed := "SELECT id, " + calls + " FROM %s WINDOW w AS (PARTITION BY k ORDER BY t, id)"
	ranked := "SELECT id, rank() OVER (PARTITION BY k, x ORDER BY t DESC) AS a, a AS b, a AS c, a AS d, a AS e FROM 'rows' QUALIFY %s"
	for _, pair := range [][2]string{
		{fmt.Sprintf(streamed, "'rows'"), fmt.Sprintf(streamed, "(FROM 'rows' LIMIT 1000000)")},
		{fmt.Sprintf(ranked, "a <= 70"), fmt.Sprintf(ranked, "a + 1 <= 71")},
	} {
		const digest = "SELECT count(*), sum(id % 97 * a), sum(id % 89 * b), sum(id % 83 * c), sum(id % 79 * d), sum(id % 73 * e) FROM ("
		result := overResult{}
		if err := runOver(t.Context(), config, digest+pair[1]+")", result.add); err != nil || len(result) != 1 {
			t.Fatal(err, result)
		}
		checkOver(t, config, digest+pair[0]+")", result)
	}
}

func TestOverStreamsAFileInFlatMemory(t *testing.T) {
	if testing.Short() {
		t.Skip("it needs many rows")
	}
	const query = `SELECT max(a), max(b) FROM (SELECT first_value(price) OVER (PARTITION BY bidder % 10 ORDER BY dateTime) AS a,
		count(*) OVER (PARTITION BY auction ORDER BY dateTime RANGE INTERVAL 1 SECOND PRECEDING) AS b FROM read('gen://nexmark/bid', rows => 1000000))`
	if err := runOver(t.Context(), engine.Config{Memory: 48 << 20}, query, overResult{}.add); err != nil {
		t.Error(err)
	}
	err := runOver(t.Context(), engine.Config{Memory: 48 << 20}, strings.ReplaceAll(query, "BY dateTime)", "BY price)"), overResult{}.add)
	if _, ok := errors.AsType[*op.MemoryError](err); !ok {
		t.Errorf("sorting the same rows should pass the limit, and gave %v", err)
	}
}

// overTimeline notes each line that a live query shows, and the second at which it does.
type overTimeline struct {
	start time.Time
	lines []string
}

func (l *overTimeline) Write(text []byte) (int, error) {
	for line := range strings.Lines(string(text)) {
		l.lines = append(l.lines, fmt.Sprintf("%ds %s", time.Since(l.start)/time.Second, strings.TrimSpace(line)))
	}
	return len(text), nil
}

func TestOverOnALivePipe(t *testing.T) {
	// An input's words are rows of a second and a value, or pauses of a second.
	for _, c := range []struct{ name, query, input, want string }{
		{"rows come out in time order, once lateness has passed", "SELECT x, lag(x) OVER (ORDER BY t) FROM stdin",
			"1,b 0,a . . . . 5,c . . . .", "2s a, | 2s b,a | 6s c,b"},
		{"a row waits for its lead", "SELECT x, lead(x) OVER (ORDER BY t) FROM stdin",
			"0,a . . . . 4,b . . . .", "6s a,b | 8s b,"},
		{"the clock settles a frame that reaches ahead", "SELECT x, count(*) OVER (ORDER BY t RANGE BETWEEN CURRENT ROW AND INTERVAL 3 SECONDS FOLLOWING) FROM stdin",
			"0,a . 1,b . . . . . . .", "5s a,2 | 6s b,1"},
		{"a row that is too late is set aside", "SELECT x, row_number() OVER (ORDER BY t) FROM stdin",
			"5,a . . . 1,b 6,c . . .", "2s a,1 | 3s set aside: 2000-01-01T00:00:01Z,b | 5s c,2"},
		{"one OVER streams into another", "SELECT x, sum(new::BIGINT) OVER (ORDER BY t) FROM (SELECT *, x IS DISTINCT FROM lag(x) OVER (ORDER BY t) AS new FROM stdin)",
			"0,a . 1,a . 2,b . . . .", "2s a,1 | 3s a,1 | 4s b,2"},
		{"arrival order needs no wait", "SELECT x, row_number() OVER (), count(*) OVER (ORDER BY row_number) FROM stdin",
			"5,a . 1,b .", "0s a,1,1 | 1s b,2,2"},
		{"so does the first row of each key", "SELECT DISTINCT ON (x) x, second(t) FROM stdin",
			"0,a . 1,a 1,b .", "0s a,0 | 1s b,1"},
		{"the top rows are sent as they change", "SELECT x FROM stdin QUALIFY rank() OVER (ORDER BY x DESC) <= 2 EMIT CHANGES",
			"0,b . 0,c . 0,a . 0,d .", "0s 1,b | 1s 1,c | 3s -1,b | 3s 1,d"},
		{"rows that the clock releases refresh what reads them", "SELECT max(n) FROM (SELECT rank() OVER (ORDER BY t) AS n FROM stdin) EMIT INSERTS",
			"0,a . . . 3,b . . .", "2s 1 | 5s 2"},
	} {
		t.Run(c.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				stdin, pipe := io.Pipe()
				go func() {
					text := "t,x\n"
					for word := range strings.FieldsSeq(c.input) {
						if word != "." {
							text += "2000-01-01T00:00:0" + strings.Replace(word, ",", "Z,", 1) + "\n"
							continue
						}
						_, _ = io.WriteString(pipe, text) // a failure shows in the result
						time.Sleep(time.Second)
						text = ""
					}
					_ = pipe.Close()
				}()
				shown := &overTimeline{start: time.Now()}
				config := engine.Config{Stdin: stdin, Reject: func(r connect.Reject) { _, _ = fmt.Fprintf(shown, "set aside: %s", r.Record) }}
				if err := engine.NewSession(config).Run(t.Context(), c.query, engine.Encode(shown, "csv")); err != nil {
					t.Fatal(err)
				}
				if got := strings.Join(shown.lines[1:], " | "); got != c.want {
					t.Errorf("got  %s\nwant %s", got, c.want)
				}
			})
		})
	}
}

func TestOverSaysWhenItsStateGrows(t *testing.T) {
	for call, grows := range map[string]bool{
		"lag(x) OVER (PARTITION BY k ORDER BY t)": false, "sum(x) OVER (ROWS UNBOUNDED PRECEDING)": false,
		"median(x) OVER (ORDER BY t ROWS 5 PRECEDING)": false, "median(x) OVER (ORDER BY t)": true,
		"sum(x) OVER ()": true, "rank() OVER (ORDER BY x)": true, "ntile(4) OVER (ORDER BY t)": true,
	} {
		config, told := overConfig(nil, 1, 1, true), false
		config.Notice = func(notice string) { told = strings.Contains(notice, "grows") }
		if err := runOver(t.Context(), config, "SELECT "+call+" FROM 'rows'", overResult{}.add); err != nil || told != grows {
			t.Errorf("%s: told of growth: %v; error: %v", call, told, err)
		}
	}
}

// selectQueries returns queries on a table named r, one a line, whose results are whole numbers.
func selectQueries(t testing.TB) []string {
	text, err := os.ReadFile(filepath.Join("testdata", "select.sql"))
	if err != nil {
		t.Fatal(err)
	}
	return slices.DeleteFunc(strings.Split(string(text), "\n"), func(line string) bool { return line == "" || line[0] == '-' })
}

func TestSelectAndOverAgreeWithDuckDB(t *testing.T) {
	if _, err := exec.LookPath("duckdb"); err != nil {
		t.Skip("duckdb is not on PATH")
	}
	r := rand.New(rand.NewPCG(1, 5))
	rows, queries := randomOverRows(r, 50, true), selectQueries(t)
	for range 200 {
		queries = append(queries, randomOverQuery(r, true).text("id", "r"))
	}
	script := "CREATE TABLE r (id BIGINT, k BIGINT, x BIGINT, t TIMESTAMP);\n"
	for _, row := range rows {
		script += strings.ReplaceAll(fmt.Sprintf("INSERT INTO r VALUES (%v, %v, %v, make_timestamp(%v::BIGINT));\n", row...), "<nil>", "NULL")
	}
	for _, query := range queries {
		script += "SELECT coalesce(to_json(list(json_array(*COLUMNS(*)))), '[]') FROM (" + query + ");\n"
	}
	duckdb := exec.CommandContext(t.Context(), "duckdb", "-list", "-noheader", "-bail")
	duckdb.Stdin = strings.NewReader(script)
	out, err := duckdb.CombinedOutput()
	answers := slices.Collect(strings.Lines(string(out)))
	if err != nil || len(answers) != len(queries) {
		t.Fatalf("duckdb: %v\n%s", err, out[max(len(out)-500, 0):])
	}
	for i, answer := range answers {
		var theirs [][]any
		if err := json.Unmarshal([]byte(answer), &theirs); err != nil {
			t.Fatal(err)
		}
		want := overResult{}
		for _, row := range theirs {
			want.add(1, row)
		}
		checkOver(t, overConfig(rows, 1+i%3, 16, false), "WITH r AS (FROM 'rows') FROM ("+queries[i]+")", want)
	}
}

// mutate changes a few tokens of a query, taking new ones from another.
func mutate(r *rand.Rand, query, other string) string {
	token := regexp.MustCompile(`\w+\([^()]*\)|\w+|'[^']*'|[<>=]+|\S`)
	tokens, spare := token.FindAllString(query, -1), token.FindAllString(other+" NULL 0 1.5 'a' t [x] * unnest([1]) window_end 9223372036854775807", -1)
	for n := r.IntN(3); n >= 0 && len(tokens) > 0; n-- {
		at, from := r.IntN(len(tokens)), r.IntN(len(spare))
		switch r.IntN(6) {
		case 0:
			tokens = slices.Delete(tokens, at, min(at+1+r.IntN(3), len(tokens)))
		case 1:
			tokens = slices.Insert(tokens, at, spare[from:min(from+1+r.IntN(8), len(spare))]...)
		default:
			tokens[at] = spare[from]
		}
	}
	return strings.Join(tokens, " ")
}

// FuzzSelect checks that no query makes the planner or the operators fail in themselves.
func FuzzSelect(f *testing.F) {
	queries, rows := selectQueries(f), randomOverRows(rand.New(rand.NewPCG(1, 6)), 12, true)
	for i, query := range queries {
		f.Add(query, uint64(i))
	}
	sources := []string{"'rows'", "'rows'", "'rows' [LAST 5 ROWS EVERY 2 ROWS]", "read('rows', on_error => 'skip') [LAST 4 SECONDS]", "read('rows', diff => 1)"}
	f.Fuzz(func(t *testing.T, query string, seed uint64) {
		r := rand.New(rand.NewPCG(seed, 7))
		for range 25 {
			other := oneOf(r, oneOf(r, queries...), randomOverQuery(r, false).text("id", "r"))
			text := fmt.Sprintf("WITH r AS (FROM %s) FROM (%s) %s", oneOf(r, sources...),
				oneOf(r, query, mutate(r, query, other), mutate(r, query, other), mutate(r, other, query)), oneOf(r, "", "", "EMIT CHANGES", "LIMIT 2"))
			config := overConfig(rows, 2, 5, r.IntN(3) == 0)
			config.Memory = 64 << 20
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			err := runOver(ctx, config, text, func(int64, []any) {})
			if fault, ok := errors.AsType[*engine.Fault](err); ok {
				t.Errorf("%s\n%v\n%s", text, fault, fault.Stack)
			}
			cancel()
		}
	})
}
