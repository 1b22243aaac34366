package parquet

import (
	"encoding/binary"
	"errors"
	"time"

	"github.com/parquet-go/bitpack/unsafecast"
	meta "github.com/parquet-go/parquet-go/format"
	"github.com/segmentio/asm/ascii"
	"github.com/segmentio/asm/utf8"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/format"
)

// values are some of a leaf that are not NULL, as their physical type has them.
type values struct {
	ints   []int64
	floats []float64
	spans  []batch.Span
	// The spans are in dictionary, which is their chunk's, or if that is nil in data.
	data, dictionary []byte
}

func (v *values) reset() {
	*v = values{ints: v.ints[:0], floats: v.floats[:0], spans: v.spans[:0], data: v.data[:0]}
}

// grown returns s with n more elements, and those.
func grown[T any](s []T, n int) (all, added []T) {
	all = batch.Reserve(s, n)[:len(s)+n]
	return all, all[len(s):]
}

// plain adds the next n of a page's values, which are in PLAIN encoding.
func (v *values) plain(e *meta.SchemaElement, p *page, n int) {
	if int64(n) > 8*(p.end-p.at) {
		panic(shortPage)
	}
	var ints []int64
	var floats []float64
	var spans []batch.Span
	switch physical := e.Type.V; {
	case physical <= meta.Int96:
		v.ints, ints = grown(v.ints, n)
	case physical <= meta.Double:
		v.floats, floats = grown(v.floats, n)
	default:
		v.spans, spans = grown(v.spans, n)
	}
	at, le := len(v.data), binary.LittleEndian
	switch e.Type.V {
	case meta.Int64:
		p.read(unsafecast.Slice[byte](ints))
	case meta.Double:
		p.read(unsafecast.Slice[byte](floats))
	case meta.Int32:
		for i, x := range unsafecast.Slice[int32](v.take(p, 4*n)) {
			ints[i] = int64(x)
		}
	case meta.Float:
		for i, x := range unsafecast.Slice[float32](v.take(p, 4*n)) {
			floats[i] = float64(x)
		}
	case meta.Int96:
		const julianEpoch = 2440588
		for i, raw := 0, v.take(p, 12*n); i < n; i++ {
			ints[i] = int64(le.Uint64(raw[12*i:]))/1000 + (int64(int32(le.Uint32(raw[12*i+8:])))-julianEpoch)*batch.Day
		}
	case meta.ByteArray:
		v.byteArrays(p, spans)
	case meta.FixedLenByteArray:
		size := int(e.TypeLength.V)
		v.take(p, size*n)
		for i := range spans {
			spans[i] = batch.SpanOf(at+i*size, size)
		}
	default:
		panic("booleans are in a dictionary")
	}
	p.left -= n
}

// take adds the next bytes of a page to data, and returns them.
func (v *values) take(p *page, size int) (taken []byte) {
	if int64(size) > p.end-p.at {
		panic(shortPage)
	}
	v.data, taken = grown(batch.Reserve(v.data, size+size/8+padding), size)
	p.read(taken)
	return taken
}

// byteArrays fills spans with values that each follow their length. It reads their share of
// the page, and more if that falls short.
func (v *values) byteArrays(p *page, spans []batch.Span) {
	at := len(v.data)
	for left := p.left; len(spans) > 0; {
		rest := int(p.end - p.at)
		if rest == 0 {
			panic("a value is longer than its page")
		}
		share := rest / left * len(spans)
		v.take(p, min(rest, share+share/32+len(spans)+256+len(v.data)-at))
		var found int
		found, at = findLengths(spans, v.data, at)
		spans, left = spans[found:], left-found
	}
	v.data, p.at = v.data[:at], p.at-int64(len(v.data)-at)
}

// findLengths fills as many spans as data has whole values from at on.
func findLengths(spans []batch.Span, data []byte, at int) (found, end int) {
	for i := range spans {
		if at+4 > len(data) {
			return i, at
		}
		size := int(binary.LittleEndian.Uint32(data[at : at+4]))
		if size > batch.MaxSpan || at+4+size > len(data) {
			return i, at
		}
		spans[i] = batch.SpanOf(at+4, size)
		at += 4 + size
	}
	return len(spans), at
}

// lookUp adds the values of a dictionary that some indexes name.
func (v *values) lookUp(dictionary *values, indexes []int32) {
	switch {
	case len(dictionary.ints) > 0:
		v.ints = appendChosen(v.ints, dictionary.ints, indexes)
	case len(dictionary.floats) > 0:
		v.floats = appendChosen(v.floats, dictionary.floats, indexes)
	default:
		v.spans = appendChosen(v.spans, dictionary.spans, indexes)
	}
}

func appendChosen[T any](dst, dictionary []T, indexes []int32) []T {
	dst, out := grown(dst, len(indexes))
	out = out[:len(indexes)]
	for i, index := range indexes {
		out[i] = dictionary[uint32(index)]
	}
	return dst
}

// check returns an error unless the values in data are as the leaf says.
func (v *values) check(leaf *node) error {
	if leaf.stored == batch.Text && leaf.meaning == ordinary && !allUTF8(v.data, v.spans[:len(v.spans)*oneIf(v.dictionary == nil)]) {
		return errors.New("a text is not UTF-8")
	}
	return nil
}

func allUTF8(data []byte, spans []batch.Span) bool {
	if ascii.Valid(data) {
		return true
	}
	// In data that is UTF-8 as a whole, lengths and all, so is a text that cuts no character.
	whole := utf8.Valid(data)
	cuts := func(at int) bool { return at < len(data) && data[at]&0xc0 == 0x80 }
	for _, s := range spans {
		if (!whole || cuts(s.Off()) || cuts(s.End())) && !utf8.Valid(data[s.Off():s.End()]) {
			return false
		}
	}
	return true
}

// finish sets dst, of the leaf's stored kind, to the values. It takes their storage, and
// leaves them its own.
func (v *values) finish(dst *batch.Vector, n *node, zone *time.Location) error {
	if n.meaning == unsigned && n.element.Type.V == meta.Int32 {
		for i, x := range v.ints {
			v.ints[i] = int64(uint32(x))
		}
	}
	if n.meaning != ordinary && (len(v.spans) > 0 || n.meaning == unsigned || n.stored == batch.Text) {
		return v.translate(dst, n)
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
		if dst.Spans, v.spans = v.spans, dst.Spans; v.dictionary != nil {
			dst.ShareData(v.dictionary)
		} else {
			dst.Data, v.data = v.data, dst.Data
		}
	}
	return nil
}
