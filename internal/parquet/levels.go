package parquet

import (
	"encoding/binary"
	"math/bits"

	"github.com/parquet-go/bitpack/unsafecast"

	"github.com/riffledb/riffle/internal/batch"
)

// A level is a byte whose top bit is clear, so that eight are compared at once.
const (
	maxLevel = 126
	eachByte = 0x0101010101010101
)

// levels are those of some entries of a leaf. Either list has room for 64 more.
type levels struct {
	entries int
	defs    []byte // empty if all have values
	reps    []byte // empty if the leaf is in no list
}

// slots says which entries of a leaf start a row of a vector: within a list, those
// that are elements of it.
type slots struct{ defined, repeated int32 }

// appendLevels appends n levels that are stored as runs.
func appendLevels(dst, src []byte, n, width int) []byte {
	dst, out := grown(batch.Reserve(dst, n+padding), n)
	w, le := uint(width)&7, binary.LittleEndian
	fours, twos, ones := uint64(1)<<(4*w)-1, (uint64(1)<<(2*w)-1)*0x100000001, (uint64(1)<<w-1)*0x1000100010001
	for r := (runs{src: src, width: width}); len(out) > 0; r.left = 0 {
		r.advance()
		run := out[:min(r.left, len(out))]
		if out = out[len(run):]; r.packed == nil {
			fill(run, byte(r.value)&0x7f)
			continue
		}
		for i, at := 0, 0; i < len(run); i, at = i+8, at+width { // halves, quarters and eighths move apart
			x := le.Uint64(r.packed[at : at+8])
			x = x&fours | x>>(4*w)&fours<<32
			x = x&twos | x>>(2*w)&twos<<16
			le.PutUint64(run[i:i+8], x&ones|x>>w&ones<<8)
		}
	}
	return dst
}

// entriesOf returns how many entries the first rows take.
func entriesOf(reps []byte, rows int) (n int) {
	for rows > 0 && n < len(reps) { // no row has less than one
		end := min(n+rows, len(reps))
		rows, n = rows-count(reps[n:end], 0), end
	}
	for n < len(reps) && reps[n] != 0 {
		n++
	}
	return n
}

// atLeast returns a 1 in each byte of word that is at least level.
func atLeast(word uint64, level int32) uint64 {
	return ((word | 0x80*eachByte) - uint64(level)*eachByte) >> 7 & eachByte
}

// bitsAtLeast returns a bit for each of 64 levels that is at least level.
func bitsAtLeast(levels *[64]byte, level int32) (mask uint64) {
	for i := 0; i < 64; i += 8 {
		mask |= atLeast(binary.LittleEndian.Uint64(levels[i:i+8]), level) * 0x0102040810204080 >> 56 << i
	}
	return mask
}

// starts returns a bit for each of the 64 entries from at on that starts a row.
func (l *levels) starts(s slots, at int) uint64 {
	mask := ^uint64(0) >> (64 - min(l.entries-at, 64))
	if len(l.defs) > 0 && s.defined > 0 {
		mask &= bitsAtLeast((*[64]byte)(l.defs[at:at+64]), s.defined)
	}
	if len(l.reps) > 0 {
		mask &^= bitsAtLeast((*[64]byte)(l.reps[at:at+64]), s.repeated+1)
	}
	return mask
}

// nulls returns whether each row is defined to less than some level, reusing nulls. It is empty if none is.
func (l *levels) nulls(nulls []bool, s slots, defined int32) []bool {
	if len(l.defs) == 0 {
		return nulls[:0]
	}
	var some uint64
	nulls = batch.Sized(nulls, l.entries+8)[:0]
	if len(l.reps) == 0 {
		flags := unsafecast.Slice[byte](nulls[:l.entries+8])
		for i := 0; i < l.entries; i += 8 {
			binary.LittleEndian.PutUint64(flags[i:], atLeast(binary.LittleEndian.Uint64(l.defs[i:i+8]), defined)^eachByte)
		}
		return nulls[:l.entries*oneIf(count(flags[:l.entries], 1) > 0)]
	}
	for at := 0; at < l.entries; at += 64 {
		starts, null := l.starts(s, at), ^bitsAtLeast((*[64]byte)(l.defs[at:at+64]), defined)
		for some |= starts & null; starts != 0; starts &= starts - 1 {
			nulls = append(nulls, null&starts&-starts != 0)
		}
	}
	return nulls[:len(nulls)*oneIf(some != 0)]
}

// lists returns the span of each list, reusing spans, and the number of their elements.
func (l *levels) lists(spans []batch.Span, lists, within slots) (_ []batch.Span, elements int) {
	spans = spans[:0]
	for at := 0; at < l.entries; at += 64 {
		starts, members := l.starts(lists, at), l.starts(within, at)
		var added []batch.Span
		spans, added = grown(spans, bits.OnesCount64(starts))
		for i := range added {
			added[i] = batch.Span(elements + bits.OnesCount64(members&^starts&(starts-1)))
			starts &= starts - 1
		}
		elements += bits.OnesCount64(members)
	}
	for i, end := len(spans)-1, elements; i >= 0; i-- {
		start := int(spans[i])
		spans[i], end = batch.SpanOf(start, end-start), start
	}
	return spans, elements
}

// spread moves the first values of s to the rows that are not NULL, and zeroes the others.
func spread[T int64 | float64 | batch.Span](s []T, nulls []bool, present int) {
	words, flags := unsafecast.Slice[uint64](s), unsafecast.Slice[byte](nulls)[:len(s)]
	for row := len(words) - 1; row >= present; row-- {
		kept := uint64(flags[row]) - 1 // all ones, or none
		present += int(kept)
		words[row] = words[present] & kept
	}
}
