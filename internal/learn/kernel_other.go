//go:build !amd64 || purego

package learn

func nearLanes(columns, shape []float32, limit float32) uint32 {
	return nearLanesGo(columns, shape, limit)
}
