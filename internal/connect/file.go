package connect

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/format"
)

// How much input decides the columns.
const (
	fileSample = 128 << 10 // shared by the files of a glob
	minSample  = 4 << 10
	pipeSample = 1 << 20 // more, as there is no second try
	unseenScan = 4 << 20 // searched for the first value of a column that the sample lacks
)

// fileSource reads some files, or one pipe.
type fileSource struct {
	name    string
	options *fileOptions
	inputs  []*input // those that are not blank
	pipe    *pipe    // nil for files
	fixed   bool     // the columns cannot widen, so a record that does not fit them is bad

	mu     sync.Mutex
	schema *format.Schema
}

// input is one file or pipe.
type input struct {
	name   string
	layout *format.Layout
	size   int64 // when it was opened: what is appended later is not read
	plain  bool  // its bytes are its text, and can be read in any order
}

// pipe is the state of input that can be read once.
type pipe struct {
	more    feed
	stop    func()
	chunk   int       // the least size of a chunk
	closer  io.Closer // may be nil
	sample  []byte    // the records that the columns were inferred from
	busy    *pump     // behind more, if the sample came at once
	ahead   []byte    // the records that Confirm took from busy, until they are scanned
	read    atomic.Int64
	scanned atomic.Bool
}

func openFiles(name string, paths []string, o *fileOptions) (Source, error) {
	if o.isParquet(paths[0]) {
		return openParquetFiles(name, paths, o)
	}
	s := &fileSource{name: name, options: o, schema: format.NewSchema(o.Reading)}
	for _, path := range paths {
		if err := s.addFile(path, max(fileSample/len(paths), minSample)); err != nil {
			return nil, err
		}
	}
	if err := s.addTyped(); err != nil {
		return nil, err
	}
	// A query is planned on the types, so a little more reading is well spent.
	for unseen := s.schema.Unseen(); len(unseen) > 0; unseen = s.schema.Unseen() {
		read := 0
		if !s.Widen(s.search(unseen, func(r *reader) bool { read += len(r.text); return read >= unseenScan })) {
			break
		}
	}
	// With no columns no query can be planned, and so none would meet the bad record.
	if len(s.schema.Fields()) == 0 && !o.skip {
		scan := s.newScan(context.Background(), nil)
		scan.whole = true
		if err := scan.until(func(*reader) bool { return true }); err != nil && !s.Widen(err) {
			return nil, err
		}
	}
	return s, nil
}

func (s *fileSource) addFile(path string, sampleSize int) error {
	f, err := os.Open(path)
	if err != nil {
		return readError(path, err)
	}
	defer f.Close() //nolint:errcheck // only read
	info, err := f.Stat()
	if err != nil {
		return readError(path, err)
	}
	in := &input{name: path, size: info.Size()}
	text, plain, err := s.options.unpack(path, io.LimitReader(f, in.size))
	if err != nil {
		return readError(path, err)
	}
	in.plain = plain
	_, err = s.sample(in, feedFrom(text), sampleSize)
	return err
}

func openPipe(name string, r io.Reader, closer io.Closer, o *fileOptions) (Source, error) {
	p := &pipe{closer: closer, chunk: chunkSize}
	raw := buffered(counter{r, &p.read})
	if o.startsParquet(raw) {
		if closer != nil {
			defer closer.Close() //nolint:errcheck // only read
		}
		return openParquetStream(name, raw, o)
	}
	ahead := startPump(func() (io.Reader, error) {
		text, _, err := o.unpack(name, raw)
		return text, err
	})
	p.more, p.stop = ahead.feed, ahead.stop
	s := &fileSource{name: name, options: o, schema: format.NewSchema(o.Reading), pipe: p, fixed: true}
	sample, err := s.samplePipe(ahead.gather, pipeSample)
	if err != nil {
		return nil, errors.Join(err, p.close())
	}
	if ahead.rest = append(sample, ahead.rest...); len(s.inputs) > 0 && s.inputs[0].layout.Start+len(sample) >= pipeSample {
		p.busy = ahead
	}
	return s, nil
}

// samplePipe settles the columns of a pipe, and returns the bytes that are to be read again.
func (s *fileSource) samplePipe(more feed, size int) ([]byte, error) {
	sample, err := s.sample(&input{name: s.name}, more, size)
	if err == nil {
		err = s.addTyped()
	}
	s.pipe.sample, s.schema = sample[:bytes.LastIndexByte(sample, '\n')+1], s.schema.Freeze()
	return sample, err
}

// addTyped adds the columns that the option types names and the sample lacks,
// which only JSON and logfmt can show later.
func (s *fileSource) addTyped() error {
	for _, typed := range s.options.Types {
		switch {
		case s.has(typed.Name) || len(s.inputs) == 0:
		case s.hasKeys():
			s.schema = s.schema.With(typed.Name)
		default:
			return noSuchColumn(typed.Name, s.schema.Fields())
		}
	}
	return nil
}

func noSuchColumn(typed string, fields []batch.Field) error {
	return &OptionError{"types", fmt.Sprintf("types: there is no column %q; %s", typed, suggest(typed, namesOf(fields)))}
}

func namesOf(fields []batch.Field) []string {
	names := make([]string, len(fields))
	for i, f := range fields {
		names[i] = f.Name
	}
	return names
}

// has reports whether there is a column of this name, in any letter case.
func (s *fileSource) has(name string) bool {
	return slices.ContainsFunc(s.current().Fields(), func(f batch.Field) bool { return strings.EqualFold(f.Name, name) })
}

func (s *fileSource) hasKeys() bool {
	return slices.ContainsFunc(s.inputs, func(in *input) bool { return in.layout.Keyed() })
}

func (p *pipe) close() error {
	if p.stop(); p.closer == nil {
		return nil
	}
	return p.closer.Close()
}

// sample reads an input up to its first record at least, learns from that, and
// adds the input unless it is blank. It returns the bytes read, from the first record on.
func (s *fileSource) sample(in *input, more feed, size int) ([]byte, error) {
	var sample []byte
	for {
		var err error
		sample, err = more(context.Background(), sample, max(size, len(sample)))
		last := errors.Is(err, io.EOF)
		if err != nil && !last {
			return nil, readError(in.name, err)
		}
		if last {
			sample = endLine(sample)
		}
		lines := sample[:bytes.LastIndexByte(sample, '\n')+1]
		tooLong := len(sample) > format.MaxRecord
		if in.layout, err = s.schema.Sniff(innerName(in.name), lines, last || tooLong); err != nil {
			return nil, fmt.Errorf("%s: %w", in.name, err)
		}
		if l := in.layout; l != nil {
			if last && s.schema.EndsWithTotal(l, lines[l.Start:]) {
				return nil, fmt.Errorf("%s: %w", in.name, format.ErrTotal)
			}
			if learned := s.schema.Learn(l, lines[l.Start:]); !l.Empty && len(learned.Fields()) > 0 || last || tooLong {
				s.schema, s.inputs = learned, append(s.inputs, in)
				return sample[l.Start:], nil
			}
		}
		switch {
		case last:
			return nil, nil
		case tooLong:
			return nil, fmt.Errorf("%s: line %d: %s", in.name, bytes.Count(lines, []byte("\n"))+1, recordTooLong)
		}
	}
}

// endLine adds the newline that the last line of an input may lack.
func endLine(text []byte) []byte {
	if len(text) > 0 && text[len(text)-1] != '\n' {
		return append(text, '\n')
	}
	return text
}

func (s *fileSource) current() *format.Schema {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.schema
}

func (s *fileSource) Info() Info {
	fields := s.current().Fields()
	return Info{Name: s.name, Fields: fields, Blank: len(s.inputs)+len(fields) == 0, Live: s.pipe != nil,
		Partial: s.pipe != nil && s.hasKeys() && !s.current().Declared()}
}

func (s *fileSource) Scan(ctx context.Context, columns []int) (Scan, error) {
	return s.scan(ctx, columns, false)
}

func (s *fileSource) ScanWhole(ctx context.Context, columns []int) (Scan, error) {
	return s.scan(ctx, columns, true)
}

func (s *fileSource) scan(ctx context.Context, columns []int, whole bool) (Scan, error) {
	if p := s.pipe; p != nil {
		if p.scanned.Swap(true) {
			return nil, fmt.Errorf("%s can be read only once; save it to a file to read it again", s.name)
		}
		p.ahead = nil
	}
	if err := s.decide(columns); err != nil {
		return nil, err
	}
	scan := s.newScan(ctx, columns)
	scan.whole = whole
	return scan, nil
}

// decide looks further for a value that shows how to read the columns whose
// values have so far had two meanings. If it finds one, the error is a misfit.
func (s *fileSource) decide(columns []int) error {
	schema := s.current()
	doubt := schema.Undecided(columns)
	if doubt == nil {
		return nil
	}
	doubt = fmt.Errorf("%s: %w", s.name, doubt)
	if s.pipe != nil {
		return doubt
	}
	wider := schema
	err := s.search(nil, func(r *reader) bool {
		wider = wider.Learn(r.layout, r.text)
		return wider.Undecided(columns) == nil
	})
	if err == nil && wider.Undecided(columns) == nil {
		return &misfitError{doubt, s, schema, wider}
	}
	return cmp.Or(err, doubt)
}

// misfitError is a sound record that the inferred columns are too narrow for.
type misfitError struct {
	error
	source       *fileSource
	tried, wider *format.Schema
}

func (s *fileSource) Widen(err error) bool {
	var misfit *misfitError
	if !errors.As(err, &misfit) || misfit.source != s {
		return false
	}
	s.merge(misfit.wider)
	_, changed := misfit.tried.Merge(misfit.wider)
	return changed
}

func (s *fileSource) merge(wider *format.Schema) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.schema, _ = s.schema.Merge(wider); s.pipe != nil {
		s.schema = s.schema.Freeze()
	}
}

func (s *fileSource) Discover(name string) (bool, error) {
	isName := func(key string) bool { return strings.EqualFold(key, name) }
	if s.pipe != nil || s.current().Declared() || !s.hasKeys() {
		return false, nil
	}
	for {
		err := s.search(nil, func(r *reader) bool {
			i := slices.IndexFunc(r.decoded.Novel, isName)
			if i >= 0 {
				s.merge(r.scan.schema.With(r.decoded.Novel[i]).Learn(r.layout, r.text))
			}
			return i >= 0
		})
		if !s.Widen(err) {
			return s.has(name), err
		}
	}
}

// search decodes some columns until done is true after a chunk. It passes over bad records.
func (s *fileSource) search(columns []int, done func(*reader) bool) error {
	scan := s.newScan(context.Background(), columns)
	scan.skip, scan.trial = true, true
	return scan.until(done)
}

// until reads chunks until done is true after one, and closes the scan.
func (s *fileScan) until(done func(*reader) bool) error {
	defer s.Close() //nolint:errcheck // only read
	for r := (&reader{scan: s}); ; {
		if err := r.Claim(); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		r.Decode()
		if _, err := r.Settle(); err != nil || done(r) {
			return err
		}
	}
}
