package engine

import (
	"bytes"
	"encoding/binary"
	"slices"
	"time"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/connect"
	"github.com/riffledb/riffle/internal/format"
	"github.com/riffledb/riffle/internal/plan"
)

// A stream's rows were never written as text, and few are ever set aside. So in place
// of its record a row carries a ticket: a byte that no text has, and then its number.
const (
	ticketMark = 0xff
	ticketSize = 8
)

func setTickets(v *batch.Vector, firstRow int64) {
	v.Data = batch.Sized(v.Data, ticketSize*len(v.Spans))
	for i := range v.Spans {
		binary.LittleEndian.PutUint64(v.Data[ticketSize*i:], uint64(firstRow+int64(i))<<8|ticketMark)
		v.Spans[i] = batch.SpanOf(ticketSize*i, ticketSize)
	}
}

// reject reports a row that is set aside, as JSON if it has a ticket.
func (f *Flow) reject(r connect.Reject) {
	if len(r.Record) == ticketSize && r.Record[0] == ticketMark {
		r.Record = f.record(int64(binary.LittleEndian.Uint64(r.Record) >> 8))
	}
	f.session.config.Reject(r)
}

// record shows a row by its number and, if it is of the step under way, the fields that came with it.
func (f *Flow) record(number int64) []byte {
	fields := []batch.Field{{Name: "row_number", Type: batch.Int.Type()}}
	row := &batch.Batch{Len: 1, Cols: []*batch.Vector{batch.VectorOf(batch.Int.Type(), number)}}
	at := slices.IndexFunc(f.fed, func(a Arrived) bool { return number >= a.FirstRow && number < a.FirstRow+int64(a.Rows.Len) })
	if at >= 0 && slices.Contains(f.feeding.fields, plan.Record) {
		rows, _ := f.feeding.open(f.fed[at], &batch.Batch{}) // it has worked once
		for i, field := range f.feeding.source.Info().Fields {
			if col := rows.Cols[i]; col != nil && col.Len() > 0 && field.Name != fields[0].Name {
				value := batch.NewVector(field.Type)
				value.Gather(col, []int32{int32(number - f.fed[at].FirstRow)})
				fields, row.Cols = append(fields, field), append(row.Cols, value)
			}
		}
	}
	e, _ := format.NewEncoder("jsonl", fields, time.UTC) // that format takes any fields
	return bytes.TrimSpace(e.Append(nil, row))
}
