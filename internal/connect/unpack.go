package connect

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"io"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/riffledb/riffle/internal/format"
)

func buffered(r io.Reader) *bufio.Reader { return bufio.NewReaderSize(r, 32<<10) }

// unpack returns the records in r as lines of UTF-8, though they may be compressed, in
// another encoding or one JSON document, and whether those lines are the very bytes of r.
func (o *fileOptions) unpack(name string, r io.Reader) (text io.Reader, plain bool, err error) {
	raw := buffered(r)
	in, err := Decompress(raw)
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
