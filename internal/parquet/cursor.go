package parquet

import (
	"time"

	"github.com/parquet-go/bitpack/unsafecast"

	"github.com/riffledb/riffle/internal/batch"
)

// Cursor is a place in one column of a row group. A Loader sets it.
type Cursor struct {
	column *node
	zone   *time.Location
	chunks []chunk // one for each leaf
	err    error
}

// Cut sets p to the next rows, and moves past them. It does only what must be done in
// order, and leaves the rest, and the report of any failure, to Decode.
func (c *Cursor) Cut(p *Piece, rows int) {
	defer func() { p.err = c.err }()
	defer rescue(&c.err)
	p.column, p.zone, p.leaves = c.column, c.zone, batch.Sized(p.leaves, len(c.chunks))
	for i := 0; i < len(c.chunks) && c.err == nil; i++ {
		c.chunks[i].cut(&p.leaves[i], rows)
	}
}

// Piece is some rows of a column. It is valid until its cursor is loaded again.
type Piece struct {
	column *node
	zone   *time.Location
	leaves []leafPiece
	err    error

	used        int // leaves, by Decode
	unconverted map[*batch.Vector]*batch.Vector
}

type leafPiece struct {
	levels
	values
	indexes indexBlock
}

// Decode sets dst to the rows, converted to its type. It can be called once for each Cut,
// and dst is valid until the next.
func (p *Piece) Decode(dst *batch.Vector) (err error) {
	defer p.column.blame(&err)
	defer rescue(&err)
	if p.used = 0; p.err != nil {
		return p.err
	}
	return p.assemble(dst, p.column, slots{})
}

// last returns the levels of the leaf that was assembled last. All the leaves of a node say the same of it.
func (p *Piece) last() *levels { return &p.leaves[p.used-1].levels }

// assemble sets dst to a node.
func (p *Piece) assemble(dst *batch.Vector, n *node, s slots) error {
	if wide := n.meaning == decimal || n.meaning == unsigned; wide && !n.typ.Equal(dst.Type) {
		exact := *n // another type may be wanted because the values do not fit
		exact.stored, exact.typ, n = batch.Text, batch.Text.Type(), &exact
	}
	own := dst
	if t := n.decoded(); !t.Equal(dst.Type) {
		own = p.standIn(dst, t)
	}
	var err error
	switch {
	case n.list:
		err = p.list(own, n, s)
	case n.children != nil:
		err = p.row(own, n, s)
	default:
		err = p.scalars(own, n, s)
	}
	if n.list && n.typ.Kind == batch.JSON && err == nil {
		own = objects(own, p.zone)
	} else if err != nil || own == dst {
		return err
	}
	return convert(dst, own, p.zone)
}

// standIn returns the vector that holds the values of dst before they are converted.
func (p *Piece) standIn(dst *batch.Vector, t batch.Type) *batch.Vector {
	if p.unconverted == nil {
		p.unconverted = map[*batch.Vector]*batch.Vector{}
	}
	if v := p.unconverted[dst]; v == nil || !v.Type.Equal(t) {
		p.unconverted[dst] = batch.NewVector(t)
	}
	return p.unconverted[dst]
}

// decoded returns the type that a node has before any conversion.
func (n *node) decoded() batch.Type {
	switch {
	case n.list:
		return batch.ArrayOf(n.children[0].typ)
	case n.children != nil || n.stored == n.typ.Kind:
		return n.typ
	}
	return n.stored.Type()
}

func (p *Piece) scalars(dst *batch.Vector, n *node, s slots) error {
	leaf := &p.leaves[p.used]
	p.used++
	if err := leaf.check(n); err != nil {
		return err
	} else if err := leaf.finish(dst, n, p.zone); err != nil {
		return err
	}
	present := dst.Len()
	if dst.Nulls = leaf.nulls(dst.Nulls, s, n.defined); len(dst.Nulls) == 0 {
		return nil
	} else if len(dst.Nulls) != present+count(unsafecast.Slice[byte](dst.Nulls), 1) {
		return damaged("its levels do not match its values")
	}
	dst.Grow(len(dst.Nulls))
	for _, v := range append([]*batch.Vector{dst}, dst.Fields...) {
		spread(v.Ints, dst.Nulls, present)
		spread(v.Floats, dst.Nulls, present)
		spread(v.Spans, dst.Nulls, present)
	}
	return nil
}

func (p *Piece) row(dst *batch.Vector, n *node, s slots) error {
	for i, child := range n.children {
		if err := p.assemble(dst.Fields[i], child, s); err != nil {
			return err
		} else if dst.Fields[i].Len() != dst.Len() {
			return damaged("the fields of a struct differ in length")
		}
	}
	dst.Nulls = p.last().nulls(dst.Nulls, s, n.defined)
	return nil
}

func (p *Piece) list(dst *batch.Vector, n *node, s slots) error {
	within := slots{n.defined + 1, n.repeated}
	if err := p.assemble(dst.Elem, n.children[0], within); err != nil {
		return err
	}
	var elements int
	if dst.Spans, elements = p.last().lists(dst.Spans, s, within); elements != dst.Elem.Len() {
		return damaged("a list has not as many elements as it says")
	}
	dst.Nulls = p.last().nulls(dst.Nulls, s, n.defined)
	return nil
}
