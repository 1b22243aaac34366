package parquet

import (
	"encoding/binary"
	"fmt"

	"github.com/parquet-go/bitpack"
	"github.com/parquet-go/bitpack/unsafecast"
	meta "github.com/parquet-go/parquet-go/format"
)

// asPlain rewrites n values of one of the rarer encodings as PLAIN. src has padding after it.
func asPlain(src []byte, n int, physical meta.Type, encoding meta.Encoding) ([]byte, error) {
	switch {
	case encoding == meta.DeltaBinaryPacked && physical == meta.Int64:
		ints, _ := readDeltas(src, n)
		return unsafecast.Slice[byte](ints), nil
	case encoding == meta.DeltaBinaryPacked && physical == meta.Int32:
		ints, _ := readDeltas(src, n)
		narrow := unsafecast.Slice[int32](ints)[:n]
		for i, x := range ints {
			narrow[i] = int32(x) // the differences may wrap round
		}
		return unsafecast.Slice[byte](narrow), nil
	case encoding == meta.DeltaLengthByteArray && physical == meta.ByteArray:
		lengths, texts := readDeltas(src, n)
		return joinTexts(make([]int64, n), lengths, texts, true), nil
	case encoding == meta.DeltaByteArray && physical >= meta.ByteArray:
		shared, rest := readDeltas(src, n)
		lengths, texts := readDeltas(rest, n)
		return joinTexts(shared, lengths, texts, physical == meta.ByteArray), nil
	case encoding == meta.ByteStreamSplit && physical != meta.Boolean && len(src)%n == 0:
		plain, size := make([]byte, len(src)), len(src)/n
		for place := range size {
			for i, b := range src[place*n:][:n] {
				plain[i*size+place] = b
			}
		}
		return plain, nil
	}
	return nil, fmt.Errorf("%s values in the encoding %s cannot be read", physical, encoding)
}

// readDeltas reads n numbers that are stored as blocks of differences. A block has its least
// difference, and the rest of each in parts of their own widths.
func readDeltas(src []byte, n int) (numbers []int64, rest []byte) {
	next := func() uint64 {
		x, size := binary.Uvarint(src)
		if size <= 0 {
			panic(shortPage)
		}
		src = src[size:]
		return x
	}
	signed := func(x uint64) int64 { return int64(x>>1) ^ -int64(x&1) }
	block, parts, total, last := next(), next(), next(), signed(next())
	if total != uint64(n) || block > maxValues || parts == 0 || parts > block || block%(8*parts) != 0 {
		panic("the header of a page of differences is not valid")
	}
	numbers = make([]int64, n)
	numbers[0] = last
	for left, partSize := numbers[1:], int(block/parts); len(left) > 0; {
		least := signed(next())
		widths := src[:parts:len(src)]
		for src = src[parts:]; len(widths) > 0 && len(left) > 0; widths = widths[1:] {
			part, width := left[:min(partSize, len(left))], int(widths[0])
			if width > 64 || len(part)*width > 8*len(src) {
				panic(shortPage)
			} else if width > 0 {
				bitpack.Unpack(part, src[:len(src)+bitpack.PaddingInt64], uint(width))
			}
			for i, x := range part {
				last += least + x
				part[i] = last
			}
			left, src = left[len(part):], src[min(partSize*width/8, len(src)):] // the last may be cut short
		}
	}
	return numbers, src
}

// joinTexts returns values that each share some first bytes with the one before, and take the others
// from texts. If sized, each follows its length.
func joinTexts(shared, lengths []int64, texts []byte, sized bool) []byte {
	var total, own, previous int64
	for i := range lengths {
		shared[i], lengths[i] = int64(uint32(shared[i])), int64(uint32(lengths[i]))
		size := shared[i] + lengths[i]
		if total, own = total+size, own+lengths[i]; shared[i] > previous || own > int64(len(texts)) || total > maxPageBytes {
			panic("a value is longer than its page")
		}
		previous = size
	}
	plain, start := make([]byte, 0, int(total)+4*len(lengths)), 0
	for i, n := range lengths {
		before := plain[start:][:shared[i]]
		if sized {
			plain = binary.LittleEndian.AppendUint32(plain, uint32(shared[i]+n))
		}
		start = len(plain)
		plain, texts = append(append(plain, before...), texts[:n]...), texts[n:]
	}
	return plain
}
