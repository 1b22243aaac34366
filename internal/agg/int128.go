package agg

import (
	"math/big"
	"math/bits"

	"github.com/riffledb/riffle/internal/batch"
)

// int128 is an integer in two's complement.
type int128 struct{ lo, hi uint64 }

func widen(x int64) int128 { return int128{uint64(x), uint64(x >> 63)} }

// times returns x times y.
func times(x, y int64) int128 {
	hi, lo := bits.Mul64(uint64(x), uint64(y))
	return int128{lo, hi - uint64(x>>63&y) - uint64(y>>63&x)}
}

func (a int128) plus(b int128) int128 {
	lo, carry := bits.Add64(a.lo, b.lo, 0)
	hi, _ := bits.Add64(a.hi, b.hi, carry)
	return int128{lo, hi}
}

func (a int128) negated() int128 { return int128{^a.lo, ^a.hi}.plus(widen(1)) }

// narrow returns a as an int64, and whether it fits.
func (a int128) narrow() (int64, bool) { return int64(a.lo), a == widen(int64(a.lo)) }

func (a int128) big() *big.Int {
	x := big.NewInt(int64(a.hi))
	return x.Add(x.Lsh(x, 64), new(big.Int).SetUint64(a.lo))
}

// divided returns a / n, rounded towards zero, and the remainder.
func (a int128) divided(n int64) (int128, int64) {
	negative := int64(a.hi) < 0
	if negative {
		a = a.negated()
	}
	m := uint64(max(n, -n))
	lo, left := bits.Div64(a.hi%m, a.lo, m)
	q := int128{lo, a.hi / m}
	if negative != (n < 0) {
		q = q.negated()
	}
	return q, int64(left) * (1 - 2*bit(negative))
}

// float returns the nearest DOUBLE.
func (a int128) float() float64 {
	if x, ok := a.narrow(); ok {
		return float64(x)
	}
	x, _ := a.big().Float64()
	return x
}

func (a int128) Encode(e *batch.Encoder) {
	e.Int(int64(a.lo))
	e.Int(int64(a.hi))
}

func (a *int128) Decode(d *batch.Decoder) { a.lo, a.hi = uint64(d.Int()), uint64(d.Int()) }
