package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/riffledb/riffle/internal/servetest"
)

const (
	flowColumns = `time TIMESTAMPTZ, router TEXT, src INET, dst INET, src_port BIGINT, dst_port BIGINT, proto TEXT, packets BIGINT, bytes BIGINT`
	flowTotals  = `SELECT router, dst_port, count(*) AS n, sum(bytes) AS bytes FROM flows GROUP BY router, dst_port`
	pushRows    = 10_000
	pushClients = 4
)

// delivery is some rows of CSV, cut into the pieces that are sent one to a request.
type delivery struct {
	rows   int
	pieces [][]byte
}

func cutRows(text []byte, each int) (d delivery) {
	for start, end := 0, 0; end < len(text); {
		end += bytes.IndexByte(text[end:], '\n') + 1
		if d.rows++; d.rows%each == 0 || end == len(text) {
			d.pieces, start = append(d.pieces, text[start:end]), end
		}
	}
	return d
}

// send hands the pieces to some clients, each of which takes the next when it is done with the last.
func (d delivery) send(clients int, send func(client, piece int) error) error {
	var next atomic.Int64
	var wg sync.WaitGroup
	errs := make([]error, clients)
	for client := range clients {
		wg.Go(func() {
			for i := int(next.Add(1)) - 1; i < len(d.pieces) && errs[client] == nil; i = int(next.Add(1)) - 1 {
				errs[client] = send(client, i)
			}
		})
	}
	wg.Wait()
	return cmp.Or(errs...)
}

func (d delivery) push(s *servetest.Server) error {
	return d.send(pushClients, func(_, i int) error { return s.Push("flows?format=csv&header=false", d.pieces[i], "") })
}

// copy sends the pieces by COPY, to riffle or to PostgreSQL.
func (d delivery) copy(url string) (err error) {
	ctx, conns := context.Background(), make([]*pgconn.PgConn, min(pushClients, len(d.pieces)))
	for i := range conns {
		if conns[i], err = pgconn.Connect(ctx, url); err != nil {
			return err
		}
		defer conns[i].Close(ctx) //nolint:errcheck // its work is committed
	}
	return d.send(len(conns), func(client, i int) error {
		_, err := conns[client].CopyFrom(ctx, bytes.NewReader(d.pieces[i]), `COPY flows FROM STDIN (FORMAT csv)`)
		return err
	})
}

// ask runs a script over the PostgreSQL wire, and returns its rows, sorted.
func ask(url, script string) (rows []string, err error) {
	ctx := context.Background()
	conn, err := pgconn.Connect(ctx, url)
	if err != nil {
		return nil, err
	}
	results, err := conn.Exec(ctx, script).ReadAll()
	for _, result := range results {
		for _, row := range result.Rows {
			rows = append(rows, string(bytes.Join(row, []byte(","))))
		}
	}
	slices.Sort(rows)
	return rows, cmp.Or(err, conn.Close(ctx))
}

// withServer runs some work on a new server that has had a script.
func (b *bench) withServer(script string, work func(s *servetest.Server, dir string) error) error {
	dir, err := os.MkdirTemp(b.dir, "data")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir) //nolint:errcheck // scratch
	s, err := b.serve(dir)
	if err != nil {
		return err
	}
	defer s.Kill()
	if _, err := s.Query(script); err != nil {
		return err
	}
	return work(s, dir)
}

func (b *bench) serve(dir string, flags ...string) (*servetest.Server, error) {
	return servetest.Start(b.binary, dir, append(flags, "--threads", fmt.Sprint(b.threads))...)
}

func viewsOnFlows(queries ...string) string {
	script := "CREATE STREAM flows (" + flowColumns + ");"
	for i, query := range queries {
		script += fmt.Sprintf("CREATE MATERIALIZED VIEW v%d AS %s;", i, query)
	}
	return script
}

func serverSuite(b *bench) error {
	n := b.scaled(4_000_000)
	path, err := b.generated(fmt.Sprintf("flows-%d.csv", n), fmt.Sprintf("FROM read('gen://flows', rows => %d)", n))
	if err != nil {
		return err
	}
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	_, text, _ = bytes.Cut(text, []byte("\n"))
	whole, pieces := cutRows(text, n), cutRows(text, pushRows)
	b.raceCopy(whole, pieces)
	b.pushToSubscriber(pieces)
	b.similarViews(pieces)
	b.restart()
	return nil
}

// ingest times a delivery until the last row is durable and in every view, and returns what the views hold.
func (b *bench) ingest(deliver func(*servetest.Server) error, queries ...string) (took time.Duration, rows [][]string, err error) {
	err = b.withServer(viewsOnFlows(queries...), func(s *servetest.Server, _ string) error {
		var wait strings.Builder
		for i := range queries {
			fmt.Fprintf(&wait, "SELECT count(*) FROM v%d;", i)
		}
		began := time.Now()
		if err := deliver(s); err != nil {
			return err
		}
		_, err := s.Query(wait.String())
		took = time.Since(began)
		for _, i := range []int{0, len(queries) / 2, len(queries) - 1} {
			held, failure := ask(s.PG, fmt.Sprintf("SELECT * FROM v%d", i))
			rows, err = append(rows, held), cmp.Or(err, failure)
		}
		return err
	})
	return took, rows, err
}

func (b *bench) raceCopy(whole, pieces delivery) {
	t := b.table(fmt.Sprintf("Durable ingest of %d rows of CSV: into a stream with an aggregating view, against COPY into a bare table.", whole.rows),
		"riffle ms", "rows a second", "PostgreSQL ms", "ratio", "target")
	for _, c := range []struct {
		name string
		delivery
		http bool
	}{{"one COPY", whole, false}, {"COPYs of 10,000 rows, 4 clients", pieces, false}, {"HTTP pushes of 10,000 rows, 4 clients", pieces, true}} {
		t.run(c.name, func() ([]string, error) {
			// With these, no checkpoint falls within a run.
			peer, err := servetest.StartPostgres(b.dir, "fsync=on", "synchronous_commit=on", "shared_buffers=2GB", "max_wal_size=16GB", "autovacuum=off")
			if errors.Is(err, servetest.ErrNoPostgres) {
				return nil, skip(err.Error())
			} else if err != nil {
				return nil, err
			}
			defer peer.Stop() //nolint:errcheck // scratch
			deliver := func(s *servetest.Server) error { return c.copy(s.PG) }
			if c.http {
				deliver = c.push
			}
			var ours, theirs []time.Duration
			for run := range b.runs {
				took, got, err := b.ingest(deliver, flowTotals)
				_, made := ask(peer.URL, "DROP TABLE IF EXISTS flows; CREATE TABLE flows ("+flowColumns+"); CHECKPOINT")
				began := time.Now()
				if err = cmp.Or(err, made, c.copy(peer.URL)); err != nil {
					return nil, err
				}
				if ours, theirs = append(ours, took), append(theirs, time.Since(began)); run == 0 {
					if want, err := ask(peer.URL, flowTotals); err != nil || !slices.Equal(got[0], want) {
						return nil, cmp.Or(err, errors.New("the view differs from PostgreSQL's answer"))
					}
				}
				if _, err := ask(peer.URL, "DROP TABLE flows"); err != nil {
					return nil, err
				}
			}
			best, r := slices.Min(ours), ratio(slices.Min(theirs), slices.Min(ours))
			return []string{ms(best), fmt.Sprintf("%.0f", float64(c.rows)/best.Seconds()), ms(slices.Min(theirs)), times(r), b.atLeast(r, 2)}, nil
		})
	}
}

func (b *bench) similarViews(d delivery) {
	t := b.table("The time to ingest the same rows by HTTP with one view and with a hundred.", "one ms", "hundred ms", "ratio", "target")
	const window = "FROM flows [LAST 600000 ROWS EVERY 50000 ROWS]" // of rows, so that the wall clock has no say in the answers
	for _, c := range [][2]string{
		{"views differ in aggregates", "SELECT router, count(*), sum(bytes + %d) " + window + " GROUP BY router"},
		{"views differ in WHERE =", "SELECT router, count(*), sum(bytes) " + window + " WHERE src_port %% 100 = %d GROUP BY router"},
		{"views differ in WHERE >", "SELECT router, count(*), sum(bytes) " + window + " WHERE bytes > 100 * %d GROUP BY router"},
		{"views differ in HAVING", "SELECT dst_port, count(*) " + window + " GROUP BY dst_port HAVING count(*) > 100 * %d"},
		{"views differ in window", "SELECT router, count(*), sum(bytes) FROM flows [LAST 1%d00000 ROWS EVERY 50000 ROWS] GROUP BY router"},
		{"views have no window", "SELECT router, count(*), sum(bytes) FROM flows WHERE packets = %d + 1 GROUP BY router"},
	} {
		t.run(c[0], func() ([]string, error) {
			var queries []string
			for i := range 100 {
				queries = append(queries, fmt.Sprintf(c[1], i))
			}
			return b.raceViews(d, queries)
		})
	}
}

// raceViews checks that the first, the middle and the last view give in company what each does alone.
func (b *bench) raceViews(d delivery, queries []string) ([]string, error) {
	inOrder := func(s *servetest.Server) error {
		return d.send(1, func(_, i int) error { return s.Push("flows?format=csv&header=false", d.pieces[i], "") })
	}
	var ones, alls []time.Duration
	for run := range max(b.runs, 3) {
		one, alone, err := b.ingest(inOrder, queries[[]int{0, len(queries) / 2, len(queries) - 1}[run%3]])
		all, together, failure := b.ingest(inOrder, queries...)
		if err = cmp.Or(err, failure); err != nil {
			return nil, err
		}
		if !slices.Equal(alone[0], together[run%3]) || len(together[0]) == 0 {
			return nil, errors.New("a view gives other rows in company than alone")
		}
		ones, alls = append(ones, one), append(alls, all)
	}
	r := ratio(slices.Min(alls), slices.Min(ones))
	return []string{ms(slices.Min(ones)), ms(slices.Min(alls)), times(r), b.verdict("under 10x", r < 10)}, nil
}
