package pgwire

import (
	"bufio"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"net"
	"runtime/debug"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/riffledb/riffle/internal/engine"
)

// conn is one client.
type conn struct {
	*Server
	wire
	id       uint32
	secret   [4]byte
	admitted bool
	stop     atomic.Pointer[context.CancelCauseFunc] // cancels the running statement
	notices  chan string                             // that have yet to be sent; any goroutine adds to them

	session    *engine.Session
	settings   settings
	tx         transaction
	statements map[string]*statement
	prepared   int // the bytes of their text
	portals    map[string]*portal
	held       heldInserts
	skipping   bool // an error has been sent, and messages are ignored up to the next Sync
}

const maxNotices = 100

func newConn(s *Server, socket net.Conn, id uint32) *conn {
	c := &conn{
		Server: s, id: id, notices: make(chan string, maxNotices),
		wire:       wire{socket: socket, link: socket, in: bufio.NewReaderSize(socket, readSize), timeout: s.options.WriteTimeout},
		statements: map[string]*statement{}, portals: map[string]*portal{},
	}
	_, _ = rand.Read(c.secret[:]) // it never fails
	return c
}

// serve runs the connection to its end.
func (c *conn) serve() {
	log := c.options.Log.With("client", c.socket.RemoteAddr().String())
	defer func() {
		if r := recover(); r != nil {
			log.Error("a fault ended a PostgreSQL connection", "fault", r, "stack", string(debug.Stack()))
		}
		c.closePortals(true)
		_ = c.link.Close()
	}()
	defer c.interruptible(c.ctx)()

	patience := time.AfterFunc(c.options.AuthTimeout, func() { _ = c.socket.Close() })
	err := c.signIn()
	if patience.Stop(); err == nil {
		log.Debug("a PostgreSQL client signed in")
		err = c.converse()
	}
	if f, ok := errors.AsType[*failure](cmp.Or(context.Cause(c.ctx), err)); ok {
		if c.ctx.Err() == nil {
			log.Warn("refused a PostgreSQL client", "code", f.code, "reason", f.message)
		}
		c.held.forget(c)
		c.send(f.response("FATAL"))
		_ = c.flush()
	}
}

// converse answers messages until the connection must end, and says why.
func (c *conn) converse() error {
	for c.ctx.Err() == nil && c.broken == nil {
		kind, err := c.next()
		switch {
		case err != nil:
			return err
		case kind == 'X':
			return io.EOF
		case kind == 'd' || kind == 'c' || kind == 'f': // the rest of a COPY that has failed
			continue
		case c.skipping && kind != 'S':
			continue
		}
		if err = c.handle(kind); err != nil {
			f := classify(err)
			if f.code == protocolViolation || c.ctx.Err() != nil {
				return f
			}
			c.report(f)
		}
		if kind == 'Q' || kind == 'S' || kind == 'F' {
			c.skipping = false
			_ = c.ready() // a failure is kept in c.broken
		} else if kind == 'H' || c.skipping || len(c.out) > writeSize && c.held.empty() {
			_ = c.flush()
		}
	}
	return c.broken
}

func (c *conn) handle(kind byte) error {
	switch kind {
	case 'Q':
		return receive(c, c.query)
	case 'P':
		return receive(c, c.parse)
	case 'B':
		return receive(c, c.bind)
	case 'D':
		return receive(c, c.describe)
	case 'E':
		return receive(c, c.execute)
	case 'C':
		return receive(c, c.close)
	case 'S', 'H':
		return c.runHeld()
	case 'F':
		return failf(notSupported, "calling a function by its number is not supported")
	}
	return failf(protocolViolation, "there is no message of type %q", kind)
}

// receive decodes the current message, and hands it on.
func receive[M any, P interface {
	*M
	pgproto3.FrontendMessage
}](c *conn, handle func(P) error,
) error {
	m := P(new(M))
	if err := c.decode(m, max(maxMessage, 2*c.options.MaxStatement)); err != nil {
		return err
	}
	return handle(m)
}

// report sends an error. As in PostgreSQL, it undoes the inserts that are held, and
// fails the transaction.
func (c *conn) report(f *failure) {
	if f.code == internalError {
		c.options.Log.Error("a statement met a fault", "error", f.message)
	}
	c.held.clear()
	c.sendNotices()
	c.send(f.response("ERROR"))
	c.skipping, c.tx.failed = true, c.tx.open
}

func (c *conn) ready() error {
	if !c.tx.open {
		c.closePortals(false)
	}
	c.reportSettings()
	c.send(&pgproto3.ReadyForQuery{TxStatus: c.tx.status()})
	return c.flush()
}

// query runs a script of the simple protocol.
func (c *conn) query(m *pgproto3.Query) error {
	if err := c.runHeld(); err != nil {
		return err
	}
	script, err := c.read(m.String)
	if err != nil {
		return err
	}
	if len(script) == 0 {
		c.send(&pgproto3.EmptyQueryResponse{})
	}
	for _, st := range script {
		p, err := c.newPortal("", st, nil, nil)
		if err == nil {
			p.announce = true
			err = c.run(p, 0)
		}
		if err != nil {
			return st.locate(err)
		}
	}
	return nil
}

// cancellable does some work that a cancel request, the statement timeout and the
// server's shutdown all end, as does the client's going unless the work reads from it.
func (c *conn) cancellable(reads bool, work func(context.Context) error) error {
	ctx, stop := context.WithCancelCause(c.ctx)
	defer stop(nil)
	c.stop.Store(&stop)
	defer c.stop.Store(nil)
	if limit := c.settings.timeout; limit > 0 {
		defer time.AfterFunc(limit, func() {
			stop(failf(queryCanceled, "the statement was cancelled after statement_timeout, %v", limit))
		}).Stop()
	}
	if reads {
		defer c.interruptible(ctx)()
	} else {
		defer c.watch(stop)()
	}
	if err := work(ctx); err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	return nil
}

// notify queues a notice, unless too many wait already.
func (c *conn) notify(text string) {
	select {
	case c.notices <- text:
	default:
	}
}

func (c *conn) sendNotices() {
	for len(c.notices) > 0 {
		if text := <-c.notices; !c.settings.quiet() {
			c.send((*pgproto3.NoticeResponse)(failf("00000", "%s", text).response("NOTICE")))
		}
	}
}

// complete ends the answer to a statement.
func (c *conn) complete(tag string) {
	c.sendNotices()
	c.send(&pgproto3.CommandComplete{CommandTag: []byte(tag)})
}
