package format

import (
	"bytes"
	"strconv"
	"strings"

	"github.com/riffledb/riffle/internal/batch"
)

// shape is what some values have in common. Shapes form a lattice, from NULL at
// the bottom to TEXT at the top, so the order of the values does not matter.
type shape struct {
	kind  batch.Kind
	array bool // the values are arrays of kind
	big   bool // among them is a whole number that a DOUBLE would round
}

func (a shape) sqlType() batch.Type {
	switch {
	case !a.array:
		return a.kind.Type()
	case a.kind == batch.Null:
		return batch.ArrayOf(batch.Text.Type())
	}
	return batch.ArrayOf(a.kind.Type())
}

// join returns the least shape that holds the values of both.
func (a shape) join(b shape) shape {
	nested := func(s shape) bool { return s.array || s.kind == batch.JSON }
	switch {
	case a == b || b == shape{}:
		return a
	case a == shape{}:
		return b
	case nested(a) != nested(b):
		return shape{kind: batch.Text}
	case !nested(a):
		return a.joinScalars(b)
	case a.array && b.array:
		if a.kind == batch.Null {
			return b
		}
		if b.kind == batch.Null {
			return a
		}
		if j := a.joinScalars(b); j.kind != batch.Text || isStringKind(a.kind) && isStringKind(b.kind) {
			j.array = true
			return j
		}
	}
	return shape{kind: batch.JSON}
}

func (a shape) joinScalars(b shape) shape {
	big := a.big || b.big
	switch low, high := min(a.kind, b.kind), max(a.kind, b.kind); {
	case low == high:
		return shape{kind: low, big: big}
	case low == batch.Int && high == batch.Float && !big:
		return shape{kind: batch.Float}
	case low == batch.Timestamp && high == batch.Date:
		return shape{kind: batch.Timestamp}
	}
	return shape{kind: batch.Text}
}

func (a shape) isTime() bool { return isStringKind(a.kind) && a.kind != batch.Text }

// isStringKind reports whether JSON writes values of an inferred kind in quotes.
func isStringKind(k batch.Kind) bool {
	return k == batch.Text || k == batch.Timestamp || k == batch.Date || k == batch.Time
}

// judge finds the shapes of single values.
type judge struct {
	parsing Parsing
	text    batch.Vector
	value   batch.Vector
	spelt   [2][]byte // by style
}

// shapeOf returns the shape of a text that is not NULL.
func (j *judge) shapeOf(text []byte) shape {
	if k := j.timeKind(text); k != batch.Text {
		return shape{kind: k}
	}
	if bytes.EqualFold(text, []byte("true")) || bytes.EqualFold(text, []byte("false")) {
		return shape{kind: batch.Bool}
	}
	return numberShape(text)
}

// timeKind returns DATE, TIME or TIMESTAMP if text is one, and otherwise TEXT.
func (j *judge) timeKind(text []byte) batch.Kind {
	if format := j.parsing.TimeFormat; format != "" {
		if k := formatKind(format); j.converts(text, k.Type()) {
			return k
		}
	}
	k := batch.Text
	switch {
	case startsWithDate(text) && len(text) <= len("2006-01-02"):
		k = batch.Date
	case startsWithDate(text):
		k = batch.Timestamp
	case len(text) >= 4 && (text[1] == ':' || text[2] == ':'):
		k = batch.Time
	}
	if k == batch.Text || !j.converts(text, k.Type()) {
		return batch.Text
	}
	return k
}

func startsWithDate(text []byte) bool {
	return len(text) >= 10 && (text[4] == '-' || text[4] == '/') && text[7] == text[4]
}

// formatKind returns the kind of value that a time_format spells.
func formatKind(format string) batch.Kind {
	var date, clock bool
	for _, part := range strings.Split(format, "%")[1:] {
		if part = strings.TrimLeft(part, "-_0^#:"); part != "" {
			date = date || strings.IndexByte("YyCGgmbBhdejDFvxcs+", part[0]) >= 0
			clock = clock || strings.IndexByte("HIklMSfTRrXcs+", part[0]) >= 0
		}
	}
	switch {
	case !clock:
		return batch.Date
	case !date:
		return batch.Time
	}
	return batch.Timestamp
}

func (j *judge) converts(text []byte, t batch.Type) bool {
	j.text.Type = batch.Text.Type()
	j.text.Reset(1)
	j.text.Data = batch.Reserve(j.text.Data, len(text)+Slack)
	j.text.SetText(0, text)
	if !j.value.Type.Equal(t) {
		j.value = *batch.NewVector(t)
	}
	return ParseColumn(&j.value, &j.text, j.parsing) < 0
}

// numberShape returns BIGINT or DOUBLE if text is one and nothing is lost by
// reading it so, and otherwise TEXT: 007 and +1555 are codes.
func numberShape(text []byte) shape {
	digits := bytes.TrimPrefix(text, []byte("-"))
	whole := digitRun(digits)
	switch {
	case whole > 1 && digits[0] == '0':
	case whole > 0 && whole == len(digits):
		if whole <= 15 {
			return shape{kind: batch.Int}
		}
		if n, err := strconv.ParseInt(string(text), 10, 64); err == nil {
			return shape{kind: batch.Int, big: n > 1<<53 || n < -1<<53}
		}
	case isFraction(digits, whole):
		return shape{kind: batch.Float}
	}
	return shape{kind: batch.Text}
}

// isFraction reports whether text, which has no sign and starts with whole digits, is a DOUBLE.
func isFraction(text []byte, whole int) bool {
	rest, places := text[whole:], 0
	if len(rest) > 0 && rest[0] == '.' {
		places = digitRun(rest[1:])
		rest = rest[1+places:]
	}
	switch {
	case whole+places == 0:
		return string(text) == "NaN" || string(text) == "nan" || string(text) == "inf" || string(text) == "Inf" || string(text) == "Infinity"
	case len(rest) == 0 && whole < 300:
		return true
	case len(rest) == 0 || rest[0]|0x20 != 'e' || bytes.IndexByte(rest, '_') >= 0:
		return false
	}
	_, err := strconv.ParseFloat(string(text), 64)
	return err == nil
}

func digitRun(text []byte) int {
	n := 0
	for n < len(text) && text[n]-'0' <= 9 {
		n++
	}
	return n
}

// strays returns the rows of text that inference would not have given the shape
// want, among those that ParseColumn might convert all the same.
func (j *judge) strays(text *batch.Vector, want shape) (rows []int32) {
	if want.kind == batch.Date || want.kind == batch.Time || want.kind == batch.Timestamp && j.parsing.TimeFormat != "" {
		return nil
	}
	for i := 0; i < len(text.Spans); i++ {
		if i += glance(text.Spans[i:], text.Data, want.kind); i < len(text.Spans) &&
			!text.IsNull(i) && want.join(j.shapeOf(text.Text(i))).kind != want.kind {
			rows = append(rows, int32(i))
		}
	}
	return rows
}

// glance returns the number of leading texts that, if they convert to kind at all,
// plainly have its shape. data has Slack.
func glance(spans []batch.Span, data []byte, kind batch.Kind) int {
	switch kind {
	case batch.Int:
		return leading(spans, data, func(w uint64, n int) bool { return byte(w)-'1' < 9 || n == 1 })
	case batch.Float:
		return leading(spans, data, func(w uint64, n int) bool {
			return byte(w)-'1' < 9 && (n <= 15 || byte(w>>8) == '.' || byte(w>>16) == '.') || n == 1 || uint16(w) == '0'|'.'<<8
		})
	case batch.Timestamp:
		return leading(spans, data, func(w uint64, n int) bool { return n >= 10 && byte(w>>32) == '-' && byte(w>>56) == '-' })
	case batch.Bool:
		return leading(spans, data, func(_ uint64, n int) bool { return n >= len("true") })
	}
	return 0
}

// leading counts the leading texts that pass a test of their first word and length.
func leading(spans []batch.Span, data []byte, test func(w uint64, n int) bool) int {
	for i, s := range spans {
		if !test(wordAt(data, s.Off()), s.Len()) {
			return i
		}
	}
	return len(spans)
}
