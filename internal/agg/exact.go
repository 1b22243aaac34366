package agg

import (
	"math"
	"math/big"
	"math/bits"
	"slices"

	"github.com/riffledb/riffle/internal/batch"
)

// exact is a sum of products of finite DOUBLEs with no rounding at all, so that
// subtracting a term leaves no trace of it (a long accumulator, after Kulisch).
// It holds only the limbs that its terms have reached: a few, for most data.
type exact struct {
	// limbs is an integer in two's complement, least limb first. The last is all
	// sign bits, so adding two such numbers cannot overflow.
	limbs []uint64
	low   int // the value is that integer times 2^(64 low)
}

// maxLimb bounds the place of any limb, either side of the point.
const maxLimb = 40

// split returns |x| as m times 2^exp.
func split(x float64) (m uint64, exp int) {
	b := math.Float64bits(x)
	m, exp = b&(1<<52-1), int(b>>52&0x7ff)
	if exp > 0 {
		m |= 1 << 52
	}
	return m, max(exp, 1) - 1075
}

// add adds x times y times n.
func (a *exact) add(x, y float64, n int64) {
	if x == 0 || y == 0 || n == 0 {
		return
	}
	mx, ex := split(x)
	my, ey := split(y)
	times := uint64(max(n, -n))
	hi, lo := bits.Mul64(mx, my)
	mid, w0 := bits.Mul64(lo, times)
	w2, w1 := bits.Mul64(hi, times)
	w1, carry := bits.Add64(w1, mid, 0)
	w2 += carry
	s := uint(ex+ey) & 63
	words := [5]uint64{w0 << s, w1<<s | w0>>(64-s), w2<<s | w1>>(64-s), w2 >> (64 - s)}
	from, to := 0, len(words)
	for words[from] == 0 {
		from++
	}
	for words[to-2] == 0 {
		to--
	}
	a.combine(words[from:to], (ex+ey)>>6+from, (x < 0) != (y < 0) != (n < 0))
}

// combine adds or subtracts another exact, given as its members.
func (a *exact) combine(limbs []uint64, low int, subtract bool) {
	if len(limbs) == 0 {
		return
	}
	if len(a.limbs) == 0 {
		a.limbs, a.low = make([]uint64, len(limbs), len(limbs)+1), low
	}
	for ; a.low > low; a.low-- {
		a.limbs = slices.Insert(a.limbs, 0, 0)
	}
	for a.low+len(a.limbs) < low+len(limbs) {
		a.limbs = append(a.limbs, a.sign())
	}
	carry := uint64(bit(subtract))
	flip, dst := -carry, a.limbs[low-a.low:]
	for i := range dst {
		dst[i], carry = bits.Add64(dst[i], limbs[min(i, len(limbs)-1)]^flip, carry)
	}
	if sign := a.sign(); a.limbs[len(a.limbs)-1] != sign {
		a.limbs = append(a.limbs, sign)
	}
}

func (a *exact) sign() uint64 { return uint64(int64(a.limbs[len(a.limbs)-1]) >> 63) }

// float returns the nearest DOUBLE to a sum of DOUBLEs.
func (a *exact) float() float64 {
	least := slices.IndexFunc(a.limbs, func(l uint64) bool { return l != 0 })
	if least < 0 {
		return 0
	}
	sign := a.sign()
	magnitude := func(i int) uint64 {
		switch {
		case i < least:
			return 0
		case i == least:
			return a.limbs[i] ^ sign - sign
		}
		return a.limbs[i] ^ sign
	}
	top := len(a.limbs) - 1
	for magnitude(top) == 0 {
		top--
	}
	s := bits.LeadingZeros64(magnitude(top))
	// The bits that do not fit only break a tie, so one bit stands for them all.
	rest := bit(magnitude(top-1)<<s != 0 || least < top-1)
	x := math.Ldexp(float64(magnitude(top)<<s|magnitude(top-1)>>(64-s)|uint64(rest)), 64*(a.low+top)-s)
	return math.Copysign(x, float64(int64(sign)))
}

// big returns the value, with the precision to multiply two such exactly.
func (a *exact) big() *big.Float {
	x := new(big.Float).SetPrec(5 * 64 * maxLimb)
	if len(a.limbs) == 0 {
		return x
	}
	sign, buf := a.sign(), make([]byte, 8*len(a.limbs))
	for i := range buf {
		buf[len(buf)-1-i] = byte((a.limbs[i/8] ^ sign) >> (i % 8 * 8))
	}
	n := new(big.Int).SetBytes(buf)
	if sign != 0 {
		n.Not(n)
	}
	return x.SetMantExp(x.SetInt(n), 64*a.low)
}

func (a *exact) encode(e *batch.Encoder) {
	e.Int(int64(a.low))
	e.Count(len(a.limbs))
	for _, l := range a.limbs {
		e.Int(int64(l))
	}
}

func (a *exact) decode(d *batch.Decoder) {
	low, n := d.Int(), d.Count()
	if low < -maxLimb || low > int64(maxLimb-n) {
		d.Fail()
		return
	}
	a.limbs, a.low = make([]uint64, n), int(low)
	for i := range a.limbs {
		a.limbs[i] = uint64(d.Int())
	}
	if n > 0 && a.limbs[n-1] != a.sign() {
		*a = exact{}
		d.Fail()
	}
}
