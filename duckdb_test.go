package riffle_test

import (
	"encoding/json"
	"fmt"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/riffledb/riffle/internal/engine"
	"github.com/riffledb/riffle/internal/reference"
)

// plainQuery returns a query that both DuckDB and riffle take, in which {rows}
// stands for the source. Its results are integers, doubles and text.
func plainQuery(r *reference.Random) string {
	one := func(choices ...string) string { return choices[r.IntN(len(choices))] }
	where := one("", "", " WHERE x > 2", " WHERE s IS NULL OR x % 2 = 0", " WHERE k IN ('a', 'c') AND f BETWEEN -5 AND 50",
		" WHERE NOT (g = 1)", " WHERE s LIKE 'a%' OR x < epoch_us(window_end) % 7")
	key := one("k", "g", "x % 3", "k || s", "CASE WHEN x > 5 THEN 'high' ELSE s END", "coalesce(g, x)")
	aggregate := func() string {
		call := one("count(*)", "count(s)", "sum(x)", "sum(f)", "avg(x)", "min(s)", "max(f)", "count(DISTINCT k)", "sum(DISTINCT x)",
			"median(f)", "quantile_disc(x, 0.3)", "arg_max(s, id)", "first(x ORDER BY id)", "string_agg(s, '-' ORDER BY id)", "bit_xor(x)",
			"var_pop(f)", "stddev(x)", "covar_pop(x, f)", "count_if(x > 3)")
		if call += one("", "", "", " FILTER (WHERE g <> 0)"); strings.Contains(call, "_pop") || strings.HasPrefix(call, "stddev") {
			return "round(" + call + " + 0.0000012, 5)" // nudged off the values that could round either way
		}
		return call
	}
	rows := " FROM {rows}" + where
	return one(
		"SELECT "+aggregate()+", "+aggregate()+rows,
		"SELECT epoch_us(window_start), "+key+", "+aggregate()+rows+" GROUP BY 2"+one("", " HAVING count(*) > 1"),
		"SELECT "+key+", "+aggregate()+", count(*)"+rows+" GROUP BY 1 ORDER BY 3 DESC, 1 LIMIT 2"+one("", " OFFSET 1"),
		"SELECT k, g, "+aggregate()+rows+" GROUP BY "+one("ROLLUP (k, g)", "CUBE (k, g)", "GROUPING SETS ((k), (g))"),
		"SELECT DISTINCT "+key+rows,
		"SELECT id, x + g, upper(s)"+rows+" ORDER BY f DESC, id LIMIT 3",
		"SELECT max(n), count(*) FROM (SELECT "+key+", count(*) AS n"+rows+" GROUP BY 1)",
		"SELECT id, rank() OVER (PARTITION BY k ORDER BY x), lag(s) OVER (ORDER BY id), sum(x) OVER (ORDER BY id ROWS 2 PRECEDING)"+rows,
		"SELECT id, k"+rows+" QUALIFY row_number() OVER (PARTITION BY k ORDER BY x DESC, id) <= 2",
		"SELECT id FROM {rows} WHERE x "+one("IN (SELECT g FROM {rows})", "NOT IN (SELECT g FROM {rows} WHERE k = 'a')", "> (SELECT avg(x) FROM {rows})"),
		"SELECT a.id, b.id FROM (SELECT id, k"+rows+") a "+one("", "LEFT", "FULL")+" JOIN (SELECT id, s FROM {rows}) b ON k = s AND a.id < b.id",
		"SELECT "+key+rows+" "+one("UNION", "UNION ALL", "EXCEPT", "EXCEPT ALL", "INTERSECT")+" SELECT "+key+" FROM {rows} WHERE g = 2",
	)
}

// TestRandomQueriesMatchDuckDB has DuckDB answer each query on the rows of each
// refresh, and on the whole file, all in one process.
func TestRandomQueriesMatchDuckDB(t *testing.T) {
	if _, err := exec.LookPath("duckdb"); err != nil {
		t.Skip("duckdb is not on PATH")
	}
	t.Chdir(t.TempDir())
	type trial struct {
		text      string
		refreshes int
	}
	var trials []trial
	script := "SET threads = 1; SET TimeZone = 'UTC';\n"
	for seed := range 60 * *rounds {
		r := reference.NewRandom(uint64(seed))
		events, w, text := r.Disorder(r.Events(24)), r.Window(), plainQuery(r)
		refreshes, file := w.Refreshes(events), fmt.Sprintf("events%d.csv", seed)
		writeFile(t, file, eventsAsCSV(events))
		script += fmt.Sprintf("CREATE OR REPLACE TABLE events AS FROM '%s';\n", file)
		whole := strings.NewReplacer("epoch_us(window_start)", "1", "epoch_us(window_end)", "3").Replace(text)
		script += asJSON(strings.ReplaceAll(whole, "{rows}", "events"))
		trials = append(trials, trial{strings.ReplaceAll(whole, "{rows}", "'"+file+"'"), 1})
		if len(refreshes) > 30 || strings.Count(text, "{rows}") > 1 && w.Gap.N > 0 {
			continue
		}
		for _, refresh := range refreshes {
			ids := "-1"
			for _, row := range refresh.Rows {
				ids += fmt.Sprint(", ", row["id"])
			}
			script += asJSON(strings.NewReplacer("{rows}", "(FROM events WHERE id IN ("+ids+"))",
				"epoch_us(window_start)", fmt.Sprintf("(%d)::BIGINT", refresh.Start),
				"epoch_us(window_end)", fmt.Sprintf("(%d)::BIGINT", refresh.End)).Replace(text))
		}
		if !w.TimeBounds() {
			text = strings.ReplaceAll(text, "epoch_us", "")
		}
		trials = append(trials, trial{inZone(r, strings.ReplaceAll(text, "{rows}", fmt.Sprintf("'%s' %s", file, w))) + " EMIT SNAPSHOT", len(refreshes)})
	}
	answers := askDuckDB(t, script)
	for _, trial := range trials {
		if diff := mismatch(query(t, engine.Config{}, trial.text), answers[:trial.refreshes], false); diff != "" {
			t.Errorf("%s\n%s", trial.text, diff)
		}
		answers = answers[trial.refreshes:]
	}
}

// asJSON returns a statement that prints a query's result on one line, as an array of arrays.
func asJSON(text string) string {
	return "SELECT coalesce(json_group_array(json_array(*COLUMNS(*))), '[]') FROM (" + text + ");\n"
}

func askDuckDB(t *testing.T, script string) (answers []reference.Result) {
	var complaints strings.Builder
	cmd := exec.CommandContext(t.Context(), "duckdb", "-bail", "-list", "-noheader")
	cmd.Stdin, cmd.Stderr = strings.NewReader(script), &complaints
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("duckdb: %v\n%s", err, &complaints)
	}
	for decoder := json.NewDecoder(strings.NewReader(string(out))); decoder.More(); {
		var answer reference.Result
		decoder.UseNumber()
		if err := decoder.Decode(&answer.Rows); err != nil {
			t.Fatal(err)
		}
		for _, row := range answer.Rows {
			for i, value := range row {
				if n, ok := value.(json.Number); ok && strings.ContainsAny(n.String(), ".e") {
					row[i], _ = n.Float64()
				}
			}
		}
		answers = append(answers, answer)
	}
	return answers
}

func eventsAsCSV(events []reference.Row) []byte {
	text := []byte("t,id,k,g,x,f,s\n")
	for _, row := range events {
		text = time.UnixMicro(row["t"].(int64)).UTC().AppendFormat(text, time.RFC3339Nano)
		for _, name := range []string{"id", "k", "g", "x", "f", "s"} {
			if text = append(text, ','); row[name] != nil {
				text = fmt.Append(text, row[name])
			}
		}
		text = append(text, '\n')
	}
	return text
}
