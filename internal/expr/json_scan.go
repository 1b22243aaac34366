package expr

import (
	"bytes"
	"slices"
	"strconv"

	"github.com/go-faster/jx"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/format"
)

// A JSON value is valid text, so these functions find its parts without checking
// them. What they return is a view of what they were given, and nil if absent.

func skipSpace(s []byte) []byte { return s[format.JSONSpaceEnd(s, 0):] }

// jsonKind returns the first byte of a value, which tells its type.
func jsonKind(s []byte) byte {
	if s = skipSpace(s); len(s) > 0 {
		return s[0]
	}
	return 'n'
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
	from := format.JSONSpaceEnd(s, 1)
	to := format.JSONValueEnd(s, from)
	m.rest = s[to:]
	return s[from:to]
}

// seekKey returns where the member that a step names starts in the object at s[i], or -1.
func seekKey(s []byte, i int, step *pathStep) int {
	near := -1
	for more := s[i] == '{'; more; more = s[i] == ',' {
		if i = format.JSONSpaceEnd(s, i+1); s[i] != '"' {
			break
		}
		if step.spelt > 0 && i+format.PrefixSize <= len(s) && step.spelling.At(s, i) {
			return format.JSONSpaceEnd(s, i+step.spelt)
		}
		end := format.JSONStringEnd(s, i)
		name := s[i+1 : end-1]
		if len(name) >= len(step.key) && slices.Contains(name, '\\') { // escapes only make it longer
			name = unquote(s[i:end])
		}
		switch i = format.JSONSpaceEnd(s, format.JSONSpaceEnd(s, end)+1); {
		case string(name) == string(step.key):
			return i
		case step.anyCase && near < 0 && bytes.EqualFold(name, step.key):
			near = i
		}
		i = format.JSONSpaceEnd(s, format.JSONValueEnd(s, i))
	}
	return near
}

// seekElement returns where an element starts in the array at s[i], or -1. It is counted
// from 0, or from the end if negative.
func seekElement(s []byte, i int, at int64) int {
	if at < 0 {
		at += jsonLength(s[i:])
	}
	for more := s[i] == '['; more && at >= 0; more, at = s[i] == ',', at-1 {
		if i = format.JSONSpaceEnd(s, i+1); at == 0 && s[i] != ']' {
			return i
		}
		i = format.JSONSpaceEnd(s, format.JSONValueEnd(s, i))
	}
	return -1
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
	return s[1:bytes.LastIndexByte(s, '"')]
}

// unquoteAll makes out the text of each JSON value, with NULL for null.
func unquoteAll(out, in *batch.Vector) {
	if unquoteInPlace(out, in) {
		return
	}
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

// unquoteInPlace is unquoteAll by views of in. It gives up at an escape, or at space round a string.
func unquoteInPlace(out, in *batch.Vector) bool {
	out.Reset(len(in.Spans))
	out.ShareData(in.Data)
	for i, span := range in.Spans {
		switch s := in.Data[span.Off():span.End()]; {
		case len(s) == 0 || in.IsNull(i) || s[0] == 'n':
			out.Spans[i] = 0
			out.SetNull(i)
		case s[0] > '"':
			out.Spans[i] = span
		case s[0] == '"' && s[len(s)-1] == '"' && bytes.IndexByte(s, '\\') < 0:
			out.Spans[i] = batch.SpanOf(span.Off()+1, span.Len()-2)
		default:
			return false
		}
	}
	return true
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
