package batch

// Blocks holds any number of rows, in batches of at most Size. It grows without
// copying what it has, which one large batch cannot. A row is known by a number
// that rises with the order in which rows were added, perhaps with gaps.
type Blocks struct {
	types  []Type
	blocks [][]*Vector
	lens   []int
	rows   int
	bytes  int // of all the blocks but the last
	all    []int32
}

// A row's number is its block's times Size, plus its place there.
const (
	blockBits = 11
	_         = uint(1<<blockBits-Size) + uint(Size-1<<blockBits)
)

// NewBlocks returns an empty Blocks with columns of these types.
func NewBlocks(types []Type) *Blocks { return &Blocks{types: types} }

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
func (b *Blocks) Add(cols []*Vector, rows []int32) int32 {
	if last := len(b.lens) - 1; last < 0 || b.lens[last] == Size {
		b.open(NewVectors(b.types), 0)
	}
	first := (len(b.lens)-1)*Size + b.lens[len(b.lens)-1]
	for len(rows) > 0 {
		if b.lens[len(b.lens)-1] == Size {
			b.open(NewVectors(b.types), 0)
		}
		last := len(b.lens) - 1
		n := min(len(rows), Size-b.lens[last])
		for i, v := range b.blocks[last] {
			if last > 0 && b.lens[last] == 0 {
				v.reserveLike(b.blocks[last-1][i])
			}
			v.reserveText(cols[i], rows[:n])
			v.Append(cols[i], rows[:n])
		}
		b.lens[last], b.rows, rows = b.lens[last]+n, b.rows+n, rows[n:]
	}
	return int32(first)
}

// Append copies all the rows of a batch.
func (b *Blocks) Append(src *Batch) {
	b.all = Iota(b.all, 0, src.Len)
	b.Add(src.Cols, b.all)
}

// Take moves all the rows of src to the end of b, copying none.
func (b *Blocks) Take(src *Blocks) {
	for i, block := range src.blocks {
		b.open(block, src.lens[i])
	}
	clear(src.blocks)
	src.blocks, src.lens, src.rows, src.bytes = src.blocks[:0], src.lens[:0], 0, 0
}

func (b *Blocks) open(block []*Vector, n int) {
	b.bytes = b.Bytes()
	b.blocks, b.lens, b.rows = append(b.blocks, block), append(b.lens, n), b.rows+n
}

// reserveLike gives an empty vector about the room that another has needed.
func (v *Vector) reserveLike(like *Vector) {
	v.Ints, v.Floats, v.Spans = Reserve(v.Ints, len(like.Ints)), Reserve(v.Floats, len(like.Floats)), Reserve(v.Spans, len(like.Spans))
	v.Data = Reserve(v.Data, len(like.Data)+len(like.Data)/16)
}

// reserveText makes room in v for the text of some rows of src.
func (v *Vector) reserveText(src *Vector, rows []int32) {
	if v.Type.Kind.Layout() != InData {
		return
	}
	n := 0
	for _, row := range rows {
		n += src.Spans[row].Len()
	}
	v.Data = Reserve(v.Data, n)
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

// gather copies column k. Each loop reads one thing, so that many reads are under way at once.
func (b *Blocks) gather(v *Vector, k int, rows []int32) {
	const mask = Size - 1
	layout := v.Type.Kind.Layout()
	if layout > InData {
		v.Reset(0)
		for _, row := range rows {
			v.Append(b.blocks[row>>blockBits][k], []int32{row & mask})
		}
		return
	}
	v.Reset(len(rows))
	for i, row := range rows {
		src := b.blocks[row>>blockBits][k]
		switch layout {
		case InInts:
			v.Ints[i] = src.Ints[row&mask]
		case InFloats:
			v.Floats[i] = src.Floats[row&mask]
		default:
			v.Spans[i] = src.Spans[row&mask]
		}
		if src.IsNull(int(row & mask)) {
			v.SetNull(i)
		}
	}
	for i, s := range v.Spans {
		v.Spans[i] = SpanOf(len(v.Data), s.Len())
		v.Data = append(v.Data, b.blocks[rows[i]>>blockBits][k].Data[s.Off():s.End()]...)
	}
}
