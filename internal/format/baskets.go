package format

import "github.com/riffledb/riffle/internal/batch"

// basketScanner reads one array of items a line. Items are separated by spaces
// and tabs, or are the fields of a CSV record if there is a delimiter.
type basketScanner struct {
	*Decoder
	delimiter byte
	arrays    bool // each line is a JSON array

	items  []batch.Span
	ends   []basketEnd // after a first that is zero, one for each row
	bounds []int32
}

// basketEnd says where a basket stops, among the items and in the chunk.
type basketEnd struct{ item, offset int32 }

// wordMarks picks out spaces, newlines, tabs and carriage returns.
func wordMarks() markSet { return markSet{' ', '\n', 0xff &^ ('\t' ^ '\r'), '\t'} }

// A blank line is an empty basket, unless only blank lines follow it. Those that
// end a chunk are therefore left to the next.
func (s *basketScanner) split(last bool) {
	switch {
	case s.arrays:
		s.splitArrays()
	case s.delimiter != 0:
		s.splitFields(last)
	default:
		s.splitWords()
	}
	for ; s.rows > 0 && s.used == int(s.ends[s.rows].offset) && isBlank(s.data, s.ends[s.rows-1].offset, int32(s.used-1)); s.rows-- {
		s.used, s.lines, s.ends = int(s.ends[s.rows-1].offset), s.lines-1, s.ends[:s.rows]
	}
}

func (s *basketScanner) splitWords() {
	const piece = 8 << 10 // so that its marks stay in the nearest cache
	s.items, s.ends = s.items[:0], append(s.ends[:0], basketEnd{})
	ascii, from := true, 0
	for at := 0; at < len(s.data); at += piece {
		s.unmark()
		s.markFrom(s.data[:min(at+piece, len(s.data))], at, wordMarks())
		pieces := 1 + (len(s.data)-at)/piece
		s.items, s.ends = splitWords(roomFor(s.items, len(s.marks), pieces), roomFor(s.ends, s.rare+1, pieces), s.data, s.marks[1:], from)
		from, ascii = max(from, int(s.marks[len(s.marks)-1]+1)), ascii && s.ascii
	}
	s.rows, s.lines, s.ascii = len(s.ends)-1, len(s.ends)-1, ascii
}

// roomFor returns s with room for n more. If it must move, it is given enough for
// so many pieces like this one, where doubling would waste half of a large slice.
func roomFor[T any](s []T, n, pieces int) []T {
	if n <= cap(s)-len(s) {
		return s
	}
	need := len(s) + n*pieces
	return append(make([]T, 0, need+need/8), s...)
}

// splitWords appends to items and ends, which have room; the first word starts at
// from. It always writes an item and an end, and then counts those that are real,
// because the lengths of baskets would defeat a branch predictor.
func splitWords(items []batch.Span, ends []basketEnd, data []byte, marks []int32, from int) ([]batch.Span, []basketEnd) {
	n, rows := len(items), len(ends)
	items, ends = items[:cap(items):cap(items)], ends[:cap(ends):cap(ends)]
	for _, mark := range marks {
		to := int(mark)
		items[n] = batch.SpanOf(from, to-from)
		n += oneIf(to > from)
		from = to + 1
		ends[rows] = basketEnd{int32(n), int32(from)}
		rows += oneIf(data[to] == '\n')
	}
	return items[:n], ends[:rows]
}

func oneIf(b bool) int {
	if b {
		return 1
	}
	return 0
}

func (s *basketScanner) splitFields(last bool) {
	s.mark(s.data, csvMarks(s.delimiter))
	s.items, s.ends = s.items[:0], append(s.ends[:0], basketEnd{})
	s.bounds = s.walk(s.bounds[:0], last, func(bounds []int32) int {
		for i, to := range bounds[1:] {
			if item := s.field(int(bounds[i]+1), int(to), true); item.Len() > 0 {
				s.items = append(s.items, item)
			}
		}
		s.ends = append(s.ends, basketEnd{int32(len(s.items)), bounds[len(bounds)-1] + 1})
		return 1
	})
}

func (s *basketScanner) record(row int) batch.Span {
	start := s.ends[row].offset
	if s.delimiter != 0 {
		start = s.bounds[row] + 1
	}
	return batch.SpanOf(int(start), int(s.ends[row+1].offset-start))
}

func (s *basketScanner) fill(dst *batch.Vector, col int) {
	dst.Reset(s.rows)
	for row, end := range s.ends[1:] {
		first := s.ends[row].item
		dst.Spans[row] = batch.SpanOf(int(first), int(end.item-first))
	}
	text := s.staging(dst.Elem, 0)
	text.Spans = s.items
	for _, item := range s.convert(dst.Elem, text, nil) {
		s.unfit(int(owners([]int32{item}, dst.Spans)[0]), &s.columns[col], 1, text.Text(int(item)))
	}
}

func (s *basketScanner) evidence(int) evidence { return plainly(shape{kind: batch.Text, array: true}) }
