package pgwire

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"math"
	"time"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/engine"
	"github.com/riffledb/riffle/internal/format"
)

// encoder turns batches into a message for each row. It spells a column at a time,
// and then joins the cells.
type encoder struct {
	zone    *time.Location
	formats formats
	copying *copyFormat // nil for the rows of a query
	own     []batch.Vector
	cells   []*batch.Vector
}

func newEncoder(r engine.Result, f formats, copying *copyFormat) *encoder {
	n := len(r.Fields)
	return &encoder{zone: r.Zone, formats: f, copying: copying, own: make([]batch.Vector, n), cells: make([]*batch.Vector, n)}
}

func (e *encoder) append(buf []byte, b *batch.Batch) []byte {
	for i, v := range b.Cols {
		e.cells[i] = e.spell(&e.own[i], v, b.Len, e.formats.binary(i))
	}
	kind := byte('D')
	if e.copying != nil {
		kind = 'd'
	}
	lines := e.copying != nil && !e.copying.binary
	for row := range b.Len {
		start := len(buf) + 1
		if buf = append(buf, kind, 0, 0, 0, 0); lines {
			buf = e.copying.appendLine(buf, e.cells, row)
		} else {
			buf = appendTuple(buf, e.cells, row)
		}
		binary.BigEndian.PutUint32(buf[start:], uint32(len(buf)-start))
	}
	return buf
}

func appendTuple(buf []byte, cells []*batch.Vector, row int) []byte {
	buf = binary.BigEndian.AppendUint16(buf, uint16(len(cells)))
	for _, v := range cells {
		if v.IsNull(row) {
			buf = binary.BigEndian.AppendUint32(buf, math.MaxUint32)
		} else {
			cell := v.Text(row)
			buf = append(binary.BigEndian.AppendUint32(buf, uint32(len(cell))), cell...)
		}
	}
	return buf
}

// spell returns the bytes of each of n rows of v, which are v itself or are put in dst.
func (e *encoder) spell(dst, v *batch.Vector, n int, inBinary bool) *batch.Vector {
	kind := v.Type.Kind
	if kind == batch.Text || kind == batch.JSON || kind == batch.Bytes && inBinary {
		return v
	}
	data, spans := dst.Data[:0], batch.Sized(dst.Spans, n)
	for i := range spans {
		start := len(data)
		switch {
		case v.IsNull(i):
		case kind == batch.Timestamp && i > 0 && v.Ints[i] == v.Ints[i-1] && !v.IsNull(i-1): // as a window's end is
			spans[i] = spans[i-1]
			continue
		case !inBinary:
			data = appendText(data, v, i, e.zone)
		case kind == batch.Int:
			data = binary.BigEndian.AppendUint64(data, uint64(v.Ints[i]))
		default:
			data = appendBinary(data, v, i, e.zone)
		}
		spans[i] = batch.SpanOf(start, len(data)-start)
	}
	dst.Data, dst.Spans, dst.Nulls = data, spans, v.Nulls
	return dst
}

// appendText appends a value that is not NULL as PostgreSQL writes it.
func appendText(buf []byte, v *batch.Vector, i int, zone *time.Location) []byte {
	switch v.Type.Kind {
	case batch.Bool:
		return append(buf, "ft"[v.Ints[i]&1])
	case batch.Bytes:
		return hex.AppendEncode(append(buf, `\x`...), v.Text(i))
	case batch.Array:
		if !asJSON(v.Type) {
			return appendArrayText(buf, v, i, zone)
		}
	case batch.Float:
		switch x := v.Floats[i]; {
		case math.IsNaN(x):
			return append(buf, "NaN"...)
		case math.IsInf(x, 1):
			return append(buf, "Infinity"...)
		case math.IsInf(x, -1):
			return append(buf, "-Infinity"...)
		}
	}
	start := len(buf)
	buf = format.AppendText(buf, v, i, zone)
	switch text := buf[start:]; v.Type.Kind {
	case batch.Float:
		return bytes.TrimSuffix(buf, []byte(".0"))
	case batch.Timestamp:
		if text[bytes.IndexByte(text, 'T')] = ' '; text[len(text)-1] == 'Z' {
			return append(buf[:len(buf)-1], "+00"...)
		}
		return bytes.TrimSuffix(buf, []byte(":00"))
	case batch.Interval:
		if at := bytes.Index(text, []byte("month")); at >= 0 {
			return append(buf[:start+at+len("mon")], text[at+len("month"):]...)
		}
	}
	return buf
}

func appendArrayText(buf []byte, v *batch.Vector, i int, zone *time.Location) []byte {
	buf = append(buf, '{')
	for j := v.Spans[i].Off(); j < v.Spans[i].End(); j++ {
		if j > v.Spans[i].Off() {
			buf = append(buf, ',')
		}
		if v.Elem.IsNull(j) {
			buf = append(buf, "NULL"...)
			continue
		}
		start := len(buf)
		buf = appendText(buf, v.Elem, j, zone)
		text := buf[start:]
		if len(text) > 0 && !bytes.ContainsAny(text, `{},"\`+arraySpace) && !bytes.EqualFold(text, []byte("null")) {
			continue
		}
		buf = append(buf, '"') // the quoted form is built after the plain, and moved over it
		for _, c := range text {
			if c == '"' || c == '\\' {
				buf = append(buf, '\\')
			}
			buf = append(buf, c)
		}
		buf = append(append(buf[:start], buf[start+len(text):]...), '"')
	}
	return append(buf, '}')
}

// appendBinary appends a value that is not NULL in the binary format of its type.
func appendBinary(buf []byte, v *batch.Vector, i int, zone *time.Location) []byte {
	order := binary.BigEndian
	switch v.Type.Kind {
	case batch.Bool:
		return append(buf, byte(v.Ints[i]))
	case batch.Int, batch.Time:
		return order.AppendUint64(buf, uint64(v.Ints[i]))
	case batch.Float:
		return order.AppendUint64(buf, math.Float64bits(v.Floats[i]))
	case batch.Timestamp:
		return order.AppendUint64(buf, uint64(v.Ints[i]-epochMicros))
	case batch.Date:
		return order.AppendUint32(buf, uint32(v.Ints[i]-epochDays))
	case batch.Decimal:
		return appendNumeric(buf, v.Ints[i], int(v.Type.Scale))
	case batch.Interval:
		p := v.Period(i)
		return order.AppendUint32(order.AppendUint32(order.AppendUint64(buf, uint64(p.Micros)), uint32(p.Days)), uint32(p.Months))
	case batch.Bytes:
		return append(buf, v.Text(i)...)
	case batch.Inet:
		s := v.Text(i)
		family, address := byte(2), s[1:len(s)-1]
		if s[0] == 6 {
			family = 3
		}
		return append(append(buf, family, s[len(s)-1], 0, byte(len(address))), address...)
	case batch.Array:
		if !asJSON(v.Type) {
			return appendArrayBinary(buf, v, i, zone)
		}
	}
	return format.AppendText(buf, v, i, zone)
}

// appendNumeric writes x/10^scale as digits of base 10,000 that are aligned on the point.
func appendNumeric(buf []byte, x int64, scale int) []byte {
	size, sign := uint64(x), 0
	if x < 0 {
		size, sign = -size, 0x4000
	}
	var digits [7]int
	first, last, weight := len(digits), len(digits), -(scale+3)/4-1
	if odd := scale % 4; odd > 0 && size > 0 {
		unit := uint64(batch.Pow10(odd))
		first, weight = first-1, weight+1
		digits[first], size = int(size%unit*(10_000/unit)), size/unit
	}
	for ; size > 0; size /= 10_000 {
		first, weight = first-1, weight+1
		digits[first] = int(size % 10_000)
	}
	for last > first && digits[last-1] == 0 {
		last--
	}
	if x == 0 {
		weight = 0
	}
	for _, word := range [...]int{last - first, weight, sign, scale} {
		buf = binary.BigEndian.AppendUint16(buf, uint16(word))
	}
	for _, digit := range digits[first:last] {
		buf = binary.BigEndian.AppendUint16(buf, uint16(digit))
	}
	return buf
}

func appendArrayBinary(buf []byte, v *batch.Vector, i int, zone *time.Location) []byte {
	order, span, header := binary.BigEndian, v.Spans[i], len(buf)
	buf = order.AppendUint32(append(buf, 0, 0, 0, 0, 0, 0, 0, 0), oidOf(v.Elem.Type))
	if span.Len() > 0 { // one dimension, which starts at 1
		buf[header+3] = 1
		buf = order.AppendUint32(order.AppendUint32(buf, uint32(span.Len())), 1)
	}
	for j := span.Off(); j < span.End(); j++ {
		if buf = order.AppendUint32(buf, math.MaxUint32); v.Elem.IsNull(j) {
			buf[header+7] = 1
			continue
		}
		start := len(buf)
		buf = appendBinary(buf, v.Elem, j, zone)
		order.PutUint32(buf[start-4:], uint32(len(buf)-start))
	}
	return buf
}
