package cube

import (
	"fmt"
	"sync/atomic"

	"github.com/riffledb/riffle/internal/batch"
)

// Part is the summaries of some of a frame's rows. It never changes, though it may
// move from memory to disk.
//
// A cuboid is a table with a row for each cell: some leading dimensions, and then a
// column of encoded states for each aggregate. Its columns are stored apart, in
// pieces, so that a query reads only the ones that it asks for.
type Part struct {
	cuboids [][]Piece // finest first; a part that is not in a frame yet has only that one
	size    int64     // of its columns, not compressed
	home    atomic.Pointer[home]
}

// Piece is some rows of a cuboid.
type Piece struct {
	part  *Part
	rows  int
	first int // the number of its first column among all those of the part
}

// home is where a part's columns are: in memory, or else in an archive.
type home struct {
	columns [][]byte
	archive *archive
	number  int   // of the part, within the archive
	bytes   int64 // there
}

// Pieces returns the rows of a cuboid, counted from the finest.
func (p *Part) Pieces(cuboid int) []Piece { return p.cuboids[cuboid] }

// Buffer is the memory that reading one column reuses.
type Buffer struct{ packed, plain []byte }

// Rows returns the number of cells.
func (p Piece) Rows() int { return p.rows }

// Read sets v to a column. It is valid until buffer is used again.
func (p Piece) Read(column int, v *batch.Vector, buffer *Buffer) (err error) {
	var d batch.Decoder
	if h := p.part.home.Load(); h.archive == nil {
		d.Buf = h.columns[p.first+column]
	} else if d.Buf, err = h.archive.read(h.number, p.first+column, buffer); err != nil {
		return err
	}
	b := batch.Batch{Cols: []*batch.Vector{v}}
	if d.Batch(&b); d.Err != nil || b.Len != p.rows {
		return fmt.Errorf("a frame of a cube cannot be read: %w", batch.ErrCorrupt)
	}
	return nil
}

// The limits of a piece.
const (
	pieceRows  = 4 * batch.Size
	pieceBytes = 1 << 20
)

// Builder makes the rows of one cuboid into pieces.
type Builder struct {
	rows    *batch.Batch // not in a piece yet
	counts  []int        // the rows of each piece
	columns [][]byte
	encoder batch.Encoder
}

// Add copies some cells.
func (b *Builder) Add(cells *batch.Batch) {
	if b.rows == nil {
		b.rows = batch.New(cells.Types())
	}
	b.rows.Append(cells)
	size := 0
	for _, v := range b.rows.Cols {
		size += len(v.Data)
	}
	if b.rows.Len >= pieceRows || size >= pieceBytes {
		b.cut()
	}
}

func (b *Builder) cut() {
	if b.rows == nil || b.rows.Len == 0 {
		return
	}
	for i := range b.rows.Cols {
		b.encoder.Buf = b.encoder.Buf[:0]
		b.encoder.Batch(&batch.Batch{Len: b.rows.Len, Cols: b.rows.Cols[i : i+1]})
		b.columns = append(b.columns, append([]byte(nil), b.encoder.Buf...))
	}
	b.counts = append(b.counts, b.rows.Len)
	b.rows.Reset()
}

// NewPart returns a part with a cuboid from each builder, which is then empty again.
func NewPart(cuboids ...*Builder) *Part {
	p, h := &Part{cuboids: make([][]Piece, len(cuboids))}, &home{}
	for i, b := range cuboids {
		b.cut()
		for k, rows := range b.counts {
			p.cuboids[i] = append(p.cuboids[i], Piece{p, rows, len(h.columns) + k*len(b.rows.Cols)})
		}
		h.columns, b.counts, b.columns = append(h.columns, b.columns...), nil, nil
	}
	for _, column := range h.columns {
		p.size += int64(len(column))
	}
	p.home.Store(h)
	return p
}
