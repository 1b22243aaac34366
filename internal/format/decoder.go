package format

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/segmentio/asm/utf8"

	"github.com/riffledb/riffle/internal/batch"
)

// Decoder turns chunks of one file into batches of some columns.
type Decoder struct {
	schema  *Schema
	columns []column // the wanted ones
	scanner scanner
	judge   judge
	strict  bool // a JSON object must have a wanted key

	// The chunk: its records, and after them the values that had to be unescaped.
	// Records stay as they came, to be kept whole if they are set aside.
	data []byte
	marker
	used, lines, rows int
	faults            []Fault
	novel             []string

	all, kept *batch.Batch
	good      []int32 // the rows of all that are kept
	text      *batch.Vector
}

// scanner is the part of a Decoder that knows the format. Columns are numbered as wanted.
type scanner interface {
	// split finds the records, sets used, lines and rows, and reports those that are broken.
	split(last bool)
	// record returns where a row is, with its newline.
	record(row int) batch.Span
	// fill sets dst to a column, and reports the rows that do not fit.
	fill(dst *batch.Vector, col int)
	// evidence returns what a column's values show of its type.
	evidence(col int) evidence
}

// Decoded is what a chunk held. It is valid until the next Decode.
type Decoded struct {
	Batch *batch.Batch // the good records
	// Used counts the bytes that were decoded, and Lines the lines in them. The
	// rest is the start of a record with a quoted newline.
	Used, Lines int
	Faults      []Fault  // the bad records, in order
	Novel       []string // the JSON keys that are not columns, in this chunk and perhaps in earlier ones
}

// Fault is a bad record.
type Fault struct {
	Record []byte // without its newline
	Line   int    // from 0, within the chunk
	Column int    // from 1, or 0 if the record as a whole is at fault
	Name   string // of the column
	Cause  string
	// Misfit is set if the record is sound and it is the inferred columns that are too narrow.
	Misfit bool
	// Of a Misfit: the value, quoted, and the option that would make room for it.
	Value, Cure string

	at batch.Span
}

// NewDecoder returns a decoder of the given columns, for a file with layout l. With
// whole, a JSON key that is not among the inferred columns makes its record a Misfit.
func (s *Schema) NewDecoder(l *Layout, columns []int, whole bool) *Decoder {
	d := &Decoder{schema: s, strict: s.reading.Strict, judge: judge{parsing: s.reading.Parsing}, text: batch.NewVector(batch.Text.Type())}
	types := make([]batch.Type, len(columns))
	for i, c := range columns {
		d.columns, types[i] = append(d.columns, s.columns[c]), s.columns[c].Type
	}
	d.all, d.kept = batch.New(types), batch.New(types)
	switch l.Format {
	case JSONL:
		d.scanner = newJSONScanner(d, whole)
	case Baskets:
		d.scanner = &basketScanner{Decoder: d, delimiter: l.delimiter, arrays: l.arrays}
	case AccessLog, Logfmt, Lines, Regex:
		d.scanner = newLineScanner(d, l, whole)
	default:
		d.scanner = newCSVScanner(d, l)
	}
	return d
}

// Decode decodes a chunk, which starts at a record and is empty or ends with a
// newline; last says that nothing follows it. The chunk is not changed, but its
// spare capacity is used: Slack, and room for the values that hold escapes. TEXT
// columns are views of it.
func (d *Decoder) Decode(chunk []byte, last bool) Decoded {
	d.split(chunk, last)
	if !d.ascii && !utf8.Valid(chunk[:d.used]) {
		for row := range d.rows {
			if at := d.scanner.record(row); !utf8.Valid(d.bytes(at)) {
				d.broken(at, d.schema.notUTF8())
			}
		}
	}
	d.all.Len = d.rows
	for i, dst := range d.all.Cols {
		d.scanner.fill(dst, i)
	}
	out := Decoded{Batch: d.all, Used: d.used, Lines: d.lines, Novel: d.novel}
	if len(d.faults) > 0 {
		out.Faults = d.placeFaults()
		d.good = d.goodRows(out.Faults)
		d.kept.Gather(d.all, d.good)
		out.Batch = d.kept
	}
	return out
}

// Records sets dst to a view of the rows that Decode last gave, as they were
// written but for their line ends.
func (d *Decoder) Records(dst *batch.Vector) {
	if len(d.faults) == 0 {
		d.good = batch.Iota(d.good, 0, d.rows)
	}
	dst.Reset(len(d.good))
	dst.ShareData(d.data)
	for i, row := range d.good {
		at := d.scanner.record(int(row))
		n := at.Len()
		for n > 0 && (d.data[at.Off()+n-1] == '\n' || d.data[at.Off()+n-1] == '\r') {
			n--
		}
		dst.Spans[i] = batch.SpanOf(at.Off(), n)
	}
}

// notUTF8 is the cause to give for such bytes.
func (s *Schema) notUTF8() string {
	if name := s.reading.Encoding; name != "" {
		return fmt.Sprintf("the bytes are not text in the encoding given; check encoding => '%s'", name)
	}
	return "the bytes are not UTF-8; name their encoding, as in encoding => 'windows-1252'"
}

func (d *Decoder) split(chunk []byte, last bool) {
	d.data, d.faults = slices.Grow(chunk, Slack), d.faults[:0]
	d.used, d.lines, d.rows = len(chunk), 0, 0
	d.scanner.split(last)
}

func (d *Decoder) bytes(s batch.Span) []byte { return d.data[s.Off():s.End()] }

// lineAt returns the span from start to the end of its line, with the newline.
func (d *Decoder) lineAt(start int) batch.Span {
	if start < len(d.data) && d.data[start] == '\n' { // as after a row's last field
		return batch.SpanOf(start, 1)
	}
	return batch.SpanOf(start, bytes.IndexByte(d.data[start:], '\n')+1)
}

// markAt returns the index of the first mark at or after offset.
func (d *Decoder) markAt(offset int) int {
	k, _ := slices.BinarySearch(d.marks, int32(offset))
	return k
}

// broken reports a record that is at fault as a whole.
func (d *Decoder) broken(record batch.Span, cause string) {
	if !utf8.Valid(d.bytes(record)) {
		cause = d.schema.notUTF8()
	}
	d.faults = append(d.faults, Fault{at: record, Cause: cause})
}

// unfit reports a value that is not of its column's type. number is the column's place, from 1.
func (d *Decoder) unfit(row int, c *column, number int, value []byte) {
	shown := excerpt(value)
	if _, isJSON := d.scanner.(*jsonScanner); isJSON && bytes.HasPrefix(value, []byte(`"`)) {
		shown = "the string " + excerpt(value[1:len(value)-1])
	}
	cause := fmt.Sprintf("%s is not a valid %s", shown, c.Type)
	switch {
	case c.inferred && c.shape.kind == batch.Null:
		cause = shown + " is the first value of a column whose type was not known"
	case c.inferred:
		cause = fmt.Sprintf("%s does not fit %s, the type inferred from earlier records", shown, c.Type)
	}
	if k := c.Type.Kind; !c.inferred && (k == batch.Date || k == batch.Timestamp) && d.schema.reading.DateOrder == "" {
		if e := d.judge.evidenceOf(bytes.Trim(value, `"`)); e.differs && e.either().isTime() {
			cause += " unless date_order => 'dmy' or date_order => 'mdy' says how to read it"
		}
	}
	f := Fault{at: d.scanner.record(row), Column: number, Name: c.Name, Cause: cause, Misfit: c.inferred}
	if f.Misfit {
		wider := c.shape.join(d.judge.shapeOf(value))
		if wider.kind == c.shape.kind { // it has the look of the type, but does not convert
			wider = shape{kind: batch.Text}
		}
		f.Value, f.Cure = shown, TypesOption(c.Name, wider.sqlType())
	}
	d.faults = append(d.faults, f)
}

// novelKey reports a record with a key that is no column.
func (d *Decoder) novelKey(record batch.Span, key []byte) {
	d.faults = append(d.faults, Fault{at: record, Misfit: true, Cure: TypesOption(string(key), batch.Text.Type()),
		Cause: fmt.Sprintf("the key %s is not among the columns inferred from earlier records", excerpt(key))})
}

func excerpt(value []byte) string {
	const most = 60
	if len(value) > most {
		return strconv.Quote(string(bytes.ToValidUTF8(value[:most], nil))) + "..."
	}
	return strconv.Quote(string(value))
}

// placeFaults keeps the first fault of each record, in order, and finds their lines.
func (d *Decoder) placeFaults() []Fault {
	slices.SortStableFunc(d.faults, func(a, b Fault) int { return cmp.Compare(a.at, b.at) })
	faults := slices.CompactFunc(d.faults, func(a, b Fault) bool { return a.at == b.at })
	line, counted := 0, 0
	for i := range faults {
		f := &faults[i]
		line += bytes.Count(d.data[counted:f.at.Off()], []byte("\n"))
		f.Line, counted = line, f.at.Off()
		f.Record = bytes.TrimRight(d.bytes(f.at), "\r\n")
	}
	return faults
}

func (d *Decoder) goodRows(faults []Fault) []int32 {
	rows := make([]int32, 0, d.rows)
	for row := range d.rows {
		at := d.scanner.record(row)
		for len(faults) > 0 && faults[0].at < at {
			faults = faults[1:]
		}
		if len(faults) == 0 || faults[0].at != at {
			rows = append(rows, int32(row))
		}
	}
	return rows
}

// staging returns a vector of n rows for the spans of a column bound for dst:
// dst itself, unless they need converting.
func (d *Decoder) staging(dst *batch.Vector, n int) *batch.Vector {
	if dst.Type.Kind != batch.Text {
		dst = d.text
	}
	dst.Reset(n)
	return dst
}

// convert finishes a column whose spans are in text, which came from staging.
// It returns the rows that do not fit, in no order. want is nil for a declared type.
func (d *Decoder) convert(dst, text *batch.Vector, want *shape) (bad []int32) {
	text.ShareData(d.data)
	d.nullNamed(text)
	n, parsing := text.Len(), d.judge.parsing
	if want != nil && want.kind != batch.Text {
		bad = d.judge.strays(text, *want)
	}
	switch {
	case dst == text:
	case dst.Type.Kind == batch.Null:
		dst.Reset(n)
		for i := range n {
			dst.SetNull(i)
		}
	case ParseColumn(dst, text, parsing) >= 0:
		parsing.Lenient = true
		if ParseColumn(dst, text, parsing); want == nil && d.respellFailed(dst, text) {
			ParseColumn(dst, text, parsing)
		}
		for i := range n {
			if dst.IsNull(i) && !text.IsNull(i) {
				bad = append(bad, int32(i))
			}
		}
	}
	return bad
}

// nullNamed makes NULL the texts that the user has said stand for it.
func (d *Decoder) nullNamed(text *batch.Vector) {
	for _, null := range d.schema.reading.Nulls {
		for i, s := range text.Spans {
			if s.Len() == len(null) && string(d.bytes(s)) == null {
				text.SetNull(i)
			}
		}
	}
}

// want returns the shape that a column's values must keep to, or nil if its type is declared.
func (c *column) want() *shape {
	if !c.inferred {
		return nil
	}
	return &c.shape
}

// owners turns elements into the rows of arrays that hold them. The arrays are in order.
func owners(elements []int32, arrays []batch.Span) []int32 {
	for i, e := range elements {
		row, _ := slices.BinarySearchFunc(arrays, int(e)+1, func(s batch.Span, end int) int { return cmp.Compare(s.End(), end) })
		elements[i] = int32(row)
	}
	return elements
}
