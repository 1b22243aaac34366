package format

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/segmentio/asm/utf8"

	"github.com/riffledb/riffle/internal/batch"
)

// sniffRecords is how many records decide the separator and the header.
const sniffRecords = 64

// sampleRecord is a record that is not wholly empty, with its fields trimmed.
type sampleRecord struct {
	start, end int
	fields     []string
}

func (r sampleRecord) filled() int {
	n := 0
	for _, f := range r.fields {
		n += oneIf(f != "")
	}
	return n
}

// csvSample is the first records of a file, split by one delimiter.
type csvSample struct {
	*Decoder
	delimiter byte
	records   []sampleRecord
	width     int // the commonest number of fields
	agree     int // the records that have it
	above     int // the lines of the file before the text
}

// sampleCSV splits little more of the text than it needs.
func (s *Schema) sampleCSV(text []byte, delimiter byte, last bool) *csvSample {
	for size := 8 << 10; size < len(text); size *= 8 {
		head := text[:bytes.LastIndexByte(text[:size], '\n')+1]
		if sample := s.splitSample(head, delimiter, false); len(sample.records) == sniffRecords {
			return sample
		}
	}
	return s.splitSample(text, delimiter, last)
}

func (s *Schema) splitSample(text []byte, delimiter byte, last bool) *csvSample {
	d := &Decoder{schema: s, judge: judge{parsing: s.reading.Parsing}, data: slices.Clip(text)}
	sample, widths := &csvSample{Decoder: d, delimiter: delimiter}, map[int]int{}
	d.markFields(delimiter)
	d.walk(nil, last, func(bounds []int32) int {
		if len(sample.records) == sniffRecords {
			return 0
		}
		r := sampleRecord{start: int(bounds[0] + 1), end: int(bounds[len(bounds)-1] + 1)}
		for i, to := range bounds[1:] {
			r.fields = append(r.fields, string(d.bytes(d.field(int(bounds[i]+1), int(to), true))))
		}
		if n := len(r.fields); r.filled() > 0 {
			sample.records = append(sample.records, r)
			if widths[n]++; widths[n] > sample.agree || widths[n] == sample.agree && n > sample.width {
				sample.width, sample.agree = n, widths[n]
			}
		}
		return 0
	})
	return sample
}

// beats reports whether a's delimiter explains the file better than b's. A
// comma loses a draw, being the likeliest to stand within values.
func (a *csvSample) beats(b *csvSample) bool {
	if a.width < 2 || b.width < 2 {
		return a.width > max(b.width, 1)
	}
	return a.agree > b.agree || a.agree == b.agree && (a.width > b.width || a.width == b.width && b.delimiter == ',')
}

// splitsValues reports whether the delimiter more likely stands within the values of
// one column: a single word heads them, and no header plainly follows that word.
func (c *csvSample) splitsValues() bool {
	full := slices.IndexFunc(c.records, func(r sampleRecord) bool { return len(r.fields) == c.width })
	return full > 0 && len(c.records[0].fields) == 1 && !strings.Contains(c.records[0].fields[0], " ") &&
		!c.isGap(full-1) && !c.headerOverValues(c.records[full:])
}

// isMisnamedCSV reports whether a text that should be TSV has no tab, and has a header and values between commas or semicolons.
func (s *Schema) isMisnamedCSV(text []byte, last bool) bool {
	return bytes.IndexByte(text, '\t') < 0 && slices.ContainsFunc([]byte(",;"), func(delimiter byte) bool {
		c := s.sampleCSV(text, delimiter, last)
		return c.width > 1 && len(c.records[0].fields) == c.width && c.headerOverValues(c.records)
	})
}

func (s *Schema) sniffCSV(l *Layout, text []byte, last bool) (*Layout, error) {
	if first, _, _ := bytes.Cut(text, []byte("\n")); !s.reading.Strict && isSeparatorLine(first) {
		l.delimiter = cmp.Or(s.reading.Delimiter, bareLine(first)[len("sep=")])
		l.Start, l.Line, text = l.Start+len(first)+1, 1, text[min(len(first)+1, len(text)):]
	}
	delimiters := []byte{l.delimiter}
	if l.delimiter == 0 {
		delimiters = []byte(",\t;|")
	}
	var sample *csvSample
	for _, delimiter := range delimiters {
		if next := s.sampleCSV(text, delimiter, last); sample == nil || next.beats(sample) && !next.splitsValues() {
			sample, next.above = next, l.Line
		}
		if s.reading.Strict && sample.explains() {
			break
		}
	}
	if f := sample.faults; len(f) > 0 && (len(sample.records) == 0 || f[0].at.Off() < sample.records[0].start) {
		return nil, fmt.Errorf("line %d: %s", sample.above+sample.placeFaults()[0].Line+1, f[0].Cause)
	}
	if len(sample.records) == 0 {
		return nil, nil
	}
	records, header := sample.records, sample.isHeader(sample.records)
	if titles := sample.titles(); titles > 0 {
		records, header = records[titles:], true
	}
	var err error
	if !header {
		header, err = sample.numberedHeader(records)
	}
	if header {
		records, err = sample.foldHeader(records)
	}
	if err != nil {
		return nil, err
	}
	first := records[0]
	if header {
		if !utf8.Valid(text[first.start:first.end]) {
			return nil, fmt.Errorf("line %d: %s", sample.lineOf(first), s.notUTF8())
		}
		l.Start, l.Line = l.Start+first.end, l.Line+bytes.Count(text[:first.end], []byte("\n"))
		if !s.reading.Strict && sample.headerOverValues(records) {
			l.header = bytes.Clone(bareLine(text[first.start:first.end]))
		}
	} else {
		first.fields = make([]string, len(first.fields))
	}
	for n := len(first.fields); header && n > 1 && isUnused(records, n-1); n-- {
		first.fields = first.fields[:n-1]
	}
	line := text[first.start:first.end]
	l.padded = len(first.fields) > 1 && bytes.Count(line, []byte{sample.delimiter, ' '}) == bytes.Count(line, []byte{sample.delimiter})
	l.delimiter, l.names, l.Empty = sample.delimiter, DistinctNames(first.fields), header && len(records) == 1
	if s.reading.Strict && header {
		return l, s.matchHeader(l)
	}
	if s.Declared() {
		return l, s.matchDeclared(l, header, sample.width)
	}
	s.matchEarlier(l.names)
	fits := func(r sampleRecord) bool { return len(r.fields) != sample.width || r.fields[sample.width-1] == "" }
	if len(records) > 2 && len(l.names) < sample.width && !slices.ContainsFunc(records[1:], fits) {
		return nil, fmt.Errorf("the first line has %d fields but the rows have %d; name them all with columns => 'name TYPE, ...', "+
			"or give another delimiter if %q is part of the values", len(l.names), sample.width, l.delimiter)
	}
	return l, nil
}

// isSeparatorLine reports whether a line is Excel's sep=; or the like.
func isSeparatorLine(line []byte) bool {
	mark, found := bytes.CutPrefix(bareLine(line), []byte("sep="))
	return found && len(mark) == 1 && bytes.ContainsAny(mark, ",;|\t")
}

// matchEarlier respells the names that an earlier file has in another letter case.
func (s *Schema) matchEarlier(names []string) {
	for _, c := range s.columns {
		if at := IndexName(names, c.Name); at >= 0 && s.index(names[at]) < 0 {
			names[at] = c.Name
		}
	}
}

// isUnused reports whether a field has neither a name nor a value, as when every
// line ends with a delimiter.
func isUnused(records []sampleRecord, field int) bool {
	return !slices.ContainsFunc(records, func(r sampleRecord) bool { return field < len(r.fields) && r.fields[field] != "" })
}

// titles returns the number of records that stand above the header.
func (c *csvSample) titles() int {
	if header := c.schema.reading.Header; c.width < 2 || c.schema.reading.Strict || header != nil && !*header {
		return 0
	}
	comments := slices.IndexFunc(c.records, func(r sampleRecord) bool { return c.data[r.start] != '#' })
	if comments > 0 && len(c.records[comments].fields) == c.width && c.headerOverValues(c.records[comments:]) {
		return comments
	}
	for n, r := range c.records {
		if c.schema.reading.HeaderRows > 1 && len(r.fields) >= c.width && !c.isGap(n) {
			return n // merged cells leave the top of such a header mostly empty
		}
		lone := r.filled() == 1 && r.fields[0] != ""
		if len(r.fields) < c.width && (lone || 2*len(r.fields) <= c.width || c.isGap(n)) || lone && c.headerOverValues(c.records[n+1:]) ||
			lone && c.width > 2 && n+1 < len(c.records) {
			continue
		}
		numbered, _ := c.numberedHeader(c.records[n:])
		if len(r.fields) >= c.width && 2*r.filled() > c.width && (numbered || c.isHeader(c.records[n:])) {
			return n
		}
		break
	}
	return 0
}

// isGap reports whether an empty row follows record n.
func (c *csvSample) isGap(n int) bool {
	return n+1 < len(c.records) && c.records[n+1].start > c.records[n].end
}

// isHeader reports whether the first of the records names the fields of the others.
func (c *csvSample) isHeader(records []sampleRecord) bool {
	s, first := c.schema, records[0].fields
	if s.reading.Header != nil {
		return *s.reading.Header
	}
	if s.reading.HeaderRows > 0 || s.reading.Units != nil {
		return true
	}
	// The columns are declared, or come from an earlier file.
	for _, column := range s.columns {
		if IndexName(first, column.Name) >= 0 {
			return true
		}
	}
	if s.reading.Strict {
		return false
	}
	if s.Declared() {
		typed := false
		for i, column := range s.columns[:min(len(first), len(s.columns))] {
			if c.fieldShape(first[i]).kind != batch.Null && column.Type.Kind != batch.Text {
				if typed = true; c.judge.converts([]byte(first[i]), column.Type) || (shape{kind: column.Type.Kind}).isTime() && c.isData(first[i]) {
					return false
				}
			}
		}
		return typed
	}
	return c.headerOverValues(records) || !slices.ContainsFunc(first, c.isData)
}

// headerOverValues reports whether some column is text in the first record, and
// numbers or times in the others.
func (c *csvSample) headerOverValues(records []sampleRecord) bool {
	if len(records) == 0 {
		return false
	}
	for i, name := range records[0].fields {
		if c.shapeBelow(records, i).isValue() && name != "" && !c.isData(name) && !c.schema.isNullWord([]byte(name)) {
			return true
		}
	}
	return false
}

// shapeBelow returns the shape of a field in the records after the first, but for a total and for the first again.
func (c *csvSample) shapeBelow(records []sampleRecord, field int) (below shape) {
	first := bareLine(c.data[records[0].start:records[0].end])
	for _, r := range records[1:] {
		if field < len(r.fields) && below.kind != batch.Text && !isTotalWord([]byte(r.fields[field])) && !bytes.Equal(bareLine(c.data[r.start:r.end]), first) {
			below = below.join(c.fieldShape(r.fields[field]))
		}
	}
	return below
}

// isData reports whether a field is a number, a time or a code such as 007, and so hardly a name.
func (c *csvSample) isData(field string) bool {
	digits := strings.TrimPrefix(field, "+")
	return c.fieldShape(field).isValue() || digits != "" && digitRun([]byte(digits)) == len(digits)
}

func (c *csvSample) fieldShape(field string) shape {
	if field == "" || c.schema.isNullWord([]byte(field)) {
		return shape{}
	}
	return c.judge.evidenceOf([]byte(field)).either()
}

func (a shape) isValue() bool { return a.kind != batch.Null && a.kind != batch.Text }

// DistinctNames names empty fields by their place, and numbers repeated ones.
func DistinctNames(fields []string) []string {
	names, written, taken := make([]string, len(fields)), map[string]bool{}, map[string]bool{}
	for _, f := range fields {
		written[f] = true
	}
	repeats := map[string]int{}
	for i, f := range fields {
		base := f
		if f == "" {
			base = fmt.Sprintf("column%d", i)
		}
		name := base
		for taken[name] || name != f && written[name] {
			repeats[base]++
			name = fmt.Sprintf("%s_%d", base, repeats[base])
		}
		names[i], taken[name] = name, true
	}
	return names
}

// matchDeclared gives the declared columns their fields: by name if the header
// has them all, and otherwise in order. width is the usual number of fields.
func (s *Schema) matchDeclared(l *Layout, header bool, width int) error {
	names, missing, moved := make([]string, len(l.names)), "", false
	for i, c := range s.columns {
		if at := IndexName(l.names, c.Name); at >= 0 && names[at] == "" {
			names[at], moved = c.Name, moved || at != i
		} else if missing == "" {
			missing = c.Name
		}
	}
	if missing != "" {
		if n := len(s.columns); header && (moved && n == len(names) || n != len(names) && n != width) {
			return fmt.Errorf("columns => names %q, but the header has: %s", missing, strings.Join(l.names, ", "))
		}
		names = make([]string, len(s.columns))
		for i, c := range s.columns {
			names[i] = c.Name
		}
	}
	l.names = names
	return nil
}

// IndexName finds a name in any letter case, an exact match first.
func IndexName(names []string, name string) int {
	if i := slices.Index(names, name); i >= 0 {
		return i
	}
	return slices.IndexFunc(names, func(n string) bool { return strings.EqualFold(n, name) })
}

// IndexField finds a field by its name in any letter case, an exact match first, or gives -1.
func IndexField(fields []batch.Field, name string) int {
	if i := slices.IndexFunc(fields, func(f batch.Field) bool { return f.Name == name }); i >= 0 {
		return i
	}
	return slices.IndexFunc(fields, func(f batch.Field) bool { return strings.EqualFold(f.Name, name) })
}
