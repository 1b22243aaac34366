// Package parquet reads and writes Parquet files a column at a time. parquet-go supplies
// the metadata; pages go straight to vectors and back.
package parquet

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"time"

	meta "github.com/parquet-go/parquet-go/format"

	"github.com/riffledb/riffle/internal/batch"
)

// Magic starts and ends every file.
const Magic = "PAR1"

// Starts reports whether these first bytes are those of a Parquet file: Magic, and then
// a page's header or the footer. A line of text may start with Magic too.
func Starts(head []byte) bool {
	return len(head) > 4 && (string(head[:4]) == Magic && head[4] < ' ' && head[4] > '\r' || string(head[:4]) == "PARE" && head[4] < '\t')
}

// File is what a footer says. It is immutable.
type File struct {
	size    int64
	zone    *time.Location
	footer  meta.FileMetaData
	columns []*node
	leaves  int
}

// Open reads the footer of a file. Times that it has without a zone are taken to be in zone.
func Open(r io.ReaderAt, size int64, zone *time.Location) (_ *File, err error) {
	defer rescue(&err)
	var tail [8]byte
	if size >= 12 {
		if _, err := r.ReadAt(tail[:], size-8); err != nil {
			return nil, err
		}
	}
	n := int64(binary.LittleEndian.Uint32(tail[:]))
	switch {
	case string(tail[4:]) == "PARE":
		return nil, errors.New("the Parquet file is encrypted, which cannot be read")
	case string(tail[4:]) != Magic || n > size-12:
		return nil, errors.New("it does not end as Parquet does; it is cut short, still being written, or of another format")
	}
	footer := make([]byte, n)
	if _, err := r.ReadAt(footer, size-8-n); err != nil {
		return nil, err
	}
	f := &File{size: size, zone: zone}
	if _, err := unmarshal(footer, &f.footer); err != nil {
		return nil, err
	}
	if err := f.readSchema(); err != nil {
		return nil, err
	}
	return f, nil
}

func damaged(cause any) error { return fmt.Errorf("the Parquet data is damaged: %v", cause) }

// rescue makes an error of a panic. Every length and index in a file may be wrong, and
// Go's own bounds checks are what tests most of them.
func rescue(err *error) {
	switch cause := recover().(type) {
	case nil:
	case unreadable:
		*err = cause.error
	default:
		*err = damaged(cause)
	}
}

// unreadable is the cause of a panic that is no fault of the data.
type unreadable struct{ error }

func mustRead(r io.ReaderAt, dst []byte, at int64) {
	if n, err := r.ReadAt(dst, at); n < len(dst) {
		panic(unreadable{err})
	}
}

// Fields returns the columns.
func (f *File) Fields() []batch.Field { return fieldsOf(f.columns) }

// Groups returns the number of row groups.
func (f *File) Groups() int { return len(f.footer.RowGroups) }

// Rows returns the number of rows in a group.
func (f *File) Rows(group int) int { return int(f.footer.RowGroups[group].NumRows) }

// Bytes returns the size of a group, before compression.
func (f *File) Bytes(group int) int64 { return f.footer.RowGroups[group].TotalByteSize }

func (f *File) chunk(group int, leaf *node) *meta.ColumnMetaData {
	return &f.footer.RowGroups[group].Columns[leaf.leaf].MetaData
}

// Bounds returns two rows, which no value of a column in a group is below and above, or
// nil if the file does not say. NaNs are not counted.
func (f *File) Bounds(group, column int) *batch.Vector {
	n := f.columns[column]
	if n.children != nil || n.local && f.zone != nil && f.zone != time.UTC || n.stored != n.typ.Kind {
		return nil
	}
	v, err := f.extremes(group, n)
	if err != nil || n.stored == batch.Float && !(v.Floats[0] <= v.Floats[1]) {
		return nil
	}
	return v
}

var errNoStatistics = errors.New("no statistics")

func (f *File) extremes(group int, n *node) (_ *batch.Vector, err error) {
	defer rescue(&err)
	stats, physical := &f.chunk(group, n).Statistics, n.element.Type.V
	least, greatest := stats.MinValue, stats.MaxValue
	if least == nil && physical < meta.ByteArray && n.meaning != unsigned { // the older fields compare with signs
		least, greatest = stats.Min, stats.Max
	}
	if least == nil || greatest == nil || physical == meta.Int96 || n.meaning == interval || n.stored == batch.JSON {
		return nil, errNoStatistics
	}
	v := batch.NewVector(batch.Type{Kind: n.stored, Scale: n.typ.Scale})
	var raw values
	for _, value := range [][]byte{least, greatest} {
		if physical == meta.Boolean {
			raw.ints = append(raw.ints, int64(value[0]&1))
			continue
		} else if physical == meta.ByteArray {
			value = append(binary.LittleEndian.AppendUint32(nil, uint32(len(value))), value...)
		}
		raw.plain(n.element, plainPage(value, 1), 1)
	}
	return v, raw.finish(v, n, f.zone)
}

func oneIf(b bool) int {
	if b {
		return 1
	}
	return 0
}
