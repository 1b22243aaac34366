package format

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/riffledb/riffle/internal/batch"
)

// style is one of the two ways to read a number or a date that people write
// differently. Values are respelt in their style before they are converted.
type style uint8

const (
	pointDayFirst   style = iota // 1,234.5 and 31/12/2006
	commaMonthFirst              // 1.234,5 and 12/31/2006
)

// evidence is what the values of a column say of its type. Like a shape, it does
// not depend on their order.
type evidence struct {
	shapes  [2]shape // by style
	respelt [2]bool  // by style: some value is not written as ParseColumn wants it
	differs bool     // some value has a different meaning in each style
	quoted  bool     // commas also separate the fields, so in a number they group thousands
	missing bool     // some value is a word for a missing one
}

// plainly returns the evidence of values that read the same in both styles.
func plainly(s shape) evidence { return evidence{shapes: [2]shape{s, s}} }

func (a evidence) join(b evidence) evidence {
	for s := range a.shapes {
		a.shapes[s], a.respelt[s] = a.shapes[s].join(b.shapes[s]), a.respelt[s] || b.respelt[s]
	}
	a.differs, a.quoted, a.missing = a.differs || b.differs, a.quoted || b.quoted, a.missing || b.missing
	return a
}

// isText reports whether no more values could make the column anything but TEXT.
func (a evidence) isText() bool {
	return a.shapes == [2]shape{{kind: batch.Text}, {kind: batch.Text}}
}

// either returns the shape of the values in a style that can read them, if one can.
func (a evidence) either() shape { return a.shapes[oneIf(a.shapes[0].kind == batch.Text)] }

// only reports whether the values are of one of these kinds in style s, and of none in the other.
func (a evidence) only(s style, kinds ...batch.Kind) bool {
	return slices.Contains(kinds, a.shapes[s].kind) && a.shapes[1-s].kind == batch.Text
}

// missingWords stand for NULL in a column of numbers, times or booleans. In text
// they are text: NA is also Namibia.
var missingWords = []string{"na", "n/a", "#n/a", "null", "nil", "none", "nat", `\n`, "?", "-", "--"}

func isMissing(text []byte) bool {
	return len(text) <= 4 && slices.ContainsFunc(missingWords, func(word string) bool { return strings.EqualFold(word, string(text)) })
}

// evidenceOf returns what one CSV field that is not NULL shows.
func (j *judge) evidenceOf(text []byte) (e evidence) {
	if isMissing(text) {
		return evidence{missing: true}
	}
	if s := j.shapeOf(text); s.kind != batch.Text && s.kind != batch.Float {
		return plainly(s)
	}
	for s := range j.spelt {
		var ok bool
		if j.spelt[s], ok = j.respell(j.spelt[s][:0], text, style(s)); !ok {
			e.shapes[s] = shape{kind: batch.Text}
			continue
		}
		e.shapes[s], e.respelt[s] = j.shapeOf(j.spelt[s]), !bytes.Equal(j.spelt[s], text)
	}
	if e.isText() {
		return plainly(e.shapes[0])
	}
	e.differs = !bytes.Equal(j.spelt[0], j.spelt[1])
	return e
}

// respell appends text as ParseColumn wants it. It reports false for a number or
// a date that cannot be read in the style.
func (j *judge) respell(buf, text []byte, s style) ([]byte, bool) {
	if looksNumeric(text) {
		if spelt, ok := respellNumber(buf, text, s); ok {
			return spelt, true
		} else if bytes.Count(text, []byte(".")) < 2 {
			return buf, false
		}
	}
	if j.parsing.TimeFormat == "" {
		if spelt, ok := respellTime(buf, text, s); ok {
			return spelt, true
		}
	}
	return append(buf, text...), true
}

// groupMarks separate thousands in either style.
var groupMarks = []string{"'", "\u2019", "\u00a0", "\u202f"}

func looksNumeric(text []byte) bool {
	text, _ = cutMinus(text)
	return len(bytes.TrimLeft(text, "0123456789., '\u2019\u00a0\u202f")) == 0
}

// cutMinus also takes the minus sign proper, which spreadsheets write in some locales.
func cutMinus(text []byte) (rest []byte, found bool) {
	if rest, found = bytes.CutPrefix(text, []byte("-")); found {
		return rest, true
	}
	return bytes.CutPrefix(text, []byte("\u2212"))
}

// respellNumber reads digits in groups of three, and then a fraction.
func respellNumber(buf, text []byte, s style) ([]byte, bool) {
	point, marks := byte('.'), []string{","}
	if s == commaMonthFirst {
		point, marks = ',', []string{".", " "}
	}
	start := len(buf)
	text, minus := cutMinus(text)
	if minus {
		buf = append(buf, '-')
	}
	lead, text := cutDigits(text)
	buf = append(buf, lead...)
	for _, mark := range append(marks, groupMarks...) {
		groups := 0
		for ; len(lead) > 0 && len(lead) <= 3 && lead[0] != '0' && bytes.HasPrefix(text, []byte(mark)); groups++ {
			var group []byte
			if group, text = cutDigits(text[len(mark):]); len(group) != 3 {
				return buf[:start], false
			}
			buf = append(buf, group...)
		}
		if groups == 3 && mark == "." && len(text) == 0 { // more likely an address
			return buf[:start], false
		}
		if groups > 0 {
			break
		}
	}
	if len(text) > 0 && text[0] == point {
		var fraction []byte
		if fraction, text = cutDigits(text[1:]); s == commaMonthFirst && (len(lead) == 0 || len(fraction) == 0) {
			return buf[:start], false
		}
		buf = append(append(buf, '.'), fraction...)
	}
	if len(text) > 0 {
		return buf[:start], false
	}
	return buf, true
}

// respellTime reads a date that is not written yyyy-mm-dd, a time with AM or PM, or both.
func respellTime(buf, text []byte, s style) ([]byte, bool) {
	start := len(buf)
	if len(text) > 40 || len(text) < 4 {
		return buf, false
	}
	if len(text) >= len("20061231T172612") && digitRun(text) == 8 && text[8] == 'T' && digitRun(text[9:]) == 6 {
		return fmt.Appendf(buf, "%s-%s-%s:%s:%s", text[:4], text[4:6], text[6:11], text[11:13], text[13:]), true
	}
	if day, month, year, rest, ok := cutSpeltDate(text, s); ok {
		buf = append(append(buf, year...), '-', byte('0'+month/10), byte('0'+month%10), '-', byte('0'+day/10), byte('0'+day%10))
		text = rest
	}
	if len(buf) > start {
		if len(text) == 0 {
			return buf, true
		}
		buf, text = append(buf, ' '), bytes.TrimLeft(text, " ,-:T")
	}
	hour, rest := cutOneOrTwoDigits(text)
	if hour < 0 || len(rest) == 0 || rest[0] != ':' {
		return buf[:start], false
	}
	if n := len(rest) - 2; n > 0 && rest[n+1]|0x20 == 'm' && (rest[n]|0x20 == 'a' || rest[n]|0x20 == 'p') {
		if hour < 1 || hour > 12 {
			return buf[:start], false
		}
		hour, rest = hour%12+12*int64(oneIf(rest[n]|0x20 == 'p')), bytes.TrimRight(rest[:n], " \u202f")
	}
	return append(append(buf, byte('0'+hour/10), byte('0'+hour%10)), rest...), true
}

// cutSpeltDate reads 31/12/2006 or 12/31/2006, also with hyphens; 31.12.2006;
// 31 Dec 2006, also with slashes or hyphens; December 31, 2006; or Dec 31 17:26:12 2006, where
// the time is what remains. A weekday may come first. It also reads a date that starts with its year.
func cutSpeltDate(text []byte, s style) (day, month int64, year, rest []byte, ok bool) {
	if year, rest = cutDigits(text); len(year) == 4 {
		day, month, rest, ok = cutMonthAndDay(rest)
		return day, month, year, rest, ok && (startsWithDate(text) || twoDigits(year) == 19 || twoDigits(year) == 20) // 4711-1-2 is a code
	}
	if weekday, rest := cutName(text, weekdays); weekday > 0 {
		text = bytes.TrimLeft(rest, ", ")
	}
	if month, text = cutName(text, months); month > 0 {
		day, text = cutOneOrTwoDigits(bytes.TrimLeft(text, ". "))
		text = bytes.TrimLeft(text, ", ")
		if space := len(text) - len(" 2006"); space > 0 && text[space] == ' ' && digitRun(text[space+1:]) == 4 && digitRun(text) <= 2 {
			return day, month, text[space+1:], text[:space], day > 0
		}
	} else {
		if day, text = cutOneOrTwoDigits(text); len(text) == 0 || bytes.IndexByte([]byte("/-. "), text[0]) < 0 {
			return 0, 0, nil, nil, false
		}
		mark := text[:1]
		if month, text = cutName(text[1:], months); month == 0 && mark[0] != ' ' {
			if month, text = cutOneOrTwoDigits(text); s == commaMonthFirst && mark[0] != '.' {
				day, month = month, day
			}
		}
		if text, ok = bytes.CutPrefix(text, mark); !ok {
			return 0, 0, nil, nil, false
		}
	}
	year, rest = cutDigits(text)
	return day, month, year, rest, day > 0 && month > 0 && len(year) == 4
}

// cutMonthAndDay reads -12-31 or /1/2 after a year. With points a time must follow, since 2024.1.2 is also a version.
func cutMonthAndDay(text []byte) (day, month int64, rest []byte, ok bool) {
	if len(text) == 0 || text[0] != '-' && text[0] != '/' && text[0] != '.' {
		return 0, 0, nil, false
	}
	month, rest = cutOneOrTwoDigits(text[1:])
	rest, ok = bytes.CutPrefix(rest, text[:1])
	day, rest = cutOneOrTwoDigits(rest)
	return day, month, rest, ok && day > 0 && month > 0 && digitRun(rest) == 0 && (text[0] != '.' || len(rest) > 0)
}

var (
	months = []string{"january", "february", "march", "april", "may", "june", "july", "august", "september", "october",
		"november", "december"}
	weekdays = []string{"monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"}
)

// cutName reads one of the names, or three letters or more of it, and returns its
// number from 1. It gives 0 and all of text if there is none.
func cutName(text []byte, names []string) (int64, []byte) {
	n := 0
	for n < len(text) && text[n]|0x20-'a' < 26 {
		n++
	}
	for i, name := range names {
		if n >= 3 && n <= len(name) && strings.EqualFold(name[:n], string(text[:n])) {
			return int64(i + 1), text[n:]
		}
	}
	return 0, text
}

// respellColumn rewrites the texts in the chunk's spare room, and returns the
// rows that cannot be read in the style.
func (d *Decoder) respellColumn(text *batch.Vector, s style) (bad []int32) {
	for row, span := range text.Spans {
		if text.IsNull(row) {
			continue
		}
		start := len(d.data)
		var ok bool
		if d.data, ok = d.judge.respell(batch.Reserve(d.data, span.Len()+2*Slack), d.bytes(span), s); ok {
			text.Spans[row] = batch.SpanOf(start, len(d.data)-start)
		} else {
			bad = append(bad, int32(row))
		}
	}
	return bad
}

// respellFailed rewrites the texts that did not convert to a declared kind of time, and that
// have one meaning all the same: dates that read alike in both styles, and epoch numbers.
// It reports whether there were any.
func (d *Decoder) respellFailed(dst, text *batch.Vector) (some bool) {
	if !(shape{kind: dst.Type.Kind}).isTime() || d.judge.parsing.TimeFormat != "" {
		return false
	}
	for row, span := range text.Spans {
		if !dst.IsNull(row) || text.IsNull(row) {
			continue
		}
		spelt, ok := respellEpoch(d.judge.spelt[0][:0], d.bytes(span))
		if !ok || dst.Type.Kind != batch.Timestamp {
			e := d.judge.evidenceOf(d.bytes(span))
			spelt, ok = d.judge.spelt[0], e.respelt[0] && !e.differs && e.either().isTime()
		}
		if start := len(d.data); ok {
			d.data = append(batch.Reserve(d.data, len(spelt)+Slack), spelt...)
			text.Spans[row], some = batch.SpanOf(start, len(spelt)), true
		}
	}
	text.ShareData(d.data)
	return some
}

// respellEpoch reads a count of seconds, milliseconds, microseconds or nanoseconds since 1970,
// which their number of digits tells apart from 1973 to 2286.
func respellEpoch(buf, text []byte) ([]byte, bool) {
	whole, rest := cutDigits(text)
	millionths, rest := cutFraction(rest)
	n, err := strconv.ParseInt(string(whole), 10, 64)
	if err != nil || len(rest) > 0 || len(whole) < 9 || len(whole)%3 == 2 {
		return buf, false
	}
	switch len(whole) / 3 {
	case 3:
		n = n*1e6 + millionths
	case 4:
		n = n*1e3 + millionths/1e3
	case 6:
		n /= 1e3
	}
	return time.UnixMicro(n).UTC().AppendFormat(buf, time.RFC3339Nano), true
}

// nullMissing makes NULL the texts that are words for a missing value.
func (d *Decoder) nullMissing(text *batch.Vector) {
	for row, span := range text.Spans {
		if n := span.Len(); n > 0 && n <= 4 && d.data[span.End()-1]-'0' > 9 && isMissing(d.bytes(span)) {
			text.SetNull(row)
		}
	}
}
