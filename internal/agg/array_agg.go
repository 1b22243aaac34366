package agg

import (
	"fmt"

	"github.com/riffledb/riffle/internal/batch"
)

func arrayAgg() *Function {
	return &Function{
		Name: "array_agg", Aliases: []string{"list"}, Usage: "array_agg(x)", Args: 1,
		Doc: "The values as an array, NULLs included.",
		Bind: func(c Call) (*Aggregate, error) {
			return &Aggregate{Args: c.Args, Type: batch.ArrayOf(c.Args[0]), Ordered: true, Unbounded: true,
				New:    func() State { return collector{newRowLog(c.Args)} },
				queued: func() State { return collectorQueue{collector{newRowLog(c.Args)}} }}, nil
		},
		Examples: func() []Call {
			return []Call{callOn(batch.Int), callOn(batch.Text), {Args: []batch.Type{batch.ArrayOf(batch.Text.Type())}}}
		},
	}
}

type collector struct{ *rowLog }

// collectorQueue is a collector for a Queued call.
type collectorQueue struct{ collector }

func (s collectorQueue) AddSigned(slots []int32, args []*batch.Vector, diff []int64) error {
	return rowQueue(s.collector).AddSigned(slots, args, diff)
}

func (s collector) Result(out *batch.Vector, slots []int32) error {
	out.Reset(len(slots))
	at := 0
	for i, slot := range slots {
		n := int(s.chains[slot].rows)
		if n > batch.MaxSpan {
			return fmt.Errorf("array_agg would make an array of more than %d values; use smaller groups or windows", batch.MaxSpan)
		}
		if out.Spans[i], at = batch.SpanOf(at, n), at+n; n == 0 {
			out.SetNull(i)
		}
	}
	out.Elem.Gather(s.cols[0], nil)
	out.Elem.Grow(at)
	at = 0
	for _, slot := range slots {
		s.each(slot, func(from, to int) {
			copyRange(out.Elem, at, s.cols[0], from, to)
			at += to - from
		})
	}
	return nil
}
