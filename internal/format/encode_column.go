package format

import (
	"encoding/binary"
	"math"
	"math/bits"
	"slices"

	"github.com/riffledb/riffle/internal/batch"
)

// encodedColumn makes the lane of one column for each batch.
type encodedColumn struct {
	dialect
	index int
	lead  string   // what precedes each value: a delimiter, a key
	mode  laneMode // of its lane
	short bool     // lead fits a lane, with null or an opening after it

	// The storage of the lane, where that is not the vector's.
	spans, items []batch.Span
	data         []byte
	plain        []byte // text that was found to need no escapes

	memoBits int          // it remembers the text of about 1<<memoBits values
	recent   []recentText // of values that are costly to write
	numbers  numberTexts
	times    timestampWriter
}

// newEncodedColumn returns a column, and what its lane has in every batch. The
// quotes of JSON and of CSV are folded into the text round the values.
func newEncodedColumn(d dialect, t batch.Type, lead string) (encodedColumn, lane) {
	c := encodedColumn{dialect: d, lead: lead, times: timestampWriter{clock: zoneClock{zone: d.zone}}}
	var l lane
	var open, between, tail, null string
	if d.json {
		null = "null"
	}
	switch list := t.Kind == batch.Array && (t.Elem.Kind == batch.Text || t.Elem.Kind == batch.Int); {
	case d.inert && t.Kind.Layout() > batch.InFloats:
		c.mode = laneManual
	case t.Kind == batch.Text && d.json:
		c.mode, open, tail = laneChecked, `"`, `"`
	case t.Kind == batch.Text:
		c.mode, l.least = laneChecked, 1
	case t.Kind == batch.Inet && d.json:
		c.mode, open, tail = laneCopied, `"`, `"`
	case t.Kind != batch.Null && t.Kind.Layout() <= batch.InFloats, t.Kind == batch.Inet:
		c.mode = laneCopied
	case !list:
		c.mode = laneManual
	case d.baskets:
		c.mode, l.least, between = laneList, 1, " "
	case t.Elem.Kind == batch.Text && d.json:
		c.mode, l.least, open, between, tail = laneList, 1, `["`, `","`, `"]`
	case t.Elem.Kind == batch.Text:
		c.mode, l.least, open, between, tail = laneList, 1, `"[""`, `"",""`, `""]"`
	case d.json || d.delimiter != ',':
		c.mode, l.least, open, between, tail = laneList, 1, `[`, `,`, `]`
	default: // with no comma there would be no quotes
		c.mode, l.least, open, between, tail = laneList, 2, `"[`, `,`, `]"`
	}
	l.lead, _ = shortTextOf(lead + open)
	l.between, _ = shortTextOf(between)
	l.tail, _ = shortTextOf(tail)
	l.null, c.short = shortTextOf(lead + null)
	return c, l
}

// prepare points l at the text of the first n rows of v.
func (c *encodedColumn) prepare(l *lane, v *batch.Vector, n int) {
	l.mode, l.nulls = c.mode, v.Nulls
	switch {
	case !c.short:
		l.mode, l.nulls = laneManual, nil
	case c.mode == laneChecked:
		l.spans = v.Spans[:n]
		c.share(l, v.Data, n)
	case c.mode == laneList && v.Elem.Type.Kind == batch.Text:
		c.prepareTextLists(l, v, n)
	case c.mode == laneList:
		c.prepareIntLists(l, v, n)
	case c.mode == laneCopied:
		c.spans = batch.Sized(c.spans, n)
		switch {
		case v.Type.Kind == batch.Int && allSmall(v.Ints[:n], 16<<c.memoBits):
			c.numbers.tidy()
			l.spans = c.numbers.appendSpans(c.spans[:0], v.Ints[:n])
			l.data = c.numbers.text
			return
		case v.Type.Kind == batch.Int:
			c.writeInts(v.Ints[:n])
		case v.Type.Kind == batch.Inet:
			c.writeAddresses(v)
		default:
			c.recall(v)
		}
		c.data = slices.Grow(c.data, stitchSlack)
		l.spans, l.data = c.spans, c.data
	}
}

// bytesPerRow is the most Data, for each row of a batch, that is worth a pass of its own.
const bytesPerRow = 512

// share gives l a vector's Data, or a copy if there is no room to read past its end.
func (c *encodedColumn) share(l *lane, data []byte, n int) {
	switch {
	case cap(data)-len(data) >= stitchSlack:
		l.data = data
	case len(data) <= bytesPerRow*n:
		c.data = append(slices.Grow(c.data[:0], len(data)+stitchSlack), data...)
		l.data = c.data
	default:
		l.mode = laneManual
	}
}

// writeInts gives each number a place of its own, so that none waits for the length of the last.
func (c *encodedColumn) writeInts(numbers []int64) {
	const place = 24
	c.data = batch.Sized(c.data, place*len(numbers))
	data, spans := c.data, c.spans[:len(numbers)]
	for i, x := range numbers {
		minus, text := x>>63, (*[place]byte)(data[place*i:])
		size := uint64(x ^ minus - minus)
		if size >= 1e8 {
			spans[i] = batch.SpanOf(place*i, len(appendIntText(text[:0], x)))
			continue
		}
		w := eightDigits(size)
		zeros := bits.TrailingZeros64(w|1<<56) / 8
		binary.LittleEndian.PutUint64(text[1:], w|'0'*eachByte)
		text[zeros] = '-'
		spans[i] = batch.SpanOf(place*i+1+zeros+int(minus), 8-zeros-int(minus))
	}
}

func (c *encodedColumn) writeAddresses(v *batch.Vector) {
	c.data = c.data[:0]
	for i := range c.spans {
		c.spans[i] = c.keep(AppendText(c.data, v, i, nil))
	}
}

// keep takes c.data with more appended, and returns the span of what is new.
func (c *encodedColumn) keep(data []byte) batch.Span {
	s := batch.SpanOf(len(c.data), len(data)-len(c.data))
	c.data = data
	return s
}

// memoBitsOf shares the room for remembered texts among the columns of a row.
func memoBitsOf(columns int) int { return min(12, max(4, 17-bits.Len(uint(columns)))) }

// recentText locates the text of a value that a column has had, in the one
// slot that the value's bits select. A slot not in use has the span 0.
type recentText struct {
	key  uint64
	span batch.Span
}

// recall finds or writes the text of values held in Ints or Floats, which CSV never quotes.
func (c *encodedColumn) recall(v *batch.Vector) {
	if c.recent == nil {
		c.recent = make([]recentText, 1<<c.memoBits)
	} else if len(c.data) > 64<<c.memoBits {
		c.data = c.data[:0]
		clear(c.recent)
	}
	recent, spans, ints, floats, shift := c.recent, c.spans, v.Ints, v.Floats, uint(64-c.memoBits)&63
	for i := range spans {
		var key uint64
		if i < len(floats) {
			key = math.Float64bits(floats[i])
		} else {
			key = uint64(ints[i])
		}
		slot := &recent[key*0x9e3779b97f4a7c15>>shift]
		if slot.key != key || slot.span == 0 {
			if v.IsNull(i) {
				continue
			}
			slot.key, slot.span = key, c.keep(c.appendScalar(c.data, v, i))
		}
		spans[i] = slot.span
	}
}

func (c *encodedColumn) appendScalar(buf []byte, v *batch.Vector, i int) []byte {
	switch {
	case v.Type.Kind == batch.Timestamp && c.json:
		return append(c.times.append(append(buf, '"'), v.Ints[i]), '"')
	case v.Type.Kind == batch.Timestamp:
		return c.times.append(buf, v.Ints[i])
	case c.json:
		return AppendJSON(buf, v, i, c.zone)
	}
	return AppendText(buf, v, i, c.zone)
}

// prepareTextLists leaves to appendCell the arrays with an element that is NULL or
// must be escaped. Where the elements are drawn from a dictionary, one look at it
// saves a look at each of them.
func (c *encodedColumn) prepareTextLists(l *lane, v *batch.Vector, n int) {
	elem, special := v.Elem, byte('\\')
	if c.baskets {
		special = ' '
	}
	l.spans, l.items = v.Spans[:n], elem.Spans
	c.share(l, elem.Data, n)
	if len(elem.Nulls) == 0 && c.isPlain(elem.Data, special, n) {
		return
	}
	c.spans = append(c.spans[:0], l.spans...)
	for i, s := range l.spans {
		for j := s.Off(); j < s.End(); j++ {
			if text := elem.Text(j); elem.IsNull(j) || verbatimPrefix(text, special) < len(text) {
				c.spans[i] = manualCell
			}
		}
	}
	l.spans = c.spans
}

// isPlain reports whether data is worth a look and needs no escapes. A dictionary
// comes again with each batch, and comparing it is quicker than checking it.
func (c *encodedColumn) isPlain(data []byte, special byte, n int) bool {
	if string(data) == string(c.plain) {
		return true
	}
	if len(data) > bytesPerRow*n || plainPrefix(data, '"', special) < len(data) {
		return false
	}
	c.plain = append(c.plain[:0], data...)
	return true
}

// prepareIntLists makes a dictionary of the numbers' texts.
func (c *encodedColumn) prepareIntLists(l *lane, v *batch.Vector, n int) {
	elem, used := v.Elem, 0
	for _, s := range v.Spans[:n] {
		used += s.Len()
	}
	c.numbers.tidy()
	if len(elem.Nulls) == 0 && len(elem.Ints) <= 2*used {
		c.items = c.numbers.appendSpans(c.items[:0], elem.Ints)
		l.spans = v.Spans[:n]
	} else {
		c.items, c.spans = c.items[:0], batch.Sized(c.spans, n)
		for i, s := range v.Spans[:n] {
			c.spans[i] = batch.SpanOf(len(c.items), s.Len())
			c.items = c.numbers.appendSpans(c.items, elem.Ints[s.Off():s.End()])
			if len(elem.Nulls) > 0 && slices.Contains(elem.Nulls[s.Off():s.End()], true) {
				c.spans[i] = manualCell
			}
		}
		l.spans = c.spans
	}
	l.items, l.data = c.items, c.numbers.text
}
