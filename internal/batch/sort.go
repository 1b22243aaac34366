package batch

import "slices"

// Sorter orders rows, and keeps its scratch space for the next time.
//
// It sorts by one key at a time, and by the next only within runs of ties. A key
// is first reduced to 64 bits that order as it does, so that most of the work is
// a radix sort of those.
type Sorter struct {
	// Workers, unless nil, shares out a large sort. The result is the same.
	Workers Workers

	orders []Order
	keys   [][]*Vector // by block
	shift  uint        // a row's block is its number shifted by this
	rows   []int32
	// Each part of the sort uses the part of these that matches its part of rows.
	items, spare []sortItem
}

type sortItem struct {
	prefix uint64
	row    int32
}

// SortBytes is the memory that sorting takes for each row.
const SortBytes = 36

// Sort orders the rows by the keys. Rows with equal keys keep their order.
func (s *Sorter) Sort(rows []int32, orders []Order, keys []*Vector) {
	s.keys, s.shift = append(s.keys[:0], keys), 31
	s.run(rows, orders)
}

// SortBlocks is Sort for rows of b, whose leading columns are the keys.
func (s *Sorter) SortBlocks(rows []int32, orders []Order, b *Blocks) {
	s.keys, s.shift = append(s.keys[:0], b.blocks...), blockBits
	s.run(rows, orders)
}

func (s *Sorter) run(rows []int32, orders []Order) {
	s.rows, s.orders = rows, orders
	s.items, s.spare = Sized(s.items, len(rows)), Sized(s.spare, len(rows))
	s.sort(tied{to: len(rows)}, s.Workers != nil && len(rows) >= splitFrom)
	clear(s.keys)
}

// tied is a range of the rows being sorted that agree in all the keys before one,
// and in the first depth bytes of that.
type tied struct{ from, to, key, depth int }

func (t tied) part(from, to int) tied { return tied{from, to, t.key, t.depth} }
func (t tied) onward() tied           { return tied{t.from, t.to, t.key + 1, 0} }

func (s *Sorter) locate(row int32) ([]*Vector, int) {
	return s.keys[row>>s.shift], int(uint32(row) & (1<<s.shift - 1))
}

// sort orders a range. With shared, it may use all the workers.
func (s *Sorter) sort(t tied, shared bool) {
	if t.key == len(s.orders) || t.to-t.from < 2 {
		return
	}
	if s.keys[0][t.key].Type.Kind.Layout() > InData || t.depth > deepest {
		slices.SortStableFunc(s.rows[t.from:t.to], func(a, b int32) int {
			x, i := s.locate(a)
			y, j := s.locate(b)
			return CompareRows(s.orders[t.key:], x[t.key:], i, y[t.key:], j)
		})
		return
	}
	shared = shared && t.to-t.from >= splitFrom
	switch found := s.fillAll(t, shared); {
	case found.nulls:
		nulls, others := s.splitNulls(t)
		s.sort(nulls.onward(), shared)
		s.sort(others, shared)
	case !found.falls:
		s.breakTies(t, s.items, func(t tied) { s.sort(t, shared) })
	case shared:
		s.split(t)
	default:
		sortItems(s.items[t.from:t.to], s.spare[t.from:t.to])
		s.breakTies(t, s.items, func(t tied) { s.sort(t, false) })
	}
}

// survey is what is noticed of a range while its items are made.
type survey struct {
	nulls bool
	falls bool // some prefix is less than the one before
}

// fill makes the items of a range.
func (s *Sorter) fill(t tied) (found survey) {
	items, flip := s.items[t.from:t.to], flipOf(s.orders[t.key].Desc)
	for i, row := range s.rows[t.from:t.to] {
		keys, at := s.locate(row)
		switch key := keys[t.key]; { // with no call, so that many reads are under way at once
		case key.IsNull(at):
			return survey{nulls: true}
		case at < len(key.Ints):
			items[i] = sortItem{intPrefix(key.Ints[at]) ^ flip, row}
		case at < len(key.Floats):
			items[i] = sortItem{floatPrefix(key.Floats[at]) ^ flip, row}
		default:
			items[i] = sortItem{key.Prefix(at, t.depth, false) ^ flip, row}
		}
	}
	for i := 1; i < len(items) && !found.falls; i++ {
		found.falls = items[i].prefix < items[i-1].prefix
	}
	return found
}

// splitNulls moves the rows that are NULL in the key to one end of a range.
func (s *Sorter) splitNulls(t tied) (nulls, others tied) {
	first, back, at := s.orders[t.key].NullsFirst, s.items[t.from:t.from], t.from
	for _, row := range s.rows[t.from:t.to] {
		if keys, i := s.locate(row); keys[t.key].IsNull(i) == first {
			s.rows[at] = row
			at++
		} else {
			back = append(back, sortItem{row: row})
		}
	}
	for i, item := range back {
		s.rows[at+i] = item.row
	}
	if first {
		return t.part(t.from, at), t.part(at, t.to)
	}
	return t.part(at, t.to), t.part(t.from, at)
}

// breakTies takes a range's order from its sorted items, and passes each run of
// equal prefixes that may need more sorting to then.
func (s *Sorter) breakTies(t tied, items []sortItem, then func(tied)) {
	for i := t.from; i < t.to; i++ {
		s.rows[i] = items[i].row
	}
	text := s.keys[0][t.key].Type.Kind.Layout() == InData
	if !text && t.key+1 == len(s.orders) {
		return
	}
	for from, to := t.from, 0; from < t.to; from = to {
		prefix := items[from].prefix
		for to = from + 1; to < t.to && items[to].prefix == prefix; {
			to++
		}
		if s.orders[t.key].Desc {
			prefix = ^prefix
		}
		switch {
		case to-from == 1:
		case s.keys[0][t.key].Type.Kind == JSON:
			then(tied{from, to, t.key, deepest + 1})
		case text && byte(prefix) > prefixBytes:
			then(tied{from, to, t.key, t.depth + prefixBytes})
		default:
			then(t.part(from, to).onward())
		}
	}
}

// deepest is the depth past which rows are compared whole.
const deepest = 256
