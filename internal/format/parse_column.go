package format

import (
	"bytes"
	"time"

	"github.com/go-faster/jx"

	"github.com/riffledb/riffle/internal/batch"
)

// Parsing says how text becomes values.
type Parsing struct {
	// Zone is that of timestamps written without one; nil is UTC.
	Zone *time.Location
	// TimeFormat, unless empty, is the strptime format of every TIMESTAMP, DATE and TIME.
	TimeFormat string
	// Lenient makes text that does not convert NULL.
	Lenient bool
	// Lossy also accepts what a cast does but a reader must not, because part of
	// the text is dropped: a fraction as a BIGINT, which is rounded, and a
	// timestamp as a DATE or a TIME.
	Lossy bool
}

// ParseColumn resets dst and fills it with the rows of a TEXT vector, converted
// to dst's type. Arrays and rows are read from JSON text. A TEXT result is a view
// of text; for any other type but BYTEA, spaces round a value are ignored.
//
// It returns the first row that does not convert, or -1. That row and those after
// it are arbitrary, unless p is Lenient.
func ParseColumn(dst, text *batch.Vector, p Parsing) (bad int) {
	n := text.Len()
	if layout := dst.Type.Kind.Layout(); layout == batch.InInts || layout == batch.InFloats || dst.Type.Kind == batch.Text {
		dst.Reset(n)
	} else {
		dst.Reset(0)
		dst.Grow(n)
	}
	dst.Nulls = append(dst.Nulls, text.Nulls...)
	if dst.Type.Kind == batch.Text {
		copy(dst.Spans, text.Spans)
		dst.ShareData(text.Data)
		return -1
	}
	vp := valueParser{Parsing: p, clock: zoneClock{zone: p.Zone}}
	bad = -1
	for i := vp.run(dst, text, 0); i < n; i = vp.run(dst, text, i+1) {
		if text.IsNull(i) || vp.set(dst, i, text.Text(i)) {
			continue
		}
		if bad < 0 {
			bad = i
		}
		if !p.Lenient {
			break
		}
		dst.SetNull(i)
	}
	return bad
}

// valueParser converts values, remembering what the next is likely to share.
type valueParser struct {
	Parsing
	clock    zoneClock
	lastDate dateMemo
	decoders []*jx.Decoder // those not in use
}

// run converts rows from i on for as long as they are in their type's usual
// spelling, and returns the first that is left for set.
func (p *valueParser) run(dst, text *batch.Vector, i int) int {
	switch kind := dst.Type.Kind; {
	case kind == batch.Int:
		i += parseShortInts(dst.Ints[i:], text.Spans[i:], text.Data)
		return i + parsePlainInts(dst.Ints[i:], text.Spans[i:], text.Data)
	case kind == batch.Float:
		return i + parsePlainFloats(dst.Floats[i:], text.Spans[i:], text.Data)
	case kind == batch.Date && p.TimeFormat == "":
		return i + plainDates(dst.Ints[i:], text.Spans[i:], text.Data)
	case kind == batch.Timestamp && p.TimeFormat == "":
		return i + p.plainTimestamps(dst.Ints[i:], text.Spans[i:], text.Data)
	case kind == batch.Inet:
		return i + plainIPv4s(dst, i, text)
	}
	return i
}

// set converts one text and makes it row i of v.
func (p *valueParser) set(v *batch.Vector, i int, text []byte) (ok bool) {
	s := bytes.TrimSpace(text)
	switch v.Type.Kind {
	case batch.Bool:
		v.Ints[i], ok = parseBoolText(s)
	case batch.Int:
		if v.Ints[i], ok = parseIntText(s); !ok && p.Lossy {
			v.Ints[i], ok = parseScaled(s, 0)
		}
	case batch.Decimal:
		x, fits := parseScaled(s, int(v.Type.Scale))
		limit := batch.Pow10(batch.MaxDigits)
		v.Ints[i], ok = x, fits && -limit < x && x < limit
	case batch.Float:
		v.Floats[i], ok = parseFloatText(s)
	case batch.Timestamp, batch.Date, batch.Time:
		v.Ints[i], ok = p.temporal(v.Type.Kind, s)
	case batch.Interval:
		var period batch.Period
		period, ok = parseIntervalText(s)
		v.SetPeriod(i, period)
	case batch.Text:
		v.SetText(i, text)
		return true
	case batch.Bytes:
		return setParsed(v, i, text, appendParsedBytes)
	case batch.Inet:
		return setParsed(v, i, s, appendParsedInet)
	case batch.JSON, batch.Array, batch.Row:
		return p.setJSON(v, i, s)
	}
	return ok
}

// setParsed makes what parse appends to v's own Data the value of row i.
func setParsed(v *batch.Vector, i int, s []byte, parse func(buf, s []byte) ([]byte, bool)) bool {
	data, ok := parse(v.Data, s)
	if ok {
		v.Spans[i], v.Data = batch.SpanOf(len(v.Data), len(data)-len(v.Data)), data
	}
	return ok
}
