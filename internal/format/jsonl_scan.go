package format

import (
	"encoding/binary"
	"math/bits"

	"github.com/riffledb/riffle/internal/batch"
)

// This file checks JSON and finds its values. A place in the chunk is an offset p
// and the index k of the first mark at or after it; marks are quotes, backslashes
// and control characters. The chunk's last newline stops every loop. A function
// that meets broken JSON returns p < 0.

// token is the span of one JSON value as written, or 0 for none.
type token uint64

// The flags of a token.
const (
	isString token = 1 << (60 + iota)
	hasEscapes
	isNull

	tokenFlags = isString | hasEscapes | isNull
)

func tokenOf(from, to int) token { return token(batch.SpanOf(from, to-from)) }

func (t token) span() batch.Span { return batch.Span(t &^ tokenFlags) }

func (t token) null() bool { return t == 0 || t&isNull != 0 }

// flagsOf returns the flags of a value, given its first byte and, for a string, whether it has escapes.
func flagsOf(first byte, escaped bool) token {
	switch {
	case first == 'n':
		return isNull
	case first != '"':
		return 0
	case escaped:
		return isString | hasEscapes
	}
	return isString
}

func wordAt(data []byte, p int) uint64 { return binary.LittleEndian.Uint64(data[p : p+8]) }

// object reads the members of a line's object, from just after its brace, into cells.
func (s *jsonScanner) object(cells []token, p, k int) (int, int) {
	data, marks, previous := s.padded, s.marks, &s.opening
	for {
		key := previous.next
		if !key.At(data, p) || key.size > PrefixSize && !key.endsAt(data, p) {
			if key = s.findKey(p, k); key == nil {
				return -1, 0
			}
			previous.next = key
		}
		p, k, previous = p+key.size, k+key.marks, key
		if data[p] == ' ' {
			p++
		}
		from, flags := p, token(0)
		if c := data[p]; c == '"' && data[marks[k+1]] == '"' {
			p, k, flags = int(marks[k+1]+1), k+2, isString
		} else if c-'1' < 9 {
			if p = skipDigits(data, p); data[p] != ',' && data[p] != '}' {
				p = skipFraction(data, p)
			}
		} else if uint32(wordAt(data, p)) == 'n'|'u'<<8|'l'<<16|'l'<<24 {
			p, flags = p+len("null"), isNull
		} else {
			var first int
			from, first = skipSpace(data, p, k)
			p, k = s.value(from, first, 1)
			flags = flagsOf(data[from], k-first > 2)
		}
		if p < 0 {
			return -1, 0
		}
		cells[key.slot] = tokenOf(from, p) | flags
		if data[p] != ',' {
			if p, k = skipSpace(data, p, k); data[p] == '}' {
				return p + 1, k
			} else if data[p] != ',' {
				return -1, 0
			}
		}
		p++
	}
}

// value skips the value at p, which is within depth objects and arrays.
func (s *jsonScanner) value(p, k, depth int) (int, int) {
	data := s.padded
	switch data[p] {
	case '"':
		return skipString(data, s.marks, k)
	case '{', '[':
		return s.nested(p, k, depth+1)
	case 't':
		if string(data[p:p+4]) == "true" {
			return p + 4, k
		}
	case 'f':
		if string(data[p:p+5]) == "false" {
			return p + 5, k
		}
	case 'n':
		if string(data[p:p+4]) == "null" {
			return p + 4, k
		}
	default:
		if data[p] == '-' {
			p++
		}
		if data[p] == '0' {
			return skipFraction(data, p+1), k
		}
		if data[p]-'1' < 9 {
			return skipFraction(data, skipDigits(data, p)), k
		}
	}
	return -1, 0
}

func (s *jsonScanner) nested(p, k, depth int) (int, int) {
	if depth > MaxNesting {
		s.tooDeep = true
		return -1, 0
	}
	data := s.padded
	closer := data[p] + ('}' - '{')
	if p, k = skipSpace(data, p+1, k); data[p] == closer {
		return p + 1, k
	}
	for {
		if closer == '}' {
			if p, k = s.skipKey(p, k); p < 0 {
				return -1, 0
			}
			p, k = skipSpace(data, p, k)
		}
		if p, k = s.value(p, k, depth); p < 0 {
			return -1, 0
		}
		if p, k = skipSpace(data, p, k); data[p] == closer {
			return p + 1, k
		} else if data[p] != ',' {
			return -1, 0
		}
		p, k = skipSpace(data, p+1, k)
	}
}

// skipKey skips a string and the colon after it.
func (s *jsonScanner) skipKey(p, k int) (int, int) {
	data := s.padded
	if data[p] != '"' {
		return -1, 0
	}
	if p, k = skipString(data, s.marks, k); p < 0 {
		return -1, 0
	}
	if p, k = skipSpace(data, p, k); data[p] != ':' {
		return -1, 0
	}
	return p + 1, k
}

func skipSpace(data []byte, p, k int) (int, int) {
	for ; data[p] <= ' '; p++ {
		if c := data[p]; c == '\t' || c == '\r' {
			k++
		} else if c != ' ' {
			break
		}
	}
	return p, k
}

// skipString skips the string that mark k opens.
func skipString(data []byte, marks []int32, k int) (int, int) {
	for k++; ; k++ {
		p := int(marks[k])
		if data[p] == '"' {
			return p + 1, k + 1
		}
		if data[p] != '\\' {
			return -1, 0
		}
		switch data[p+1] {
		case '"', '\\':
			k++
		case '/', 'b', 'f', 'n', 'r', 't':
		case 'u':
			for _, c := range data[p+2 : p+6] {
				if c-'0' > 9 && c|0x20-'a' > 5 {
					return -1, 0
				}
			}
		default:
			return -1, 0
		}
	}
}

func skipDigits(data []byte, p int) int {
	for ; ; p += 8 {
		if n := leadingDigits(wordAt(data, p)); n < 8 {
			return p + n
		}
	}
}

// leadingDigits counts the digits that a word starts with. A carry out of one byte can only
// spoil those after a byte that is no digit.
func leadingDigits(w uint64) int {
	w ^= '0' * eachByte
	return bits.TrailingZeros64((w+0x76*eachByte|w)&topBits) >> 3
}

// skipFraction skips what may follow the whole part of a number.
func skipFraction(data []byte, p int) int {
	if data[p] == '.' {
		if data[p+1]-'0' > 9 {
			return -1
		}
		p = skipDigits(data, p+1)
	}
	if data[p]|0x20 != 'e' {
		return p
	}
	if p++; data[p] == '+' || data[p] == '-' {
		p++
	}
	if data[p]-'0' > 9 {
		return -1
	}
	return skipDigits(data, p)
}
