package db_test

import (
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/riffledb/riffle/internal/db"
)

func TestAViewThatCannotBePlannedKeepsItsInputs(t *testing.T) {
	path := filepath.Join(t.TempDir(), "names.csv")
	if err := os.WriteFile(path, []byte("k,name\n1,one\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	b := open(t, db.Options{})
	b.run(fmt.Sprintf(`CREATE STREAM s (k BIGINT); CREATE MATERIALIZED VIEW v AS SELECT name FROM s JOIN '%s' f USING (k); FROM v`, path))
	if err := os.Remove(path); err != nil {
		t.Fatal(err)
	}
	b.refuse(`DROP STREAM s`, "v depends on s")
	b.refuse(`CREATE OR REPLACE STREAM s (k BIGINT)`, "v depends on s")
	b.reopen().run(`DROP MATERIALIZED VIEW v; DROP STREAM s`)
}

func TestNowIsAViewsOwnInASharedFlow(t *testing.T) {
	b := open(t, db.Options{})
	const query = ` AS SELECT count(*) AS n FROM s WHERE arrival_time > now();`
	b.run(`CREATE STREAM s (k BIGINT); CREATE MATERIALIZED VIEW first` + query + `INSERT INTO s VALUES (1), (2);
		CREATE MATERIALIZED VIEW second` + query + `INSERT INTO s VALUES (3)`)
	for range 2 {
		b.expect(`FROM first; FROM second; SELECT min(shared_with) AS n FROM riffle_views`, "n | 3 | n | 1 | n | 1")
		b = b.reopen()
	}
}

func TestViewsThatStartAgainTogetherStillShare(t *testing.T) {
	b := open(t, db.Options{})
	b.run(`CREATE STREAM s (k BIGINT); CREATE TABLE t AS SELECT 1 AS k, 10 AS w; INSERT INTO s VALUES (1), (1);
		CREATE MATERIALIZED VIEW total AS SELECT sum(w) AS w FROM s JOIN t USING (k);
		CREATE MATERIALIZED VIEW most AS SELECT max(w) AS w FROM s JOIN t USING (k);
		CREATE OR REPLACE TABLE t AS SELECT 1 AS k, 7 AS w`)
	for range 2 {
		b.expect(`FROM total; FROM most; SELECT min(shared_with) AS n FROM riffle_views`, "w | 14 | w | 7 | n | 1")
		b = b.reopen()
	}
	b.refuse(`CREATE OR REPLACE TABLE t (k BIGINT)`, "would break")
	b.expect(`CREATE OR REPLACE STREAM s (k BIGINT, more TEXT); INSERT INTO s VALUES (1, 'x'); FROM total`, "w | 7")
}

func TestSystemTablesCannotBeFollowed(t *testing.T) {
	b := open(t, db.Options{})
	b.refuse(`SUBSCRIBE riffle_views`, "cannot be followed")
	b.refuse(`CREATE MATERIALIZED VIEW v AS FROM riffle_streams`, "cannot be followed")
}

// Writers push on while views of the same inputs come, go and fail.
func TestViewsComeAndGoWhileRowsFlow(t *testing.T) {
	const from = ` FROM s JOIN t USING (k) `
	queries := []string{
		`SELECT k, count(*) AS n` + from + `GROUP BY k`,
		`SELECT x % 7 AS r, count(*) AS n` + from + `GROUP BY r`,
		`SELECT 1 AS n` + from,
		`SELECT count(*) AS n FROM s`,
		`SELECT count(*) AS n FROM s [LAST 10000000 ROWS] JOIN t USING (k)`,
	}
	failing := []string{
		`AS SELECT sum(CAST(k || 'x' AS BIGINT)) AS n` + from + `WHERE x % 5 = 0`,
		`WITH (memory => '64KB') AS SELECT x, y, count(*) AS n FROM s, range(5000) r(y) GROUP BY ALL`,
	}
	out := filepath.Join(t.TempDir(), "out.csv")
	b := open(t, db.Options{})
	b.run(fmt.Sprintf(`CREATE STREAM s (k BIGINT, x BIGINT); CREATE TABLE t AS SELECT k, 0 AS w FROM range(3) r(k);
		CREATE MATERIALIZED VIEW steady AS SELECT x %s; CREATE SINK kept FROM steady INTO '%s'`, from, out))
	total := 0
	for round := range 3 {
		var writers, declarers sync.WaitGroup
		stop, written := make(chan struct{}), make([]int, 2)
		must := func(script string) {
			if _, err := b.try(script); err != nil {
				t.Errorf("%s: %v", script, err)
			}
		}
		for w := range written {
			writers.Go(func() {
				for ; ; written[w]++ {
					select {
					case <-stop:
						return
					default:
					}
					must(fmt.Sprintf(`INSERT INTO s VALUES (%d, %d)`, written[w]%3, total+2*written[w]+w))
					time.Sleep(time.Millisecond)
					if round > 0 && written[w]%40 == 39 {
						must(`UPDATE t SET w = w + 1`)
					}
				}
			})
		}
		for d := range 2 {
			declarers.Go(func() {
				random := rand.New(rand.NewPCG(uint64(round), uint64(d)))
				for range 16 {
					switch name := fmt.Sprintf("v%d_%d", d, random.IntN(3)); random.IntN(5) {
					case 0:
						must(`DROP MATERIALIZED VIEW IF EXISTS ` + name)
					case 1:
						must(fmt.Sprintf(`CREATE OR REPLACE MATERIALIZED VIEW bad%d %s`, d, failing[random.IntN(len(failing))]))
					case 2:
						must(`CREATE OR REPLACE MATERIALIZED VIEW steady AS SELECT x` + from)
					default:
						must(fmt.Sprintf(`CREATE OR REPLACE MATERIALIZED VIEW %s AS %s; SELECT sum(n) FROM %[1]s`, name, queries[random.IntN(len(queries))]))
					}
				}
			})
		}
		declarers.Wait()
		close(stop)
		writers.Wait()
		total += written[0] + written[1]
		for range 2 {
			for _, v := range b.Status().Views {
				if strings.HasPrefix(v.Name, "v") {
					b.expect(`SELECT sum(n) AS n FROM `+v.Name, fmt.Sprint("n | ", total))
				}
			}
			b.run(`DROP MATERIALIZED VIEW IF EXISTS bad0; DROP MATERIALIZED VIEW IF EXISTS bad1`)
			if err := b.Settle(t.Context()); err != nil {
				t.Fatal(err)
			}
			b.expect(fmt.Sprintf(`SELECT count(*), sum(x) FROM '%s'`, out), b.run(`SELECT count(*), sum(x) FROM s`))
			b = b.reopen()
		}
	}
}

func TestASinkThatIsBehindLosesNothingToAReplacement(t *testing.T) {
	var down atomic.Bool
	var rows atomic.Int64
	hook := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if body, _ := io.ReadAll(r.Body); down.Load() {
			w.WriteHeader(http.StatusServiceUnavailable)
		} else {
			rows.Add(int64(strings.Count(string(body), "_id")))
		}
	}))
	defer hook.Close()
	const replace = `CREATE OR REPLACE MATERIALIZED VIEW v AS FROM s; FROM v;`
	b := open(t, db.Options{})
	down.Store(true)
	b.run(fmt.Sprintf(`CREATE STREAM s (n BIGINT); INSERT INTO s VALUES (1), (2); %s CREATE SINK first FROM v INTO '%s'; %[1]s CREATE SINK second FROM v INTO '%[3]s'; %[1]s`,
		replace, filepath.Join(t.TempDir(), "out.csv"), hook.URL))
	b = b.reopen()
	down.Store(false)
	b.run(`INSERT INTO s VALUES (3)`)
	eventually(t, "3", func() string { return fmt.Sprint(rows.Load()) })
}
