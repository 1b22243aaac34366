package connect

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/format"
)

const (
	chunkSize = 256 << 10 // stays in a core's cache from the read to the last operator
	lookBack  = 4 << 10   // where the start of a chunk's first record is sought first

	recordTooLong = "the record is longer than 16 MiB (is a quote left open?)"
)

// reader decodes the records that end within its chunk. The first of them starts
// in an earlier chunk, and the guess is that it does so after the last newline
// there. Settle knows what the earlier chunks really left unfinished, and decodes
// the chunk again if that is something else.
type reader struct {
	scan *fileScan
	part *part

	from, to int64 // the chunk, in a plain file
	last     bool  // it ends its input
	buf      []byte
	held     []byte // in buf: the guessed start of the first record, then the chunk
	lead     int    // the length of that guess
	err      error  // from reading

	layout  *format.Layout  // of decoder
	decoder *format.Decoder // full, or the first of skim
	full    *format.Decoder
	skim    skimming
	line    int    // the lines before the chunk, once it is being settled
	text    []byte // the whole lines of held
	rest    []byte // a copy of the remainder
	decoded format.Decoded
}

func (r *reader) Claim() error {
	s := r.scan
	if err := s.ctx.Err(); err != nil {
		return err
	}
	p, err := s.claimPart()
	if err != nil {
		return err
	}
	r.part, r.err, r.skim.active = p, nil, false
	if p.plain {
		r.from = min(p.offset, p.size)
		r.to = min(r.from+chunkSize, p.size)
		p.offset, r.last = r.to, r.to == p.size
		s.done.Add(r.to - r.from)
	} else if err := r.take(); err != nil {
		return err
	}
	if r.last {
		s.current = nil
	}
	return nil
}

// reserve makes room for n bytes, and for the decoder to unescape them.
func (r *reader) reserve(n int) {
	if need := 2 * (n + format.Slack); cap(r.buf) < need {
		r.buf = make([]byte, 0, need+need/8)
	}
}

// take reads the next chunk of an input that can only be read in order.
func (r *reader) take() (err error) {
	p, size := r.part, chunkSize
	if pipe := r.scan.source.pipe; pipe != nil {
		size = max(pipe.chunk, int(min(pipe.read.Load()/64, chunkSize)))
	}
	r.reserve(len(p.tail) + size)
	r.held, r.lead = append(r.buf[:0], p.tail...), len(p.tail)
	for ended := false; !ended && err == nil && len(r.held) < r.lead+size; {
		had := len(r.held)
		r.held, err = p.more(r.scan.ctx, r.held, r.lead+size-had)
		ended = bytes.IndexByte(r.held[had:], '\n') >= 0
	}
	if r.last = errors.Is(err, io.EOF); err != nil && !r.last {
		if r.scan.ctx.Err() != nil {
			return r.scan.ctx.Err()
		}
		return readError(p.name, err)
	}
	tail := r.held[bytes.LastIndexByte(r.held, '\n')+1:]
	p.tail = append(p.tail[:0], tail[:min(len(tail), chunkSize)]...)
	return nil
}

// readRange reads the chunk of a plain file, and the unfinished line before it.
func (r *reader) readRange() error {
	first := int64(r.part.layout.Start)
	for _, back := range [...]int64{lookBack, chunkSize} {
		back = max(min(back, r.from-first), 0)
		n := int(back + r.to - r.from)
		r.reserve(n)
		if _, err := r.part.file.ReadAt(r.buf[:n], r.from-back); errors.Is(err, io.EOF) {
			return readError(r.part.name, errors.New("the file became shorter while it was read"))
		} else if err != nil {
			return readError(r.part.name, err)
		}
		start := bytes.LastIndexByte(r.buf[:back], '\n') + 1
		if r.held, r.lead = r.buf[start:n], int(back)-start; start > 0 || back < lookBack {
			break
		}
	}
	return nil
}

func (r *reader) Decode() *batch.Batch {
	if r.part.plain {
		if r.err = r.readRange(); r.err != nil {
			r.held, r.lead = nil, 0
		}
	}
	r.decode()
	return r.decoded.Batch
}

func (r *reader) decode() {
	r.chooseDecoder()
	if r.last {
		r.held = endLine(r.held)
	}
	r.text = r.held[:bytes.LastIndexByte(r.held, '\n')+1]
	// The decoder writes past the text, where the unfinished line is.
	r.rest = append(r.rest[:0], r.held[len(r.text):]...)
	r.decoded = r.decoder.Decode(r.text, r.last)
}

func (r *reader) Settle() (settled Settled, err error) {
	p := r.part
	if r.err != nil {
		return settled, r.err
	}
	if len(p.carry) != r.lead || p.skipping || len(p.carry) >= chunkSize {
		if err := r.redo(&settled); err != nil {
			return settled, err
		}
	} else {
		p.carry = p.carry[:0]
	}
	r.line = p.line
	for _, f := range r.decoded.Faults {
		if err := r.setAside(&settled, f); err != nil {
			return settled, err
		}
	}
	if r.last && !r.scan.trial && r.scan.source.pipe == nil && r.decoder.EndsWithTotal() {
		return settled, fmt.Errorf("%s: %w", p.name, format.ErrTotal)
	}
	p.line += r.decoded.Lines
	p.carry = append(append(p.carry, r.text[r.decoded.Used:]...), r.rest...)
	if r.last {
		r.scan.finish(p)
	}
	return settled, nil
}

func (r *reader) Records(dst *batch.Vector) { r.decoder.Records(dst) }

// redo decodes the chunk again, after what really comes before it. It takes the
// part's carry, unless the chunk does not even finish a line.
func (r *reader) redo(settled *Settled) error {
	p := r.part
	chunk := slices.Concat(r.text, r.rest)[r.lead:]
	end := bytes.IndexByte(chunk, '\n')
	if end < 0 {
		end = len(chunk)
	}
	if len(p.carry)+end > format.MaxRecord && !p.skipping {
		// There is no telling where such a record ends, so only its first line is given up.
		line, rest, whole := bytes.Cut(p.carry, []byte("\n"))
		r.line = p.line
		if err := r.setAside(settled, format.Fault{Record: line, Cause: recordTooLong}); err != nil {
			return err
		}
		p.carry, p.skipping = rest, !whole
		p.line++
	}
	finished := end < len(chunk) || r.last
	if p.skipping {
		chunk, p.skipping = chunk[min(end+1, len(chunk)):], !finished
	}
	p.carry = append(batch.Reserve(p.carry, len(chunk)), chunk...)
	if r.held = nil; finished {
		r.reserve(len(p.carry))
		r.held, p.carry = append(r.buf[:0], p.carry...), p.carry[:0]
	}
	r.decode()
	settled.Redone = r.decoded.Batch
	return nil
}

// setAside makes a Reject of a bad record, or returns the error that stops the scan.
func (r *reader) setAside(settled *Settled, f format.Fault) error {
	s := r.scan
	reason := faultAt(fmt.Sprintf("%s: line %d", r.part.name, r.line+f.Line+1), f)
	if f.Misfit {
		reason = fmt.Errorf("%w; %s makes room for it", reason, s.source.readWith(f.Cure))
	}
	switch {
	case f.Misfit && !s.source.fixed:
		return &misfitError{reason, s.source, s.schema, s.schema.Fit(r.layout, r.text, f)}
	case !s.skip:
		return fmt.Errorf("%w; on_error => 'skip' sets such records aside", reason)
	}
	settled.Rejects = append(settled.Rejects, Reject{Reason: reason, Record: bytes.Clone(f.Record)})
	return nil
}

// faultAt words what is wrong with the record at some place.
func faultAt(place string, f format.Fault) error {
	if f.Column > 0 {
		place += fmt.Sprintf(", column %d (%s)", f.Column, f.Name)
	}
	return fmt.Errorf("%s: %s", place, f.Cause)
}
