package connect

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"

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
	_, err = s.sample(in, supplyFrom(text), sampleSize)
	return err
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

// sample reads an input up to its first record at least, learns from that, and
// adds the input unless it is blank. It returns the bytes read, from the first record on.
func (s *fileSource) sample(in *input, more supply, size int) ([]byte, error) {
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
