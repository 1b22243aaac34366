package expr

import (
	"bytes"
	"encoding/binary"
	"math/bits"

	"github.com/riffledb/riffle/internal/batch"
)

// cutPart splits s at its first separator. An empty one lies between characters.
func cutPart(s, separator []byte) (part, rest []byte, more bool) {
	if len(separator) > 0 {
		return bytes.Cut(s, separator)
	}
	size := offsetOf(s, 1)
	return s[:size], s[size:], size < len(s)
}

func splitPart(c *call, s []byte) (part []byte) {
	separator, n := c.text(1), c.int(2)
	if n < 0 {
		n += int64(bytes.Count(s, separator)) + 2*bit(len(separator) > 0)
	}
	if len(separator) == 1 {
		s, n = skipParts(s, separator[0], n)
	}
	for more := true; n > 0; n-- {
		if !more {
			return nil
		}
		part, s, more = cutPart(s, separator)
	}
	return part
}

// skipParts drops leading parts of s, eight bytes at a time, and returns the rest
// and the place in it of what was part n.
func skipParts(s []byte, separator byte, n int64) ([]byte, int64) {
	const ones, lows = 0x0101010101010101, 0x7f7f7f7f7f7f7f7f
	start := 0
	for at := 0; n > 1 && at+8 <= len(s); at += 8 {
		w := binary.LittleEndian.Uint64(s[at:]) ^ ones*uint64(separator)
		for found := ^((w&lows + lows) | w | lows); found != 0 && n > 1; found &= found - 1 {
			start, n = at+bits.TrailingZeros64(found)/8+1, n-1
		}
	}
	return s[start:], n
}

// splits is for a function that gives an array of parts of s, its first
// argument, by calling addPart.
func splits(split func(c *call, s []byte)) kernel {
	return arrays(func(c *call) {
		c.out.Elem.ShareData(c.args[0].Data)
		split(c, c.text(0))
	})
}

func (c *call) addPart(part []byte) {
	elem := c.out.Elem
	elem.Spans = append(batch.Reserve(elem.Spans, 1), spanIn(elem.Data, part))
}
