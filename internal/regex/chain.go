package regex

import (
	"bytes"
	"regexp/syntax"
	"slices"
	"unicode"
	"unicode/utf8"

	"github.com/riffledb/riffle/internal/batch"
)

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
