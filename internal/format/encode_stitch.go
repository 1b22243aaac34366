package format

import "github.com/riffledb/riffle/internal/batch"

// stitcher joins columns of ready text into lines. It does the usual cells with
// wide moves, and stops at any other for its caller to write.
type stitcher struct {
	lanes    []lane
	rows     int
	row, col int // the next cell
	lineEnd  shortText
	// Text is checked for control characters, quotes and the special byte. The
	// bytes beyond ASCII are refused too, unless highBytes is 0x80.
	special, highBytes byte
}

// lane is one column of a stitcher. A cell is lead, a body and tail, or else null.
type lane struct {
	mode  laneMode
	least int // a span shorter than this is left to the caller
	nulls []bool
	spans []batch.Span // of data, or in a list of items
	items []batch.Span // of data
	data  []byte       // with capacity for stitchSlack bytes more

	lead, null    shortText
	between, tail shortText // of up to eight bytes, and tail with the line's end
}

type laneMode int

const (
	laneManual  laneMode = iota // every cell but a NULL is left to the caller
	laneCopied                  // the body is a text
	laneChecked                 // the body is a text, if it passes the check
	laneList                    // the body is one or more items, with between between them
)

const (
	stitchSlack = 32
	// stitchWindow is the most room that a stitcher is given at once.
	stitchWindow = 1 << 20
	// manualCell is a span that never fits, and so is left to the caller.
	manualCell = batch.Span(batch.MaxSpan)
)

// runGo writes cells to dst, and returns their size. It stops after the last row,
// at a cell that it leaves to its caller, or at one that might not fit. The rest
// of dst is arbitrary.
func (s *stitcher) runGo(dst []byte) int {
	buf := dst[:0:len(dst)]
	for ; s.row < s.rows; s.row, s.col = s.row+1, 0 {
		for ; s.col < len(s.lanes); s.col++ {
			more, ok := s.appendCell(buf, &s.lanes[s.col])
			if !ok || len(more)+s.lineEnd.len() > len(dst) {
				return len(buf)
			}
			buf = more
		}
		buf = append(buf, s.lineEnd.bytes()...)
	}
	return len(buf)
}

func (s *stitcher) appendCell(buf []byte, l *lane) ([]byte, bool) {
	if s.row < len(l.nulls) && l.nulls[s.row] {
		return append(buf, l.null.bytes()...), true
	}
	if l.mode == laneManual || l.spans[s.row].Len() < l.least || l.spans[s.row].Len() > stitchWindow {
		return nil, false
	}
	body := l.spans[s.row]
	buf = append(buf, l.lead.bytes()...)
	if l.mode == laneList {
		for _, item := range l.items[body.Off() : body.End()-1] {
			buf = append(append(buf, l.data[item.Off():item.End()]...), l.between.bytes()...)
		}
		body = l.items[body.End()-1]
	}
	text := l.data[body.Off():body.End()]
	if l.mode == laneChecked {
		for _, c := range text[plainPrefix(text, '"', s.special):] {
			if c < ' ' || c&^s.highBytes >= 0x80 || c == '"' || c == s.special {
				return nil, false
			}
		}
	}
	return append(append(buf, text...), l.tail.bytes()...), true
}

// shortText is text that one wide move copies. Its last byte is its length.
type shortText [32]byte

// shortTextOf returns s, and whether it fits.
func shortTextOf(s string) (t shortText, ok bool) {
	t[len(t)-1] = byte(copy(t[:len(t)-1], s))
	return t, len(s) < len(t)
}

func (t *shortText) len() int { return int(t[len(t)-1]) }

func (t *shortText) bytes() []byte { return t[:t.len()] }
