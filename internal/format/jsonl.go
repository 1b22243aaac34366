package format

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"

	"github.com/go-faster/jx"

	"github.com/riffledb/riffle/internal/batch"
)

// jsonScanner reads one JSON object a line. It checks all of each line, and
// notes the values of the wanted keys in a table of cells. Of repeated keys, the
// last counts.
type jsonScanner struct {
	*Decoder
	keyTable
	// A row has a cell for each wanted column, one that takes every other value
	// and, if the whole record is wanted, one for the keys that are not columns.
	stride    int
	slots     []int // by column of the schema
	novelSlot int

	padded  []byte // the chunk and its Slack
	cells   []token
	records []batch.Span
	pattern []patternStep
	alike   likeness
	tokens  [][]token // scratch, by depth of array
	tooDeep bool
	json    jx.Decoder
}

func newJSONScanner(d *Decoder, whole bool) *jsonScanner {
	others := len(d.columns)
	s := &jsonScanner{Decoder: d, stride: others + 1, slots: make([]int, len(d.schema.columns)), novelSlot: others}
	s.reset()
	for i := range s.slots {
		s.slots[i] = others
	}
	for slot, c := range d.columns {
		if i := d.schema.index(c.Name); s.slots[i] == others {
			s.slots[i] = slot
		}
	}
	if whole && !d.schema.Declared() {
		s.novelSlot, s.stride = s.stride, s.stride+1
	}
	return s
}

func jsonMarks() markSet { return markSet{'"', '\\', 0xe0, 0} }

func (s *jsonScanner) split(bool) {
	if len(s.known) > 4*maxKeys {
		s.reset()
		s.novel = nil
	}
	s.unmark()
	s.alike = sameKeys
	s.padded, s.cells, s.records = s.data[:len(s.data)+Slack], s.cells[:0], s.records[:0]
	// The general way reads a line, and the next ones are expected to be like it.
	// Each time they are not, less is expected, and it reads further before they are tried again.
	for p, stretch := 0, 0; p < s.used; {
		end, rows := s.lineAt(min(p+stretch, s.used-1)).End(), len(s.records)
		s.splitLines(p, end)
		if p = end; len(s.records) > rows && p < s.used {
			s.setPattern(s.records[len(s.records)-1])
			p = s.followPattern(p)
		}
		if stretch = 4*stretch + 256; p-end > 4<<10 {
			stretch = 0
		} else {
			s.alike = min(s.alike+1, knownKeys)
		}
	}
	s.rows = len(s.records)
	if s.novelSlot > len(s.columns) {
		s.reportNovelKeys()
	}
	if s.strict {
		s.reportStrangers()
	}
}

// splitLines adds the rows of the whole lines in [from, to), whatever they are like.
func (s *jsonScanner) splitLines(from, to int) {
	k := len(s.marks)
	s.markFrom(s.data[:to], from, jsonMarks())
	data, cells, records := s.padded, s.cells, s.records
	for p := from; p < to; p, k = p+1, k+1 {
		s.lines++
		start, filled := p, len(cells)
		if p, k = skipSpace(data, p, k); data[p] == '\n' {
			continue
		}
		cells = batch.Extend(cells, filled+s.stride)
		if data[p] != '{' {
			p = -1
		} else if q, j := skipSpace(data, p+1, k); data[q] == '}' {
			p, k = q+1, j
		} else {
			p, k = s.object(cells[filled:], p+1, k)
		}
		if p >= 0 {
			p, k = skipSpace(data, p, k)
		}
		if p >= 0 && data[p] == '\n' {
			records = append(records, batch.SpanOf(start, p+1-start))
			continue
		}
		line := s.lineAt(start)
		s.broken(line, s.diagnose(s.bytes(line)))
		p, cells = line.End()-1, cells[:filled]
		k = s.markAt(p)
	}
	s.cells, s.records = cells, records
}

// notANumber finds what Python writes for a float that is not finite.
var notANumber = regexp.MustCompile(`[:,\[] ?-?(NaN|Infinity)[,\]}]`)

// diagnose says what is wrong with a line that is not one JSON object.
func (s *jsonScanner) diagnose(line []byte) string {
	if s.tooDeep {
		s.tooDeep = false
		return fmt.Sprintf("the JSON is nested more than %d levels deep", MaxNesting)
	}
	s.json.ResetBytes(bytes.TrimRight(line, "\r\n"))
	if text := bytes.TrimSpace(line); string(text) == "{" || string(text) == "[" || bytes.HasPrefix(text, []byte("[{")) {
		return "expected a JSON object on each line, but this starts a JSON document (format => 'json' reads one)"
	}
	if s.json.Next() != jx.Object {
		return "expected a JSON object on each line, but found " + excerpt(bytes.TrimSpace(line))
	}
	err := s.json.Skip()
	if err == nil {
		return "the line goes on after its JSON object"
	}
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return "the line is not valid JSON: it ends before its object does"
	}
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	if word := notANumber.FindSubmatch(line); word != nil {
		return fmt.Sprintf("the line is not valid JSON: %v (JSON has no %s, and needs null there)", err, word[1])
	}
	return "the line is not valid JSON: " + err.Error()
}

func (s *jsonScanner) reportNovelKeys() {
	for row, record := range s.records {
		if s.cells[row*s.stride+s.novelSlot] == 0 {
			continue
		}
		s.json.ResetBytes(s.bytes(record))
		keys, _ := s.json.ObjIter() // split has checked the record
		for keys.Next() && s.schema.index(string(keys.Key())) >= 0 {
			_ = s.json.Skip()
		}
		s.novelKey(record, keys.Key())
	}
}

func (s *jsonScanner) record(row int) batch.Span { return s.records[row] }

// column returns the tokens of a wanted column, and the column's index in the schema.
func (s *jsonScanner) column(col int) ([]token, int) {
	index := s.schema.index(s.columns[col].Name)
	tokens, cells, at, stride := s.scratch(0, s.rows), s.cells, s.slots[index], s.stride
	for row := range tokens {
		tokens[row] = cells[at]
		at += stride
	}
	return tokens, index
}

func (s *jsonScanner) scratch(depth, n int) []token {
	s.tokens = batch.Extend(s.tokens, depth+1)
	s.tokens[depth] = batch.Sized(s.tokens[depth], n)
	return s.tokens[depth]
}

func (s *jsonScanner) fill(dst *batch.Vector, col int) {
	c := &s.columns[col]
	tokens, index := s.column(col)
	for _, row := range s.values(dst, tokens, c, c.want(), 0) {
		s.unfit(int(row), c, index+1, s.bytes(tokens[row].span()))
	}
}

// first returns the first byte of a token, which tells its type. A missing value is null.
func (s *jsonScanner) first(t token) byte {
	if t == 0 {
		return 'n'
	}
	return s.data[t.span().Off()]
}

// values sets dst to the values of tokens, and returns the rows that do not fit.
func (s *jsonScanner) values(dst *batch.Vector, tokens []token, c *column, want *shape, depth int) (bad []int32) {
	switch dst.Type.Kind {
	case batch.Array:
		return s.arrays(dst, tokens, c, want, depth)
	case batch.JSON:
		dst.Reset(len(tokens))
		dst.ShareData(s.data)
		for i, t := range tokens {
			dst.Spans[i] = t.span()
			if first := s.first(t); first == 'n' {
				dst.SetNull(i)
			} else if want != nil && first != '{' && first != '[' {
				bad = append(bad, int32(i))
			}
		}
		return bad
	}
	// Inference tells "1" from 1. Only a TEXT column, the widest, takes both.
	picky := want != nil && (want.kind != batch.Text || depth > 0)
	quoted := isStringKind(dst.Type.Kind)
	text := s.staging(dst, len(tokens))
	spans := text.Spans
	for i := 0; i < len(tokens); i++ {
		if i += plainSpans(spans[i:], tokens[i:], quoted); i == len(tokens) {
			break
		}
		t := tokens[i]
		if spans[i] = s.textOf(t); t.null() {
			text.SetNull(i)
		} else if picky && quoted != (t&isString != 0) && !s.isNullWord(spans[i]) {
			bad = append(bad, int32(i))
		}
	}
	if quoted && depth == 0 && c.respelt() {
		s.nullNamed(text)
		bad = append(bad, s.respellColumn(text, c.style)...)
	}
	return append(bad, s.convert(dst, text, want)...)
}

// plainSpans is textOf for the leading tokens that are strings without escapes if
// quoted is set, and otherwise neither strings nor null. It returns their number.
func plainSpans(spans []batch.Span, tokens []token, quoted bool) int {
	var flags, quotes token
	if quoted {
		flags, quotes = isString, isString-tokenOf(1, 1)+2
	}
	spans = spans[:len(tokens)]
	for i, t := range tokens {
		if t&tokenFlags != flags || t == 0 {
			return i
		}
		spans[i] = batch.Span(t - quotes)
	}
	return len(tokens)
}

func (s *jsonScanner) isNullWord(text batch.Span) bool {
	return s.schema.isNullWord(s.bytes(text))
}

// textOf returns the text of a string, and any other value as it is written.
// Text with escapes is copied to the end of data.
func (s *jsonScanner) textOf(t token) batch.Span {
	switch span := t.span(); t & (isString | hasEscapes) {
	case 0:
		return span
	case isString:
		return batch.SpanOf(span.Off()+1, span.Len()-2)
	}
	if text, ok := s.unescape(t.span().Off()+1, t.span().End()-1, '\\'); ok {
		return text
	}
	start := len(s.data)
	s.data = batch.Reserve(s.data, t.span().Len()+Slack)
	s.json.ResetBytes(s.bytes(t.span()))
	s.data, _ = s.json.StrAppend(s.data) // split has checked the string
	return batch.SpanOf(start, len(s.data)-start)
}

func (s *jsonScanner) arrays(dst *batch.Vector, tokens []token, c *column, want *shape, depth int) (bad []int32) {
	dst.Reset(len(tokens))
	elements := s.scratch(depth+1, 0)
	for i, t := range tokens {
		from := len(elements)
		switch s.first(t) {
		case '[':
			elements = s.elements(elements, t)
		case 'n':
			dst.SetNull(i)
		default:
			bad = append(bad, int32(i))
		}
		dst.Spans[i] = batch.SpanOf(from, len(elements)-from)
	}
	s.tokens[depth+1] = elements
	if want != nil {
		want = &shape{kind: want.kind}
	}
	return append(bad, owners(s.values(dst.Elem, elements, c, want, depth+1), dst.Spans)...)
}

// elements appends the tokens within an array.
func (s *jsonScanner) elements(tokens []token, array token) []token {
	data := s.padded
	for p := array.span().Off(); data[p] != ']'; {
		from := JSONSpaceEnd(data, p+1)
		if data[from] == ']' {
			break
		}
		p = JSONValueEnd(data, from)
		escaped := data[from] == '"' && bytes.IndexByte(data[from:p], '\\') >= 0
		tokens, p = append(tokens, tokenOf(from, p)|flagsOf(data[from], escaped)), JSONSpaceEnd(data, p)
	}
	return tokens
}

func (s *jsonScanner) evidence(col int) evidence {
	var all evidence
	tokens, _ := s.column(col)
	var elements []token
	for _, t := range tokens {
		if all.isText() {
			break
		}
		if s.first(t) != '[' {
			all = all.join(s.scalarEvidence(t))
			continue
		}
		elements = s.elements(elements[:0], t)
		all = all.join(plainly(shape{array: true}))
		for _, e := range elements {
			one := s.scalarShape(e)
			if one.array = true; one.kind == batch.JSON || one.kind == batch.Text && s.first(e) != '"' {
				one = shape{kind: batch.JSON}
			}
			all = all.join(plainly(one))
		}
	}
	return all
}

// scalarEvidence is scalarShape that also knows the spellings of times.
func (s *jsonScanner) scalarEvidence(t token) evidence {
	one := s.scalarShape(t)
	if one.kind == batch.Text && t&isString != 0 {
		if e := s.judge.evidenceOf(s.bytes(s.textOf(t))); e.either().isTime() {
			return e
		}
	}
	return plainly(one)
}

// scalarShape returns the shape of a token, taking an array to be plain JSON.
func (s *jsonScanner) scalarShape(t token) shape {
	switch s.first(t) {
	case 'n':
		return shape{}
	case '{', '[':
		return shape{kind: batch.JSON}
	case '"':
		if text := s.textOf(t); !s.isNullWord(text) {
			return shape{kind: s.judge.timeKind(s.bytes(text))}
		}
		return shape{}
	}
	if s.isNullWord(t.span()) {
		return shape{}
	}
	return s.judge.shapeOf(s.bytes(t.span()))
}
