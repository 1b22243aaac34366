package riffle_test

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/connect"
	"github.com/riffledb/riffle/internal/engine"
	"github.com/riffledb/riffle/internal/plan"
	"github.com/riffledb/riffle/internal/reference"
)

var patternFields = []batch.Field{field("id", batch.Int), field("t", batch.Timestamp), field("k", batch.Text), field("x", batch.Int)}

// patternRows returns rows in time order, with ties, gaps and runs of like values.
func patternRows(r *reference.Random) (rows []reference.Row) {
	t, x, keys, sticky := int64(1_700_000_000e6), int64(0), 1+r.IntN(3), r.IntN(4)
	for id := range r.IntN(25 * keys) {
		if t += []int64{0, 1, 1, 1, 1, 1, 2, 9}[r.IntN(8)] * 1e6; r.IntN(1+sticky) == 0 {
			x = r.Int64N(4)
		}
		row := reference.Row{"id": int64(id), "t": t, "k": fmt.Sprint("k", r.IntN(keys)), "x": x}
		if rows = append(rows, row); r.IntN(15) == 0 {
			row["x"] = nil
		}
	}
	return rows
}

// mustMatch fails unless some rows are the ones wanted.
func mustMatch(t *testing.T, m *reference.Match, how string, rows []reference.Row, got, want [][]any) {
	t.Helper()
	if spell(got, false) != spell(want, false) {
		t.Fatalf("%s\n%s on %v\ngives\n%v\nwant\n%v", m, how, rows, spell(got, false), spell(want, false))
	}
}

func TestMatchesAreThoseOfBacktracking(t *testing.T) {
	eachSeed(t, 400, func(t *testing.T, r *reference.Random) {
		m, rows := r.Match(), patternRows(r)
		want, failure, finished := m.Run(rows)
		if !finished {
			t.Skip("backtracking takes too long")
		}
		if failure == "" && !m.Resumes(rows) { // it may be refused whatever the rows
			config := engine.Config{Open: func(string) connect.Source { return stored(patternFields, nil, 1) }}
			if strings.Contains(run(t, config, "FROM 'events'"+m.String()).err, "cannot go on from any") {
				return
			}
		}
		shuffled := slices.Clone(rows)
		r.Shuffle(len(rows), func(i, j int) { shuffled[i], shuffled[j] = shuffled[j], shuffled[i] })
		for i, chunk := range []int{1, 2 + r.IntN(12), 1000} {
			source := stored(patternFields, [][]reference.Row{rows, shuffled}[r.IntN(2)], chunk)
			config := engine.Config{Threads: 1 + r.IntN(4), Open: func(string) connect.Source { return source }}
			text := "SELECT * FROM " + []string{"'events'", "'events'", "(FROM 'events' GROUP BY ALL)"}[i] + m.String()
			if failure == "" {
				mustMatch(t, m, fmt.Sprint("in chunks of ", chunk), rows, query(t, config, text), want)
			} else if got := run(t, config, text); !strings.Contains(got.err, "cannot go on") {
				t.Fatalf("%s\ngives %v, want %s", text, got, failure)
			}
		}
		if failure == "" {
			mustMatch(t, m, "in a view", rows, restoredMatches(t, r, m, rows), want)
		}
	})
}

// restoredMatches feeds rows to a view, whose clock passes each at once, and which is saved and loaded on the way.
func restoredMatches(t *testing.T, r *reference.Random, m *reference.Match, rows []reference.Row) [][]any {
	objects := []*plan.Object{standingObjects(t, nil)[0]}
	objects[0].Source = &pushed{connect.Stored{Name: "events", Fields: patternFields}}
	var got sent
	view := standing(t, "SELECT * FROM events"+m.String(), map[string]string{"lateness": "0"}, &got)
	f := newFlow(t, engine.Config{Threads: 1}, objects, view)
	const now = 1_800_000_000e6
	for at := 0; at < len(rows); {
		n := min(1+r.IntN(3), len(rows)-at)
		succeed(t, m, f.Feed("events", []engine.Arrived{{Rows: batchOf(patternFields, rows[at:at+n]), FirstRow: int64(at), At: now}}))
		if at += n; r.IntN(8) == 0 {
			saved := checkpoint{}
			succeed(t, m, f.Save(saved.write))
			f = newFlow(t, engine.Config{Threads: 1 + r.IntN(4)}, objects, view)
			succeed(t, m, f.Load(saved.read))
		}
	}
	succeed(t, m, f.End("events", now))
	return slices.Concat(got.steps...)
}

// Each of these would take minutes if a row were tried again for each start before it.
func TestLongRunsTakeLinearTime(t *testing.T) {
	const n = 100_000
	for _, c := range []struct {
		clauses string
		want    int
	}{
		{"PATTERN (a+ b) DEFINE b AS i < 0", 0},
		{"PATTERN ((a | b)* c) DEFINE c AS i < 0", 0},
		{"PATTERN (((a*)* b*)+ c) DEFINE c AS i < 0", 0},
		{"PATTERN (a+ b | a) DEFINE b AS i < 0", n},
		{"PATTERN (a+ b) WITHIN 50000 DEFINE b AS i < 0", 0},
		{"PATTERN (a+ b | a) WITHIN 50000 DEFINE b AS i < 0", n},
		{"PATTERN (a+? b) WITHIN 50000 DEFINE b AS i = 99999", 1},
		{"PATTERN (a+ b) DEFINE b AS b.i < a.i", 0},
		{"PATTERN (a+ b) WITHIN 50000 DEFINE b AS i < 0 AND i > FIRST(a.i)", 0},
		{"PATTERN (a+ b) DEFINE a AS sum(a.i) >= 0, b AS i < 0", 0},
		{"PATTERN (s (a | b)* c) WITHIN 40 DEFINE s AS i < 1000, c AS i < s.i", 0},
	} {
		text := fmt.Sprintf("SELECT count(*) FROM range(%d) r(i) MATCH_RECOGNIZE (ORDER BY i MEASURES 1 AS one %s)", n, c.clauses)
		if got := query(t, engine.Config{}, text); got[0][0] != int64(c.want) {
			t.Errorf("%s gives %v, want %d", text, got, c.want)
		}
	}
}

func TestLiveMatches(t *testing.T) {
	const from = "SELECT * FROM read(stdin, lateness => 0) MATCH_RECOGNIZE (PARTITION BY k ORDER BY t MEASURES count(*) AS n "
	for _, c := range []struct{ name, clauses, script, want string }{
		{"a match is sent as soon as it is certain", "PATTERN (a+ b) WITHIN 1 MINUTE DEFINE a AS x = 0, b AS x = 1)",
			"t,k,x @00:00,p,0 +1s @00:01,p,0 +1s @00:02,p,1 +5s", "3s p,3"},
		{"an open match is sent when WITHIN has passed", "PATTERN (a+) WITHIN 5 SECONDS)",
			"t,k,x @00:00,p,0 +3s @00:03,p,0 @00:03,q,0 +20s", "6s p,2 | 9s q,1"},
		{"with no WITHIN it waits for a row that ends it", "PATTERN (a+) DEFINE a AS x = 0)",
			"t,k,x @00:00,p,0 @00:00,q,0 +9s @00:09,p,1 +3s", "10s p,1 | 12s q,1"},
		{"a row behind the clock is set aside", "PATTERN (a+) WITHIN 2 SECONDS)",
			"t,k,x @00:00,p,0 +5s @00:01,p,0 +1s", "3s p,1 | 5s set aside: 00:01,p,0"},
	} {
		t.Run(c.name, func(t *testing.T) {
			if got := watch(t, from+c.clauses, c.script); got != c.want {
				t.Errorf("%s\non   %s\ngot  %s\nwant %s", c.clauses, c.script, got, c.want)
			}
		})
	}
}

func TestKeysWithNoOpenMatchAreForgotten(t *testing.T) {
	if testing.Short() {
		t.Skip("it needs many rows")
	}
	// Each key has three rows, far enough apart for others to be forgotten in between.
	const text = `SELECT count(*), sum(n) FROM (SELECT i // 3000 * 1000 + i %% 1000 AS k, i // 1000 %% 3 AS x FROM range(1500000) r(i))
		MATCH_RECOGNIZE (PARTITION BY k MEASURES %s AS n PATTERN (a b+ c) DEFINE b AS x = 1, c AS x > PREV(x))`
	if got := run(t, engine.Config{Memory: 96 << 20}, fmt.Sprintf(text, "count(*)")); !strings.HasSuffix(got.csv, "500000,1500000\n") {
		t.Errorf("got %v", got)
	}
	if got := run(t, engine.Config{Memory: 96 << 20}, fmt.Sprintf(text, "MATCH_NUMBER()")); !strings.Contains(got.err, `in "Match (a b+ c)`) {
		t.Errorf("with keys that must be kept: %v", got)
	}
}

func TestWithinFreesIdleKeys(t *testing.T) {
	const from = "SELECT count(*) FROM read('gen://stocks', rows => 700000) MATCH_RECOGNIZE (PARTITION BY row_number ORDER BY time PATTERN (a b) "
	if got := run(t, engine.Config{Memory: 96 << 20}, from+"WITHIN 1 SECOND DEFINE b AS price > PREV(price))"); got.err != "" {
		t.Errorf("with WITHIN: %s", got.err)
	}
	if got := run(t, engine.Config{Memory: 96 << 20}, from+")"); !strings.Contains(got.err, `in "Match (a b)`) {
		t.Errorf("with no WITHIN: %v", got)
	}
}

// The whole log comes within lateness, so its rows wait until memory is short, and are then all due at once.
func TestAnOldLogOnAPipeFitsInMemory(t *testing.T) {
	log := []byte("t,k,x\n")
	for i := range 300_000 {
		log = fmt.Appendf(log, "%d,%d,%d\n", 1_735_689_600+i/100, i/3, i%3)
	}
	const text = `SELECT count(*) AS n FROM read('stdin', columns => 't TIMESTAMP, k BIGINT, x BIGINT')
		MATCH_RECOGNIZE (PARTITION BY k ORDER BY t PATTERN (a b+) WITHIN 5 SECONDS DEFINE b AS x > PREV(x))`
	synctest.Test(t, func(t *testing.T) {
		if got := run(t, engine.Config{Threads: 2, Memory: 48 << 20, Stdin: bytes.NewReader(log)}, text); got.csv != "n\n100000\n" {
			t.Errorf("got %v", got)
		}
	})
}
