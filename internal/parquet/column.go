package parquet

import (
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/format"
)

// Decoder decodes whole columns of row groups. It keeps buffers, so each goroutine needs its own.
type Decoder struct {
	pages
	r     io.ReaderAt
	file  *File
	group int
}

// Column sets dst to a column of one group of a file, converted to dst's type.
func (d *Decoder) Column(dst *batch.Vector, r io.ReaderAt, f *File, group, column int) (err error) {
	n := f.columns[column]
	defer func() {
		if err != nil {
			err = n.failure(err)
		}
	}()
	defer rescue(&err)
	d.r, d.file, d.group = r, f, group
	if f.Rows(group) == 0 {
		dst.Reset(0)
	} else if err := d.assemble(dst, n, slots{}); err != nil {
		return err
	} else if dst.Len() != f.Rows(group) {
		return damaged("it has not as many rows as its row group")
	}
	return nil
}

// slots says which entries of a leaf start a row of a vector: within a list, those
// that are elements of it.
type slots struct{ defined, repeated int32 }

func (d *Decoder) starts(s slots, entry int) bool {
	return d.defs[entry] >= s.defined && (len(d.reps) == 0 || d.reps[entry] <= s.repeated)
}

// assemble sets dst to a node. Afterwards the levels are those of one of its leaves,
// which all say the same of it.
func (d *Decoder) assemble(dst *batch.Vector, n *node, s slots) error {
	if wide := n.meaning == decimal || n.meaning == unsigned; wide && !n.typ.Equal(dst.Type) {
		exact := *n // another type may be wanted because the values do not fit
		exact.stored, exact.typ, n = batch.Text, batch.Text.Type(), &exact
	}
	own := dst
	if t := n.decoded(); !t.Equal(dst.Type) {
		own = batch.NewVector(t)
	}
	var err error
	switch {
	case n.list:
		err = d.list(own, n, s)
	case n.children != nil:
		err = d.row(own, n, s)
	default:
		err = d.scalars(own, n, s)
	}
	if n.list && n.typ.Kind == batch.JSON && err == nil {
		own = objects(own, d.file.zone)
	} else if err != nil || own == dst {
		return err
	}
	return convert(dst, own, d.file.zone)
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

func (d *Decoder) scalars(dst *batch.Vector, n *node, s slots) error {
	if err := d.read(d.r, d.file, d.group, n); err != nil {
		return err
	}
	if err := d.finish(dst, d.file.zone); err != nil {
		return err
	}
	present := dst.Len()
	if rows := d.markNulls(dst, n, s); rows > present {
		dst.Grow(rows)
		for _, v := range append([]*batch.Vector{dst}, dst.Fields...) {
			spread(v.Ints, dst.Nulls, present)
			spread(v.Floats, dst.Nulls, present)
			spread(v.Spans, dst.Nulls, present)
		}
	}
	return nil
}

// spread moves the first values of s to the rows that are not NULL.
func spread[T any](s []T, nulls []bool, present int) {
	var zero T
	for row := len(s) - 1; row >= present; row-- {
		if nulls[row] {
			s[row] = zero
		} else {
			present--
			s[row] = s[present]
		}
	}
}

// markNulls sets dst.Nulls for a node, and returns its number of rows.
func (d *Decoder) markNulls(dst *batch.Vector, n *node, s slots) (rows int) {
	if len(d.defs) == 0 {
		return d.entries
	}
	if slices.Min(d.defs) >= n.defined {
		dst.Nulls = dst.Nulls[:0]
		return dst.Len()
	}
	nulls, some := batch.Sized(dst.Nulls, len(d.defs)), false
	for entry, def := range d.defs {
		nulls[rows] = def < n.defined
		if d.starts(s, entry) {
			some = some || nulls[rows]
			rows++
		}
	}
	dst.Nulls = nulls[:rows*oneIf(some)]
	return rows
}

func (d *Decoder) row(dst *batch.Vector, n *node, s slots) error {
	for i, child := range n.children {
		if err := d.assemble(dst.Fields[i], child, s); err != nil {
			return err
		} else if dst.Fields[i].Len() != dst.Len() {
			return damaged("the fields of a struct differ in length")
		}
	}
	d.markNulls(dst, n, s)
	return nil
}

func (d *Decoder) list(dst *batch.Vector, n *node, s slots) error {
	dst.Reset(0)
	within := slots{n.defined + 1, n.repeated}
	if err := d.assemble(dst.Elem, n.children[0], within); err != nil {
		return err
	}
	var elements int
	dst.Spans, elements = spansOf(dst.Spans, d.defs, d.reps, s, within)
	if d.markNulls(dst, n, s); elements != dst.Elem.Len() {
		return damaged("a list has not as many elements as it says")
	}
	return nil
}

// spansOf returns the lists that some levels describe, reusing spans, and the number of their elements.
// No branch depends on the length of a list.
func spansOf(spans []batch.Span, defs, reps []int32, lists, within slots) (_ []batch.Span, elements int) {
	starts := func(s slots, def, rep int32) int { return oneIf(def >= s.defined) & oneIf(rep <= s.repeated) }
	n := 0
	reps = reps[:len(defs)]
	for i, def := range defs {
		n += starts(lists, def, reps[i])
	}
	spans, n = batch.Sized(spans, n+1), 0
	for i, def := range defs {
		spans[n] = batch.SpanOf(elements, 0)
		n, elements = n+starts(lists, def, reps[i]), elements+starts(within, def, reps[i])
	}
	spans[n] = batch.SpanOf(elements, 0)
	for i := range n {
		spans[i] = batch.SpanOf(spans[i].Off(), spans[i+1].Off()-spans[i].Off())
	}
	return spans[:n], elements
}

// objects makes JSON objects of maps whose keys are text.
func objects(maps *batch.Vector, zone *time.Location) *batch.Vector {
	return written(batch.JSON, maps, func(buf []byte, row int) []byte {
		buf = append(buf, '{')
		for s, i := maps.Spans[row], 0; i < s.Len(); i++ {
			buf = append(buf, ","[:min(i, 1)]...)
			buf = append(format.AppendJSON(buf, maps.Elem.Fields[0], s.Off()+i, zone), ':')
			buf = format.AppendJSON(buf, maps.Elem.Fields[1], s.Off()+i, zone)
		}
		return append(buf, '}')
	})
}

// written returns a vector of what write appends for each row of v that is not NULL.
func written(kind batch.Kind, v *batch.Vector, write func(buf []byte, row int) []byte) *batch.Vector {
	text := batch.NewVector(kind.Type())
	text.Grow(v.Len())
	text.Nulls = append(text.Nulls, v.Nulls...)
	for row := range text.Spans {
		if start := len(text.Data); !v.IsNull(row) {
			text.Data = write(text.Data, row)
			text.Spans[row] = batch.SpanOf(start, len(text.Data)-start)
		}
	}
	text.Data = batch.Reserve(text.Data, format.Slack)
	return text
}

func textOf(v *batch.Vector, zone *time.Location) *batch.Vector {
	return written(batch.Text, v, func(buf []byte, row int) []byte { return format.AppendText(buf, v, row, zone) })
}

// convert sets dst to the values of src, which it may go on to share.
func convert(dst, src *batch.Vector, zone *time.Location) error {
	switch from, to := src.Type.Kind, dst.Type.Kind; {
	case src.Type.Equal(dst.Type):
		*dst = *src
		return nil
	case from == batch.Int && to == batch.Float:
		dst.Reset(src.Len())
		for i, x := range src.Ints {
			dst.Floats[i] = float64(x)
		}
		dst.Nulls = append(dst.Nulls, src.Nulls...)
		return nil
	case from == batch.Bytes && to == batch.Text: // older writers do not mark their text
		if text := written(batch.Text, src, func(buf []byte, row int) []byte { return append(buf, src.Text(row)...) }); allUTF8(text) {
			*dst = *text
			return nil
		}
	}
	text := textOf(src, zone)
	if bad := format.ParseColumn(dst, text, format.Parsing{Zone: zone}); bad >= 0 {
		return fmt.Errorf("%.60q is not a valid %s", text.Text(bad), dst.Type)
	}
	return nil
}

func allUTF8(text *batch.Vector) bool {
	v := values{leaf: &node{stored: batch.Text}, data: text.Data}
	v.check(text.Data, text.Spans)
	return !v.notUTF8
}
