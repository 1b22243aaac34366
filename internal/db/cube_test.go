package db_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/db"
	"github.com/riffledb/riffle/internal/engine"
	"github.com/riffledb/riffle/internal/expr"
	"github.com/riffledb/riffle/internal/plan"
	"github.com/riffledb/riffle/internal/store"
	"github.com/riffledb/riffle/internal/store/storetest"
)

const (
	hits   = `CREATE STREAM hits (ts TIMESTAMP, city TEXT, host BIGINT, n BIGINT) WITH (retain => 0, lateness => 0);`
	visits = `CREATE CUBE visits AS SELECT city, host, count(*), sum(n), approx_count_distinct(n) FROM hits GROUP BY city, ROLLUP (host);`
)

// someHits inserts 1,000 rows on one day after the start of 2020. Each frame is then large enough to go to disk.
func someHits(day int) string {
	return fmt.Sprintf(`INSERT INTO hits SELECT TIMESTAMP '2020-01-01' + INTERVAL (%d) DAY, 'c' || i %% 2, i %% 500, i FROM range(1000) t(i);`, day)
}

func archives(t *testing.T, dir string) int {
	files, err := filepath.Glob(filepath.Join(dir, "*.state"))
	if err != nil {
		t.Fatal(err)
	}
	return len(files)
}

func TestCubeOutlivesItsRows(t *testing.T) {
	dir := t.TempDir()
	b := open(t, db.Options{FS: store.OS(dir)})
	b.run(`SET time_zone = 'Asia/Kolkata';` + hits + visits + someHits(0) + someHits(40) + someHits(41))
	b.expect(`SELECT count(*) FROM visits`, "count(*) | 3000")
	b = b.reopen()
	b.expect(`SELECT count(*) FROM hits`, "count(*) | 0")
	b.expect(`SELECT name, rows, frames, memory_bytes < bytes AS cold, covers_from FROM riffle_cubes`,
		"name,rows,frames,cold,covers_from | visits,3000,3,true,2019-12-31T18:30:00Z")
	b.run(someHits(2000) + someHits(20)) // the second is over five years late
	b = b.reopen()
	b.expect(`SELECT window_start, window_end, city, count(*) AS n FROM visits [FROM '2020-03-01' TO '2020-03-02'] WHERE host = 3 GROUP BY city`,
		"window_start,window_end,city,n | 2019-12-31T18:30:00Z,2020-12-31T18:30:00Z,c1,8")
	b.expect(`SELECT count(*) AS n FROM riffle_frames`, "n | 2")

	b.refuse(`DROP STREAM hits`, "the cube visits depends on hits")
	b.refuse(strings.Replace(hits, "CREATE", "CREATE OR REPLACE", 1), "its history cannot be made again")
	with := archives(t, dir)
	b.run(`DROP CUBE visits`)
	if b.reopen(); archives(t, dir) > with-2 {
		t.Errorf("%d of %d snapshots are left after DROP", archives(t, dir), with)
	}
}

func TestCubeOfAFileNeedsItOnce(t *testing.T) {
	path := filepath.Join(t.TempDir(), "rows.csv")
	if err := os.WriteFile(path, []byte("ts,k,x\n2031-01-01,a,1\n2035-01-01,b,2\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	b := open(t, db.Options{FS: store.Memory()})
	b.run(fmt.Sprintf(`CREATE CUBE c AS SELECT k, sum(x) AS total, first(x) FROM '%s' GROUP BY k`, path))
	if err := os.Remove(path); err != nil {
		t.Fatal(err)
	}
	b = b.reopen()
	b.expect(`SELECT k, total, window_end FROM c [FROM '2031-01-01' TO '2031-01-02']`, "k,total,window_end | a,1,2032-01-01T00:00:00Z")
	b.run(hits + `CREATE OR REPLACE CUBE c AS SELECT count(*) FROM hits;` + someHits(0))
	b.reopen().expect(`SELECT count(*) FROM c`, "count(*) | 1000")
}

func TestAStrayTimeDoesNotAgeACube(t *testing.T) {
	b := open(t, db.Options{})
	b.run(hits + visits + someHits(0) + `INSERT INTO hits VALUES ('2999-01-01', 'c', 1, 1), (NULL, 'c', 1, 1)`)
	b.expect(`SELECT window_end, count(*) AS n FROM visits [LAST 1 MINUTE]`, "window_end,n | 2020-01-01T00:01:00Z,1000")
	b.expect(`SELECT count(*) AS n FROM visits`, "n | 1001")
	b.expect(`SELECT rejected FROM riffle_cubes`, "rejected | 1")
}

func TestViewsFollowACubeFromItsHistory(t *testing.T) {
	b := open(t, db.Options{FS: store.Memory()})
	b.run(strings.Replace(hits, "retain => 0", "retain => '1 hour'", 1) + visits + someHits(0) + someHits(400) + someHits(401))
	b.run(`CREATE MATERIALIZED VIEW totals AS SELECT city, count(*) AS n, approx_count_distinct(n) > 490 AS many FROM visits GROUP BY city ORDER BY city;
		CREATE MATERIALIZED VIEW days AS SELECT window_end, count(*) AS n FROM visits [LAST 3 DAYS EVERY 1 DAY]`)
	b.expect(`FROM totals`, "city,n,many | c0,1500,true | c1,1500,true")
	b.run(someHits(402) + someHits(1))
	b = b.reopen()
	b.run(`INSERT INTO hits VALUES ('2021-02-07 00:00:01', 'c0', 1, 1)`)
	b.expect(`FROM totals`, "city,n,many | c0,2501,true | c1,2500,true")
	eventually(t, "window_end,n | 2021-02-07T00:00:00Z,3000", func() string { return b.run(`FROM days`) })
	b.refuse(`DROP CUBE visits`, "depends on visits")
}

func TestAViewOfACubeIsNotUpsetByOthers(t *testing.T) {
	b := open(t, db.Options{FS: store.Memory()})
	const count = `CREATE MATERIALIZED VIEW %s AS SELECT count(*) AS n FROM visits;`
	b.run(hits + visits + someHits(0) + fmt.Sprintf(count, "first") + someHits(1))
	b.expect(`FROM first`, "n | 2000")
	b.run(fmt.Sprintf(count, "second") + someHits(2))
	b = b.reopen()
	b.run(someHits(3))
	b.expect(`FROM first`, "n | 4000")
	b.expect(`FROM second`, "n | 4000")
}

func TestAWaitForACubeCanBeCancelled(t *testing.T) {
	release := make(chan struct{})
	defer close(release)
	stall := &expr.Custom{Name: "stall", Args: []batch.Type{batch.Int.Type()}, Result: batch.Int.Type(),
		Run: func(*batch.Vector, []*batch.Vector, int) error {
			<-release
			return nil
		}}
	b := open(t, db.Options{Functions: plan.Functions{Scalars: map[string]*expr.Custom{"stall": stall}}})
	b.run(hits + `CREATE CUBE c AS SELECT sum(stall(n)) AS total FROM hits;` + someHits(0))
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	if err := b.Session(engine.Config{}).Run(ctx, `FROM c`, engine.Encode(io.Discard, "csv")); !errors.Is(err, context.DeadlineExceeded) {
		t.Fatalf("got %v", err)
	}
}

// Whenever the power fails, the cube has each row that was acknowledged, once.
func TestCubeSurvivesCrashes(t *testing.T) {
	for seed := range uint64(8) {
		r, fs := rand.New(rand.NewPCG(seed, 3)), storetest.New(seed)
		b := open(t, db.Options{FS: fs})
		b.run(hits + visits)
		rows, day := 0, 0
		for range 6 {
			fs.Inject(storetest.Crash, r.IntN(45))
			unsure := 0
			for i := 0; i < 3 && unsure == 0; i++ {
				day += r.IntN(200)
				if _, err := b.try(someHits(day - r.IntN(2)*r.IntN(day+1))); err != nil {
					unsure = 1000
				} else {
					rows += 1000
				}
			}
			_ = b.Close() // its checkpoint is where most crashes come
			fs = fs.Reboot()
			b = open(t, db.Options{FS: fs})
			got := b.run(`SELECT count(*) AS n, coalesce(sum(n), 0) AS s FROM visits WHERE host >= 0`)
			if got == fmt.Sprintf("n,s | %d,%d", rows+unsure, (rows+unsure)/2*999) {
				rows += unsure
			}
			b.expect(`SELECT count(*) AS n, coalesce(sum(n), 0) AS s FROM visits`, fmt.Sprintf("n,s | %d,%d", rows, rows/2*999))
			b.expect(`SELECT count(*) AS n FROM visits WHERE host >= 0`, fmt.Sprintf("n | %d", rows))
		}
	}
}
