package format

import (
	"encoding/binary"
	"math/bits"

	"github.com/riffledb/riffle/internal/batch"
)

// Slack is the spare capacity that a chunk needs, so that it can be read in
// whole blocks and words.
const Slack = 64

const markBlock = 64

// markSet picks out the bytes x with x == common, x == rare or x&mask == masked.
// It never holds 'A'. The assembly kernel knows its layout.
type markSet struct{ common, rare, mask, masked byte }

// marker finds the bytes of a chunk that are in a set.
type marker struct {
	marks []int32 // -1, as if a line had just ended, then the offset of each such byte
	rare  int     // how many of them are not the set's common byte
	ascii bool    // whether the chunk is all ASCII
}

func (m *marker) mark(data []byte, set markSet) {
	m.unmark()
	m.markFrom(data, 0, set)
}

func (m *marker) unmark() { m.marks, m.rare, m.ascii = append(m.marks[:0], -1), 0, true }

// markFrom adds the marks of data[from:], which is past all that was marked before.
func (m *marker) markFrom(data []byte, from int, set markSet) {
	const piece = 4 << 10 // bounds the room that must be kept for marks
	whole := len(data) - (len(data)-from)%markBlock
	for at := from; at < whole; at += piece {
		m.add(data[at:min(at+piece, whole)], at, set)
	}
	var last [markBlock]byte
	for i := copy(last[:], data[whole:]); i < len(last); i++ {
		last[i] = 'A'
	}
	m.add(last[:], whole, set)
}

func (m *marker) add(blocks []byte, base int, set markSet) {
	have := len(m.marks)
	m.marks = batch.Reserve(m.marks, len(blocks)+markBlock)
	n, rare, ascii := markBlocks(m.marks[have:cap(m.marks)], blocks, base, set)
	m.marks, m.rare, m.ascii = m.marks[:have+n], m.rare+rare, m.ascii && ascii
}

const topBits = 0x80 * eachByte

// markWords writes base plus the offset of each byte of blocks that is in set to
// dst, which has room for a block more than that. It returns their number, how
// many are rare, and whether all of blocks is ASCII.
func markWords(dst []int32, blocks []byte, base int, set markSet) (n, rare int, ascii bool) {
	equal := func(w uint64, c byte) uint64 {
		w ^= uint64(c) * eachByte
		return ^((w&^topBits + 0x7f*eachByte) | w) & topBits
	}
	var all uint64
	for at := 0; at < len(blocks); at += 8 {
		w := binary.LittleEndian.Uint64(blocks[at:])
		all |= w
		found := equal(w, set.rare) | equal(w&(uint64(set.mask)*eachByte), set.masked)
		rare += bits.OnesCount64(found)
		for found |= equal(w, set.common); found != 0; found &= found - 1 {
			dst[n] = int32(base + at + bits.TrailingZeros64(found)/8)
			n++
		}
	}
	return n, rare, all&topBits == 0
}
