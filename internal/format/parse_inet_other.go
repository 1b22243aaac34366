//go:build !amd64 || purego

package format

import "github.com/riffledb/riffle/internal/batch"

func readIPv4s(out []byte, spans []batch.Span, data []byte) int {
	return readIPv4Bytes(out, spans, data)
}
