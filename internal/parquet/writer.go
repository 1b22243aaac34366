package parquet

import (
	"encoding/binary"
	"io"
	"runtime"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"

	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	meta "github.com/parquet-go/parquet-go/format"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/format"
)

// A row group ends at either of these.
const (
	groupRows  = 1 << 17
	groupBytes = 64 << 20
)

const (
	pieceRows      = 8192    // are encoded at a time
	parallelValues = 1 << 12 // are worth a goroutine
)

// Writer writes one file, compressed with Snappy. Every column may be NULL.
type Writer struct {
	w       io.Writer
	written int64
	footer  meta.FileMetaData
	leaves  []*leafWriter
	rows    int // in the open group
	piece   *batch.Batch
	scratch []scratch // for each goroutine
}

// NewWriter returns a writer of rows with these fields. Repeated names are numbered.
func NewWriter(w io.Writer, fields []batch.Field) *Writer {
	p := &Writer{w: w, piece: batch.New(batch.Types(fields)), scratch: make([]scratch, runtime.GOMAXPROCS(0))}
	p.footer = meta.FileMetaData{Version: 1, CreatedBy: "riffle", RowGroups: []meta.RowGroup{},
		Schema: []meta.SchemaElement{{Name: "schema", NumChildren: thrift.New(int32(len(fields)))}}}
	p.describeAll(fields, nil, nil, slots{})
	return p
}

func (p *Writer) describeAll(fields []batch.Field, path []string, route []int, above slots) {
	names := make([]string, len(fields))
	for i, f := range fields {
		names[i] = f.Name
	}
	for i, name := range format.DistinctNames(names) {
		p.describe(fields[i].Type, append(slices.Clip(path), name), append(slices.Clip(route), i), above)
	}
}

// describe adds a type to the schema. route has the field taken at each struct on the way to it,
// and above the greatest levels of what holds it.
func (p *Writer) describe(t batch.Type, path []string, route []int, above slots) {
	e := meta.SchemaElement{Name: path[len(path)-1], RepetitionType: thrift.New(meta.Optional)}
	annotate := func(logical meta.LogicalTypeValue, converted deprecated.ConvertedType) {
		e.LogicalType.Value, e.ConvertedType = logical, thrift.New(converted)
	}
	physical, micros := meta.Int64, meta.TimeUnit{Value: &meta.MicroSeconds{}}
	switch t.Kind {
	case batch.Array:
		annotate(&meta.ListType{}, deprecated.List)
		e.NumChildren.Set(1)
		p.footer.Schema = append(p.footer.Schema, e, meta.SchemaElement{Name: "list", RepetitionType: thrift.New(meta.Repeated), NumChildren: e.NumChildren})
		p.describe(*t.Elem, append(slices.Clip(path), "list", "element"), route, slots{above.defined + 2, above.repeated + 1})
		return
	case batch.Row:
		e.NumChildren.Set(int32(len(t.Fields)))
		p.footer.Schema = append(p.footer.Schema, e)
		p.describeAll(t.Fields, path, route, slots{above.defined + 1, above.repeated})
		return
	case batch.Int:
	case batch.Null:
		physical = meta.Int32
	case batch.Bool:
		physical = meta.Boolean
	case batch.Float:
		physical = meta.Double
	case batch.Decimal:
		annotate(&meta.DecimalType{Scale: int32(t.Scale), Precision: batch.MaxDigits}, deprecated.Decimal)
		e.Scale, e.Precision = thrift.New(int32(t.Scale)), thrift.New(int32(batch.MaxDigits))
	case batch.Timestamp:
		annotate(&meta.TimestampType{IsAdjustedToUTC: true, Unit: micros}, deprecated.TimestampMicros)
	case batch.Time:
		annotate(&meta.TimeType{Unit: micros}, deprecated.TimeMicros)
	case batch.Date:
		physical = meta.Int32
		annotate(&meta.DateType{}, deprecated.Date)
	case batch.Bytes:
		physical = meta.ByteArray
	case batch.JSON:
		physical = meta.ByteArray
		annotate(&meta.JsonType{}, deprecated.Json)
	case batch.Inet, batch.Interval: // Parquet's own intervals have neither sign nor microseconds
		p.footer.KeyValueMetadata = append(p.footer.KeyValueMetadata, meta.KeyValue{Key: typeKey + strconv.Itoa(len(p.leaves)), Value: t.Kind.String()})
		fallthrough
	case batch.Text:
		physical = meta.ByteArray
		annotate(&meta.StringType{}, deprecated.UTF8)
	}
	e.Type.Set(physical)
	p.footer.Schema = append(p.footer.Schema, e)
	p.footer.ColumnOrders = append(p.footer.ColumnOrders, meta.ColumnOrder{Value: &meta.TypeDefinedOrder{}})
	p.leaves = append(p.leaves, &leafWriter{path: path, route: route, physical: physical, most: slots{above.defined + 1, above.repeated}})
}

// Write adds the rows of b, whatever its Diff.
func (p *Writer) Write(b *batch.Batch) error {
	for from := 0; from < b.Len; from += pieceRows {
		p.piece.Slice(b, from, min(from+pieceRows, b.Len))
		p.eachLeaf(p.piece.Len, func(l *leafWriter, s *scratch) {
			if p.rows == 0 {
				l.begin()
			}
			l.add(p.piece, s)
		})
		size := 0
		for _, l := range p.leaves {
			size += l.size
		}
		if p.rows += p.piece.Len; p.rows < groupRows && size < groupBytes {
			continue
		} else if err := p.endGroup(); err != nil {
			return err
		}
	}
	return nil
}

// eachLeaf does some work on each leaf, in parallel if it is on enough rows.
func (p *Writer) eachLeaf(rows int, work func(*leafWriter, *scratch)) {
	var next atomic.Int64
	run := func(s *scratch) {
		for i := next.Add(1) - 1; i < int64(len(p.leaves)); i = next.Add(1) - 1 {
			work(p.leaves[i], s)
		}
	}
	var others sync.WaitGroup
	for i := 1; i < min(len(p.scratch), len(p.leaves), rows*len(p.leaves)/parallelValues); i++ {
		others.Go(func() { run(&p.scratch[i]) })
	}
	run(&p.scratch[0])
	others.Wait()
}

func (p *Writer) put(data []byte) error {
	n, err := p.w.Write(data)
	p.written += int64(n)
	return err
}

func (p *Writer) endGroup() error {
	if p.written == 0 {
		if err := p.put([]byte(Magic)); err != nil {
			return err
		}
	}
	if p.rows == 0 {
		return nil
	}
	p.eachLeaf(p.rows, (*leafWriter).end)
	group := meta.RowGroup{NumRows: int64(p.rows), FileOffset: p.written}
	for _, l := range p.leaves {
		if l.chunk.DataPageOffset > 0 {
			l.chunk.DictionaryPageOffset = p.written
		}
		l.chunk.DataPageOffset += p.written
		group.Columns = append(group.Columns, meta.ColumnChunk{MetaData: l.chunk})
		group.TotalByteSize += l.chunk.TotalUncompressedSize
		if err := p.put(l.out); err != nil {
			return err
		}
	}
	group.TotalCompressedSize, group.Ordinal = p.written-group.FileOffset, int16(len(p.footer.RowGroups))
	p.footer.RowGroups, p.footer.NumRows = append(p.footer.RowGroups, group), p.footer.NumRows+group.NumRows
	p.rows = 0
	return nil
}

// Close writes the footer, without which nothing can be read.
func (p *Writer) Close() error {
	if err := p.endGroup(); err != nil {
		return err
	}
	footer := marshal(&p.footer)
	return p.put(append(binary.LittleEndian.AppendUint32(footer, uint32(len(footer))), Magic...))
}

func marshal(v any) []byte {
	data, _ := thrift.Marshal(new(thrift.CompactProtocol), v) // only a writer can fail, and this one is memory
	return data
}
