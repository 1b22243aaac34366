package db_test

import (
	"errors"
	"fmt"
	"io"
	"testing"

	"github.com/riffledb/riffle/internal/db"
	"github.com/riffledb/riffle/internal/engine"
)

func TestStatementsShareTheMemory(t *testing.T) {
	b := open(t, db.Options{Memory: 40 << 20})
	const sorted = `SELECT x, repeat('x', 1000) || x AS s FROM range(22000) r(x) ORDER BY x DESC`
	r, w := io.Pipe()
	stalled := b.follow(sorted, w)
	if _, err := r.Read(make([]byte, 1)); err != nil {
		t.Fatal(err)
	}
	if _, err := b.try(sorted); !errors.Is(err, engine.ErrNoRoom) {
		t.Fatalf("a second large query gave %v", err)
	}
	b.expect(`SELECT count(DISTINCT x) AS n FROM range(100) r(x)`, "n | 100")
	_ = r.Close()
	if <-stalled == nil {
		t.Error("a query whose reader left ended well")
	}
	b.run(sorted)
}

func TestSubscriptionsShareTheMemory(t *testing.T) {
	b := open(t, db.Options{Memory: 40 << 20})
	b.run(`CREATE STREAM a (x BIGINT); INSERT INTO a FROM range(22000)`)
	const large = `SUBSCRIBE (SELECT count(DISTINCT repeat('x', 1000) || x) AS n FROM a)`
	b.subscribe(large).await("diff,n | 1,22000")
	if err := <-b.follow(large, failingWriter{}); !errors.Is(err, engine.ErrNoRoom) {
		t.Errorf("a second large subscription gave %v", err)
	}
}

func TestAResultThatIsRedrawnCounts(t *testing.T) {
	b := open(t, db.Options{Memory: 20 << 20})
	b.run(`CREATE STREAM a (x BIGINT); INSERT INTO a FROM range(10000)`)
	const wide = `SUBSCRIBE (SELECT repeat('x', 1000) || x AS s, count(*) AS n FROM a GROUP BY x)`
	err := b.Session(engine.Config{Watched: true}).Run(t.Context(), wide, engine.Encode(failingWriter{}, "csv"))
	if !errors.Is(err, engine.ErrNoRoom) {
		t.Errorf("a result that does not fit beside the state of its query gave %v", err)
	}
}

// failingWriter ends a subscription that gives rows where it should not.
type failingWriter struct{}

func (failingWriter) Write([]byte) (int, error) { return 0, io.ErrClosedPipe }

func TestTablesStayWithinTheMemory(t *testing.T) {
	b := open(t, db.Options{Memory: 4 << 20})
	const insert = `INSERT INTO t FROM range(200000)`
	b.run(`CREATE TABLE t (x BIGINT);` + insert + `;` + insert)
	b.refuse(insert, "memory limit of 4 MiB")
	b.expect(`DELETE FROM t WHERE x >= 100000;`+insert+`; SELECT count(*) AS n FROM t`, "n | 400000")
}

func TestANewViewThatDoesNotFitSparesALargerOne(t *testing.T) {
	b := open(t, db.Options{})
	b.run(`CREATE STREAM a (x BIGINT); CREATE STREAM b (x BIGINT); INSERT INTO a FROM range(20000); INSERT INTO b FROM range(5000);
		CREATE MATERIALIZED VIEW large AS SELECT x, count(*) AS n FROM a GROUP BY x; SELECT count(*) FROM large; INSERT INTO a VALUES (0); SELECT count(*) FROM large`)
	options := b.Options
	options.Memory = b.Status().Views[0].StateBytes * 3 / 2
	if err := b.Close(); err != nil {
		t.Fatal(err)
	}
	b = open(t, options)
	b.run(`INSERT INTO a VALUES (0); SELECT 1 FROM large LIMIT 1`)
	for i := range 8 {
		b.run(fmt.Sprintf(`CREATE MATERIALIZED VIEW small%d AS SELECT x + %[1]d AS y, count(*) AS n FROM b GROUP BY y`, i))
		if _, err := b.try(fmt.Sprintf(`SELECT 1 FROM small%d LIMIT 1`, i)); err != nil {
			b.refuse(fmt.Sprint(`FROM small`, i), "together passed the memory limit")
			b.expect(`INSERT INTO a VALUES (0); SELECT n FROM large WHERE x = 0`, "n | 4")
			return
		}
	}
	t.Fatal("no view failed")
}
