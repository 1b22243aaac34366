package format

import (
	"bytes"
	"slices"
	"strings"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/regex"
)

// Limits on input.
const (
	MaxRecord  = 16 << 20 // bytes
	MaxNesting = 256      // levels of JSON
	maxKeys    = 4096     // columns inferred from JSON keys
)

// Reading is what the user has said about an input. Zero values leave it to the data.
type Reading struct {
	Format    string // one of Inputs
	Columns   []batch.Field
	Types     []batch.Field // of some columns, while the rest are inferred
	Header    *bool
	Delimiter byte
	Unquoted  bool     // a quote in CSV is a character like any other
	Decimal   byte     // the decimal mark
	DateOrder string   // "dmy" or "mdy"
	Nulls     []string // spellings of NULL, besides an empty CSV field
	Parsing   Parsing
	// Strict is for rows that are to be stored in the Columns, all of which are read.
	// No line is passed over on a guess, and whatever has names goes by them.
	Strict bool

	HeaderRows int    // that make up the names, or 0
	Units      *bool  // a row of units follows the header
	Totals     string // "skip" or "keep"
	LogFormat  *LogFormat
	Pattern    *regex.Regex
	Encoding   string // from which the text has been made UTF-8, or ""
}

// Schema is the columns of a source, declared or as inferred so far. It is
// immutable, and columns keep their places in the schemas derived from it.
type Schema struct {
	reading Reading
	columns []column
}

type column struct {
	batch.Field
	inferred bool
	typed    bool     // by Reading.Types
	seen     evidence // if inferred
	// What settle makes of that.
	shape     shape
	style     style
	undecided bool
}

// NewSchema returns a schema with the declared columns, if any.
func NewSchema(r Reading) *Schema {
	s := &Schema{reading: r}
	for _, f := range r.Columns {
		s.columns = append(s.columns, r.declare(f))
	}
	return s
}

// declare returns a column whose type the user gave.
func (r Reading) declare(f batch.Field) column {
	c := column{Field: f}
	if f.Type.Kind.Numeric() && r.Decimal != 0 || f.Type.Kind <= batch.Date && f.Type.Kind >= batch.Timestamp && r.DateOrder != "" {
		c.style = style(oneIf(f.Type.Kind.Numeric() && r.Decimal == ',' || !f.Type.Kind.Numeric() && r.DateOrder == "mdy"))
		c.seen.respelt[c.style] = true
	}
	return c
}

// Fields returns the columns. One that has only ever been NULL has the type of NULL.
func (s *Schema) Fields() []batch.Field {
	fields := make([]batch.Field, len(s.columns))
	for i, c := range s.columns {
		fields[i] = c.Field
	}
	return fields
}

// Declared reports whether the user gave the columns, so that none is inferred.
func (s *Schema) Declared() bool { return len(s.reading.Columns) > 0 }

// Unseen returns the columns whose type awaits a first value.
func (s *Schema) Unseen() []int {
	var unseen []int
	for i, c := range s.columns {
		if c.inferred && c.shape.kind == batch.Null {
			unseen = append(unseen, i)
		}
	}
	return unseen
}

// MayWiden returns those of some columns that a later value might not fit.
func (s *Schema) MayWiden(columns []int) []int {
	return slices.DeleteFunc(slices.Clone(columns), func(i int) bool {
		return !s.columns[i].inferred || s.columns[i].shape == shape{kind: batch.Text}
	})
}

// Freeze returns the schema for input that cannot be read again, where no
// column will ever widen: those with no value yet are TEXT, and those that can
// hold any value take any.
func (s *Schema) Freeze() *Schema {
	t := s.clone()
	for _, i := range s.Unseen() {
		t.widen(i, plainly(shape{kind: batch.Text, array: s.columns[i].shape.array}))
	}
	for i, c := range t.columns {
		t.columns[i].inferred = c.inferred && c.shape.kind != batch.Text && c.shape.kind != batch.JSON
	}
	return t
}

// Learn returns the schema widened to fit the whole records at the start of
// data. It passes over broken records.
func (s *Schema) Learn(l *Layout, data []byte) *Schema {
	if s.Declared() {
		return s
	}
	t := s.clone()
	if l.Format == Baskets {
		t.widen(t.add("items"), plainly(shape{kind: batch.Text, array: true}))
		return t
	}
	for i, name := range l.names {
		known := len(t.columns)
		if at := t.add(name); at == known && i < len(l.kinds) && l.kinds[i] != batch.Null && !t.columns[at].typed {
			t.columns[at] = column{Field: batch.Field{Name: name, Type: l.kinds[i].Type()}}
		}
	}
	if l.Fixed() {
		return t
	}
	// Pieces bound the table of rows by keys, should every line have keys of its own.
	for size := 32 << 10; len(data) > 0; {
		piece := data[:min(size, len(data))]
		used := t.learn(l, slices.Clip(piece[:bytes.LastIndexByte(piece, '\n')+1]))
		if used == 0 && size >= len(data) {
			break
		}
		if data = data[used:]; used == 0 {
			size *= 2
		}
	}
	return t
}

func (s *Schema) learn(l *Layout, data []byte) (used int) {
	d := s.NewDecoder(l, s.all(), false)
	d.split(data, false)
	if known := len(s.columns); len(d.novel) > 0 && known < maxKeys {
		for _, name := range d.novel[:min(len(d.novel), maxKeys-known)] {
			s.add(name)
		}
		d = s.NewDecoder(l, s.all(), false)
		d.split(data, false)
	}
	for i, c := range s.columns {
		if c.inferred && !c.seen.isText() {
			s.columns[i].seen = c.seen.join(d.scanner.evidence(i))
		}
	}
	s.settle()
	return d.used
}

// Merge returns the schema widened to fit all that other does, and whether that changed it.
func (s *Schema) Merge(other *Schema) (*Schema, bool) {
	t := s.clone()
	for _, c := range other.columns {
		if at := t.add(c.Name); c.inferred {
			t.columns[at].seen = t.columns[at].seen.join(c.seen)
		}
	}
	t.settle()
	return t, !slices.EqualFunc(s.columns, t.columns, func(a, b column) bool { return a.seen == b.seen })
}

// Fit returns the schema widened to fit the chunk in which f, a Misfit, was found.
func (s *Schema) Fit(l *Layout, chunk []byte, f Fault) *Schema {
	t := s.Learn(l, chunk)
	if i := s.index(f.Name); i >= 0 && t.columns[i].seen == s.columns[i].seen {
		t.widen(i, plainly(shape{kind: batch.Text})) // the value has the look of the type, but does not convert
	}
	return t
}

// Loosen returns the schema widened to fit the record of a fault, or nil if that
// would change nothing, make TEXT of a column or put its meaning in doubt.
func (s *Schema) Loosen(l *Layout, f Fault) *Schema {
	if !f.Misfit {
		return nil
	}
	t, changed := s.Merge(s.Learn(l, append(slices.Clip(f.Record), '\n')))
	for i, c := range s.columns {
		if wider := t.columns[i]; wider.undecided && !c.undecided || wider.shape != c.shape && wider.shape.kind == batch.Text {
			return nil
		}
	}
	if !changed {
		return nil
	}
	return t
}

// With returns the schema with a column of this name, which Learn can give a type.
func (s *Schema) With(name string) *Schema {
	t := s.clone()
	t.add(name)
	return t
}

// all returns the index of every column.
func (s *Schema) all() []int {
	all := make([]int, len(s.columns))
	for i := range all {
		all[i] = i
	}
	return all
}

func (s *Schema) clone() *Schema {
	t := *s
	t.columns = slices.Clone(s.columns)
	return &t
}

func (s *Schema) index(name string) int {
	return slices.IndexFunc(s.columns, func(c column) bool { return c.Name == name })
}

// add returns the index of a column, which it appends if need be.
func (s *Schema) add(name string) int {
	if i := s.index(name); i >= 0 {
		return i
	}
	c := column{Field: batch.Field{Name: name}, inferred: true}
	if i := slices.IndexFunc(s.reading.Types, func(f batch.Field) bool { return strings.EqualFold(f.Name, name) }); i >= 0 {
		c = s.reading.declare(batch.Field{Name: name, Type: s.reading.Types[i].Type})
		c.typed = true
	}
	s.columns = append(s.columns, c)
	return len(s.columns) - 1
}

func (s *Schema) widen(i int, more evidence) {
	s.columns[i].seen = s.columns[i].seen.join(more)
	s.settle()
}

func (s *Schema) isNullWord(text []byte) bool { return slices.Contains(s.reading.Nulls, string(text)) }
