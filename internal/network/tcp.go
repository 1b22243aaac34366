package network

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"

	"github.com/riffledb/riffle/internal/connect"
	"github.com/riffledb/riffle/internal/format"
)

const mostPeers = 1024 // others wait to be accepted

// tcpLink reads lines from one connection that it made, or from all that it accepts.
type tcpLink struct {
	*inbox[block]
	name string
}

// block is some whole lines from one peer, or else what cannot be one.
type block struct {
	peer  string
	line  int // the number of the first
	text  []byte
	fault string
}

func tcpOrigin(e *endpoint) connect.Origin {
	e.locate("")
	e.secure(false)
	listens, open := e.flag("listen", strings.HasPrefix(e.rest, ":")), e.flag("insecure", false)
	switch {
	case e.path != "" || e.user != "" || e.password != "" || listens && len(e.hosts) > 1:
		e.failf("expected only a host and a port")
	case listens && e.tls != nil && len(e.tls.Certificates) == 0:
		e.badOption("tls", "to listen with TLS, give tls_cert and tls_key")
	}
	return connect.Origin{Headed: true, Connect: func(ctx context.Context, _ []byte) (connect.Link, error) {
		l := &tcpLink{inbox: newInbox[block](32), name: e.name}
		if listens {
			listener, err := listen(ctx, e, open)
			if err != nil {
				return nil, err
			}
			go l.accept(listener)
			return listeningLink{l, listener}, nil
		}
		conn, err := e.dialAny(ctx)
		if err != nil {
			return nil, err
		}
		go func() { l.fail(l.read(conn)) }()
		return l, nil
	}}
}

func listen(ctx context.Context, e *endpoint, open bool) (net.Listener, error) {
	listener, err := e.guard.Listening(e.hosts[0]).Listen(ctx, "tcp", e.hosts[0])
	switch {
	case err != nil:
		return nil, err
	case e.tls != nil:
		config := e.tls.Clone()
		if config.ClientCAs = config.RootCAs; config.ClientCAs != nil {
			config.ClientAuth = tls.RequireAndVerifyClientCert
		}
		return tls.NewListener(listener, config), nil
	case !open && !listener.Addr().(*net.TCPAddr).IP.IsLoopback():
		return nil, errors.Join(errors.New("listening off loopback needs tls_cert and tls_key, or else insecure => true"), listener.Close())
	}
	return listener, nil
}

// listeningLink frees its port before Close returns.
type listeningLink struct {
	*tcpLink
	listener net.Listener
}

func (l listeningLink) Close() error { return errors.Join(l.tcpLink.Close(), l.listener.Close()) }

func (l *tcpLink) accept(listener net.Listener) {
	peers := make(chan struct{}, mostPeers)
	for backoff := (connect.Backoff{}); l.alive.Err() == nil; {
		peers <- struct{}{}
		conn, err := listener.Accept()
		if err != nil { // as when there are too many open files
			<-peers
			_ = backoff.Wait(l.alive, 0)
			continue
		}
		backoff = connect.Backoff{}
		go func() {
			_ = l.read(conn) // a peer may leave
			<-peers
		}()
	}
}

// read returns why the connection ended.
func (l *tcpLink) read(conn net.Conn) error {
	defer conn.Close() //nolint:errcheck // it was only read
	defer context.AfterFunc(l.alive, func() { _ = conn.Close() })()
	if secured, ok := conn.(*tls.Conn); ok {
		ctx, cancel := context.WithTimeout(l.alive, patience)
		defer cancel()
		if err := secured.HandshakeContext(ctx); err != nil {
			return err
		}
	}
	at, skipping := block{peer: conn.RemoteAddr().String(), line: 1}, false
	var buf []byte
	for {
		had := len(buf)
		buf = slices.Grow(buf, 32<<10)
		n, err := conn.Read(buf[had:cap(buf)])
		buf = buf[:had+n]
		if end := bytes.LastIndexByte(buf[had:], '\n'); end >= 0 {
			at.text = bytes.Clone(buf[:had+end+1])
			if buf = append(buf[:0], buf[len(at.text):]...); skipping {
				at.text, skipping = at.text[bytes.IndexByte(at.text, '\n'):], false
			}
			l.put(at)
			at.line += bytes.Count(at.text, []byte("\n"))
		}
		switch {
		case skipping:
			buf = buf[:0]
		case len(buf) > format.MaxRecord:
			l.put(block{at.peer, at.line, buf[:1024], "the line is longer than 16 MiB"})
			buf, skipping = nil, true
		case err != nil && isWholeObject(buf):
			l.put(block{peer: at.peer, line: at.line, text: buf})
		case err != nil && len(buf) > 0:
			l.put(block{at.peer, at.line, buf, "the connection ended before the line did, so it may be cut short"})
		}
		if errors.Is(err, io.EOF) {
			return errors.New("the other end closed it")
		} else if err != nil {
			return err
		}
	}
}

// isWholeObject reports whether a line is a JSON object, which shows by itself that it was not cut short.
func isWholeObject(line []byte) bool { return bytes.HasPrefix(line, []byte("{")) && json.Valid(line) }

func (l *tcpLink) Receive(ctx context.Context, _ connect.Times) (d connect.Delivery, err error) {
	blocks, err := l.take(ctx, func(b block) int { return len(b.text) })
	ends := make([]int, len(blocks)) // of each block, in messages
	for i, b := range blocks {
		if b.fault != "" {
			d.Rejects = append(d.Rejects, connect.Reject{Reason: fmt.Errorf("%s: line %d from %s: %s", l.name, b.line, b.peer, b.fault), Record: b.text})
		} else {
			d.Messages = slices.AppendSeq(d.Messages, bytes.Lines(b.text))
		}
		ends[i] = len(d.Messages)
	}
	d.Place = func(message int) string {
		i, _ := slices.BinarySearch(ends, message+1)
		if i > 0 {
			message -= ends[i-1]
		}
		return fmt.Sprintf("line %d from %s", blocks[i].line+message, blocks[i].peer)
	}
	return d, err
}

func (*tcpLink) Position() []byte { return nil }

func (l *tcpLink) Close() error {
	l.fail(net.ErrClosed)
	return nil
}
