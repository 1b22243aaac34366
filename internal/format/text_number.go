package format

import (
	"encoding/binary"
	"math"
	"math/bits"
	"strconv"

	"github.com/riffledb/riffle/internal/batch"
)

// eightDigits is the inverse of digitsValue, for x below 10^8.
func eightDigits(x uint64) uint64 {
	w := x / 1e4
	w |= (x - w*1e4) << 32
	hundreds := w * 10486 >> 20 & 0x0000007f0000007f
	w = hundreds | (w-hundreds*100)<<16
	tens := w * 103 >> 10 & 0x000f000f000f000f
	return tens | (w-tens*10)<<8
}

// appendWord appends the n low bytes of w, and overwrites up to eight.
func appendWord(buf []byte, w uint64, n int) []byte {
	return binary.LittleEndian.AppendUint64(buf, w)[:len(buf)+n]
}

func appendUintText(buf []byte, x uint64) []byte {
	if x >= 1e8 {
		return appendWord(appendUintText(buf, x/1e8), eightDigits(x%1e8)|'0'*eachByte, 8)
	}
	w := eightDigits(x)
	zeros := bits.TrailingZeros64(w|1<<56) / 8
	return appendWord(buf, (w|'0'*eachByte)>>(8*zeros&63), 8-zeros)
}

// appendSign appends a minus if x is negative, and returns its magnitude.
func appendSign(buf []byte, x int64) ([]byte, uint64) {
	if x < 0 {
		return append(buf, '-'), -uint64(x)
	}
	return buf, uint64(x)
}

func appendIntText(buf []byte, x int64) []byte { return appendUintText(appendSign(buf, x)) }

func appendDecimalText(buf []byte, x int64, scale int) []byte {
	if scale == 0 {
		return appendIntText(buf, x)
	}
	buf, size := appendSign(buf, x)
	one := uint64(batch.Pow10(scale))
	buf = appendUintText(buf, size/one)
	point := len(buf)
	buf = appendUintText(buf, one+size%one) // the leading 1 keeps the zeros after it
	buf[point] = '.'
	return buf
}

// appendMillionths appends a point and x millionths, with no zero at the end
// unless it is the only digit.
func appendMillionths(buf []byte, x uint64) []byte {
	w := eightDigits(x) >> 8
	return appendWord(buf, w|('0'*eachByte-'0'+'.'), 8-bits.LeadingZeros64(w|1<<8)/8)
}

// appendFloatText appends the fewest digits that read back as x, with a point
// even in a whole number, and with an exponent outside [0.0001, 10^16).
func appendFloatText(buf []byte, x float64) []byte {
	size := math.Abs(x)
	switch {
	case size >= 1e-4 && size < 1e9, size == 0:
		// No two decimals of 15 digits are the same double, so one that reads back is the shortest.
		if n := int64(size*1e6 + 0.5); float64(n)/1e6 == size {
			if math.Signbit(x) {
				buf = append(buf, '-')
			}
			return appendMillionths(appendUintText(buf, uint64(n)/1e6), uint64(n)%1e6)
		}
	case math.IsNaN(x):
		return append(buf, "nan"...)
	case math.IsInf(x, 1):
		return append(buf, "inf"...)
	case math.IsInf(x, -1):
		return append(buf, "-inf"...)
	case size < 1e-4 || size >= 1e16:
		return strconv.AppendFloat(buf, x, 'e', -1, 64)
	}
	if buf = strconv.AppendFloat(buf, x, 'f', -1, 64); x == math.Trunc(x) {
		buf = append(buf, ".0"...)
	}
	return buf
}
