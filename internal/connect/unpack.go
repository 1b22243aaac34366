package connect

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// unpack returns the UTF-8 text in r, which may be compressed or in another
// encoding, and whether that text is the very bytes of r.
func unpack(r io.Reader, enc encoding.Encoding) (text io.Reader, plain bool, err error) {
	raw := bufio.NewReaderSize(r, 32<<10)
	in := raw
	switch {
	case startsWith(raw, "\x1f\x8b"):
		z, err := gzip.NewReader(raw)
		if err != nil {
			return nil, false, damaged("gzip", err)
		}
		in = bufio.NewReader(inflater{z, "gzip"})
	case startsWith(raw, "\x28\xb5\x2f\xfd"), startsWith(raw, "\x50\x2a\x4d\x18"): // a frame, or one to skip
		z, err := zstd.NewReader(raw, zstd.WithDecoderConcurrency(1)) // starts no goroutine, so needs no Close
		if err != nil {
			return nil, false, damaged("zstd", err)
		}
		in = bufio.NewReader(inflater{z, "zstd"})
	}
	if enc == nil && !startsWith(in, "\xff\xfe") && !startsWith(in, "\xfe\xff") {
		return in, in == raw, nil
	}
	if enc == nil {
		enc = encoding.Nop
	}
	return transform.NewReader(in, unicode.BOMOverride(enc.NewDecoder())), false, nil
}

// startsWith waits for no more bytes than it needs.
func startsWith(r *bufio.Reader, magic string) bool {
	for n := 1; n <= len(magic); n++ {
		if head, _ := r.Peek(n); string(head) != magic[:n] {
			return false
		}
	}
	return true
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
