package expr

import (
	"math"
	"math/bits"

	"github.com/riffledb/riffle/internal/batch"
)

func arithmeticFunctions() []function {
	const (
		integers = "BIGINT, BIGINT -> BIGINT"
		decimals = "DECIMAL, DECIMAL -> DECIMAL"
		doubles  = "DOUBLE, DOUBLE -> DOUBLE"
	)
	itself := planned(func(s *site) (*Expr, error) { return s.args[0], nil })
	negate := ints(func(c *call) int64 { return c.sub(0, c.int(0)) }).failing()
	bitwise := func(name, doc string, k kernel) function { return def(name, "x "+name+" y", doc, on(integers, k)) }
	return []function{
		def("+,add", "x + y", "The sum; BIGINT and DECIMAL fail rather than overflow.",
			on(integers, checked(addAll, (*call).add)), on(decimals, aligned(checked(addAll, (*call).add))), on(doubles, floating('+')),
			on("BIGINT -> BIGINT", itself), on("DECIMAL -> DECIMAL", itself), on("DOUBLE -> DOUBLE", itself)),
		def("-,subtract", "x - y, -x", "The difference, or the negation.",
			on(integers, checked(subAll, (*call).sub)), on(decimals, aligned(checked(subAll, (*call).sub))), on(doubles, floating('-')),
			on("BIGINT -> BIGINT", negate), on("DECIMAL -> DECIMAL", negate),
			on("DOUBLE -> DOUBLE", floats(func(c *call) float64 { return -c.float(0) }))),
		def("*,multiply", "x * y", "The product; the scales of DECIMALs add, and past 18 the result is a DOUBLE.",
			on(integers, checked(mulAll, (*call).mul)), on(decimals, planned(planProduct)), on(doubles, floating('*'))),
		def("/", "x / y", "The quotient as a DOUBLE; dividing by zero gives an infinity or NaN.", on(doubles, floating('/'))),
		def("//,divide", "x // y", "The quotient, rounded towards zero for integers; NULL if y is 0.",
			on(integers, checked(divideAll, (*call).divide)),
			on(doubles, floats(func(c *call) float64 {
				if c.float(1) == 0 {
					c.null()
				}
				return c.float(0) / c.float(1)
			}))),
		def("%,mod", "x % y", "The remainder, with the sign of x; NULL if y is an exact 0.",
			on(integers, whole(remainder)), on(decimals, aligned(whole(remainder))),
			on(doubles, floats(func(c *call) float64 { return math.Mod(c.float(0), c.float(1)) }))),
		def("^,pow,power", "x ^ y", "x to the power y; also written **.",
			on(doubles, floats(func(c *call) float64 { return power(c.float(0), c.float(1)) }))),
		bitwise("&", "Bitwise and.", ints(func(c *call) int64 { return c.int(0) & c.int(1) })),
		bitwise("|", "Bitwise or.", ints(func(c *call) int64 { return c.int(0) | c.int(1) })),
		bitwise("<<", "x shifted left by y bits.", ints(func(c *call) int64 {
			x, y := c.int(0), c.int(1)
			if x < 0 || y < 0 {
				return c.refuse("needs numbers that are not negative")
			}
			if x<<y>>y != x {
				return c.overflow()
			}
			return x << y
		}).failing()),
		bitwise(">>", "x shifted right by y bits; 0 unless y is from 0 to 63.", ints(func(c *call) int64 {
			if y := uint64(c.int(1)); y < 64 {
				return c.int(0) >> y
			}
			return 0
		})),
		def("~", "~x", "Bitwise not.", on("BIGINT -> BIGINT", ints(func(c *call) int64 { return ^c.int(0) }))),
		def("xor", "xor(x, y)", "Bitwise exclusive or.", on(integers, ints(func(c *call) int64 { return c.int(0) ^ c.int(1) }))),
		def("bit_count", "bit_count(x)", "The number of bits that are set.",
			on("BIGINT -> BIGINT", ints(func(c *call) int64 { return int64(bits.OnesCount64(uint64(c.int(0)))) }))),
	}
}

// checked runs a loop that ignores NULLs and says only whether it may have
// overflowed. If so, it does the batch again a row at a time.
func checked(loop func(out, a, b []int64) (doubt bool), exact func(c *call, x, y int64) int64) kernel {
	return whole(func(c *call) {
		if out := c.out.Ints; loop(out, c.args[0].Ints, c.args[1].Ints) {
			for c.next() {
				out[c.i] = exact(c, c.int(0), c.int(1))
			}
		}
	}).failing()
}

func addAll(out, a, b []int64) bool {
	a, b = a[:len(out)], b[:len(out)]
	var signs int64
	for i, x := range a {
		z := x + b[i]
		signs |= (x ^ z) & (b[i] ^ z)
		out[i] = z
	}
	return signs < 0
}

func subAll(out, a, b []int64) bool {
	a, b = a[:len(out)], b[:len(out)]
	var signs int64
	for i, x := range a {
		z := x - b[i]
		signs |= (x ^ z) & (x ^ b[i])
		out[i] = z
	}
	return signs < 0
}

func mulAll(out, a, b []int64) bool {
	a, b = a[:len(out)], b[:len(out)]
	var sizeA, sizeB int64
	for i, x := range a {
		y := b[i]
		sizeA, sizeB = sizeA|(x^x>>63), sizeB|(y^y>>63)
		out[i] = x * y
	}
	return bits.Len64(uint64(sizeA))+bits.Len64(uint64(sizeB)) > 62
}

// divideAll takes only narrow numbers, whose division is faster.
func divideAll(out, a, b []int64) bool {
	a, b = a[:len(out)], b[:len(out)]
	for i, x := range a {
		y := b[i]
		if uint64(x|y)>>32 != 0 || y == 0 {
			return true
		}
		out[i] = int64(uint32(x) / uint32(y))
	}
	return false
}

func (c *call) divide(x, y int64) int64 {
	switch y {
	case 0:
		return c.null()
	case -1:
		return c.sub(0, x)
	}
	return x / y
}

func (c *call) add(x, y int64) int64 {
	if z := x + y; (x^z)&(y^z) >= 0 {
		return z
	}
	return c.overflow()
}

func (c *call) sub(x, y int64) int64 {
	if z := x - y; (x^z)&(x^y) >= 0 {
		return z
	}
	return c.overflow()
}

func (c *call) mul(x, y int64) int64 {
	if z, ok := product(x, y); ok {
		return z
	}
	return c.overflow()
}

func product(x, y int64) (int64, bool) {
	high, low := bits.Mul64(uint64(x), uint64(y))
	return int64(low), int64(high)-(x>>63&y)-(y>>63&x) == int64(low)>>63
}

func remainder(c *call) {
	out, a, b := c.out.Ints, c.args[0].Ints, c.args[1].Ints
	for i, x := range a {
		switch y := b[i]; {
		case y == 0:
			c.out.SetNull(i)
		case uint64(x|y)>>32 == 0: // narrow division is faster
			out[i] = int64(uint32(x) % uint32(y))
		default:
			out[i] = x % y
		}
	}
}

func floating(op byte) kernel {
	return whole(func(c *call) {
		out := c.out.Floats
		a, b := c.args[0].Floats[:len(out)], c.args[1].Floats[:len(out)]
		switch op {
		case '+':
			for i := range out {
				out[i] = a[i] + b[i]
			}
		case '-':
			for i := range out {
				out[i] = a[i] - b[i]
			}
		case '*':
			for i := range out {
				out[i] = a[i] * b[i]
			}
		case '/':
			for i := range out {
				out[i] = a[i] / b[i]
			}
		}
	}).quick()
}

// aligned runs k on DECIMALs of one scale.
func aligned(k kernel) kernel {
	return planned(func(s *site) (*Expr, error) {
		var err error
		if s.args, err = Unify(s.env, s.args...); err != nil {
			return nil, err
		}
		s.result = s.args[0].Type
		return s.call(k), nil
	})
}

func planProduct(s *site) (*Expr, error) {
	if scale := int(s.args[0].Type.Scale + s.args[1].Type.Scale); scale <= batch.MaxDigits {
		s.result = batch.DecimalOf(scale)
		return s.call(checked(mulAll, (*call).mul)), nil
	}
	var err error
	s.result = batch.Float.Type()
	if s.args, err = convertAll(s.env, s.args, s.result); err != nil {
		return nil, err
	}
	return s.call(floating('*')), nil
}

// floorDiv divides by a positive y, rounding down.
func floorDiv(x, y int64) int64 { return x/y + x%y>>63 }

// floorMod is the remainder of floorDiv, which is never negative.
func floorMod(x, y int64) int64 { return x%y + x%y>>63&y }

// roundDiv divides by a positive y, rounding a half away from zero.
func roundDiv(x, y int64) int64 {
	half := y - y/2
	return x/y + bit(x%y >= half) - bit(x%y <= -half)
}

// fitsInt reports whether x is within the range of an int64.
func fitsInt(x float64) bool { return x >= -(1<<63) && x < 1<<63 }

// power is math.Pow. Where no step can overflow it leaves out that function's scaling and special cases.
func power(x, y float64) float64 {
	size := math.Abs(y)
	if !(0x1p-50 < x && x < 0x1p50 && size < 16) || size == 0.5 {
		return math.Pow(x, y)
	}
	n, result := int64(size), 1.0
	n += bit(size-float64(n) > 0.5)
	if part := size - float64(n); part != 0 {
		result = math.Exp(part * math.Log(x))
	}
	for factors := [2]float64{1, x}; n != 0; n >>= 1 {
		result *= factors[n&1]
		factors[1] *= factors[1]
	}
	if y < 0 {
		return 1 / result
	}
	return result
}
