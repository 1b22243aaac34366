package pgwire

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"math"
	"slices"
	"strconv"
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

// splitArrayText reads {a,"b c",NULL}. An element that is an array is left as it is written.
func splitArrayText(elems *batch.Vector, s []byte) bool {
	if s = bytes.TrimSpace(s); len(s) < 2 || s[0] != '{' || s[len(s)-1] != '}' {
		return false
	} else if len(bytes.TrimSpace(s[1:len(s)-1])) == 0 {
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
		case !quoted && c <= ' ':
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

// decodeBinary is decodeText for the binary format. oid is the type that the client
// says it has sent, or 0; a number may be narrower than dst's.
func decodeBinary(dst, cells *batch.Vector, oid uint32, zone *time.Location) (bad int) {
	viaText := func(spell func(buf, cell []byte) ([]byte, bool)) int {
		text := batch.NewVector(batch.Text.Type())
		if bad := respell(text, cells, spell); bad >= 0 {
			return bad
		}
		return format.ParseColumn(dst, text, format.Parsing{Zone: zone})
	}
	switch kind := dst.Type.Kind; {
	case oid == uuidOID:
		return viaText(appendUUID)
	case kind == batch.Decimal:
		return viaText(appendNumericText)
	case kind == batch.JSON || asJSON(dst.Type):
		return viaText(func(buf, s []byte) ([]byte, bool) { // jsonb starts with its version
			return append(buf, bytes.TrimPrefix(s, []byte{1})...), utf8.Valid(s)
		})
	case kind == batch.Inet:
		return respell(dst, cells, appendInet)
	case kind == batch.Array:
		var elem uint32
		split := func(elems *batch.Vector, s []byte) bool { return splitArrayBinary(elems, s, dst.Elem.Type.Kind, &elem) }
		return decodeArrays(dst, cells, split, func(elems *batch.Vector) int { return decodeBinary(dst.Elem, elems, elem, zone) })
	case kind == batch.Text || kind == batch.Bytes:
		blank(dst, cells)
		copy(dst.Spans, cells.Spans)
		dst.ShareData(cells.Data)
		for i := range dst.Spans {
			if kind == batch.Text && !utf8.Valid(dst.Text(i)) {
				return i
			}
		}
		return -1
	}
	if bad = decodeFixed(dst, cells); bad < 0 && oid == wallClockOID {
		for i, wall := range dst.Ints {
			t := time.UnixMicro(wall).UTC()
			dst.Ints[i] = time.Date(t.Year(), t.Month(), t.Day(), t.Hour(), t.Minute(), t.Second(), t.Nanosecond(), zone).UnixMicro()
		}
	}
	return bad
}

// The days from 1970 to the years 1 and 10000, between which times can be written.
const firstDay, lastDay = -719_162, 2_932_897

// decodeFixed is decodeBinary for the types of fixed size.
func decodeFixed(dst, cells *batch.Vector) int {
	blank(dst, cells)
	order, kind := binary.BigEndian, dst.Type.Kind
	for i, span := range cells.Spans {
		s, x := cells.Data[span.Off():span.End()], int64(0)
		switch len(s) {
		case 8, 16:
			x = int64(order.Uint64(s))
		case 4:
			x = int64(int32(order.Uint32(s)))
		case 2:
			x = int64(int16(order.Uint16(s)))
		}
		switch n := len(s); {
		case kind == batch.Int && (n == 8 || n == 4 || n == 2), kind == batch.Time && n == 8 && 0 <= x && x <= batch.Day:
			dst.Ints[i] = x
		case kind == batch.Float && n == 8:
			dst.Floats[i] = math.Float64frombits(uint64(x))
		case kind == batch.Timestamp && n == 8 && firstDay*batch.Day-epochMicros <= x && x < lastDay*batch.Day-epochMicros:
			dst.Ints[i] = x + epochMicros
		case kind == batch.Date && n == 4 && firstDay <= x+epochDays && x+epochDays < lastDay:
			dst.Ints[i] = x + epochDays
		case kind == batch.Bool && n == 1:
			dst.Ints[i] = int64(min(s[0], 1))
		case kind == batch.Float && n == 4:
			dst.Floats[i] = float64(math.Float32frombits(uint32(x)))
		case kind == batch.Interval && n == 16:
			p := batch.Period{Micros: x, Days: int64(int32(order.Uint32(s[8:]))), Months: int64(int32(order.Uint32(s[12:])))}
			if (30*math.Abs(float64(p.Months))+math.Abs(float64(p.Days)))*float64(batch.Day)+math.Abs(float64(x)) > 9e18 {
				return i
			}
			dst.SetPeriod(i, p)
		case !cells.IsNull(i):
			return i
		}
	}
	return -1
}

func appendUUID(buf, s []byte) ([]byte, bool) {
	if len(s) != 16 {
		return nil, false
	}
	return fmt.Appendf(buf, "%x-%x-%x-%x-%x", s[:4], s[4:6], s[6:8], s[8:10], s[10:]), true
}

func appendInet(buf, s []byte) ([]byte, bool) {
	size := len(s) - 4
	if size != 4 && size != 16 || int(s[3]) != size || int(s[1]) > 8*size {
		return nil, false
	}
	return append(append(append(buf, byte(min(size, 6))), s[4:]...), s[1]), true
}

// appendNumericText turns a numeric from its binary format into decimal digits.
func appendNumericText(buf, s []byte) ([]byte, bool) {
	word := func(i int) int { return int(int16(binary.BigEndian.Uint16(s[2*i:]))) }
	const widest = 100 // digits of base 10,000 on either side of the point
	if len(s) < 8 || len(s) != 8+2*word(0) || word(1) > widest || word(3) < 0 || word(3) > 4*widest {
		return nil, false
	}
	count, weight, scale := word(0), word(1), word(3)
	switch word(2) {
	case 0:
	case 0x4000:
		buf = append(buf, '-')
	case -0x4000:
		return append(buf, "nan"...), true
	default:
		return nil, false
	}
	end := 0
	for place := max(weight, 0); place >= -(scale+3)/4; place-- {
		digit := 0
		if i := weight - place; 0 <= i && i < count {
			digit = word(4 + i)
		}
		if digit < 0 || digit > 9999 {
			return nil, false
		}
		buf = append(buf, '0'+byte(digit/1000), '0'+byte(digit/100%10), '0'+byte(digit/10%10), '0'+byte(digit%10))
		if place == 0 && scale > 0 {
			buf = append(buf, '.')
		}
		if place == 0 {
			end = len(buf) + scale
		}
	}
	return buf[:end], true
}

// splitArrayBinary reads an array of at most one dimension whose elements are of a
// kind, and sets elem to their type's number.
func splitArrayBinary(elems *batch.Vector, s []byte, kind batch.Kind, elem *uint32) bool {
	order := binary.BigEndian
	if len(s) < 12 {
		return false
	} else if order.Uint32(s) == 0 {
		return len(s) == 12
	}
	if *elem = order.Uint32(s[8:]); order.Uint32(s) != 1 || len(s) < 20 || typeOf(*elem).Kind != kind {
		return false
	}
	count, s := order.Uint32(s[12:]), s[20:]
	for range count {
		if len(s) < 4 {
			return false
		}
		n, start := int(int32(order.Uint32(s))), len(elems.Data)
		if n < -1 || n > len(s)-4 {
			return false
		}
		elems.Data, s = append(elems.Data, s[4:4+max(n, 0)]...), s[4+max(n, 0):]
		addCell(elems, start, n < 0)
	}
	return len(s) == 0
}
