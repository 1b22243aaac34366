package network_test

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"math/big"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/riffledb/riffle/internal/connect"
	"github.com/riffledb/riffle/internal/db"
	"github.com/riffledb/riffle/internal/engine"
	"github.com/riffledb/riffle/internal/store/storetest"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
		t.Fatalf("got error %v, want %q and no secret", err, want)
	}
}

func eventually(t *testing.T, want string, get func() string) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); get() != want; time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("\n got %s\nwant %s", get(), want)
		}
	}
}

// rowsOf joins the lines of a result after its header with bars.
func rowsOf(csv string) string {
	return strings.Join(strings.Split(strings.TrimSpace(csv), "\n")[1:], " | ")
}

func runIn(t testing.TB, session *engine.Session, script string) (string, error) {
	var out strings.Builder
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	err := session.Run(ctx, script, engine.Encode(&out, "csv"))
	return rowsOf(out.String()), err
}

// run runs a script as riffle run does.
func run(t *testing.T, script string) (string, error) {
	return runIn(t, engine.NewSession(engine.Config{}), script)
}

func expect(t *testing.T, script, want string) {
	t.Helper()
	if got, err := run(t, script); got != want || err != nil {
		t.Fatalf("%s\n got %s, %v\nwant %s", script, got, err, want)
	}
}

// background is a script that runs until the test ends.
type background struct {
	mu        sync.Mutex
	out, told strings.Builder
}

func (b *background) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.out.Write(p)
}

func (b *background) tell(text string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.told.WriteString(text + "\n")
}

func (b *background) rows() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return rowsOf(b.out.String())
}

// awaitNotice waits for a notice or a reject that holds some text.
func (b *background) awaitNotice(t *testing.T, want string) {
	t.Helper()
	eventually(t, want, func() string {
		b.mu.Lock()
		defer b.mu.Unlock()
		return holding(b.told.String(), want)
	})
}

func holding(text, want string) string {
	if strings.Contains(text, want) {
		return want
	}
	return text
}

func start(t *testing.T, script string) *background {
	b, done := &background{}, make(chan error)
	session := engine.NewSession(engine.Config{Notice: b.tell, Reject: func(r connect.Reject) { b.tell(r.Reason.Error()) }})
	go func() { done <- session.Run(t.Context(), script, engine.Encode(b, "csv")) }()
	t.Cleanup(func() {
		if err := <-done; err != nil && !errors.Is(err, context.Canceled) {
			t.Errorf("%s: %v", script, err)
		}
	})
	return b
}

// server is a database on a disk that can lose power.
type server struct {
	*db.DB
	t     *testing.T
	fs    *storetest.FS
	guard *connect.Guard
}

func serve(t *testing.T, allow ...string) *server {
	s := &server{t: t, fs: storetest.New(1), guard: must(connect.NewGuard(allow, t.TempDir()))}
	s.DB = must(db.Open(db.Options{FS: s.fs, Guard: s.guard}))
	t.Cleanup(func() { _ = s.Close() })
	return s
}

// crash cuts the power, and starts again after meanwhile.
func (s *server) crash(meanwhile ...func()) {
	s.fs = s.fs.Reboot()
	_ = s.Close() // its disk is gone
	for _, do := range meanwhile {
		do()
	}
	s.DB = must(db.Open(db.Options{FS: s.fs, Guard: s.guard}))
}

func (s *server) try(format string, args ...any) (string, error) {
	return runIn(s.t, s.Session(engine.Config{}), fmt.Sprintf(format, args...))
}

func (s *server) run(format string, args ...any) string {
	s.t.Helper()
	got, err := s.try(format, args...)
	check(s.t, err)
	return got
}

func (s *server) await(query, want string) {
	s.t.Helper()
	eventually(s.t, want, func() string { return s.run("%s", query) })
}

// awaitNumbers waits until the stream s holds each n from 0 to below a count exactly once.
func (s *server) awaitNumbers(count int) {
	s.t.Helper()
	s.await("SELECT count(*), count(DISTINCT n), max(n) + 1 FROM s", fmt.Sprintf("%d,%[1]d,%[1]d", count))
}

func number(n int) []byte { return fmt.Appendf(nil, `{"n":%d}`, n) }

var portsTried atomic.Int32

// freePort returns a port of loopback that nothing listens on. It is below those that the
// system hands out, so it stays free while a server is restarted.
func freePort() int {
	for {
		port := 10000 + (os.Getpid()*200+int(portsTried.Add(1)))%20000
		if listener, err := net.Listen("tcp", fmt.Sprintf("127.0.0.1:%d", port)); err == nil && listener.Close() == nil {
			return port
		}
	}
}

func program(t *testing.T, name string) string {
	path, err := exec.LookPath(name)
	if err != nil {
		if path, err = exec.LookPath("/usr/sbin/" + name); err != nil {
			t.Skipf("%s is not installed", name)
		}
	}
	return path
}

// identity is a certificate for loopback that is its own authority, for a server or a client.
type identity struct {
	dir, cert, key string
	config         *tls.Config
}

func newIdentity(t *testing.T) identity {
	key := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	template := &x509.Certificate{
		SerialNumber: big.NewInt(1), NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign | x509.KeyUsageDigitalSignature,
	}
	template.Subject.CommonName = "test"
	dir := t.TempDir()
	id := identity{dir: dir, cert: filepath.Join(dir, "cert.pem"), key: filepath.Join(dir, "key.pem")}
	cert := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: must(x509.CreateCertificate(rand.Reader, template, template, key.Public(), key))})
	check(t, os.WriteFile(id.cert, cert, 0o600))
	check(t, os.WriteFile(id.key, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(key))}), 0o600))
	pool := x509.NewCertPool()
	pool.AppendCertsFromPEM(cert)
	id.config = &tls.Config{Certificates: []tls.Certificate{must(tls.LoadX509KeyPair(id.cert, id.key))}, RootCAs: pool, ClientCAs: pool, ServerName: "127.0.0.1"}
	return id
}

const numbersView = `CREATE STREAM numbers (n BIGINT); CREATE MATERIALIZED VIEW v AS SELECT n FROM numbers;`

// insert adds the numbers from one to below another to the stream of numbersView.
func (s *server) insert(from, to int) {
	s.t.Helper()
	s.run("INSERT INTO numbers SELECT * FROM range(%d, %d)", from, to)
}

// awaitIDs waits until the stream s, which reads what a sink wrote, holds each number under one id.
func (s *server) awaitIDs(count int) {
	s.t.Helper()
	s.await("SELECT count(DISTINCT n), count(DISTINCT _id) FROM s", fmt.Sprintf("%d,%[1]d", count))
}

func TestMistakesAreExplained(t *testing.T) {
	t.Parallel()
	here := must(net.Listen("tcp", "127.0.0.1:0")) // no case gets as far as connecting
	defer here.Close()                             //nolint:errcheck // it was not used
	const sink = "CREATE MATERIALIZED VIEW v AS SELECT 1 AS n; CREATE SINK k FROM v INTO "
	for script, want := range map[string]string{
		"FROM 'amqp://u:hunter2@HERE/q'":                          "a source is a path",
		"FROM 'kafka://HERE'":                                     "name a topic",
		"FROM 'kafka://u:1/hunter2@HERE/t'":                       "%2F",
		"FROM 'kafka://u:hunter2%@HERE/t'":                        "%25",
		"FROM read('kafka://HERE/t', stort => 'latest')":          `did you mean "start"`,
		"FROM read('kafka://HERE/t', start => 'now')":             "use one of 'earliest', 'latest'",
		"FROM read('nats://HERE/s', password => ['hunter2'])":     "password: expected text",
		"FROM read('mqtts://HERE/t', tls => false)":               "asks for TLS",
		"FROM read('tcp://HERE', listen => true, tls => true)":    "give tls_cert and tls_key",
		"FROM read('netflow://HERE', format => 'csv')":            `unknown option "format"`,
		sink + "'ftp://HERE/x'":                                   "a sink goes into",
		sink + "'out.xlsx'":                                       "cannot tell the format",
		sink + "'mqtt://HERE/a/#'":                                "wildcard",
		sink + "'kafka://HERE/t' WITH (key => 'm')":               `no column "m"`,
		sink + "'http://HERE/' WITH (headers => 'hunter2')":       "expected 'Name: value'",
		sink + "'postgres://u:hunter2@HERE/d'":                    "name the table",
		sink + "'postgres://HERE/d?passfile=x' WITH (table => t)": "after the ? may come",
	} {
		if strings.HasPrefix(script, "FROM") {
			script = "SELECT * " + script
		}
		_, err := run(t, strings.Replace(script, "HERE", here.Addr().String(), 1))
		wantError(t, err, want)
	}
}
