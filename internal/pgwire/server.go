// Package pgwire serves sessions over PostgreSQL's wire protocol, so that psql and
// PostgreSQL's drivers are clients of riffle.
//
// Each connection has one goroutine, which does all its writing. Rows are pulled from
// an engine.Cursor as the client takes them, so a slow client holds up its own
// statement and nothing else.
package pgwire

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/subtle"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"sync"
	"time"

	"github.com/xdg-go/scram"

	"github.com/riffledb/riffle/internal/engine"
)

// Options are what a Server is made with. Only the first two are needed.
type Options struct {
	// NewSession makes the session of a connection.
	NewSession func(engine.Config) *engine.Session
	// Password is that of the only user, riffle.
	Password string
	// TLS, unless nil, is used by every client: those that do not ask for it are refused.
	TLS *tls.Config
	Log *slog.Logger
	// Version is riffle's, for version().
	Version string

	MaxConnections int           // 100 by default
	MaxStatement   int           // the bytes of SQL in one message; 4 MiB by default
	AuthTimeout    time.Duration // from connecting to having signed in; 10 seconds by default
	WriteTimeout   time.Duration // for a client to take one piece of a result; 5 minutes by default
}

const (
	user = "riffle"
	// maxStrangers bounds the connections that have yet to sign in.
	maxStrangers = 256
	// farewell is how long Shutdown gives clients to take their last message.
	farewell = 2 * time.Second
)

// Server accepts clients.
type Server struct {
	options Options
	scram   *scram.Server
	ctx     context.Context // ends at Shutdown
	stop    context.CancelCauseFunc
	running sync.WaitGroup

	mu       sync.Mutex
	conns    map[uint32]*conn // by the number that a cancel request names
	last     uint32
	signedIn int
}

// New returns a server that has no listener yet.
func New(options Options) (*Server, error) {
	if options.Password == "" {
		return nil, errors.New("the PostgreSQL listener needs a password")
	}
	options.Log = cmp.Or(options.Log, slog.New(slog.DiscardHandler))
	options.MaxConnections = cmp.Or(options.MaxConnections, 100)
	options.MaxStatement = cmp.Or(options.MaxStatement, 4<<20)
	options.AuthTimeout = cmp.Or(options.AuthTimeout, 10*time.Second)
	options.WriteTimeout = cmp.Or(options.WriteTimeout, 5*time.Minute)
	s := &Server{options: options, conns: map[uint32]*conn{}}
	s.ctx, s.stop = context.WithCancelCause(context.Background())

	client, err := scram.SHA256.NewClient(user, options.Password, "")
	if err != nil { // PostgreSQL's clients use a password as it is if it cannot be normalised
		client, _ = scram.SHA256.NewClientUnprepped(user, options.Password, "")
	}
	credentials, err := client.GetStoredCredentialsWithError(scram.KeyFactors{Salt: rand.Text(), Iters: 4096})
	if err != nil {
		return nil, fmt.Errorf("preparing the password: %w", err)
	}
	s.scram, err = scram.SHA256.NewServer(func(string) (scram.StoredCredentials, error) { return credentials, nil })
	return s, err
}

// Serve accepts clients until Shutdown, and then closes the listener and returns nil.
func (s *Server) Serve(l net.Listener) error {
	defer context.AfterFunc(s.ctx, func() { _ = l.Close() })()
	for {
		socket, err := l.Accept()
		switch {
		case err == nil:
			s.accept(socket)
		case s.ctx.Err() != nil:
			return nil
		case errors.Is(err, net.ErrClosed):
			return err
		default: // such as too many open files, which passes
			s.options.Log.Warn("cannot accept a PostgreSQL client", "error", err)
			time.Sleep(100 * time.Millisecond)
		}
	}
}

func (s *Server) accept(socket net.Conn) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ctx.Err() != nil || len(s.conns)-s.signedIn >= maxStrangers {
		_ = socket.Close()
		return
	}
	s.last++
	for s.conns[s.last] != nil {
		s.last++
	}
	c := newConn(s, socket, s.last)
	s.conns[c.id] = c
	s.running.Go(func() {
		c.serve()
		s.mu.Lock()
		defer s.mu.Unlock()
		if delete(s.conns, c.id); c.admitted {
			s.signedIn--
		}
	})
}

// admit gives a client that has signed in one of the places.
func (s *Server) admit(c *conn) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.signedIn >= s.options.MaxConnections {
		return failf(tooManyConnections, "the server has its limit of %d PostgreSQL connections; close one and try again", s.options.MaxConnections)
	}
	s.signedIn++
	c.admitted = true
	return nil
}

// cancel ends the statement that a connection is running, if the secret is its own.
func (s *Server) cancel(id uint32, secret []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if c := s.conns[id]; c != nil && subtle.ConstantTimeCompare(c.secret[:], secret) == 1 {
		if stop := c.stop.Load(); stop != nil {
			(*stop)(failf(queryCanceled, "the statement was cancelled at the client's request"))
		}
	}
}

// Connections returns the number of clients that have signed in.
func (s *Server) Connections() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.signedIn
}

// Shutdown stops accepting, cancels the running statements, tells each client why,
// and waits until all connections have ended or ctx has.
func (s *Server) Shutdown(ctx context.Context) error {
	s.mu.Lock()
	s.stop(failf(adminShutdown, "the server is shutting down"))
	s.mu.Unlock()
	defer time.AfterFunc(farewell, s.hangUp).Stop()
	done := make(chan struct{})
	go func() {
		s.running.Wait()
		close(done)
	}()
	select {
	case <-done:
		return nil
	case <-ctx.Done():
		s.hangUp()
		return ctx.Err()
	}
}

func (s *Server) hangUp() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, c := range s.conns {
		_ = c.socket.Close()
	}
}
