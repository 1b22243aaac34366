//go:build !amd64 || purego

package format

import "github.com/riffledb/riffle/internal/batch"

func markBlocks(dst []int32, blocks []byte, base int, set markSet) (n, rare int, ascii bool) {
	return markWords(dst, blocks, base, set)
}

func markOutsideQuotes(dst []int32, blocks []byte, base int, q *quoting) (n, rare int, ascii bool) {
	return markOutsideQuotesWords(dst, blocks, base, q)
}

func unescapeTo(data []byte, at, from, to int, escape byte) int {
	return unescapeWords(data, at, from, to, escape)
}

// matchLines leaves every line to jsonScanner.splitLines.
func matchLines([]token, int, []batch.Span, []byte, int, []patternStep, *recentKeys) (n int, ascii bool) {
	return 0, true
}

// parseShortInts leaves every number to parsePlainInts.
func parseShortInts([]int64, []batch.Span, []byte) int { return 0 }
