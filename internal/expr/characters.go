package expr

import (
	"encoding/binary"
	"math/bits"
	"unicode/utf8"
)

// These count and find the characters of UTF-8 text, in which a byte that is not valid is one.

// countCharacters is utf8.RuneCount, but quick for ASCII.
func countCharacters(s []byte) (n int) {
	for {
		plain := asciiPrefix(s)
		if plain == len(s) {
			return n + plain
		}
		_, size := utf8.DecodeRune(s[plain:])
		n, s = n+plain+1, s[plain+size:]
	}
}

// asciiPrefix returns how many leading bytes are ASCII.
func asciiPrefix(s []byte) (n int) {
	const tops = 0x8080808080808080
	for ; n+64 <= len(s); n += 32 {
		w := s[n : n+32]
		if (binary.LittleEndian.Uint64(w)|binary.LittleEndian.Uint64(w[8:])|binary.LittleEndian.Uint64(w[16:])|binary.LittleEndian.Uint64(w[24:]))&tops != 0 {
			break
		}
	}
	for ; len(s) >= 8; n += 8 {
		at := min(n, len(s)-8) // the last word overlaps the one before
		if high := binary.LittleEndian.Uint64(s[at:]) & tops; high != 0 {
			return at + bits.TrailingZeros64(high)/8
		} else if at == len(s)-8 {
			return len(s)
		}
	}
	for n < len(s) && s[n] < utf8.RuneSelf {
		n++
	}
	return n
}

// offsetOf returns the length in bytes of the first n characters of s.
func offsetOf(s []byte, n int64) (at int) {
	if n >= int64(len(s)) {
		return len(s)
	}
	for n > 0 && at < len(s) {
		plain := asciiPrefix(s[at:min(at+int(n), len(s))])
		if at, n = at+plain, n-int64(plain); n > 0 {
			_, size := utf8.DecodeRune(s[at:])
			at, n = at+size, n-1
		}
	}
	return at
}

func isASCII(s []byte) bool { return asciiPrefix(s) == len(s) }

// boundary returns the offset after n characters, or before the last -n.
func boundary(s []byte, n int64) int {
	if n >= 0 {
		return offsetOf(s, n)
	}
	if from := int64(len(s)) + n; from <= 0 || isASCII(s[from:]) {
		return int(max(from, 0))
	}
	for ; n < 0 && len(s) > 0; n++ {
		_, size := utf8.DecodeLastRune(s)
		s = s[:len(s)-size]
	}
	return len(s)
}
