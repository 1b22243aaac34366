package batch

import (
	"syscall"
	"unsafe"
)

const hugePage = 2 << 20

// adviseHugePages asks for a large slice to be mapped 2 MB at a time, which spares
// most of its page faults and, under random access, of its TLB misses.
func adviseHugePages[T any](s []T) { advise(s, syscall.MADV_HUGEPAGE) }

// discard gives the memory of a large slice that nothing refers to back to the system,
// which the collector would do only much later.
func discard(s []uint64) { advise(s, syscall.MADV_DONTNEED) }

// advise passes advice on the whole huge pages of a large slice.
func advise[T any](s []T, advice int) {
	size := cap(s) * int(unsafe.Sizeof(*new(T)))
	if size < 2*hugePage {
		return
	}
	start := unsafe.Pointer(unsafe.SliceData(s))
	skip := int(-uintptr(start) % hugePage)
	if advice == syscall.MADV_DONTNEED { // the rest of the last page may be another's
		size -= (size - skip) % hugePage
	}
	_ = syscall.Madvise(unsafe.Slice((*byte)(start), size)[skip:], advice) // it is only advice
}
