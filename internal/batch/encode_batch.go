package batch

import (
	"encoding/binary"
	"slices"
)

// Batch writes rows column by column. Whole numbers, and the lengths of texts and
// arrays, take the fewest of 0, 1, 2, 4 or 8 bytes that span their column's range.
// Each column starts with its size, so that a reader can pass over it.
func (e *Encoder) Batch(b *Batch) {
	e.Int(int64(b.Len))
	if e.flag(len(b.Diff) > 0) {
		pack(e, b.Diff)
	}
	for _, v := range b.Cols {
		at := len(e.Buf)
		e.Uint64(0)
		e.column(v)
		binary.LittleEndian.PutUint64(e.Buf[at:], uint64(len(e.Buf)-at-8))
	}
}

func (e *Encoder) flag(set bool) bool {
	if e.Buf = append(e.Buf, 0); set {
		e.Buf[len(e.Buf)-1] = 1
	}
	return set
}

// room adds n bytes for the caller to fill.
func (e *Encoder) room(n int) []byte {
	at := len(e.Buf)
	e.Buf = slices.Grow(e.Buf, n)[:at+n]
	return e.Buf[at:]
}

func (e *Encoder) column(v *Vector) {
	if e.flag(slices.Contains(v.Nulls, true)) {
		bits := e.room((v.Len() + 7) / 8)
		clear(bits)
		for i, null := range v.Nulls {
			if null {
				bits[i/8] |= 1 << (i % 8)
			}
		}
	}
	switch v.Type.Kind.Layout() {
	case InInts:
		pack(e, v.Ints)
	case InFloats:
		e.Buf = append(e.Buf, memoryOf(v.Floats)...)
	case InData:
		joinTexts(e.room(e.lengths(v)), v)
	case InElem:
		rows := make([]int32, 0, e.lengths(v))
		for i, s := range v.Spans {
			for at := s.Off(); at < s.End() && !v.IsNull(i); at++ {
				rows = append(rows, int32(at))
			}
		}
		elems := NewVector(v.Elem.Type)
		elems.Gather(v.Elem, rows)
		e.column(elems)
	}
	for _, f := range v.Fields {
		e.column(f)
	}
}

// joinTexts fills out with the texts of v that are not NULL.
func joinTexts(out []byte, v *Vector) {
	const short = 16 // bytes, which are moved without a call
	data, nulls, at := v.Data, v.Nulls, 0
	if len(nulls) == 0 && len(out) > 0 && adjoin(v.Spans) {
		copy(out, data[v.Spans[0].Off():])
		return
	}
	for i, s := range v.Spans {
		switch off, n := s.Off(), s.Len(); {
		case i < len(nulls) && nulls[i]:
		case n <= short && off+short <= len(data) && at+short <= len(out):
			*(*[short]byte)(out[at:]) = [short]byte(data[off:])
			at += n
		default:
			at += copy(out[at:], data[off:off+n])
		}
	}
}

// adjoin reports whether each of some spans starts where the one before ends.
func adjoin(spans []Span) bool {
	end := spans[0].Off()
	for _, s := range spans {
		if s.Off() != end {
			return false
		}
		end += s.Len()
	}
	return true
}

// lengths writes the length of each span, and returns their sum.
func (e *Encoder) lengths(v *Vector) (total int) {
	e.sizes = Sized(e.sizes, len(v.Spans))
	sizes, nulls := e.sizes, v.Nulls
	for i, s := range v.Spans {
		n := s.Len()
		if i < len(nulls) && nulls[i] {
			n = 0
		}
		sizes[i], total = int32(n), total+n
	}
	pack(e, sizes)
	return total
}

func pack[T int32 | int64](e *Encoder, xs []T) {
	least, most := extent(xs)
	width := 0
	for span := uint64(most - least); width < 8 && span>>(8*width) != 0; {
		width = max(1, 2*width)
	}
	e.Int(int64(least))
	e.Int(int64(width))
	switch out := e.room(width * len(xs)); width {
	case 1:
		shift(out, xs, -least)
	case 2:
		shift(numbersIn[uint16](out), xs, -least)
	case 4:
		shift(numbersIn[uint32](out), xs, -least)
	case 8:
		shift(numbersIn[uint64](out), xs, -least)
	}
}

func extent[T int32 | int64](xs []T) (least, most T) {
	if len(xs) > 0 {
		least, most = xs[0], xs[0]
	}
	for ; len(xs) >= 4; xs = xs[4:] { // by fours, so that each comparison need not wait for the last
		least = min(min(min(xs[0], xs[1]), min(xs[2], xs[3])), least)
		most = max(max(max(xs[0], xs[1]), max(xs[2], xs[3])), most)
	}
	for _, x := range xs {
		least, most = min(least, x), max(most, x)
	}
	return least, most
}

type whole interface {
	uint8 | uint16 | uint32 | ~uint64 | int32 | int64
}

// shift sets dst to src plus a number, in the arithmetic of dst's type.
func shift[To, From, By whole](dst []To, src []From, by By) {
	dst = dst[:len(src)]
	for i, x := range src {
		dst[i] = To(x) + To(by)
	}
}

// maxRows is more than any batch has. Equal numbers take no bytes, so the bytes
// themselves do not bound it.
const maxRows = 1 << 26

// Sparse returns a batch for Decoder.Batch that takes only some of the fields.
func Sparse(fields []Field, wanted []int) *Batch {
	b := &Batch{Cols: make([]*Vector, len(fields))}
	for _, i := range wanted {
		if i < len(fields) {
			b.Cols[i] = NewVector(fields[i].Type)
		}
	}
	return b
}

// Batch reads what Encoder.Batch wrote into b, which has a vector for each column
// that is wanted and nil for the others. Texts are views of the decoder's bytes.
func (d *Decoder) Batch(b *Batch) {
	n := d.Int()
	if n < 0 || n > maxRows {
		d.Fail()
		n = 0
	}
	if b.Len, b.Diff = int(n), b.Diff[:0]; d.flag() {
		b.Diff = Sized(b.Diff, b.Len)
		unpack(d, b.Diff)
	}
	for _, v := range b.Cols {
		part := Decoder{Buf: d.take(d.Uint64())}
		if v == nil {
			continue
		}
		if v.Reset(b.Len); d.Err == nil {
			part.column(v)
		}
		if part.Err != nil || len(part.Buf) > 0 {
			d.Fail()
		}
	}
}

func (d *Decoder) flag() bool { return slices.Equal(d.take(1), []byte{1}) }

// take returns the next n bytes, or none if there are fewer.
func (d *Decoder) take(n uint64) []byte {
	if n > uint64(len(d.Buf)) {
		d.Fail()
		return nil
	}
	taken := d.Buf[:n:n]
	d.Buf = d.Buf[n:]
	return taken
}

// column fills a vector that has its length already.
func (d *Decoder) column(v *Vector) {
	if n := v.Len(); d.flag() {
		if bits := d.take(uint64(n+7) / 8); d.Err == nil {
			v.Nulls = Sized(v.Nulls, n)
			for i := range v.Nulls {
				v.Nulls[i] = bits[i/8]>>(i%8)&1 != 0
			}
		}
	}
	switch v.Type.Kind.Layout() {
	case InInts:
		unpack(d, v.Ints)
	case InFloats:
		copy(memoryOf(v.Floats), d.take(8*uint64(len(v.Floats))))
	case InData:
		v.ShareData(d.take(d.spans(v.Spans)))
	case InElem:
		if n := d.spans(v.Spans); n > maxRows {
			d.Fail()
		} else {
			v.Elem.Reset(int(n))
			d.column(v.Elem)
		}
	}
	for _, f := range v.Fields {
		d.column(f)
	}
}

// spans reads lengths, lays them end to end, and returns their sum.
func (d *Decoder) spans(spans []Span) uint64 {
	unpack(d, spans)
	var at, all Span
	for i, n := range spans {
		spans[i], at, all = at<<28|n, at+n, all|n
	}
	if all > MaxSpan {
		d.Fail()
		return 0
	}
	return uint64(at)
}

func unpack[T int64 | Span](d *Decoder, xs []T) {
	least, width := T(d.Int()), d.Int()
	if !slices.Contains([]int64{0, 1, 2, 4, 8}, width) {
		d.Fail()
	}
	in := d.take(uint64(width) * uint64(len(xs)))
	if d.Err != nil {
		least, width = 0, 0
	}
	switch width {
	case 0:
		for i := range xs {
			xs[i] = least
		}
	case 1:
		shift(xs, in, least)
	case 2:
		shift(xs, numbersIn[uint16](in), least)
	case 4:
		shift(xs, numbersIn[uint32](in), least)
	case 8:
		shift(xs, numbersIn[uint64](in), least)
	}
}
