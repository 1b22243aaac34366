package format

import (
	"encoding/binary"
	"math/bits"

	"github.com/riffledb/riffle/internal/batch"
)

// plainPrefixGo returns the number of leading bytes of s that are ASCII from the
// space up, and neither a nor b.
func plainPrefixGo(s []byte, a, b byte) int {
	n := 0
	for ; n+8 <= len(s); n += 8 {
		// Each subtraction sets the top bit of a byte that it takes below zero. The borrow
		// can mark later bytes too, but never an earlier one.
		w := binary.LittleEndian.Uint64(s[n:])
		marks := w | (w - ' '*eachByte) | ((w ^ uint64(a)*eachByte) - eachByte) | ((w ^ uint64(b)*eachByte) - eachByte)
		if marks &= 0x80 * eachByte; marks != 0 {
			return n + bits.TrailingZeros64(marks)/8
		}
	}
	for n < len(s) && int8(s[n]) >= ' ' && s[n] != a && s[n] != b {
		n++
	}
	return n
}

// shortItem is the longest text that joinShort copies.
const shortItem = 16

// joinShortGo writes texts to dst, each followed by the low sepLen bytes of sep.
// It stops at one that is longer than shortItem, or starts less than that from the
// end of data, and returns how many it wrote and their size. For each span dst has
// shortItem+8 bytes, and what follows the result is arbitrary.
func joinShortGo(dst []byte, spans []batch.Span, data []byte, sep uint64, sepLen int) (n, size int) {
	for i, s := range spans {
		if s.Len() > shortItem || s.Off()+shortItem > len(data) {
			return i, size
		}
		room := (*[shortItem + 8]byte)(dst[size:])
		*(*[shortItem]byte)(room[:]) = [shortItem]byte(data[s.Off():])
		binary.LittleEndian.PutUint64(room[s.Len():], sep)
		size += s.Len() + sepLen
	}
	return len(spans), size
}
