package network_test

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/riffledb/riffle/internal/servetest"
)

// postgres runs statements as the superuser of a real server.
type postgres struct {
	t   *testing.T
	url string
}

func (p postgres) query(statements string) string {
	p.t.Helper()
	conn := must(pgconn.Connect(p.t.Context(), p.url+"?sslmode=disable&timezone=UTC"))
	defer conn.Close(p.t.Context()) //nolint:errcheck // all is committed
	results, err := conn.Exec(p.t.Context(), statements).ReadAll()
	check(p.t, err)
	var rows []string
	for _, row := range results[len(results)-1].Rows {
		rows = append(rows, string(bytes.Join(row, []byte(","))))
	}
	return strings.Join(rows, " | ")
}

func (p postgres) await(query, want string) {
	p.t.Helper()
	eventually(p.t, want, func() string { return p.query(query) })
}

func TestPostgres(t *testing.T) {
	t.Parallel()
	cluster, err := servetest.StartPostgres("", "fsync=off")
	if errors.Is(err, servetest.ErrNoPostgres) {
		t.Skip(err)
	}
	check(t, err)
	t.Cleanup(func() { check(t, cluster.Stop()) })
	for name, test := range map[string]func(*testing.T, postgres){
		"exactly once": postgresExactlyOnce, "changes": postgresChanges, "revisions": postgresRevisions, "types": postgresTypes, "TLS and SCRAM": postgresSecure,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, postgres{t, cluster.URL})
		})
	}
}

// With no key, a row that was delivered twice would be there twice.
func postgresExactlyOnce(t *testing.T, p postgres) {
	s := serve(t, "127.0.0.1")
	s.run(numbersView+"CREATE SINK k FROM v INTO '%s?application_name=once' WITH (table => 'numbers')", p.url)
	for round := range 6 {
		if s.insert(round*100, round*100+100); round%3 == 2 {
			p.query("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE application_name = 'once'")
			continue
		}
		p.await("SELECT max(n) FROM numbers", fmt.Sprint(round*100+99))
		s.crash()
	}
	s.await("SELECT rows FROM riffle_sinks", "600")
	p.await("SELECT count(*), count(DISTINCT n) FROM numbers", "600,600")
}

func postgresChanges(t *testing.T, p postgres) {
	s := serve(t, "127.0.0.1")
	s.run(`CREATE STREAM orders (item TEXT, n BIGINT);
		CREATE MATERIALIZED VIEW v AS SELECT item, sum(n) AS total FROM orders GROUP BY item HAVING sum(n) < 10`)
	_, err := s.try("CREATE SINK k FROM v INTO '%s' WITH (table => 'totals')", p.url)
	wantError(t, err, "needs a key")
	p.query("CREATE TABLE mine (item text, total int, note text DEFAULT 'x'); CREATE TABLE narrow (item text PRIMARY KEY)")
	_, err = s.try("CREATE SINK k FROM v INTO '%s' WITH (table => 'mine', key => 'item')", p.url)
	wantError(t, err, `cannot be put into mine by the key ("item")`)
	_, err = s.try("CREATE SINK k FROM v INTO '%s' WITH (table => 'narrow')", p.url)
	wantError(t, err, "has no column total")
	s.run("CREATE SINK k FROM v INTO '%s' WITH (table => 'public.\"Totals\"', key => item)", p.url)
	s.run("INSERT INTO orders VALUES ('a', 1), ('b', 2), (NULL, 3); INSERT INTO orders VALUES ('a', 4), (NULL, 1)")
	p.await(`SELECT * FROM "Totals" ORDER BY item`, "a,5 | b,2 | ,4")
	s.run("INSERT INTO orders VALUES ('a', 5), (NULL, 6), ('c', 1)")
	p.await(`SELECT * FROM "Totals" ORDER BY item`, "b,2 | c,1")
}

func postgresRevisions(t *testing.T, p postgres) {
	s := serve(t, "127.0.0.1")
	p.query("CREATE TABLE latest (k text PRIMARY KEY, window_end timestamptz, n int)")
	s.run(`CREATE STREAM e (ts TIMESTAMP, k TEXT) WITH (lateness => 0);
		CREATE MATERIALIZED VIEW v AS SELECT window_end, k, count(*) AS n FROM e [EVERY 1 HOUR] GROUP BY k HAVING count(*) < 3;
		CREATE SINK a FROM v INTO '%s' WITH (table => 'history', key => 'window_end, k');
		CREATE SINK b FROM v INTO '%[1]s' WITH (table => 'latest');
		INSERT INTO e VALUES ('2020-01-01 00:10', 'a'), ('2020-01-01 01:10', 'a'), ('2020-01-01 02:10', 'z')`, p.url)
	const history = "SELECT extract(hour FROM window_end), k, n, revision FROM history ORDER BY 1"
	p.await(history, "1,a,1,0 | 2,a,1,0")
	s.run("INSERT INTO e VALUES ('2020-01-01 00:20', 'a')")
	p.await(history, "1,a,2,1 | 2,a,1,0")
	s.run("INSERT INTO e VALUES ('2020-01-01 00:30', 'a')")
	p.await(history, "2,a,1,0")
	check(t, s.Settle(t.Context()))
	p.await("SELECT extract(hour FROM window_end), k, n FROM latest", "2,a,1")
}

func postgresTypes(t *testing.T, p postgres) {
	expect(t, fmt.Sprintf(`CREATE MATERIALIZED VIEW v AS SELECT true AS b, 9007199254740993 AS i, 1.50 AS d, 'NaN'::DOUBLE AS f, 'é"\' AS "a ""t""#", '\x00\xFFa'::BYTEA AS y,
		TIMESTAMP '2020-01-02 03:04:05.5' AS ts, DATE '2020-01-02' AS dt, TIME '03:04' AS tm, INTERVAL '1 month 2 days 3 seconds' AS iv, '10.0.0.0/8'::INET AS ip,
		'{"a":1}'::JSON AS j, ['x', NULL] AS xs, [[1], [2, 3]] AS nested, NULL AS nothing FROM range(1);
		CREATE SINK k FROM v INTO '%s' WITH (table => 'kinds')`, p.url), "")
	p.await("SELECT * FROM kinds", `t,9007199254740993,1.50,NaN,é"\,\x00ff61,2020-01-02 03:04:05.5+00,2020-01-02,03:04:00,1 mon 2 days 00:00:03,10.0.0.0/8,{"a": 1},{x,NULL},[[1], [2, 3]],`)
}

func postgresSecure(t *testing.T, p postgres) {
	id, data := newIdentity(t), p.query("SHOW data_directory")
	// The server writes its own key, so that it owns the file.
	for name, path := range map[string]string{"server.crt": id.cert, "server.key": id.key} {
		p.query(fmt.Sprintf("COPY (SELECT unnest(string_to_array('%s', E'\\n'))) TO '%s/%s'", must(os.ReadFile(path)), data, name))
		check(t, os.Chmod(filepath.Join(data, name), 0o600))
	}
	rules := filepath.Join(data, "pg_hba.conf")
	check(t, os.WriteFile(rules, append([]byte("hostssl all me 127.0.0.1/32 scram-sha-256\nhost all me 127.0.0.1/32 reject\n"), must(os.ReadFile(rules))...), 0o600))
	p.query("CREATE ROLE me SUPERUSER LOGIN PASSWORD 'hunter2'")
	p.query("ALTER SYSTEM SET ssl = on")
	p.query("SELECT pg_reload_conf()")
	p.await("SHOW ssl", "on")
	script := "CREATE MATERIALIZED VIEW v AS SELECT * FROM range(3); CREATE SINK k FROM v INTO '" + strings.Replace(p.url, "postgres@", "me:%s@", 1) + "%s' WITH (table => 'secure'%s)"
	expect(t, fmt.Sprintf(script, "hunter2", "", fmt.Sprintf(", tls_ca => '%s'", id.cert)), "")
	expect(t, fmt.Sprintf(script, "hunter2", "?sslmode=require", ""), "")
	p.await("SELECT count(*) FROM secure", "6")
	_, err := run(t, fmt.Sprintf(script, "hunter2", "", ", tls => true"))
	wantError(t, err, "unknown authority")
	_, err = run(t, fmt.Sprintf(script, "hunter22", "?sslmode=require", ""))
	wantError(t, err, "password authentication failed")
}
