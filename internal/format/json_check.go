package format

import "github.com/go-faster/jx"

// IsJSON reports whether s is one JSON value. Its bytes need not be UTF-8.
func IsJSON(s []byte) bool { return usualValueEnd(s, 0, 0) == len(s) || jx.Valid(s) }

// usualValueEnd checks the value at s[i], and returns the offset just past it. It gives -1 if that is
// not JSON, and also for some that is: with an escape, an exponent, much space or many levels.
func usualValueEnd(s []byte, i, depth int) int {
	const deepest = 100
	if i >= len(s) {
		return -1
	}
	switch c := s[i]; {
	case c == '"':
		return usualStringEnd(s, i)
	case c-'0' <= 9:
		return usualNumberEnd(s, i)
	case c == '-':
		return usualNumberEnd(s, i+1)
	case c|0x20 == '{' && depth < deepest:
		return usualMembersEnd(s, i, depth+1)
	}
	for _, word := range [...]string{"null", "true", "false"} {
		if end := i + len(word); end <= len(s) && string(s[i:end]) == word {
			return end
		}
	}
	return -1
}

func usualMembersEnd(s []byte, i, depth int) int {
	closer := s[i] + ('}' - '{')
	if i+1 < len(s) && s[i+1] == closer {
		return i + 2
	}
	for {
		if i = afterMark(s, i); closer == '}' {
			if i == len(s) || s[i] != '"' {
				return -1
			}
			if i = usualStringEnd(s, i); uint(i) >= uint(len(s)) || s[i] != ':' {
				return -1
			}
			i = afterMark(s, i)
		}
		switch i = usualValueEnd(s, i, depth); {
		case uint(i) >= uint(len(s)):
			return -1
		case s[i] == closer:
			return i + 1
		case s[i] != ',':
			return -1
		}
	}
}

// afterMark passes s[i], and a space if one follows.
func afterMark(s []byte, i int) int {
	if i++; i < len(s) && s[i] == ' ' {
		i++
	}
	return i
}

func usualStringEnd(s []byte, i int) int {
	for i++; ; i++ {
		switch i += plainPrefix(s[i:], '"', '\\'); {
		case i == len(s) || s[i] < ' ' || s[i] == '\\':
			return -1
		case s[i] == '"':
			return i + 1
		}
	}
}

func usualNumberEnd(s []byte, i int) int {
	end := digitsEnd(s, i)
	switch {
	case end > i+1 && s[i] == '0':
		return -1
	case uint(end) < uint(len(s)) && s[end] == '.':
		return digitsEnd(s, end+1)
	}
	return end
}

// digitsEnd passes one digit or more, or gives -1.
func digitsEnd(s []byte, from int) int {
	i := from
	if i+8 <= len(s) {
		i += leadingDigits(wordAt(s, i))
	}
	for i < len(s) && s[i]-'0' <= 9 {
		i++
	}
	if i == from {
		return -1
	}
	return i
}
