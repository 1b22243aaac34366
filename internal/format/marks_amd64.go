//go:build !purego

package format

import "golang.org/x/sys/cpu"

func markBlocks(dst []int32, blocks []byte, base int, set markSet) (n, rare int, ascii bool) {
	if cpu.X86.HasAVX2 && cpu.X86.HasBMI1 && cpu.X86.HasPOPCNT {
		return markAVX2(dst, blocks, base, &set)
	}
	return markWords(dst, blocks, base, set)
}

// markAVX2 is markWords for one block or more.
//
//go:noescape
func markAVX2(dst []int32, blocks []byte, base int, set *markSet) (n, rare int, ascii bool)
