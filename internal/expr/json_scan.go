package expr

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"slices"
	"strconv"

	"github.com/go-faster/jx"

	"github.com/riffledb/riffle/internal/batch"
)

// A JSON value is valid text, so these functions find its parts without checking
// them. What they return is a view of what they were given, and nil if absent.

func skipSpace(s []byte) []byte {
	for len(s) > 0 && s[0] <= ' ' {
		s = s[1:]
	}
	return s
}

// jsonKind returns the first byte of a value, which tells its type.
func jsonKind(s []byte) byte {
	if s = skipSpace(s); len(s) > 0 {
		return s[0]
	}
	return 'n'
}

// stringEnd returns the offset just past the string that opens at s[i].
func stringEnd(s []byte, i int) int {
	const ones, tops = 0x0101010101010101, 0x8080808080808080
	for i++; i < len(s); i++ {
		for ; i+8 < len(s); i += 8 { // on to the next quote or backslash
			w := binary.LittleEndian.Uint64(s[i:])
			quotes, slashes := w^'"'*ones, w^'\\'*ones
			if found := ((quotes-ones)&^quotes | (slashes-ones)&^slashes) & tops; found != 0 {
				i += bits.TrailingZeros64(found) / 8
				break
			}
		}
		switch s[i] {
		case '\\':
			i++
		case '"':
			return i + 1
		}
	}
	return len(s)
}

// cutValue splits the first value from s.
func cutValue(s []byte) (value, rest []byte) {
	if s = skipSpace(s); len(s) > 0 && s[0] == '"' {
		end := stringEnd(s, 0)
		return s[:end], s[end:]
	}
	for i, depth := 0, 0; i < len(s); {
		switch c := s[i]; {
		case c == '"':
			i = stringEnd(s, i)
			continue
		case c == '{' || c == '[':
			depth++
		case depth > 0 && (c == '}' || c == ']'):
			depth--
		case depth == 0 && (c == ',' || c == ':' || c == '}' || c == ']' || c <= ' '):
			return s[:i], s[i:]
		}
		i++
	}
	return s, nil
}

// members steps through an array or an object.
type members struct {
	rest       []byte
	object     bool
	key, value []byte // key has its quotes
}

// membersOf returns the members of s if it opens with the bracket, or else none.
func membersOf(s []byte, bracket byte) members {
	if jsonKind(s) != bracket {
		return members{}
	}
	return members{rest: s, object: bracket == '{'}
}

func (m *members) next() bool {
	if m.object {
		m.key = m.advance()
	}
	m.value = m.advance()
	return len(m.value) > 0
}

// advance passes one mark and returns the value after it.
func (m *members) advance() (value []byte) {
	s := skipSpace(m.rest)
	if len(s) == 0 || s[0] == '}' || s[0] == ']' {
		return nil
	}
	value, m.rest = cutValue(s[1:])
	return value
}

// jsonKey returns an object's member. If anyCase is set and none has exactly
// that key, one whose key differs only in letter case will do.
func jsonKey(s, key []byte, anyCase bool) (near []byte) {
	for m := membersOf(s, '{'); m.next(); {
		name := m.key[1 : len(m.key)-1]
		if slices.Contains(name, '\\') {
			name = unquote(m.key)
		}
		switch {
		case bytes.Equal(name, key):
			return m.value
		case anyCase && near == nil && bytes.EqualFold(name, key):
			near = m.value
		}
	}
	return near
}

// jsonAt returns an array's element, counted from 0, or from the end if negative.
func jsonAt(s []byte, at int64) []byte {
	if at < 0 {
		at += jsonLength(s)
	}
	for m := membersOf(s, '['); at >= 0 && m.next(); at-- {
		if at == 0 {
			return m.value
		}
	}
	return nil
}

func jsonLength(s []byte) (n int64) {
	for m := membersOf(s, '['); m.next(); {
		n++
	}
	return n
}

// unquote returns the contents of a string, or the text of any other value. It
// is a view of s unless there are escapes.
func unquote(s []byte) []byte {
	if s = skipSpace(s); len(s) < 2 || s[0] != '"' {
		return s
	}
	if bytes.IndexByte(s, '\\') >= 0 {
		if text, err := jx.DecodeBytes(s).StrAppend(nil); err == nil {
			return text
		}
	}
	return s[1 : stringEnd(s, 0)-1]
}

// unquoteAll makes out the text of each JSON value, with NULL for null.
func unquoteAll(out, in *batch.Vector) {
	blank(out, len(in.Spans))
	var d jx.Decoder
	for i := range in.Spans {
		switch s := skipSpace(in.Text(i)); {
		case in.IsNull(i) || jsonKind(s) == 'n':
			out.SetNull(i)
		case s[0] != '"' || bytes.IndexByte(s, '\\') < 0:
			out.SetText(i, unquote(s))
		default:
			d.ResetBytes(s)
			if data, err := d.StrAppend(out.Data); err == nil {
				out.Spans[i], out.Data = batch.SpanOf(len(out.Data), len(data)-len(out.Data)), data
			}
		}
	}
}

// compareJSON orders two numbers by value, two strings by their contents, and
// any other pair by their text.
func compareJSON(a, b []byte) int {
	switch x, y := jsonKind(a), jsonKind(b); {
	case x == '"' && y == '"':
		return bytes.Compare(unquote(a), unquote(b))
	case isJSONNumber(x) && isJSONNumber(y):
		f, _ := strconv.ParseFloat(string(a), 64)
		g, _ := strconv.ParseFloat(string(b), 64)
		if order := batch.CompareFloats(f, g); order != 0 || f > -(1<<53) && f < 1<<53 {
			return order
		}
	}
	return bytes.Compare(a, b)
}

func isJSONNumber(kind byte) bool { return kind == '-' || kind >= '0' && kind <= '9' }
