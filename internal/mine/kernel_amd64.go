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

// expand is the fastest form of expandGo that this processor has. The items need
// capacity for a line more, and the members for membersAtOnce.
func expand(out *Itemsets, first int, f *family) {
	n := len(f.members)
	if !cpu.X86.HasAVX2 || n > 64 {
		expandGo(out, first, f)
		return
	}
	items, members := out.Items[:len(out.Items)+lineWords], f.members[:n+membersAtOnce]
	expandAVX2(&items[0], &out.Offsets[first], &out.Counts[first], out.Len()-first, &members[0], n, int64(f.count))
}

// listBits is the fastest form of listBitsGo that this processor has. rows must
// be as long as the bitmap has bits, with capacity for rowsAtOnce more.
func listBits(rows []uint32, bitmap []uint64) {
	if !cpu.X86.HasBMI1 {
		listBitsGo(rows, bitmap)
		return
	}
	listBitsBMI(&rows[:len(rows)+rowsAtOnce][0], &bitmap[0], len(bitmap))
}

//go:noescape
func listBitsBMI(rows *uint32, bitmap *uint64, width int)

//go:noescape
func expandAVX2(items *Label, offsets *uint32, counts *int64, sets int, members *member, n int, count int64)

//go:noescape
func intersectAVX2(dst, src, pivot *uint64, width int, counts *uint32, n int, lo, hi uint32)

//go:noescape
func intersectAVX512(dst, src, pivot *uint64, width int, counts *uint32, n int, lo, hi uint32)

//go:noescape
func transposeAVX2(dst *uint64, dstStride int, src *uint64, srcStride int)
