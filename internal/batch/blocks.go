package batch

// Blocks holds any number of rows, in batches of at most Size. It grows without
// copying what it has, which one large batch cannot. A row is known by a number
// that rises with the order in which rows were added, perhaps with gaps.
type Blocks struct {
	types  []Type
	blocks [][]*Vector
	lens   []int
	index  []columnIndex
	rows   int
	bytes  int // of all the blocks but the last
	all    []int32

	ints   slab[int64]
	floats slab[float64]
	spans  slab[Span]
	data   slab[byte]
}

// columnIndex lists one column's storage by block, so that a row is reached in two reads.
type columnIndex struct {
	ints   [][]int64
	floats [][]float64
	spans  [][]Span
	data   [][]byte
	nulls  bool // some block may have one
}

// A row's number is its block's times Size, plus its place there.
const (
	blockBits = 11
	_         = uint(1<<blockBits-Size) + uint(Size-1<<blockBits)
)

// NewBlocks returns an empty Blocks with columns of these types.
func NewBlocks(types []Type) *Blocks {
	return &Blocks{types: types, index: make([]columnIndex, len(types))}
}

// Len returns the number of rows.
func (b *Blocks) Len() int { return b.rows }

// Full reports whether the numbers for rows are nearly used up.
func (b *Blocks) Full() bool { return len(b.blocks) > 1<<(31-blockBits)-1<<16 }

// Bytes returns the memory that b holds.
func (b *Blocks) Bytes() int {
	if len(b.blocks) == 0 {
		return 0
	}
	return b.bytes + BytesOf(b.blocks[len(b.blocks)-1])
}

// Reset removes all the rows, and keeps one block for reuse.
func (b *Blocks) Reset() {
	if len(b.blocks) > 0 {
		clear(b.blocks[1:])
		clear(b.index)
		b.blocks, b.lens, b.rows, b.bytes = b.blocks[:1], append(b.lens[:0], 0), 0, 0
		for _, v := range b.blocks[0] {
			v.Reset(0)
		}
	}
}

// Rows returns the numbers of all the rows, ascending, reusing rows.
func (b *Blocks) Rows(rows []int32) []int32 {
	rows = Sized(rows, b.rows)
	rest := rows
	for i, n := range b.lens {
		Iota(rest, i*Size, i*Size+n)
		rest = rest[n:]
	}
	return rows
}

// Locate returns the columns that hold a row, and where it is in them.
func (b *Blocks) Locate(row int32) ([]*Vector, int) {
	return b.blocks[row>>blockBits], int(row & (Size - 1))
}

// Add copies the given rows of cols, and returns the number of the first. The
// others have the numbers that follow.
func (b *Blocks) Add(cols []*Vector, rows []int32) int32 { return b.add(cols, rows, true) }

// add is Add. more says that other rows are likely to follow.
func (b *Blocks) add(cols []*Vector, rows []int32, more bool) int32 {
	first := 0
	if last := len(b.lens) - 1; last >= 0 {
		first = last*Size + b.lens[last]
	}
	for len(rows) > 0 {
		if len(b.lens) == 0 || b.lens[len(b.lens)-1] == Size {
			b.open(NewVectors(b.types), 0)
		}
		last := len(b.lens) - 1
		n := min(len(rows), Size-b.lens[last])
		for i, v := range b.blocks[last] {
			switch {
			case more && last > 0 && b.lens[last] == 0:
				b.reserve(v, Size, len(b.blocks[last-1][i].Data)*17/16)
			case !more:
				b.reserve(v, n, textBytes(cols[i], rows[:n]))
			}
			v.Append(cols[i], rows[:n])
		}
		b.lens[last], b.rows, rows = b.lens[last]+n, b.rows+n, rows[n:]
		b.indexLast()
	}
	return int32(first)
}

// Append copies all the rows of a batch.
func (b *Blocks) Append(src *Batch) {
	b.all = Iota(b.all, 0, src.Len)
	b.Add(src.Cols, b.all)
}

// Set makes b a copy of a batch, with no room to spare.
func (b *Blocks) Set(src *Batch) {
	b.Reset()
	b.all = Iota(b.all, 0, src.Len)
	b.add(src.Cols, b.all, false)
}

// Take moves all the rows of src to the end of b, copying none.
func (b *Blocks) Take(src *Blocks) {
	for i, block := range src.blocks {
		b.open(block, src.lens[i])
	}
	clear(src.blocks)
	clear(src.index)
	src.blocks, src.lens, src.rows, src.bytes = src.blocks[:0], src.lens[:0], 0, 0
}

func (b *Blocks) open(block []*Vector, n int) {
	b.bytes = b.Bytes()
	b.blocks, b.lens, b.rows = append(b.blocks, block), append(b.lens, n), b.rows+n
	b.indexLast()
}

// indexLast brings the index up to date with the last block. One block alone needs none.
func (b *Blocks) indexLast() {
	n := len(b.blocks)
	for block := max(n-2, 0); block < n && n > 1; block++ {
		for k, v := range b.blocks[block] {
			x := &b.index[k]
			x.ints, x.floats, x.spans, x.data = Extend(x.ints, n), Extend(x.floats, n), Extend(x.spans, n), Extend(x.data, n)
			x.ints[block], x.floats[block], x.spans[block], x.data[block] = v.Ints, v.Floats, v.Spans, v.Data
			x.nulls = x.nulls || len(v.Nulls) > 0
		}
	}
}

// reserve gives an empty vector room for some rows, and bytes of text.
func (b *Blocks) reserve(v *Vector, rows, text int) {
	switch v.Type.Kind.Layout() {
	case InInts:
		v.Ints = b.ints.cut(rows, 8)
	case InFloats:
		v.Floats = b.floats.cut(rows, 8)
	case InData:
		v.Spans, v.Data = b.spans.cut(rows, 8), b.data.cut(text, 1)
	}
}

// textBytes returns the length of the text in some rows.
func textBytes(v *Vector, rows []int32) (n int) {
	if v.Type.Kind.Layout() == InData {
		for _, row := range rows {
			n += v.spanOf(row).Len()
		}
	}
	return n
}

// slab cuts many slices from few allocations, which grow with the demand until
// they are large enough for huge pages.
type slab[T any] struct {
	rest  []T
	given int // in bytes
}

const largestSlab = 32 << 20

// cut returns an empty slice with room for n elements of the given size.
func (s *slab[T]) cut(n, size int) []T {
	if n > len(s.rest) {
		s.rest = Sized[T](nil, max(n, min(s.given/2, largestSlab)/size))
	}
	piece := s.rest[:0:n]
	s.rest, s.given = s.rest[n:], s.given+n*size
	return piece
}

// Gather makes the leading columns of dst the given rows. They are valid until b next changes.
func (b *Blocks) Gather(dst *Batch, rows []int32) {
	dst.Len, dst.Diff = len(rows), dst.Diff[:0]
	for k, v := range dst.Cols[:len(b.types)] {
		if len(b.blocks) == 1 {
			v.Gather(b.blocks[0][k], rows)
		} else {
			b.gather(v, k, rows)
		}
	}
}

// gather copies column k. Its loops are short, so that many reads are under way at once.
func (b *Blocks) gather(v *Vector, k int, rows []int32) {
	x := &b.index[k]
	switch v.Reset(len(rows)); v.Type.Kind.Layout() {
	case InInts:
		gatherBlocks(v.Ints, x.ints, rows)
	case InFloats:
		gatherBlocks(v.Floats, x.floats, rows)
	case InData:
		gatherBlocks(v.Spans, x.spans, rows)
		gatherText(v, x.data, rows)
	default:
		v.Reset(0)
		for _, row := range rows {
			v.Append(b.blocks[row>>blockBits][k], []int32{row & (Size - 1)})
		}
		return
	}
	for i := 0; x.nulls && i < len(rows); i++ {
		if cols, at := b.Locate(rows[i]); cols[k].IsNull(at) {
			v.SetNull(i)
		}
	}
}

func gatherBlocks[T any](dst []T, blocks [][]T, rows []int32) {
	for i, row := range rows {
		dst[i] = blocks[row>>blockBits][row&(Size-1)]
	}
}

// gatherText copies the text that v's spans locate in the blocks.
func gatherText(v *Vector, blocks [][]byte, rows []int32) {
	const group = 64
	var texts [group][]byte
	for from := 0; from < len(rows); from += group {
		spans, size := v.Spans[from:min(from+group, len(rows))], 0
		for i, s := range spans {
			texts[i] = blocks[rows[from+i]>>blockBits][s.Off():s.End()]
			size += s.Len()
		}
		at := len(v.Data)
		v.Data = Reserve(v.Data, size)[:at+size]
		// Copying the ends of all the texts first has them fetched side by side.
		end := at
		for i, text := range texts[:len(spans)] {
			if spans[i] = SpanOf(end, len(text)); len(text) > 0 {
				v.Data[end], v.Data[end+len(text)-1] = text[0], text[len(text)-1]
			}
			end += len(text)
		}
		for _, text := range texts[:len(spans)] {
			at += copy(v.Data[at:], text)
		}
	}
}
