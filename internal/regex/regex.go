// Package regex finds substrings, LIKE patterns and regular expressions, the last several times as fast as package regexp in short texts.
package regex

import (
	"bytes"
	"fmt"
	"regexp"
	"regexp/syntax"
	"unicode/utf8"

	"github.com/riffledb/riffle/internal/batch"
)

// Regex finds what package regexp would, mostly without it. A text that lacks a
// substring which every match needs is refused at once. A pattern whose loops
// are all over single characters runs as a chain of closures that backtracks
// and allocates nothing. That chain gives up after work in proportion to the
// text, so the time stays linear.
type Regex struct {
	General *regexp.Regexp
	Width   int // the offsets in one match: two for each group, and for the whole

	quick step // nil if the pattern is not of that kind

	needle   []byte   // in every match
	lead     int      // the most bytes of a match that come before the needle
	anchored bool     // a match can start only at 0
	opening  *opening // of every match, if that is known
	run      *class   // the pattern starts with any number of these, if it is not nil
}

// Compile reads a pattern in the syntax of RE2. With whole, it must match all of a text.
func Compile(pattern string, whole bool) (*Regex, error) {
	tree, err := syntax.Parse(pattern, syntax.Perl)
	re := new(Regex)
	if err == nil {
		if whole {
			tree = &syntax.Regexp{Op: syntax.OpConcat, Sub: []*syntax.Regexp{{Op: syntax.OpBeginText}, tree, {Op: syntax.OpEndText}}}
			pattern = tree.String()
		}
		re.General, err = regexp.Compile(pattern)
	}
	if err != nil {
		return nil, fmt.Errorf("%w; the syntax is that of RE2", err)
	}
	re.Width = 2 * (re.General.NumSubexp() + 1)
	re.quick = chain(tree, func(m *Matcher, at int) bool { m.groups[1] = at; return true })
	re.opening = openingOf(sequence(tree))
	lead := 0
	for i, part := range sequence(tree) {
		re.anchored = re.anchored || i == 0 && part.Op == syntax.OpBeginText
		if i == 0 && (part.Op == syntax.OpPlus || part.Op == syntax.OpRepeat && part.Min > 0 && part.Max < 0) {
			re.run = classOf(part.Sub[0])
		}
		if literal := literalOf(part); len(literal) > len(re.needle) {
			re.needle, re.lead = literal, lead
		}
		lead = min(lead+longest(part), batch.MaxSpan)
	}
	return re, nil
}

// sequence returns the parts that a match must pass through, in order.
func sequence(re *syntax.Regexp) (parts []*syntax.Regexp) {
	if re.Op != syntax.OpConcat && re.Op != syntax.OpCapture {
		return []*syntax.Regexp{re}
	}
	for _, sub := range re.Sub {
		parts = append(parts, sequence(sub)...)
	}
	return parts
}

// literalOf returns the only bytes that re matches, or nil.
func literalOf(re *syntax.Regexp) []byte {
	literal := []byte(string(re.Rune))
	if re.Op != syntax.OpLiteral || re.Flags&syntax.FoldCase != 0 || bytes.ContainsRune(literal, utf8.RuneError) {
		return nil
	}
	return literal
}

// longest returns a bound on the bytes that re matches.
func longest(re *syntax.Regexp) (n int) {
	switch re.Op {
	case syntax.OpStar, syntax.OpPlus, syntax.OpRepeat:
		return batch.MaxSpan
	case syntax.OpCharClass, syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		return utf8.UTFMax
	case syntax.OpLiteral:
		if literal := literalOf(re); literal != nil {
			return len(literal)
		}
		return utf8.UTFMax * len(re.Rune)
	}
	for _, sub := range re.Sub {
		n = min(n+longest(sub), batch.MaxSpan)
	}
	return n
}

// Matcher is one thread's search of one text.
type Matcher struct {
	text          []byte
	groups, found []int
	budget        int
}

// step reports whether the rest of a pattern matches from an offset.
type step func(m *Matcher, at int) bool

// Find returns the offsets of up to limit matches, or of all if it is negative,
// Width to a match. They are valid until m is next used.
func (re *Regex) Find(m *Matcher, s []byte, limit int) []int {
	m.text, m.found, m.budget = s, m.found[:0], 16*len(s)+256
	if re.quick != nil {
		re.findQuickly(m, limit)
		if m.budget >= 0 {
			return m.found
		}
	}
	if m.found = m.found[:0]; Contains(s, re.needle) {
		for _, match := range re.General.FindAllSubmatchIndex(s, limit) {
			m.found = append(m.found, match...)
		}
	}
	return m.found
}

func (re *Regex) findQuickly(m *Matcher, limit int) {
	m.groups = batch.Sized(m.groups, re.Width)
	for at, lastEnd := 0, -1; limit != 0 && at <= len(m.text) && re.search(m, at); {
		start, end := m.groups[0], m.groups[1]
		if start < end || start != lastEnd { // an empty match right after another does not count
			m.found, limit = append(m.found, m.groups...), limit-1
		}
		if at, lastEnd = end, end; start == end {
			at += max(firstSize(m.text[at:]), 1)
		}
	}
}

// search finds the first match from an offset on.
func (re *Regex) search(m *Matcher, at int) bool {
	s := m.text
	for i := range m.groups {
		m.groups[i] = -1
	}
	for needle := -1; m.budget >= 0 && (at == 0 || !re.anchored); {
		if len(re.needle) > 0 && needle < at && !re.anchored {
			ahead := Index(s[at:], re.needle)
			if ahead < 0 {
				return false
			}
			needle = at + ahead
			for skip := needle - re.lead; skip > at; skip-- {
				if utf8.RuneStart(s[skip]) {
					at = skip
				}
			}
		}
		if re.opening != nil {
			ahead := re.opening.index(s[at:])
			if ahead < 0 {
				return false
			}
			at += ahead
		}
		if m.groups[0] = at; re.quick(m, at) {
			return true
		}
		if re.run != nil { // a later start in the same run could only end where this one has tried
			at, _ = re.run.skip(s, at, batch.MaxSpan)
		}
		if at == len(s) {
			return false
		}
		at += firstSize(s[at:])
	}
	return false
}

func firstSize(s []byte) int {
	_, size := utf8.DecodeRune(s)
	return size
}
