package format

import (
	"errors"
	"fmt"
	"slices"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/regex"
)

// lineScanner reads the formats that have one record a line and are not JSON.
type lineScanner struct {
	*Decoder
	parser lineParser
	places []int // of each wanted column among a row's cells, or -1
	width  int
	blanks bool // a blank line is a record

	table   []batch.Span
	records []batch.Span
}

// lineParser splits lines of one format.
type lineParser interface {
	// parse sets the cells, which come as absent, of the line at data[from:to], or says what is wrong with it.
	parse(d *Decoder, cells []batch.Span, from, to int) (cause string)
}

// absent is the span of a cell that is NULL. An empty one has another offset.
const absent batch.Span = 0

// cellOf returns the cell of data[from:to].
func cellOf(from, to int) batch.Span {
	if from == to {
		return batch.SpanOf(1, 0)
	}
	return batch.SpanOf(from, to-from)
}

func newLineScanner(d *Decoder, l *Layout, whole bool) *lineScanner {
	s := &lineScanner{Decoder: d, width: len(l.names), blanks: l.Format == Lines}
	names := l.names
	switch l.Format {
	case Lines:
		s.parser = wholeLine{}
	case Regex:
		s.parser = &matcher{Regex: d.schema.reading.Pattern}
	case AccessLog:
		s.parser = l.log
	case Logfmt:
		names = nil
		for _, c := range d.columns {
			names = append(names, c.Name)
		}
		s.parser, s.width = &pairParser{wanted: names, whole: whole && !d.schema.Declared(), keys: map[string]*pairKey{}}, len(names)
	}
	for _, c := range d.columns {
		s.places = append(s.places, IndexName(names, c.Name))
	}
	return s
}

func (s *lineScanner) split(bool) {
	s.table, s.records, s.ascii = s.table[:0], s.records[:0], false
	if f, isLog := s.parser.(*LogFormat); isLog && f.short > 0 {
		s.splitUsualLog()
	} else {
		for at := 0; at < s.used; s.lines++ {
			line := s.lineAt(at)
			s.addLine(line)
			at = line.End()
		}
	}
	s.rows = len(s.records)
}

func (s *lineScanner) addLine(line batch.Span) {
	from, to := line.Off(), line.End()-1
	if to > from && s.data[to-1] == '\r' {
		to--
	}
	if !s.blanks && isBlank(s.data, int32(from), int32(to)) {
		return
	}
	filled := len(s.table)
	s.table = batch.Extend(s.table, filled+s.width)
	if cause := s.parser.parse(s.Decoder, s.table[filled:], from, to); cause != "" {
		s.table = s.table[:filled]
		s.broken(line, cause)
	} else {
		s.records = append(s.records, line)
	}
}

func (s *lineScanner) record(row int) batch.Span { return s.records[row] }

func (s *lineScanner) cells(text *batch.Vector, col int, trim bool) {
	place := s.places[col]
	for row := range text.Spans {
		cell := absent
		if place >= 0 {
			cell = s.table[row*s.width+place]
		}
		if trim {
			from, to := unpadded(s.data, cell.Off(), cell.End())
			cell = batch.SpanOf(from, to-from)
		}
		if text.Spans[row] = cell; cell == absent || trim && cell.Len() == 0 {
			text.SetNull(row)
		}
	}
}

func (s *lineScanner) fill(dst *batch.Vector, col int) {
	if _, isLog := s.parser.(*LogFormat); isLog && dst.Type.Kind == batch.Timestamp {
		text := s.staging(dst, s.rows)
		if s.cells(text, col, false); parseLogTimes(dst, text, s.data) {
			return
		}
	}
	s.fillCells(s, dst, col, s.schema.index(s.columns[col].Name)+1)
}

func (s *lineScanner) evidence(col int) evidence { return s.cellEvidence(s, col) }

type wholeLine struct{}

func (wholeLine) parse(_ *Decoder, cells []batch.Span, from, to int) string {
	cells[0] = cellOf(from, to)
	return ""
}

// ParsePattern compiles the regular expression of the format regex.
func ParsePattern(text string) (*regex.Regex, error) {
	pattern, err := regex.Compile(text, false)
	if err == nil && pattern.General.NumSubexp() == 0 {
		err = errors.New(`it has no group to make a column of, as (?<level>\w+) would`)
	}
	return pattern, err
}

// matcher makes a cell of each named group or, if none has a name, of each group.
type matcher struct {
	*regex.Regex
	scratch regex.Matcher
}

func (m *matcher) names() []string {
	names := m.General.SubexpNames()[1:]
	if named := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return name == "" }); len(named) > 0 {
		names = named
	}
	return DistinctNames(names)
}

func (m *matcher) parse(d *Decoder, cells []batch.Span, from, to int) string {
	match, all := m.Find(&m.scratch, d.data[from:to], 1), len(cells) == m.General.NumSubexp()
	if len(match) == 0 {
		return fmt.Sprintf("%s does not match the pattern", excerpt(d.data[from:to]))
	}
	for i, name := range m.General.SubexpNames() {
		if i == 0 || name == "" && !all {
			continue
		}
		if match[2*i] >= 0 {
			cells[0] = cellOf(from+match[2*i], from+match[2*i+1])
		}
		cells = cells[1:]
	}
	return ""
}

// sniffLines completes the layout of a format that lineScanner reads.
func (s *Schema) sniffLines(l *Layout, text []byte) (*Layout, error) {
	l.Empty = len(text) == 0
	switch l.Format {
	case Logfmt:
		return l, nil
	case Lines:
		l.names, l.kinds = []string{"line"}, []batch.Kind{batch.Text}
	case Regex:
		if s.reading.Pattern == nil {
			return nil, errors.New(`the format regex needs a pattern, as in pattern => '(?<level>\w+): (?<text>.*)'`)
		}
		l.names = (&matcher{Regex: s.reading.Pattern}).names()
	case AccessLog:
		if l.log = s.reading.LogFormat; l.log == nil {
			l.log = usualLog()
		}
		l.names, l.kinds = l.log.names, l.log.kinds
	}
	if !s.Declared() {
		return l, nil
	}
	for _, c := range s.columns {
		if IndexName(l.names, c.Name) >= 0 {
			continue
		}
		if l.Format == AccessLog || len(l.names) != len(s.columns) {
			return nil, fmt.Errorf("there is no column %q in the format %s, which gives %q", c.Name, l.Format, l.names)
		}
		return l, s.matchDeclared(l, l.Format == Regex, len(l.names))
	}
	return l, nil
}
