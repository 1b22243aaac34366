package expr

import (
	"bytes"
	"encoding/binary"
	"math"
	"slices"

	"github.com/riffledb/riffle/internal/batch"
)

func comparisonFunctions() []function {
	compare := func(name, doc string) function {
		return def(name, "x "+name+" y", doc, on("ANY, ANY -> BOOLEAN", planned(planComparison)))
	}
	return []function{
		compare("=", "Whether x equals y; also written ==."),
		compare("<>", "Whether x differs from y; also written !=."),
		compare("<", "Whether x is less than y; text is ordered by its bytes, and NaN follows every number."),
		compare("<=", "Whether x is at most y."),
		compare(">", "Whether x is greater than y."),
		compare(">=", "Whether x is at least y."),
		def("is distinct from", "x IS [NOT] DISTINCT FROM y", "Like <>, but NULL is a value like any other.",
			on("ANY, ANY -> BOOLEAN", planned(planComparison).withNulls())),
		def("between", "x [NOT] BETWEEN low AND high", "Whether low <= x and x <= high.",
			on("ANY, ANY, ANY -> BOOLEAN", planned(planBetween).withNulls())),
		def("in", "x [NOT] IN (a, ...)", "Whether x equals one of the values; NULL if it does not and one is NULL.",
			on("ANY, ANY... -> BOOLEAN", planned(planIn).withNulls())),
		def("equals_any", "x = ANY(a)", "IN for the elements of an array, and false if it has none; x <> ALL(a) is its negation.",
			on("T, T[] -> BOOLEAN", planned(planAny).withNulls())),
		def("greatest", "greatest(x, ...)", "The greatest argument that is not NULL.", on("T... -> T", extreme(1))),
		def("least", "least(x, ...)", "The least argument that is not NULL.", on("T... -> T", extreme(-1))),
	}
}

// comparable converts the arguments to one type, in a way that cannot overflow.
func (s *site) comparable(loose bool) error {
	t, err := commonOf(s.args, loose)
	if err != nil {
		return err
	}
	// JSON is read as a DOUBLE, unless that could take two long ids for one.
	exact := loose && t.Kind == batch.Float && slices.ContainsFunc(s.args, mayBeHuge) &&
		all(s.args, func(e *Expr) bool { return e.Type.Kind == batch.JSON || e.Type.Kind == batch.Int })
	if exact {
		t = batch.Int.Type()
	}
	for i, a := range s.args {
		if exact && a.Type.Kind == batch.JSON {
			s.args[i] = wholeNumber(s.env, a)
		}
		if t.Kind == batch.Decimal && (a.Type.Kind == batch.Int || a.Type.Kind == batch.Decimal) && a.Type.Scale < t.Scale {
			widen := site{name: "cast", args: []*Expr{a}, result: t}
			s.args[i] = widen.call(saturate(batch.Pow10(int(t.Scale - a.Type.Scale))))
		}
	}
	s.args, err = convertAll(s.env, s.args, t)
	return err
}

// mayBeHuge reports whether e is a BIGINT that a DOUBLE might round.
func mayBeHuge(e *Expr) bool {
	x, constant := e.Value.(int64)
	return e.Type.Kind == batch.Int && (!constant || x >= 1<<53 || x <= -1<<53)
}

// wholeNumber reads JSON as a BIGINT, for a test of equality. A number that is
// no BIGINT becomes the least one, which stands for "equal to none".
func wholeNumber(env Env, e *Expr) *Expr {
	rounded, _ := Cast(env, e, batch.Int.Type(), true)
	number, _ := Cast(env, e, batch.Float.Type(), false)
	s := site{name: "whole_number", args: []*Expr{number, rounded}, result: rounded.Type}
	return s.call(ints(func(c *call) int64 {
		switch {
		case c.isNull(0):
			return c.null()
		case c.isNull(1) || float64(c.int(1)) != c.float(0):
			return math.MinInt64
		}
		return c.int(1)
	}).withNulls())
}

// saturate multiplies by a factor, stopping at the ends of the range. That
// keeps the order against every value that fits.
func saturate(factor int64) kernel {
	limit := math.MaxInt64 / factor
	return whole(func(c *call) {
		for i, x := range c.args[0].Ints {
			switch {
			case x > limit:
				c.out.Ints[i] = math.MaxInt64
			case x < -limit:
				c.out.Ints[i] = math.MinInt64
			default:
				c.out.Ints[i] = x * factor
			}
		}
	}).quick()
}

func planComparison(s *site) (*Expr, error) {
	name := s.name
	equality := name != "<" && name != "<=" && name != ">" && name != ">="
	if err := s.comparable(equality); err != nil {
		return nil, err
	}
	if name == "is distinct from" && s.args[0].Type.Kind.Layout() <= batch.InFloats {
		return s.call(whole(distinctNumbers).withNulls().quick()), nil
	} else if name == "is distinct from" {
		return s.call(bools(func(c *call) bool { return batch.Compare(c.args[0], c.i, c.args[1], c.i) != 0 }).withNulls()), nil
	}
	// Every comparison is = or <, perhaps with its sides swapped or its result negated.
	x, y, negate := 0, 1, bit(name == "<>" || name == "<=" || name == ">=")
	if name == ">" || name == "<=" {
		x, y = 1, 0
	}
	kind := s.args[0].Type.Kind
	k := whole(func(c *call) {
		switch a, b := c.args[x], c.args[y]; {
		case kind.Layout() == batch.InInts:
			compareNumbers(c.out.Ints, a.Ints, b.Ints, equality, negate)
		case kind == batch.Float:
			compareNumbers(c.out.Ints, a.Floats, b.Floats, equality, negate)
		case kind.Layout() == batch.InData && kind != batch.JSON && equality:
			for i, s := range a.Spans {
				c.out.Ints[i] = bit(s.Len() == b.Spans[i].Len() && bytes.Equal(a.Text(i), b.Text(i))) ^ negate
			}
		case kind.Layout() == batch.InData && kind != batch.JSON:
			for i := range a.Spans {
				c.out.Ints[i] = textBefore(a.Text(i), b.Text(i)) ^ negate
			}
		default:
			for c.next() {
				order := compareValues(a, b, c.i)
				c.out.Ints[c.i] = bit(equality && order == 0 || !equality && order < 0) ^ negate
			}
		}
	})
	k.cheap = kind.Layout() <= batch.InFloats || kind == batch.Text && equality
	return s.call(k), nil
}

// compareNumbers holds NaN equal to itself and above every number. For integers
// the compiler drops those tests.
func compareNumbers[T int64 | float64](out []int64, a, b []T, equality bool, negate int64) {
	a, b = a[:len(out)], b[:len(out)]
	if equality {
		for i, x := range a {
			out[i] = (bit(x == b[i]) | bit(isNaN(x))&bit(isNaN(b[i]))) ^ negate
		}
		return
	}
	for i, x := range a {
		out[i] = (bit(x < b[i]) | bit(isNaN(b[i]))&^bit(isNaN(x))) ^ negate
	}
}

// textBefore is 1 if s is less than t. Most pairs differ in their first eight bytes, and then cost no branch on which way.
func textBefore(s, t []byte) int64 {
	if len(s) >= 8 && len(t) >= 8 {
		if x, y := binary.BigEndian.Uint64(s), binary.BigEndian.Uint64(t); x != y {
			return bit(x < y)
		}
	}
	return bit(bytes.Compare(s, t) < 0)
}

func isNaN[T int64 | float64](x T) bool { return x != x }

func compareValues(a, b *batch.Vector, i int) int {
	if a.Type.Kind == batch.JSON {
		return compareJSON(a.Text(i), b.Text(i))
	}
	return batch.Compare(a, i, b, i)
}

func planBetween(s *site) (*Expr, error) {
	bounds := make([]*Expr, 2)
	for i, op := range []string{">=", "<="} {
		var err error
		if bounds[i], err = Bind(s.env, op, s.args[0], s.args[1+i]); err != nil {
			return nil, moveArg(err, func(k int) int { return k * (1 + i) })
		}
	}
	return And(bounds...), nil
}

// extreme picks the argument that compares with all others as sign.
func extreme(sign int) kernel {
	return whole(func(c *call) {
		c.rows = batch.Iota(c.rows, 0, c.n)
		c.out.Put(c.rows, c.args[0], c.rows)
		for _, a := range c.args[1:] {
			c.rows = c.rows[:0]
			switch layout, plain := a.Type.Kind.Layout(), len(a.Nulls)+len(c.out.Nulls) == 0; {
			case plain && layout == batch.InInts:
				c.rows = beyond(c.rows, a.Ints, c.out.Ints, sign)
			case plain && layout == batch.InFloats:
				c.rows = beyond(c.rows, a.Floats, c.out.Floats, sign)
			default:
				for i := range c.n {
					if !a.IsNull(i) && (c.out.IsNull(i) || batch.Compare(a, i, c.out, i)*sign > 0) {
						c.rows = append(c.rows, int32(i))
					}
				}
			}
			c.out.Put(c.rows, a, c.rows)
		}
	}).withNulls()
}

// beyond returns the rows in which a compares with b as sign, reusing rows.
func beyond[T int64 | float64](rows []int32, a, b []T, sign int) []int32 {
	if rows = batch.Sized(rows, len(b)); sign > 0 {
		a, b = b, a
	}
	n := int64(0)
	for i := range rows {
		rows[n] = int32(i)
		n += bit(a[i] < b[i]) | bit(isNaN(b[i]))&^bit(isNaN(a[i]))
	}
	return rows[:n]
}

func distinctNumbers(c *call) {
	out, a, b := c.out.Ints, c.args[0], c.args[1]
	if a.Type.Kind == batch.Float {
		compareNumbers(out, a.Floats, b.Floats, true, 1)
	} else {
		compareNumbers(out, a.Ints, b.Ints, true, 1)
	}
	if len(a.Nulls)+len(b.Nulls) == 0 {
		return
	}
	for i := range out {
		if x, y := a.IsNull(i), b.IsNull(i); x || y {
			out[i] = bit(x != y)
		}
	}
}
