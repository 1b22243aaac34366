package network

import (
	"bufio"
	"cmp"
	"net"
	"sync"
	"time"
)

// bufferedConn spares a library that reads and writes each small packet by itself most of
// its system calls. What is written while a send is under way goes out in the next.
type bufferedConn struct {
	net.Conn
	in   *bufio.Reader
	done chan struct{} // nothing more will be sent

	mu      sync.Mutex
	changed sync.Cond
	waiting []byte
	err     error
}

const bufferSize = 64 << 10

func buffered(conn net.Conn) net.Conn {
	c := &bufferedConn{Conn: conn, in: bufio.NewReaderSize(conn, bufferSize), done: make(chan struct{})}
	c.changed.L = &c.mu
	go c.send()
	return c
}

func (c *bufferedConn) Read(p []byte) (int, error) { return c.in.Read(p) }

// SetWriteDeadline does nothing: each send has its own.
func (*bufferedConn) SetWriteDeadline(time.Time) error { return nil }

// Write reports the failure of an earlier send.
func (c *bufferedConn) Write(p []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for len(c.waiting) >= bufferSize && c.err == nil {
		c.changed.Wait()
	}
	if c.err != nil {
		return 0, c.err
	}
	c.waiting = append(c.waiting, p...)
	c.changed.Broadcast()
	return len(p), nil
}

func (c *bufferedConn) send() {
	defer close(c.done)
	for data := c.next(nil); len(data) > 0; data = c.next(data) {
		_ = c.Conn.SetWriteDeadline(time.Now().Add(patience)) // if that fails, so does the write
		if _, err := c.Conn.Write(data); err != nil {
			c.end(err)
			_ = c.Conn.Close() // so that the reader learns of it
			return
		}
	}
}

// next takes what waits, in exchange for a spare buffer. That is nothing only at the end.
func (c *bufferedConn) next(spare []byte) (data []byte) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for len(c.waiting) == 0 && c.err == nil {
		c.changed.Wait()
	}
	data, c.waiting = c.waiting, spare[:0]
	c.changed.Broadcast()
	return data
}

func (c *bufferedConn) end(cause error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.err = cmp.Or(c.err, cause)
	c.changed.Broadcast()
}

// Close gives what waits a moment to go out.
func (c *bufferedConn) Close() error {
	c.end(net.ErrClosed)
	select {
	case <-c.done:
	case <-time.After(time.Second):
	}
	return c.Conn.Close()
}
