package agg

import (
	"iter"
	"math"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/mine"
)

// baskets is the State of an aggregate that keeps its rows, each an array of
// items, to mine them. It leaves only the result to the function.
type baskets struct {
	*mine.Store
	elem batch.Type

	items   []mine.Item
	words   []mine.Extent
	numbers []uint64
	picked  *batch.Vector // the elements of a batch, where they had to be gathered
	picks   []int32
	spans   []batch.Span
}

func newBaskets(elem batch.Type) baskets {
	return baskets{Store: mine.NewStore(), elem: elem, picked: batch.NewVector(elem)}
}

// noSlot, in place of a slot, makes baskets pass over a row.
const noSlot = -1

// Add interns all the elements of the batch at once, then adds its rows.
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
		if !arrays.IsNull(i) && slots[i] != noSlot {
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
	const chunk = 512
	if v.Type.Kind == batch.Interval {
		v = v.Fields[0] // its length
	}
	b.items = batch.Sized(b.items, to-from)
	for at := from; at < to; at += chunk {
		end := min(at+chunk, to)
		items := b.items[at-from : end-from]
		if v.Type.Kind.Layout() != batch.InData {
			b.numbers = itemNumbers(batch.Sized(b.numbers, len(items)), v, at)
			b.InternNumbers(items, b.numbers)
			continue
		}
		words := batch.Sized(b.words, len(items))
		for i, s := range v.Spans[at:end] {
			words[i] = mine.Extent{From: s.Off(), To: s.End()}
		}
		b.InternWords(items, v.Data, words)
		b.words = words
	}
	return b.items
}

// itemNumbers fills numbers with the bits of v's values from one row on.
func itemNumbers(numbers []uint64, v *batch.Vector, from int) []uint64 {
	if v.Type.Kind != batch.Float {
		for i, x := range v.Ints[from:][:len(numbers)] {
			numbers[i] = uint64(x)
		}
		return numbers
	}
	for i, x := range v.Floats[from:][:len(numbers)] {
		if math.IsNaN(x) {
			x = math.NaN()
		} else if x == 0 {
			x = 0 // not -0
		}
		numbers[i] = math.Float64bits(x)
	}
	return numbers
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

// Encode writes the slot's rows that are not empty, and the number of the others.
func (b *baskets) Encode(e *batch.Encoder, slot int32) {
	rows := b.encodeSets(e, b.Transactions(slot))
	e.Int(b.Rows(slot) - int64(rows))
}

func (b *baskets) Decode(d *batch.Decoder, slot int32) {
	for row := range b.decodeSets(d) {
		b.Store.Add(slot, row)
	}
	b.AddEmpty(slot, decodeTally(d))
}

// decodeTally reads a number of transactions, small enough for many to be added.
func decodeTally(d *batch.Decoder) int64 {
	n := d.Int()
	if n < 0 || n > 1<<56 {
		d.Fail()
		return 0
	}
	return n
}

// encodeSets writes the distinct values of some sets, and the sets as indexes of
// those. It returns the number of sets.
func (b *baskets) encodeSets(e *batch.Encoder, sets iter.Seq[[]mine.Item]) (n int) {
	var (
		body     batch.Encoder
		distinct []mine.Item
	)
	index := make(map[mine.Item]int)
	for set := range sets {
		n++
		body.Count(len(set))
		for _, item := range set {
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
	e.Count(n)
	e.Buf = append(e.Buf, body.Buf...)
	return n
}

// decodeSets yields what encodeSets wrote, each set valid until the next.
func (b *baskets) decodeSets(d *batch.Decoder) iter.Seq[[]mine.Item] {
	return func(yield func([]mine.Item) bool) {
		values := batch.NewVector(b.elem)
		for range d.Count() {
			d.Value(values)
		}
		if len(values.Nulls) > 0 {
			d.Fail()
		}
		distinct := b.intern(values, 0, values.Len())
		var set []mine.Item
		for range d.Count() {
			set = set[:0]
			for range d.Count() {
				at := d.Int()
				if at < 0 || at >= int64(len(distinct)) {
					d.Fail()
					return
				}
				set = append(set, distinct[at])
			}
			if !yield(set) {
				return
			}
		}
	}
}

func (b *baskets) Bytes() int {
	return b.Store.Bytes() + b.picked.Bytes() + 4*(cap(b.items)+cap(b.picks)) + 8*(cap(b.spans)+cap(b.numbers)) + 16*cap(b.words)
}
