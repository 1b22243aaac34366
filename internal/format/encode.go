package format

import (
	"bytes"
	"fmt"
	"slices"
	"time"

	"github.com/riffledb/riffle/internal/batch"
)

// Encoder writes rows as lines of text. It remembers the text of recent values,
// so each goroutine needs its own.
//
// It takes a batch in two passes. The first turns each column into spans of ready
// text, and the second, a stitcher, joins those into lines. The few cells that
// they leave, such as text to be escaped, are written by appendCell, which can write any.
type Encoder struct {
	// OmitLastZero makes JSONL leave out the last field, a BIGINT that is not the
	// only one, from the rows where it is 0.
	OmitLastZero bool

	dialect  dialect
	header   []byte
	columns  []encodedColumn
	stitcher stitcher
	scratch  []byte
}

// dialect is what sets one output format apart.
type dialect struct {
	json, baskets bool
	inert         bool // text must not be taken for a formula
	delimiter     byte
	zone          *time.Location
}

// NewEncoder returns an encoder of rows with these fields, which shows timestamps
// in zone. The formats are:
//
//   - csv and tsv, quoted as in RFC 4180. NULL is nothing, and empty text is "".
//   - spreadsheet, csv with a byte-order mark and text that cannot be a formula.
//   - jsonl, an object a line.
//   - baskets, the elements of the only array among the fields, between spaces.
func NewEncoder(name string, fields []batch.Field, zone *time.Location) (*Encoder, error) {
	d, lineEnd := dialect{delimiter: ',', zone: zone}, "\n"
	switch name {
	case "csv":
	case "spreadsheet":
		d.inert = true
	case "tsv":
		d.delimiter = '\t'
	case "jsonl":
		d.json, lineEnd = true, "}\n"
	case "baskets":
		d.baskets = true
	default:
		return nil, fmt.Errorf("cannot write the format %q; use csv, tsv, spreadsheet, jsonl, parquet or baskets", name)
	}
	e := &Encoder{dialect: d, stitcher: stitcher{special: d.delimiter, highBytes: 0x80}}
	if e.stitcher.lineEnd, _ = shortTextOf(lineEnd); d.json {
		e.stitcher.special, e.stitcher.highBytes = '\\', 0
	}
	if d.inert {
		e.header = []byte("\ufeff")
	}
	for i, f := range fields {
		if !d.baskets || f.Type.Kind == batch.Array {
			e.addColumn(i, f, memoBitsOf(len(fields)))
		}
	}
	switch {
	case d.baskets && len(e.columns) != 1:
		return nil, fmt.Errorf("the baskets format writes one array column, and these rows have %d; use csv or jsonl", len(e.columns))
	case len(e.columns) == 0:
		return nil, fmt.Errorf("cannot write rows with no columns as %s", name)
	}
	return e, nil
}

func (e *Encoder) addColumn(index int, f batch.Field, memoBits int) {
	var lead []byte
	if len(e.columns) > 0 {
		lead = []byte{e.dialect.delimiter}
	} else if e.dialect.json {
		lead = []byte{'{'}
	}
	if e.dialect.json {
		lead = append(appendJSONString(lead, []byte(f.Name)), ':')
	} else if !e.dialect.baskets {
		e.header = e.dialect.appendField(append(e.header, lead...), []byte(f.Name))
	}
	c, l := newEncodedColumn(e.dialect, f.Type, string(lead))
	c.index, c.memoBits = index, memoBits
	e.columns, e.stitcher.lanes = append(e.columns, c), append(e.stitcher.lanes, l)
}

// Header appends the line of column names, if the format has one.
func (e *Encoder) Header(buf []byte) []byte {
	if e.header == nil {
		return buf
	}
	return append(append(buf, e.header...), '\n')
}

// Append appends a line for each row of b, whatever its Diff. It may overwrite
// all the spare capacity of buf.
func (e *Encoder) Append(buf []byte, b *batch.Batch) []byte {
	s := &e.stitcher
	s.lanes, s.rows, s.row, s.col = s.lanes[:len(e.columns)], b.Len, 0, 0
	for k := range e.columns {
		c := &e.columns[k]
		c.prepare(&s.lanes[k], b.Cols[c.index], b.Len)
	}
	optional := -1
	if last := len(e.columns) - 1; e.OmitLastZero && e.dialect.json && last > 0 {
		if v := b.Cols[last]; len(v.Nulls) == 0 && !slices.ContainsFunc(v.Ints, func(x int64) bool { return x != 0 }) {
			s.lanes = s.lanes[:last]
		} else {
			s.lanes[last].mode, optional = laneManual, last
		}
	}
	for s.row < s.rows {
		buf = batch.Reserve(buf, 1024)
		buf = buf[:len(buf)+s.run(buf[len(buf):min(cap(buf), len(buf)+stitchWindow)])]
		if s.row == s.rows {
			break
		}
		c := &e.columns[s.col]
		if v := b.Cols[c.index]; s.col != optional || v.Ints[s.row] != 0 || v.IsNull(s.row) {
			buf = e.appendCell(append(buf, c.lead...), v, s.row)
		}
		if s.col++; s.col == len(s.lanes) {
			buf, s.row, s.col = append(buf, s.lineEnd.bytes()...), s.row+1, 0
		}
	}
	return buf
}

func (e *Encoder) appendCell(buf []byte, v *batch.Vector, i int) []byte {
	switch d := &e.dialect; {
	case d.json:
		return AppendJSON(buf, v, i, d.zone)
	case v.IsNull(i) || v.Type.Kind == batch.Null:
		return buf
	case d.baskets:
		return appendBasket(buf, v, i, d.zone)
	case v.Type.Kind == batch.Text:
		return d.appendField(buf, v.Text(i))
	default:
		e.scratch = AppendText(e.scratch[:0], v, i, d.zone)
		return d.appendField(buf, e.scratch)
	}
}

func (d *dialect) appendField(buf, text []byte) []byte {
	if d.inert {
		return appendInert(buf, text)
	}
	return appendDelimited(buf, text, d.delimiter)
}

// appendDelimited appends a field of CSV or TSV, in quotes if it needs them.
func appendDelimited(buf, s []byte, delimiter byte) []byte {
	plain := plainPrefix(s, '"', delimiter)
	for plain < len(s) && s[plain] != '"' && s[plain] != delimiter && s[plain] != '\n' && s[plain] != '\r' {
		plain += 1 + plainPrefix(s[plain+1:], '"', delimiter)
	}
	if plain == len(s) && plain > 0 {
		return append(buf, s...)
	}
	buf = append(append(buf, '"'), s[:plain]...)
	for s = s[plain:]; ; {
		before, after, found := bytes.Cut(s, []byte{'"'})
		if buf = append(append(buf, before...), '"'); !found {
			return buf
		}
		buf, s = append(buf, '"'), after
	}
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
