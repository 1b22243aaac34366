package engine_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/connect"
	"github.com/riffledb/riffle/internal/engine"
	"github.com/riffledb/riffle/internal/op"
	"github.com/riffledb/riffle/internal/plan"
	"github.com/riffledb/riffle/internal/sql"
)

func printed(t *testing.T, config engine.Config, script string) string {
	t.Helper()
	var out strings.Builder
	if err := engine.NewSession(config).Run(t.Context(), script, engine.Encode(&out, "csv")); err != nil {
		if fault, ok := errors.AsType[*engine.Fault](err); ok {
			t.Logf("%s", fault.Stack)
		}
		t.Fatalf("%s: %v", script, err)
	}
	return out.String()
}

// readings are seeded rows, with whatever else a test says of them.
type readings struct {
	*connect.Stored
	live   bool
	weight string
}

func (r *readings) Info() connect.Info {
	return connect.Info{Name: r.Name, Fields: r.Fields, Live: r.live, Endless: r.live, Weight: r.weight}
}

func (r *readings) config() engine.Config {
	return engine.Config{Open: func(string) connect.Source { return r }}
}

// newReadings gives a weight of 3 to the rows from 1000 to 1099.
func newReadings(n int) *readings {
	r, whole := rand.New(rand.NewPCG(5, 6)), batch.Int.Type()
	fields := []batch.Field{{Name: "k", Type: whole}, {Name: "n", Type: whole}, {Name: "x", Type: batch.Float.Type()},
		{Name: "items", Type: batch.ArrayOf(whole)}, {Name: "w", Type: batch.Float.Type()}}
	rows := make([][]any, n)
	for i := range rows {
		rows[i] = []any{int64(r.IntN(3)), int64(r.IntN(1 + r.IntN(50))), float64(r.IntN(4000)) / 8, []any{int64(r.IntN(3)), int64(r.IntN(6))}, nil}
		if r.IntN(20) == 0 {
			rows[i][1+r.IntN(3)] = nil
		}
		if i/100 == 10 {
			rows[i][4] = 3.0
		}
	}
	s := &readings{Stored: &connect.Stored{Name: "readings", Fields: fields}}
	for part := range slices.Chunk(rows, 700) {
		s.Batches = append(s.Batches, batch.Of(batch.Types(fields), part))
	}
	return s
}

func scalableCalls() []string {
	return []string{
		"count(*), count(x), count_if(n > 3), sum(n), sum(x), sum(n::DECIMAL(9, 2)), avg(n), avg(x) FILTER (WHERE n > 9), avg(n::DECIMAL(9, 2))",
		"median(n), quantile_cont(x, [0.1, 0.9]), quantile_disc(n::DECIMAL(9, 2), 0.3), approx_quantile(x, [0.5, 0.99]), approx_quantile(n, 0.2)",
		"count(*), frequent_items(n, support => 0.05)",
		"frequent_items(items, top => 2, weight => n, error => 0.1)",
		"frequent_itemsets(items, min_count => 40)",
		"frequent_itemsets(items, support => 0.1, error => 0.01)",
		"association_rules(items, support => 0.05, confidence => 0.1)",
		"kmeans(ROW(n), k => 1)",
	}
}

func sortedLines(text string) []string {
	return slices.Sorted(slices.Values(strings.Split(strings.TrimSpace(text), "\n")))
}

func TestNothingShedIsExact(t *testing.T) {
	s := newReadings(3000)
	for _, calls := range scalableCalls() {
		for _, from := range []string{"", "[EVERY 1000 ROWS] WHERE n < 0", "[EVERY 1000 ROWS] GROUP BY ROLLUP (k)", "[LAST 2500 ROWS EVERY 500 ROWS] GROUP BY k", "[SINCE START EVERY 900 ROWS]"} {
			query := "SELECT " + calls + ", sample_rate() FROM read('s', sample => %s) " + from
			got, want := printed(t, s.config(), fmt.Sprintf(query, "0.999999999")), printed(t, s.config(), fmt.Sprintf(query, "1"))
			if !slices.Equal(sortedLines(got), sortedLines(want)) && (!strings.Contains(calls, "kmeans") || from == "") {
				t.Errorf("%s\n got %s\nwant %s", query, got, want)
			}
		}
	}
}

func TestSamplesDoNotDependOnThreads(t *testing.T) {
	s := newReadings(6000)
	for _, calls := range scalableCalls() {
		query := "SET enhance = on; SELECT window_end, k, " + calls + " FROM read('s', sample => 0.2) [LAST 1000 ROWS EVERY 250 ROWS] GROUP BY k"
		one, many := s.config(), s.config()
		one.Threads, many.Threads = 1, 4
		if a, b := printed(t, one, query), printed(t, many, query); !slices.Equal(sortedLines(a), sortedLines(b)) {
			t.Errorf("%s\n%s\n%s", query, a, b)
		}
	}
}

func TestALossMarksEveryGroupOfItsWindows(t *testing.T) {
	s := newReadings(3000)
	s.weight = "w"
	for query, want := range map[string]string{
		"SELECT count(*) AS n FROM 's' [EVERY 1000 ROWS]": "n,sample_rate 1000,1.0 1200,0.8333333333333334 1000,1.0",
		"SELECT count(*) AS n, upper_bound(count(*)) > count(*) AS open, lower_bound(max(k)) AS low FROM 's' [EVERY 1000 ROWS] WHERE w IS NULL": "n,open,low,partial 1000,false,2,false 900,true,,true 1000,false,2,false",
		"SELECT count(*) AS n, upper_bound(count(*)) AS most FROM 's' [EVERY 1000 ROWS] JOIN (VALUES (1)) ON true":                              "n,most,partial 1000,1000,false 1000,,true 1000,1000,false",
		"SELECT DISTINCT 1 AS one FROM 's' [EVERY 1000 ROWS]":                                                                                   "one,partial 1,false 1,true 1,false",
		"SELECT k >= 0 AS k FROM 's' LIMIT 1":                                                                                                   "k true",
	} {
		if got := strings.Join(strings.Fields(printed(t, s.config(), query)), " "); got != want {
			t.Errorf("%s\n got %s\nwant %s", query, got, want)
		}
	}
}

func writeLines(t *testing.T, name, header string, n int, line func(i int) string) string {
	t.Helper()
	text, path := []byte(header), filepath.Join(t.TempDir(), name)
	for i := range n {
		text = append(append(text, line(i)...), '\n')
	}
	if err := os.WriteFile(path, text, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestRowsShedBeforeDecodingAreTheSameRows(t *testing.T) {
	const n = 40000
	for _, c := range [][2]string{
		{"a || b", writeLines(t, "a.csv", "a,b\n", n, func(i int) string { return fmt.Sprintf("%d,\"x\"\"%s%d\"", i, "\n"[:i%2], i) + "\n"[:i%97/96] })},
		{"a || b", writeLines(t, "a.jsonl", "", n, func(i int) string { return fmt.Sprintf(`{"a":%d,"b":"\t%[1]d"}`, i) + "\n "[:i%97/96*2] })},
		{"items::TEXT", writeLines(t, "a.dat", "", n, func(i int) string { return strings.Repeat(fmt.Sprint(i, " "), (i+1)%4) })},
	} {
		for _, window := range []string{"", "[EVERY 7000 ROWS]"} {
			sample := fmt.Sprintf("CREATE TABLE kept AS SELECT row_number AS i, %s AS v FROM read('%s', sample => 0.1) %s;", c[0], c[1], window)
			got := printed(t, engine.Config{}, sample+fmt.Sprintf(`SELECT count(*) BETWEEN 3800 AND 4200 AS tenth, bool_and(v = %s) AS same
				FROM kept JOIN '%s' AS whole ON i = whole.row_number`, c[0], c[1]))
			if got != "tenth,same\ntrue,true\n" {
				t.Errorf("%s: %s", sample, got)
			}
		}
	}
}

func TestABadRowInASampleIsNamedByItsLine(t *testing.T) {
	path := writeLines(t, "a.csv", "a,b\n", 60000, func(i int) string { return fmt.Sprintf("%d,%s", i, []string{"1", "one"}[i%50/49]) })
	rejects := 0
	config := engine.Config{Reject: func(r connect.Reject) {
		var row int
		if _, err := fmt.Sscanf(string(r.Record), "%d,one", &row); err != nil || !strings.Contains(r.Reason.Error(), fmt.Sprintf("line %d,", row+2)) {
			t.Errorf("%s: %v", r.Record, r.Reason)
		}
		rejects++
	}}
	got := printed(t, config, "SELECT avg(b) AS b, upper_bound(sum(a)) > 0 AS s FROM read('"+path+"', columns => 'a BIGINT, b BIGINT', on_error => 'skip', sample => 0.1)")
	if got != "b,s,sample_rate\n1.0,true,0.1\n" || rejects < 80 || rejects > 160 {
		t.Errorf("%d rejects, and %s", rejects, got)
	}
	path = writeLines(t, "b.csv", "a\n", 300000, func(i int) string { return []string{"1", "1.5"}[i/290000] })
	if got := printed(t, engine.Config{}, "SELECT quantile(a, 0.99) AS q, sample_rate() < 1 AS s FROM read('"+path+"', sample => 0.1)"); got != "q,s\n1.5,true\n" {
		t.Errorf("a column that turns out wider gives %s", got)
	}
}

// shedFlow is a flow of one view over the stream s.
type shedFlow struct {
	*engine.Flow
	out  strings.Builder
	sink engine.Sink
}

func newShedFlow(t *testing.T, s *readings, view string) *shedFlow {
	t.Helper()
	return newShedFlowIn(t, engine.Config{}, s, view)
}

func newShedFlowIn(t *testing.T, config engine.Config, s *readings, view string) *shedFlow {
	t.Helper()
	statements, err := sql.Parse("CREATE STREAM s (k BIGINT); CREATE MATERIALIZED VIEW v " + view)
	if err != nil {
		t.Fatal(err)
	}
	f, v := &shedFlow{}, statements[1].(*sql.Create)
	f.Flow, err = engine.NewFlow(t.Context(), config, []*plan.Object{{Create: statements[0].(*sql.Create), Source: s}},
		[]engine.Standing{{Query: v.Query, Options: v.Options, Created: 1, Out: func(r engine.Result) op.Operator {
			f.sink, _ = engine.Encode(&f.out, "jsonl")(r)
			return f.sink
		}}})
	if err != nil {
		t.Fatal(err)
	}
	return f
}

func (f *shedFlow) step(t *testing.T, s *readings, i int, tuning *engine.Tuning) []string {
	t.Helper()
	f.out.Reset()
	f.SetTuning(tuning)
	if err := errors.Join(f.Feed("s", []engine.Arrived{{Rows: s.Batches[i], FirstRow: int64(700 * i), At: 1}}), f.sink.Flush()); err != nil {
		t.Fatal(err)
	}
	return sortedLines(f.out.String())
}

func TestAFlowThatIsBehindShedsRepeatablyAndRecovers(t *testing.T) {
	s := newReadings(7000)
	s.live = true
	for _, calls := range scalableCalls() {
		view := "WITH (max_lag => '10 milliseconds', enhance => 'on') AS SELECT " + calls + " FROM s [LAST 1400 ROWS EVERY 700 ROWS]"
		f, exact, restored := newShedFlow(t, s, view), newShedFlow(t, s, view), (*shedFlow)(nil)
		for i := range s.Batches {
			var tuning *engine.Tuning
			if i < 6 {
				time.Sleep(4 * time.Millisecond)
				tuning = f.Tune(1) // all the rows have waited since the start
			}
			got, want := f.step(t, s, i, tuning), exact.step(t, s, i, nil)
			if i >= 2 && i <= 6 && strings.Contains(got[0], `"sample_rate":1`) || i > 6 && !slices.Equal(got, want) {
				t.Fatalf("%s, step %d: %v, and exactly %v", calls, i, got, want)
			}
			if restored != nil {
				if again := restored.step(t, s, i, tuning); !slices.Equal(again, got) {
					t.Fatalf("%s, step %d: %v, and after a restart %v", calls, i, got, again)
				}
			} else if i == 3 {
				restored = newShedFlow(t, s, view)
				f.copyTo(t, restored)
			}
		}
	}
}

func (f *shedFlow) copyTo(t *testing.T, restored *shedFlow) {
	t.Helper()
	sections := map[string]*bytes.Buffer{}
	if err := errors.Join(f.Save(func(name string) io.Writer {
		sections[name] = new(bytes.Buffer)
		return sections[name]
	}), restored.Load(func(name string) io.Reader { return sections[name] })); err != nil {
		t.Fatal(err)
	}
}

func TestCoarseningOutlastsARestart(t *testing.T) {
	const view = "WITH (adapt => 'on') AS SELECT approx_quantile(hash(row_number), 0.5, error => 0.00001) FROM s [SINCE START EVERY 70000 ROWS] GROUP BY k"
	s, config := newReadings(280000), engine.Config{Memory: 56 << 20}
	s.live = true
	f, restored := newShedFlowIn(t, config, s, view), newShedFlowIn(t, config, s, view)
	for i := 0; i < len(s.Batches) && f.Adapted(0).Error == 1; i++ {
		f.step(t, s, i, f.Tune(0))
	}
	if f.copyTo(t, restored); f.Adapted(0).Error == 1 || restored.Adapted(0).Error != f.Adapted(0).Error {
		t.Errorf("the error was %v times its own, and after a restart %v", f.Adapted(0).Error, restored.Adapted(0).Error)
	}
}

func TestACubeOfWeightedRowsMustNameTheWeight(t *testing.T) {
	s := newReadings(3000)
	s.weight = "w"
	const cube = "CREATE CUBE c WITH (time => to_timestamp(k)) AS SELECT %s AS n FROM 's'; SELECT %[1]s AS n FROM c"
	err := engine.NewSession(s.config()).Run(t.Context(), fmt.Sprintf(cube, "count(*)"), engine.Encode(io.Discard, "csv"))
	if err == nil || !strings.Contains(err.Error(), "may stand for many") {
		t.Errorf("a plain count gives %v", err)
	}
	if got := printed(t, s.config(), fmt.Sprintf(cube, "sum(coalesce(w, 1))")); got != "n\n3200.0\n" {
		t.Errorf("the weights come to %s", got)
	}
}

func TestSummariesShrinkToTheirMemoryWithBoundsThatHold(t *testing.T) {
	const from = ` FROM (SELECT row_number %% 40 AS g, floor(pow(1e6, hash(row_number) %% 99991 / 99991))::BIGINT AS v, hash(-row_number) %% 99991 AS x,
		items FROM read('gen://baskets', rows => 200000)) [LAST 200000 ROWS EVERY %d ROWS] `
	for _, c := range []struct{ query, sketch, exact, holds string }{
		{"SELECT window_end, g AS id, %s AS q, lower_bound(q) AS lower, upper_bound(q) AS upper" + from + "GROUP BY g", "approx_quantile(x, 0.9, error => 0.00001)", "quantile(x, 0.9)", "q"},
		{"SELECT *, item AS id FROM (SELECT window_end, %s" + from + ")", "frequent_items(v, support => 0.005, error => 0.00001)", "frequent_items(v, support => 0.005)", "count"},
		{"SELECT *, itemset AS id FROM (SELECT window_end, %s" + from + ")", "frequent_itemsets(items, support => 0.02, error => 0.001)", "frequent_itemsets(items, support => 0.02)", "count"},
	} {
		if testing.Short() && c.holds == "count" {
			continue
		}
		last := "SELECT * FROM (" + c.query + ") WHERE window_end = 200000;"
		got := printed(t, engine.Config{Memory: 56 << 20}, "CREATE TABLE b AS "+fmt.Sprintf(last, c.exact, 200000)+
			"SET adapt = on; CREATE TABLE a AS "+fmt.Sprintf(last, c.sketch, 20000)+
			"SELECT count(*) > 5 AND bool_and(coalesce(b."+c.holds+" BETWEEN a.lower AND a.upper, false)) AS holds FROM b LEFT JOIN a USING (id);"+
			"SELECT max(new_value) > 1 AS coarser FROM riffle_adaptations WHERE cause = 'memory' AND setting = 'error'")
		if strings.Join(strings.Fields(got), " ") != "holds true coarser true" {
			t.Errorf("%s: %s", c.sketch, got)
		}
	}
}

func TestWhatIsKnownIsGivenWhenABudgetRunsOut(t *testing.T) {
	battery := func(percent string) *engine.Budget {
		return &engine.Budget{Lifetime: time.Hour, Power: fstest.MapFS{"AC/type": {Data: []byte("Mains\n")},
			"BAT0/type": {Data: []byte("Battery\n")}, "BAT0/status": {Data: []byte("Discharging\n")}, "BAT0/capacity": {Data: []byte(percent)}}}
	}
	if flat, charged := battery("2").Check(), battery("40").Check(); flat == nil || charged != nil {
		t.Errorf("a flat battery gives %v, and a charged one %v", flat, charged)
	}
	for why, config := range map[string]engine.Config{"battery": {Budget: battery("2")}, "--memory": {Memory: 56 << 20}} {
		var out, notices strings.Builder
		config.Notice = func(text string) { notices.WriteString(text) }
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		err := engine.NewSession(config).Run(ctx, "SET adapt = on; SELECT median(bytes) > 0 AS known FROM read('gen://flows', rows => 1000000000)", engine.Encode(&out, "csv"))
		if cancel(); !errors.Is(err, engine.ErrInterrupted) || out.String() != "known\ntrue\n" || !strings.Contains(notices.String(), why) {
			t.Errorf("%s: %v, %q, %q", why, err, &out, &notices)
		}
	}
}
