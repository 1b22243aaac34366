package agg

import (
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
		e.Count(len(numbers))
		for _, x := range numbers {
			e.Int(x)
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
		for range d.Count() {
			*numbers = append(*numbers, d.Int())
		}
	}
	if a.Rows, a.OtherRows, a.Overflow = d.Int(), d.Int(), d.Int() != 0; a.Found.Len() != a.Found.Size() {
		d.Fail()
	}
	return a
}

// encodeNamedSets writes each set as the length that it shares with the one before, and the rest.
func encodeNamedSets(e *batch.Encoder, names []string, sets *mine.Itemsets) {
	e.Count(len(names))
	for _, name := range names {
		e.Bytes([]byte(name))
	}
	e.Count(sets.Size())
	var before []mine.Label
	for i := range sets.Size() {
		set, same := sets.Set(i), 0
		for same < min(len(set)-1, len(before)) && set[same] == before[same] {
			same++
		}
		e.Int(int64(same))
		e.Count(len(set) - same)
		for _, label := range set[same:] {
			e.Int(label)
		}
		before = set
	}
}

func decodeNamedSets(d *batch.Decoder) (names []string, sets mine.Itemsets) {
	for range d.Count() {
		names = append(names, string(d.Bytes()))
	}
	var set []mine.Label
	for range d.Count() {
		same, more := d.Int(), d.Count()
		if same < 0 || same > int64(len(set)) || more == 0 || int(same)+more > len(names) {
			d.Fail()
			break
		}
		for set = set[:same]; more > 0; more-- {
			if set = append(set, d.Int()); uint64(set[len(set)-1]) >= uint64(len(names)) {
				d.Fail()
			}
		}
		sets.Append(set...)
	}
	return names, sets
}
