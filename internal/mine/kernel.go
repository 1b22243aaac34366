package mine

import "math/bits"

// A bitmap is a whole number of lines, each as wide as a vector register.
const (
	lineWords = 4
	lineRows  = 64 * lineWords
)

// bitmapWidth returns the number of words in a bitmap over so many rows.
func bitmapWidth(rows int) int { return (rows + lineRows - 1) / lineRows * lineWords }

// intersectGo ANDs pivot with each of the len(counts) bitmaps that lie end to
// end in src, and sets counts to the number of bits in each result. Results
// with at least lo bits and fewer than hi are left end to end in dst, which
// needs room for all of them.
func intersectGo(dst, src, pivot []uint64, counts []uint32, lo, hi uint32) {
	width := len(pivot)
	for j := range counts {
		in, out := src[j*width:][:width], dst[:width]
		n := 0
		for k, word := range pivot {
			word &= in[k]
			out[k] = word
			n += bits.OnesCount64(word)
		}
		counts[j] = uint32(n)
		if uint32(n)-lo < hi-lo {
			dst = dst[width:]
		}
	}
}

// transposeGo reads 64 lines from src and writes 64 to dst, each a stride of
// words from the one before. The k-th words of the lines form a 64 by 64 bit
// matrix, and each of these matrices is transposed.
func transposeGo(dst []uint64, dstStride int, src []uint64, srcStride int) {
	var m [64]uint64
	for k := range lineWords {
		for i := range m {
			m[i] = src[i*srcStride+k]
		}
		mask := uint64(1<<32 - 1)
		for shift := 32; shift > 0; shift, mask = shift/2, mask^mask<<(shift/2) {
			for i := 0; i < 64; i = (i + shift + 1) &^ shift {
				t := (m[i]>>shift ^ m[i+shift]) & mask
				m[i] ^= t << shift
				m[i+shift] ^= t
			}
		}
		for i, word := range m {
			dst[i*dstStride+k] = word
		}
	}
}

// membersAtOnce is how many members expand may read past the last.
const membersAtOnce = 8

// expandGo fills in out from the set at first to the last, for which it has the
// length already. The k-th of these is the family's base with the options that
// the bits of k choose.
func expandGo(out *Itemsets, first int, f *family) {
	at := out.Offsets[first]
	for k := range out.Len() - first {
		choice := k
		for _, m := range f.members {
			if m&optional == 0 || choice&1 == 1 {
				out.Items[at] = m >> 1
				at++
			}
			choice >>= m & optional
		}
		out.Offsets[first+k+1], out.Counts[first+k] = at, int64(f.count)
	}
}

// maskIndex returns where transposing a bitmap line by line puts the row of one
// of its bits.
func maskIndex(word, bit int) int { return word/lineWords*lineRows + word%lineWords + bit*lineWords }

// rowsAtOnce is how many rows listBits may write past the last.
const rowsAtOnce = 4

// listBitsGo fills rows with the maskIndex of each bit that is set in a bitmap.
func listBitsGo(rows []uint32, bitmap []uint64) {
	n := 0
	for k, word := range bitmap {
		for ; word != 0; word &= word - 1 {
			rows[n] = uint32(maskIndex(k, bits.TrailingZeros64(word)))
			n++
		}
	}
}
