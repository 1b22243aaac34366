package batch

import (
	"bytes"
	"cmp"
	"math"
	"strconv"
)

// Compare orders row i of a against row j of b, which has the same layout. The
// order is total: NULL equals NULL and follows every value, NaN equals NaN and
// follows every number, and text is compared by its bytes. So is JSON, except
// that its numbers come first, by value.
func Compare(a *Vector, i int, b *Vector, j int) int {
	if an, bn := a.IsNull(i), b.IsNull(j); an || bn {
		return compareBools(an, bn)
	}
	switch a.Type.Kind.Layout() {
	case InInts:
		return cmp.Compare(a.Ints[i], b.Ints[j])
	case InFloats:
		return CompareFloats(a.Floats[i], b.Floats[j])
	case InData:
		if a.Type.Kind == JSON {
			if c := cmp.Compare(jsonRank(a.Text(i)), jsonRank(b.Text(j))); c != 0 {
				return c
			}
			if x, y := jsonInteger(a.Text(i)), jsonInteger(b.Text(j)); x != y {
				return cmp.Compare(x, y)
			}
		}
		return bytes.Compare(a.Text(i), b.Text(j))
	case InElem:
		s, t := a.Spans[i], b.Spans[j]
		for k := range min(s.Len(), t.Len()) {
			if c := Compare(a.Elem, s.Off()+k, b.Elem, t.Off()+k); c != 0 {
				return c
			}
		}
		return cmp.Compare(s.Len(), t.Len())
	}
	for k, f := range a.keyFields() {
		if c := Compare(f, i, b.Fields[k], j); c != 0 {
			return c
		}
	}
	return 0
}

// jsonRank returns bits that order JSON numbers as DOUBLEs, and put all else after them.
func jsonRank(text []byte) uint64 {
	if len(text) == 0 || text[0] != '-' && text[0]-'0' > 9 {
		return math.MaxUint64
	}
	x, _ := strconv.ParseFloat(string(text), 64)
	return floatPrefix(x)
}

// jsonInteger tells apart whole numbers that are one DOUBLE. Any other value gives 0.
func jsonInteger(text []byte) int64 {
	if len(text) < 16 || text[0] == '"' {
		return 0
	}
	n, _ := strconv.ParseInt(string(text), 10, 64)
	return n
}

// CompareFloats orders two numbers, with NaN last.
func CompareFloats(x, y float64) int { return cmp.Compare(-y, -x) }

func compareBools(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return 1
	}
	return -1
}

// keyFields returns the fields that tell one value from another.
func (v *Vector) keyFields() []*Vector {
	if v.Type.Kind == Interval {
		return v.Fields[:1]
	}
	return v.Fields
}

// Order is the direction of one sort key.
type Order struct{ Desc, NullsFirst bool }

// CompareRows orders row i of the columns a against row j of the columns b,
// by as many leading columns as there are orders.
func CompareRows(orders []Order, a []*Vector, i int, b []*Vector, j int) int {
	for k, o := range orders {
		c := Compare(a[k], i, b[k], j)
		if c == 0 {
			continue
		}
		flip := o.Desc
		if a[k].IsNull(i) || b[k].IsNull(j) {
			flip = o.NullsFirst
		}
		if flip {
			return -c
		}
		return c
	}
	return 0
}
