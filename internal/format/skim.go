package format

import (
	"bytes"

	"github.com/riffledb/riffle/internal/batch"
)

// NewSkimmer is NewDecoder for the few columns that decide which rows are wanted. With
// none, it may only find the records, and check nothing but that they are UTF-8.
func (s *Schema) NewSkimmer(l *Layout, columns []int) *Decoder {
	d := s.NewDecoder(l, columns, false)
	if words := l.Format == Baskets && l.delimiter == 0 && !l.arrays; len(columns) == 0 && (words || l.Format == JSONL) {
		d.scanner = &lineSkimmer{Decoder: d, blanks: words}
	}
	return d
}

// lineSkimmer takes each line for a record, and gives no columns.
type lineSkimmer struct {
	*Decoder
	blanks  bool // a blank line is a record, unless only blank lines follow it
	records []batch.Span
}

func (s *lineSkimmer) split(bool) {
	s.records, s.ascii = s.records[:0], false
	used, lines := 0, 0 // up to the last line that is not blank
	for at := 0; at < len(s.data); {
		line := s.lineAt(at)
		blank := isBlank(s.data, int32(at), int32(line.End()-1))
		if at, s.lines = line.End(), s.lines+1; !blank || s.blanks {
			s.records = append(s.records, line)
		}
		if !blank {
			used, lines, s.rows = at, s.lines, len(s.records)
		}
	}
	if s.blanks {
		s.used, s.lines = used, lines
	}
}

func (s *lineSkimmer) record(row int) batch.Span { return s.records[row] }
func (*lineSkimmer) fill(*batch.Vector, int)     {}
func (*lineSkimmer) evidence(int) evidence       { return evidence{} }

// Revisit decodes, with the columns of d, some of the rows that another decoder of the
// same file last gave. The lines of its faults are those in the other's chunk. sound
// has the places, among the rows, of those that are not at fault, or is nil for all.
// The text that was decoded is kept in buf, which is returned.
func (d *Decoder) Revisit(first *Decoder, rows []int32, buf []byte) (out Decoded, sound []int32, text []byte) {
	record := func(row int32) batch.Span {
		if len(first.faults) > 0 {
			row = first.good[row]
		}
		return first.scanner.record(int(row))
	}
	text = buf[:0]
	for _, row := range rows {
		text = append(text, first.bytes(record(row))...)
	}
	text = batch.Reserve(text, len(text)+2*Slack)
	out = d.Decode(text, true)
	if len(out.Faults) > 0 {
		sound = []int32{}
	}
	for i, at, faults := 0, 0, out.Faults; i < len(rows) && sound != nil; i++ {
		span := record(rows[i])
		if len(faults) > 0 && faults[0].at.Off() == at {
			faults[0].Line, faults = bytes.Count(first.data[:span.Off()], []byte("\n")), faults[1:]
		} else {
			sound = append(sound, int32(i))
		}
		at += span.Len()
	}
	out.Batch.Len = len(rows) - len(out.Faults)
	for _, c := range out.Batch.Cols {
		c.Grow(out.Batch.Len) // the empty baskets that end the text
	}
	return out, sound, text
}
