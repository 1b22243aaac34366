package httpapi

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"log/slog"
	"net"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/riffledb/riffle/internal/db"
	"github.com/riffledb/riffle/internal/store"
)

const password = "open sesame é"

// fixture is a server on loopback.
type fixture struct {
	*Server
	t        *testing.T
	url      string
	log      *lockedBuffer
	shutdown func()
}

type lockedBuffer struct {
	sync.Mutex
	text bytes.Buffer
}

func (b *lockedBuffer) Write(p []byte) (int, error) {
	b.Lock()
	defer b.Unlock()
	return b.text.Write(p)
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func start(t *testing.T, o Options) *fixture {
	t.Helper()
	t.Parallel()
	f := &fixture{t: t, log: &lockedBuffer{}}
	if o.DB == nil {
		o.DB = must(db.Open(db.Options{}))
	}
	o.Password, o.Log = password, slog.New(slog.NewJSONHandler(f.log, &slog.HandlerOptions{Level: slog.LevelDebug}))
	l := must(net.Listen("tcp", "127.0.0.1:0"))
	f.Server, f.url = New(o), "http://"+l.Addr().String()
	ctx, cancel := context.WithCancel(context.Background())
	ended := make(chan error)
	go func() { ended <- f.Serve(ctx, l) }()
	f.shutdown = sync.OnceFunc(func() {
		if cancel(); <-ended != nil {
			t.Error("Serve failed")
		}
	})
	t.Cleanup(func() {
		f.shutdown()
		_ = o.DB.Close() // some tests break it
	})
	return f
}

// open sends a request with the password, unless the headers, each "Name: value", say otherwise.
func (f *fixture) open(target string, body io.Reader, headers ...string) *http.Response {
	f.t.Helper()
	method, path, _ := strings.Cut(target, " ")
	request := must(http.NewRequestWithContext(f.t.Context(), method, f.url+path, body))
	request.Close = true
	for _, header := range slices.Concat([]string{"Authorization: Bearer " + password}, headers) {
		name, value, _ := strings.Cut(header, ": ")
		if request.Header.Set(name, value); name == "Host" {
			request.Host = value
		}
	}
	answer, err := http.DefaultClient.Do(request)
	if err != nil {
		f.t.Fatalf("%s: %v", target, err)
	}
	f.t.Cleanup(func() { _ = answer.Body.Close() })
	return answer
}

// expect checks an answer's status, and that its body matches a pattern.
func (f *fixture) expect(status int, pattern, target, body string, headers ...string) string {
	f.t.Helper()
	answer := f.open(target, strings.NewReader(body), headers...)
	text := string(must(io.ReadAll(answer.Body)))
	if answer.StatusCode != status || !regexp.MustCompile(pattern).MatchString(text) {
		f.t.Errorf("%s %.80q %q gives %d %.400q, want %d and a match of %s", target, body, headers, answer.StatusCode, text, status, pattern)
	}
	return text
}

// query checks the exact CSV of a script.
func (f *fixture) query(script, want string) {
	f.t.Helper()
	f.expect(200, `\A`+regexp.QuoteMeta(want)+`\z`, "POST /v1/sql?format=csv", script)
}

func TestOpenAPIDescribesExactlyTheRoutes(t *testing.T) {
	f := start(t, Options{})
	var api struct {
		Paths map[string]map[string]struct {
			Security   *[]any
			Responses  map[string]any
			Parameters []struct {
				Name, In string
				Schema   struct{ Enum []string }
			}
		}
	}
	if err := json.Unmarshal([]byte(f.expect(200, "", "GET /v1/openapi.json", "", "Authorization: ")), &api); err != nil {
		t.Fatal(err)
	}
	described := 0
	for _, operations := range api.Paths {
		described += len(operations)
	}
	if described != len(f.routes()) {
		t.Errorf("%d operations are described, and there are %d routes", described, len(f.routes()))
	}
	for _, r := range f.routes() {
		method, path, _ := strings.Cut(r.pattern, " ")
		operation, ok := api.Paths[path][strings.ToLower(method)]
		if !ok {
			t.Fatalf("%s is not described", r.pattern)
		}
		status := f.open(r.pattern, nil, "Authorization: ").StatusCode
		if open := operation.Security != nil; open != (status == 200) || !open && (status != 401 || operation.Responses["401"] == nil) {
			t.Errorf("%s answers %d with no password, which is not as described", r.pattern, status)
		}
		for _, p := range operation.Parameters {
			if p.In == "path" && !strings.Contains(path, "{"+p.Name+"}") || p.Schema.Enum != nil && len(p.Schema.Enum) != len(contentTypes()) {
				t.Errorf("%s: the parameter %s is not as described", r.pattern, p.Name)
			}
			for _, name := range p.Schema.Enum {
				f.expect(200, "", "POST /v1/sql?format="+name, "SELECT ['a'] AS items")
			}
		}
	}
	f.expect(405, "takes POST, not GET", "GET /v1/sql", "")
	f.expect(404, "openapi.json", "GET /v1/nothing", "")
}

func TestOnlyThePasswordOpens(t *testing.T) {
	f := start(t, Options{})
	for _, header := range []string{"", "Bearer", "Bearer open sesame", "Basic " + password, password} {
		f.expect(401, "password", "POST /v1/sql", "SELECT 1", "Authorization: "+header)
	}
	f.expect(200, "1", "POST /v1/sql", "SELECT 1", "Authorization: bearer "+password)
	if (&Server{}).isPassword("") {
		t.Error("an empty password opens a server that has none")
	}
}

func TestOtherSitesAreRefused(t *testing.T) {
	f := start(t, Options{Hosts: []string{"riffle.test"}})
	for header, status := range map[string]int{
		"Host: rebound.test:7420": 403, "Host: localhost.rebound.test": 403, "Host: RIFFLE.test": 200, "Host: localhost:1": 200, "Host: [::1]:7420": 200,
		"Origin: http://other.test": 403, "Origin: null": 403, "Origin: http://127.0.0.1:1": 403, "Origin: " + f.url: 200,
		"Sec-Fetch-Site: cross-site": 403, "Sec-Fetch-Site: same-site": 403, "Sec-Fetch-Site: same-origin": 200,
	} {
		f.expect(status, "", "POST /v1/sql", "SELECT 1", header)
		f.expect(status, "", "GET /healthz", "", header)
	}
	if answer := f.open("OPTIONS /v1/sql", nil, "Origin: http://other.test"); answer.StatusCode != 403 || answer.Header.Get("Access-Control-Allow-Origin") != "" {
		t.Errorf("a preflight gives %d %v", answer.StatusCode, answer.Header)
	}
}

func TestALinkSignsInOnce(t *testing.T) {
	f := start(t, Options{})
	link := "Authorization: Bearer " + f.SignInToken()
	f.expect(401, "", "GET /v1/catalog", "", link)
	var session struct{ Token string }
	if err := json.Unmarshal([]byte(f.expect(200, "token", "POST /v1/session", "", link)), &session); err != nil {
		t.Fatal(err)
	}
	signed := "Authorization: Bearer " + session.Token
	f.expect(401, "", "POST /v1/session", "", link)
	f.expect(401, "", "POST /v1/session", "", signed)
	f.expect(200, "frequent_itemsets", "GET /v1/catalog", "", signed)
	f.expect(204, "", "DELETE /v1/session", "", signed)
	f.expect(401, "", "GET /v1/catalog", "", signed)
	f.expect(401, "", "POST /v1/session", "", "Authorization: Bearer "+f.tokens.issue(true, -time.Second))
}

func TestSecretsStayOutOfTheLogAndTheCatalog(t *testing.T) {
	f := start(t, Options{})
	f.expect(400, "", "POST /v1/sql?set=time_zone=hunter2", "SELECT 1")
	f.expect(400, "hunter2", "POST /v1/sql", "SELECT hunter2")
	f.expect(401, "", "POST /v1/sql", "SELECT 1", "Authorization: Bearer hunter2")
	f.query("CREATE VIEW v AS SELECT * FROM read('gen://meters', rows => 1)", "")
	f.expect(200, `"name":"v","kind":"view".*"name":"kwh","type":"DOUBLE"`, "GET /v1/catalog", "")
	f.shutdown()
	if log := f.log.text.String(); strings.Contains(log, "hunter2") || strings.Contains(log, "sesame") || !strings.Contains(log, `"route":"POST /v1/sql","status":401`) {
		t.Errorf("the log is\n%s", log)
	}
}

func TestMetrics(t *testing.T) {
	f := start(t, Options{})
	f.query(`CREATE STREAM "a""\b" (n BIGINT); CREATE MATERIALIZED VIEW v AS SELECT sum(n) AS n FROM "a""\b"; INSERT INTO "a""\b" VALUES (1), (2); SELECT * FROM v`, "n\n3\n")
	text := f.expect(200, "", "GET /metrics", "")
	for _, want := range []string{
		"# TYPE riffle_stream_rows_total counter\n" + `riffle_stream_rows_total{name="a\"\\b"} 2` + "\n",
		"# TYPE riffle_view_lag_seconds gauge\n", `riffle_view_failing{name="v"} 0`, `riffle_view_state_bytes{name="v"} `,
		`riffle_http_requests_total{route="POST /v1/sql",status="200"} 1`, "\ngo_goroutines ",
	} {
		if !strings.Contains(text, want) {
			t.Errorf("there is no %q in\n%s", want, text)
		}
	}
	form := regexp.MustCompile(`^(# (HELP|TYPE) \w+ .+|[a-z_]+(\{(\w+="([^"\\]|\\[\\"n])*",?)+\})? [-\d.]+)\n$`)
	for line := range strings.Lines(text) {
		if !form.MatchString(line) {
			t.Errorf("%q is not in Prometheus's format", line)
		}
	}
}

func TestABackupHoldsWhatWasAcknowledged(t *testing.T) {
	f := start(t, Options{})
	f.query("CREATE STREAM s (n BIGINT); CREATE MATERIALIZED VIEW v AS SELECT sum(n) AS n FROM s", "")
	f.expect(200, "", "POST /v1/streams/s", "n\n1\n2\n")
	fs := store.Memory()
	if err := store.Restore(f.open("GET /v1/backup", nil).Body, fs); err != nil {
		t.Fatal(err)
	}
	t.Run("restored", func(t *testing.T) {
		start(t, Options{DB: must(db.Open(db.Options{FS: fs}))}).query("SELECT * FROM v", "n\n3\n")
	})
}

// dial opens a connection to the server, and sends the start of a request.
func (f *fixture) dial(text string) net.Conn {
	c := must(net.Dial("tcp", strings.TrimPrefix(f.url, "http://")))
	f.t.Cleanup(func() { _ = c.Close() })
	must(io.WriteString(c, strings.ReplaceAll(text, "$", " HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer "+password+"\r\n")))
	return c
}

// With one connection allowed, each request gets in only once the one before is thrown out.
func TestSlowClientsLoseTheirPlace(t *testing.T) {
	f := start(t, Options{MaxConnections: 1, Patience: 300 * time.Millisecond})
	f.query("CREATE STREAM s (n BIGINT)", "")
	endless := "SELECT * FROM 'gen://flows'"
	f.dial("GET /healthz$")
	f.dial("POST /v1/nothing$Content-Length: 9\r\n\r\nn")
	push := f.dial("POST /v1/streams/s$Content-Length: 9\r\n\r\nn\n1\n2\n")
	f.dial("POST /v1/sql$Content-Length: 27\r\n\r\n" + endless)
	f.query("SELECT count(*) AS n FROM s", "n\n0\n")
	if answer, _ := io.ReadAll(push); !bytes.HasPrefix(answer, []byte("HTTP/1.1 408")) {
		t.Errorf("a push that stalls gets %q", answer)
	}
}

func TestAClientOfPostgreSQLIsTurnedAway(t *testing.T) {
	f := start(t, Options{})
	for _, mode := range []string{"prefer", "disable"} {
		_, err := pgconn.Connect(t.Context(), strings.Replace(f.url, "http://", "postgres://u@", 1)+"?sslmode="+mode)
		if err == nil || !strings.Contains(err.Error(), "HTTP port") {
			t.Errorf("%s: got %v", mode, err)
		}
	}
}
