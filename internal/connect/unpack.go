package connect

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/riffledb/riffle/internal/format"
)

// decompress returns what raw holds, or raw itself if it is not compressed.
func decompress(raw *bufio.Reader) (*bufio.Reader, error) {
	switch {
	case startsWith(raw, "\x1f\x8b"):
		z, err := gzip.NewReader(raw)
		if err != nil {
			return nil, damaged("gzip", err)
		}
		return bufio.NewReader(inflater{z, "gzip"}), nil
	case startsWith(raw, "\x28\xb5\x2f\xfd"), startsWith(raw, "\x50\x2a\x4d\x18"): // a frame, or one to skip
		z, err := zstd.NewReader(raw, zstd.WithDecoderConcurrency(1)) // starts no goroutine, so needs no Close
		if err != nil {
			return nil, damaged("zstd", err)
		}
		return bufio.NewReader(inflater{z, "zstd"}), nil
	}
	return raw, nil
}

func buffered(r io.Reader) *bufio.Reader { return bufio.NewReaderSize(r, 32<<10) }

// unpack returns the records in r as lines of UTF-8, though they may be compressed, in
// another encoding or one JSON document, and whether those lines are the very bytes of r.
func (o *fileOptions) unpack(name string, r io.Reader) (text io.Reader, plain bool, err error) {
	raw := buffered(r)
	in, err := decompress(raw)
	if err != nil {
		return nil, false, err
	}
	if enc := o.encoding; enc != nil || startsWith(in, "\xff\xfe") || startsWith(in, "\xfe\xff") {
		in = bufio.NewReader(transform.NewReader(in, unicode.BOMOverride(cmp.Or(enc, encoding.Nop).NewDecoder())))
	}
	if _, err := in.Peek(1); err != nil && !errors.Is(err, io.EOF) {
		return nil, false, err
	}
	if o.IsDocument(innerName(name), in) {
		return format.ObjectLines(in), false, nil
	}
	if endsLinesWithCR(in) {
		return carriageReturns{in}, false, nil
	}
	return in, in == raw, nil
}

// exacting is an encoding in which bytes that do not decode become bytes that are not UTF-8,
// so that their record is bad. The library would put U+FFFD for them in silence.
type exacting struct{ encoding.Encoding }

func (e exacting) NewDecoder() *encoding.Decoder {
	return &encoding.Decoder{Transformer: unreplacing{e.Encoding.NewDecoder()}}
}

type unreplacing struct{ transform.Transformer }

func (t unreplacing) Transform(dst, src []byte, atEOF bool) (written, read int, err error) {
	written, read, err = t.Transformer.Transform(dst, src, atEOF)
	for rest := dst[:written]; ; {
		at := bytes.Index(rest, []byte("\ufffd"))
		if at < 0 {
			return written, read, err
		}
		rest = rest[at+copy(rest[at:], "\xff\xff\xff"):]
	}
}

// endsLinesWithCR reports whether the first bytes to come have a line that ends
// with a carriage return, and no line feed, as some spreadsheets save on a Mac.
func endsLinesWithCR(r *bufio.Reader) bool {
	head, _ := r.Peek(r.Buffered())
	at := bytes.IndexByte(head, '\r')
	return at >= 0 && at < len(head)-1 && bytes.IndexByte(head, '\n') < 0
}

// carriageReturns reads each carriage return as a line feed.
type carriageReturns struct{ r io.Reader }

func (c carriageReturns) Read(p []byte) (int, error) {
	n, err := c.r.Read(p)
	for i, b := range p[:n] {
		if b == '\r' {
			p[i] = '\n'
		}
	}
	return n, err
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
