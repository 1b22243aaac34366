package connect

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/format"
	"github.com/riffledb/riffle/internal/parquet"
)

// Bounds gives, for a column of Info.Fields, two rows that none of its values in some
// part of a source is below and above, NaN aside. It gives nil if they are not known.
type Bounds func(column int) *batch.Vector

// Prunable is a Source that knows the bounds of its parts.
type Prunable interface {
	// ScanWhere is Scan, but the chunks of a part that is not wanted are empty.
	ScanWhere(ctx context.Context, columns []int, wanted func(Bounds) bool) (Scan, error)
}

// parquetSource reads Parquet files, or all that came through a pipe.
type parquetSource struct {
	name   string
	fields []batch.Field
	files  []*parquetFile
}

type parquetFile struct {
	*parquet.File
	name   string
	size   int64
	held   []byte // all of it, unless it is on disk
	fields []batch.Field
	places []int // of each column of the source among fields, or -1
}

// isParquet reports whether a file is to be read as Parquet.
func (o *fileOptions) isParquet(path string) bool {
	if o.Format != "" {
		return o.Format == format.Parquet
	}
	f, err := os.Open(path)
	if err != nil {
		return false // reading it will say why
	}
	defer f.Close() //nolint:errcheck // only read
	var head [5]byte
	n, _ := f.Read(head[:])
	return parquet.Starts(head[:n]) || n > 0 && strings.EqualFold(filepath.Ext(path), ".parquet")
}

// startsParquet is isParquet for a stream.
func (o *fileOptions) startsParquet(r *bufio.Reader) bool {
	if o.Format != "" || !startsWith(r, parquet.Magic) {
		return o.Format == format.Parquet
	}
	head, _ := r.Peek(len(parquet.Magic) + 1)
	return parquet.Starts(head)
}

func openParquetFiles(name string, paths []string, o *fileOptions) (Source, error) {
	s := &parquetSource{name: name}
	for _, path := range paths {
		info, err := os.Stat(path)
		if err != nil {
			return nil, readError(path, err)
		}
		if info.Size() > 0 {
			s.files = append(s.files, &parquetFile{name: path, size: info.Size()})
		}
	}
	return s, s.describe(o)
}

// openParquetStream reads r to its end, where the footer is.
func openParquetStream(name string, r io.Reader, o *fileOptions) (Source, error) {
	held, err := io.ReadAll(r)
	if err != nil {
		return nil, readError(name, err)
	}
	s := &parquetSource{name: name, files: []*parquetFile{{name: name, size: int64(len(held)), held: held}}}
	return s, s.describe(o)
}

// open returns the file's bytes. A file is open only while it is read, as a glob may have thousands.
func (f *parquetFile) open() (r io.ReaderAt, done func(), err error) {
	if f.held != nil {
		return bytes.NewReader(f.held), func() {}, nil
	}
	file, err := os.Open(f.name)
	return file, func() { _ = file.Close() }, err // it was only read
}

// describe reads the footers, and settles the columns.
func (s *parquetSource) describe(o *fileOptions) error {
	for _, f := range s.files {
		r, done, err := f.open()
		if err == nil {
			f.File, err = parquet.Open(r, f.size, o.Parsing.Zone)
			done()
		}
		if err != nil {
			return readError(f.name, err)
		}
		f.fields = f.Fields()
		s.fields = parquet.Merge(s.fields, f.fields)
	}
	known := s.fields
	for _, typed := range o.Types {
		at := format.IndexField(known, typed.Name)
		if at < 0 {
			return noSuchColumn(typed.Name, known)
		}
		s.fields[at].Type = typed.Type
	}
	if o.Columns != nil {
		s.fields = o.Columns
		if len(known) > 0 && !slices.ContainsFunc(s.fields, func(c batch.Field) bool { return format.IndexField(known, c.Name) >= 0 }) {
			return fmt.Errorf("%s has none of the columns wanted, which are matched by name; it has %s", s.name, strings.Join(namesOf(known), ", "))
		}
	}
	for _, f := range s.files {
		for _, c := range s.fields {
			at := format.IndexField(f.fields, c.Name)
			if at >= 0 && s.fields[format.IndexField(s.fields, f.fields[at].Name)].Name != c.Name {
				at = -1 // another column has that very name
			}
			f.places = append(f.places, at)
		}
	}
	return nil
}

func (s *parquetSource) Info() Info {
	return Info{Name: s.name, Fields: s.fields, Blank: len(s.files)+len(s.fields) == 0}
}

func (*parquetSource) Widen(error) bool              { return false }
func (*parquetSource) Discover(string) (bool, error) { return false, nil }

func (s *parquetSource) Scan(ctx context.Context, columns []int) (Scan, error) {
	return s.ScanWhere(ctx, columns, func(Bounds) bool { return true })
}

func (s *parquetSource) ScanWhere(ctx context.Context, columns []int, wanted func(Bounds) bool) (Scan, error) {
	scan := &parquetScan{ctx: ctx}
	for _, c := range columns {
		scan.types = append(scan.types, s.fields[c].Type)
	}
	for _, f := range s.files {
		scan.total += f.size
		for index := range f.Groups() {
			scan.add(f, index, columns, wanted(func(column int) *batch.Vector {
				if at := f.places[column]; at >= 0 && f.fields[at].Type.Equal(s.fields[column].Type) {
					return f.Bounds(index, at)
				}
				return nil
			}))
		}
	}
	return scan, nil
}
