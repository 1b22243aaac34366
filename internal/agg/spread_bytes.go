package agg

import (
	"encoding/binary"
	"slices"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/mine"
)

// EncodeQuestion writes a question of the rounds.
func EncodeQuestion(e *batch.Encoder, q *mine.Question) {
	encodeNamedSets(e, q.Names, &q.Count)
	e.Int(bit(q.Others))
	if e.Int(bit(q.Find != nil)); q.Find != nil {
		f := q.Find
		for _, x := range []int64{f.MinCount, int64(f.MinSize), int64(f.MaxSize), int64(f.Kind), int64(f.Top),
			int64(q.Share.Num), int64(q.Share.Den), bit(q.Among), int64(q.Limit)} {
			e.Int(x)
		}
	}
}

// DecodeQuestion reads what EncodeQuestion wrote.
func DecodeQuestion(d *batch.Decoder) *mine.Question {
	q := new(mine.Question)
	q.Names, q.Count = decodeNamedSets(d)
	if q.Others = d.Int() != 0; d.Int() == 0 {
		return q
	}
	f := &mine.Query{MinCount: d.Int(), MinSize: int(d.Int()), MaxSize: int(d.Int()), Kind: mine.Kind(d.Int()), Top: int(d.Int())}
	q.Find, q.Share, q.Among, q.Limit = f, mine.Ratio{Num: uint64(d.Int()), Den: uint64(d.Int())}, d.Int() != 0, int(d.Int())
	if min(f.MinSize, f.MaxSize, f.Top, q.Limit) < 0 || f.Kind > mine.Maximal || q.Share.Num > q.Share.Den {
		d.Fail()
	}
	return q
}

// EncodeAnswer writes an answer of the rounds.
func EncodeAnswer(e *batch.Encoder, a *mine.Answer) {
	encodeNamedSets(e, a.Names, &a.Found)
	for _, numbers := range [][]int64{a.Found.Counts, a.Counts} {
		if e.Count(len(numbers)); len(numbers) == 0 {
			continue
		}
		least := slices.Min(numbers)
		e.Int(least)
		for _, x := range numbers {
			e.Buf = binary.AppendUvarint(e.Buf, uint64(x-least))
		}
	}
	e.Int(a.Rows)
	e.Int(a.OtherRows)
	e.Int(bit(a.Overflow))
}

// DecodeAnswer reads what EncodeAnswer wrote.
func DecodeAnswer(d *batch.Decoder) *mine.Answer {
	a := new(mine.Answer)
	a.Names, a.Found = decodeNamedSets(d)
	for _, numbers := range []*[]int64{&a.Found.Counts, &a.Counts} {
		if *numbers = make([]int64, d.Count()); len(*numbers) == 0 {
			continue
		}
		least := d.Int()
		for i := range *numbers {
			(*numbers)[i] = least + int64(natural(d))
		}
	}
	if a.Rows, a.OtherRows, a.Overflow = d.Int(), d.Int(), d.Int() != 0; a.Found.Len() != a.Found.Size() {
		d.Fail()
	}
	return a
}

func natural(d *batch.Decoder) uint64 {
	x, n := binary.Uvarint(d.Buf)
	if n <= 0 {
		d.Fail()
		return 0
	}
	d.Buf = d.Buf[n:]
	return x
}

// encodeNamedSets writes each set as a change to the one before, which in a sorted list is mostly
// a small step in its last item. The shapes of the changes come apart from the items, to compress better.
func encodeNamedSets(e *batch.Encoder, names []string, sets *mine.Itemsets) {
	e.Count(len(names))
	for _, name := range names {
		e.Bytes([]byte(name))
	}
	var before []mine.Label
	var shapes, items batch.Encoder
	for i := range sets.Size() {
		set, same := sets.Set(i), 0
		for same < min(len(set)-1, len(before)) && set[same] == before[same] {
			same++
		}
		shapes.Int(int64(same))
		shapes.Int(int64(len(set) - same))
		for k := same; k < len(set); k++ {
			items.Int(set[k] - expected(before, set[:k], same))
		}
		before = set
	}
	e.Bytes(shapes.Buf)
	e.Buf = append(e.Buf, items.Buf...)
}

// expected returns what the next item of a set is likely to be near, given those so far.
func expected(before, set []mine.Label, same int) mine.Label {
	switch k := len(set); {
	case k == same && k < len(before):
		return before[k]
	case k > 0:
		return set[k-1]
	}
	return 0
}

func decodeNamedSets(d *batch.Decoder) (names []string, sets mine.Itemsets) {
	for range d.Count() {
		names = append(names, string(d.Bytes()))
	}
	shapes := batch.Decoder{Buf: d.Bytes()}
	var before, set []mine.Label
	for len(shapes.Buf) > 0 && d.Err == nil {
		same, more := shapes.Int(), shapes.Int()
		if same < 0 || same > int64(len(before)) || more <= 0 || more > int64(len(names))-same {
			d.Fail()
			break
		}
		for set = append(set[:0], before[:same]...); more > 0; more-- {
			if set = append(set, expected(before, set, int(same))+d.Int()); uint64(set[len(set)-1]) >= uint64(len(names)) {
				d.Fail()
			}
		}
		sets.Append(set...)
		before, set = set, before
	}
	return names, sets
}
