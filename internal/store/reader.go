package store

import (
	"errors"
	"io"
)

// Reader reads a log in order, for one goroutine.
type Reader struct {
	log    *Log
	after  int64
	cuts   int
	cursor cursor // with no file before the first record
}

// ErrTrimmed says that records were trimmed before a reader reached them.
var ErrTrimmed = errors.New("the rows wanted are no longer retained")

// Read returns a reader of the records after a Seq. For 0 it starts with the oldest
// that is kept when it first reads. It never passes over a record.
func (l *Log) Read(after int64) *Reader { return &Reader{log: l, after: after} }

// Verify reads the records after a Seq, and returns the first damage.
func (l *Log) Verify(after int64) error {
	for r := l.Read(after); ; {
		if _, err := r.Next(); errors.Is(err, io.EOF) {
			return r.Close()
		} else if err != nil {
			return errors.Join(err, r.Close())
		}
	}
}

// Next returns a record whose Data is valid until the next call. At the present end
// of the log it returns io.EOF, and can be called again.
func (r *Reader) Next() (Record, error) {
	for {
		if err := r.advance(); err != nil {
			return Record{}, err
		}
		h, data, err := r.cursor.next()
		if err != nil && !errors.Is(err, io.EOF) && !r.wasCut() {
			return Record{}, err
		} else if err == nil && h.seq > r.after {
			r.after = h.seq
			return Record{h.seq, data}, nil
		}
	}
}

func (r *Reader) wasCut() bool {
	r.log.mu.Lock()
	defer r.log.mu.Unlock()
	return r.cuts != r.log.cuts
}

// advance gives the cursor something to read, or returns io.EOF.
func (r *Reader) advance() error {
	l, c := r.log, &r.cursor
	l.mu.Lock()
	defer l.mu.Unlock()
	current := c.file != nil && r.cuts == l.cuts
	if current {
		if c.end = c.segment.size; c.offset < c.end {
			return nil
		}
	}
	if len(l.segments) > 0 && r.after > 0 && r.after < l.segments[0].after {
		return ErrTrimmed
	}
	if len(l.segments) == 0 || max(r.after, l.segments[0].after) >= l.last {
		return io.EOF
	}
	s := l.segments[l.holding(r.after)]
	if current && s == c.segment {
		return c.damage("records are missing from its end, or the file after it is")
	}
	// The lock is held so that Trim cannot remove the file first.
	next, err := l.open(s, s.before(r.after), s.size)
	if err != nil {
		return err
	}
	next.buffer, err = c.buffer[:0], r.Close()
	r.cursor, r.cuts = next, l.cuts
	return err
}

// Close releases the reader's file.
func (r *Reader) Close() error {
	file := r.cursor.file
	if r.cursor = (cursor{}); file == nil {
		return nil
	}
	return file.Close()
}
