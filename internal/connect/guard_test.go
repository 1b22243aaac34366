package connect

import (
	"errors"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/riffledb/riffle/internal/sql"
)

func TestGuardKeepsToItsPaths(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, dir := range []string{"in/data", "in/sub", "inner", "out/deep"} {
		if err := os.MkdirAll(dir, 0o700); err != nil {
			t.Fatal(err)
		}
		writeInput(t, dir, "a.csv", "n\n1\n")
	}
	writeInput(t, "out", "a.csv", "n\n1\n")
	writeInput(t, "out", "one.csv", "n\n1\n")
	for link, target := range map[string]string{"in/away": "../out/deep", "in/near": "sub", "in/state": "data", "in/dangling": "../out/new.csv", "in/sub/b.tsv": "../../out/a.csv"} {
		if err := os.Symlink(target, link); err != nil {
			t.Skip(err)
		}
	}
	socket, err := net.Listen("unix", "in/socket")
	if err != nil {
		t.Fatal(err)
	}
	defer socket.Close() //nolint:errcheck // it was not used
	g, err := NewGuard([]string{"in", "./out/one.csv"}, "in/data")
	if err != nil {
		t.Fatal(err)
	}
	for _, path := range []string{"in/sub/a.csv", "in/near/a.csv", "in/sub/../sub/a.csv", "out/one.csv", "in/sub/*.csv", "in/**/*.csv"} {
		if got, err := scanWidening(Open(path, nil, Env{Guard: g})); err != nil || len(got.rows) != 1 {
			t.Errorf("%s gave %v, %v", path, got, err)
		}
	}
	for _, path := range []string{
		"out/a.csv", "out/missing.csv", "inner/a.csv", "in/../out/a.csv", "in/away/a.csv", "in/away/../a.csv", "in/dangling", "in/socket", "in/missing/../../out/a.csv",
		"in/data/a.csv", "in/state/a.csv", "in/data/new.csv", "in/data/*", "out/*.csv", "*/a.csv", "in/*/../../out/a.csv", "in/*/a.csv", "in/sub/*.tsv", "in/away/../*.csv",
	} {
		if _, err := Open(path, nil, Env{Guard: g}); !errors.Is(err, ErrNotAllowed) {
			t.Errorf("reading %s gave %v", path, err)
		}
	}
	for path, allowed := range map[string]bool{"in/new.csv": true, "in/dangling": false, "in/state/new.csv": false, "in/away/../new.csv": false} {
		to, _ := OpenFileSink(path, Options{"format": "csv"}, numbers(), Env{Guard: g})
		if _, err := to.Prepare(t.Context(), nil); (err == nil) != allowed || to.Close(true) != nil {
			t.Errorf("writing %s gave %v", path, err)
		}
	}
	if made, _ := filepath.Glob("out/new*"); len(made) > 0 {
		t.Errorf("%v was made", made)
	}
}

// The rules are only compared with, so nothing is looked up or dialled.
func TestGuardMatchesHosts(t *testing.T) {
	g, err := NewGuard([]string{"One.test", "kafka://two.test:9092", "*.three.test", "192.0.2.0/24", "[2001:db8::1]:80", "localhost:5"}, "")
	if err != nil {
		t.Fatal(err)
	}
	for address, want := range map[string]bool{
		"one.test.:1": true, "a.one.test:1": false, "two.test:9092": true, "two.test:9093": false, "a.b.three.test:1": true, "three.test:1": false, "xthree.test:1": false,
		"192.0.2.7:1": true, "[::ffff:192.0.2.7]:1": true, "198.51.100.1:1": false, "[2001:db8:0::1]:80": true, "[2001:db8::1]:81": false, "127.0.0.1:5": true, ":5": false,
	} {
		if host, port, _ := net.SplitHostPort(address); g.allows(host, port) != want {
			t.Errorf("%s: allowed is not %v", address, want)
		}
	}
	for _, entry := range []string{"", "*", "one.test:http", "logs/*.csv", "https://one.test/path"} {
		if _, err := NewGuard([]string{entry}, ""); err == nil {
			t.Errorf("%q was taken", entry)
		}
	}
}

func TestGuardChecksTheAddressDialled(t *testing.T) {
	var addresses [2]string
	for i := range addresses {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		defer listener.Close() //nolint:errcheck // only the test used it
		addresses[i] = listener.Addr().String()
	}
	g, _ := NewGuard(addresses[:1], "")
	for i, address := range addresses {
		for _, address := range []string{address, strings.Replace(address, "127.0.0.1", "localhost", 1)} {
			conn, err := g.Dial(t.Context(), "tcp", address)
			if i == 0 && (err != nil || conn.Close() != nil) || i == 1 && !errors.Is(err, ErrNotAllowed) {
				t.Errorf("%s gave %v", address, err)
			}
		}
	}
}

func TestMask(t *testing.T) {
	for uri, want := range map[string]string{
		"a@b?.csv":                  "a@b?.csv",
		"mqtt://h/a/#":              "mqtt://h/a/#",
		"nats://secret@h/s":         "nats://***@h/s",
		"kafka://u:se/c@r#et@h,i/t": "kafka://u:***@h,i/t",
		"postgres://h/d?sslmode=require&password=x": "postgres://h/d?sslmode=require&password=***",
		"https://h/hooks/0123456789abcdef?secret":   "https://h/hooks/***?***",
		"https://h/?key=se@cret":                    "https://***",
	} {
		if got := Mask(uri); got != want {
			t.Errorf("%s became %s, want %s", uri, got, want)
		}
	}
	statements, err := sql.Parse(`CREATE SINK k FROM v INTO 'https://u:secret@h' WITH (headers => ['A: secret'], token => 'secret');
		CREATE STREAM s FROM 'nats://secret@h/s' WITH (password => 'sec' || 'secret');
		SELECT * FROM (SELECT * FROM read('kafka://u:' || 'secret' || '@h/t')), read('mqtt://u:secret@h/t', password => 'secret')`)
	if err != nil {
		t.Fatal(err)
	}
	for _, s := range statements {
		if shown := sql.Format(MaskSQL(s)); strings.Contains(shown, "secret") || !strings.Contains(sql.Format(s), "secret") {
			t.Errorf("%s became %s", sql.Format(s), shown)
		}
	}
}
