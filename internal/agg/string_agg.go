package agg

import (
	"fmt"

	"github.com/riffledb/riffle/internal/batch"
)

func stringAgg() *Function {
	return &Function{
		Name: "string_agg", Aliases: []string{"group_concat", "listagg"}, Usage: "string_agg(x, separator)",
		Doc:  "The values as text, joined by a constant separator, which is a comma if left out.",
		Args: 1, Params: []string{"separator"},
		Bind: func(c Call) (*Aggregate, error) {
			separator, err := c.Text("separator", ",")
			args := []batch.Type{batch.Text.Type()}
			return &Aggregate{Args: args, Type: args[0], Ordered: true, Unbounded: true,
				New: func() State { return joiner{newRowLog(args), separator} }}, err
		},
		Examples: examplesOn(batch.Text),
	}
}

type joiner struct {
	*rowLog
	separator string
}

func (s joiner) Result(out *batch.Vector, slots []int32) error {
	out.Reset(len(slots))
	var rows []int32
	for i, slot := range slots {
		start, empty := len(out.Data), true
		rows = s.rowsOf(rows[:0], slot)
		for _, row := range rows {
			if s.cols[0].IsNull(int(row)) {
				continue
			}
			if !empty {
				out.Data = append(out.Data, s.separator...)
			}
			out.Data, empty = append(out.Data, s.cols[0].Text(int(row))...), false
			if len(out.Data)-start > batch.MaxSpan {
				return fmt.Errorf("string_agg would make a text of more than %d bytes; use smaller groups or windows", batch.MaxSpan)
			}
		}
		if out.Spans[i] = batch.SpanOf(start, len(out.Data)-start); empty {
			out.SetNull(i)
		}
	}
	return nil
}
