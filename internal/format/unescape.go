package format

import (
	"encoding/binary"
	"math/bits"

	"github.com/riffledb/riffle/internal/batch"
)

// escaped has, at each byte that may follow an escape, the byte that the two stand for.
var escaped = [256]byte{'"': '"', '\\': '\\', '/': '/', 'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t'}

// unescape copies data[from:to] to the end of data, with one byte for each escape and the byte
// after it: a doubled quote of CSV, or a backslash of JSON. It gives up at a \u.
func (d *Decoder) unescape(from, to int, escape byte) (text batch.Span, ok bool) {
	data, start := batch.Reserve(d.data, to-from+Slack), len(d.data)
	end := unescapeTo(data[:cap(data)], start, from, to, escape)
	d.data = data[:max(start, end)]
	return batch.SpanOf(start, len(d.data)-start), end >= 0
}

// unescapeWords does the copying, to data[at:], and returns where the copy ends or -1. It reads
// and writes less than Slack too far.
func unescapeWords(data []byte, at, from, to int, escape byte) int {
	for from < to {
		w := wordAt(data, from)
		binary.LittleEndian.PutUint64(data[at:at+8], w)
		n := min(bits.TrailingZeros64(equalBytes(w, escape))/8, to-from)
		if from, at = from+n, at+n; n == 8 || from == to {
			continue
		}
		if data[at] = escaped[data[from+1]]; data[at] == 0 {
			return -1
		}
		from, at = from+2, at+1
	}
	return at
}
