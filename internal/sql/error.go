package sql

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/mattn/go-runewidth"
)

// Error is a mistake in a script, found by the parser or by a later stage.
type Error struct {
	Pos, End int    // the bytes at fault, in the script's text
	Msg      string // what is wrong
	Hint     string // what to do about it; may be empty
}

// Errorf returns an error that points at node.
func Errorf(node Node, format string, args ...any) *Error {
	s := node.Range()
	return &Error{Pos: s.Pos, End: s.End, Msg: fmt.Sprintf(format, args...)}
}

// Hintf sets the hint and returns e.
func (e *Error) Hintf(format string, args ...any) *Error {
	e.Hint = fmt.Sprintf(format, args...)
	return e
}

// Suggest sets the hint to the candidate nearest to name, if any is near, and
// returns e.
func (e *Error) Suggest(name string, candidates []string) *Error {
	if near, ok := Nearest(name, candidates); ok {
		return e.Hintf("did you mean %s?", near)
	}
	return e
}

// Error returns the message and the hint on one line.
func (e *Error) Error() string {
	if e.Hint == "" {
		return e.Msg
	}
	return e.Msg + "; " + e.Hint
}

// How many characters of a long line Render shows before the fault and from it on.
const (
	shownBefore = 60
	shownAfter  = 40
)

// Render describes the error for a terminal, given the script that it is about:
// the message with line and column, the line with carets under the fault, and
// the hint. Columns count characters from 1. There is no final newline.
func (e *Error) Render(text string) string {
	pos := min(max(e.Pos, 0), len(text))
	start := strings.LastIndexByte(text[:pos], '\n') + 1
	rest, _, _ := strings.Cut(text[pos:], "\n")
	rest = strings.TrimSuffix(rest, "\r")
	marked := utf8.RuneCountInString(rest[:min(max(e.End, pos)-pos, len(rest))])

	before, after := []rune(text[start:pos]), []rune(rest)
	line, column := strings.Count(text[:start], "\n")+1, len(before)+1
	lead, trail := "", ""
	if len(before) > shownBefore {
		lead, before = "...", before[len(before)-shownBefore:]
	}
	if len(after) > shownAfter {
		trail, after = "...", after[:shownAfter]
	}
	left := lead + harmless(string(before))
	fault := harmless(string(after[:min(marked, len(after))]))

	var width runewidth.Condition // the same in every locale
	width.StrictEmojiNeutral = true
	out := fmt.Sprintf("%s (line %d, column %d)\n  %s%s%s\n  %s%s",
		harmless(e.Msg), line, column, left, harmless(string(after)), trail,
		strings.Repeat(" ", width.StringWidth(left)), strings.Repeat("^", max(width.StringWidth(fault), 1)))
	if e.Hint != "" {
		out += "\nhint: " + harmless(e.Hint)
	}
	return out
}

// harmless replaces the characters that would move a terminal's cursor, or
// reorder what it shows.
func harmless(s string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case r == '\t' || r == '\n':
			return ' '
		case unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp):
			return unicode.ReplacementChar
		}
		return r
	}, s)
}
