package format

import (
	"slices"
	"time"
	"unicode"

	"github.com/mattn/go-runewidth"

	"github.com/riffledb/riffle/internal/batch"
)

const (
	tableHeldRows = 4096 // the most rows that wait for a flush
	tableMinWidth = 8    // no column is clipped to less
	tableGap      = " │ "
	tableRuleGap  = "─┼─"
	tableGapWidth = 3
)

// Table lays rows out in aligned columns for a terminal. It holds rows until it is
// flushed, so as to choose widths that suit them all. The header comes before the
// first rows, and again before any that change the widths.
type Table struct {
	fields  []batch.Field
	zone    *time.Location
	width   int
	measure runewidth.Condition

	header  []tableCell
	held    []tableCell // row after row
	needed  []int       // each column's widest cell so far
	widths  []int       // those under the last header
	scratch []byte
}

type tableCell struct {
	text  string
	width int
}

// NewTable returns a table of rows with these fields, which shows timestamps in
// zone. Unless width is 0, long text is clipped to fit lines in that many cells of the
// terminal; numbers and times are always whole.
func NewTable(fields []batch.Field, zone *time.Location, width int) *Table {
	t := &Table{fields: fields, zone: zone, width: width, needed: make([]int, len(fields))}
	t.measure.StrictEmojiNeutral = true
	for k, f := range fields {
		t.header = append(t.header, t.cell(k, []byte(f.Name)))
	}
	return t
}

// Append takes the rows of b. Each time a few thousand are held, it flushes them to buf.
func (t *Table) Append(buf []byte, b *batch.Batch) []byte {
	for i := range b.Len {
		for k, v := range b.Cols {
			if t.scratch = AppendText(t.scratch[:0], v, i, t.zone); v.IsNull(i) {
				t.scratch = append(t.scratch, "NULL"...)
			}
			t.held = append(t.held, t.cell(k, t.scratch))
		}
		if len(t.held) >= tableHeldRows*len(t.fields) {
			buf = t.Flush(buf)
		}
	}
	return buf
}

// Flush appends the rows that are held. The first flush gives the header even if there are none.
func (t *Table) Flush(buf []byte) []byte {
	if widths := t.fit(); !slices.Equal(widths, t.widths) {
		if t.widths != nil {
			buf = append(buf, '\n')
		}
		t.widths = widths
		buf = t.appendRule(t.appendLine(buf, t.header))
	}
	for rows := t.held; len(rows) > 0; rows = rows[len(t.fields):] {
		buf = t.appendLine(buf, rows[:len(t.fields)])
	}
	t.held = t.held[:0]
	return buf
}

// cell measures text for column k.
func (t *Table) cell(k int, text []byte) tableCell {
	c := tableCell{string(text), len(text)}
	if plainPrefix(text, unicode.MaxASCII, unicode.MaxASCII) < len(text) {
		c.text = Harmless(c.text)
		c.width = t.measure.StringWidth(c.text)
	}
	t.needed[k] = max(t.needed[k], c.width)
	return c
}

// fit returns the widths of the columns: what they need, but with those of text
// held to the greatest common limit at which a line fits.
func (t *Table) fit() []int {
	widths := slices.Clone(t.needed)
	for limit := t.width; limit > 0; limit-- {
		total := -tableGapWidth
		for k, f := range t.fields {
			switch f.Type.Kind {
			case batch.Text, batch.Bytes, batch.JSON, batch.Array, batch.Row:
				widths[k] = min(widths[k], max(limit, tableMinWidth))
			}
			total += widths[k] + tableGapWidth
		}
		if total <= t.width {
			break
		}
	}
	return widths
}

func (t *Table) appendLine(buf []byte, cells []tableCell) []byte {
	for k, c := range cells {
		if k > 0 {
			buf = append(buf, tableGap...)
		}
		if c.width > t.widths[k] {
			c.text = t.measure.Truncate(c.text, t.widths[k], "…")
			c.width = t.measure.StringWidth(c.text)
		}
		switch padding := t.widths[k] - c.width; {
		case t.fields[k].Type.Kind.Numeric():
			buf = append(appendRepeated(buf, " ", padding), c.text...)
		case k < len(cells)-1:
			buf = appendRepeated(append(buf, c.text...), " ", padding)
		default:
			buf = append(buf, c.text...)
		}
	}
	return append(buf, '\n')
}

func (t *Table) appendRule(buf []byte) []byte {
	for k, width := range t.widths {
		if k > 0 {
			buf = append(buf, tableRuleGap...)
		}
		buf = appendRepeated(buf, "─", width)
	}
	return append(buf, '\n')
}

func appendRepeated(buf []byte, s string, n int) []byte {
	for range n {
		buf = append(buf, s...)
	}
	return buf
}
