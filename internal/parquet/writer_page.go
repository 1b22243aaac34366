package parquet

import (
	"encoding/binary"
	"hash/crc32"
	"math/bits"

	"github.com/klauspost/compress/s2"
	"github.com/parquet-go/bitpack"
	"github.com/parquet-go/bitpack/unsafecast"
	meta "github.com/parquet-go/parquet-go/format"

	"github.com/riffledb/riffle/internal/batch"
)

// pageBytes of PLAIN values end a page, which is then compressed while it is in cache.
const pageBytes = 64 << 10

// scratch is what one goroutine uses again for each leaf.
type scratch struct {
	page, packed []byte
	hashes       []uint64
	ids          []int32
}

func (l *leafWriter) addDictionaryPage(distinct *batch.Vector, s *scratch) {
	h := meta.PageHeader{Type: meta.DictionaryPage}
	h.DictionaryPageHeader.Set(meta.DictionaryPageHeader{NumValues: int32(distinct.Len())})
	s.page = appendPlain(s.page[:0], distinct, l.physical)
	l.addPage(&h, s)
	l.chunk.DataPageOffset, l.chunk.Encoding = int64(len(l.out)), append(l.chunk.Encoding, meta.RLEDictionary)
}

func (l *leafWriter) endPage(encoding meta.Encoding, s *scratch) {
	h := meta.PageHeader{Type: meta.DataPage}
	h.DataPageHeader.Set(meta.DataPageHeader{NumValues: int32(l.entries()), Encoding: encoding, DefinitionLevelEncoding: meta.RLE,
		RepetitionLevelEncoding: meta.RLE})
	s.page = packLevels(packLevels(s.page[:0], 0, l.reps, l.most.repeated), l.solid, l.defs, l.most.defined)
	if l.physical == meta.Boolean {
		s.page = packBooleans(s.page, l.values)
	} else {
		s.page = append(s.page, l.values...)
	}
	l.addPage(&h, s)
	l.solid, l.defs, l.reps, l.ids, l.values = 0, l.defs[:0], l.reps[:0], l.ids[:0], l.values[:0]
}

// addPage compresses the page that s has.
func (l *leafWriter) addPage(h *meta.PageHeader, s *scratch) {
	s.packed = s2.EncodeSnappy(batch.Sized(s.packed, s2.MaxEncodedLen(len(s.page))), s.page)
	h.UncompressedPageSize, h.CompressedPageSize, h.CRC = int32(len(s.page)), int32(len(s.packed)), int32(crc32.ChecksumIEEE(s.packed))
	header := marshal(h)
	l.out = append(append(batch.Reserve(l.out, len(header)+len(s.packed)), header...), s.packed...)
	l.chunk.TotalUncompressedSize += int64(len(header) + len(s.page))
}

// appendPlain appends values in PLAIN encoding, but a byte for each boolean.
func appendPlain(buf []byte, v *batch.Vector, physical meta.Type) []byte {
	switch le := binary.LittleEndian; physical {
	case meta.Boolean:
		for _, x := range v.Ints {
			buf = append(buf, byte(x))
		}
	case meta.Int32:
		for _, x := range v.Ints {
			buf = le.AppendUint32(buf, uint32(x))
		}
	case meta.Int64:
		buf = append(buf, unsafecast.Slice[byte](v.Ints)...)
	case meta.Double:
		buf = append(buf, unsafecast.Slice[byte](v.Floats)...)
	default:
		buf = batch.Reserve(buf, 4*len(v.Spans)+textBytes(v))
		for _, s := range v.Spans {
			buf = append(le.AppendUint32(buf, uint32(s.Len())), v.Data[s.Off():s.End()]...)
		}
	}
	return buf
}

func packBooleans(buf, booleans []byte) []byte {
	start := len(buf)
	buf = batch.Extend(buf, start+(len(booleans)+7)/8)
	for i, x := range booleans {
		buf[start+i>>3] |= x << (i & 7)
	}
	return buf
}

// packLevels appends, after their length, as many of the greatest level as solid, and then the others.
func packLevels(buf []byte, solid int, levels []int32, most int32) []byte {
	if most == 0 {
		return buf
	}
	start := len(buf)
	if buf = append(buf, 0, 0, 0, 0); solid > 0 {
		buf = append(binary.AppendUvarint(buf, uint64(solid)<<1), byte(most))
	}
	buf = appendRuns(buf, levels, bits.Len32(uint32(most)))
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
