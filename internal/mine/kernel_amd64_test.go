//go:build !purego

package mine

import (
	"testing"

	"golang.org/x/sys/cpu"
)

func TestEachIntersectKernel(t *testing.T) {
	for _, k := range []struct {
		name      string
		supported bool
		run       func(dst, src, pivot *uint64, width int, counts *uint32, n int, lo, hi uint32)
	}{{"AVX2", cpu.X86.HasAVX2, intersectAVX2}, {"AVX-512", hasVectorPopcount(), intersectAVX512}} {
		t.Run(k.name, func(t *testing.T) {
			if !k.supported {
				t.Skip("this processor lacks the instructions")
			}
			checkIntersect(t, func(dst, src, pivot []uint64, counts []uint32, lo, hi uint32) {
				k.run(&dst[0], &src[0], &pivot[0], len(pivot), &counts[0], len(counts), lo, hi)
			})
		})
	}
}
