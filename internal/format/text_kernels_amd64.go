//go:build !purego

package format

import "github.com/riffledb/riffle/internal/batch"

func plainPrefix(s []byte, a, b byte) int {
	if len(s) < 16 {
		return plainPrefixGo(s, a, b)
	}
	return plainPrefixSSE2(s, a, b)
}

// plainPrefixSSE2 is plainPrefixGo for 16 bytes or more.
//
//go:noescape
func plainPrefixSSE2(s []byte, a, b byte) int

// joinShort is joinShortGo.
//
//go:noescape
func joinShort(dst []byte, spans []batch.Span, data []byte, sep uint64, sepLen int) (n, size int)
