package db_test

import (
	"errors"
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
	<-stalled
	b.run(sorted)
}

func TestTablesStayWithinTheMemory(t *testing.T) {
	b := open(t, db.Options{Memory: 4 << 20})
	const insert = `INSERT INTO t FROM range(200000)`
	b.run(`CREATE TABLE t (x BIGINT);` + insert + `;` + insert)
	b.refuse(insert, "memory limit of 4 MiB")
	b.expect(`DELETE FROM t WHERE x >= 100000;`+insert+`; SELECT count(*) AS n FROM t`, "n | 400000")
}
