package parquet

import (
	"encoding/binary"

	"github.com/parquet-go/bitpack"
)

// runs reads numbers that are stored as runs of one value and runs of packed bits.
type runs struct {
	src   []byte // after the present run
	width int

	left   int    // of the present run
	value  int32  // which it repeats, if packed is nil
	packed []byte // from the group of eight that has its next number
	skip   int    // the place of that number in its group
}

// advance moves to a run that has numbers left.
func (r *runs) advance() {
	if r.width > 32 {
		panic("numbers are wider than 32 bits")
	}
	for r.left == 0 {
		header, k := binary.Uvarint(r.src)
		if k <= 0 {
			panic(shortPage)
		}
		size, src := (r.width+7)/8, r.src[k:]
		if r.left, r.packed, r.skip = int(min(header>>1, maxValues)), nil, 0; header&1 == 0 {
			var word [4]byte
			copy(word[:], src[:size:len(src)])
			r.value = int32(binary.LittleEndian.Uint32(word[:]))
		} else if size, r.left, r.value = min(r.left*r.width, len(src)), 8*r.left, 0; r.width > 0 { // the last group may be cut short
			r.packed, r.left = src[:size], min(r.left, 8*size/r.width)
		}
		r.src = src[size:]
	}
}

// indexBlock is room for as many numbers as are unpacked at a time.
type indexBlock [1024]int32

// next returns from 1 to n numbers, in buf.
func (r *runs) next(buf *indexBlock, n int) []int32 {
	r.advance()
	skip := r.skip
	out := buf[:skip+min(n, r.left, len(buf)-skip)]
	if r.left -= len(out) - skip; r.packed == nil {
		fill(out, r.value)
		return out
	}
	bitpack.Unpack(out, r.packed[:len(r.packed)+bitpack.PaddingInt32], uint(r.width))
	r.packed, r.skip = r.packed[len(out)/8*r.width:], len(out)%8
	return out[skip:]
}

func fill[T any](s []T, x T) {
	n := min(len(s), 16)
	for i := range s[:n] {
		s[i] = x
	}
	for ; n < len(s); n *= 2 {
		copy(s[n:], s[:n])
	}
}
