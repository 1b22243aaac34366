package parquet

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"time"

	meta "github.com/parquet-go/parquet-go/format"
	"github.com/segmentio/asm/ascii"
	"github.com/segmentio/asm/utf8"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/format"
)

// values are those of a leaf that are not NULL, as their physical type has them.
type values struct {
	leaf   *node
	ints   []int64
	floats []float64
	spans  []batch.Span
	// data holds the page being decoded and, for a leaf of bytes, all before it.
	data []byte

	notUTF8   bool
	unchecked bool // the texts may be cut within a character
}

func (v *values) count() int { return len(v.ints) + len(v.floats) + len(v.spans) }

// grown returns s with n more elements, and those.
func grown[T any](s []T, n int) (all, added []T) {
	all = batch.Reserve(s, n)[:len(s)+n]
	return all, all[len(s):]
}

// plain adds the n values in PLAIN encoding at data[at:].
func (v *values) plain(at, n int) {
	physical, page, le := v.leaf.element.Type.V, v.data[at:len(v.data):len(v.data)], binary.LittleEndian
	if n > 8*len(page) {
		panic("a page is shorter than its values")
	}
	var ints []int64
	var floats []float64
	var spans []batch.Span
	switch {
	case physical <= meta.Int96:
		v.ints, ints = grown(v.ints, n)
	case physical <= meta.Double:
		v.floats, floats = grown(v.floats, n)
	default:
		v.spans, spans = grown(v.spans, n)
	}
	switch physical {
	case meta.Boolean:
		for i := range ints {
			ints[i] = int64(page[i>>3] >> (i & 7) & 1)
		}
	case meta.Int32:
		for i := range ints {
			ints[i] = int64(int32(le.Uint32(page[4*i : 4*i+4])))
		}
	case meta.Int64:
		for i := range ints {
			ints[i] = int64(le.Uint64(page[8*i : 8*i+8]))
		}
	case meta.Int96:
		const julianEpoch = 2440588
		for i := range ints {
			ints[i] = int64(le.Uint64(page[12*i:]))/1000 + (int64(int32(le.Uint32(page[12*i+8:])))-julianEpoch)*batch.Day
		}
	case meta.Float:
		for i := range floats {
			floats[i] = float64(math.Float32frombits(le.Uint32(page[4*i : 4*i+4])))
		}
	case meta.Double:
		for i := range floats {
			floats[i] = math.Float64frombits(le.Uint64(page[8*i : 8*i+8]))
		}
	case meta.ByteArray:
		p := 0
		for i := range spans {
			size := int(le.Uint32(page[p : p+4]))
			if p += 4 + size; p > len(page) || size > batch.MaxSpan {
				panic("a value is longer than its page")
			}
			spans[i] = batch.SpanOf(at+p-size, size)
		}
		v.check(page, spans)
	default:
		size := int(v.leaf.element.TypeLength.V)
		page = page[:size*n]
		for i := range spans {
			spans[i] = batch.SpanOf(at+i*size, size)
		}
		v.check(page, spans)
	}
}

// check notes whether some texts, all within page, are UTF-8.
func (v *values) check(page []byte, spans []batch.Span) {
	if v.leaf.stored != batch.Text || v.leaf.meaning != ordinary || ascii.Valid(page) {
		return
	}
	// In a page that is UTF-8 as a whole, lengths and all, so is a text that cuts no character.
	whole := utf8.Valid(page)
	cuts := func(at int) bool { return at < len(v.data) && v.data[at]&0xc0 == 0x80 }
	for _, s := range spans {
		if !whole || cuts(s.Off()) || cuts(s.End()) {
			v.notUTF8 = v.notUTF8 || !utf8.Valid(v.data[s.Off():s.End()])
		}
	}
}

// finish sets dst, of the leaf's stored kind, to the values. It takes their storage, and
// leaves them its own.
func (v *values) finish(dst *batch.Vector, zone *time.Location) error {
	n := v.leaf
	if v.notUTF8 && !v.unchecked {
		return errors.New("a text is not UTF-8")
	}
	if n.meaning == unsigned && n.element.Type.V == meta.Int32 {
		for i, x := range v.ints {
			v.ints[i] = int64(uint32(x))
		}
	}
	if n.meaning != ordinary && (len(v.spans) > 0 || n.meaning == unsigned || n.stored == batch.Text) {
		return v.translate(dst)
	}
	switch n.unit {
	case time.Millisecond:
		for i := range v.ints {
			v.ints[i] *= 1000
		}
	case time.Nanosecond:
		for i, x := range v.ints {
			v.ints[i] = x/1000 + x%1000>>63
		}
	}
	if n.local {
		format.InZone(v.ints, zone)
	}
	dst.Reset(0)
	switch n.stored.Layout() {
	case batch.InInts:
		dst.Ints, v.ints = v.ints, dst.Ints
	case batch.InFloats:
		dst.Floats, v.floats = v.floats, dst.Floats
	case batch.InData:
		dst.Spans, v.spans, dst.Data, v.data = v.spans, dst.Spans, v.data, dst.Data
	}
	return nil
}

const widerType = "the option types can make the column DOUBLE or TEXT"

// translate is finish for values that no vector holds as they are.
func (v *values) translate(dst *batch.Vector) error {
	n, le := v.leaf, binary.LittleEndian
	dst.Reset(v.count())
	var text []byte
	for i, x := range v.ints {
		switch {
		case n.meaning == decimal:
			dst.SetText(i, scaledText(big.NewInt(x), n.scale))
		case n.stored == batch.Text:
			text = strconv.AppendUint(text[:0], uint64(x), 10)
			dst.SetText(i, text)
		case x < 0:
			return fmt.Errorf("%d is too large for a BIGINT; %s", uint64(x), widerType)
		default:
			dst.Ints[i] = x
		}
	}
	for i, s := range v.spans {
		switch b := v.data[s.Off():s.End()]; {
		case n.meaning == uuid:
			text = fmt.Appendf(text[:0], "%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:])
			dst.SetText(i, text)
		case n.meaning == half:
			dst.Floats[i] = halfValue(le.Uint16(b))
		case n.meaning == interval:
			part := func(i int) int64 { return int64(int32(le.Uint32(b[4*i:]))) }
			dst.SetPeriod(i, batch.Period{Months: part(0), Days: part(1), Micros: int64(le.Uint32(b[8:])) * 1000})
		case n.stored == batch.Text:
			x := new(big.Int).SetBytes(b)
			if len(b) > 0 && b[0] >= 0x80 {
				x.Sub(x, new(big.Int).Lsh(big.NewInt(1), uint(8*len(b))))
			}
			dst.SetText(i, scaledText(x, n.scale))
		default:
			var fits bool
			if dst.Ints[i], fits = smallDecimal(b); !fits {
				return fmt.Errorf("a decimal has more than %d digits; %s", batch.MaxDigits, widerType)
			}
		}
	}
	return nil
}

// smallDecimal reads a big-endian number in two's complement.
func smallDecimal(b []byte) (x int64, fits bool) {
	if len(b) > 0 && b[0] >= 0x80 {
		x = -1
	}
	for _, c := range b {
		if x>>55 != x>>63 {
			return 0, false
		}
		x = x<<8 | int64(c)
	}
	limit := batch.Pow10(batch.MaxDigits)
	return x, -limit < x && x < limit
}

func scaledText(x *big.Int, scale int) []byte {
	unit := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(scale)), nil)
	return []byte(new(big.Rat).SetFrac(x, unit).FloatString(scale))
}

func halfValue(bits uint16) float64 {
	sign, exponent, fraction := 1-2*float64(bits>>15), int(bits>>10&31), float64(bits&1023)
	switch {
	case exponent == 0:
		return sign * math.Ldexp(fraction, -24)
	case exponent < 31:
		return sign * math.Ldexp(1024+fraction, exponent-25)
	case fraction == 0:
		return math.Inf(int(sign))
	}
	return math.NaN()
}
