package batch

import (
	"encoding/binary"
	"math/bits"
)

// SetStrings makes a vector that is laid out InData hold copies of some strings.
func (v *Vector) SetStrings(values []string) {
	v.Reset(len(values))
	spans, size := v.Spans[:len(values)], 0
	for i, s := range values {
		spans[i], size = SpanOf(size, len(s)), size+len(s)
	}
	data := Reserve(v.Data, size+shortString)[:size+shortString]
	for at := 0; at < len(values); at++ {
		if at += copyShortStrings(data[spans[at].Off():], values[at:]); at < len(values) {
			copy(data[spans[at].Off():], values[at])
		}
	}
	v.Data = data[:size]
}

const shortString = 16

// equalShortTexts returns how many leading rows are short texts that equal the key with their id. It compares
// shortString bytes of each, so that no branch depends on a length. It stops where those would pass the end of the data.
func equalShortTexts(ids []int32, keys, rows []Span, keyData, rowData []byte) int {
	rows = rows[:len(ids)]
	for i, id := range ids {
		if id < 0 {
			continue
		}
		a, b := keys[id], rows[i]
		n := uint(a.Len())
		if n > shortString || a.Len() != b.Len() || a.Off()+shortString > len(keyData) || b.Off()+shortString > len(rowData) {
			return i
		}
		x, y := (*[shortString]byte)(keyData[a.Off():]), (*[shortString]byte)(rowData[b.Off():])
		low := binary.LittleEndian.Uint64(x[:]) ^ binary.LittleEndian.Uint64(y[:])
		high := binary.LittleEndian.Uint64(x[8:]) ^ binary.LittleEndian.Uint64(y[8:])
		if same := bits.TrailingZeros64(low); uint(same+bits.TrailingZeros64(high)&-(same>>6)) < 8*n {
			return i
		}
	}
	return len(ids)
}
