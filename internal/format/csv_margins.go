package format

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/riffledb/riffle/internal/batch"
)

// This file is about the rows of a table made for people that are not data: more rows
// of the header, units and totals. Where they could be data, the user is asked.

func (c *csvSample) lineOf(r sampleRecord) int {
	return c.above + bytes.Count(c.data[:r.start], []byte("\n")) + 1
}

// foldHeader returns the records with all that heads the values made into the first.
func (c *csvSample) foldHeader(records []sampleRecord) ([]sampleRecord, error) {
	reading := c.schema.reading
	rows, units := max(reading.HeaderRows, 1), reading.Units != nil && *reading.Units
	if reading.HeaderRows == 0 && reading.Units == nil && !c.schema.Declared() && c.headsValues(records[1:]) {
		second := records[1]
		if units = !slices.ContainsFunc(second.fields, func(f string) bool { return f != "" && !isBracketed(f) }); !units {
			return nil, fmt.Errorf("line %d has words where the rows below have values; say units => true to skip it, "+
				"header_rows => 2 to make it part of the names, or header_rows => 1 if it is data", c.lineOf(second))
		}
	}
	if len(records) > 2 && reading.HeaderRows == 0 && reading.Units == nil && len(records[1].fields) > 2 && !c.schema.Declared() {
		units = units || !slices.ContainsFunc(records[1].fields, func(f string) bool { return f != "" && f != "-" }) // for want of any
	}
	last := min(rows+oneIf(units), len(records)) - 1
	head := records[0]
	for _, r := range records[1:min(rows, len(records))] {
		head.fields = joinNames(head.fields, r.fields)
	}
	head.end = records[last].end
	return append([]sampleRecord{head}, records[last+1:]...), nil
}

func isBracketed(f string) bool {
	return f[0] == '(' && f[len(f)-1] == ')' || f[0] == '[' && f[len(f)-1] == ']'
}

// joinNames puts one row of a header before another. An empty cell above continues the
// one to its left, as a merged cell is saved.
func joinNames(above, below []string) []string {
	n := max(len(above), len(below))
	names, below, over := batch.Extend(slices.Clone(above), n), batch.Extend(below, n), ""
	for i, name := range below {
		if names[i] != "" || name == "" {
			over = names[i]
		}
		if names[i] = over + name; over != "" && name != "" {
			names[i] = over + "_" + name
		}
	}
	return names
}

// headsValues reports whether the first of the records has no value but the unit 1, and has words
// above values that are too many, or too like units, for odd values.
func (c *csvSample) headsValues(records []sampleRecord) bool {
	if len(records) < 2 || slices.ContainsFunc(records[0].fields, func(f string) bool { return f != "1" && c.isData(f) }) {
		return false
	}
	words, units := 0, 0
	for i, field := range records[0].fields {
		if c.fieldShape(field).kind == batch.Text && c.shapeBelow(records, i).isValue() {
			words, units = words+1, units+oneIf(isUnit(field))
		}
	}
	if slices.Contains(records[0].fields, "1") {
		return units > 1
	}
	return words > 1 || units == 1 || words == 1 && records[0].filled() < len(records[0].fields)
}

// unitWords are common units, and the names of types, which some programs write in their place.
var unitWords = strings.Fields(`% ‰ $ € £ ¥ usd eur gbp ns µs us ms s sec seconds min minutes h hours d days years utc
	µm mm cm m km in ft mi m2 m3 m² m³ ml l mg g kg t lb k c f degc degf deg degrees celsius percent ppm ppb pa hpa kpa bar mbar psi
	mv v ma a w kw mw wh kwh mwh j kj hz rpm db dbm lux mph knots b bytes kb mb gb pcs count units
	int integer long float double real number numeric decimal bool boolean date datetime time timestamp`)

// isUnit reports whether a word is in brackets, a known unit, or one such as °C or km/h.
func isUnit(word string) bool {
	if above, below, isRate := strings.Cut(word, "/"); isRate && above != "" && below != "" && isUnit(above) && isUnit(below) {
		return true
	}
	return isBracketed(word) || strings.HasPrefix(word, "°") || slices.Contains(unitWords, strings.ToLower(word))
}

// numberedHeader looks at a first record that has numbers or dates. It is a header if they are
// periods, as in name,2023,2024, above values that are not, and it is in doubt if they only might be names.
func (c *csvSample) numberedHeader(records []sampleRecord) (header bool, doubt error) {
	first := records[0].fields
	if c.schema.reading.Header != nil || c.schema.Declared() || len(records) < 2 {
		return false, nil
	}
	labels, periods, alike, below, counting := 0, 0, 0, 0, true
	for i, field := range first {
		if !c.isData(field) {
			continue
		}
		counting = counting && (labels == 0 || follows(first, i))
		labels, periods = labels+1, periods+oneIf(c.period(field) != batch.Null)
		for _, r := range records[1:] {
			if i < len(r.fields) && r.fields[i] != "" {
				below, alike = below+1, alike+oneIf(c.period(r.fields[i]) == c.period(field))
			}
		}
	}
	named := !c.isData(first[0])
	switch unlike := periods == labels && 2*alike < below; {
	case unlike && labels > 1 && (named || counting):
		return true, nil
	case unlike && named && alike == 0 && below > 2,
		named && counting && labels > 2 && !follows(records[1].fields, len(first)-1),
		named && counting && labels > 1 && periods == labels && !follows(records[1].fields, len(first)-1):
		return false, fmt.Errorf("line %d could be a header or a row; say header => true or header => false", c.lineOf(records[0]))
	}
	return false, nil
}

// period returns BIGINT for a year, DATE for a date, and otherwise NULL.
func (c *csvSample) period(field string) batch.Kind {
	if year, err := strconv.Atoi(field); err == nil && year >= 1900 && year <= 2100 {
		return batch.Int
	} else if c.fieldShape(field).kind == batch.Date {
		return batch.Date
	}
	return batch.Null
}

// follows reports whether field i is a whole number, and one more than the field before.
func follows(fields []string, i int) bool {
	if i >= len(fields) {
		return false
	}
	n, err := strconv.Atoi(fields[i])
	return err == nil && fields[i-1] == strconv.Itoa(n-1)
}

// totalLabel returns the label of a record that is only a word for a total and then numbers, or "".
func (d *Decoder) totalLabel(bounds []int32) string {
	label, numbers := "", 0
	for i, to := range bounds[1:] {
		switch field := d.bytes(d.field(int(bounds[i]+1), int(to), true)); {
		case len(field) == 0 || isMissing(field):
		case label == "" && isTotalWord(field):
			label = string(field)
		case label == "" || !looksNumeric(bytes.Trim(field, "$€£% ")):
			return ""
		default:
			numbers++
		}
	}
	if numbers == 0 {
		return ""
	}
	return label
}

func isTotalWord(field []byte) bool {
	if field, _, _ = bytes.Cut(field, []byte(" (")); len(field) > 16 {
		return false
	}
	word := string(bytes.TrimRight(field, ": "))
	return slices.ContainsFunc([]string{"total", "totals", "grand total", "subtotal", "sum", "summe", "gesamt", "totale", "totaal"},
		func(total string) bool { return strings.EqualFold(word, total) })
}

// isNote reports whether a row of several fields has only the first.
func (s *csvScanner) isNote(bounds []int32) bool {
	return s.width > 1 && len(bytes.Trim(s.data[bounds[1]:bounds[s.width]], "\" \t\r"+string(s.delimiter))) == 0
}

// ErrTotal is the cause to give for a last row that may be a total.
var ErrTotal = errors.New("the last row looks like a total of the others; say totals => 'skip' to leave it out, or totals => 'keep'")

// EndsWithTotal reports whether the last row of the chunk that was split may be a total, of
// which the user has said nothing. Notes may follow it. A label that other rows have too is a category.
func (d *Decoder) EndsWithTotal() bool {
	s, ok := d.scanner.(*csvScanner)
	if !ok || d.rows == 0 || d.schema.reading.Totals != "" || d.schema.Declared() {
		return false
	}
	boundsOf := func(row int) []int32 { return s.bounds[row*s.stride:][:s.width+1] }
	labelOf := func(row int) string { return d.totalLabel(boundsOf(row)) }
	last := d.rows - 1
	for last > 0 && s.isNote(boundsOf(last)) {
		last--
	}
	label := labelOf(last)
	for row := 0; row < last && label != ""; row++ {
		if labelOf(row) == label {
			return false
		}
	}
	return label != ""
}

// EndsWithTotal is that of a Decoder, for the records of a whole input.
func (s *Schema) EndsWithTotal(l *Layout, records []byte) bool {
	if l.Format != CSV && l.Format != TSV {
		return false
	}
	d := s.NewDecoder(l, nil, false)
	d.split(slices.Clip(records), true)
	return d.rows > 1 && d.EndsWithTotal()
}
