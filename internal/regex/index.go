package regex

import (
	"bytes"
	"encoding/binary"
	"math/bits"
)

// Index is bytes.Index, but quicker where the first byte of part is common. It tests eight
// places at once for the first and the last byte (after Muła), and compares only where both fit.
func Index(s, part []byte) int {
	const ones, tops = 0x0101010101010101, 0x8080808080808080
	gap := len(part) - 1
	end := len(s) - gap - 8
	if gap < 1 || end < 0 {
		return bytes.Index(s, part)
	}
	at := 0
	if end > 256 { // a rare byte is quicker found by itself
		if at = bytes.IndexByte(s, part[0]); at < 0 {
			return -1
		}
	}
	first, last := ones*uint64(part[0]), ones*uint64(part[gap])
	for compared := 0; ; at += 8 {
		at = min(at, end) // the last word overlaps the one before
		w := binary.LittleEndian.Uint64(s[at:at+8]) ^ first | (binary.LittleEndian.Uint64(s[at+gap:at+gap+8]) ^ last)
		for found := (w - ones) &^ w & tops; found != 0; found &= found - 1 {
			i := at + bits.TrailingZeros64(found)/8
			if bytes.HasPrefix(s[i:], part) {
				return i
			}
			if compared += len(part); compared > 4*at+256 { // the time must stay linear
				if ahead := bytes.Index(s[i:], part); ahead >= 0 {
					return i + ahead
				}
				return -1
			}
		}
		if at == end {
			return -1
		}
	}
}

// Contains is bytes.Contains by Index.
func Contains(s, part []byte) bool { return Index(s, part) >= 0 }
