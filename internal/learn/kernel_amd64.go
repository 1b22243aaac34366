//go:build !purego

package learn

import "golang.org/x/sys/cpu"

// nearLanes is the fastest form of nearLanesGo that this processor has. The forms round differently.
func nearLanes(columns, shape []float32, limit float32) uint32 {
	if !cpu.X86.HasAVX2 || !cpu.X86.HasFMA {
		return nearLanesGo(columns, shape, limit)
	}
	_ = columns[tile*len(shape)-1]
	return nearLanesAVX2(&columns[0], &shape[0], len(shape)/stage, limit)
}

//go:noescape
func nearLanesAVX2(columns, shape *float32, stages int, limit float32) uint32
