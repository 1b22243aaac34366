package agg

import (
	"math"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/mine"
)

// baskets is the State of an aggregate that keeps its rows, each an array of
// items, to mine them. It leaves only the result to the function.
type baskets struct {
	*mine.Store
	elem batch.Type

	items  []mine.Item
	picked *batch.Vector // the elements of a batch, where they had to be gathered
	picks  []int32
	spans  []batch.Span
}

func newBaskets(elem batch.Type) baskets {
	return baskets{Store: mine.NewStore(), elem: elem, picked: batch.NewVector(elem)}
}

// Add interns all the elements of the batch in one loop, then adds its rows.
func (b *baskets) Add(slots []int32, args []*batch.Vector) error {
	arrays := args[0]
	spans, elems := arrays.Spans[:len(slots)], arrays.Elem
	if len(spans) == 0 {
		return nil
	}
	if len(arrays.Nulls)+len(elems.Nulls) > 0 || !adjoin(spans) {
		spans, elems = b.pick(arrays, len(slots))
	}
	first := spans[0].Off()
	items := b.intern(elems, first, spans[len(spans)-1].End())
	for i, s := range spans {
		if !arrays.IsNull(i) {
			b.Store.Add(slots[i], items[s.Off()-first:s.End()-first])
		}
	}
	return nil
}

// adjoin reports whether each span starts where the one before it ends.
func adjoin(spans []batch.Span) bool {
	at := spans[0].Off()
	for _, s := range spans {
		if s.Off() != at {
			return false
		}
		at = s.End()
	}
	return true
}

// pick returns the first n arrays laid end to end, without their NULLs.
func (b *baskets) pick(arrays *batch.Vector, n int) ([]batch.Span, *batch.Vector) {
	b.picks, b.spans = b.picks[:0], b.spans[:0]
	for i, s := range arrays.Spans[:n] {
		at := len(b.picks)
		for j := s.Off(); j < s.End() && !arrays.IsNull(i); j++ {
			if !arrays.Elem.IsNull(j) {
				b.picks = append(b.picks, int32(j))
			}
		}
		b.spans = append(b.spans, batch.SpanOf(at, len(b.picks)-at))
	}
	b.picked.Gather(arrays.Elem, b.picks)
	return b.spans, b.picked
}

// intern returns the items of rows [from, to) of v, none of them NULL. Values
// that compare as equal are one item.
func (b *baskets) intern(v *batch.Vector, from, to int) []mine.Item {
	b.items = batch.Sized(b.items, to-from)
	items, store := b.items, b.Store
	switch v.Type.Kind.Layout() {
	case batch.InData:
		data := v.Data
		for i, s := range v.Spans[from:to] {
			items[i] = store.InternWord(data[s.Off():s.End()])
		}
	case batch.InFloats:
		for i, x := range v.Floats[from:to] {
			if math.IsNaN(x) {
				x = math.NaN()
			} else if x == 0 {
				x = 0
			}
			items[i] = store.InternNumber(math.Float64bits(x))
		}
	case batch.InFields:
		return b.intern(v.Fields[0], from, to) // an INTERVAL is known by its length
	default:
		for i, x := range v.Ints[from:to] {
			items[i] = store.InternNumber(uint64(x))
		}
	}
	return items
}

// values resets v to the value of each item.
func (b *baskets) values(v *batch.Vector, items []mine.Item) {
	v.Reset(len(items))
	layout := v.Type.Kind.Layout()
	for i, item := range items {
		switch x := b.Number(item); layout {
		case batch.InData:
			at := len(v.Data)
			v.Data = b.AppendWord(v.Data, item)
			v.Spans[i] = batch.SpanOf(at, len(v.Data)-at)
		case batch.InFloats:
			v.Floats[i] = math.Float64frombits(x)
		case batch.InFields:
			days := int64(x) / batch.Day
			v.SetPeriod(i, batch.Period{Months: days / 30, Days: days % 30, Micros: int64(x) % batch.Day})
		default:
			v.Ints[i] = int64(x)
		}
	}
}

func (b *baskets) Merge(to, from []int32) {
	for i := range to {
		b.Store.Merge(to[i], from[i])
	}
}

func (b *baskets) Subtract(to, from []int32) {
	for i := range to {
		b.Store.Subtract(to[i], from[i])
	}
}

func (b *baskets) Clear(slots []int32) {
	for _, slot := range slots {
		b.Store.Clear(slot)
	}
}

// Encode writes the slot's distinct values, its rows that are not empty as
// indexes of those, and the number of empty ones.
func (b *baskets) Encode(e *batch.Encoder, slot int32) {
	var (
		body     batch.Encoder
		distinct []mine.Item
		rows     int
	)
	index := make(map[mine.Item]int)
	for row := range b.Transactions(slot) {
		rows++
		body.Count(len(row))
		for _, item := range row {
			at, known := index[item]
			if !known {
				at, index[item], distinct = len(distinct), len(distinct), append(distinct, item)
			}
			body.Int(int64(at))
		}
	}
	values := batch.NewVector(b.elem)
	b.values(values, distinct)
	e.Count(len(distinct))
	for i := range distinct {
		e.Value(values, i)
	}
	e.Count(rows)
	e.Buf = append(e.Buf, body.Buf...)
	e.Int(b.Store.Rows(slot) - int64(rows))
}

func (b *baskets) Decode(d *batch.Decoder, slot int32) {
	values := batch.NewVector(b.elem)
	for range d.Count() {
		d.Value(values)
	}
	if len(values.Nulls) > 0 {
		d.Fail()
	}
	distinct := b.intern(values, 0, values.Len())
	var row []mine.Item
	for range d.Count() {
		row = row[:0]
		for range d.Count() {
			at := d.Int()
			if at < 0 || at >= int64(len(distinct)) {
				d.Fail()
				return
			}
			row = append(row, distinct[at])
		}
		b.Store.Add(slot, row)
	}
	if empty := d.Int(); empty < 0 || empty > math.MaxInt64/2 {
		d.Fail()
	} else {
		b.AddEmpty(slot, empty)
	}
}

func (b *baskets) Bytes() int {
	return b.Store.Bytes() + b.picked.Bytes() + 4*(cap(b.items)+cap(b.picks)) + 8*cap(b.spans)
}
