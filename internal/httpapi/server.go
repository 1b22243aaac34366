// Package httpapi serves a database over HTTP: SQL, pushes, events, metrics, backups
// and the console. It also has the client that the command line uses.
package httpapi

import (
	"cmp"
	"context"
	"crypto/tls"
	_ "embed" // for the OpenAPI description
	"errors"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"sync"
	"time"

	"golang.org/x/net/netutil"

	"github.com/riffledb/riffle/internal/db"
)

// The default limits.
const (
	defaultMaxBody        = 256 << 20
	defaultMaxStatement   = 16 << 20
	DefaultMaxConnections = 1000
	defaultPatience       = 30 * time.Second
)

// shutdownTime is how long pushes and backups get to finish once the server is to stop.
const shutdownTime = 5 * time.Second

// Options are what a Server is made with. A limit of 0 means the default.
type Options struct {
	DB       *db.DB
	Password string
	Log      *slog.Logger
	TLS      *tls.Config // nil for plain HTTP
	// Hosts are the names by which plain HTTP may be reached, besides localhost and addresses.
	Hosts []string
	// Console serves the console's files. Nil leaves it out.
	Console http.Handler

	MaxBody        int64 // the bytes of a push, both as sent and unpacked
	MaxStatement   int64 // the bytes of a script with its parameters
	MaxConnections int
	// Patience is how long a client may take to send its headers or any more of a
	// push, or to take any more of an answer.
	Patience time.Duration
}

// Server is the HTTP API. It is an http.Handler.
type Server struct {
	Options
	mux      *http.ServeMux
	tokens   tokens
	counters counters
	running  sync.Map // a query's id to its *engine.Session

	stopping context.Context // ends the queries, which may otherwise never end
	stop     context.CancelFunc
}

// route is one operation of the API. Each is described in openapi.json.
type route struct {
	pattern string
	public  bool
	handle  func(*exchange) error
}

func (s *Server) routes() []route {
	return []route{
		{"POST /v1/sql", false, s.sql},
		{"POST /v1/queries/{id}/interrupt", false, s.interrupt},
		{"POST /v1/streams/{name}", false, s.push},
		{"GET /v1/views/{name}/events", false, s.viewEvents},
		{"GET /v1/catalog", false, s.catalog},
		{"GET /v1/backup", false, s.backup},
		{"POST /v1/session", true, s.signIn},
		{"DELETE /v1/session", false, s.signOut},
		{"GET /v1/openapi.json", true, describeAPI},
		{"GET /metrics", false, s.metrics},
		{"GET /healthz", true, s.health},
	}
}

// New returns a server, which does nothing until it is given requests.
func New(o Options) *Server {
	o.MaxBody, o.MaxStatement = cmp.Or(o.MaxBody, defaultMaxBody), cmp.Or(o.MaxStatement, defaultMaxStatement)
	o.MaxConnections, o.Patience = cmp.Or(o.MaxConnections, DefaultMaxConnections), cmp.Or(o.Patience, defaultPatience)
	o.Log = cmp.Or(o.Log, slog.New(slog.DiscardHandler))
	s := &Server{Options: o, mux: http.NewServeMux(), counters: counters{started: time.Now(), requests: map[outcome]*tally{}}}
	s.stopping, s.stop = context.WithCancel(context.Background())
	for _, r := range s.routes() {
		s.mux.Handle(r.pattern, s.handler(r))
	}
	s.mux.Handle("/", s.handler(route{"other", true, s.other}))
	return s
}

// ServeHTTP implements http.Handler.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) { s.mux.ServeHTTP(w, r) }

// Serve answers on l until ctx ends. It then ends the queries, lets pushes finish,
// and returns nil.
func (s *Server) Serve(ctx context.Context, l net.Listener) error {
	server := &http.Server{
		Handler: s, ReadHeaderTimeout: s.Patience, IdleTimeout: 2 * s.Patience, MaxHeaderBytes: 64 << 10,
		ErrorLog: slog.NewLogLogger(s.Log.Handler(), slog.LevelWarn),
	}
	if l = (httpOnly{netutil.LimitListener(l, s.MaxConnections)}); s.TLS != nil {
		l = tls.NewListener(l, s.TLS) // without HTTP/2, so that connections bound requests
	}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(l) }()
	var err error
	select {
	case err = <-failed:
	case <-ctx.Done():
	}
	s.stop()
	grace, cancel := context.WithTimeout(context.Background(), shutdownTime)
	defer cancel()
	if errors.Is(server.Shutdown(grace), context.DeadlineExceeded) {
		_ = server.Close() // the listener, of which it would report, is closed already
	}
	return err
}

// other answers what no route matches.
func (s *Server) other(x *exchange) error {
	for _, method := range []string{http.MethodGet, http.MethodPost, http.MethodDelete} {
		if _, pattern := s.mux.Handler(&http.Request{Method: method, URL: x.URL}); pattern != "/" {
			x.w.Header().Set("Allow", method)
			return refuse(http.StatusMethodNotAllowed, "%s takes %s, not %s", x.URL.Path, method, x.Method)
		}
	}
	if s.Console == nil || strings.HasPrefix(x.URL.Path, "/v1/") || x.Method != http.MethodGet && x.Method != http.MethodHead {
		return refuse(http.StatusNotFound, "there is nothing at %s; /v1/openapi.json describes the API", x.URL.Path)
	}
	s.Console.ServeHTTP(x.w, x.Request)
	return nil
}

//go:embed openapi.json
var openAPI []byte

func describeAPI(x *exchange) error {
	x.w.Header().Set("Content-Type", jsonType)
	_, err := x.w.Write(openAPI)
	return err
}

func (s *Server) health(x *exchange) error {
	select {
	case <-s.DB.Failed():
		return refuse(http.StatusServiceUnavailable, "the data folder has failed; see the server's log")
	default:
		return x.answer(map[string]string{"status": "ok"})
	}
}

func (s *Server) backup(x *exchange) error {
	x.w.Header().Set("Content-Type", "application/x-tar")
	x.w.Header().Set("Content-Disposition", `attachment; filename="riffle-backup.tar"`)
	return s.DB.Folder().Backup(x.w)
}
