package format

import (
	"fmt"
	"slices"
	"strings"
)

// RefuseStrangers makes a JSON object that has none of the schema's keys a bad record. A
// decoder of only some columns cannot tell, and takes it as before.
func (d *Decoder) RefuseStrangers() { d.strict = len(d.columns) == len(d.schema.columns) }

// reportStrangers reports the records that have no column among their keys.
func (s *jsonScanner) reportStrangers() {
	for row, record := range s.records {
		cells := s.cells[row*s.stride:][:len(s.columns)]
		if !slices.ContainsFunc(cells, func(t token) bool { return t != 0 }) {
			s.broken(record, "the record has none of the keys "+s.schema.listed())
		}
	}
}

// explains reports whether the delimiter gives the declared columns, or a header with some of them.
func (c *csvSample) explains() bool {
	return c.width == len(c.schema.columns) || len(c.records) > 0 &&
		slices.ContainsFunc(c.schema.columns, func(col column) bool { return IndexName(c.records[0].fields, col.Name) >= 0 })
}

// matchHeader gives the declared columns the fields of their names. A header may have more
// names or fewer, but one that has both is taken to be misspelt.
func (s *Schema) matchHeader(l *Layout) error {
	names, missing := make([]string, len(l.names)), ""
	for _, c := range s.columns {
		if at := IndexName(l.names, c.Name); at >= 0 && names[at] == "" {
			names[at] = c.Name
		} else if missing == "" {
			missing = c.Name
		}
	}
	if spare := slices.Index(names, ""); spare >= 0 && missing != "" {
		return fmt.Errorf("line %d: the header has %q and lacks %q; the columns are %s (if that line is a row, set header to false)",
			l.Line, l.names[spare], missing, s.listed())
	}
	l.names = names
	return nil
}

func (s *Schema) listed() string {
	names := make([]string, len(s.columns))
	for i, c := range s.columns {
		names[i] = c.Name
	}
	return strings.Join(names, ", ")
}
