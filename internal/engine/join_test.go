package engine_test

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/connect"
	"github.com/riffledb/riffle/internal/engine"
	"github.com/riffledb/riffle/internal/op"
)

// joinRow is a row of a test input. Its k and v are NULL if negative, and t is in seconds.
type joinRow struct{ id, k, v, t, diff int64 }

// joinSpan is the seconds over which the rows are spread.
const joinSpan = 60

func randomJoinRows(r *rand.Rand) []joinRow {
	rows := make([]joinRow, r.IntN(5)*r.IntN(15))
	for i := range rows {
		rows[i] = joinRow{int64(i), r.Int64N(6) - 1, r.Int64N(8) - 1, r.Int64N(joinSpan), 1}
	}
	return rows
}

func orNull(x int64) any {
	if x < 0 {
		return nil
	}
	return x
}

// joinSource holds rows in chunks of a given size.
type joinSource struct {
	connect.Stored
	live bool
}

func (s *joinSource) Info() connect.Info {
	info := s.Stored.Info()
	info.Live, info.Endless = s.live, s.live
	return info
}

func newJoinSource(name string, rows []joinRow, chunk int, live bool) connect.Source {
	s := &joinSource{connect.Stored{Name: name}, live}
	for _, name := range []string{"id", "k", "v", "t", "d"} {
		s.Fields = append(s.Fields, batch.Field{Name: name, Type: batch.Int.Type()})
	}
	s.Fields[3].Type = batch.Timestamp.Type()
	for some := range slices.Chunk(rows, chunk) {
		var values [][]any
		for _, r := range some {
			values = append(values, []any{r.id, orNull(r.k), orNull(r.v), r.t * batch.Second, r.diff})
		}
		s.Batches = append(s.Batches, batch.Of(batch.Types(s.Fields), values))
	}
	return s
}

// joinResult counts each distinct row of a result, as its values with commas
// between them. A first column diff, or a last column copies, is a multiplicity.
type joinResult struct {
	rows   map[string]int64
	fields []batch.Field
	stats  engine.Stats
}

func (r *joinResult) End(op.Step) error { return nil }
func (r *joinResult) Flush() error      { return nil }

func (r *joinResult) Lane() op.Lane {
	return op.Serial(func(b *batch.Batch) error {
		for row := range b.Len {
			var values []any
			copies := int64(1)
			for i, col := range b.Cols {
				switch r.fields[i].Name {
				case "diff", "copies":
					copies *= col.Ints[row]
				default:
					values = append(values, col.Value(row))
				}
			}
			r.add(copies, values...)
		}
		return nil
	})
}

func (r *joinResult) add(copies int64, values ...any) {
	texts := make([]string, len(values))
	for i, value := range values {
		if value != nil {
			texts[i] = fmt.Sprint(value)
		}
	}
	key := strings.Join(texts, ",")
	if r.rows[key] += copies; r.rows[key] == 0 {
		delete(r.rows, key)
	}
}

func runJoin(t *testing.T, config engine.Config, query string) *joinResult {
	t.Helper()
	result := &joinResult{rows: map[string]int64{}}
	if config.Reject == nil {
		config.Reject = func(r connect.Reject) { t.Errorf("%s\nset aside a row: %v", query, r.Reason) }
	}
	session := engine.NewSession(config)
	err := session.Run(context.Background(), query, func(r engine.Result) (engine.Sink, error) {
		result.fields = r.Fields
		return result, nil
	})
	if err != nil {
		t.Fatalf("%s\n%v", query, err)
	}
	result.stats = session.Stats()
	return result
}

// joinCondition is an ON and its model. For ASOF, nearer says which of two right rows is the better.
type joinCondition struct {
	text   string
	holds  func(a, b joinRow, end int64) bool
	nearer func(b, than joinRow) bool
}

func sameKey(a, b joinRow) bool { return a.k >= 0 && a.k == b.k }

func joinConditions() []joinCondition {
	return []joinCondition{
		{text: "a.k = b.k", holds: func(a, b joinRow, _ int64) bool { return sameKey(a, b) }},
		{text: "a.k IS NOT DISTINCT FROM b.k AND b.v = a.v + 1", holds: func(a, b joinRow, _ int64) bool {
			return a.k == b.k && a.v >= 0 && b.v == a.v+1
		}},
		{text: "a.k = b.k AND a.v < b.v AND a.v > 0 AND b.v < 6", holds: func(a, b joinRow, _ int64) bool {
			return sameKey(a, b) && a.v < b.v && a.v > 0 && b.v < 6
		}},
		{text: "a.id BETWEEN b.id - b.v AND b.id + b.k", holds: func(a, b joinRow, _ int64) bool {
			return min(b.k, b.v) >= 0 && b.id-b.v <= a.id && a.id <= b.id+b.k
		}},
		{text: "b.t >= a.t AND b.t < a.t + to_seconds(a.v)", holds: func(a, b joinRow, _ int64) bool { return a.t <= b.t && b.t < a.t+a.v }},
		{text: "a.v > b.v + 3", holds: func(a, b joinRow, _ int64) bool { return b.v >= 0 && a.v > b.v+3 }},
		{text: "a.k = b.k AND b.t BETWEEN a.t AND a.t + INTERVAL 7 SECOND", holds: func(a, b joinRow, _ int64) bool {
			return sameKey(a, b) && a.t <= b.t && b.t <= a.t+7
		}},
		{text: "b.t - a.t < INTERVAL 3 SECOND AND a.t - INTERVAL 2 SECOND <= b.t AND a.v > 2", holds: func(a, b joinRow, _ int64) bool {
			return b.t-a.t < 3 && a.t-2 <= b.t && a.v > 2
		}},
	}
}

func asOfConditions() []joinCondition {
	later := func(b, than joinRow) bool { return b.t >= than.t }
	earlier := func(b, than joinRow) bool { return b.t < than.t }
	return []joinCondition{
		{"a.k = b.k AND a.t >= b.t", func(a, b joinRow, _ int64) bool { return sameKey(a, b) && a.t >= b.t }, later},
		{"b.t < a.t AND a.v > 1 AND b.v > 1", func(a, b joinRow, _ int64) bool { return b.t < a.t && a.v > 1 && b.v > 1 }, later},
		{"a.k = b.k AND a.t <= b.t", func(a, b joinRow, _ int64) bool { return sameKey(a, b) && a.t <= b.t }, earlier},
		{"a.k IS NOT DISTINCT FROM b.k AND b.t > a.t", func(a, b joinRow, _ int64) bool { return a.k == b.k && b.t > a.t }, earlier},
	}
}

// boundConditions read the end of the window.
func boundConditions() []joinCondition {
	return []joinCondition{
		{text: "a.k = b.k AND a.v + b.v = second(window_end) // 5", holds: func(a, b joinRow, end int64) bool {
			return sameKey(a, b) && min(a.v, b.v) >= 0 && a.v+b.v == end%60/5
		}},
		{text: "a.v + second(window_end) // 20 = b.v", holds: func(a, b joinRow, end int64) bool { return a.v >= 0 && a.v+end%60/20 == b.v }},
	}
}

// nestedLoops gives each row of a join to emit, with nil for a missing side.
func nestedLoops(kind string, cond joinCondition, left, right []joinRow, end int64, emit func(a, b *joinRow)) {
	taken := make([]bool, len(right))
	for _, a := range left {
		var matches []int
		for i, b := range right {
			switch {
			case !cond.holds(a, b, end):
			case cond.nearer == nil || matches == nil:
				matches, taken[i] = append(matches, i), true
			case cond.nearer(b, right[matches[0]]):
				matches[0] = i
			}
		}
		if kind == "SEMI" && matches != nil || matches == nil && (kind == "ANTI" || kind == "FULL" || strings.HasSuffix(kind, "LEFT")) {
			emit(&a, nil)
		}
		for _, i := range matches {
			if kind != "SEMI" && kind != "ANTI" {
				emit(&a, &right[i])
			}
		}
	}
	for i := range right {
		if !taken[i] && (kind == "RIGHT" || kind == "FULL") {
			emit(nil, &right[i])
		}
	}
}

// joinFlow is a way for the rows of two inputs to come.
type joinFlow struct {
	name         string
	sizes        [2]int64 // of the windows, in seconds; 0 for none
	every        int64    // 0 for a result at the end only
	live, signed [2]bool
	emit         string
}

func joinFlows() []joinFlow {
	both := [2]bool{true, true}
	return []joinFlow{
		{name: "files"},
		{name: "changes of files", emit: " EMIT CHANGES"},
		{name: "tumbling", sizes: [2]int64{10, 10}, every: 10},
		{name: "sliding", sizes: [2]int64{30, 25}, every: 5},
		{name: "long and short", sizes: [2]int64{30, 5}, every: 5},
		{name: "short and long", sizes: [2]int64{10, 40}, every: 5},
		{name: "window and table", sizes: [2]int64{30, 0}, every: 5},
		{name: "table and tumbling", sizes: [2]int64{0, 2}, every: 2},
		{name: "table and sliding", sizes: [2]int64{0, 30}, every: 5},
		{name: "changes of windows", sizes: [2]int64{30, 10}, emit: " EMIT CHANGES"},
		{name: "signed", signed: both},
		{name: "signed and file", signed: [2]bool{true, false}},
		{name: "signed and live", signed: both, live: both},
		{name: "live", live: both},
		{name: "live and table", live: [2]bool{true, false}},
		{name: "table and live", live: [2]bool{false, true}},
	}
}

// input returns one side's source as SQL, the rows to feed it, and those that remain.
func (f joinFlow) input(r *rand.Rand, side int) (text string, fed, remain []joinRow) {
	remain, text = randomJoinRows(r), "read('"+"ab"[side:side+1]+"'"
	if f.live[side] {
		slices.SortStableFunc(remain, func(a, b joinRow) int { return int(a.t - b.t) })
		text += ", lateness => 0"
	}
	if fed = slices.Clone(remain); f.signed[side] {
		text += ", diff => 'd'"
		for _, row := range randomJoinRows(r) { // these come and go, some of them twice over
			at := r.IntN(len(fed) + 1)
			row.diff = 1 + r.Int64N(2)
			fed = slices.Insert(fed, at, row)
			row.diff = -row.diff
			fed = slices.Insert(fed, at+1+r.IntN(len(fed)-at), row)
		}
	}
	switch text += ")"; {
	case f.sizes[side] > 0 && f.every > 0:
		text += fmt.Sprintf(" [LAST %d SECONDS EVERY %d SECONDS]", f.sizes[side], f.every)
	case f.sizes[side] > 0:
		text += fmt.Sprintf(" [LAST %d SECONDS]", f.sizes[side])
	}
	return text, fed, remain
}

// refreshes calls visit with the rows of each refresh that the result shows.
func (f joinFlow) refreshes(rows [2][]joinRow, visit func(end int64, rows [2][]joinRow)) {
	if f.sizes == [2]int64{} {
		visit(0, rows)
		return
	}
	first, last := int64(joinSpan), int64(-1)
	for side, size := range f.sizes {
		for _, row := range rows[side] {
			if size > 0 {
				first, last = min(first, row.t), max(last, row.t)
			}
		}
	}
	step := f.every
	if step == 0 {
		first, step = last, 1
	}
	for end := first/step*step + step; last >= 0 && end-step <= last; end += step {
		var inside [2][]joinRow
		for side, size := range f.sizes {
			inside[side] = slices.DeleteFunc(slices.Clone(rows[side]), func(row joinRow) bool { return size > 0 && (row.t >= end || row.t < end-size) })
		}
		visit(end, inside)
	}
}

func (f joinFlow) check(t *testing.T, r *rand.Rand, kind string, cond joinCondition) {
	var texts [2]string
	var rows [2][]joinRow
	sources := map[string]connect.Source{}
	for side, name := range []string{"a", "b"} {
		var fed []joinRow
		texts[side], fed, rows[side] = f.input(r, side)
		sources[name] = newJoinSource(name, fed, []int{1, 3, 1000}[r.IntN(3)], f.live[side])
	}
	// Selecting v alone makes stored rows equal; grouping asks the join for changes.
	shown, grouped := []string{"id", "v"}[r.IntN(2)], r.IntN(2) == 0
	items := []string{"a." + shown, "b." + shown}
	switch {
	case kind == "SEMI" || kind == "ANTI":
		items[1] = "NULL"
	case cond.nearer != nil: // rows with one time are equally near
		items[1] = "epoch(b.t)::BIGINT"
	}
	end, count, groups := "0", "", ""
	if f.every > 0 {
		end = "epoch(window_end)::BIGINT"
	}
	if grouped {
		count, groups = ", count(*) AS copies", " GROUP BY l, r"
	}
	query := fmt.Sprintf("SELECT %s AS e, %s AS l, %s AS r%s FROM %s a %s JOIN %s b ON %s%s%s",
		end, items[0], items[1], count, texts[0], kind, texts[1], cond.text, groups, f.emit)
	want := &joinResult{rows: map[string]int64{}}
	f.refreshes(rows, func(end int64, rows [2][]joinRow) {
		nestedLoops(kind, cond, rows[0], rows[1], end, func(a, b *joinRow) {
			values := []any{end * min(f.every, 1), nil, nil}
			for side, row := range []*joinRow{a, b} {
				switch {
				case row == nil:
				case side == 1 && cond.nearer != nil:
					values[2] = row.t
				case shown == "id":
					values[1+side] = row.id
				default:
					values[1+side] = orNull(row.v)
				}
			}
			want.add(1, values...)
		})
	})
	got := runJoin(t, engine.Config{Threads: 1 + r.IntN(4), Open: func(uri string) connect.Source { return sources[uri] }}, query)
	if !maps.Equal(got.rows, want.rows) {
		t.Fatalf("%s\non   %v\ngot  %v\nwant %v", query, rows, got.rows, want.rows)
	}
}

func TestJoinsAgreeWithNestedLoops(t *testing.T) {
	for i, flow := range joinFlows() {
		t.Run(flow.name, func(t *testing.T) {
			r := rand.New(rand.NewPCG(1, uint64(i)))
			conds := joinConditions()
			if flow.every > 0 {
				conds = append(conds, boundConditions()...)
			}
			for round := 0; round == 0 || round < 2 && !testing.Short(); round++ {
				for _, kind := range []string{"INNER", "LEFT", "RIGHT", "FULL", "SEMI", "ANTI"} {
					for _, cond := range conds {
						flow.check(t, r, kind, cond)
					}
				}
				for _, kind := range []string{"ASOF", "ASOF LEFT"} {
					for _, cond := range asOfConditions() {
						if !flow.signed[1] || !flow.live[1] { // which is refused
							flow.check(t, r, kind, cond)
						}
					}
				}
			}
		})
	}
}

// unsized hides the size of a source, so that it is taken to be too large to keep.
type unsized struct{ connect.Source }

type unsizedScan struct{ connect.Scan }

func (unsizedScan) Progress() (done, total int64) { return 0, 0 }

func (s unsized) Scan(ctx context.Context, columns []int) (connect.Scan, error) {
	scan, err := s.Source.Scan(ctx, columns)
	return unsizedScan{scan}, err
}

// Two long inputs with a row a second, where two rows in three have a match.
func TestJoinByTimeForgets(t *testing.T) {
	if testing.Short() {
		t.Skip("it needs many rows")
	}
	const tables = `WITH a AS (SELECT i AS id, to_timestamp(i) AS t FROM (SELECT %s AS i FROM 'a')),
		b AS (SELECT n AS id, to_timestamp(n + 2) AS t FROM 'b' WHERE n %% 3 > 0) `
	for _, join := range []string{
		"LEFT JOIN b ON a.id = b.id AND b.t BETWEEN a.t AND a.t + INTERVAL 5 SECOND",
		"ASOF LEFT JOIN b ON a.id % 3 = b.id % 3 AND a.t + INTERVAL 2 SECOND >= b.t",
	} {
		peak := func(order string, rows int) int64 {
			open := func(string) connect.Source { return unsized{&connect.Series{Name: "n", Step: 1, Count: int64(rows)}} }
			got := runJoin(t, engine.Config{Threads: 1, Open: open}, fmt.Sprintf(tables, order)+"SELECT count(*), count(*) FILTER (a.id = b.id) FROM a "+join)
			if want := fmt.Sprintf("%d,%d", rows, rows/3*2); got.rows[want] != 1 {
				t.Errorf("%s, in the order %s: got %v, want %s", join, order, got.rows, want)
			}
			return got.stats.PeakState
		}
		if short, long := peak("n", 300_000), peak("n", 900_000); long > short*3/2 {
			t.Errorf("%s: the state grew from %d to %d bytes", join, short, long)
		}
		peak("(n + 20000) % 210000", 210_000)
	}
	open := func(string) connect.Source { return unsized{&connect.Series{Name: "n", Step: 1, Count: 300_000}} }
	got := runJoin(t, engine.Config{Open: open}, fmt.Sprintf(tables, "n")+`SELECT count(*), count(id) FROM (
		SELECT a.t, b.id FROM a LEFT JOIN b ON a.id = b.id AND b.t BETWEEN a.t AND a.t + INTERVAL 1 HOUR) [EVERY 5 MINUTES]`)
	if want := map[string]int64{"300,200": 1000}; !maps.Equal(got.rows, want) {
		t.Errorf("in windows after the join: got %v, want %v", got.rows, want)
	}
}

// The second join must wait for the rows that the first still holds.
func TestJoinsByTimeChain(t *testing.T) {
	var rows []joinRow
	for i := range int64(300) {
		rows = append(rows, joinRow{i, i % 20, 0, i, 1})
	}
	source := newJoinSource("events", rows, 4, true)
	got := runJoin(t, engine.Config{Open: func(string) connect.Source { return source }}, `WITH e AS (FROM read('events', lateness => 0))
		SELECT count(b.id), count(c.id) FROM e a
		LEFT JOIN e b ON a.k = b.k AND b.t BETWEEN a.t + INTERVAL 1 SECOND AND a.t + INTERVAL 45 SECOND
		LEFT JOIN e c ON c.t BETWEEN a.t AND a.t + INTERVAL 1 SECOND EMIT CHANGES`)
	// 260 rows have two later ones with their key, 20 have one, and 20 have none.
	if want := map[string]int64{"1080,1119": 1}; !maps.Equal(got.rows, want) {
		t.Errorf("got %v, want %v", got.rows, want)
	}
}

func TestJoinSetsLateRowsAside(t *testing.T) {
	// The first row has been forgotten, and given unmatched, when its match comes.
	rows := []joinRow{{0, 1, 0, 10, 1}, {1, 2, 1, 50, 1}, {2, 1, 1, 11, 1}, {3, 2, 0, 50, 1}}
	source := newJoinSource("events", rows, 1, true)
	var reasons []string
	config := engine.Config{
		Open:   func(string) connect.Source { return source },
		Reject: func(r connect.Reject) { reasons = append(reasons, r.Reason.Error()) },
	}
	got := runJoin(t, config, `WITH e AS (FROM read('events', lateness => 0))
		SELECT a.id, b.id FROM e a LEFT JOIN e b ON a.k = b.k AND b.v = 1 AND b.t BETWEEN a.t AND a.t + INTERVAL 5 SECOND WHERE a.v = 0`)
	if want := map[string]int64{"0,": 1, "3,1": 1}; !maps.Equal(got.rows, want) {
		t.Errorf("got %v, want %v", got.rows, want)
	}
	if len(reasons) != 1 || !strings.Contains(reasons[0], "1970-01-01T00:00:11Z, is too late to be joined") {
		t.Errorf("set aside: %q", reasons)
	}
}

func TestJoinsAgreeWithDuckDB(t *testing.T) {
	if _, err := exec.LookPath("duckdb"); err != nil {
		t.Skip("duckdb is not on PATH")
	}
	text, err := os.ReadFile(filepath.Join("testdata", "joins.sql"))
	if err != nil {
		t.Fatal(err)
	}
	queries := slices.DeleteFunc(strings.Split(string(text), "\n"), func(line string) bool { return line == "" || line[0] == '-' })
	for seed := range uint64(3) {
		r := rand.New(rand.NewPCG(2, seed))
		script, sources := "", map[string]connect.Source{}
		for _, name := range []string{"a", "b", "c"} {
			rows := randomJoinRows(r)
			for len(rows) < 15*int(seed) {
				rows = randomJoinRows(r)
			}
			sources[name] = newJoinSource(name, rows, 7, false)
			script += "CREATE TABLE " + name + " (id BIGINT, k BIGINT, v BIGINT, t TIMESTAMP, d BIGINT);"
			for _, row := range rows {
				script += fmt.Sprintf("INSERT INTO %s VALUES (%d, nullif(%d, -1), nullif(%d, -1), epoch_ms(%d), 1);\n", name, row.id, row.k, row.v, 1000*row.t)
			}
		}
		duckdb := exec.CommandContext(t.Context(), "duckdb", "-csv", "-noheader", "-nullvalue", "", "-bail")
		duckdb.Stdin = strings.NewReader(script + strings.Join(queries, "; SELECT 'next';\n") + ";")
		out, err := duckdb.CombinedOutput()
		if err != nil {
			t.Fatalf("duckdb: %v\n%s", err, out)
		}
		for i, answer := range strings.Split(strings.NewReplacer("true", "1", "false", "0", `"`, "").Replace(string(out)), "next\n") {
			want := map[string]int64{}
			for line := range strings.Lines(answer) {
				want[strings.TrimSpace(line)]++
			}
			config := engine.Config{Threads: 1 + i%3, Open: func(uri string) connect.Source { return sources[uri] }}
			got := runJoin(t, config, "WITH a AS (FROM 'a'), b AS (FROM 'b'), c AS (FROM 'c') "+queries[i])
			if !maps.Equal(got.rows, want) {
				t.Errorf("seed %d: %s\ngot  %v\nwant %v", seed, queries[i], got.rows, want)
			}
		}
	}
}
