package batch

import (
	"encoding/binary"
	"errors"
	"math"
)

// Encoder builds the byte form of values and summaries. Whoever stores or ships
// the bytes adds a version and a checksum.
type Encoder struct {
	Buf   []byte
	sizes []int32 // scratch
}

// Int writes an integer; small ones take few bytes.
func (e *Encoder) Int(x int64) { e.Buf = binary.AppendVarint(e.Buf, x) }

// Uint64 writes eight bytes.
func (e *Encoder) Uint64(x uint64) { e.Buf = binary.LittleEndian.AppendUint64(e.Buf, x) }

// Float writes a number exactly.
func (e *Encoder) Float(x float64) { e.Uint64(math.Float64bits(x)) }

// Count writes the number of things that follow, each of a byte at least.
func (e *Encoder) Count(n int) { e.Int(int64(n)) }

// Bytes writes a byte string.
func (e *Encoder) Bytes(b []byte) {
	e.Count(len(b))
	e.Buf = append(e.Buf, b...)
}

// Value writes row i of v.
func (e *Encoder) Value(v *Vector, i int) {
	if v.IsNull(i) {
		e.Int(0)
		return
	}
	e.Int(1)
	switch v.Type.Kind.Layout() {
	case InInts:
		e.Int(v.Ints[i])
	case InFloats:
		e.Float(v.Floats[i])
	case InData:
		e.Bytes(v.Text(i))
	case InElem:
		s := v.Spans[i]
		e.Count(s.Len())
		for j := s.Off(); j < s.End(); j++ {
			e.Value(v.Elem, j)
		}
	}
	for _, f := range v.Fields {
		e.Value(f, i)
	}
}

// ErrCorrupt is the error of a Decoder whose bytes no Encoder wrote.
var ErrCorrupt = errors.New("the bytes are cut short or corrupt")

// Decoder reads what an Encoder wrote. After a failure Err is set and every
// read gives zero, so a caller checks once, at the end.
type Decoder struct {
	Buf []byte
	Err error
}

// Fail marks the bytes as corrupt.
func (d *Decoder) Fail() { d.Buf, d.Err = nil, ErrCorrupt }

// Int reads an integer.
func (d *Decoder) Int() int64 {
	x, n := binary.Varint(d.Buf)
	if n <= 0 {
		d.Fail()
		return 0
	}
	d.Buf = d.Buf[n:]
	return x
}

// Uint64 reads eight bytes.
func (d *Decoder) Uint64() uint64 {
	if len(d.Buf) < 8 {
		d.Fail()
		return 0
	}
	x := binary.LittleEndian.Uint64(d.Buf)
	d.Buf = d.Buf[8:]
	return x
}

// Float reads a number.
func (d *Decoder) Float() float64 { return math.Float64frombits(d.Uint64()) }

// Count reads a count, which is never more than the bytes that are left.
func (d *Decoder) Count() int {
	n := d.Int()
	if n < 0 || n > int64(len(d.Buf)) {
		d.Fail()
		return 0
	}
	return int(n)
}

// Bytes reads a byte string, without copying it.
func (d *Decoder) Bytes() []byte {
	n := d.Count()
	b := d.Buf[:n:n]
	d.Buf = d.Buf[n:]
	return b
}

// Value reads one value and appends it to v.
func (d *Decoder) Value(v *Vector) {
	n := v.Len()
	v.Grow(n + 1)
	d.value(v, n)
}

func (d *Decoder) value(v *Vector, i int) {
	if d.Int() == 0 {
		v.SetNull(i)
		return
	}
	switch v.Type.Kind.Layout() {
	case InInts:
		v.Ints[i] = d.Int()
	case InFloats:
		v.Floats[i] = d.Float()
	case InData:
		v.SetText(i, d.Bytes())
	case InElem:
		v.own()
		n := d.Count()
		v.Spans[i] = SpanOf(v.Elem.Len(), n)
		for range n {
			d.Value(v.Elem)
		}
	}
	for _, f := range v.Fields {
		d.value(f, i)
	}
}
