//go:build !linux

package batch

func adviseHugePages[T any]([]T) {}
func discard([]uint64)           {}
