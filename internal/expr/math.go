package expr

import (
	"math"

	"github.com/riffledb/riffle/internal/batch"
)

func mathFunctions() []function {
	unary := func(name, doc string, k kernel) function {
		return def(name, name+"(x)", doc, on("DOUBLE -> DOUBLE", k))
	}
	test := func(name, doc string, f func(float64) bool) function {
		return def(name, name+"(x)", doc, on("DOUBLE -> BOOLEAN", bools(func(c *call) bool { return f(c.float(0)) })))
	}
	binary := func(name, usage, doc string, f func(x, y float64) float64) function {
		return def(name, usage, doc, on("DOUBLE, DOUBLE -> DOUBLE", floats(func(c *call) float64 { return f(c.float(0), c.float(1)) })))
	}
	logarithm := func(f func(float64) float64) kernel {
		return within(math.SmallestNonzeroFloat64, math.Inf(1), "a positive number", f)
	}
	periodic := func(f func(float64) float64) kernel {
		return within(-math.MaxFloat64, math.MaxFloat64, "a finite number", f)
	}
	inverse := func(f func(float64) float64) kernel { return within(-1, 1, "a number from -1 to 1", f) }
	abs := ints(func(c *call) int64 { return c.abs(c.int(0)) }).failing()
	return []function{
		def("abs", "abs(x)", "The absolute value.",
			on("BIGINT -> BIGINT", abs), on("DECIMAL -> DECIMAL", abs), on("DOUBLE -> DOUBLE", mapFloat(math.Abs))),
		def("sign", "sign(x)", "-1, 0 or 1.",
			on("DOUBLE -> BIGINT", ints(func(c *call) int64 { return bit(c.float(0) > 0) - bit(c.float(0) < 0) }))),
		def("round", "round(x[, digits])", "x rounded to some digits after the point, or before it if negative; a half goes away from zero.",
			rounding(math.Round, roundDiv)...),
		def("round_even,roundbankers", "round_even(x[, digits])", "Like round, but a half goes to the even neighbour.",
			rounding(math.RoundToEven, func(x, y int64) int64 {
				q, r := floorDiv(x, y), floorMod(x, y)
				return q + bit(r > y-r || r == y-r && q&1 == 1)
			})...),
		def("trunc", "trunc(x[, digits])", "x rounded towards zero.", rounding(math.Trunc, func(x, y int64) int64 { return x / y })...),
		def("floor", "floor(x[, digits])", "x rounded down.", rounding(math.Floor, floorDiv)...),
		def("ceil,ceiling", "ceil(x[, digits])", "x rounded up.", rounding(math.Ceil, func(x, y int64) int64 { return x/y + bit(x%y > 0) })...),
		unary("even", "x rounded away from zero to an even number.",
			mapFloat(func(x float64) float64 { return math.Copysign(2*math.Ceil(math.Abs(x)/2), x) })),
		unary("sqrt", "The square root.", within(0, math.Inf(1), "a number that is not negative", math.Sqrt)),
		unary("cbrt", "The cube root.", mapFloat(math.Cbrt)),
		unary("exp", "e to the power x.", mapFloat(math.Exp)),
		unary("ln", "The natural logarithm.", logarithm(math.Log)),
		unary("log2", "The logarithm to base 2.", logarithm(math.Log2)),
		unary("log10", "The logarithm to base 10.", logarithm(log10)),
		def("log", "log([base, ]x)", "The logarithm, to base 10 unless another is given.",
			on("DOUBLE -> DOUBLE", logarithm(log10)),
			on("DOUBLE, DOUBLE -> DOUBLE", floats(func(c *call) float64 {
				if c.float(0) <= 0 || c.float(0) == 1 || c.float(1) <= 0 {
					c.refuse("needs positive numbers, and a base other than 1")
				}
				return log10(c.float(1)) / log10(c.float(0))
			}).failing())),
		def("pi", "pi()", "The number 3.14159...", on("-> DOUBLE", floats(func(*call) float64 { return math.Pi }))),
		unary("sin", "The sine of x radians.", periodic(math.Sin)),
		unary("cos", "The cosine.", periodic(math.Cos)),
		unary("tan", "The tangent.", periodic(math.Tan)),
		unary("cot", "The cotangent.", periodic(func(x float64) float64 { return 1 / math.Tan(x) })),
		unary("asin", "The inverse sine.", inverse(math.Asin)),
		unary("acos", "The inverse cosine.", inverse(math.Acos)),
		unary("atan", "The inverse tangent.", mapFloat(math.Atan)),
		binary("atan2", "atan2(y, x)", "The angle of the point (x, y).", math.Atan2),
		unary("sinh", "The hyperbolic sine.", mapFloat(math.Sinh)),
		unary("cosh", "The hyperbolic cosine.", mapFloat(math.Cosh)),
		unary("tanh", "The hyperbolic tangent.", mapFloat(math.Tanh)),
		unary("asinh", "The inverse hyperbolic sine.", mapFloat(math.Asinh)),
		unary("acosh", "The inverse hyperbolic cosine.", mapFloat(math.Acosh)),
		unary("atanh", "The inverse hyperbolic tangent.", inverse(math.Atanh)),
		unary("degrees", "Radians as degrees.", mapFloat(func(x float64) float64 { return x * (180 / math.Pi) })),
		unary("radians", "Degrees as radians.", mapFloat(func(x float64) float64 { return x * (math.Pi / 180) })),
		unary("gamma", "The gamma function.", mapFloat(math.Gamma)),
		unary("lgamma", "The logarithm of the gamma function.", mapFloat(func(x float64) float64 { y, _ := math.Lgamma(x); return y })),
		binary("fdiv", "fdiv(x, y)", "The quotient, rounded down.", func(x, y float64) float64 { return math.Floor(x / y) }),
		binary("fmod", "fmod(x, y)", "The remainder, with the sign of y.", func(x, y float64) float64 { return x - y*math.Floor(x/y) }),
		binary("nextafter", "nextafter(x, y)", "The DOUBLE next to x, towards y.", math.Nextafter),
		test("isnan", "Whether x is NaN.", math.IsNaN),
		test("isinf", "Whether x is an infinity.", func(x float64) bool { return math.IsInf(x, 0) }),
		test("isfinite", "Whether x is neither NaN nor an infinity.", func(x float64) bool { return math.Abs(x) <= math.MaxFloat64 }),
		test("signbit", "Whether the sign bit is set.", math.Signbit),
		def("gcd,greatest_common_divisor", "gcd(x, y)", "The greatest common divisor.",
			on("BIGINT, BIGINT -> BIGINT", ints(func(c *call) int64 { return c.abs(gcd(c.int(0), c.int(1))) }).failing())),
		def("lcm,least_common_multiple", "lcm(x, y)", "The least common multiple.",
			on("BIGINT, BIGINT -> BIGINT", ints(func(c *call) int64 {
				if c.int(0) == 0 {
					return 0
				}
				return c.abs(c.mul(c.int(0), c.int(1)/gcd(c.int(0), c.int(1))))
			}).failing())),
		def("factorial", "factorial(n)", "The product of the numbers from 1 to n.",
			on("BIGINT -> BIGINT", ints(func(c *call) int64 {
				x := int64(1)
				for k := int64(2); k <= c.int(0) && c.err == nil; k++ {
					x = c.mul(x, k)
				}
				return x
			}).failing())),
	}
}

func mapFloat(f func(float64) float64) kernel {
	return whole(func(c *call) {
		for i, x := range c.args[0].Floats {
			c.out.Floats[i] = f(x)
		}
	})
}

// within is mapFloat for a function that is defined from low to high.
func within(low, high float64, domain string, f func(float64) float64) kernel {
	return floats(func(c *call) float64 {
		x := c.float(0)
		if x < low || x > high {
			c.refuse("needs " + domain + "; guard it with CASE")
		}
		return f(x)
	}).failing()
}

// log10 is exact for powers of ten, which math.Log10 is not.
func log10(x float64) float64 {
	y := math.Log10(x)
	if n := math.Round(y); math.Abs(n) <= 308 && math.Pow10(int(n)) == x {
		return n
	}
	return y
}

func (c *call) abs(x int64) int64 {
	if x < 0 {
		return c.sub(0, x)
	}
	return x
}

func gcd(x, y int64) int64 {
	for y != 0 {
		x, y = y, x%y
	}
	return x
}

// rounding returns the overloads of one way to round: round does it to a DOUBLE,
// and divide to the quotient of integers.
func rounding(round func(float64) float64, divide func(x, y int64) int64) []overload {
	exact := ints(func(c *call) int64 {
		x, from := c.int(0), int64(c.args[0].Type.Scale)
		digits := min(c.intOr(1, 0), from)
		if digits < from-batch.MaxDigits {
			return 0
		}
		return c.mul(divide(x, batch.Pow10(int(from-digits))), batch.Pow10(int(int64(c.out.Type.Scale)-digits)))
	}).failing()
	return []overload{
		on("BIGINT, BIGINT? -> BIGINT", exact),
		on("DECIMAL, BIGINT? -> DECIMAL", planned(func(s *site) (*Expr, error) {
			if len(s.args) == 1 {
				s.result.Scale = 0
			} else if digits, ok := s.args[1].Value.(int64); ok {
				s.result.Scale = uint8(min(max(digits, 0), int64(s.result.Scale)))
			}
			return s.call(exact), nil
		})),
		on("DOUBLE -> DOUBLE", mapFloat(round)),
		on("DOUBLE, BIGINT -> DOUBLE", floats(func(c *call) float64 {
			x, digits := c.float(0), int(min(max(c.int(1), -308), 309))
			if digits < 0 {
				return round(x/math.Pow10(-digits)) * math.Pow10(-digits)
			}
			if y := round(x*math.Pow10(digits)) / math.Pow10(digits); math.Abs(y) <= math.MaxFloat64 {
				return y
			}
			return x
		})),
	}
}
