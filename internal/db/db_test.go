package db_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/riffledb/riffle/internal/db"
	"github.com/riffledb/riffle/internal/engine"
	"github.com/riffledb/riffle/internal/store"
)

// base is an open database under test.
type base struct {
	*db.DB
	t *testing.T
}

func open(t *testing.T, options db.Options) *base {
	t.Helper()
	d, err := db.Open(options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = d.Close() })
	return &base{d, t}
}

func (b *base) reopen() *base {
	b.t.Helper()
	if err := b.Close(); err != nil {
		b.t.Fatal(err)
	}
	return open(b.t, b.Options)
}

func (b *base) try(script string) (string, error) {
	var out strings.Builder
	ctx, cancel := context.WithTimeout(b.t.Context(), time.Minute)
	defer cancel()
	err := b.Session(engine.Config{}).Run(ctx, script, engine.Encode(&out, "csv"))
	return strings.Join(strings.Split(strings.TrimSpace(out.String()), "\n"), " | "), err
}

func (b *base) run(script string) string {
	b.t.Helper()
	got, err := b.try(script)
	if err != nil {
		if fault, ok := errors.AsType[*engine.Fault](err); ok {
			b.t.Logf("%s", fault.Stack)
		}
		b.t.Fatalf("%s: %v", script, err)
	}
	return got
}

// expect checks a script's output, whose lines are joined by bars.
func (b *base) expect(script, want string) {
	b.t.Helper()
	if got := b.run(script); got != want {
		b.t.Fatalf("%s\n got %s\nwant %s", script, got, want)
	}
}

func (b *base) refuse(script, want string) {
	b.t.Helper()
	if _, err := b.try(script); err == nil || !strings.Contains(err.Error(), want) {
		b.t.Fatalf("%s\n got error %v\nwant %s", script, err, want)
	}
}

// transcript is what a subscriber has been sent.
type transcript struct {
	t    *testing.T
	mu   sync.Mutex
	text strings.Builder
	done chan error
}

func (s *transcript) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.text.Write(p)
}

func (b *base) follow(statement string, w io.Writer) chan error {
	done := make(chan error, 1)
	go func() { done <- b.Session(engine.Config{}).Run(b.t.Context(), statement, engine.Encode(w, "csv")) }()
	return done
}

func (b *base) subscribe(statement string) *transcript {
	s := &transcript{t: b.t}
	s.done = b.follow(statement, s)
	return s
}

func eventually(t *testing.T, want string, get func() string) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); get() != want; time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("\n got %s\nwant %s", get(), want)
		}
	}
}

func (s *transcript) await(want string) {
	s.t.Helper()
	eventually(s.t, want, func() string {
		s.mu.Lock()
		defer s.mu.Unlock()
		return strings.ReplaceAll(strings.TrimSpace(s.text.String()), "\n", " | ")
	})
}

const orders = `CREATE STREAM orders (item TEXT, n BIGINT);
	CREATE MATERIALIZED VIEW totals AS SELECT item, sum(n) AS n FROM orders GROUP BY item ORDER BY n DESC;`

func TestObjectsOutliveARestart(t *testing.T) {
	b := open(t, db.Options{FS: store.OS(t.TempDir())})
	b.run(orders + `CREATE TABLE prices (item TEXT PRIMARY KEY, price BIGINT);
		INSERT INTO prices VALUES ('a', 10), ('b', 20);
		CREATE VIEW big AS SELECT * FROM orders WHERE n > 1;
		CREATE MATERIALIZED VIEW bills AS SELECT item, n * price AS bill FROM big JOIN prices USING (item);
		CREATE MATERIALIZED VIEW pairs AS SELECT window_end, sum(n) AS n FROM orders [EVERY 2 ROWS];
		CREATE MATERIALIZED VIEW dearest AS SELECT max(price) AS price FROM prices;
		INSERT INTO orders VALUES ('a', 2), ('b', 1), ('b', 3);
		UPDATE prices SET price = price + 1 WHERE item = 'a';
		DELETE FROM prices WHERE item = 'b';
		INSERT INTO orders VALUES ('a', 5), ('b', 4)`)
	for range 2 {
		b.expect(`SELECT * FROM totals`, "item,n | b,8 | a,7")
		b.expect(`SELECT * FROM bills`, "item,bill | a,20 | b,60 | a,55")
		b.expect(`SELECT * FROM pairs; SELECT * FROM dearest`, "window_end,n | 4,8 | price | 11")
		b.expect(`SELECT row_number, n FROM orders WHERE n > 3; SELECT * FROM prices`, "row_number,n | 3,5 | 4,4 | item,price | a,11")
		b = b.reopen()
	}
	b.expect(`INSERT INTO orders VALUES ('a', 2); SELECT * FROM pairs; SELECT * FROM totals`, "window_end,n | 6,6 | item,n | a,9 | b,8")
	b.refuse(`INSERT INTO prices VALUES ('c', 1), ('a', 1)`, "primary key (a)")
	b.refuse(`DROP STREAM orders`, "depends on orders")
	b.expect(`SELECT count(*) AS n FROM prices`, "n | 1")
}

func TestViewsStartFromTheRowsRetained(t *testing.T) {
	b := open(t, db.Options{})
	b.run(orders + `INSERT INTO orders VALUES ('a', 1), ('a', 2);
		CREATE MATERIALIZED VIEW most AS SELECT item, max(n) AS n FROM orders GROUP BY item`)
	b.expect(`SELECT * FROM most; SELECT name, shared_with FROM riffle_views`, "item,n | a,2 | name,shared_with | totals,1 | most,1")
	b.expect(`CREATE OR REPLACE MATERIALIZED VIEW most AS SELECT min(n) AS least FROM orders; SELECT * FROM most`, "least | 1")
	b.expect(`CREATE MATERIALIZED VIEW above AS SELECT least + 1 AS x FROM most; SELECT * FROM above`, "x | 2")
	b.expect(`CREATE OR REPLACE MATERIALIZED VIEW most AS SELECT count(*) * 5 AS least FROM orders; SELECT * FROM above`, "x | 11")
	b.expect(`DROP MATERIALIZED VIEW above; INSERT INTO orders VALUES ('b', 9); SELECT * FROM most; SELECT * FROM totals`, "least | 15 | item,n | b,9 | a,3")
}

func TestRetention(t *testing.T) {
	b := open(t, db.Options{})
	b.run(`CREATE STREAM s (n BIGINT) WITH (retain => 0); CREATE MATERIALIZED VIEW total AS SELECT sum(n) AS n FROM s; INSERT INTO s VALUES (1), (2)`)
	b = b.reopen()
	b.expect(`SELECT count(*) AS n FROM s; SELECT * FROM total; SELECT rows FROM riffle_streams`, "n | 0 | n | 3 | rows | 2")
	b.expect(`CREATE MATERIALIZED VIEW later AS SELECT sum(n) AS n FROM s; INSERT INTO s VALUES (4); SELECT * FROM later; SELECT * FROM total`, "n | 4 | n | 7")
}

func TestSubscribersSeeNothingOfOtherViews(t *testing.T) {
	b := open(t, db.Options{})
	b.run(orders + `INSERT INTO orders VALUES ('a', 1)`)
	s, own := b.subscribe(`SUBSCRIBE totals`), b.subscribe(`SUBSCRIBE (SELECT n FROM orders WHERE n <> 2)`)
	s.await("diff,item,n | 1,a,1")
	b.run(`CREATE MATERIALIZED VIEW fragile AS SELECT item, sum(10 // CAST(item AS BIGINT)) AS n FROM orders WHERE n = 0 GROUP BY item;
		CREATE MATERIALIZED VIEW greedy WITH (memory => '200KB') AS SELECT x, count(*) FROM orders, range(100000) r(x) WHERE n = 0 GROUP BY x;
		CREATE MATERIALIZED VIEW brief AS SELECT count(*) FROM orders;
		INSERT INTO orders VALUES ('a', 2); SELECT * FROM totals; DROP MATERIALIZED VIEW brief;
		INSERT INTO orders VALUES ('b', 0); SELECT * FROM totals`)
	b.refuse(`SELECT * FROM fragile`, "the view fragile has failed")
	b.refuse(`SELECT * FROM greedy`, "memory limit of 200 KiB")
	b.expect(`INSERT INTO orders VALUES ('c', 7); SELECT * FROM totals`, "item,n | c,7 | a,3 | b,0")
	b.expect(`SELECT name, status FROM riffle_views WHERE error IS NOT NULL`, "name,status | fragile,failed | greedy,failed")
	s.await("diff,item,n | 1,a,1 | -1,a,1 | 1,a,3 | 1,b,0 | 1,c,7")
	own.await("n | 1 | 0 | 7")
	b.run(`DROP MATERIALIZED VIEW totals`)
	if err := <-s.done; err == nil || !strings.Contains(err.Error(), "dropped") {
		t.Fatalf("the subscriber ended with %v", err)
	}
}

func TestASlowSubscriberHoldsNothingUp(t *testing.T) {
	b := open(t, db.Options{})
	b.run(`CREATE STREAM s (n BIGINT); CREATE MATERIALIZED VIEW v AS SELECT n FROM s`)
	r, w := io.Pipe()
	defer r.Close() //nolint:errcheck // a pipe
	b.follow(`SUBSCRIBE v`, w)
	b.expect(`INSERT INTO s FROM range(300000); SELECT count(*) AS n FROM v`, "n | 300000")
	b.expect(`INSERT INTO s FROM range(300000); SELECT count(*) AS n FROM v`, "n | 600000")
}

func TestQuietStreamsCloseTheirWindows(t *testing.T) {
	b := open(t, db.Options{})
	b.run(`CREATE STREAM s (t TIMESTAMP, n BIGINT) WITH (lateness => 0);
		CREATE MATERIALIZED VIEW v AS SELECT sum(n) AS n FROM s [EVERY 100 MILLISECONDS] HAVING count(*) > 0`)
	s := b.subscribe(`SUBSCRIBE v`)
	s.await("n,revision")
	b.run(`INSERT INTO s VALUES ('2020-01-01', 1), ('2020-01-01', 2), (NULL, 4)`)
	s.await("n,revision | 3,0")
	b.run(`INSERT INTO s VALUES ('2020-01-01', 8)`)
	s.await("n,revision | 3,0 | 11,1")
	b.expect(`SELECT object, reason FROM riffle_rejects`, "object,reason | v,s: the row has no time")
}

func TestPushes(t *testing.T) {
	b := open(t, db.Options{})
	b.run(orders)
	push := func(body, key string) (int64, error) {
		return b.Push(t.Context(), "orders", strings.NewReader(body), nil, key)
	}
	for range 2 {
		for _, body := range []string{"n,item\n1,a\n2,b\n", `{"item": "a", "n": 1}` + "\n" + `{"item": "b", "n": 2}`} {
			if n, err := push(body, body); n != 2 || err != nil {
				t.Fatalf("pushed %d rows: %v", n, err)
			}
		}
		b = b.reopen()
	}
	if _, err := push("a,3\n", "n,item\n1,a\n2,b\n"); !errors.Is(err, db.ErrKeyReused) {
		t.Fatalf("a reused key gave %v", err)
	}
	_, err := push(strings.Repeat("a,1\n", 200000)+"b,x\n", "")
	if bad, ok := errors.AsType[*engine.DataError](err); !ok || !strings.Contains(bad.Error(), "line 200001") {
		t.Fatalf("a malformed push gave %v", err)
	}
	b.expect(`SELECT * FROM totals`, "item,n | b,4 | a,2")
}

func TestAStreamFromAFileIsReadOnce(t *testing.T) {
	path := filepath.Join(t.TempDir(), "in.csv")
	text := "t,n\n" + strings.Repeat("2020-01-01 10:00:00,1\n", 20000) + "2020-01-02 10:00:00,0.5\n"
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	b := open(t, db.Options{})
	b.run(fmt.Sprintf(`CREATE STREAM s FROM '%s'`, path))
	if err := os.Remove(path); err != nil {
		t.Fatal(err)
	}
	b = b.reopen()
	b.expect(`CREATE MATERIALIZED VIEW daily AS SELECT sum(n) AS n FROM s [EVERY 1 DAY]; SELECT * FROM daily; SUBSCRIBE daily`, "n | 0.5 | n,revision | 0.5,0")
	b.expect(`SELECT sum(n) AS n FROM s [EVERY 1 DAY]`, "n | 20000.0 | 0.5")
}
