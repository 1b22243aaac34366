//go:build !purego

package mine

import "golang.org/x/sys/cpu"

func hasVectorPopcount() bool { return cpu.X86.HasAVX512VPOPCNTDQ && cpu.X86.HasAVX512VL }

// intersect is the fastest form of intersectGo that this processor has.
func intersect(dst, src, pivot []uint64, counts []uint32, lo, hi uint32) {
	last := len(counts)*len(pivot) - 1
	_, _ = dst[last], src[last]
	switch {
	case hasVectorPopcount():
		intersectAVX512(&dst[0], &src[0], &pivot[0], len(pivot), &counts[0], len(counts), lo, hi)
	case cpu.X86.HasAVX2:
		intersectAVX2(&dst[0], &src[0], &pivot[0], len(pivot), &counts[0], len(counts), lo, hi)
	default:
		intersectGo(dst, src, pivot, counts, lo, hi)
	}
}

// transpose is the fastest form of transposeGo that this processor has.
func transpose(dst []uint64, dstStride int, src []uint64, srcStride int) {
	if !cpu.X86.HasAVX2 {
		transposeGo(dst, dstStride, src, srcStride)
		return
	}
	_, _ = dst[63*dstStride+lineWords-1], src[63*srcStride+lineWords-1]
	transposeAVX2(&dst[0], dstStride, &src[0], srcStride)
}

// double is the fastest form of doubleGo that this processor has. The last set
// must be the longest, with size items. Every set is copied as if it were that
// long, in whole lines, so items needs a line to spare after the last copy.
func double(items []Label, offsets []uint32, item Label, place, size int) {
	if !cpu.X86.HasAVX2 {
		doubleGo(items, offsets, item, place)
		return
	}
	n := len(offsets) / 2
	_ = items[int(2*offsets[n]-offsets[0])+n+lineWords-1]
	doubleAVX2(&items[0], &offsets[0], n, item, place, size)
}

//go:noescape
func doubleAVX2(items *Label, offsets *uint32, n int, item Label, place, size int)

//go:noescape
func intersectAVX2(dst, src, pivot *uint64, width int, counts *uint32, n int, lo, hi uint32)

//go:noescape
func intersectAVX512(dst, src, pivot *uint64, width int, counts *uint32, n int, lo, hi uint32)

//go:noescape
func transposeAVX2(dst *uint64, dstStride int, src *uint64, srcStride int)
