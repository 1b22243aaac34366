package pgwire

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/riffledb/riffle/internal/db"
)

const password = "a pässword"

// fixture is a server on a database in memory.
type fixture struct {
	*Server
	t       testing.TB
	address string
}

// faults fails a test at each error that the server logs.
type faults struct{ t testing.TB }

func (f faults) Write(line []byte) (int, error) {
	f.t.Errorf("%s", line)
	return len(line), nil
}

func strictLog(t testing.TB) *slog.Logger {
	return slog.New(slog.NewTextHandler(faults{t}, &slog.HandlerOptions{Level: slog.LevelError}))
}

func serve(t testing.TB, options Options) *fixture {
	t.Helper()
	d, err := db.Open(db.Options{})
	check(t, err)
	options.NewSession, options.Password = d.Session, password
	options.Log = strictLog(t)
	s, err := New(options)
	check(t, err)
	l, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	served := make(chan error)
	go func() { served <- s.Serve(l) }()
	t.Cleanup(func() { check(t, errors.Join(s.Shutdown(context.Background()), <-served, d.Close())) })
	return &fixture{s, t, l.Addr().String()}
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (f *fixture) dsn(more string) string {
	host, port, _ := net.SplitHostPort(f.address)
	return fmt.Sprintf("host=%s port=%s user=riffle dbname=riffle password='%s' sslmode=disable %s", host, port, password, more)
}

// client is a connection that fails its test rather than wait for ever.
type client struct {
	*pgx.Conn
	t   testing.TB
	ctx context.Context
}

func (f *fixture) connect(more string, script ...string) *client {
	f.t.Helper()
	ctx, cancel := context.WithTimeout(f.t.Context(), time.Minute)
	f.t.Cleanup(cancel)
	conn, err := pgx.Connect(ctx, f.dsn(more))
	check(f.t, err)
	f.t.Cleanup(func() { _ = conn.PgConn().Conn().Close() }) // which also keeps the collector from closing it sooner
	c := &client{conn, f.t, ctx}
	for _, statement := range script {
		c.do(statement)
	}
	return c
}

func (c *client) do(statement string, args ...any) string {
	c.t.Helper()
	tag, err := c.Exec(c.ctx, statement, args...)
	if err != nil {
		c.t.Fatalf("%s: %v", statement, err)
	}
	return tag.String()
}

// rows returns a result as Go prints its values.
func (c *client) rows(query string, args ...any) (string, error) {
	rows, _ := c.Query(c.ctx, query, args...)
	lines, err := pgx.CollectRows(rows, func(row pgx.CollectableRow) (string, error) {
		values, err := row.Values()
		return strings.TrimSpace(fmt.Sprintln(values...)), err
	})
	return strings.Join(lines, "; "), err
}

func (c *client) expect(want, query string, args ...any) {
	c.t.Helper()
	if got, err := c.rows(query, args...); got != want || err != nil {
		c.t.Errorf("%s\n got %s, %v\nwant %s", query, got, err, want)
	}
}

func (c *client) refuses(code, statement string, args ...any) pgconn.PgError {
	c.t.Helper()
	_, err := c.Exec(c.ctx, statement, args...)
	return wantCode(c.t, code, statement, err)
}

func wantCode(t testing.TB, code, what string, err error) pgconn.PgError {
	t.Helper()
	e, ok := errors.AsType[*pgconn.PgError](err)
	if !ok || e.Code != code {
		t.Errorf("%.80s: got %v, want SQLSTATE %s", what, err, code)
		return pgconn.PgError{}
	}
	return *e
}

// exchange sends messages, and returns the answers up to ReadyForQuery in short.
func (c *client) exchange(messages ...pgproto3.FrontendMessage) string {
	c.t.Helper()
	wire := c.PgConn().Frontend()
	for _, m := range messages {
		wire.Send(m)
	}
	check(c.t, wire.Flush())
	var answers []string
	for {
		m, err := c.PgConn().ReceiveMessage(c.ctx)
		check(c.t, err)
		switch m := m.(type) {
		case *pgproto3.ReadyForQuery:
			return strings.Join(answers, " ")
		case *pgproto3.DataRow:
			answers = append(answers, fmt.Sprintf("%s", m.Values))
		case *pgproto3.CommandComplete:
			answers = append(answers, string(m.CommandTag))
		case *pgproto3.ErrorResponse:
			answers = append(answers, m.Code)
		default:
			answers = append(answers, strings.TrimPrefix(fmt.Sprintf("%T", m), "*pgproto3."))
		}
	}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("it never came to be that %s", what)
		}
	}
}

func TestSigningIn(t *testing.T) {
	f := serve(t, Options{MaxConnections: 1})
	for more, code := range map[string]string{
		"password=wrong": invalidPassword, "user=postgres": invalidPassword,
		"client_encoding=LATIN1": invalidValue, "timezone=Nowhere": invalidValue, "nonsense=1": "42704",
	} {
		_, err := pgx.Connect(t.Context(), f.dsn(more))
		wantCode(t, code, more, err)
		eventually(t, "the refused client's place is free", func() bool { return f.Connections() == 0 })
	}
	c := f.connect("max_protocol_version=3.2 options='-c timezone=Asia/Kolkata'")
	c.expect("Asia/Kolkata", "SHOW timezone")
	_, err := pgx.Connect(t.Context(), f.dsn(""))
	wantCode(t, tooManyConnections, "a second client", err)

	if _, err := New(Options{}); err == nil {
		t.Error("a server was made with no password")
	}
}

func TestTLSIsRequiredOnceConfigured(t *testing.T) {
	certified := httptest.NewTLSServer(nil)
	certified.Close()
	f := serve(t, Options{TLS: &tls.Config{Certificates: certified.TLS.Certificates}})
	_, err := pgx.Connect(t.Context(), f.dsn(""))
	wantCode(t, invalidAuthorization, "no TLS", err)
	c := f.connect("sslmode=require")
	c.refuses(queryCanceled, "SET statement_timeout = 250; SELECT count(*) FROM range(1e15::BIGINT)")
	c.expect("1", "SELECT 1") // the watch for a hang-up has not harmed the link
}

func TestStrangersAreCutOff(t *testing.T) {
	f := serve(t, Options{AuthTimeout: 50 * time.Millisecond})
	for _, greeting := range []string{"", "\x00\x00", "GET / HTTP/1.1\r\n\r\n", "\x7f\xff\xff\xff", "\x00\x00\x00\x08\x00\x02\x00\x00"} {
		socket, err := net.Dial("tcp", f.address)
		check(t, err)
		_ = socket.SetDeadline(time.Now().Add(30 * time.Second))
		_, _ = socket.Write([]byte(greeting))
		if _, err := io.ReadAll(socket); err != nil && err.(net.Error).Timeout() { //nolint:errorlint // a socket's own error
			t.Errorf("%q: the connection stayed open", greeting)
		}
		_ = socket.Close()
	}
}

func TestErrors(t *testing.T) {
	c := serve(t, Options{MaxStatement: 1000}).connect("", "CREATE TABLE t (id BIGINT PRIMARY KEY, s TEXT NOT NULL); INSERT INTO t VALUES (1, 'a')")
	for statement, code := range map[string]string{
		"SELEC 1": syntaxError, "SELECT 'open": syntaxError, "FETCH": syntaxError, "SELECT nope FROM t": "42703", "FROM nope": "42P01",
		"SELECT nope()": "42883", "SELECT abs(s) FROM t": "42883", "CREATE TABLE t (a INT)": "42P07", "SELECT $1": "42P02",
		"INSERT INTO t VALUES (1, 'b')": "23505", "INSERT INTO t VALUES (2, NULL)": "23502", "SELECT s::BIGINT FROM t": invalidText,
		"SELECT id + 9223372036854775807 FROM t": "22003", "GRANT ALL": notSupported, "SET nope = 1": "42704",
		"SELECT '" + strings.Repeat("x", 1000) + "'": limitExceeded, "SELECT '\xff'": notUTF8, "FETCH 1 FROM nope": noCursor,
	} {
		_, err := c.PgConn().Exec(c.ctx, statement).ReadAll()
		wantCode(t, code, statement, err)
	}
	if e := c.refuses("42703", "SELECT 'é'; SELECT idd FROM public.t"); e.Position != 20 || e.Hint != "did you mean id?" {
		t.Errorf("position %d, hint %q", e.Position, e.Hint)
	}
	c.refuses(syntaxError, "INSERT INTO t VALUES (7, 'x'); SELEC 1")
	c.expect("1", "SELECT count(*) FROM t")
}

func TestSettings(t *testing.T) {
	c := serve(t, Options{}).connect("application_name=test", "SET extra_float_digits = 3; SET search_path TO a, b; SET TIME ZONE 'Europe/Paris'")
	c.expect("a, b", "SHOW search_path")
	c.expect("read committed", "SHOW TRANSACTION ISOLATION LEVEL")
	c.expect("PostgreSQL 15.0 (riffle) public riffle riffle test",
		"SELECT pg_catalog.version(), current_schema(), current_user, current_database(), current_setting('application_name')")
	for _, step := range [][2]string{
		{"BEGIN; SET LOCAL timezone = 'Asia/Tokyo'", "Asia/Tokyo"}, {"COMMIT", "Europe/Paris"}, {"RESET timezone", "UTC"},
		{"SET time_zone TO 'Asia/Tokyo'; DISCARD ALL", "UTC"},
	} {
		if c.do(step[0]); c.PgConn().ParameterStatus("TimeZone") != step[1] {
			t.Errorf("after %s the zone is %s", step[0], c.PgConn().ParameterStatus("TimeZone"))
		}
	}
	c.refuses(invalidValue, "SET DateStyle = German")
}

func TestTransactionsDoNotPretend(t *testing.T) {
	c := serve(t, Options{}).connect("", "CREATE TABLE t (a BIGINT)", "BEGIN; SELECT 1; ROLLBACK", "BEGIN; INSERT INTO t VALUES (1); COMMIT")
	c.refuses(notSupported, "BEGIN; INSERT INTO t VALUES (2); ROLLBACK")
	c.refuses("42703", "BEGIN; INSERT INTO t VALUES (3); SAVEPOINT s; SELECT nope")
	c.refuses(failedTransaction, "SELECT 1")
	c.do("ROLLBACK TO s; RELEASE s")
	c.refuses("42703", "SELECT nope")
	c.refuses(notSupported, "COMMIT") // which a failed transaction turns into ROLLBACK
	c.refuses(readOnly, "BEGIN READ ONLY; INSERT INTO t VALUES (4)")
	if tag := c.do("COMMIT"); tag != "ROLLBACK" || c.PgConn().TxStatus() != 'I' {
		t.Errorf("the tag is %s, and the status %c", tag, c.PgConn().TxStatus())
	}
	c.refuses(notSupported, "BEGIN ISOLATION LEVEL SERIALIZABLE")
	c.expect("1; 2; 3", "FROM t ORDER BY a")
}

func TestPipelinedInsertsAreOneWrite(t *testing.T) {
	c := serve(t, Options{}).connect("", "CREATE STREAM s (a BIGINT, b TEXT); CREATE TABLE t (id BIGINT PRIMARY KEY)")
	var many, clashing pgx.Batch
	for i := range 500 {
		many.Queue("INSERT INTO s VALUES ($1, $2)", i, "007")
		clashing.Queue("INSERT INTO t VALUES ($1)", i%499)
	}
	many.Queue("INSERT INTO s VALUES (500, 7)")
	many.Queue("SELECT count(*) FROM s").QueryRow(func(row pgx.Row) (err error) {
		var n int
		if err = row.Scan(&n); n != 501 {
			t.Errorf("the query after the inserts saw %d rows", n)
		}
		return err
	})
	check(t, c.SendBatch(c.ctx, &many).Close())
	c.expect("1 125250 007 7", "SELECT count(DISTINCT arrival_time), sum(a), min(b), max(b) FROM s")
	wantCode(t, "23505", "a batch with a repeated key", c.SendBatch(c.ctx, &clashing).Close())
	c.expect("0", "SELECT count(*) FROM t")

	c.do("CREATE TABLE latest (id BIGINT PRIMARY KEY, n BIGINT)")
	var replacing pgx.Batch
	for i := range 10 {
		replacing.Queue("INSERT OR REPLACE INTO latest VALUES ($1, $2)", i%2, i)
	}
	check(t, c.SendBatch(c.ctx, &replacing).Close())
	c.expect("0 8; 1 9", "FROM latest ORDER BY id")
}

func TestPortalsAndCursors(t *testing.T) {
	c := serve(t, Options{}).connect("")
	got := c.exchange(
		&pgproto3.Parse{Name: "q", Query: "FROM range($1::BIGINT)"},
		&pgproto3.Bind{DestinationPortal: "a", PreparedStatement: "q", Parameters: [][]byte{[]byte("3")}},
		&pgproto3.Bind{DestinationPortal: "b", PreparedStatement: "q", Parameters: [][]byte{[]byte("1000000000000")}},
		&pgproto3.Execute{Portal: "a", MaxRows: 2}, &pgproto3.Execute{Portal: "b", MaxRows: 1}, &pgproto3.Execute{Portal: "a"},
		&pgproto3.Parse{}, &pgproto3.Bind{}, &pgproto3.Describe{ObjectType: 'P'}, &pgproto3.Execute{},
		&pgproto3.Execute{Portal: "c"}, &pgproto3.Execute{Portal: "b"}, &pgproto3.Sync{})
	want := "ParseComplete BindComplete BindComplete [0] [1] PortalSuspended [0] PortalSuspended [2] SELECT 1 " +
		"ParseComplete BindComplete NoData EmptyQueryResponse 34000"
	if got != want {
		t.Errorf("got %s\nwant %s", got, want)
	}
	c.refuses(noTransaction, "DECLARE c CURSOR FOR SELECT 1")
	c.do("BEGIN")
	c.do("DECLARE c NO SCROLL CURSOR WITH HOLD FOR SELECT range + $1 FROM range(5000)", 10)
	c.do("DECLARE d CURSOR FOR SELECT 1; COMMIT; MOVE 4996 IN c")
	c.expect("5006; 5007", "FETCH FORWARD 2 FROM c")
	c.expect("5008; 5009", "FETCH ALL c")
	c.expect("", "FETCH c")
	c.refuses(noCursor, "FETCH d")
	c.refuses(noCursor, "CLOSE c; CLOSE c")
}

func TestSubscriptionsStream(t *testing.T) {
	f := serve(t, Options{})
	writer := f.connect("", "CREATE STREAM s (a BIGINT); CREATE MATERIALIZED VIEW m AS SELECT a * 2 AS b FROM s")
	fetcher, reader, copier := f.connect("", "BEGIN; DECLARE c CURSOR FOR SUBSCRIBE m"), f.connect(""), f.connect("")
	lines, w := io.Pipe()
	copied := make(chan error)
	go func() {
		_, err := copier.PgConn().CopyTo(copier.ctx, w, "COPY (SUBSCRIBE m) TO STDOUT")
		copied <- err
	}()
	writer.do("INSERT INTO s VALUES (1)")
	rows, _ := reader.Query(reader.ctx, "SUBSCRIBE (SELECT a * $1 FROM s)", 2)
	for a := 1; a < 4; a++ {
		var queried, piped int
		if _, err := fmt.Fscanln(lines, &piped); err != nil || !rows.Next() || rows.Scan(&queried) != nil || queried != 2*a || piped != 2*a {
			t.Fatalf("row %d: the query gave %d, %v, and COPY %d, %v", a, queried, rows.Err(), piped, err)
		}
		fetcher.expect(fmt.Sprint(2*a), "FETCH 1 FROM c")
		writer.do("INSERT INTO s VALUES ($1)", a+1)
	}
	go func() { _, _ = io.Copy(io.Discard, lines) }()
	check(t, copier.PgConn().CancelRequest(copier.ctx))
	wantCode(t, queryCanceled, "a cancelled COPY", <-copied)
	copier.expect("1", "SELECT 1")
	_ = w.Close()

	_ = reader.PgConn().Conn().Close() // while it waits for rows
	eventually(t, "the dead client is gone", func() bool { return f.Connections() == 3 })

	check(t, f.Shutdown(t.Context()))
	_, err := writer.PgConn().ReceiveMessage(writer.ctx)
	wantCode(t, adminShutdown, "an idle client at shutdown", err)
}

func TestAClientThatDoesNotReadHarmsNoOther(t *testing.T) {
	f := serve(t, Options{WriteTimeout: 300 * time.Millisecond})
	other, stalled := f.connect("", "CREATE STREAM s (a TEXT)"), f.connect("")
	stalled.PgConn().Frontend().Send(&pgproto3.Query{String: "SUBSCRIBE (SELECT repeat(a, 100000) FROM s)"})
	check(t, stalled.PgConn().Frontend().Flush())
	eventually(t, "the stalled client is dropped", func() bool {
		other.do("INSERT INTO s VALUES ('abc')")
		return f.Connections() == 1
	})
}

func TestNotices(t *testing.T) {
	f := serve(t, Options{})
	c := f.connect("", "SET statement_timeout = '200ms'")
	if got := c.exchange(&pgproto3.Query{String: "SELECT count(DISTINCT src) FROM 'gen://flows' HAVING false"}); !strings.Contains(got, "NoticeResponse") {
		t.Errorf("a query whose state grows for ever gave %s", got)
	}
}
