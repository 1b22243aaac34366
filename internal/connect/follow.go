package connect

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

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
		if err := set.update(); err != nil {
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
	if err := scan.set.update(); errors.Is(err, ErrNotAllowed) {
		scan.set.close()
		return nil, err
	}
	return scan, nil
}
