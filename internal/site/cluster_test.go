package site

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"log/slog"
	"net"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/riffledb/riffle/internal/db"
	"github.com/riffledb/riffle/internal/engine"
	"github.com/riffledb/riffle/internal/store"
)

const (
	testToken   = "a secret"
	testRelease = "v1.0.0"
	patience    = time.Minute
)

// node is a site under test, with its database.
type node struct {
	*Site
	t     *testing.T
	files store.FS
}

func testLog() *slog.Logger {
	if os.Getenv("RIFFLE_DEBUG") == "" {
		return nil
	}
	return slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelDebug}))
}

func tryStart(t *testing.T, files store.FS, o Options) (*node, error) {
	t.Helper()
	if files == nil {
		files, o.Folder = store.Memory(), t.TempDir()
	}
	o.Token, o.Release, o.Threads, o.Log = cmp.Or(o.Token, testToken), cmp.Or(o.Release, testRelease), 2, testLog()
	local, err := db.Open(db.Options{FS: files, Threads: 2, Log: o.Log})
	if err != nil {
		t.Fatal(err)
	}
	s, err := Start(local, o)
	if err != nil {
		_ = local.Close()
		return nil, err
	}
	n := &node{s, t, files}
	t.Cleanup(n.close)
	return n, nil
}

func start(t *testing.T, o Options) *node {
	t.Helper()
	n, err := tryStart(t, nil, o)
	if err != nil {
		t.Fatal(err)
	}
	return n
}

// startAll starts sites with these names. The first is the hub.
func startAll(t *testing.T, names ...string) []*node {
	t.Helper()
	all := []*node{start(t, Options{Name: names[0], Cluster: "127.0.0.1:0"})}
	for _, name := range names[1:] {
		all = append(all, start(t, Options{Name: name, Join: all[0].HubURL()}))
	}
	return all
}

func (n *node) close() {
	n.Close()
	_ = n.local.Close()
}

// again starts a site that has been closed, on the same data.
func (n *node) again() *node {
	n.t.Helper()
	next, err := tryStart(n.t, n.files, n.Options)
	if err != nil {
		n.t.Fatal(err)
	}
	return next
}

// lines returns the rows of some CSV, without its header.
func lines(csv string) []string { return strings.Split(strings.TrimSuffix(csv, "\n"), "\n")[1:] }

func runIn(ctx context.Context, s *engine.Session, script string) ([]string, error) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	var out strings.Builder
	err := s.Run(ctx, script, engine.Encode(&out, "csv"))
	return lines(out.String()), err
}

func (n *node) try(script string) (string, error) {
	rows, err := runIn(n.t.Context(), n.local.Session(engine.Config{}), script)
	return strings.Join(rows, " | "), err
}

func (n *node) run(script string, args ...any) string {
	n.t.Helper()
	got, err := n.try(fmt.Sprintf(script, args...))
	if err != nil {
		n.t.Fatalf("%s: %.300s: %v", n.Name, script, err)
	}
	return got
}

func (n *node) expect(script, want string) {
	n.t.Helper()
	if got := n.run("%s", script); got != want {
		n.t.Fatalf("%s: %s\n got %s\nwant %s", n.Name, script, got, want)
	}
}

func (n *node) refuse(script, want string) {
	n.t.Helper()
	_, err := n.try(script)
	wantError(n.t, err, want)
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got error %v\nwant %s", err, want)
	}
}

// await waits until a script gives what is wanted.
func (n *node) await(script, want string) {
	n.t.Helper()
	eventually(n.t, want, func() string {
		got, err := n.try(script)
		if err != nil {
			return err.Error()
		}
		return got
	})
}

func eventually(t *testing.T, want string, get func() string) {
	t.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(10 * time.Millisecond) {
		if got := get(); got == want {
			return
		} else if time.Now().After(deadline) {
			t.Fatalf("\n got %.2000s\nwant %.2000s", got, want)
		}
	}
}

// background runs something until the function that it returns is called, or the test ends.
func background(t *testing.T, run func(context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() { run(ctx) })
	stop = func() {
		cancel()
		running.Wait()
	}
	t.Cleanup(stop)
	return stop
}

// lend starts a miner for the site, and waits until it has joined.
func (n *node) lend(join string) (stop func()) {
	before := n.pool.size()
	stop = background(n.t, func(ctx context.Context) {
		if err := Mine(ctx, MinerOptions{Site: n.Name, Release: n.Release, Join: join, Access: n.Access, Threads: 1, Log: testLog()}); err != nil {
			n.t.Error(err)
		}
	})
	eventually(n.t, fmt.Sprint(before+1), func() string { return fmt.Sprint(n.pool.size()) })
	return stop
}

// transcript is what a subscriber has been sent.
type transcript struct {
	mu   sync.Mutex
	text strings.Builder
}

func (s *transcript) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.text.Write(p)
}

func (s *transcript) rows() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return lines(s.text.String())
}

// final returns, in order, the rows of the latest revision of each window before an end. The
// first column is window_end and the last is revision, which it leaves out.
func (s *transcript) final(before string) string {
	latest, revisions := map[string][]string{}, map[string]string{}
	for _, row := range s.rows() {
		end, _, _ := strings.Cut(row, ",")
		at := strings.LastIndexByte(row, ',')
		if at < 0 || end >= before {
			continue
		}
		if revisions[end] != row[at:] {
			latest[end], revisions[end] = nil, row[at:]
		}
		latest[end] = append(latest[end], row[:at])
	}
	var all []string
	for _, rows := range latest {
		all = append(all, rows...)
	}
	slices.Sort(all)
	return strings.Join(all, " | ")
}

// subscribe follows a statement from the moment that it returns.
func (n *node) subscribe(statement string) *transcript {
	s, begun := new(transcript), make(chan struct{})
	open := sync.OnceFunc(func() { close(begun) })
	background(n.t, func(ctx context.Context) {
		defer open()
		err := n.local.Session(engine.Config{}).Run(ctx, statement, func(r engine.Result) (engine.Sink, error) {
			defer open()
			return engine.Encode(s, "csv")(r)
		})
		if ctx.Err() == nil && n.ctx.Err() == nil {
			n.t.Errorf("%s ended: %v", statement, err)
		}
	})
	<-begun
	return s
}

// wire carries TCP to a URL, until it is cut.
type wire struct {
	url string
	mu  sync.Mutex
	cut bool
	all []net.Conn
}

func newWire(t *testing.T, to string) *wire {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	w := &wire{url: "nats://" + l.Addr().String()}
	t.Cleanup(func() {
		_ = l.Close()
		w.set(true)
	})
	go func() {
		for near, err := l.Accept(); err == nil; near, err = l.Accept() {
			w.join(near, strings.TrimPrefix(to, "nats://"))
		}
	}()
	return w
}

func (w *wire) join(near net.Conn, to string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	far, err := net.Dial("tcp", to)
	if err != nil || w.cut {
		if _ = near.Close(); err == nil {
			_ = far.Close()
		}
		return
	}
	w.all = append(w.all, near, far)
	for _, pair := range [][2]net.Conn{{near, far}, {far, near}} {
		go func() {
			_, _ = io.Copy(pair[0], pair[1])
			_ = pair[0].Close()
		}()
	}
}

func (w *wire) set(cut bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, c := range w.all {
		_ = c.Close()
	}
	w.cut, w.all = cut, nil
}

func quiet() *slog.Logger { return slog.New(slog.DiscardHandler) }
