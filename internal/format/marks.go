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
	last  [markBlock]byte
}

func (m *marker) mark(data []byte, set markSet) {
	m.unmark()
	m.markFrom(data, 0, set)
}

// Finder finds the bytes at which a field of delimited text may end.
type Finder struct{ marker }

// Find returns the offsets in data of each a, b, line feed and carriage return, and perhaps of
// other bytes. They are valid until the next call.
func (f *Finder) Find(data []byte, a, b byte) []int32 {
	f.mark(data, markSet{common: a, rare: b, mask: 0xf8, masked: 0x08})
	return f.marks[1:]
}

func (m *marker) unmark() { m.marks, m.rare, m.ascii = append(m.marks[:0], -1), 0, true }

// markFrom adds the marks of data[from:], which is past all that was marked before.
func (m *marker) markFrom(data []byte, from int, set markSet) {
	m.inPieces(data, from, func(blocks []byte, base int) { m.add(markBlocks(m.room(blocks), blocks, base, set)) })
}

// inPieces gives data[from:] to mark in whole blocks, with their offset.
func (m *marker) inPieces(data []byte, from int, mark func(blocks []byte, base int)) {
	const piece = 4 << 10                                                      // bounds the room that must be kept for marks
	m.marks = batch.Reserve(m.marks, (len(data)-from)/8+min(len(data), piece)) // enough as a rule
	whole := len(data) - (len(data)-from)%markBlock
	for at := from; at < whole; at += piece {
		mark(data[at:min(at+piece, whole)], at)
	}
	for i := copy(m.last[:], data[whole:]); i < len(m.last); i++ {
		m.last[i] = 'A'
	}
	mark(m.last[:], whole)
}

// room returns where a kernel may write the marks of some blocks.
func (m *marker) room(blocks []byte) []int32 {
	m.marks = batch.Reserve(m.marks, len(blocks)+markBlock)
	return m.marks[len(m.marks):cap(m.marks)]
}

// add takes what a kernel returns.
func (m *marker) add(n, rare int, ascii bool) {
	m.marks, m.rare, m.ascii = m.marks[:len(m.marks)+n], m.rare+rare, m.ascii && ascii
}

// quoting is what markOutsideQuotes carries from one block of CSV to the next. The assembly
// kernel knows its layout.
type quoting struct {
	inside uint64 // all ones within quotes
	// Each is 1 if the last byte was: a separator or a closing quote; a closing quote; a CR after one.
	mayOpen, closed, returned uint64
	// Each is other than 0 if there has been: a quote; a doubled one; one in a wrong place.
	quotes, doubled, astray uint64
	lines                   int
	delimiter               byte
}

const topBits = 0x80 * eachByte

// equalBytes returns the top bit of each byte of w that is c.
func equalBytes(w uint64, c byte) uint64 {
	w ^= uint64(c) * eachByte
	return ^((w&^topBits + 0x7f*eachByte) | w) & topBits
}

// markWords writes base plus the offset of each byte of blocks that is in set to
// dst, which has room for a block more than that. It returns their number, how
// many are rare, and whether all of blocks is ASCII.
func markWords(dst []int32, blocks []byte, base int, set markSet) (n, rare int, ascii bool) {
	var all uint64
	for at := 0; at < len(blocks); at += 8 {
		w := binary.LittleEndian.Uint64(blocks[at:])
		all |= w
		found := equalBytes(w, set.rare) | equalBytes(w&(uint64(set.mask)*eachByte), set.masked)
		rare += bits.OnesCount64(found)
		for found |= equalBytes(w, set.common); found != 0; found &= found - 1 {
			dst[n] = int32(base + at + bits.TrailingZeros64(found)/8)
			n++
		}
	}
	return n, rare, all&topBits == 0
}

// markOutsideQuotesWords is markWords for the delimiters and newlines that are outside quotes, of which
// the newlines are rare. The parity of the quotes up to each byte tells where those are, as in
// Langdale and Lemire, "Parsing Gigabytes of JSON per Second".
func markOutsideQuotesWords(dst []int32, blocks []byte, base int, q *quoting) (n, rare int, ascii bool) {
	var all uint64
	after := func(mask uint64, carry *uint64) (next uint64) {
		next, *carry = mask<<1|*carry, mask>>63
		return next
	}
	for at := 0; at < len(blocks); at += markBlock {
		var quotes, newlines, delimiters, returns uint64
		for i := 0; i < markBlock; i += 8 {
			w := wordAt(blocks, at+i)
			where := func(c byte) uint64 { return equalBytes(w, c) >> 7 * 0x0102040810204080 >> 56 << i }
			all, quotes, newlines, delimiters, returns = all|w, quotes|where('"'), newlines|where('\n'), delimiters|where(q.delimiter), returns|where('\r')
		}
		inside := quotes
		for shift := 1; shift < 64; shift *= 2 {
			inside ^= inside << shift
		}
		inside ^= q.inside
		found, opens, closes := (delimiters|newlines)&^inside, quotes&inside, quotes&^inside
		closed := after(closes, &q.closed)
		q.astray |= opens&^after(found|closes, &q.mayOpen) | closed&^(found|opens|returns) | after(closed&returns, &q.returned)&^newlines
		q.inside, q.quotes, q.doubled = uint64(int64(inside)>>63), q.quotes|quotes, q.doubled|closed&opens
		q.lines, rare = q.lines+bits.OnesCount64(newlines), rare+bits.OnesCount64(newlines&found)
		for ; found != 0; found &= found - 1 {
			dst[n] = int32(base + at + bits.TrailingZeros64(found))
			n++
		}
	}
	return n, rare, all&topBits == 0
}
