package format

import "github.com/riffledb/riffle/internal/batch"

// Lines that one program wrote tend to differ only in their values. A pattern is
// all the rest of one such line, and lets a kernel check and split those that
// follow in a single pass, with no marks.

// patternStep is some fixed bytes, and perhaps a value after them that is no
// object or array. The assembly kernel knows its layout.
type patternStep struct {
	text [32]byte
	mask uint32 // a bit for each byte of text that counts
	size uint32
	slot int // of the value among a row's cells, or -1 for none
}

// setPattern takes the pattern of a sound, marked line. It is empty if the line has none.
func (s *jsonScanner) setPattern(line batch.Span) {
	data, from := s.padded, line.Off()
	s.pattern = s.pattern[:0]
	p, k := skipSpace(data, from, s.markAt(from))
	for data[p] != '}' {
		key := s.findKey(p+1, k)
		if key == nil {
			break // the object is empty
		}
		p, k = skipSpace(data, p+1+key.size, k+key.marks)
		if data[p] == '{' || data[p] == '[' {
			s.pattern = s.pattern[:0]
			return
		}
		s.addSteps(data[from:p], key.slot)
		from, k = s.value(p, k, 1)
		p, k = skipSpace(data, from, k)
	}
	s.addSteps(data[from:line.End()], -1)
}

func (s *jsonScanner) addSteps(text []byte, slot int) {
	for len(text) > 0 {
		step := patternStep{slot: -1}
		n := copy(step.text[:], text)
		step.mask, step.size = uint32(lowBits(n)), uint32(n)
		if text = text[n:]; len(text) == 0 {
			step.slot = slot
		}
		s.pattern = append(s.pattern, step)
	}
}

// followPattern adds the rows from offset p on for as long as they fit the
// pattern, and returns where they end.
func (s *jsonScanner) followPattern(p int) int {
	room := 1 + 1024/s.stride
	for n := room; n == room && len(s.pattern) > 0; {
		rows := len(s.records)
		cells, records := batch.Extend(s.cells, (rows+room)*s.stride), batch.Reserve(s.records, room)[:rows+room]
		var ascii bool
		n, ascii = matchLines(cells[rows*s.stride:], s.stride, records[rows:], s.padded[:s.used], p, s.pattern)
		s.cells, s.records = cells[:(rows+n)*s.stride], records[:rows+n]
		s.lines, s.ascii = s.lines+n, s.ascii && ascii
		p = max(p, s.records[rows+n-1].End())
	}
	return p
}
