package format

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/bits"
	"time"
	"unicode/utf8"

	"github.com/riffledb/riffle/internal/batch"
)

// AppendJSON appends row i of v as JSON, on one line and in valid UTF-8. What
// JSON has no value for, such as a timestamp or NaN, is a string of its text.
func AppendJSON(buf []byte, v *batch.Vector, i int, zone *time.Location) []byte {
	if v.IsNull(i) || v.Type.Kind == batch.Null {
		return append(buf, "null"...)
	}
	switch v.Type.Kind {
	case batch.Bool, batch.Int, batch.Decimal:
		return AppendText(buf, v, i, zone)
	case batch.Float:
		return appendFloatJSON(buf, v.Floats[i])
	case batch.Text:
		return appendJSONString(buf, v.Text(i))
	case batch.Bytes:
		return appendJSONString(buf, appendBytesText(nil, v.Text(i)))
	case batch.JSON:
		return appendJSONOnOneLine(buf, v.Text(i))
	case batch.Array:
		buf = append(buf, '[')
		for s, j := v.Spans[i], 0; j < s.Len(); j++ {
			if j > 0 {
				buf = append(buf, ',')
			}
			buf = AppendJSON(buf, v.Elem, s.Off()+j, zone)
		}
		return append(buf, ']')
	case batch.Row:
		buf = append(buf, '{')
		for j, f := range v.Fields {
			if j > 0 {
				buf = append(buf, ',')
			}
			buf = append(appendJSONString(buf, []byte(v.Type.Fields[j].Name)), ':')
			buf = AppendJSON(buf, f, i, zone)
		}
		return append(buf, '}')
	}
	return append(AppendText(append(buf, '"'), v, i, zone), '"')
}

func appendFloatJSON(buf []byte, x float64) []byte {
	if math.Abs(x) <= math.MaxFloat64 {
		return appendFloatText(buf, x)
	}
	return append(appendFloatText(append(buf, '"'), x), '"')
}

// plainPrefix returns the number of leading bytes of s that are ASCII from the
// space up, and neither a nor b.
func plainPrefix(s []byte, a, b byte) int {
	n := 0
	for ; n+8 <= len(s); n += 8 {
		// Each subtraction sets the top bit of a byte that it takes below zero. The borrow
		// can mark later bytes too, but never an earlier one.
		w := binary.LittleEndian.Uint64(s[n:])
		marks := w | (w - ' '*eachByte) | ((w ^ uint64(a)*eachByte) - eachByte) | ((w ^ uint64(b)*eachByte) - eachByte)
		if marks &= 0x80 * eachByte; marks != 0 {
			return n + bits.TrailingZeros64(marks)/8
		}
	}
	for n < len(s) && int8(s[n]) >= ' ' && s[n] != a && s[n] != b {
		n++
	}
	return n
}

// verbatimPrefix returns the number of leading bytes of s that are UTF-8 with no
// control character, no quote and no special byte.
func verbatimPrefix(s []byte, special byte) int {
	n := plainPrefix(s, '"', special)
	for n < len(s) {
		if c := s[n]; c >= utf8.RuneSelf {
			_, size := utf8.DecodeRune(s[n:])
			if size == 1 {
				break
			}
			n += size
		} else if c >= ' ' && c != '"' && c != special {
			n += plainPrefix(s[n:], '"', special)
		} else {
			break
		}
	}
	return n
}

// appendJSONString quotes s, with U+FFFD for each byte that is not UTF-8.
func appendJSONString(buf, s []byte) []byte {
	buf = append(buf, '"')
	for {
		n := verbatimPrefix(s, '\\')
		if buf = append(buf, s[:n]...); n == len(s) {
			return append(buf, '"')
		}
		switch c := s[n]; {
		case c >= utf8.RuneSelf:
			buf = utf8.AppendRune(buf, utf8.RuneError)
		case c >= ' ':
			buf = append(buf, '\\', c)
		case c == '\n':
			buf = append(buf, `\n`...)
		case c == '\r':
			buf = append(buf, `\r`...)
		case c == '\t':
			buf = append(buf, `\t`...)
		default:
			buf = append(buf, '\\', 'u', '0', '0', upperHexDigits[c>>4], upperHexDigits[c&15])
		}
		s = s[n+1:]
	}
}

// appendJSONOnOneLine appends valid JSON, in which a line break can only be spacing.
func appendJSONOnOneLine(buf, s []byte) []byte {
	if !utf8.Valid(s) {
		s = bytes.ToValidUTF8(s, []byte(string(utf8.RuneError)))
	}
	if bytes.IndexByte(s, '\n') < 0 && bytes.IndexByte(s, '\r') < 0 {
		return append(buf, s...)
	}
	for _, c := range s {
		if c != '\n' && c != '\r' {
			buf = append(buf, c)
		}
	}
	return buf
}
