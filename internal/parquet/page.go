package parquet

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"math/bits"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zstd"
	"github.com/parquet-go/bitpack"
	"github.com/parquet-go/parquet-go/encoding/bytestreamsplit"
	"github.com/parquet-go/parquet-go/encoding/delta"
	meta "github.com/parquet-go/parquet-go/format"
	"github.com/pierrec/lz4/v4"

	"github.com/riffledb/riffle/internal/batch"
)

const (
	padding = 64 // what the unpacking of bits may read past their end
	// Limits on what a header may make the reader allocate.
	maxPageBytes = 1 << 30
	maxValues    = 1 << 28
)

// pages decodes the pages of one leaf in one row group.
type pages struct {
	values
	entries int
	// The levels of each entry. defs is empty if all are defined and none repeats.
	defs, reps []int32

	dictionary values
	raw        []byte
	indexes    []int32
	zstd       *zstd.Decoder
}

func (p *pages) read(r io.ReaderAt, f *File, group int, leaf *node) error {
	chunk := f.chunk(group, leaf)
	start := chunk.DataPageOffset
	if at := chunk.DictionaryPageOffset; at > 0 && (at < start || start == 0) {
		start = at
	}
	switch size := chunk.TotalCompressedSize; {
	case f.footer.RowGroups[group].Columns[leaf.leaf].CryptoMetadata.Value != nil:
		return errors.New("it is encrypted, which cannot be read")
	case start < 0 || size < 0 || size > f.size-start:
		return damaged("its pages lie outside the file")
	case chunk.NumValues > maxValues:
		return fmt.Errorf("it has over %d values in one row group; write the file with smaller groups", maxValues)
	}
	p.raw = batch.Sized(p.raw, int(chunk.TotalCompressedSize)+padding)[:chunk.TotalCompressedSize]
	if _, err := r.ReadAt(p.raw, start); err != nil {
		return err
	}
	p.values = values{leaf: leaf, ints: p.ints[:0], floats: p.floats[:0], spans: p.spans[:0], data: p.data[:0]}
	p.dictionary = values{ints: p.dictionary.ints[:0], floats: p.dictionary.floats[:0], spans: p.dictionary.spans[:0]}
	p.entries, p.defs, p.reps = 0, p.defs[:0], p.reps[:0]
	for rest := p.raw; int64(p.entries) < chunk.NumValues; {
		var h meta.PageHeader
		n, err := unmarshal(rest, &h)
		if err != nil {
			return err
		}
		body := rest[n:][:h.CompressedPageSize]
		rest = rest[n+len(body):]
		if h.CRC != 0 && crc32.ChecksumIEEE(body) != uint32(h.CRC) {
			return damaged("a page fails its checksum")
		}
		if err := p.page(&h, body, chunk); err != nil {
			return err
		}
	}
	return nil
}

func (p *pages) page(h *meta.PageHeader, body []byte, chunk *meta.ColumnMetaData) error {
	leaf, v1, v2 := p.leaf, &h.DataPageHeader.V, &h.DataPageHeaderV2.V
	if leaf.element.Type.V < meta.ByteArray {
		p.data = p.data[:0]
	}
	n, encoding, size, codec := int(v1.NumValues), v1.Encoding, int(h.UncompressedPageSize), chunk.Codec
	var reps, defs []byte
	if h.Type == meta.DataPageV2 {
		reps, defs = body[:v2.RepetitionLevelsByteLength], body[v2.RepetitionLevelsByteLength:][:v2.DefinitionLevelsByteLength]
		n, encoding, size, body = int(v2.NumValues), v2.Encoding, size-len(reps)-len(defs), body[len(reps)+len(defs):]
		if v2.IsCompressed.Valid && !v2.IsCompressed.V {
			codec = meta.Uncompressed
		}
	}
	if n < 0 || int64(p.entries+n) > chunk.NumValues || size > maxPageBytes {
		return damaged("a page is larger than its column")
	}
	at := len(p.data)
	p.data = batch.Reserve(p.data, size+padding)[:at+size]
	if err := p.decompress(p.data[at:], body, codec); err != nil {
		return err
	}
	prefixed := func(there bool, encoding meta.Encoding) []byte {
		if !there {
			return nil
		} else if encoding != meta.RLE {
			panic("its levels are " + encoding.String() + ", an obsolete encoding that cannot be read")
		}
		levels := p.data[at+4:][:binary.LittleEndian.Uint32(p.data[at:])]
		at += 4 + len(levels)
		return levels
	}
	switch h.Type {
	case meta.DictionaryPage:
		if p.count() > 0 {
			return damaged("a dictionary follows values")
		}
		p.plain(at, int(h.DictionaryPageHeader.V.NumValues))
		d := &p.dictionary
		d.ints, d.floats, d.spans, p.ints, p.floats, p.spans = append(d.ints, p.ints...), append(d.floats, p.floats...),
			append(d.spans, p.spans...), p.ints[:0], p.floats[:0], p.spans[:0]
		return nil
	case meta.DataPage:
		reps = prefixed(leaf.repeated > 0, v1.RepetitionLevelEncoding)
		defs = prefixed(leaf.defined > 0, v1.DefinitionLevelEncoding)
	case meta.IndexPage:
		return nil
	}
	if n = p.levels(reps, defs, n); n == 0 {
		return nil
	}
	before := p.count()
	if err := p.decode(encoding, at, n); err != nil {
		return err
	} else if p.count() != before+n {
		return damaged("a page has not as many values as it says")
	}
	return nil
}

// levels adds n entries, and returns how many of them have values.
func (p *pages) levels(reps, defs []byte, n int) (present int) {
	leaf, before := p.leaf, p.entries
	p.entries += n
	if leaf.repeated > 0 {
		p.reps = appendHybrid(p.reps, reps, n, bits.Len32(uint32(leaf.repeated)))
	} else if run, k := binary.Uvarint(defs); len(p.defs) == 0 &&
		(leaf.defined == 0 || n == 0 || run == uint64(n)<<1 && int32(defs[k]) == leaf.defined) {
		return n
	}
	for len(p.defs) < before {
		p.defs = append(p.defs, leaf.defined)
	}
	p.defs = appendHybrid(p.defs, defs, n, bits.Len32(uint32(leaf.defined)))
	for _, d := range p.defs[before:] {
		present += oneIf(d == leaf.defined)
	}
	return present
}

// appendHybrid appends n numbers that are stored as runs and packed bits.
func appendHybrid(dst []int32, src []byte, n, width int) []int32 {
	if width > 32 {
		panic("numbers are wider than 32 bits")
	}
	dst, out := grown(dst, n)
	for len(out) > 0 {
		header, k := binary.Uvarint(src)
		if k <= 0 {
			panic("a page is shorter than its values")
		}
		if src = src[k:]; header&1 == 0 {
			var word [4]byte
			src = src[copy(word[:], src[:(width+7)/8]):]
			run, x := out[:min(header>>1, uint64(len(out)))], int32(binary.LittleEndian.Uint32(word[:]))
			for i := range run {
				run[i] = x
			}
			out = out[len(run):]
			continue
		}
		run := out[:min(header>>1<<3, uint64(len(out)))]
		size := (len(run)*width + 7) / 8
		bitpack.Unpack(run, src[:size+bitpack.PaddingInt32], uint(width))
		src, out = src[size:], out[len(run):]
	}
	return dst
}

func lookUp[T any](dst, dictionary []T, indexes []int32) []T {
	if len(dictionary) == 0 {
		return dst
	}
	dst, out := grown(dst, len(indexes))
	for i, index := range indexes {
		out[i] = dictionary[index]
	}
	return dst
}

// decode adds the n values at data[at:].
func (p *pages) decode(encoding meta.Encoding, at, n int) (err error) {
	e, page := p.leaf.element, p.data[at:]
	var plain []byte
	var offsets []uint32
	p.indexes = p.indexes[:0]
	switch physical := e.Type.V; {
	case encoding == meta.Plain:
		p.plain(at, n)
	case encoding == meta.PlainDictionary, encoding == meta.RLEDictionary: //nolint:staticcheck // older files have it
		indexes, d := appendHybrid(p.indexes, page[1:], n, int(page[0])), &p.dictionary
		p.ints, p.floats, p.spans = lookUp(p.ints, d.ints, indexes), lookUp(p.floats, d.floats, indexes), lookUp(p.spans, d.spans, indexes)
		p.indexes = indexes[:0]
	case encoding == meta.RLE && physical == meta.Boolean:
		p.indexes = appendHybrid(p.indexes, page[4:], n, 1)
	case encoding == meta.DeltaBinaryPacked && (physical == meta.Int32 || physical == meta.Int64):
		var ints []int64
		ints, err = new(delta.BinaryPackedEncoding).DecodeInt64(batch.Reserve(p.ints, n)[len(p.ints):], page)
		for i := 0; i < len(ints) && physical == meta.Int32; i++ {
			ints[i] = int64(int32(ints[i])) // the differences may wrap round
		}
		p.ints = append(p.ints, ints...)
	case encoding == meta.DeltaLengthByteArray && physical == meta.ByteArray:
		plain, offsets, err = new(delta.LengthByteArrayEncoding).DecodeByteArray(nil, page, nil)
	case encoding == meta.DeltaByteArray && physical >= meta.ByteArray:
		plain, offsets, err = new(delta.ByteArrayEncoding).DecodeByteArray(nil, page, nil)
	case encoding == meta.ByteStreamSplit && len(page)%n == 0:
		if plain, err = new(bytestreamsplit.Encoding).DecodeFixedLenByteArray(nil, page, len(page)/n); err == nil {
			copy(page, plain)
			p.plain(at, n)
		}
	default:
		return fmt.Errorf("%s values in the encoding %s cannot be read", physical, encoding)
	}
	if err != nil {
		return damaged(err)
	}
	for _, x := range p.indexes {
		p.ints = append(p.ints, int64(x))
	}
	if len(offsets) > 0 {
		p.data = append(p.data[:at], plain...)
		for i, end := range offsets[1:] {
			p.spans = append(p.spans, batch.SpanOf(at+int(offsets[i]), len(plain[offsets[i]:end])))
		}
		p.check(plain, p.spans[len(p.spans)-len(offsets)+1:])
	}
	return nil
}

// decompress fills dst.
func (p *pages) decompress(dst, src []byte, codec meta.CompressionCodec) (err error) {
	n := 0
	switch {
	case len(dst) == 0:
	case codec == meta.Uncompressed:
		n = copy(dst, src)
	case codec == meta.Snappy:
		if n, err = s2.DecodedLen(src); err == nil && n == len(dst) {
			_, err = s2.Decode(dst, src)
		}
	case codec == meta.Zstd:
		if p.zstd == nil {
			p.zstd, _ = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecodeAllCapLimit(true)) // only options can fail
		}
		var out []byte
		out, err = p.zstd.DecodeAll(src, dst[:0])
		n = len(out)
	case codec == meta.Gzip:
		var z *gzip.Reader
		if z, err = gzip.NewReader(bytes.NewReader(src)); err == nil {
			n, err = io.ReadFull(z, dst)
		}
	case codec == meta.Brotli:
		n, err = io.ReadFull(brotli.NewReader(bytes.NewReader(src)), dst)
	case codec == meta.Lz4Raw:
		n, err = lz4.UncompressBlock(src, dst)
	default:
		return fmt.Errorf("it is compressed with %s, which cannot be read; write the file with Snappy or Zstandard", codec)
	}
	if err != nil {
		return damaged(err)
	} else if n != len(dst) {
		return damaged("a page is not of the size that it says")
	}
	return nil
}
