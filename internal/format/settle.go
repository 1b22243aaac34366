package format

import (
	"fmt"
	"slices"

	"github.com/riffledb/riffle/internal/batch"
)

// settle gives each inferred column its style and type. A column that could be
// read both ways follows the others, since one program wrote them all.
func (s *Schema) settle() {
	var numbers, dates [2]bool // by style: some column can be read in no other
	for _, c := range s.columns {
		for st := range numbers {
			numbers[st] = numbers[st] || c.seen.only(style(st), batch.Float)
			dates[st] = dates[st] || c.seen.only(style(st), batch.Date, batch.Timestamp)
		}
	}
	if mark := s.reading.Decimal; mark != 0 {
		numbers = [2]bool{mark == '.', mark == ','}
	}
	if order := s.reading.DateOrder; order != "" {
		dates = [2]bool{order == "dmy", order == "mdy"}
	}
	for i := range s.columns {
		c := &s.columns[i]
		if !c.inferred {
			continue
		}
		first, second := c.seen.shapes[0].kind, c.seen.shapes[1].kind
		shown := dates
		if first.Numeric() || second.Numeric() {
			shown = numbers
		}
		c.style, c.undecided = pointDayFirst, false
		switch {
		case second == batch.Text:
		case first == batch.Text:
			if shown[commaMonthFirst] { // otherwise 1.200.300 is a code
				c.style = commaMonthFirst
			}
		case !c.seen.differs:
		case shown[0] != shown[1]:
			c.style = style(oneIf(shown[commaMonthFirst]))
		default:
			c.undecided = !first.Numeric() || c.seen.respelt[pointDayFirst] && !c.seen.quoted
		}
		c.shape = c.seen.shapes[c.style]
		if c.Type = c.shape.sqlType(); c.shape == (shape{}) && c.seen.missing {
			c.Type = batch.Text.Type()
		}
	}
}

// respelt reports whether the column's values must be respelt to be converted.
func (c *column) respelt() bool {
	return c.Type.Kind != batch.Text && (c.seen.respelt[c.style] || c.style == commaMonthFirst)
}

// Undecided returns an error that names the option which settles it, if the values
// of one of the columns have so far had two meanings.
func (s *Schema) Undecided(columns []int) error {
	at := slices.IndexFunc(columns, func(i int) bool { return s.columns[i].undecided })
	if at < 0 {
		return nil
	}
	c := s.columns[columns[at]]
	if c.Type.Kind.Numeric() {
		return fmt.Errorf("the commas in column %s could mark decimals or thousands; say decimal => ',' or decimal => '.'", c.Name)
	}
	return fmt.Errorf("the dates in column %s could have the day first or the month first; say date_order => 'dmy' or date_order => 'mdy'", c.Name)
}
