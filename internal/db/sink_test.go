package db_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/riffledb/riffle/internal/db"
	"github.com/riffledb/riffle/internal/store/storetest"
)

// delivered waits for the sinks, and returns the lines of a file between bars.
func (b *base) delivered(path string) string {
	b.t.Helper()
	eventually(b.t, "<nil>", func() string { return fmt.Sprint(b.Settle(b.t.Context())) })
	text, err := os.ReadFile(path)
	if err != nil {
		b.t.Fatal(err)
	}
	return strings.ReplaceAll(strings.TrimSpace(string(text)), "\n", " | ")
}

func (b *base) expectFile(path, want string) {
	b.t.Helper()
	if got := b.delivered(path); got != want {
		b.t.Fatalf("%s\n got %s\nwant %s", filepath.Base(path), got, want)
	}
}

// cutPower starts the database again on what its disk would hold after a power cut.
func (b *base) cutPower() *base {
	fs := b.FS.(*storetest.FS).Reboot()
	_ = b.Close() // its disk is gone
	return open(b.t, db.Options{FS: fs})
}

func TestFileSinksHoldEachResultOnceThroughCrashes(t *testing.T) {
	t.Parallel()
	dir, random := t.TempDir(), rand.New(rand.NewPCG(1, 2))
	b := open(t, db.Options{FS: storetest.New(1)})
	b.run(fmt.Sprintf(`CREATE STREAM s (n BIGINT);
		CREATE MATERIALIZED VIEW plain AS SELECT n FROM s;
		CREATE MATERIALIZED VIEW tens AS SELECT window_end, sum(n) AS n FROM s [EVERY 10 ROWS];
		CREATE MATERIALIZED VIEW counts AS SELECT n %% 3 AS k, count(*) AS n FROM s GROUP BY k;
		CREATE SINK a FROM plain INTO '%s/a.csv'; CREATE SINK b FROM tens INTO '%[1]s/b.jsonl'; CREATE SINK c FROM counts INTO '%[1]s/c.tsv'`, dir))
	seen := ""
	for round := range 20 {
		b.run(fmt.Sprintf("INSERT INTO s SELECT * FROM range(%d, %d)", round*15, round*15+15))
		time.Sleep(time.Duration(random.IntN(120)) * time.Millisecond)
		b = b.cutPower()
		now, _ := os.ReadFile(dir + "/c.tsv")
		if !strings.HasPrefix(string(now), seen) {
			t.Fatalf("a reader saw %q and then %q", seen, now)
		}
		seen = string(now)
	}
	b.delivered(dir + "/a.csv")
	b.expect(fmt.Sprintf(`SELECT count(*) AS n, bool_and(n = row_number) AS ok FROM '%s/a.csv';
		SELECT count(*) AS n, bool_and(window_end = 10 * row_number + 10 AND n = 10 * window_end - 55) AS ok FROM '%[1]s/b.jsonl';
		SELECT k, n, sum(diff) AS times FROM '%[1]s/c.tsv' GROUP BY k, n HAVING sum(diff) <> 0 ORDER BY k`, dir),
		"n,ok | 300,true | n,ok | 30,true | k,n,times | 0,100,1 | 1,100,1 | 2,100,1")
	b.expect(`SELECT name, rows, error FROM riffle_sinks WHERE name < 'c'`, "name,rows,error | a,300, | b,30,")
}

func TestSinkShowsRevisions(t *testing.T) {
	t.Parallel()
	path, b := filepath.Join(t.TempDir(), "out.csv"), open(t, db.Options{})
	b.run(fmt.Sprintf(`CREATE STREAM e (ts TIMESTAMP) WITH (lateness => 0);
		CREATE MATERIALIZED VIEW v AS SELECT window_end, count(*) AS n FROM e [EVERY 1 HOUR] HAVING count(*) < 3;
		CREATE SINK k FROM v INTO '%s'; INSERT INTO e VALUES ('2020-01-01 00:10'), ('2020-01-01 01:10')`, path))
	want := "window_end,n,revision"
	for _, row := range []string{"1,0", "2,1", ",2"} {
		want += " | 2020-01-01T01:00:00Z," + row
		eventually(t, want, func() string { return b.delivered(path) })
		b.run("INSERT INTO e VALUES ('2020-01-01 00:20')")
	}
	b.expectFile(path, want)
}

func TestSinkOutlivesReplacements(t *testing.T) {
	t.Parallel()
	dir, b := t.TempDir(), open(t, db.Options{})
	sink := fmt.Sprintf("CREATE OR REPLACE SINK k FROM v INTO '%s/a.csv'", dir)
	b.run("CREATE STREAM s (n BIGINT); CREATE MATERIALIZED VIEW v AS SELECT n FROM s; INSERT INTO s VALUES (1);" + sink)
	b.expectFile(dir+"/a.csv", "n | 1")
	b.refuse(strings.Replace(sink, "a.csv", "missing/a.csv", 1), "no such file")
	b.refuse(sink+" WITH (fromat => 'csv')", "no option fromat")
	b.run("INSERT INTO s VALUES (2);" + sink + "; SELECT * FROM v; CREATE OR REPLACE MATERIALIZED VIEW v AS SELECT n * 10 AS n FROM s; INSERT INTO s VALUES (3)")
	b.expectFile(dir+"/a.csv", "n | 1 | 2 | 30")
	b.run(strings.Replace(sink, "a.csv", "b.csv", 1))
	b.expectFile(dir+"/b.csv", "n | 10 | 20 | 30")
	b.run("DROP SINK k; DROP MATERIALIZED VIEW v")
}

func TestLateSinkStartsWithTheResult(t *testing.T) {
	t.Parallel()
	path, b := filepath.Join(t.TempDir(), "out.csv"), open(t, db.Options{FS: storetest.New(1)})
	b.run(`CREATE STREAM s (k TEXT); CREATE MATERIALIZED VIEW v WITH (retain => '1 millisecond') AS SELECT k, count(*) AS n FROM s GROUP BY k;
		INSERT INTO s SELECT (range * 2654435761)::TEXT FROM range(20000); SELECT count(*) FROM v; INSERT INTO s VALUES ('0'); SELECT count(*) FROM v`)
	time.Sleep(5 * time.Millisecond)
	b = b.reopen() // which trims the view's output
	b.run(fmt.Sprintf("CREATE SINK k FROM v INTO '%s'", path))
	b = b.cutPower()
	b.run("INSERT INTO s VALUES ('0')")
	b.delivered(path)
	b.expect(fmt.Sprintf("SELECT count(*) AS lines, sum(diff) AS rows, sum(diff * n) AS n FROM '%s'", path), "lines,rows,n | 20002,20000,20002")
}

func TestReplayedSourcesResume(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "in.csv")
	if err := os.WriteFile(path, []byte("n\n"+strings.Repeat("1\n", 99_999)+"1.5\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	b := open(t, db.Options{FS: storetest.New(1)})
	b.run(fmt.Sprintf(`CREATE STREAM f FROM '%s' WITH (rate => 400000); CREATE STREAM g FROM read('gen://stocks', rows => 2000, rate => 8000)`, path))
	for range 4 {
		time.Sleep(30 * time.Millisecond)
		b = b.cutPower()
	}
	eventually(t, "ended | true | true", func() string { return b.run("SELECT ended FROM riffle_streams") })
	b.expect("SELECT sum(n) AS n FROM f", "n | 100000.5")
	b.expect("SELECT count(*) AS n FROM g; SELECT count(*) AS n FROM (SELECT * FROM read('gen://stocks', rows => 2000) EXCEPT SELECT * FROM g)", "n | 2000 | n | 0")
}
