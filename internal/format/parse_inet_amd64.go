//go:build !purego

package format

import (
	"sync"

	"github.com/riffledb/riffle/internal/batch"
)

// ipv4Shape is how to read an address that ends a block of 16 bytes, for some lengths of its parts.
type ipv4Shape struct {
	digits [4][4]byte // where those of each part are, or 0x80 for a zero
	least  [4]int32   // that each part may be, since it has no leading zero
	starts uint32     // a bit for the byte before each part
	_      [28]byte
}

// ipv4Hash times starts has a different top byte for each of the 81 shapes.
const ipv4Hash = 0x25d4aaf9

var ipv4Shapes = sync.OnceValue(func() *[256]ipv4Shape {
	var all [256]ipv4Shape
	for lengths := range 81 {
		var s ipv4Shape
		for part, at := 3, 15; part >= 0; part, lengths = part-1, lengths/3 {
			s.digits[part], s.least[part] = [4]byte{0x80, 0x80, 0x80, 0x80}, [...]int32{0, 10, 100}[lengths%3]
			for digit := range lengths%3 + 1 {
				s.digits[part][digit], at = byte(at), at-1
			}
			s.starts, at = s.starts|1<<at, at-1
		}
		all[s.starts*ipv4Hash>>24] = s
	}
	return &all
})

func readIPv4s(out []byte, spans []batch.Span, data []byte) int {
	if canScanAVX2() {
		return readIPv4AVX2(out, spans, data, ipv4Shapes())
	}
	return readIPv4Bytes(out, spans, data)
}

// readIPv4AVX2 is readIPv4Bytes.
//
//go:noescape
func readIPv4AVX2(out []byte, spans []batch.Span, data []byte, shapes *[256]ipv4Shape) int
