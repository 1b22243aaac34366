package pgwire

import (
	"bufio"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"os"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/riffledb/riffle/internal/batch"
)

const (
	readSize  = 16 << 10
	writeSize = 64 << 10
	// maxMessage bounds every message but the data of COPY, which is never held whole.
	maxMessage = 64 << 20
)

// wire frames messages. Package pgproto3 codes their bodies, but has no part in the
// framing, so that rows go out and COPY's data comes in without a further copy.
type wire struct {
	socket  net.Conn // under any TLS
	link    net.Conn
	in      *bufio.Reader
	unread  int // the bytes of the current message that are still to come
	body    []byte
	out     []byte
	timeout time.Duration
	broken  error // why nothing more can be written
}

// next skips the rest of the current message, and returns the type of the next. If
// a deadline interrupts it, it can be called again.
func (w *wire) next() (byte, error) {
	n, err := w.in.Discard(w.unread)
	if w.unread -= n; err != nil {
		return 0, err
	}
	header, err := w.in.Peek(5)
	if err != nil {
		return 0, err
	}
	kind, length := header[0], int32(binary.BigEndian.Uint32(header[1:]))
	if length < 4 {
		return 0, failf(protocolViolation, "a message claims to have %d bytes", length)
	}
	w.unread = int(length) - 4
	_, err = w.in.Discard(len(header))
	return kind, err
}

// rest returns what is unread of the current message, which is valid until the next is read.
func (w *wire) rest(limit int) ([]byte, error) {
	if w.unread > limit {
		return nil, failf(limitExceeded, "a message of %d bytes is over the limit of %d", w.unread, limit).hintf("send rows with COPY")
	}
	if cap(w.body) > writeSize {
		w.body = nil
	}
	w.body = batch.Sized(w.body, w.unread)
	n, err := io.ReadFull(w.in, w.body)
	w.unread -= n
	return w.body, err
}

// decode reads the rest of the current message into m.
func (w *wire) decode(m pgproto3.FrontendMessage, limit int) error {
	body, err := w.rest(limit)
	if err != nil {
		return err
	}
	if err := m.Decode(body[:len(body):len(body)]); err != nil {
		return failf(protocolViolation, "a malformed message: %v", err)
	}
	return nil
}

// send queues a message.
func (w *wire) send(m pgproto3.BackendMessage) {
	out, err := m.Encode(w.out)
	if err != nil {
		w.broken = cmp.Or(w.broken, err)
		return
	}
	w.out = out
}

// sendBytes queues messages that are encoded already, and writes them if there are enough.
func (w *wire) sendBytes(messages []byte) error {
	if len(w.out)+len(messages) < writeSize {
		w.out = append(w.out, messages...)
		return nil
	}
	w.write(w.out)
	w.out = w.out[:0]
	w.write(messages)
	return w.broken
}

func (w *wire) flush() error {
	w.write(w.out)
	if w.out = w.out[:0]; cap(w.out) > 4*writeSize {
		w.out = nil
	}
	return w.broken
}

func (w *wire) write(data []byte) {
	if w.broken == nil && len(data) > 0 {
		_ = w.socket.SetWriteDeadline(time.Now().Add(w.timeout))
		_, w.broken = w.link.Write(data)
	}
}

// interruptible makes reads fail from when ctx ends until the result is called.
func (w *wire) interruptible(ctx context.Context) (done func()) {
	interrupted := make(chan struct{})
	stop := context.AfterFunc(ctx, func() {
		_ = w.socket.SetReadDeadline(time.Unix(1, 0))
		close(interrupted)
	})
	return func() {
		if !stop() {
			<-interrupted
			_ = w.socket.SetReadDeadline(time.Time{})
		}
	}
}

// watch calls gone if the client hangs up before the result is called. Nothing else
// may read meanwhile. It costs a short statement no more than a timer.
func (w *wire) watch(gone func(error)) (done func()) {
	ended := make(chan struct{})
	timer := time.AfterFunc(100*time.Millisecond, func() {
		defer close(ended)
		var err error
		for err == nil {
			_, err = w.in.Peek(w.in.Buffered() + 1)
		}
		if !errors.Is(err, bufio.ErrBufferFull) && !errors.Is(err, os.ErrDeadlineExceeded) {
			gone(failf(connectionFailure, "the client has gone"))
		}
	})
	return func() {
		if !timer.Stop() {
			_ = w.socket.SetReadDeadline(time.Unix(1, 0))
			<-ended
			_ = w.socket.SetReadDeadline(time.Time{})
		}
	}
}
