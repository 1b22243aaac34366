package parquet

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"math"
	"math/bits"
	"slices"

	"github.com/klauspost/compress/s2"
	"github.com/parquet-go/bitpack"
	meta "github.com/parquet-go/parquet-go/format"

	"github.com/riffledb/riffle/internal/batch"
)

// leafWriter encodes one leaf of each row group, as one page and perhaps a dictionary.
type leafWriter struct {
	path     []string
	route    []int
	physical meta.Type

	// The result. The offset of the data page counts from the start of out.
	out   []byte
	chunk meta.ColumnMetaData

	defs, reps, rows, ids []int32
	hashes                []uint64
	keys                  *batch.Keys
	page, packed          []byte
}

func (l *leafWriter) encode(b *batch.Batch) {
	v, route := b.Cols[l.route[0]], l.route[1:]
	l.defs, l.reps, l.rows = l.defs[:0], l.reps[:0], l.rows[:0]
	if len(l.path) == 1 && len(v.Nulls) == 0 && v.Type.Kind != batch.Null {
		l.rows, l.defs = batch.Iota(l.rows, 0, b.Len), batch.Sized(l.defs, b.Len)
		for i := range l.defs {
			l.defs[i] = 1
		}
	} else {
		for row := range b.Len {
			l.shred(v, route, row, slots{}, 0)
		}
	}
	most := slots{defined: 1}
	for ; v.Type.Kind == batch.Array || v.Type.Kind == batch.Row; most.defined++ {
		if v.Type.Kind == batch.Row {
			v, route = v.Fields[route[0]], route[1:]
		} else {
			v, most = v.Elem, slots{most.defined + 1, most.repeated + 1}
		}
	}
	if k := v.Type.Kind; k == batch.Inet || k == batch.Interval {
		v = textOf(v, nil)
	}
	present := batch.NewVector(v.Type)
	if len(l.path) == 1 && len(l.rows) == v.Len() {
		present.Slice(v, 0, v.Len())
	} else {
		present.Gather(v, l.rows)
	}
	l.write(present, most)
}

// shred adds the entries of one row of v. at has the levels of what holds it, and rep is
// the repetition level of its first entry.
func (l *leafWriter) shred(v *batch.Vector, route []int, row int, at slots, rep int32) {
	switch kind := v.Type.Kind; {
	case v.IsNull(row) || kind == batch.Null:
	case kind == batch.Row:
		l.shred(v.Fields[route[0]], route[1:], row, slots{at.defined + 1, at.repeated}, rep)
		return
	case kind != batch.Array:
		at.defined++
		l.rows = append(l.rows, int32(row))
	case v.Spans[row].Len() == 0:
		at.defined++
	default:
		within := slots{at.defined + 2, at.repeated + 1}
		for s, i := v.Spans[row], 0; i < s.Len(); i, rep = i+1, within.repeated {
			l.shred(v.Elem, route, s.Off()+i, within, rep)
		}
		return
	}
	l.defs, l.reps = append(l.defs, at.defined), append(l.reps, rep)
}

func (l *leafWriter) write(v *batch.Vector, most slots) {
	l.out, l.chunk = l.out[:0], meta.ColumnMetaData{Type: l.physical, PathInSchema: l.path, Codec: meta.Snappy, NumValues: int64(len(l.defs))}
	encoding, distinct := meta.Plain, v
	if l.index(v) {
		encoding, distinct = meta.RLEDictionary, l.keys.Cols[0]
		h := meta.PageHeader{Type: meta.DictionaryPage}
		h.DictionaryPageHeader.Set(meta.DictionaryPageHeader{NumValues: int32(l.keys.Len())})
		l.page = l.appendPlain(l.page[:0], distinct, 0, l.keys.Len())
		l.addPage(&h)
	}
	l.chunk.DataPageOffset, l.chunk.Encoding = int64(len(l.out)), slices.Compact([]meta.Encoding{meta.RLE, meta.Plain, encoding})
	l.page = l.appendLevels(l.appendLevels(l.page[:0], l.reps, most.repeated), l.defs, most.defined)
	if encoding == meta.Plain {
		l.page = l.appendPlain(l.page, v, 0, v.Len())
		l.summarise(v, v.Len())
	} else {
		width := max(bits.Len(uint(l.keys.Len()-1)), 1)
		l.page = appendRuns(append(l.page, byte(width)), l.ids, width)
		l.summarise(distinct, l.keys.Len())
	}
	h := meta.PageHeader{Type: meta.DataPage}
	h.DataPageHeader.Set(meta.DataPageHeader{NumValues: int32(len(l.defs)), Encoding: encoding, DefinitionLevelEncoding: meta.RLE,
		RepetitionLevelEncoding: meta.RLE})
	l.addPage(&h)
	l.chunk.TotalCompressedSize, l.chunk.Statistics.NullCount = int64(len(l.out)), int64(len(l.defs)-v.Len())
}

// index numbers the distinct values of v, and reports whether they are few enough for a dictionary.
// Equal DOUBLEs may differ in their bits, and so have none.
func (l *leafWriter) index(v *batch.Vector) bool {
	const step = 8192
	if l.physical == meta.Boolean || l.physical == meta.Double || v.Len() == 0 {
		return false
	}
	l.keys, l.ids = batch.NewKeys([]batch.Type{v.Type}), l.ids[:0]
	part := []*batch.Vector{batch.NewVector(v.Type)}
	var ids []int32
	for from := 0; from < v.Len(); from += step {
		to := min(from+step, v.Len())
		part[0].Slice(v, from, to)
		l.hashes = batch.Hash(l.hashes, part, to-from)
		ids = l.keys.Insert(ids, part, l.hashes)
		if l.ids = append(l.ids, ids...); l.keys.Len() > min(to*3/4, v.Len()/4) {
			return false
		}
	}
	return true
}

func (l *leafWriter) appendPlain(buf []byte, v *batch.Vector, from, to int) []byte {
	le := binary.LittleEndian
	switch l.physical {
	case meta.Boolean:
		start := len(buf)
		buf = batch.Extend(buf, start+(to-from+7)/8)
		for i, x := range v.Ints[from:to] {
			buf[start+i>>3] |= byte(x) << (i & 7)
		}
	case meta.Int32:
		for _, x := range v.Ints[from:to] {
			buf = le.AppendUint32(buf, uint32(x))
		}
	case meta.Int64:
		for _, x := range v.Ints[from:to] {
			buf = le.AppendUint64(buf, uint64(x))
		}
	case meta.Double:
		for _, x := range v.Floats[from:to] {
			buf = le.AppendUint64(buf, math.Float64bits(x))
		}
	default:
		for i, s := range v.Spans[from:to] {
			buf = append(le.AppendUint32(buf, uint32(s.Len())), v.Text(from+i)...)
		}
	}
	return buf
}

// summarise notes the least and the greatest of the first n values, unless one is NaN or they are long.
func (l *leafWriter) summarise(v *batch.Vector, n int) {
	const longest = 256
	stats := &l.chunk.Statistics
	switch {
	case n == 0:
	case l.physical == meta.Double:
		least, greatest := slices.Min(v.Floats), slices.Max(v.Floats)
		if least == 0 { // the format wants both zeros within the bounds
			least = math.Copysign(0, -1)
		}
		if !math.IsNaN(least) {
			bounds := &batch.Vector{Floats: []float64{least, greatest + 0}}
			stats.MinValue, stats.MaxValue = l.appendPlain(nil, bounds, 0, 1), l.appendPlain(nil, bounds, 1, 2)
		}
	case l.physical != meta.ByteArray:
		bounds := &batch.Vector{Ints: []int64{slices.Min(v.Ints[:n]), slices.Max(v.Ints[:n])}}
		stats.MinValue, stats.MaxValue = l.appendPlain(nil, bounds, 0, 1), l.appendPlain(nil, bounds, 1, 2)
	default:
		least, greatest := v.Text(0), v.Text(0)
		for i := range n {
			if text := v.Text(i); bytes.Compare(text, least) < 0 {
				least = text
			} else if bytes.Compare(text, greatest) > 0 {
				greatest = text
			}
		}
		if len(least) <= longest && len(greatest) <= longest {
			stats.MinValue, stats.MaxValue = append([]byte{}, least...), append([]byte{}, greatest...)
		}
	}
}

func (*leafWriter) appendLevels(buf []byte, levels []int32, most int32) []byte {
	if most == 0 {
		return buf
	}
	start := len(buf)
	buf = appendRuns(append(buf, 0, 0, 0, 0), levels, bits.Len32(uint32(most)))
	binary.LittleEndian.PutUint32(buf[start:], uint32(len(buf)-start-4))
	return buf
}

// appendRuns writes what runs reads. It makes runs of whole blocks only.
func appendRuns(buf []byte, numbers []int32, width int) []byte {
	const block = 256
	for len(numbers) > 0 {
		n := 1
		for n < len(numbers) && numbers[n] == numbers[0] {
			n++
		}
		if n >= block || n == len(numbers) {
			buf = binary.AppendUvarint(buf, uint64(n)<<1)
			buf = binary.LittleEndian.AppendUint32(buf, uint32(numbers[0]))[:len(buf)+(width+7)/8]
		} else {
			n = min(block, len(numbers))
			groups := (n + 7) / 8
			buf = binary.AppendUvarint(buf, uint64(groups)<<1|1)
			start := len(buf)
			buf = batch.Extend(buf, start+groups*width+padding)
			bitpack.Pack(buf[start:], numbers[:n], uint(width))
			buf = buf[:start+groups*width]
		}
		numbers = numbers[n:]
	}
	return buf
}

func (l *leafWriter) addPage(h *meta.PageHeader) {
	l.packed = s2.EncodeSnappy(l.packed[:cap(l.packed)], l.page)
	h.UncompressedPageSize, h.CompressedPageSize, h.CRC = int32(len(l.page)), int32(len(l.packed)), int32(crc32.ChecksumIEEE(l.packed))
	header := marshal(h)
	l.out = append(append(l.out, header...), l.packed...)
	l.chunk.TotalUncompressedSize += int64(len(header) + len(l.page))
}
