package expr

import (
	"math"
	"slices"
	"strings"

	"github.com/riffledb/riffle/internal/batch"
)

func arrayFunctions() []function {
	size := on("T[] -> BIGINT", ints(func(c *call) int64 { return int64(c.span(0).Len()) }))
	contains := on("T[], T -> BOOLEAN", bools(func(c *call) bool { return indexOf(c.args[0], c.i, c.args[1], c.i) > 0 }))
	has := func(outer, inner int, every bool) overload {
		return on("T[], T[] -> BOOLEAN", bools(func(c *call) bool {
			elem := c.args[inner].Elem
			for j := c.span(inner).Off(); j < c.span(inner).End(); j++ {
				if !elem.IsNull(j) && indexOf(c.args[outer], c.i, elem, j) > 0 != every {
					return !every
				}
			}
			return every
		}))
	}
	every := concat(func(int) bool { return true })
	return []function{
		def("array_length,length,len,cardinality", "array_length(a)", "The number of elements.", size),
		def("list_contains,array_contains,list_has,array_has,contains", "list_contains(a, x)", "Whether x is an element; also written x IN a.", contains),
		def("list_position,array_position,list_indexof,array_indexof", "list_position(a, x)", "Where x first is, from 1, or else NULL.",
			on("T[], T -> BIGINT", ints(func(c *call) int64 {
				if at := indexOf(c.args[0], c.i, c.args[1], c.i); at > 0 && !c.isNull(0) {
					return int64(at)
				}
				return c.null()
			}).withNulls())),
		def("list_has_any,array_has_any,&&", "list_has_any(a, b)", "Whether the arrays share an element.", has(0, 1, false)),
		def("list_has_all,array_has_all,@>", "list_has_all(a, b)", "Whether a has every element of b.", has(0, 1, true)),
		def("<@", "a <@ b", "Whether b has every element of a.", has(1, 0, true)),
		def("||", "a || b", "The elements of a and then of b; NULL if either is NULL.", on("T[], T[] -> T[]", every)),
		def("list_concat,list_cat,array_concat,array_cat", "list_concat(a, ...)", "The elements of all the arrays that are not NULL.",
			on("T[]... -> T[]", every.withNulls())),
		def("list_append,array_append,array_push_back", "list_append(a, x)", "a with x at its end.",
			on("T[], T -> T[]", concat(func(k int) bool { return k == 0 }).withNulls())),
		def("list_prepend,array_prepend", "list_prepend(x, a)", "a with x at its start.",
			on("T, T[] -> T[]", concat(func(k int) bool { return k == 1 }).withNulls())),
		def("list_distinct,array_distinct", "list_distinct(a)", "The first of each distinct element, without NULLs.", on("T[] -> T[]", picks(distinct))),
		def("list_unique,array_unique", "list_unique(a)", "The number of distinct elements, without NULLs.",
			on("T[] -> BIGINT", ints(func(c *call) int64 {
				c.rows = appendRows(c.rows[:0], c.span(0))
				return int64(len(distinct(c, c.rows)))
			}))),
		def("list_intersect,array_intersect", "list_intersect(a, b)", "The distinct elements of a that b has too.",
			on("T[], T[] -> T[]", picks(func(c *call, rows []int32) []int32 {
				return distinct(c, slices.DeleteFunc(rows, func(j int32) bool { return indexOf(c.args[1], c.i, c.args[0].Elem, int(j)) == 0 }))
			}))),
		def("list_sort,array_sort", "list_sort(a[, 'ASC' or 'DESC'[, 'NULLS FIRST' or 'NULLS LAST']])", "The elements in order.",
			on("T[], TEXT?, TEXT? -> T[]", sorted(batch.Order{}))),
		def("list_reverse_sort,array_reverse_sort", "list_reverse_sort(a)", "The elements in descending order.",
			on("T[], TEXT? -> T[]", sorted(batch.Order{Desc: true}))),
		def("list_reverse,array_reverse", "list_reverse(a)", "The elements from last to first.",
			on("T[] -> T[]", picks(func(_ *call, rows []int32) []int32 { slices.Reverse(rows); return rows }))),
		def("flatten", "flatten(a)", "The elements of the arrays in a.", on("T[] -> T", planned(planFlatten))),
		def("list_min,array_min", "list_min(a)", "The least element that is not NULL.", on("T[] -> T", extremeElement(-1))),
		def("list_max,array_max", "list_max(a)", "The greatest element that is not NULL.", on("T[] -> T", extremeElement(1))),
		def("list_count", "list_count(a)", "The number of elements that are not NULL.",
			on("T[] -> BIGINT", ints(func(c *call) int64 { return int64(len(c.present())) }))),
		def("list_sum,array_sum", "list_sum(a)", "The sum of the elements that are not NULL.",
			on("BIGINT[] -> BIGINT", ints(func(c *call) (sum int64) {
				for _, x := range numbers(c, c.args[0].Elem.Ints) {
					sum = c.add(sum, x)
				}
				return sum
			}).failing()), on("DOUBLE[] -> DOUBLE", floats(func(c *call) float64 { return sumOf(numbers(c, c.args[0].Elem.Floats)) }))),
		def("list_avg,array_avg", "list_avg(a)", "The mean of the elements that are not NULL.",
			on("DOUBLE[] -> DOUBLE", floats(func(c *call) float64 {
				xs := numbers(c, c.args[0].Elem.Floats)
				return sumOf(xs) / float64(len(xs))
			}))),
		def("list_dot_product,list_inner_product,array_inner_product", "list_dot_product(a, b)", "The inner product of two vectors.",
			ofVectors(func(dot, _, _, _ float64) float64 { return dot })),
		def("list_distance,array_distance", "list_distance(a, b)", "The Euclidean distance between two vectors.",
			ofVectors(func(_, _, _, apart float64) float64 { return math.Sqrt(apart) })),
		def("list_cosine_similarity,array_cosine_similarity", "list_cosine_similarity(a, b)", "The cosine of the angle between two vectors.",
			ofVectors(func(dot, a, b, _ float64) float64 { return dot / math.Sqrt(a*b) })),
		def("array_to_string,list_string_agg", "array_to_string(a, separator)", "The elements that are not NULL as text, with a separator between them.",
			on("STRING[], TEXT -> TEXT", texts(func(c *call, buf []byte) []byte {
				var separator []byte
				for _, j := range c.present() {
					if len(buf) <= maxResult {
						buf, separator = append(append(buf, separator...), c.args[0].Elem.Text(int(j))...), c.text(1)
					}
				}
				return buf
			}))),
		def("range", "range([start, ]stop[, step])", "The numbers or times from start, by default 0, up to but not including stop.", series(false)...),
		def("generate_series", "generate_series([start, ]stop[, step])", "Like range, but including stop.", series(true)...),
	}
}

// arrays is for a function that appends its elements to c.out.Elem.
func arrays(f func(c *call)) kernel {
	return whole(func(c *call) {
		for elem := c.out.Elem; c.next(); {
			at := elem.Len()
			if f(c); c.fits(0, 0) {
				c.out.Spans[c.i] = batch.SpanOf(at, elem.Len()-at)
			}
		}
	})
}

// picks is for a function that drops and reorders the elements of its first
// argument, which it is given as rows of Elem to change in place.
func picks(pick func(c *call, rows []int32) []int32) kernel {
	return whole(func(c *call) {
		for c.rows = c.rows[:0]; c.next(); {
			at := len(c.rows)
			c.rows = appendRows(c.rows, c.span(0))
			kept := len(pick(c, c.rows[at:]))
			c.rows, c.out.Spans[c.i] = c.rows[:at+kept], batch.SpanOf(at, kept)
		}
		c.out.Elem.Gather(c.args[0].Elem, c.rows)
	})
}

// indexOf returns where, from 1, row j of x is in the array at row i, or else 0.
func indexOf(array *batch.Vector, i int, x *batch.Vector, j int) int {
	s, elem := array.Spans[i], array.Elem
	switch plain := len(elem.Nulls) == 0 && !x.IsNull(j); {
	case s.Len() == 0:
		return 0
	case plain && x.Type.Kind.Layout() == batch.InInts:
		return slices.Index(elem.Ints[s.Off():s.End()], x.Ints[j]) + 1
	case plain && x.Type.Kind.Layout() == batch.InData:
		want := x.Text(j)
		return slices.IndexFunc(elem.Spans[s.Off():s.End()], func(t batch.Span) bool {
			return t.Len() == len(want) && string(elem.Data[t.Off():t.End()]) == string(want)
		}) + 1
	}
	for k := range s.Len() {
		if batch.Compare(elem, s.Off()+k, x, j) == 0 {
			return k + 1
		}
	}
	return 0
}

// present returns the rows of Elem that hold the first argument's elements, less its NULLs.
func (c *call) present() []int32 {
	c.rows = withoutNulls(appendRows(c.rows[:0], c.span(0)), c.args[0].Elem)
	return c.rows
}

// numbers returns the first argument's elements that are not NULL, given the values of
// its Elem. If there are none it makes the result NULL.
func numbers[T int64 | float64](c *call, all []T) []T {
	s := c.span(0)
	xs := all[s.Off():s.End()]
	if len(c.args[0].Elem.Nulls) > 0 {
		kept := state[[]T](c)
		*kept = (*kept)[:0]
		for _, j := range c.present() {
			*kept = append(*kept, all[j])
		}
		xs = *kept
	}
	if len(xs) == 0 {
		c.null()
	}
	return xs
}

func withoutNulls(rows []int32, v *batch.Vector) []int32 {
	if len(v.Nulls) == 0 {
		return rows
	}
	return slices.DeleteFunc(rows, func(j int32) bool { return v.Nulls[j] })
}

func distinct(c *call, rows []int32) []int32 {
	elem := c.args[0].Elem
	compare := func(i, j int32) int { return batch.Compare(elem, int(i), elem, int(j)) }
	rows = withoutNulls(rows, elem)
	slices.SortStableFunc(rows, compare)
	rows = slices.CompactFunc(rows, func(i, j int32) bool { return compare(i, j) == 0 })
	slices.Sort(rows)
	return rows
}

func sorted(initial batch.Order) kernel {
	return planned(func(s *site) (*Expr, error) {
		order := []batch.Order{initial}
		for k := 1; k < len(s.args); k++ {
			option, err := s.option(k)
			if err != nil {
				return nil, err
			}
			switch option = strings.ToUpper(option); option {
			case "ASC", "DESC":
				order[0].Desc = option == "DESC"
			case "NULLS FIRST", "NULLS LAST":
				order[0].NullsFirst = option == "NULLS FIRST"
			default:
				return nil, &ArgError{k, "expected 'ASC', 'DESC', 'NULLS FIRST' or 'NULLS LAST'"}
			}
		}
		return s.call(picks(func(c *call, rows []int32) []int32 {
			elem := []*batch.Vector{c.args[0].Elem}
			slices.SortFunc(rows, func(i, j int32) int { return batch.CompareRows(order, elem, int(i), elem, int(j)) })
			return rows
		})), nil
	})
}

func extremeElement(sign int) kernel {
	return picksOne(func(c *call) int {
		s, elem, best := c.span(0), c.args[0].Elem, -1
		if ints := elem.Ints; len(ints) > 0 && len(elem.Nulls) == 0 && s.Len() > 0 {
			return s.Off() + extremeInt(ints[s.Off():s.End()], sign)
		}
		for j := s.Off(); j < s.End(); j++ {
			if !elem.IsNull(j) && (best < 0 || batch.Compare(elem, j, elem, best)*sign > 0) {
				best = j
			}
		}
		return best
	})
}

// extremeInt returns the place of the first least or greatest of some integers.
func extremeInt(xs []int64, sign int) (at int) {
	flip := -bit(sign > 0) // which reverses the order
	least := xs[0] ^ flip
	for i, x := range xs {
		at += (i - at) & -int(bit(x^flip < least))
		least = min(least, x^flip)
	}
	return at
}

func sumOf(xs []float64) (sum float64) {
	for _, x := range xs {
		sum += x
	}
	return sum
}

// ofVectors is for a function of the sums of a*b, a*a, b*b and (a-b)*(a-b).
func ofVectors(f func(dot, a, b, apart float64) float64) overload {
	return on("DOUBLE[], DOUBLE[] -> DOUBLE", floats(func(c *call) float64 {
		var dot, a, b, apart float64
		s, t, u, v := c.span(0), c.span(1), c.args[0].Elem, c.args[1].Elem
		if s.Len() != t.Len() || hasNull(u, s) || hasNull(v, t) {
			return float64(c.refuse("needs arrays of one length, without NULLs"))
		}
		ys := v.Floats[t.Off():t.End()]
		for k, x := range u.Floats[s.Off():s.End()] {
			y := ys[k]
			dot, a, b, apart = dot+x*y, a+x*x, b+y*y, apart+(x-y)*(x-y)
		}
		return f(dot, a, b, apart)
	}).failing())
}

func hasNull(elem *batch.Vector, s batch.Span) bool {
	return len(elem.Nulls) > 0 && slices.Contains(elem.Nulls[s.Off():s.End()], true)
}
