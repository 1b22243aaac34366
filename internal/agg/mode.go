package agg

import "github.com/riffledb/riffle/internal/batch"

func mode() *Function {
	return &Function{
		Name: "mode", Usage: "mode(x)", Args: 1,
		Doc: "The most frequent value; the least of those that tie.",
		Bind: func(c Call) (*Aggregate, error) {
			return &Aggregate{Args: c.Args, Type: c.Args[0], Unbounded: true,
				New: func() State { return commonest{newBag(c.Args, 1)} }}, nil
		},
		Examples: examplesOn(batch.Int, batch.Text),
	}
}

type commonest struct{ *bag }

func (s commonest) Result(out *batch.Vector, slots []int32) error {
	out.Reset(0)
	for _, slot := range slots {
		best := int32(-1)
		s.each(slot, func(id int32, n int64) {
			if n > 0 && (best < 0 || s.byFrequency(id, best) < 0) {
				best = id
			}
		})
		appendRow(out, s.cols[0], best)
	}
	return s.err
}

// byFrequency orders two entries of one column: most frequent first, ties in value order.
func (b *bag) byFrequency(x, y int32) int {
	if m, n := b.entries[x].count, b.entries[y].count; m != n {
		return int(bit(m < n) - bit(m > n))
	}
	return batch.Compare(b.cols[0], int(x), b.cols[0], int(y))
}
