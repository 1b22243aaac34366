package connect

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
)

// Packing returns gzip, zstd or "", by the first bytes to come.
func Packing(r *bufio.Reader) string {
	switch {
	case startsWith(r, "\x1f\x8b"):
		return "gzip"
	case startsWith(r, "\x28\xb5\x2f\xfd"), startsWith(r, "\x50\x2a\x4d\x18"): // a frame, or one to skip
		return "zstd"
	}
	return ""
}

// Decompress returns what raw holds, or raw itself if it is not compressed.
func Decompress(raw *bufio.Reader, limits ...zstd.DOption) (_ *bufio.Reader, err error) {
	z := inflater{kind: Packing(raw)}
	switch z.kind {
	case "":
		return raw, nil
	case "gzip":
		z.r, err = gzip.NewReader(raw)
	case "zstd":
		z.r, err = zstd.NewReader(raw, append(limits, zstd.WithDecoderConcurrency(1))...) // starts no goroutine, so needs no Close
	}
	if err != nil {
		return nil, damaged(z.kind, err)
	}
	return bufio.NewReader(z), nil
}

// inflater words the errors of a decompressor.
type inflater struct {
	r    io.Reader
	kind string
}

func (z inflater) Read(p []byte) (int, error) {
	n, err := z.r.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = damaged(z.kind, err)
	}
	return n, err
}

func damaged(kind string, err error) error {
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return fmt.Errorf("the %s data is cut short", kind)
	}
	return fmt.Errorf("the %s data is damaged: %w", kind, err)
}

// innerName returns a file's name without its suffix for compression.
func innerName(name string) string {
	for _, suffix := range []string{".gz", ".zst", ".zstd"} {
		name = strings.TrimSuffix(strings.ToLower(name), suffix)
	}
	return name
}
