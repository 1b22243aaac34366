package cli

import (
	"runtime"
	"runtime/debug"
	"syscall"
)

// hugeHeap is how much of the heap is backed by huge pages.
const hugeHeap = 64 << 20

// useHugePages asks for the first part of the heap to be faulted in 2 MB at a time.
// A run of some tens of milliseconds otherwise spends a third of them in page
// faults. The runtime has no setting for it, but reuses a block that is freed.
func useHugePages() {
	defer debug.SetGCPercent(debug.SetGCPercent(-1))                   // one collection is enough
	_ = syscall.Madvise(make([]byte, hugeHeap), syscall.MADV_HUGEPAGE) // it is only advice
	runtime.GC()
}
