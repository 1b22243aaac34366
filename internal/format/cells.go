package format

import "github.com/riffledb/riffle/internal/batch"

// textual is a scanner of a format whose values are all written as bare text.
type textual interface {
	// cells sets the spans of text to a wanted column's values, with trim less their padding.
	cells(text *batch.Vector, col int, trim bool)
}

// fillCells is scanner.fill for a textual format. number is the column's place, from 1.
func (d *Decoder) fillCells(from textual, dst *batch.Vector, col, number int) {
	c, text := &d.columns[col], d.staging(dst, d.rows)
	from.cells(text, col, dst != text)
	want, bad := c.want(), []int32(nil)
	if (want != nil || c.typed) && dst != text {
		d.nullMissing(text)
	}
	if c.respelt() {
		d.nullNamed(text)
		bad = d.respellColumn(text, c.style)
	}
	for _, row := range append(bad, d.convert(dst, text, want)...) {
		// A column that has held only words for missing values is text until it holds another.
		if value := text.Text(int(row)); dst != text || !isMissing(value) {
			d.unfit(int(row), c, number, value)
		}
	}
}

// cellEvidence is scanner.evidence for a textual format.
func (d *Decoder) cellEvidence(from textual, col int) (all evidence) {
	text := d.staging(d.text, d.rows)
	from.cells(text, col, true)
	d.convert(text, text, nil)
	for row := 0; row < d.rows && !all.isText(); row++ {
		if !text.IsNull(row) {
			all = all.join(d.judge.evidenceOf(text.Text(row)))
		}
	}
	return all
}
