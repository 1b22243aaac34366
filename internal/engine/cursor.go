package engine

import (
	"context"
	"io"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/op"
	"github.com/riffledb/riffle/internal/sql"
)

// Cursor runs a statement only as fast as its rows are asked for. One goroutine
// uses it at a time.
type Cursor struct {
	// Result has no Fields if the statement gives no rows.
	Result
	// Changed is the number of rows that the statement changed, once it has ended.
	Changed int64

	pieces  chan Piece
	release chan struct{}
	holding bool // the statement waits to hear that its last piece is done with
	stop    context.CancelFunc
	err     error // set before pieces is closed
}

// Piece is some rows of a result, or a mark between them. It is valid until the
// cursor is next used.
type Piece struct {
	Rows    *batch.Batch // nil for a mark
	Encoded []byte       // the rows, if the cursor has an encoding
	Refresh bool         // a mark: the rows of a refresh are complete
	Pause   bool         // a mark: the next rows may be long in coming
}

// Encoding returns a function that appends rows of a result to a buffer. It is asked
// once for each batch that is encoded at a time, on any goroutine.
type Encoding func(Result) func(buf []byte, rows *batch.Batch) []byte

// Start begins a statement beside the session's others, and waits until its columns
// are known or it has ended. The statement lasts until Close, whatever becomes of ctx
// after Start returns. It must not be one that sets or declares anything. The encoding may be nil.
func (s *Session) Start(ctx context.Context, st sql.Statement, encoding Encoding) (*Cursor, error) {
	running, stop := context.WithCancel(context.WithoutCancel(ctx))
	c := &Cursor{pieces: make(chan Piece), release: make(chan struct{}), stop: stop}
	fork := s.fork()
	go func() {
		defer close(c.pieces)
		c.Changed, c.err = fork.Exec(running, st, nil, func(r Result) (Sink, error) {
			c.Result = r
			sink := &cursorSink{Cursor: c, ctx: running, encoding: encoding}
			return sink, sink.send(Piece{})
		})
	}()
	if _, err := c.Next(ctx); err != nil && err != io.EOF { //nolint:errorlint // Next returns it bare
		c.Close()
		return nil, err
	}
	return c, nil
}

// Next returns the next piece, or io.EOF. If ctx ends first, the cursor can still be used.
func (c *Cursor) Next(ctx context.Context) (Piece, error) {
	if err := ctx.Err(); err != nil {
		return Piece{}, err
	}
	c.letGo()
	select {
	case <-ctx.Done():
		return Piece{}, ctx.Err()
	case p, ok := <-c.pieces:
		if c.holding = ok; ok {
			return p, nil
		} else if c.err != nil {
			return p, c.err
		}
		return p, io.EOF
	}
}

func (c *Cursor) letGo() {
	if c.holding {
		c.holding = false
		c.release <- struct{}{}
	}
}

// Close ends the statement, and waits until it has let go of all that it held.
func (c *Cursor) Close() {
	c.stop()
	c.letGo()
	for range c.pieces {
		c.release <- struct{}{}
	}
}

type cursorSink struct {
	*Cursor
	ctx      context.Context
	encoding Encoding
}

func (s *cursorSink) send(p Piece) error {
	if s.ctx.Err() == nil {
		s.pieces <- p
		<-s.release
	}
	return s.ctx.Err()
}

func (s *cursorSink) Flush() error {
	if !s.Live {
		return nil
	}
	return s.send(Piece{Pause: true})
}

func (s *cursorSink) End(step op.Step) error {
	if !step.Refresh {
		return nil
	}
	return s.send(Piece{Refresh: true})
}

func (s *cursorSink) Lane() op.Lane {
	l := &cursorLane{sink: s}
	if s.encoding != nil {
		l.encode = s.encoding(s.Result)
	}
	return l
}

type cursorLane struct {
	sink   *cursorSink
	encode func([]byte, *batch.Batch) []byte
	piece  Piece
}

func (l *cursorLane) Prepare(b *batch.Batch) error {
	if l.piece.Rows = b; l.encode != nil && b.Len > 0 {
		l.piece.Encoded = l.encode(l.piece.Encoded[:0], b)
	}
	return nil
}

func (l *cursorLane) Commit() error {
	if l.piece.Rows.Len == 0 {
		return nil
	}
	return l.sink.send(l.piece)
}
