package cube

import (
	"bytes"
	"math/bits"
	"math/rand/v2"
	"testing"
)

func TestPackedColumnsAreZstandard(t *testing.T) {
	shelf, r := NewShelf(nil), rand.New(rand.NewPCG(1, 2))
	p := packer{zstd: shelf.encoder()}
	for name, draw := range map[string]func(i int) int{
		"ranks":   func(int) int { return bits.LeadingZeros64(r.Uint64()) },
		"noise":   func(int) int { return r.IntN(256) },
		"zeros":   func(int) int { return 0 },
		"repeats": func(i int) int { return i * i % 251 },
		"mixed":   func(i int) int { return r.IntN(1 + i/codedBlock%3*127) },
	} {
		for _, size := range []int{1, leastCoded, 5000, codedBlock, codedBlock + 1, 3*codedBlock + 2000} {
			column := make([]byte, size)
			for i := range column {
				column[i] = byte(draw(i))
			}
			packed := p.pack(column)
			if len(packed) > len(p.matched)*17/16 || name == "ranks" && size > codedBlock && len(packed) >= len(p.matched) {
				t.Errorf("%d bytes of %s take %d, and %d with matches", size, name, len(packed), len(p.matched))
			}
			packed = bytes.Clone(packed)
			p.code(column)
			for _, frame := range [][]byte{packed, p.coded} {
				if got, err := shelf.decoder().DecodeAll(frame, nil); err != nil || !bytes.Equal(got, column) {
					t.Errorf("%d bytes of %s do not come back: %v", size, name, err)
				}
			}
		}
	}
}
