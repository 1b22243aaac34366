//go:build !purego

package format

import (
	"golang.org/x/sys/cpu"

	"github.com/riffledb/riffle/internal/batch"
)

func canScanAVX2() bool {
	return cpu.X86.HasAVX2 && cpu.X86.HasBMI1 && cpu.X86.HasBMI2 && cpu.X86.HasPOPCNT
}

func markBlocks(dst []int32, blocks []byte, base int, set markSet) (n, rare int, ascii bool) {
	if canScanAVX2() {
		return markAVX2(dst, blocks, base, &set)
	}
	return markWords(dst, blocks, base, set)
}

func markOutsideQuotes(dst []int32, blocks []byte, base int, q *quoting) (n, rare int, ascii bool) {
	if canScanAVX2() && cpu.X86.HasPCLMULQDQ {
		return markOutsideQuotesAVX2(dst, blocks, base, q)
	}
	return markOutsideQuotesWords(dst, blocks, base, q)
}

func unescapeTo(data []byte, at, from, to int, escape byte) int {
	if canScanAVX2() {
		return unescapeAVX2(data, at, from, to, escape)
	}
	return unescapeWords(data, at, from, to, escape)
}

// matchLines fills cells and records for the lines of data from p on, until one
// does not fit the pattern, or the keys if that is empty, or records is full. It returns their number, and true
// only if they are ASCII. It may always give up: jsonScanner.splitLines is its twin.
func matchLines(cells []token, stride int, records []batch.Span, data []byte, p int, pattern []patternStep, keys *recentKeys) (n int, ascii bool) {
	if canScanAVX2() {
		return matchLinesAVX2(cells, stride, records, data, p, pattern, keys)
	}
	return 0, true
}

// parseShortInts converts some of the leading spans that hold a number in up to 8 bytes, and returns
// how many. It may always give up: parsePlainInts is its twin.
func parseShortInts(dst []int64, spans []batch.Span, data []byte) int {
	if canScanAVX2() && len(data) >= 8 {
		return parseShortIntsAVX2(dst[:len(spans)], spans, data)
	}
	return 0
}

//go:noescape
func parseShortIntsAVX2(dst []int64, spans []batch.Span, data []byte) int

// markAVX2 is markWords for one block or more.
//
//go:noescape
func markAVX2(dst []int32, blocks []byte, base int, set *markSet) (n, rare int, ascii bool)

// markOutsideQuotesAVX2 is markOutsideQuotesWords for one block or more.
//
//go:noescape
func markOutsideQuotesAVX2(dst []int32, blocks []byte, base int, q *quoting) (n, rare int, ascii bool)

// unescapeAVX2 is unescapeWords.
//
//go:noescape
func unescapeAVX2(data []byte, at, from, to int, escape byte) int

// matchLinesAVX2 reads up to 32 bytes past the end of data.
//
//go:noescape
func matchLinesAVX2(cells []token, stride int, records []batch.Span, data []byte, p int, pattern []patternStep, keys *recentKeys) (n int, ascii bool)
