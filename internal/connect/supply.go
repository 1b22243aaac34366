package connect

import (
	"context"
	"io"
	"slices"
	"sync/atomic"
	"time"
)

// supply appends up to n more bytes of some text to buf. It returns io.EOF, perhaps
// with bytes, at the end.
type supply func(ctx context.Context, buf []byte, n int) ([]byte, error)

// supplyFrom returns a supply that gives all n bytes unless r ends, so that a file
// is cut alike each time.
func supplyFrom(r io.Reader) supply {
	return func(_ context.Context, buf []byte, n int) ([]byte, error) {
		end := len(buf) + n
		for buf = slices.Grow(buf, n); len(buf) < end; {
			got, err := r.Read(buf[len(buf):end])
			if buf = buf[:len(buf)+got]; err != nil {
				return buf, err
			}
		}
		return buf, nil
	}
}

// counter counts the bytes that are read through it.
type counter struct {
	r io.Reader
	n *atomic.Int64
}

func (c counter) Read(p []byte) (int, error) {
	n, err := c.r.Read(p)
	c.n.Add(int64(n))
	return n, err
}

// readAhead reads ahead of a scan in a goroutine of its own, so that the scan can
// take just what has come, and can give up waiting.
type readAhead struct {
	full, free chan []byte
	err        error  // why full is closed
	rest       []byte // taken from full, but not yet given out
	piece      []byte // holds rest
	stop       context.CancelFunc
}

func startReadAhead(open func() (io.Reader, error)) *readAhead {
	const pieces, pieceSize = 8, 64 << 10
	ctx, stop := context.WithCancel(context.Background())
	p := &readAhead{full: make(chan []byte, pieces), free: make(chan []byte, pieces), stop: stop}
	for range pieces {
		p.free <- make([]byte, pieceSize)
	}
	go func() {
		defer close(p.full)
		var r io.Reader
		for r, p.err = open(); p.err == nil; {
			select {
			case piece := <-p.free:
				var n int
				n, p.err = r.Read(piece)
				p.full <- piece[:n]
			case <-ctx.Done():
				p.err = ctx.Err()
			}
		}
	}()
	return p
}

// supply waits for a byte, and then gives what has come.
func (p *readAhead) supply(ctx context.Context, buf []byte, n int) ([]byte, error) {
	for start, end := len(buf), len(buf)+n; len(buf) < end; {
		if len(p.rest) > 0 {
			got := min(len(p.rest), end-len(buf))
			buf, p.rest = append(buf, p.rest[:got]...), p.rest[got:]
			continue
		}
		if p.piece != nil {
			p.free <- p.piece[:cap(p.piece)]
			p.piece = nil
		}
		if len(buf) > start && len(p.full) == 0 {
			break
		}
		select {
		case p.piece = <-p.full:
			if p.rest = p.piece; p.piece == nil {
				return buf, p.err
			}
		case <-ctx.Done():
			return buf, ctx.Err()
		}
	}
	return buf, nil
}

// gather is supply, but lingers a moment while bytes keep coming, so that what is
// inferred from a busy pipe does not hang on how its writer was scheduled.
func (p *readAhead) gather(ctx context.Context, buf []byte, n int) ([]byte, error) {
	end := len(buf) + n
	buf, err := p.supply(ctx, buf, n)
	if err != nil {
		return buf, err
	}
	return p.linger(ctx, buf, end, 50*time.Millisecond)
}

// linger fills buf up to a length with what comes within some time.
func (p *readAhead) linger(ctx context.Context, buf []byte, end int, patience time.Duration) (_ []byte, err error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for err == nil && len(buf) < end {
		if buf, err = p.supply(ctx, buf, end-len(buf)); err != nil && err == ctx.Err() { //nolint:errorlint // the very value
			return buf, nil
		}
	}
	return buf, err
}
