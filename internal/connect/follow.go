package connect

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/riffledb/riffle/internal/format"
)

const (
	pollEvery = 25 * time.Millisecond
	// settleTime is how long a rotated file is quiet before a last line with no newline counts as whole.
	settleTime = 2 * time.Second
)

// followSource reads files from their start, and then what is added to them, for ever.
// Its columns are fixed as a pipe's are.
type followSource struct {
	*fileSource
	pattern  string
	wild     bool
	guard    *Guard
	since    int64 // as in followSet
	position []byte
}

func openFollowed(uri string, o *fileOptions, env Env) (Source, error) {
	s := &followSource{guard: env.Guard, wild: strings.ContainsAny(uri, "*?["),
		fileSource: &fileSource{name: uri, options: o, schema: format.NewSchema(o.Reading), fixed: true, pipe: &pipe{stop: func() {}}}}
	var err error
	if s.pattern, err = filepath.Abs(uri); err != nil {
		return nil, readError(uri, err)
	}
	if err := env.Guard.Path(s.pattern); err != nil && !s.wild {
		return nil, err
	}
	if s.since = -1; o.rotatedAfter.IsZero() {
		set := s.newSet()
		_, _ = set.list() // an error will come again
		s.since = set.since
	} else {
		s.since = max(o.rotatedAfter.UnixNano(), 0)
	}
	info, err := os.Stat(uri)
	switch {
	case o.Format == format.Parquet || o.Format == format.JSON:
		return nil, &OptionError{"follow", "follow reads what is added to a file, and nothing can be added in the format " + o.Format}
	case err != nil && !s.wild && !s.schema.Declared():
		return nil, readError(uri, err)
	case err == nil && !s.wild && !info.Mode().IsRegular():
		return nil, &OptionError{"follow", uri + " is not an ordinary file; follow takes a file or a glob"}
	case s.schema.Declared():
		return s, nil
	}
	return s, s.learn(cmp.Or(env.Context, context.Background()))
}

func (s *followSource) newSet() *followSet {
	return &followSet{pattern: s.pattern, wild: s.wild, guard: s.guard, since: s.since}
}

// learn waits for a first record, and infers the columns from the start of each file.
func (s *followSource) learn(ctx context.Context) error {
	set := s.newSet()
	defer set.close()
	for {
		if err := set.refresh(); err != nil {
			return err
		}
		for _, f := range set.files {
			text, _, err := s.lay(f, max(pipeSample/len(set.files), fileSample))
			if err != nil {
				return err
			}
			if f.input != nil && len(s.inputs) == 0 {
				s.inputs, s.pipe.sample = []*input{f.input}, text
			}
			if f.input != nil {
				s.schema = s.schema.Learn(f.input.layout, text)
			}
		}
		if len(s.schema.Fields()) > 0 {
			err := s.addTyped()
			s.schema = s.schema.Freeze()
			return err
		}
		if s.inputs = nil; Sleep(ctx, 4*pollEvery) != nil {
			return ctx.Err()
		}
	}
}

// lay finds the layout of a file, unless it has no record yet. It returns the first records,
// and the offset at which they start.
func (s *followSource) lay(f *followed, size int) (records []byte, start int64, err error) {
	for f.input = nil; ; size *= 4 {
		head := make([]byte, min(int64(size), f.size))
		n, _ := f.file.ReadAt(head, 0) // a failure leaves less to go by
		if head = head[:n]; f.ended() && int64(n) == f.size {
			head = endLine(head)
		}
		hole := len(head) - len(bytes.TrimLeft(head, "\x00"))
		raw := head[hole:max(hole, bytes.LastIndexByte(head, '\n')+1)]
		if bytes.HasPrefix(head, []byte("\xff\xfe")) || bytes.HasPrefix(head, []byte("\xfe\xff")) ||
			s.options.IsDocument(innerName(f.path), buffered(bytes.NewReader(raw))) {
			return nil, 0, fmt.Errorf("%s cannot be followed, since it is UTF-16 or one JSON document", f.path)
		}
		text := s.recode(raw)
		l, err := s.schema.Sniff(innerName(rootOf(f.path)), text, len(head) == 0)
		switch {
		case err != nil:
			return nil, 0, fmt.Errorf("%s: %w", f.path, err)
		case l != nil && (!l.Empty || l.Fixed()):
			f.input = &input{name: f.path, layout: l}
			if l.Line == 0 { // there may be a byte-order mark
				return text[l.Start:], int64(hole + l.Start), nil
			}
			return text[l.Start:], int64(hole + lineOffset(raw, l.Line)), nil
		case n < size || size > format.MaxRecord:
			return nil, 0, nil
		}
	}
}

// recode returns whole lines as UTF-8.
func (s *followSource) recode(raw []byte) []byte {
	if s.options.encoding == nil {
		return raw
	}
	text, _ := s.options.encoding.NewDecoder().Bytes(raw) // what it cannot read makes a record bad
	return text
}

// lineOffset returns where line n of text starts, from 0.
func lineOffset(text []byte, n int) (at int) {
	for range n {
		at += bytes.IndexByte(text[at:], '\n') + 1
	}
	return at
}

// ended reports whether nothing more is expected of a file.
func (f *followed) ended() bool {
	return f.packed || (!f.named || !f.current) && time.Since(f.grown) > settleTime
}

func (s *followSource) Info() Info {
	info := s.fileSource.Info()
	info.Endless = true
	return info
}

func (s *followSource) Resume(position []byte) error {
	if s.position = position; position == nil {
		return nil
	}
	return s.newSet().resume(position)
}

func (*followSource) Forget([]byte) {}

func (s *followSource) Pinned() Options {
	var l *format.Layout
	if len(s.inputs) > 0 {
		l = s.inputs[0].layout
	}
	pinned := pinnedOptions(s.schema.Pinned(l))
	pinned["rotated_after"] = time.Unix(0, s.since).UTC().Format(time.RFC3339Nano) // for a crash before the first position is stored
	return pinned
}

func (s *followSource) Scan(ctx context.Context, columns []int) (Scan, error) {
	return s.follow(ctx, columns, false)
}

func (s *followSource) ScanWhole(ctx context.Context, columns []int) (Scan, error) {
	return s.follow(ctx, columns, true)
}

func (s *followSource) follow(ctx context.Context, columns []int, whole bool) (Scan, error) {
	if err := s.decide(columns); err != nil {
		return nil, err
	}
	scan := &followScan{fileScan: s.newScan(ctx, columns), source: s, set: s.newSet(), status: Status{Behind: true}}
	if scan.whole = whole; s.position != nil {
		_ = scan.set.resume(s.position) // Resume has checked it
	}
	if err := scan.set.refresh(); errors.Is(err, ErrNotAllowed) {
		scan.set.close()
		return nil, err
	}
	return scan, nil
}

// followScan cuts its chunks at the ends of records, so that each has a position.
type followScan struct {
	*fileScan
	source *followSource

	claiming sync.Mutex
	set      *followSet
	looked   time.Time
	begun    bool

	status Status // under mu
}

func (s *followScan) Reader() Reader         { return &followReader{reader: reader{scan: s.fileScan}, scan: s} }
func (*followScan) Acknowledge([]byte)       {}
func (s *followScan) Progress() (_, _ int64) { return s.done.Load(), 0 }

func (s *followScan) Status() Status {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.status
}

func (s *followScan) setStatus(behind bool, trouble error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.status = Status{behind, trouble}
}

func (s *followScan) Close() error {
	s.claiming.Lock()
	defer s.claiming.Unlock()
	s.set.close()
	s.set.files, s.set.pattern = nil, ""
	return nil
}

type followReader struct {
	reader
	scan     *followScan
	rejects  []Reject
	position []byte
}

func (r *followReader) Claim() error {
	s := r.scan
	for idle := false; ; idle = true {
		began := time.Now()
		found, trouble := r.poll(idle)
		if errors.Is(trouble, os.ErrClosed) || s.ctx.Err() != nil {
			return cmp.Or(s.ctx.Err(), trouble)
		}
		if found {
			s.setStatus(true, s.Status().Trouble)
			return nil
		}
		if !idle {
			continue
		}
		s.setStatus(false, trouble)
		if err := Sleep(s.ctx, max(pollEvery, 10*time.Since(began))); err != nil {
			return err
		}
	}
}

// poll takes a chunk if there is one. With look, or now and then, it first looks at the files again.
func (r *followReader) poll(look bool) (found bool, trouble error) {
	s := r.scan
	s.claiming.Lock()
	defer s.claiming.Unlock()
	if s.set.pattern == "" {
		return false, os.ErrClosed
	}
	if look || time.Since(s.looked) > time.Second {
		trouble, s.looked = s.set.refresh(), time.Now()
	}
	r.part, r.held, r.lead, r.last, r.skim.active = &part{input: &input{layout: &format.Layout{Format: format.JSONL}}}, nil, 0, false, false
	for _, f := range s.set.files {
		if f.stalled < 0 {
			break // later files wait until this one's copy is found
		}
		if f.copying || f.offset == f.size || f.stalled == f.size && !f.ended() {
			if f.packed && !f.copying {
				f.close()
			}
			continue
		}
		var err error
		if found, err = r.take(f); found || f.stalled < 0 {
			break
		}
		f.stalled, trouble = f.size, cmp.Or(trouble, err)
		if err != nil {
			f.stalled = 0
		}
	}
	if found = found || len(s.set.lost) > 0 || !s.begun; found {
		r.rejects, r.position, s.set.lost, s.begun = s.set.lost, s.set.position(), nil, true
	}
	return found, trouble
}

// take reads the next whole records of a file, and reports whether it has got further.
func (r *followReader) take(f *followed) (bool, error) {
	source, from, line := r.scan.source, f.offset, f.line
	if f.input == nil {
		_, start, err := source.lay(f, fileSample)
		if f.input == nil {
			return false, err
		}
		if from == 0 {
			from, line = start, int64(f.input.layout.Line)
		}
	}
	layout := f.input.layout
	for size := int64(chunkSize); ; size *= 8 {
		// One read gets the records and what comes before them, which shows that the file is the same.
		back, n := min(from, markBytes), min(size, f.size-from)
		r.reserve(int(back + max(n, 0) + 1))
		buf := r.buf[:back+max(n, 0)]
		_, err := f.file.ReadAt(buf, from-back)
		if errors.Is(err, io.EOF) || err == nil && f.offset > 0 && xxh3.Hash(buf[:back]) != f.tail {
			f.stalled = -1
			return false, nil
		} else if err != nil {
			return false, readError(f.path, err)
		}
		raw := bytes.TrimLeft(buf[back:], "\x00") // truncation leaves a hole if the writer does not append
		hole, all, tooLong := len(buf)-int(back)-len(raw), from+n >= f.size, size > format.MaxRecord
		if r.last = all && f.ended() || tooLong; !all && tooLong || !r.last {
			raw = raw[:bytes.LastIndexByte(raw, '\n')+1]
		}
		text := endLine(source.recode(raw))
		if !r.last && layout.Spans() && (layout.Format == format.Baskets || bytes.IndexByte(text, '"') >= 0) {
			probe := source.schema.NewDecoder(layout, nil, false).Decode(text[:len(text):len(text)], false)
			text, raw = text[:probe.Used], raw[:lineOffset(raw, probe.Lines)]
		}
		used := hole + len(raw)
		if used == 0 && tooLong {
			r.scan.set.lost, used = append(r.scan.set.lost, Reject{Reason: fmt.Errorf("%s: line %d: %s", f.path, line+1, recordTooLong)}), int(n)
		} else if used == 0 && all {
			return false, nil
		} else if used == 0 {
			continue
		}
		if len(f.head) < markBytes {
			f.head = bytesBefore(f.file, min(from+int64(used), markBytes))
		}
		end := int(back) + used
		f.offset, f.line, f.tail = from+int64(used), line+int64(bytes.Count(text, []byte("\n"))), xxh3.Hash(buf[max(end-markBytes, 0):end])
		r.part, r.held = &part{input: &input{name: f.path, layout: layout}, line: int(line)}, text
		r.scan.done.Add(int64(used))
		return true, nil
	}
}

func (r *followReader) Settle() (Settled, error) {
	settled, err := r.reader.Settle()
	settled.Rejects, settled.Position = append(r.rejects, settled.Rejects...), r.position
	return settled, err
}
