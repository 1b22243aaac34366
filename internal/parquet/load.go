package parquet

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"

	"github.com/klauspost/compress/zstd"
	meta "github.com/parquet-go/parquet-go/format"

	"github.com/riffledb/riffle/internal/batch"
)

const (
	padding = 64 // what the unpacking of bits, and the parsers of text, may read past their end
	// Limits on what a header may make the reader allocate.
	maxPageBytes = 1 << 30
	maxValues    = 1 << 28
	likelyRatio  = 32 // of compression; a greater one is believed if both the page and the footer say so

	shortPage = "a page is shorter than its values"
)

// Loader makes the columns of row groups ready to be cut: it decompresses their pages, and
// decodes their levels and dictionaries. It keeps buffers, so each goroutine needs its own.
type Loader struct {
	r     io.ReaderAt
	end   int64  // of the chunk
	raw   []byte // the bytes of the file from rawAt on
	rawAt int64
	zstd  *zstd.Decoder
}

// Load puts c at the first row of a column of a group. The cursor goes on reading r.
func (l *Loader) Load(c *Cursor, r io.ReaderAt, f *File, group, column int) (err error) {
	c.column, c.zone, c.err = f.columns[column], f.zone, nil
	defer c.column.blame(&err)
	defer rescue(&err)
	leaves := c.column.leaves()
	c.chunks = batch.Sized(c.chunks, len(leaves))
	for i, leaf := range leaves {
		if f.footer.RowGroups[group].Columns[leaf.leaf].CryptoMetadata.Value != nil {
			return errors.New("it is encrypted, which cannot be read")
		}
		k := &c.chunks[i]
		if k.reset(leaf); f.Rows(group) == 0 {
			continue
		} else if err := l.chunk(k, r, f.size, f.chunk(group, leaf)); err != nil {
			return err
		} else if k.rows() != f.Rows(group) {
			return damaged("it has not as many rows as its row group")
		}
	}
	return nil
}

func (l *Loader) chunk(k *chunk, r io.ReaderAt, fileSize int64, m *meta.ColumnMetaData) error {
	at := m.DataPageOffset
	if first := m.DictionaryPageOffset; first > 0 && (first < at || at == 0) {
		at = first
	}
	switch size := m.TotalCompressedSize; {
	case at < 0 || size < 0 || size > fileSize-at:
		return damaged("its pages lie outside the file")
	case m.NumValues > maxValues:
		return fmt.Errorf("it has over %d values in one row group; write the file with smaller groups", maxValues)
	case m.Codec != meta.Uncompressed && m.TotalUncompressedSize <= likelyRatio*size:
		room := int(max(m.TotalUncompressedSize, 0))
		k.held = batch.Reserve(k.held, room+room/16+padding)
	}
	l.r, l.end, l.raw = r, at+m.TotalCompressedSize, l.raw[:0]
	for int64(k.entries) < m.NumValues {
		h, size, err := l.header(at)
		if err != nil {
			return err
		}
		body := at + int64(size)
		if at = body + int64(h.CompressedPageSize); at < body || at > l.end {
			return damaged("a page is larger than its column")
		} else if err := l.page(k, h, body, m); err != nil {
			return err
		}
	}
	return nil
}

// peek returns n bytes of the chunk, or as many as it has, which are valid until the next call.
func (l *Loader) peek(at int64, n int) []byte {
	const readAhead = 4 << 10
	if n = min(n, int(l.end-at)); at < l.rawAt || at+int64(n) > l.rawAt+int64(len(l.raw)) {
		size := min(n+readAhead, int(l.end-at))
		l.raw, l.rawAt = batch.Sized(l.raw, size+padding)[:size], at
		mustRead(l.r, l.raw, at)
	}
	return l.raw[at-l.rawAt:][:n]
}

// header returns that of a page, and its size, which only decoding it tells.
func (l *Loader) header(at int64) (h *meta.PageHeader, size int, err error) {
	for n := 256; ; n *= 16 {
		h = new(meta.PageHeader)
		if size, err = unmarshal(l.peek(at, n), h); err == nil || int64(n) >= l.end-at {
			return h, size, err
		}
	}
}

// page adds to a chunk the page whose body is at some offset of the file.
func (l *Loader) page(k *chunk, h *meta.PageHeader, at int64, m *meta.ColumnMetaData) error {
	v1, v2, stored := &h.DataPageHeader.V, &h.DataPageHeaderV2.V, int(h.CompressedPageSize)
	if h.CRC != 0 && crc32.ChecksumIEEE(l.peek(at, stored)) != uint32(h.CRC) {
		return damaged("a page fails its checksum")
	}
	// Pages that need no decompressing are left in the file, and read a piece at a time.
	p := &page{r: l.r, at: at, end: at + int64(stored)}
	next := func(n int) []byte {
		if n < 0 || int64(n) > p.end-p.at {
			panic(shortPage)
		}
		if p.at += int64(n); p.held != nil {
			return p.held[p.at-int64(n) : p.at]
		}
		return l.peek(p.at-int64(n), n)
	}
	n, encoding, size, codec := int(v1.NumValues), v1.Encoding, int(h.UncompressedPageSize), m.Codec
	if h.Type == meta.DataPageV2 {
		n, encoding = int(v2.NumValues), v2.Encoding
	}
	if n < 0 || int64(k.entries+n) > m.NumValues || int64(size) > min(max(m.TotalUncompressedSize, likelyRatio*int64(stored)), maxPageBytes) {
		return damaged("a page is larger than its column")
	}
	if h.Type == meta.DataPageV2 {
		k.addReps(next(int(v2.RepetitionLevelsByteLength)), n)
		p.left = k.addDefs(next(int(v2.DefinitionLevelsByteLength)), n)
		if size -= int(p.at - at); v2.IsCompressed.Valid && !v2.IsCompressed.V {
			codec = meta.Uncompressed
		}
	}
	if codec != meta.Uncompressed {
		held := k.hold(size)
		if err := l.decompress(held, next(int(p.end-p.at)), codec); err != nil {
			return err
		}
		p = plainPage(held, p.left)
	}
	prefixed := func(there bool, encoding meta.Encoding) []byte {
		if !there {
			return nil
		} else if encoding != meta.RLE {
			panic("its levels are " + encoding.String() + ", an obsolete encoding that cannot be read")
		}
		return next(int(binary.LittleEndian.Uint32(next(4))))
	}
	switch h.Type {
	case meta.DictionaryPage:
		if k.entries > 0 {
			return damaged("a dictionary follows values")
		}
		p.left = int(h.DictionaryPageHeader.V.NumValues)
		return k.addDictionary(p)
	case meta.DataPage:
		k.addReps(prefixed(k.leaf.repeated > 0, v1.RepetitionLevelEncoding), n)
		p.left = k.addDefs(prefixed(k.leaf.defined > 0, v1.DefinitionLevelEncoding), n)
	}
	if p.left == 0 {
		return nil
	}
	return k.addPage(p, encoding)
}
