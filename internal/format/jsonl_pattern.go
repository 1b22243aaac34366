package format

import "github.com/riffledb/riffle/internal/batch"

// Lines that one program wrote tend to differ only in their values. A pattern is
// all the rest of one such line, and lets a kernel check and split those that
// follow in a single pass, with no marks.

// patternStep is some fixed bytes, and perhaps a value after them. The assembly
// kernel knows its layout.
type patternStep struct {
	text [32]byte
	mask uint32 // a bit for each byte of text that counts
	size uint32
	slot int // of the value among a row's cells, or one of the numbers below
}

// A pattern may take in the keys of the objects within a line too. Steps with no value then
// find the bounds of the outermost.
const (
	noValue = -1 - iota
	objectStarts
	objectEnds // less the object's slot
)

// likeness is how alike lines are taken to be. The more alike, the faster they are read.
type likeness int

const (
	sameKeys      likeness = iota // also in the objects within them
	sameOuterKeys                 // a value may have any shape
	knownKeys                     // there is no pattern: keys that were met before come in any order
)

// setPattern takes the pattern of a sound, marked line.
func (s *jsonScanner) setPattern(line batch.Span) {
	if s.pattern = s.pattern[:0]; s.alike == knownKeys {
		return
	}
	p, k := skipSpace(s.padded, line.Off(), s.markAt(line.Off()))
	from, _, _ := s.addMembers(line.Off(), p, k, true)
	s.addSteps(s.padded[from:line.End()], noValue)
}

// addMembers adds steps for the object at p, the first of which starts at from. It returns
// where the last of them ends, and the place after the object.
func (s *jsonScanner) addMembers(from, p, k int, outermost bool) (_, _, _ int) {
	data := s.padded
	for data[p] != '}' {
		slot, after := len(s.columns), p+1
		if p, k = skipSpace(data, after, k); data[p] == '}' {
			break
		}
		if outermost {
			slot = s.findKey(after, s.markAt(after)).slot
		}
		p, k = s.skipKey(p, k)
		switch p, k = skipSpace(data, p, k); {
		case data[p] != '{' || s.alike != sameKeys:
			s.addSteps(data[from:p], slot)
			p, k = s.value(p, k, 1)
			from = p
		case slot == len(s.columns):
			from, p, k = s.addMembers(from, p, k, false)
		default:
			s.addSteps(data[from:p], objectStarts)
			from, p, k = s.addMembers(p, p, k, false)
			s.addSteps(data[from:p], objectEnds-slot)
			from = p
		}
		p, k = skipSpace(data, p, k)
	}
	return from, p + 1, k
}

func (s *jsonScanner) addSteps(text []byte, slot int) {
	const most = len(patternStep{}.text)
	for ; len(text) > most; text = text[most:] {
		s.pattern = append(s.pattern, stepOf(text[:most], noValue))
	}
	s.pattern = append(s.pattern, stepOf(text, slot))
}

func stepOf(text []byte, slot int) patternStep {
	step := patternStep{mask: uint32(lowBits(len(text))), size: uint32(len(text)), slot: slot}
	copy(step.text[:], text)
	return step
}

// followPattern adds the rows from offset p on for as long as they fit the
// pattern, and returns where they end.
func (s *jsonScanner) followPattern(p int) int {
	room := 1 + 1024/s.stride
	for n := room; n == room; {
		rows := len(s.records)
		cells, records := batch.Extend(s.cells, (rows+room)*s.stride), batch.Reserve(s.records, room)[:rows+room]
		var ascii bool
		n, ascii = matchLines(cells[rows*s.stride:], s.stride, records[rows:], s.padded[:s.used], p, s.pattern, &s.recent)
		s.cells, s.records = cells[:(rows+n)*s.stride], records[:rows+n]
		s.lines, s.ascii = s.lines+n, s.ascii && ascii
		p = max(p, s.records[rows+n-1].End())
	}
	return p
}
