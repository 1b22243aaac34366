package pgwire

import (
	"bytes"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/riffledb/riffle/internal/batch"
)

// splitLines finds the fields of text or CSV, which ends with a line's end.
func (c *copyChunk) splitLines() {
	data, at, special, last := c.data, 0, &c.special, len(c.cells)-1
	valid := len(data) // the bytes before the first that is not UTF-8
	if !utf8.Valid(data) {
		for valid = 0; ; {
			r, size := utf8.DecodeRune(data[valid:])
			if r == utf8.RuneError && size <= 1 {
				break
			}
			valid += size
		}
	}
	marks, mark := c.finder.Find(data, c.delimiter, c.quote), 0
	if valid == len(data) && c.isGrid(marks) {
		c.splitGrid(marks)
		return
	}
	for more := c.skip; more && at < len(data); at++ {
		if _, at = c.unquote(at, at); c.fault != nil {
			c.skip = false
			return
		}
		more = data[at] != '\n'
	}
	for ; at < len(data); c.batch.Len++ {
		if data[at] == '\\' && (bytes.HasPrefix(data[at:], []byte("\\.\n")) || bytes.HasPrefix(data[at:], []byte("\\.\r\n"))) {
			if c.last = true; len(bytes.TrimSpace(data[at+2:])) > 0 {
				c.fault = afterEnd()
			}
			return
		}
		for i, v := range c.cells {
			start := at
			for int(marks[mark]) < at || !special[data[marks[mark]]] {
				mark++
			}
			at, mark = int(marks[mark]), mark+1
			end, null := at, false
			if b := data[at]; b == c.delimiter || b == '\n' {
				null = string(data[start:end]) == c.null
			} else {
				null = c.isNull(data[start:])
				if end, at = c.unquote(start, at); c.fault != nil {
					return
				}
			}
			if null {
				c.addNull(v)
			} else {
				v.Spans = append(v.Spans, batch.SpanOf(start, end-start))
			}
			if (data[at] == '\n') != (i == last) {
				if c.fault = c.miscounted("more"); i < last {
					c.fault = c.miscounted(strconv.Itoa(i + 1))
				}
				return
			}
			at++
		}
		if at > valid {
			c.fault = failf(notUTF8, "it is not UTF-8")
			return
		}
	}
}

// isGrid reports whether the marks are those of whole rows of plain fields, and nothing else.
func (c *copyChunk) isGrid(marks []int32) bool {
	width, rows := len(c.cells), bytes.Count(c.data, []byte("\n"))
	if c.skip || width < 2 || len(marks) != rows*width || bytes.Count(c.data, []byte{c.delimiter}) != len(marks)-rows {
		return false
	}
	for at := width - 1; at < len(marks); at += width {
		if c.data[marks[at]] != '\n' {
			return false
		}
	}
	return true
}

// splitGrid goes a column at a time, which is much the faster way.
func (c *copyChunk) splitGrid(marks []int32) {
	width := len(c.cells)
	c.batch.Len = len(marks) / width
	for i, v := range c.cells {
		spans := batch.Sized(v.Spans, c.batch.Len)
		for row := range spans {
			at, start := row*width+i, 0
			if at > 0 {
				start = int(marks[at-1]) + 1
			}
			spans[row] = batch.SpanOf(start, int(marks[at])-start)
		}
		v.Spans = spans
		for row, s := range spans {
			if s.Len() == len(c.null) && string(v.Text(row)) == c.null {
				v.SetNull(row)
			}
		}
	}
}

// isNull reports whether the field at the start of s is the spelling of NULL.
func (c *copyChunk) isNull(s []byte) bool {
	rest, ok := bytes.CutPrefix(s, []byte(c.null))
	return ok && len(rest) > 0 && (rest[0] == c.delimiter || rest[0] == '\n' || bytes.HasPrefix(rest, []byte("\r\n")))
}

// unquote resolves, in place, the quotes or escapes from at on of the field that begins
// at start. It returns where its value ends, and where the byte after the field is,
// or sets the fault.
func (c *copyChunk) unquote(start, at int) (end, next int) {
	data, quoted := c.data, false
	for end = at; at < len(data); at++ {
		b := data[at]
		switch {
		case !quoted && (b == c.delimiter || b == '\n'):
			return end, at
		case !quoted && b == '\r' && data[at+1] == '\n':
			continue
		case !quoted && b == '\r':
			c.fault = failf(badCopy, "a carriage return is neither quoted, escaped nor before a line feed")
			return start, at
		case b != c.quote:
		case !c.csv:
			b, at = unescape(data, at+1)
		case quoted && data[at+1] == c.quote:
			at++
		default:
			quoted = !quoted
			continue
		}
		data[end], end = b, end+1
	}
	c.fault = failf(badCopy, "a quote or an escape is never finished")
	return start, at
}

// unescape reads what follows a backslash of the text format, and says where that ends.
func unescape(data []byte, at int) (b byte, last int) {
	if i := strings.IndexByte("bfnrtv", data[at]); i >= 0 {
		return "\b\f\n\r\t\v"[i], at
	}
	first, digits, base := at, "01234567", 8
	if data[at] == 'x' {
		first, digits, base = at+1, "0123456789abcdefABCDEF", 16
	}
	end := first
	for end < at+3 && strings.IndexByte(digits, data[end]) >= 0 {
		end++
	}
	if x, err := strconv.ParseUint(string(data[first:end]), base, 16); err == nil {
		return byte(x), end - 1
	}
	return data[at], at
}
