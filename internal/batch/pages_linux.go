package batch

import (
	"syscall"
	"unsafe"
)

const hugePage = 2 << 20

// adviseHugePages asks for a large slice to be mapped 2 MB at a time, which spares
// most of its page faults and, under random access, of its TLB misses.
func adviseHugePages[T any](s []T) {
	size := cap(s) * int(unsafe.Sizeof(*new(T)))
	if size < 2*hugePage {
		return
	}
	start := unsafe.Pointer(unsafe.SliceData(s))
	skip := int(-uintptr(start) % hugePage)
	_ = syscall.Madvise(unsafe.Slice((*byte)(start), size)[skip:], syscall.MADV_HUGEPAGE) // it is only advice
}
