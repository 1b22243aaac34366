package format

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"path/filepath"

	"github.com/go-faster/jx"
)

// IsDocument reports whether an input is JSON that is not one object a line: an array of
// objects, or objects over several lines. It waits for no more bytes than it needs.
func (r *Reading) IsDocument(name string, in *bufio.Reader) bool {
	extension := filepath.Ext(name)
	if r.Format != "" || r.Delimiter != 0 || extension == ".csv" || extension == ".tsv" {
		return r.Format == JSON
	}
	at := 0
	next := func(spaces string) byte {
		for ; ; at++ {
			if head, _ := in.Peek(at + 1); len(head) <= at {
				return 0
			} else if bytes.IndexByte([]byte(spaces), head[at]) < 0 {
				at++
				return head[at-1]
			}
		}
	}
	switch next("\ufeff \t\r\n") {
	case '[':
		c := next(" \t\r\n")
		return c == '{' || c == ']' && (extension == ".json" || len(r.Columns) > 0) && next(" \t\r\n") == 0
	case '{':
		start := at - 1
		if next(" \t\r") == '\n' {
			return next(" \t\r\n") != '{'
		}
		head, _ := in.Peek(in.Buffered())
		object, err := jx.DecodeBytes(head[start:]).Raw()
		return err == nil && bytes.IndexByte(object, '\n') >= 0
	}
	return false
}

// ObjectLines returns the values in a JSON document, or the elements of those that are arrays,
// one a line and without needless spaces. Each stays on the line where it starts, unless it shares that with another.
func ObjectLines(r io.Reader) io.Reader { return &objectLines{r: r, in: make([]byte, 32<<10)} }

type objectLines struct {
	r       io.Reader
	in, out []byte
	given   int // of out
	err     error

	line, owed       int // the newlines that were read, and those of them not yet given
	depth            int // within the present value
	inArray, inValue bool
	inString, escape bool
	bare, spaced     bool // the last byte given is part of a number or a word; space has followed it
}

func (o *objectLines) Read(p []byte) (int, error) {
	for o.given == len(o.out) {
		if o.err != nil {
			return 0, o.err
		}
		var n int
		n, o.err = o.r.Read(o.in)
		o.out, o.given = o.out[:0], 0
		if !o.split(o.in[:n]) {
			o.err = fmt.Errorf("line %d: a JSON string is not closed on its line", o.line+1)
		} else if errors.Is(o.err, io.EOF) && (o.inArray || o.depth > 0) {
			o.err = errors.New("the JSON is cut short")
		}
	}
	n := copy(p, o.out[o.given:])
	o.given += n
	return n, nil
}

func (o *objectLines) split(text []byte) (ok bool) {
	for len(text) > 0 {
		if o.inString && !o.escape {
			n := plainPrefix(text, '"', '\\')
			o.out, text = append(o.out, text[:n]...), text[n:]
		} else if !o.inString && o.depth > 0 && (!o.bare || !o.spaced) {
			if n := compactPrefix(text); n > 0 {
				o.out, o.bare, o.spaced, text = append(o.out, text[:n]...), isBare(text[n-1]), false, text[n:]
			}
		}
		if len(text) == 0 {
			break
		}
		c := text[0]
		switch text = text[1:]; {
		case c == '\n' && o.inString:
			return false
		case o.inString:
			o.out, o.inString, o.escape = append(o.out, c), o.escape || c != '"', !o.escape && c == '\\'
		case o.depth == 0 && o.between(c):
		case c == '\n' || c == ' ' || c == '\t' || c == '\r':
			lines := oneIf(c == '\n')
			o.line, o.owed, o.spaced, text = o.line+lines, o.owed+lines, true, bytes.TrimLeft(text, " ")
		default:
			bare := isBare(c)
			if bare && o.bare && o.spaced { // 1 2 must not become 12
				o.out = append(o.out, ' ')
			}
			o.bare, o.spaced = bare, false
			o.out, o.inString = append(o.out, c), c == '"'
			if c|0x20 == '{' {
				o.depth++
			} else if c|0x20 == '}' && o.depth > 0 {
				if o.depth--; o.depth == 0 {
					o.endValue()
				}
			}
		}
	}
	return true
}

func isBare(c byte) bool { return c != '"' && c != ',' && c != ':' && c|0x20 != '{' && c|0x20 != '}' }

// compactPrefix returns the number of leading bytes that are whole plain strings, or neither spaces nor brackets.
func compactPrefix(text []byte) (n int) {
	for ; n < len(text); n++ {
		if c := text[n]; c == '"' {
			end := n + 1 + plainPrefix(text[n+1:], '"', '\\')
			if end == len(text) || text[end] != '"' {
				break
			}
			n = end
		} else if c <= ' ' || c|0x20 == '{' || c|0x20 == '}' {
			break
		}
	}
	return n
}

// between takes a byte outside all brackets but the array's, and reports whether it is part of no value.
func (o *objectLines) between(c byte) bool {
	switch {
	case c == '\n':
		o.line, o.owed = o.line+1, o.owed+1
	case c == '[' && !o.inArray, c == ']' && o.inArray:
		o.inArray = !o.inArray
	case c == ' ', c == '\t', c == '\r', c == ',':
	case o.line == 0 && o.owed == 0 && !o.inValue && bytes.IndexByte([]byte("\ufeff"), c) >= 0:
	default:
		for ; !o.inValue && o.owed > 0; o.owed-- {
			o.out = append(o.out, '\n')
		}
		o.inValue = true
		return false
	}
	o.endValue()
	return true
}

func (o *objectLines) endValue() {
	if o.inValue {
		o.out, o.owed, o.inValue, o.bare = append(o.out, '\n'), o.owed-1, false, false
	}
}
