package parquet

import (
	"bytes"
	"fmt"
	"io"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zstd"
	meta "github.com/parquet-go/parquet-go/format"
	"github.com/pierrec/lz4/v4"
)

// decompress fills dst.
func (l *Loader) decompress(dst, src []byte, codec meta.CompressionCodec) (err error) {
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
		if l.zstd == nil {
			l.zstd, _ = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecodeAllCapLimit(true)) // only options can fail
		}
		var out []byte
		out, err = l.zstd.DecodeAll(src, dst[:0])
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
