package format

import (
	"bytes"
	"slices"
	"time"

	"github.com/riffledb/riffle/internal/batch"
)

// listWriter writes arrays whose elements need no escaping, with
// the quotes of both JSON and CSV folded into the text round the elements.
type listWriter struct {
	open, between, end shortText
	special            byte   // beside those that JSON escapes, a byte that no element may hold
	data               []byte // the elements' Data, with what can be read past its end
	allPlain           bool   // no element of the batch needs escaping
}

func newListWriter(d dialect, ofText bool) listWriter {
	open, between, end, special := `[`, `,`, `]`, byte('\\')
	switch {
	case d.baskets:
		open, between, end, special = ``, ` `, ``, ' '
	case d.json && ofText:
		open, between, end = `["`, `","`, `"]`
	case ofText:
		open, between, end = `"[""`, `"",""`, `""]"`
	case !d.json && d.delimiter == ',':
		open, end = `"[`, `]"`
	}
	return listWriter{open: shortTextOf(open), between: shortTextOf(between), end: shortTextOf(end), special: special}
}

// inspect prepares for a batch of text arrays. Where their elements are drawn
// from a dictionary, one look at it saves a look at each of them.
func (w *listWriter) inspect(v *batch.Vector, rows int) {
	data := v.Elem.Data
	w.data = data[:min(cap(data), len(data)+shortItem)]
	w.allPlain = len(data) <= 256*rows && plainPrefix(data, '"', w.special) == len(data)
}

// verbatim reports whether the texts can be written as they are.
func (w *listWriter) verbatim(spans []batch.Span) bool {
	for _, span := range spans {
		if s := w.data[span.Off():span.End()]; verbatimPrefix(s, w.special) < len(s) {
			return false
		}
	}
	return true
}

// finish replaces the separator after the last element.
func (w *listWriter) finish(buf []byte) []byte {
	return appendWord(buf[:len(buf)-w.between.len()], w.end.word(), w.end.len())
}

// unusualList reports whether an array is one that a listWriter cannot write.
func unusualList(elem *batch.Vector, s batch.Span, least int) bool {
	return s.Len() < least || len(elem.Nulls) > 0 && slices.Contains(elem.Nulls[s.Off():s.End()], true)
}

func (e *Encoder) appendTextList(buf []byte, c *encodedColumn, i int) []byte {
	w, elem, s := &c.list, c.vector.Elem, c.vector.Spans[i]
	spans := elem.Spans[s.Off():s.End()]
	if unusualList(elem, s, 1) || !w.allPlain && !w.verbatim(spans) {
		return e.appendAny(buf, c.vector, i)
	}
	buf = appendWord(buf, w.open.word(), w.open.len())
	for {
		if room := len(spans) * (shortItem + 8); cap(buf)-len(buf) < room {
			buf = batch.Reserve(buf, room)
		}
		n, size := joinShort(buf[len(buf):cap(buf)], spans, w.data, w.between.word(), w.between.len())
		if buf = buf[:len(buf)+size]; n == len(spans) {
			return w.finish(buf)
		}
		buf = appendWord(append(buf, w.data[spans[n].Off():spans[n].End()]...), w.between.word(), w.between.len())
		spans = spans[n+1:]
	}
}

func (e *Encoder) appendIntList(buf []byte, c *encodedColumn, i int) []byte {
	w, elem, s := &c.list, c.vector.Elem, c.vector.Spans[i]
	if unusualList(elem, s, 2) { // with no comma, CSV has no quotes
		return e.appendAny(buf, c.vector, i)
	}
	numbers := elem.Ints[s.Off():s.End()]
	buf = appendWord(buf, w.open.word(), w.open.len())
	for {
		if room := len(numbers) * 8; cap(buf)-len(buf) < room {
			buf = batch.Reserve(buf, room)
		}
		n, size := e.numbers.join(buf[len(buf):cap(buf)], numbers)
		if buf = buf[:len(buf)+size]; n == len(numbers) {
			return w.finish(buf)
		}
		start := len(buf)
		buf = append(appendIntText(buf, numbers[n]), w.between[0])
		e.numbers.learn(numbers[n], buf[start:])
		numbers = numbers[n+1:]
	}
}

// appendDelimited appends a field of CSV or TSV, in quotes if it needs them.
func appendDelimited(buf, s []byte, delimiter byte) []byte {
	quote := len(s) == 0
	for _, c := range s[plainPrefix(s, '"', delimiter):] {
		if quote = c == '"' || c == delimiter || c == '\n' || c == '\r'; quote {
			break
		}
	}
	if !quote {
		return append(buf, s...)
	}
	buf = append(buf, '"')
	for part := range bytes.SplitAfterSeq(s, []byte{'"'}) {
		buf = append(append(buf, part...), '"') // doubles a quote, or closes the field
	}
	return buf
}

// appendBasket appends an array's elements between spaces. The format has no
// escapes, so NULLs are left out and white space in an item becomes an underscore.
func appendBasket(buf []byte, v *batch.Vector, i int, zone *time.Location) []byte {
	line := len(buf)
	for j := v.Spans[i].Off(); j < v.Spans[i].End(); j++ {
		if v.Elem.IsNull(j) {
			continue
		}
		item := len(buf)
		buf = AppendText(buf, v.Elem, j, zone)
		for k, c := range buf[item:] {
			if c == ' ' || '\t' <= c && c <= '\r' {
				buf[item+k] = '_'
			}
		}
		buf = append(buf, ' ')
	}
	return buf[:max(line, len(buf)-1)]
}
