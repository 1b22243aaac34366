//go:build !amd64 || purego

package format

func markBlocks(dst []int32, blocks []byte, base int, set markSet) (n, rare int, ascii bool) {
	return markWords(dst, blocks, base, set)
}
