package format

import "math/bits"

// These functions find the parts of JSON that is known to be valid, and check nothing.

// JSONSpaceEnd returns the offset of the first byte from i on that is no white space, or len(s).
func JSONSpaceEnd(s []byte, i int) int {
	for i < len(s) && s[i] <= ' ' {
		i++
	}
	return i
}

// JSONStringEnd returns the offset just past the string that opens at s[i].
func JSONStringEnd(s []byte, i int) int {
	for i++; i < len(s); i++ {
		for ; i+8 < len(s); i += 8 { // on to the next quote or backslash
			w := wordAt(s, i)
			quotes, slashes := w^'"'*eachByte, w^'\\'*eachByte
			if found := ((quotes-eachByte)&^quotes | (slashes-eachByte)&^slashes) & topBits; found != 0 {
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

// JSONValueEnd returns the offset just past the value that starts at s[i].
func JSONValueEnd(s []byte, i int) int {
	switch {
	case i == len(s):
		return i
	case s[i] == '"':
		return JSONStringEnd(s, i)
	case s[i]|0x20 != '{': // nor [
		if i+8 <= len(s) {
			i += leadingDigits(wordAt(s, i))
		}
		for i < len(s) && s[i] > ' ' && s[i] != ',' && s[i]|0x20 != '}' {
			i++
		}
		return i
	}
	for depth := 0; i < len(s); i++ {
		switch s[i] | 0x20 {
		case '"':
			i = JSONStringEnd(s, i) - 1
		case '{':
			depth++
		case '}':
			if depth--; depth == 0 {
				return i + 1
			}
		}
	}
	return len(s)
}
