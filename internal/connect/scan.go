package connect

import (
	"context"
	"errors"
	"io"
	"os"
	"sync"
	"sync/atomic"

	"github.com/riffledb/riffle/internal/format"
)

// fileScan is one pass over the inputs of a fileSource.
type fileScan struct {
	ctx     context.Context
	source  *fileSource
	schema  *format.Schema
	columns []int
	whole   bool // as in ScanWhole
	skip    bool // set bad records aside
	trial   bool // it is only for learning the columns
	done    *atomic.Int64

	// These belong to Claim.
	next    int   // the input to start after current
	current *part // nil between inputs

	mu   sync.Mutex
	open map[*os.File]bool // nil once the scan is closed
}

// part is the progress of a scan through one input.
type part struct {
	*input
	file *os.File // nil for a pipe

	// These belong to Claim.
	offset int64  // of the next chunk of a plain file
	more   supply // of any other input
	tail   []byte // what more gave after its last newline

	// These belong to Settle.
	carry    []byte // the start of a record that settled chunks left unfinished
	line     int    // the number of lines before carry
	skipping bool   // within a line that is too long
}

func (s *fileSource) newScan(ctx context.Context, columns []int) *fileScan {
	scan := &fileScan{ctx: ctx, source: s, schema: s.current(), columns: columns,
		skip: s.options.skip, done: new(atomic.Int64), open: map[*os.File]bool{}}
	if s.pipe != nil {
		scan.skip, scan.done = true, &s.pipe.read
	}
	return scan
}

func (s *fileScan) Reader() Reader { return &reader{scan: s} }

func (s *fileScan) Progress() (done, total int64) {
	for _, in := range s.source.inputs {
		total += in.size
	}
	return s.done.Load(), total
}

// claimPart returns the part that the next chunk comes from, or io.EOF.
func (s *fileScan) claimPart() (*part, error) {
	if s.current != nil {
		return s.current, nil
	}
	if s.next == len(s.source.inputs) {
		return nil, io.EOF
	}
	in := s.source.inputs[s.next]
	p := &part{input: in, offset: int64(in.layout.Start), line: in.layout.Line}
	if pipe := s.source.pipe; pipe != nil {
		p.more = pipe.more
	} else if err := s.openFile(p); err != nil {
		return nil, readError(in.name, err)
	}
	s.next, s.current = s.next+1, p
	return p, nil
}

func (s *fileScan) openFile(p *part) (err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.open == nil {
		return os.ErrClosed
	}
	if p.file, err = os.Open(p.name); err != nil {
		return err
	}
	s.open[p.file] = true
	if p.plain {
		s.done.Add(min(p.offset, p.size))
		return nil
	}
	text, _, err := s.source.options.unpack(p.name, counter{io.LimitReader(p.file, p.size), s.done})
	if err != nil {
		return err
	}
	p.more = supplyFrom(text)
	if _, err = io.CopyN(io.Discard, text, p.offset); errors.Is(err, io.EOF) {
		return nil // a header with no newline
	}
	return err
}

// finish closes a part's file once its last chunk is settled.
func (s *fileScan) finish(p *part) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.open[p.file] {
		delete(s.open, p.file)
		_ = p.file.Close() // only read
	}
}

func (s *fileScan) Close() (err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.open != nil && s.source.pipe != nil {
		err = s.source.pipe.close()
	}
	for f := range s.open {
		err = errors.Join(err, f.Close())
	}
	s.open = nil
	return err
}
