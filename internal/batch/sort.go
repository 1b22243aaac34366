package batch

import (
	"cmp"
	"encoding/binary"
	"math"
	"slices"
)

// Sorter orders rows, and keeps its scratch space for the next time.
//
// It sorts by one key at a time, and by the next only within runs of ties. A key
// is first reduced to 64 bits that order as it does, so that most of the work is
// a radix sort of those.
type Sorter struct{ items, spare []sortItem }

type sortItem struct {
	prefix uint64
	row    int32
}

// SortBytes is the memory that sorting takes for each row.
const SortBytes = 36

// Sort orders the rows by the keys. Rows with equal keys keep their order.
func (s *Sorter) Sort(rows []int32, orders []Order, keys []*Vector) {
	s.items, s.spare = Sized(s.items, len(rows)), Sized(s.spare, len(rows))
	s.sort(rows, 0, orders, keys, 0)
}

// sort orders rows that are at offset base of the whole, and whose first key
// agrees in its first depth bytes.
func (s *Sorter) sort(rows []int32, base int, orders []Order, keys []*Vector, depth int) {
	if len(orders) == 0 || len(rows) < 2 {
		return
	}
	key, order := keys[0], orders[0]
	layout := key.Type.Kind.Layout()
	if len(rows) < 16 || layout > InData || depth > 256 {
		slices.SortStableFunc(rows, func(a, b int32) int { return CompareRows(orders, keys, int(a), keys, int(b)) })
		return
	}
	if len(key.Nulls) > 0 && depth == 0 {
		nulls, at := s.splitNulls(rows, base, key, order.NullsFirst)
		s.sort(rows[at:at+nulls], base+at, orders[1:], keys[1:], 0)
		if order.NullsFirst {
			rows, base = rows[nulls:], base+nulls
		} else {
			rows = rows[:at]
		}
	}
	items := s.items[base : base+len(rows)]
	for i, row := range rows {
		items[i] = sortItem{key.prefix(int(row), depth, order.Desc), row}
	}
	sortItems(items, s.spare[base:base+len(rows)])
	for i, item := range items {
		rows[i] = item.row
	}
	for from, to := 0, 0; from < len(items); from = to {
		for to = from + 1; to < len(items) && items[to].prefix == items[from].prefix; {
			to++
		}
		if layout == InData && key.Spans[rows[from]].Len() > depth+prefixBytes {
			s.sort(rows[from:to], base+from, orders, keys, depth+prefixBytes)
		} else {
			s.sort(rows[from:to], base+from, orders[1:], keys[1:], 0)
		}
	}
}

// splitNulls moves the rows that are NULL in key to one end, and returns their
// number and where they start.
func (s *Sorter) splitNulls(rows []int32, base int, key *Vector, first bool) (nulls, at int) {
	back, n := s.items[base:base], 0
	for _, row := range rows {
		if key.Nulls[row] == first {
			rows[n] = row
			n++
		} else {
			back = append(back, sortItem{row: row})
		}
	}
	for i, item := range back {
		rows[n+i] = item.row
	}
	if first {
		return n, 0
	}
	return len(back), n
}

// prefixBytes is how much of a text a prefix holds; its last byte is the length.
const prefixBytes = 7

// prefix returns bits that order as row i does, for a text from byte depth on.
func (v *Vector) prefix(i, depth int, desc bool) (p uint64) {
	switch v.Type.Kind.Layout() {
	case InInts:
		p = uint64(v.Ints[i]) ^ 1<<63
	case InFloats:
		x := v.Floats[i] + 0
		if p = math.Float64bits(x) ^ 1<<63; math.IsNaN(x) {
			p = math.MaxUint64
		} else if x < 0 {
			p = ^math.Float64bits(x)
		}
	default:
		var b [8]byte
		text := v.Text(i)[depth:]
		copy(b[:prefixBytes], text)
		b[prefixBytes] = byte(min(len(text), prefixBytes+1))
		p = binary.BigEndian.Uint64(b[:])
	}
	if desc {
		return ^p
	}
	return p
}

// sortItems is a stable sort by prefix that skips the bytes in which none differ.
func sortItems(items, spare []sortItem) {
	var differ uint64
	sorted := true
	for i := 1; i < len(items); i++ {
		differ |= items[i].prefix ^ items[0].prefix
		sorted = sorted && items[i-1].prefix <= items[i].prefix
	}
	switch {
	case sorted:
		return
	case len(items) < 64:
		slices.SortStableFunc(items, func(a, b sortItem) int { return cmp.Compare(a.prefix, b.prefix) })
		return
	}
	from, to := items, spare
	for shift := 0; shift < 64; shift += 8 {
		if byte(differ>>shift) == 0 {
			continue
		}
		var starts [256]int
		for _, item := range from {
			starts[byte(item.prefix>>shift)]++
		}
		at := 0
		for digit, n := range starts {
			starts[digit], at = at, at+n
		}
		for _, item := range from {
			digit := byte(item.prefix >> shift)
			to[starts[digit]] = item
			starts[digit]++
		}
		from, to = to, from
	}
	copy(items, from)
}

// Before appends to rows those in [from, to) of keys that sort before row j of bound.
func Before(rows []int32, orders []Order, keys []*Vector, from, to int, bound []*Vector, j int) []int32 {
	key, desc := keys[0], orders[0].Desc
	if key.Type.Kind.Layout() > InData || len(key.Nulls) > 0 || bound[0].IsNull(j) {
		for i := from; i < to; i++ {
			if CompareRows(orders, keys, i, bound, j) < 0 {
				rows = append(rows, int32(i))
			}
		}
		return rows
	}
	limit := bound[0].prefix(j, 0, desc)
	for i := from; i < to; i++ {
		if ints := key.Ints; len(ints) > 0 { // the usual case: most rows lose on a count
			x := bound[0].Ints[j]
			for i < to-1 && (desc && ints[i] < x || !desc && ints[i] > x) {
				i++
			}
		}
		if p := key.prefix(i, 0, desc); p < limit || p == limit && CompareRows(orders, keys, i, bound, j) < 0 {
			rows = append(rows, int32(i))
		}
	}
	return rows
}
