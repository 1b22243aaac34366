package pgwire

import (
	"bytes"
	"encoding/hex"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/engine"
	"github.com/riffledb/riffle/internal/expr"
	"github.com/riffledb/riffle/internal/format"
)

// decodeArg reads the value of a parameter; data is nil for NULL.
func decodeArg(data []byte, oid uint32, inBinary bool, zone *time.Location) (engine.Arg, error) {
	t := typeOf(oid)
	switch {
	case data == nil:
		return engine.Arg{Type: t}, nil
	case t.Kind == batch.Null && inBinary && !isOpen(oid):
		return engine.Arg{}, failf(notSupported, "its type, number %d, is not supported in binary", oid)
	case t.Kind == batch.Null:
		t = batch.Text.Type()
	case t.Kind == batch.Decimal:
		return decodeNumber(data, inBinary)
	}
	if !inBinary && !utf8.Valid(data) {
		return engine.Arg{}, failf(notUTF8, "it is not UTF-8")
	}
	cell := batch.VectorOf(batch.Text.Type(), string(data))
	decimals := t.Kind == batch.Array && t.Elem.Kind == batch.Decimal
	for scale := batch.MaxDigits; scale >= 0; scale-- { // decimals take the greatest scale that fits them all
		if decimals {
			t = batch.ArrayOf(batch.DecimalOf(scale))
		}
		v := batch.NewVector(t)
		if inBinary && decodeBinary(v, cell, oid, zone) < 0 || !inBinary && decodeText(v, cell, zone) < 0 {
			if decimals {
				dropZeros(v)
			}
			return engine.Arg{Type: v.Type, Value: v.Value(0)}, nil
		} else if !decimals {
			break
		}
	}
	return engine.Arg{}, misread(data, t, inBinary)
}

// dropZeros gives arrays of decimals the least scale that holds them.
func dropZeros(v *batch.Vector) {
	scale := int(v.Type.Elem.Scale)
	for ; scale > 0 && !slices.ContainsFunc(v.Elem.Ints, func(x int64) bool { return x%10 != 0 }); scale-- {
		for i := range v.Elem.Ints {
			v.Elem.Ints[i] /= 10
		}
	}
	v.Type = batch.ArrayOf(batch.DecimalOf(scale))
}

func misread(data []byte, t batch.Type, inBinary bool) *failure {
	if inBinary {
		return failf(invalidBinary, "these %d bytes are not a %s in binary", len(data), t)
	}
	return failf(invalidText, "cannot read %.60q as %s", data, t)
}

// decodeNumber reads a numeric as a DECIMAL with the digits that it has, if it has few enough.
func decodeNumber(data []byte, inBinary bool) (engine.Arg, error) {
	text, ok := data, true
	if inBinary {
		text, ok = appendNumericText(nil, data)
	}
	e, err := expr.Number(string(text))
	if !ok || err != nil {
		return engine.Arg{}, misread(data, batch.DecimalOf(0), inBinary)
	}
	if x, whole := e.Value.(int64); whole && e.Type.Kind == batch.Int && math.Abs(float64(x)) < 1e18 {
		return engine.Arg{Type: batch.DecimalOf(0), Value: x}, nil
	}
	return engine.Arg{Type: e.Type, Value: e.Value}, nil
}

// blank makes v a vector of empty values, NULL where cells is.
func blank(v, cells *batch.Vector) {
	v.Reset(0)
	v.Grow(cells.Len())
	v.Nulls = append(v.Nulls, cells.Nulls...)
}

// respell sets each row of dst, which is laid out in Data, to what spell appends for
// its cell. It returns the first row that spell refuses, or -1.
func respell(dst, cells *batch.Vector, spell func(buf, cell []byte) ([]byte, bool)) int {
	blank(dst, cells)
	for i := range cells.Spans {
		if cells.IsNull(i) {
			continue
		}
		data, ok := spell(dst.Data, cells.Text(i))
		if !ok {
			return i
		}
		dst.Spans[i], dst.Data = batch.SpanOf(len(dst.Data), len(data)-len(dst.Data)), data
	}
	return -1
}

// decodeText fills dst from cells of text as PostgreSQL writes it, and returns the
// first row that does not convert, or -1. dst may become a view of cells.
func decodeText(dst, cells *batch.Vector, zone *time.Location) (bad int) {
	switch dst.Type.Kind {
	case batch.Bytes:
		return respell(dst, cells, appendBytea)
	case batch.Array:
		if bad := format.ParseColumn(dst, cells, format.Parsing{Zone: zone}); bad < 0 { // they are JSON, as riffle writes them
			return bad
		}
		return decodeArrays(dst, cells, splitArrayText, func(elems *batch.Vector) int { return decodeText(dst.Elem, elems, zone) })
	}
	return format.ParseColumn(dst, cells, format.Parsing{Zone: zone})
}

// appendBytea reads \x and hexadecimal digits, or bytes among which are \\ and \ooo.
func appendBytea(buf, s []byte) ([]byte, bool) {
	if digits, ok := bytes.CutPrefix(s, []byte(`\x`)); ok {
		buf, err := hex.AppendDecode(buf, digits)
		return buf, err == nil
	}
	for {
		before, after, found := bytes.Cut(s, []byte{'\\'})
		if buf = append(buf, before...); !found {
			return buf, true
		} else if len(after) > 0 && after[0] == '\\' {
			buf, s = append(buf, '\\'), after[1:]
			continue
		}
		c, err := strconv.ParseUint(string(after[:min(3, len(after))]), 8, 8)
		if err != nil || len(after) < 3 {
			return nil, false
		}
		buf, s = append(buf, byte(c)), after[3:]
	}
}

// decodeArrays fills dst by splitting each cell into the cells of its elements, and decoding those.
func decodeArrays(dst, cells *batch.Vector, split func(elems *batch.Vector, cell []byte) bool, decode func(elems *batch.Vector) int) int {
	blank(dst, cells)
	elems := batch.NewVector(batch.Text.Type())
	for i := range cells.Spans {
		first := elems.Len()
		if !cells.IsNull(i) && !split(elems, cells.Text(i)) {
			return i
		}
		dst.Spans[i] = batch.SpanOf(first, elems.Len()-first)
	}
	if bad := decode(elems); bad >= 0 {
		return slices.IndexFunc(dst.Spans, func(s batch.Span) bool { return s.End() > bad })
	}
	return -1
}

// addCell adds a row to cells that holds the end of their Data from start, or NULL.
func addCell(cells *batch.Vector, start int, null bool) {
	n := cells.Len()
	cells.Grow(n + 1)
	if cells.Spans[n] = batch.SpanOf(start, len(cells.Data)-start); null {
		cells.SetNull(n)
	}
}

// arraySpace is what PostgreSQL drops around an element that is not quoted.
const arraySpace = " \t\r\n\v\f"

// splitArrayText reads {a,"b c",NULL}. An element that is an array is left as it is written.
func splitArrayText(elems *batch.Vector, s []byte) bool {
	if s = bytes.Trim(s, arraySpace); len(s) < 2 || s[0] != '{' || s[len(s)-1] != '}' {
		return false
	} else if len(bytes.Trim(s[1:len(s)-1], arraySpace)) == 0 {
		return true
	}
	start, kept := len(elems.Data), len(elems.Data) // the element so far, without and with its trailing spaces
	depth, quoted, literal := 0, false, false
	for i := 1; i < len(s); i++ {
		c := s[i]
		switch {
		case c == '\\' && i+1 < len(s):
			if i++; depth > 0 {
				elems.Data = append(elems.Data, c)
			}
			elems.Data, literal = append(elems.Data, s[i]), true
		case c == '"':
			if quoted, literal = !quoted, true; depth > 0 {
				elems.Data = append(elems.Data, c)
			}
		case !quoted && depth == 0 && (c == ',' || c == '}'):
			if elems.Data = elems.Data[:kept]; kept == start && !literal {
				return false
			}
			if addCell(elems, start, !literal && bytes.EqualFold(elems.Data[start:], []byte("null"))); c == '}' {
				return i == len(s)-1
			}
			start, literal = kept, false
		case !quoted && strings.IndexByte(arraySpace, c) >= 0:
			if len(elems.Data) > start {
				elems.Data = append(elems.Data, c)
			}
			continue
		default:
			if elems.Data = append(elems.Data, c); !quoted && c == '{' {
				depth++
			} else if !quoted && c == '}' {
				depth--
			}
		}
		kept = len(elems.Data)
	}
	return false
}
