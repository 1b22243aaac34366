package batch

// Size is the number of rows that a producer aims to put in one batch.
// Consumers accept any number.
const Size = 2048

// Batch is some rows, as columns of equal length.
type Batch struct {
	Len  int
	Cols []*Vector
	// Diff, unless empty, gives each row's multiplicity, negative for a
	// retraction. Without it each row counts once.
	Diff []int64
}

// New returns an empty batch with columns of these types.
func New(types []Type) *Batch { return &Batch{Cols: NewVectors(types)} }

// Types returns the type of each column.
func (b *Batch) Types() []Type {
	types := make([]Type, len(b.Cols))
	for i, c := range b.Cols {
		types[i] = c.Type
	}
	return types
}

// DiffAt returns the multiplicity of row i.
func (b *Batch) DiffAt(i int) int64 {
	if len(b.Diff) == 0 {
		return 1
	}
	return b.Diff[i]
}

// Reset empties b for reuse.
func (b *Batch) Reset() {
	b.Len, b.Diff = 0, b.Diff[:0]
	for _, c := range b.Cols {
		c.Reset(0)
	}
}

// Gather makes b a view of the given rows of src.
func (b *Batch) Gather(src *Batch, rows []int32) {
	b.Len, b.Diff = len(rows), b.Diff[:0]
	for i, c := range b.Cols {
		c.Gather(src.Cols[i], rows)
	}
	if len(src.Diff) > 0 {
		b.Diff = gather(b.Diff, src.Diff, rows)
	}
}

// Slice makes b a read-only window on rows [from, to) of src; see Vector.Slice.
func (b *Batch) Slice(src *Batch, from, to int) {
	b.Len, b.Diff = to-from, cut(src.Diff, from, to)
	for i, c := range b.Cols {
		c.Slice(src.Cols[i], from, to)
	}
}

// Append copies all the rows of src to the end of b.
func (b *Batch) Append(src *Batch) {
	for i, c := range b.Cols {
		c.AppendRange(src.Cols[i], 0, src.Len)
	}
	if len(b.Diff)+len(src.Diff) > 0 {
		for len(b.Diff) < b.Len {
			b.Diff = append(b.Diff, 1)
		}
		for i := range src.Len {
			b.Diff = append(b.Diff, src.DiffAt(i))
		}
	}
	b.Len += src.Len
}

// Clone returns a copy of b that shares nothing with it.
func (b *Batch) Clone() *Batch {
	c := New(b.Types())
	c.Append(b)
	return c
}

// Bytes returns the memory that b holds.
func (b *Batch) Bytes() int { return BytesOf(b.Cols) + 8*cap(b.Diff) }
