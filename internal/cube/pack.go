package cube

import (
	"encoding/binary"
	"slices"

	"github.com/klauspost/compress/huff0"
	"github.com/klauspost/compress/zstd"
)

// packer compresses columns, each to a Zstandard frame.
type packer struct {
	zstd           *zstd.Encoder
	huffman        huff0.Scratch
	matched, coded []byte
}

// pack returns a column's frame, valid until the next call.
//
// The registers of sketches are skewed but random. The repeats that Zstandard finds in
// them are chance, and cost both room and most of the time to read them. So a frame
// with no matches is taken unless it is much the larger.
func (p *packer) pack(column []byte) []byte {
	p.matched = p.zstd.EncodeAll(column, p.matched[:0])
	if len(column) < leastCoded || len(column) > mostCoded {
		return p.matched
	}
	if p.code(column); len(p.coded) > len(p.matched)+len(p.matched)/16 {
		return p.matched
	}
	return p.coded
}

// The sizes of the columns that are tried without matches, and of their blocks.
const (
	leastCoded, mostCoded = 1 << 10, 1 << 27
	codedBlock            = 64 << 10
)

// code sets coded to a frame (RFC 8878) whose blocks hold only literals, in Huffman's code.
func (p *packer) code(column []byte) {
	const (
		magic, oneSegment = 0xfd2fb528, 0xa0 // the length follows in four bytes
		raw, compressed   = 0, 2
		fourStreams       = 3<<2 | compressed // with two sizes of 18 bits
	)
	out := binary.LittleEndian.AppendUint32(p.coded[:0], magic)
	out = binary.LittleEndian.AppendUint32(append(out, oneSegment), uint32(len(column)))
	header := func(bits uint64, bytes int) { out = binary.LittleEndian.AppendUint64(out, bits)[:len(out)+bytes] }
	left := len(column)
	for block := range slices.Chunk(column, codedBlock) {
		var last uint64
		if left -= len(block); left == 0 {
			last = 1
		}
		p.huffman.Reuse = huff0.ReusePolicyNone
		literals, _, err := huff0.Compress4X(block, &p.huffman)
		if size := 5 + len(literals) + 1; err == nil && size < len(block) && len(block) >= leastCoded {
			header(last|compressed<<1|uint64(size)<<3, 3)
			header(fourStreams|uint64(len(block))<<4|uint64(len(literals))<<22, 5)
			out = append(append(out, literals...), 0) // no sequences
		} else {
			header(last|raw<<1|uint64(len(block))<<3, 3)
			out = append(out, block...)
		}
	}
	p.coded = out
}
