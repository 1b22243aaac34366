//go:build !amd64 || purego

package mine

func intersect(dst, src, pivot []uint64, counts []uint32, lo, hi uint32) {
	intersectGo(dst, src, pivot, counts, lo, hi)
}

func transpose(dst []uint64, dstStride int, src []uint64, srcStride int) {
	transposeGo(dst, dstStride, src, srcStride)
}

func expand(out *Itemsets, first int, f *family) { expandGo(out, first, f) }

func listBits(rows []uint32, bitmap []uint64) { listBitsGo(rows, bitmap) }
