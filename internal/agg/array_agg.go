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
				New: func() State { return collector{newRowLog(c.Args)} }}, nil
		},
		Examples: func() []Call {
			return []Call{callOn(batch.Int), callOn(batch.Text), {Args: []batch.Type{batch.ArrayOf(batch.Text.Type())}}}
		},
	}
}

type collector struct{ *rowLog }

func (s collector) Result(out *batch.Vector, slots []int32) error {
	out.Reset(len(slots))
	var rows []int32
	for i, slot := range slots {
		start := len(rows)
		rows = s.rowsOf(rows, slot)
		if len(rows)-start > batch.MaxSpan {
			return fmt.Errorf("array_agg would make an array of more than %d values; use smaller groups or windows", batch.MaxSpan)
		}
		if out.Spans[i] = batch.SpanOf(start, len(rows)-start); len(rows) == start {
			out.SetNull(i)
		}
	}
	out.Elem.Gather(s.cols[0], rows)
	return nil
}
