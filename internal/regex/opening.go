package regex

import (
	"regexp/syntax"
	"unicode/utf8"
)

// An opening is the bytes that can stand at each of the first places of a match. It is
// sought by Baeza-Yates and Gonnet's shift-or, at a cost that no near miss adds to.
type opening struct {
	barred [256]uint32 // for each byte, the places where it cannot be
	length int
}

// openingOf returns that of a sequence, or nil if a match may start with anything.
func openingOf(parts []*syntax.Regexp) *opening {
	o := new(opening)
	for _, part := range parts {
		if !o.extend(part) {
			break
		}
	}
	if o.length == 0 {
		return nil
	}
	return o
}

// extend adds the places of re, and reports whether it is known where what follows begins.
func (o *opening) extend(re *syntax.Regexp) bool {
	switch re.Op {
	case syntax.OpLiteral:
		for _, r := range re.Rune {
			if !o.add(classOf(&syntax.Regexp{Op: re.Op, Flags: re.Flags, Rune: []rune{r}})) {
				return false
			}
		}
		return true
	case syntax.OpPlus:
		o.add(classOf(re.Sub[0]))
		return false
	case syntax.OpRepeat:
		for range re.Min {
			if !o.add(classOf(re.Sub[0])) {
				return false
			}
		}
		return re.Min == re.Max
	}
	return o.add(classOf(re))
}

// add gives a class the next place, and reports whether it takes exactly one byte.
func (o *opening) add(c *class) bool {
	if c == nil || len(c.ranges) == 0 || o.length == 32 {
		return false
	}
	narrow := c.ranges[len(c.ranges)-1] < utf8.RuneSelf
	for b, in := range c.ascii {
		if !in && (narrow || b < utf8.RuneSelf) {
			o.barred[b] |= 1 << o.length
		}
	}
	o.length++
	return narrow
}

// index returns the first offset in s at which a match could start, or -1.
func (o *opening) index(s []byte) int {
	failed, last := ^uint32(0), uint32(1)<<(o.length-1)
	for i, b := range s {
		if failed = failed<<1 | o.barred[b]; failed&last == 0 {
			return i + 1 - o.length
		}
	}
	return -1
}
