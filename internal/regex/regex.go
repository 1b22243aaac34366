// Package regex finds regular expressions in short texts several times as fast as package regexp.
package regex

import (
	"bytes"
	"fmt"
	"regexp"
	"regexp/syntax"
	"slices"
	"unicode"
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

	needle   []byte // in every match
	lead     int    // the most bytes of a match that come before the needle
	anchored bool   // a match can start only at 0
	first    *class // of the first character of every match, if that is known
	runs     bool   // the pattern starts with any number of those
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
	lead := 0
	for i, part := range sequence(tree) {
		re.anchored = re.anchored || i == 0 && part.Op == syntax.OpBeginText
		if loop := part.Op == syntax.OpPlus || part.Op == syntax.OpRepeat && part.Min > 0; i == 0 && loop {
			re.first = classOf(part.Sub[0])
			re.runs = re.first != nil && (part.Op == syntax.OpPlus || part.Max < 0)
		} else if i == 0 {
			re.first = classOf(part)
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
	if m.found = m.found[:0]; bytes.Contains(s, re.needle) {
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
			ahead := bytes.Index(s[at:], re.needle)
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
		if re.first != nil {
			for at < len(s) && s[at] < utf8.RuneSelf && !re.first.ascii[s[at]] {
				at++
			}
		}
		if m.groups[0] = at; re.quick(m, at) {
			return true
		}
		if re.runs { // a later start in the same run could only end where this one has tried
			at, _ = re.first.skip(s, at, batch.MaxSpan)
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

func oneIf(b bool) int {
	if b {
		return 1
	}
	return 0
}

// chain returns the step that matches re and then next, or nil if there is none.
func chain(re *syntax.Regexp, next step) step {
	if next == nil {
		return nil
	}
	if class := classOf(re); class != nil {
		return class.repeated(1, 1, true, next)
	}
	switch re.Op {
	case syntax.OpEmptyMatch:
		return next
	case syntax.OpLiteral:
		return chainLiteral(re, next)
	case syntax.OpBeginText:
		return func(m *Matcher, at int) bool { return at == 0 && next(m, at) }
	case syntax.OpEndText:
		return func(m *Matcher, at int) bool { return at == len(m.text) && next(m, at) }
	case syntax.OpWordBoundary, syntax.OpNoWordBoundary:
		want := re.Op == syntax.OpWordBoundary
		return func(m *Matcher, at int) bool { return (m.isWord(at-1) != m.isWord(at)) == want && next(m, at) }
	case syntax.OpCapture:
		return mark(2*re.Cap, chain(re.Sub[0], mark(2*re.Cap+1, next)))
	case syntax.OpConcat:
		for _, sub := range slices.Backward(re.Sub) {
			next = chain(sub, next)
		}
		return next
	case syntax.OpAlternate:
		var rest step = func(*Matcher, int) bool { return false }
		for _, sub := range slices.Backward(re.Sub) {
			rest = either(chain(sub, next), rest)
		}
		return rest
	case syntax.OpQuest, syntax.OpStar, syntax.OpPlus, syntax.OpRepeat:
		return chainLoop(re, next)
	}
	return nil
}

func chainLiteral(re *syntax.Regexp, next step) step {
	if literal := literalOf(re); len(literal) > 0 {
		return func(m *Matcher, at int) bool {
			return at < len(m.text) && m.text[at] == literal[0] && bytes.HasPrefix(m.text[at:], literal) && next(m, at+len(literal))
		}
	}
	for _, r := range slices.Backward(re.Rune) {
		next = chain(&syntax.Regexp{Op: syntax.OpLiteral, Flags: re.Flags, Rune: []rune{r}}, next)
	}
	return next
}

func chainLoop(re *syntax.Regexp, next step) step {
	class, greedy := classOf(re.Sub[0]), re.Flags&syntax.NonGreedy == 0
	switch {
	case re.Op == syntax.OpQuest && greedy:
		return either(chain(re.Sub[0], next), next)
	case re.Op == syntax.OpQuest:
		return either(next, chain(re.Sub[0], next))
	case class == nil:
		return nil
	case re.Op != syntax.OpRepeat:
		return class.repeated(oneIf(re.Op == syntax.OpPlus), batch.MaxSpan, greedy, next)
	case re.Max < 0:
		return class.repeated(re.Min, batch.MaxSpan, greedy, next)
	}
	return class.repeated(re.Min, re.Max, greedy, next)
}

func either(first, second step) step {
	if first == nil || second == nil {
		return nil
	}
	return func(m *Matcher, at int) bool {
		m.budget--
		return m.budget >= 0 && (first(m, at) || second(m, at))
	}
}

// mark records the offset as one end of a group.
func mark(slot int, next step) step {
	if next == nil {
		return nil
	}
	return func(m *Matcher, at int) bool {
		if m.groups[slot] = at; next(m, at) {
			return true
		}
		m.groups[slot] = -1
		return false
	}
}

func (m *Matcher) isWord(at int) bool {
	return at >= 0 && at < len(m.text) && syntax.IsWordChar(rune(m.text[at]))
}

// class is a set of characters.
type class struct {
	ascii  [256]bool // false from utf8.RuneSelf on
	ranges []rune    // pairs of first and last
}

// classOf returns nil unless re matches exactly one character.
func classOf(re *syntax.Regexp) *class {
	var ranges []rune
	switch {
	case re.Op == syntax.OpCharClass:
		ranges = re.Rune
	case re.Op == syntax.OpAnyChar:
		ranges = []rune{0, unicode.MaxRune}
	case re.Op == syntax.OpAnyCharNotNL:
		ranges = []rune{0, '\n' - 1, '\n' + 1, unicode.MaxRune}
	case re.Op == syntax.OpLiteral && len(re.Rune) == 1:
		first := re.Rune[0]
		ranges = []rune{first, first}
		for r := unicode.SimpleFold(first); r != first && re.Flags&syntax.FoldCase != 0; r = unicode.SimpleFold(r) {
			ranges = append(ranges, r, r)
		}
		slices.Sort(ranges)
	default:
		return nil
	}
	c := &class{ranges: ranges}
	for r := range rune(utf8.RuneSelf) {
		c.ascii[r] = c.has(r)
	}
	return c
}

func (c *class) has(r rune) bool {
	at, found := slices.BinarySearch(c.ranges, r)
	return found || at%2 == 1
}

// skip passes up to most characters of the class, and says how many it passed.
func (c *class) skip(s []byte, at, most int) (end, n int) {
	for {
		rest, i := s[at:min(len(s), at+most-n)], 0
		for i < len(rest) && c.ascii[rest[i]] {
			i++
		}
		if at, n = at+i, n+i; i == len(rest) || rest[i] < utf8.RuneSelf {
			return at, n
		}
		r, size := utf8.DecodeRune(s[at:])
		if !c.has(r) {
			return at, n
		}
		at, n = at+size, n+1
	}
}

func (c *class) repeated(least, most int, greedy bool, next step) step {
	if !greedy {
		return func(m *Matcher, at int) bool {
			at, n := c.skip(m.text, at, least)
			m.budget -= n
			for more := oneIf(n == least); more > 0 && n <= most && m.budget >= 0; n++ {
				if m.budget--; next(m, at) {
					return true
				}
				at, more = c.skip(m.text, at, 1)
			}
			return false
		}
	}
	return func(m *Matcher, start int) bool {
		at, n := c.skip(m.text, start, most)
		narrow := at-start == n // each character is a byte
		for m.budget -= n; n >= least && m.budget >= 0; n-- {
			if next(m, at) {
				return true
			}
			size := 1
			if !narrow {
				_, size = utf8.DecodeLastRune(m.text[start:at])
			}
			at -= size
		}
		return false
	}
}
