package pgwire

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"time"
	"unicode/utf8"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/format"
)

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
