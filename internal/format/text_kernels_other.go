//go:build !amd64 || purego

package format

import "github.com/riffledb/riffle/internal/batch"

func plainPrefix(s []byte, a, b byte) int { return plainPrefixGo(s, a, b) }

func joinShort(dst []byte, spans []batch.Span, data []byte, sep uint64, sepLen int) (n, size int) {
	return joinShortGo(dst, spans, data, sep, sepLen)
}
