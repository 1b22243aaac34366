package batch

import (
	"bytes"
	"cmp"
)

// Compare orders row i of a against row j of b, which has the same layout. The
// order is total: NULL equals NULL and follows every value, NaN equals NaN and
// follows every number, and text is compared by its bytes.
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
