package httpapi

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"github.com/riffledb/riffle/internal/connect"
	"github.com/riffledb/riffle/internal/engine"
	"github.com/riffledb/riffle/internal/sql"
)

func TestSQL(t *testing.T) {
	f := start(t, Options{MaxStatement: 200})
	const asJSON = "Content-Type: application/json"
	f.expect(200, `\A\{"n":1,"s":"<"\}\n\{"m":\[2\]\}\n\z`, "POST /v1/sql", "SELECT 1 AS n, '<' AS s; SELECT [2] AS m")
	f.expect(200, `\An\tm\n1\t2\n\z`, "POST /v1/sql", "SELECT 1 AS n, 2 AS m", "Accept: text/html, text/tab-separated-values;q=0.9")
	f.expect(200, `01:00:00\+01`, "POST /v1/sql?set=time_zone%3DEurope/Paris", "SELECT TIMESTAMP '2025-01-01 00:00:00Z' AS t")
	f.expect(200, `"rows":\[\[1,null\]\]\}\n(.*"step".*\n)+.*"done"`, "POST /v1/sql?format=events", "SELECT 1, NULL")
	f.expect(400, `"code":"sql".*"position":\{"start":14,"end":18,"line":2,"column":2\}`, "POST /v1/sql", "SELECT 'é',\n nope")
	f.expect(400, "no statement", "POST /v1/sql", "")
	f.expect(400, "use one of", "POST /v1/sql?format=xml", "SELECT 1")
	f.expect(413, "--max-statement", "POST /v1/sql", "SELECT 1"+strings.Repeat(" ", 200))
	f.expect(200, `\A\{"a":9007199254740993,"b":"'; --","c":\[1.0,null,2.5\],"d":\{"k":\[1,"x"\]\},"e":true,"f":null\}\n\z`, "POST /v1/sql",
		`{"sql": "SELECT $1 a, $2 b, $3 c, $4 d, $5 e, $6 f", "params": [9007199254740993, "'; --", [1, null, 2.5], {"k": [1, "x"]}, true, null]}`, asJSON)
	f.expect(400, "1 parameters, and was given 2", "POST /v1/sql", `{"sql": "SELECT $1", "params": [1, 2]}`, asJSON)
	f.expect(400, "one statement", "POST /v1/sql", `{"sql": "SELECT $1; SELECT 2", "params": [1]}`, asJSON)
	f.expect(400, "not of the form", "POST /v1/sql", `{"query": "SELECT 1"}`, asJSON)
	f.expect(400, "first part", "POST /v1/sql", "x", "Content-Type: multipart/form-data; boundary=b")
}

func TestAnErrorInMidStreamCannotPassForTheEnd(t *testing.T) {
	f := start(t, Options{})
	const script = "SELECT * FROM read('gen://flows', rows => 5000);\nSELECT nope"
	answer := f.open("POST /v1/sql", strings.NewReader(script))
	lines := strings.Split(strings.TrimSpace(string(must(io.ReadAll(answer.Body)))), "\n")
	if last := lines[len(lines)-1]; len(lines) != 5001 || !strings.Contains(last, `"line":2,"column":8`) || answer.Trailer.Get(errorTrailer) != "sql" {
		t.Errorf("JSONL has %d lines, the last %s, and the trailers %v", len(lines), last, answer.Trailer)
	}
	text, err := io.ReadAll(f.open("POST /v1/sql?format=csv", strings.NewReader(script)).Body)
	if !errors.Is(err, io.ErrUnexpectedEOF) || !strings.Contains(string(text), "\nriffle: {\"error\"") {
		t.Errorf("CSV ends with %q and %v", text[len(text)-200:], err)
	}
}

// await reads lines up to one that holds want.
func await(t *testing.T, lines *bufio.Reader, want string) {
	t.Helper()
	for {
		if line, err := lines.ReadString('\n'); strings.Contains(line, want) {
			return
		} else if err != nil {
			t.Fatalf("there was no %s: %v", want, err)
		}
	}
}

func TestLiveResultsComeAsTheyHappenAndEndAtShutdown(t *testing.T) {
	f := start(t, Options{})
	f.query(`CREATE STREAM s (n BIGINT); CREATE MATERIALIZED VIEW "a b" AS SELECT sum(n) AS n FROM s [EVERY 2 ROWS]`, "")
	f.expect(404, "no stream, table or view", "GET /v1/views/nope/events", "")
	events := bufio.NewReader(f.open("GET /v1/views/a%20b/events", nil).Body)
	rows := bufio.NewReader(f.open("POST /v1/sql", strings.NewReader("SUBSCRIBE s")).Body)
	await(t, events, `"mode":"snapshots"`)
	f.expect(200, "", "POST /v1/streams/s", "n\n3\n4\n")
	await(t, events, `data: {"n":7}`)
	await(t, events, "event: refresh")
	await(t, rows, `{"n":4}`)
	f.shutdown()
	await(t, events, "event: error")
	await(t, rows, "shutting down")
}

func (f *fixture) client(stdin io.Reader) *Client {
	return NewClient(must(url.Parse(f.url)), password, nil, engine.Config{Stdin: stdin, Notice: func(string) {}, Reject: func(connect.Reject) {}})
}

func TestTheClientGivesWhatASessionGives(t *testing.T) {
	f := start(t, Options{})
	client, local := f.client(nil), engine.NewSession(engine.Config{})
	for _, script := range []string{
		"SET time_zone = 'Asia/Kolkata'",
		"SELECT * FROM read('gen://flows', rows => 5000)",
		"SELECT 1.50 AS d, NULL AS n, [[1], []] AS a, ROW(1, 'x') AS r, INTERVAL 1 MONTH AS i, 'nan'::DOUBLE AS f; SELECT 1 WHERE false",
		"SELECT window_end, count(*) FROM read('gen://meters', rows => 100) [EVERY 10 SECONDS] EMIT CHANGES",
		"SELECT 1;\nSELECT sum(nope)",
		"SELECT 9223372036854775807 + meter FROM read('gen://meters', rows => 5)",
	} {
		var got, want strings.Builder
		gotErr, wantErr := client.Run(t.Context(), script, engine.Encode(&got, "csv")), local.Run(t.Context(), script, engine.Encode(&want, "csv"))
		shown := func(err error) string {
			if e, ok := errors.AsType[*sql.Error](err); ok {
				return e.Render(script)
			} else if err != nil {
				return err.Error()
			}
			return ""
		}
		if got.String() != want.String() || shown(gotErr) != shown(wantErr) {
			t.Errorf("%s gives %.300q, %v; want %.300q, %v", script, &got, gotErr, &want, wantErr)
		}
	}
}

func TestTheClientSendsStdinAndInterrupts(t *testing.T) {
	f := start(t, Options{})
	in, feed := io.Pipe()
	defer func() { _ = feed.Close() }()
	rejected := make(chan string)
	client := f.client(in)
	client.config.Reject = func(r connect.Reject) { rejected <- string(r.Record) }
	var out strings.Builder
	done := make(chan error)
	go func() {
		done <- client.Run(context.Background(), "SELECT sum(n) AS n FROM read('stdin', columns => 'n BIGINT', format => 'csv')", engine.Encode(&out, "csv"))
	}()
	must(io.WriteString(feed, "n\n1\n2\nthree\n"))
	if record := <-rejected; !strings.HasPrefix(record, "three") || !client.Interrupt() {
		t.Errorf("%q was set aside, and then the query was not reading", record)
	}
	if err := <-done; !errors.Is(err, engine.ErrInterrupted) || out.String() != "n\n3\n" || client.Stats().Rejected != 1 {
		t.Errorf("got %q, %v and %+v", &out, err, client.Stats())
	}
	f.expect(http.StatusNotFound, "", "POST /v1/queries/x/interrupt", "")
}

func TestRowsOnStdinThatAreCutShortAreNotStored(t *testing.T) {
	f := start(t, Options{})
	f.query("CREATE STREAM s (n BIGINT)", "")
	for _, script := range []string{"COPY s FROM STDIN (FORMAT csv, HEADER)", "INSERT INTO s SELECT * FROM stdin"} {
		for _, rows := range []int{2, 100_000} {
			form := "--b\r\nContent-Disposition: form-data; name=sql\r\n\r\n%s\r\n--b\r\nContent-Disposition: form-data; name=stdin\r\n\r\nn\n%s"
			answer := f.open("POST /v1/sql", strings.NewReader(fmt.Sprintf(form, script, strings.Repeat("1\n", rows))), "Content-Type: multipart/form-data; boundary=b")
			if answer.StatusCode/100 != 4 {
				t.Errorf("%s gives %d", script, answer.StatusCode)
			}
		}
	}
	f.query("SELECT count(*) AS n FROM s", "n\n0\n")
}

func TestTLS(t *testing.T) {
	lender := httptest.NewTLSServer(nil) // of a certificate
	defer lender.Close()
	f := start(t, Options{TLS: lender.TLS})
	base := must(url.Parse(strings.Replace(f.url, "http", "https", 1)))
	if _, err := NewClient(base, password, lender.Client().Transport.(*http.Transport).TLSClientConfig, engine.Config{}).Catalog(t.Context()); err != nil {
		t.Error(err)
	}
	if _, err := NewClient(base, password, nil, engine.Config{}).Catalog(t.Context()); err == nil || !strings.Contains(err.Error(), "certificate") {
		t.Errorf("an unknown certificate gives %v", err)
	}
	if _, err := f.client(nil).Catalog(t.Context()); err == nil {
		t.Error("plain HTTP is answered")
	}
}
