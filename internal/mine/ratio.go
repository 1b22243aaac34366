package mine

import "math/bits"

// A Ratio is a number that is not negative, held exactly. The zero value is 0.
type Ratio struct{ Num, Den uint64 }

// atMost reports whether r <= a/b, taking a/0 as infinite.
func (r Ratio) atMost(a, b uint64) bool {
	hi, lo := bits.Mul64(r.Num, b)
	mostHi, mostLo := bits.Mul64(a, r.Den)
	return hi < mostHi || hi == mostHi && lo <= mostLo
}

// of returns r x n rounded down, for r up to 1.
func (r Ratio) of(n int64) int64 {
	hi, lo := bits.Mul64(r.Num, uint64(n))
	q, _ := bits.Div64(hi, lo, r.Den)
	return int64(q)
}

// atLeast returns r x n rounded up, for r up to 1.
func (r Ratio) atLeast(n int64) int64 {
	if r.Num == 0 || n <= 0 {
		return 0
	}
	below := r.of(n)
	return below + int64(oneIf(!r.atMost(uint64(below), uint64(n))))
}
