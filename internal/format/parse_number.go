package format

import (
	"bytes"
	"encoding/binary"
	"math"
	"strconv"

	"github.com/riffledb/riffle/internal/batch"
)

// eachByte times a byte is a word with that byte in all eight places.
const eachByte = 0x0101010101010101

// digitsBefore loads the n bytes, from 1 to 8, that precede data[end], where end
// is at least 8. Each digit becomes its value, and zeros pad the front.
func digitsBefore(data []byte, end, n int) uint64 {
	return (binary.LittleEndian.Uint64(data[end-8:end]) ^ '0'*eachByte) & (math.MaxUint64 << (uint(64-8*n) & 63))
}

// nonDigits is zero if every byte of w is from 0 to 9.
func nonDigits(w uint64) uint64 { return (w | (w + 0x76*eachByte)) & (0x80 * eachByte) }

// digitsValue joins eight digits, the first in the low byte, by pairs, fours and eights.
func digitsValue(w uint64) uint64 {
	w = w * (10<<8 + 1) >> 8 & 0x00ff00ff00ff00ff
	w = w * (100<<16 + 1) >> 16 & 0x0000ffff0000ffff
	return w * (10000<<32 + 1) >> 32
}

// parsePlainInts converts the leading spans that hold up to 16 digits, perhaps
// after a minus, and returns their number.
func parsePlainInts(dst []int64, spans []batch.Span, data []byte) int {
	dst = dst[:len(spans)]
	for i, s := range spans {
		n, end := s.Len(), s.End()
		if n == 0 || end < 16 {
			return i
		}
		var minus int
		if data[end-n] == '-' {
			minus = 1
		}
		var x, wrong uint64
		switch n -= minus; {
		case uint(n-1) < 8:
			w := digitsBefore(data, end, n)
			x, wrong = digitsValue(w), nonDigits(w)
		case uint(n-1) < 16:
			high, low := digitsBefore(data, end-8, n-8), digitsBefore(data, end, 8)
			x, wrong = digitsValue(high)*1e8+digitsValue(low), nonDigits(high)|nonDigits(low)
		default:
			return i
		}
		if wrong != 0 {
			return i
		}
		dst[i] = (int64(x) ^ -int64(minus)) + int64(minus)
	}
	return len(spans)
}

// cutSign removes a leading plus or minus.
func cutSign(s []byte) (rest []byte, minus bool) {
	if len(s) > 0 && (s[0] == '-' || s[0] == '+') {
		return s[1:], s[0] == '-'
	}
	return s, false
}

// withSign returns x or its negation, and whether that fits a BIGINT.
func withSign(x uint64, minus bool) (int64, bool) {
	if minus {
		return -int64(x), x <= 1<<63
	}
	return int64(x), x < 1<<63
}

// pushDigit returns 10x+d, or a number too large for withSign if that is.
func pushDigit(x uint64, d byte) uint64 { return min(x, 1e18)*10 + uint64(d) }

func parseIntText(s []byte) (int64, bool) {
	s, minus := cutSign(s)
	var x uint64
	for _, c := range s {
		if c -= '0'; c > 9 {
			return 0, false
		}
		x = pushDigit(x, c)
	}
	v, fits := withSign(x, minus)
	return v, fits && len(s) > 0
}

// cutDigits splits s after its leading digits.
func cutDigits(s []byte) (digits, rest []byte) {
	n := 0
	for n < len(s) && s[n]-'0' <= 9 {
		n++
	}
	return s[:n], s[n:]
}

// parseScaled returns a decimal number, perhaps with an exponent, times 10^scale.
// Halves round away from zero.
func parseScaled(s []byte, scale int) (int64, bool) {
	s, minus := cutSign(s)
	whole, s := cutDigits(s)
	var fraction []byte
	if len(s) > 0 && s[0] == '.' {
		fraction, s = cutDigits(s[1:])
	}
	if len(whole)+len(fraction) == 0 {
		return 0, false
	}
	keep := len(whole) + scale // the digits before the result's point
	if len(s) > 0 {
		exponent, ok := parseIntText(s[1:])
		if !ok || s[0]|0x20 != 'e' {
			return 0, false
		}
		keep += int(max(-2*batch.MaxSpan, min(exponent, int64(len(fraction))+20)))
	}
	var x uint64
	for _, digits := range [...][]byte{whole, fraction} {
		for _, c := range digits {
			if keep > 0 {
				x = pushDigit(x, c-'0')
			} else if keep == 0 && c >= '5' {
				x++
			}
			keep--
		}
	}
	for ; keep > 0; keep-- {
		x = pushDigit(x, 0)
	}
	return withSign(x, minus)
}

// parsePlainFloats converts the leading spans that hold up to 16 bytes of digits
// and a point, perhaps after a minus, and returns their number. It takes only those
// whose digits are exact as a double, so that one division rounds correctly.
func parsePlainFloats(dst []float64, spans []batch.Span, data []byte) int {
	dst = dst[:len(spans)]
	for i, span := range spans {
		n, end := span.Len(), span.End()
		if n == 0 || end < 16 {
			return i
		}
		var minus int
		if data[end-n] == '-' {
			minus = 1
		}
		var x, wrong uint64
		var decimals, points int
		switch n -= minus; {
		case uint(n-1) < 8:
			w, after, found := dropPoint(digitsBefore(data, end, n))
			x, wrong, decimals, points = digitsValue(w), nonDigits(w), after, found
		case uint(n-1) < 16:
			high, afterHigh, inHigh := dropPoint(digitsBefore(data, end-8, n-8))
			low, afterLow, inLow := dropPoint(digitsBefore(data, end, 8))
			x, wrong = digitsValue(high)*uint64(1e8-9e7*inLow)+digitsValue(low), nonDigits(high)|nonDigits(low)
			decimals, points = afterLow+afterHigh+8*inHigh, inHigh+inLow
		default:
			return i
		}
		if wrong != 0 || points > 1 || points == n || x > 1<<53 {
			return i
		}
		dst[i] = math.Float64frombits(math.Float64bits(float64(int64(x))/exactPowersOfTen[decimals&15]) | uint64(minus)<<63)
	}
	return len(spans)
}

// dropPoint takes the first point out of what digitsBefore gave, moving up the digits
// before it. It also returns the number of bytes after the point, and 1 if there is one.
func dropPoint(w uint64) (digits uint64, after, found int) {
	x := w ^ ('.'^'0')*eachByte
	point := (x - eachByte) &^ x & (0x80 * eachByte)
	if point == 0 {
		return w, 0, 0
	}
	through := point ^ (point - 1)
	return w&^through | w<<8&through, int(^through & eachByte * eachByte >> 56), 1
}

var exactPowersOfTen = [...]float64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15}

// parseFloatText takes decimal numbers that a DOUBLE can hold, inf, infinity and nan.
func parseFloatText(s []byte) (float64, bool) {
	if bytes.IndexByte(s, '_') >= 0 || bytes.IndexByte(s, 'x') >= 0 || bytes.IndexByte(s, 'X') >= 0 {
		return 0, false // Go's own spellings, which strconv would take
	}
	x, err := strconv.ParseFloat(string(s), 64)
	return x, err == nil
}
