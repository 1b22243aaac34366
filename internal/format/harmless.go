package format

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Harmless spells out, as in \n or \x1b, whatever in s could move a terminal's
// cursor, command it or reorder its line, and bytes that are not UTF-8.
func Harmless(s string) string {
	var out strings.Builder
	out.Grow(len(s))
	for text := []byte(s); len(text) > 0; {
		n := plainPrefix(text, unicode.MaxASCII, unicode.MaxASCII)
		out.Write(text[:n])
		r, size := utf8.DecodeRune(text[n:])
		switch {
		case r == utf8.RuneError && size == 1:
			fmt.Fprintf(&out, `\x%02x`, text[n])
		case commands(r):
			out.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		default:
			out.Write(text[n : n+size])
		}
		text = text[n+size:]
	}
	return out.String()
}

// commands reports whether a character could move a terminal's cursor, command it or reorder its line.
func commands(r rune) bool {
	return unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

// AppendHarmless is Harmless for lines of CSV or JSON. It keeps line feeds and tabs, and
// spells the rest as JSON does.
func AppendHarmless(buf, text []byte) []byte {
	for len(text) > 0 {
		n := plainPrefix(text, unicode.MaxASCII, unicode.MaxASCII)
		buf = append(buf, text[:n]...)
		r, size := utf8.DecodeRune(text[n:])
		switch text = text[n+size:]; {
		case size == 0:
		case r != '\n' && r != '\t' && commands(r):
			buf = fmt.Appendf(buf, `\u%04X`, r)
		default:
			buf = utf8.AppendRune(buf, r)
		}
	}
	return buf
}

// appendInert appends a quoted field that no spreadsheet takes for a formula. An apostrophe
// goes before a sign that starts the text, and before one that would start a cell where
// fields are split at semicolons or tabs, since the quotes then mean nothing.
func appendInert(buf, text []byte) []byte {
	buf = append(buf, '"')
	cell := len(buf) // where the present cell would start, or -1 once it has shown what it is
	for len(text) > 0 {
		if cell < 0 { // nothing matters up to the next quote or cell
			n := plainPrefix(text, '"', ';')
			buf, text = append(buf, text[:n]...), text[n:]
		}
		r, size := utf8.DecodeRune(text)
		if cell >= 0 && strings.ContainsRune("=+-@＝＋－＠", r) {
			buf = slices.Insert(buf, cell, '\'')
		}
		if buf, text = append(buf, text[:size]...), text[size:]; r == '"' {
			buf = append(buf, '"')
		} else if r == ';' || r == '\t' || r == '\n' || r == '\r' {
			cell = len(buf)
		} else if r != 0 && !unicode.IsSpace(r) {
			cell = -1
		}
	}
	return append(buf, '"')
}
