package format

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/riffledb/riffle/internal/batch"
)

// csvScanner reads RFC 4180, and forgives what cannot be mistaken: a quote in
// the middle of a field, spaces round a quoted one, and empty fields past the last.
type csvScanner struct {
	*Decoder
	delimiter  byte
	width      int
	padded     bool // spaces round any field are the writer's, not the value's
	skipTotals bool
	header     []byte    // as in Layout
	suspect    [256]bool // the bytes with which a record that is no row may start
	places     []int     // of each wanted column among the fields, or -1

	// Field j of row r lies strictly between bounds[r*stride+j] and the bound after it.
	bounds []int32
	stride int
	simple bool    // some fields are in quotes, and none has a quote within
	bare   bool    // the last chunk had no quotes, so the next is unlikely to
	walked []int32 // holds bounds, unless the marks serve as they are
}

func newCSVScanner(d *Decoder, l *Layout) *csvScanner {
	s := &csvScanner{Decoder: d, delimiter: l.delimiter, width: len(l.names), padded: l.padded, skipTotals: d.schema.reading.Totals == "skip"}
	for c := range s.suspect {
		s.suspect[c] = c <= ' ' || byte(c) == s.delimiter
	}
	if s.header = l.header; s.header != nil {
		s.suspect[s.header[0]], s.suspect[byteOrderMark[0]] = true, true
	}
	for _, c := range d.columns {
		s.places = append(s.places, slices.Index(l.names, c.Name))
	}
	return s
}

func csvMarks(delimiter byte) markSet { return markSet{delimiter, '"', 0xff, '\n'} }

// markFields marks what separates the chunk's fields and records.
func (d *Decoder) markFields(delimiter byte) {
	set := csvMarks(delimiter)
	if d.schema.reading.Unquoted {
		set.rare = '\n'
	}
	d.mark(d.data, set)
}

func (s *csvScanner) split(last bool) {
	regular := !s.schema.reading.Unquoted && !s.skipTotals && !s.bare && s.markSeparators(last) && s.regular()
	if !regular {
		s.markFields(s.delimiter)
		s.used, s.lines, s.simple = len(s.data), s.rare, false
		regular = s.regular()
		s.bare = regular
	}
	if regular {
		s.bounds, s.stride, s.rows = s.marks, s.width, s.rare
		return
	}
	s.lines = 0
	s.walked = s.walk(s.walked[:0], last, s.accept)
	s.bounds, s.stride = s.walked, s.width+1
}

// markSeparators marks the delimiters and newlines that are outside quotes, as far as the last whole
// record, and sets used and lines. It reports whether all quotes are as RFC 4180 has them.
func (s *csvScanner) markSeparators(last bool) bool {
	q := quoting{delimiter: s.delimiter, mayOpen: 1}
	s.unmark()
	s.inPieces(s.data, 0, func(blocks []byte, base int) {
		if q.astray == 0 {
			s.add(markOutsideQuotes(s.room(blocks), blocks, base, &q))
		}
	})
	if q.astray != 0 || q.inside != 0 && last {
		return false
	}
	end := len(s.marks) - 1
	for end > 0 && s.data[s.marks[end]] != '\n' {
		end--
	}
	s.marks, s.used = s.marks[:end+1], int(s.marks[end]+1)
	s.lines, s.bare, s.simple = q.lines-bytes.Count(s.data[s.used:], []byte("\n")), q.quotes == 0, q.quotes != 0 && q.doubled == 0
	return true
}

// regular reports whether the marks are just the separators of full records, which are all rows.
func (s *csvScanner) regular() bool {
	marks, data := s.marks, s.data
	if s.skipTotals || len(marks)-1 != s.rare*s.width {
		return false
	}
	for k := s.width; k < len(marks); k += s.width {
		start, end := marks[k-s.width]+1, marks[k]
		if data[end] != '\n' || s.suspect[data[start]] && s.isNoRow(data[start:end]) {
			return false
		}
	}
	return true
}

// isNoRow reports whether a record is empty, or is the header again, as where files were joined.
func (s *csvScanner) isNoRow(record []byte) bool {
	return s.isEmpty(record) || uint(len(record)-len(s.header)) <= uint(len(byteOrderMark+"\r")) && bytes.Equal(bareLine(record), s.header)
}

const byteOrderMark = "\ufeff"

// bareLine returns a line without a byte-order mark or a line end.
func bareLine(line []byte) []byte {
	return bytes.TrimRight(bytes.TrimPrefix(line, []byte(byteOrderMark)), "\r\n")
}

func (s *csvScanner) isEmpty(fields []byte) bool {
	for _, c := range fields {
		if c != s.delimiter && c != ' ' && c != '\t' && c != '\r' {
			return false
		}
	}
	return true
}

// accept returns how many of a record's bounds to keep: a row's worth, or none.
func (s *csvScanner) accept(bounds []int32) int {
	n, start, end := len(bounds)-1, int(bounds[0]+1), int(bounds[len(bounds)-1])
	switch {
	case s.suspect[s.data[start]] && s.isNoRow(s.data[start:end]), s.skipTotals && s.totalLabel(bounds) != "":
		return 0
	case n == s.width || n > s.width && s.isEmpty(s.data[bounds[s.width]:end]):
		return s.width + 1
	}
	s.broken(batch.SpanOf(start, end+1-start), fmt.Sprintf(
		"expected %d fields but found %d (if each line is a list of items, use format => 'baskets')", s.width, n))
	return 0
}

// walk splits the chunk into records of delimited fields. It appends to bounds
// as many of each record's as keep asks for, and counts a row if there are any.
func (d *Decoder) walk(bounds []int32, last bool, keep func(bounds []int32) int) []int32 {
	for k := 1; k < len(d.marks); {
		from, start := len(bounds), int(d.marks[k-1]+1)
		var lines int
		var end recordEnd
		bounds, k, lines, end = splitFields(bounds, d.data, d.marks, k)
		if end == atNewline {
			n := keep(bounds[from:])
			bounds, d.lines, d.rows = bounds[:from+n], d.lines+lines, d.rows+min(n, 1)
			continue
		}
		if end == inQuotes && !last {
			d.used = start
			return bounds[:from]
		}
		// There is no telling where such a record ends, so only its first line is given up.
		line, field := d.lineAt(start), len(bounds)-from
		if end == inQuotes {
			d.broken(line, fmt.Sprintf("the quote that opens field %d is never closed", field))
		} else {
			d.broken(line, fmt.Sprintf("field %d goes on after its closing quote (a quote within quotes is written twice; if quotes mean nothing here, say quote => '')", field))
		}
		bounds, k = bounds[:from], d.markAt(line.End())
		d.lines++
	}
	return bounds
}

type recordEnd uint8

const (
	atNewline recordEnd = iota
	inQuotes
	afterQuotes
)

// splitFields appends the bounds of the record that follows mark k-1. It returns
// the next mark, and the number of lines that the record takes.
func splitFields(bounds []int32, data []byte, marks []int32, k int) (_ []int32, next, lines int, end recordEnd) {
	bound := marks[k-1]
	bounds = append(bounds, bound)
	for {
		at := marks[k]
		k++
		if c := data[at]; c != '"' {
			bound, bounds = at, append(bounds, at)
			if c == '\n' {
				return bounds, k, lines + 1, atNewline
			}
			continue
		}
		if !isBlank(data, bound+1, at) {
			continue
		}
		for {
			if k == len(marks) {
				return bounds, k, lines, inQuotes
			}
			at = marks[k]
			k++
			if c := data[at]; c == '\n' {
				lines++
			} else if c == '"' {
				if data[at+1] != '"' {
					break
				}
				k++
			}
		}
		if data[marks[k]] == '"' || !isBlank(data, at+1, marks[k]) {
			return bounds, k, lines, afterQuotes
		}
	}
}

func isBlank(data []byte, from, to int32) bool {
	for ; from < to; from++ {
		if !isPadding(data[from]) {
			return false
		}
	}
	return true
}

func isPadding(c byte) bool { return c == ' ' || c == '\r' || c == '\t' }

func unpadded(data []byte, from, to int) (int, int) {
	for from < to && isPadding(data[from]) {
		from++
	}
	for from < to && isPadding(data[to-1]) {
		to--
	}
	return from, to
}

// field returns the value of the field at data[from:to].
func (d *Decoder) field(from, to int, trim bool) batch.Span {
	a, b := unpadded(d.data, from, to)
	switch {
	case a < b && d.data[a] == '"' && !d.schema.reading.Unquoted:
		from, to = a+1, b-1
		if bytes.IndexByte(d.data[from:to], '"') >= 0 {
			text, _ := d.unescape(from, to, '"')
			from, to = text.Off(), text.End()
		}
		if trim {
			from, to = unpadded(d.data, from, to)
		}
	case trim:
		from, to = a, b
	case from < to && d.data[to-1] == '\r' && d.data[to] == '\n':
		to--
	}
	return batch.SpanOf(from, to-from)
}

func (s *csvScanner) record(row int) batch.Span {
	start, line := int(s.bounds[row*s.stride]+1), s.lineAt(int(s.bounds[row*s.stride+s.width]))
	return batch.SpanOf(start, line.End()-start)
}

func (s *csvScanner) cells(text *batch.Vector, col int, trim bool) {
	spans, place := text.Spans, s.places[col]
	for row := 0; row < len(spans); row++ {
		var span batch.Span
		if place >= 0 {
			if s.simple {
				row += quotedFields(spans[row:], s.data, s.bounds[min(row*s.stride+place, len(s.bounds)):], s.stride)
			}
			if row += bareFields(spans[row:], s.data, s.bounds[min(row*s.stride+place, len(s.bounds)):], s.stride); row == len(spans) {
				return
			}
			bounds := s.bounds[row*s.stride+place:]
			span = s.field(int(bounds[0]+1), int(bounds[1]), trim || s.padded)
		}
		if spans[row] = span; span.Len() == 0 {
			text.SetNull(row)
		}
	}
}

// quotedFields is bareFields for fields in quotes, within which there are no more.
func quotedFields(spans []batch.Span, data []byte, bounds []int32, stride int) int {
	at := 0
	for row := range spans {
		from, to := int(bounds[at]+2), int(bounds[at+1]-1)
		if to > from && data[to] == '\r' {
			to--
		}
		if from >= to || data[from-1] != '"' || data[from] <= ' ' || data[to-1] <= ' ' {
			return row
		}
		spans[row] = batch.SpanOf(from, to-from)
		at += stride
	}
	return len(spans)
}

// bareFields sets the leading spans whose fields are not empty and have no quotes
// or padding, save for the CR of a CRLF. It returns their number.
func bareFields(spans []batch.Span, data []byte, bounds []int32, stride int) int {
	at := 0
	for row := range spans {
		from, to := int(bounds[at]+1), int(bounds[at+1])
		if from >= to || data[from] <= '"' {
			return row
		}
		if last := data[to-1]; last <= ' ' {
			if last != '\r' || data[to] != '\n' || data[to-2] <= ' ' {
				return row
			}
			to--
		}
		spans[row] = batch.SpanOf(from, to-from)
		at += stride
	}
	return len(spans)
}

func (s *csvScanner) fill(dst *batch.Vector, col int) { s.fillCells(s, dst, col, s.places[col]+1) }

func (s *csvScanner) evidence(col int) evidence {
	all := s.cellEvidence(s, col)
	all.quoted = s.delimiter == ','
	return all
}
