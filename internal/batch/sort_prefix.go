package batch

import (
	"encoding/binary"
	"math"
)

// prefixBytes is how much of a text a prefix holds; its last byte is the length.
const prefixBytes = 7

// Prefix returns bits that order as row i does, except that rows which differ may
// have the same. The row is not NULL, and is laid out InInts, InFloats or InData;
// a text is read from byte depth on.
func (v *Vector) Prefix(i, depth int, desc bool) (p uint64) {
	switch layout := v.Type.Kind.Layout(); {
	case layout == InInts:
		p = intPrefix(v.Ints[i])
	case layout == InFloats:
		p = floatPrefix(v.Floats[i])
	case v.Type.Kind == JSON:
		p = jsonRank(v.Text(i))
	default:
		p = textPrefix(v.Data[v.Spans[i].Off()+depth:], v.Spans[i].Len()-depth)
	}
	return p ^ flipOf(desc)
}

// Prefixes returns bits for each of the first n rows that order as those do, reusing prefixes.
// It is Prefix for any vector: rows that differ may have the same, NULL among them.
func (v *Vector) Prefixes(prefixes []uint64, n int, order Order) []uint64 {
	prefixes = Sized(prefixes, n)
	switch flip := flipOf(order.Desc); v.Type.Kind.Layout() {
	case InInts:
		for i, x := range v.Ints[:n] {
			prefixes[i] = intPrefix(x) ^ flip
		}
	case InFloats, InData:
		for i := range prefixes {
			if !v.IsNull(i) {
				prefixes[i] = v.Prefix(i, 0, order.Desc)
			}
		}
	default:
		clear(prefixes)
		return prefixes
	}
	for i, null := range v.Nulls[:min(n, len(v.Nulls))] {
		if null {
			prefixes[i] = flipOf(!order.NullsFirst)
		}
	}
	return prefixes
}

// flipOf returns the bits to change in a prefix.
func flipOf(desc bool) uint64 { return -uint64(bit(desc)) }

func intPrefix(x int64) uint64 { return uint64(x) ^ 1<<63 }

// textPrefix returns the prefix of the first n bytes of data.
func textPrefix(data []byte, n int) uint64 {
	if len(data) < 8 {
		var padded [8]byte
		copy(padded[:], data)
		data = padded[:]
	}
	return binary.BigEndian.Uint64(data)&^(math.MaxUint64>>(8*min(uint(n), prefixBytes))) | uint64(min(n, prefixBytes+1))
}

func floatPrefix(x float64) uint64 {
	switch {
	case math.IsNaN(x):
		return math.MaxUint64
	case x < 0:
		return ^math.Float64bits(x)
	}
	return math.Float64bits(x+0) ^ 1<<63
}

// Before appends to rows those in [from, to) of keys that sort before row j of bound.
func Before(rows []int32, orders []Order, keys []*Vector, from, to int, bound []*Vector, j int) []int32 {
	key, desc := keys[0], orders[0].Desc
	if key.Type.Kind.Layout() > InData || len(key.Nulls) > 0 || bound[0].IsNull(j) {
		for i := from; i < to; i++ {
			if CompareRows(orders, keys, i, bound, j) < 0 {
				rows = append(rows, int32(i))
			}
		}
		return rows
	}
	limit := bound[0].Prefix(j, 0, desc)
	for i := from; i < to; i++ {
		if ints := key.Ints; len(ints) > 0 { // the usual case: most rows lose on a count
			x := bound[0].Ints[j]
			for i < to-1 && (desc && ints[i] < x || !desc && ints[i] > x) {
				i++
			}
		}
		if p := key.Prefix(i, 0, desc); p < limit || p == limit && CompareRows(orders, keys, i, bound, j) < 0 {
			rows = append(rows, int32(i))
		}
	}
	return rows
}
