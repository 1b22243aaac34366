//go:build !amd64 || purego

package mine

func intersect(dst, src, pivot []uint64, counts []uint32, lo, hi uint32) {
	intersectGo(dst, src, pivot, counts, lo, hi)
}

func transpose(dst []uint64, dstStride int, src []uint64, srcStride int) {
	transposeGo(dst, dstStride, src, srcStride)
}

func double(items []Label, offsets []uint32, item Label, place, _ int) {
	doubleGo(items, offsets, item, place)
}
