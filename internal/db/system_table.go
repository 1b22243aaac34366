package db

import (
	"context"
	"time"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/connect"
	"github.com/riffledb/riffle/internal/plan"
	"github.com/riffledb/riffle/internal/sql"
)

// systemColumn is one column of a system table whose rows are Ts.
type systemColumn[T any] struct {
	batch.Field
	value func(T) any // as batch.Vector.Value gives it
}

// column makes a column of a system table. An empty text and the zero time are NULL.
func column[T any, V string | int64 | float64 | bool | time.Duration | time.Time](name string, get func(T) V) systemColumn[T] {
	kind, _ := sqlValue(*new(V))
	return systemColumn[T]{batch.Field{Name: name, Type: kind.Type()}, func(row T) any {
		_, value := sqlValue(get(row))
		return value
	}}
}

func sqlValue(x any) (kind batch.Kind, value any) {
	switch x := x.(type) {
	case string:
		if kind = batch.Text; x != "" {
			value = x
		}
	case int64:
		kind, value = batch.Int, x
	case float64:
		kind, value = batch.Float, x
	case bool:
		if kind, value = batch.Bool, int64(0); x {
			value = int64(1)
		}
	case time.Duration:
		kind, value = batch.Interval, batch.Period{Micros: x.Microseconds()}
	case time.Time:
		if kind = batch.Timestamp; !x.IsZero() {
			value = x.UnixMicro()
		}
	}
	return kind, value
}

func systemTable[T any](name string, list func() []T, columns ...systemColumn[T]) *plan.Object {
	fields := make([]batch.Field, len(columns))
	for i, c := range columns {
		fields[i] = c.Field
	}
	rows := computed(name, fields, func(context.Context) ([]*batch.Batch, error) {
		b := batch.New(batch.Types(fields))
		for _, row := range list() {
			for i, c := range columns {
				b.Cols[i].AppendValue(c.value(row))
			}
			b.Len++
		}
		return []*batch.Batch{b}, nil
	})
	return &plan.Object{Create: &sql.Create{Kind: sql.TableObject, Name: sql.Ident{Name: name}}, Source: rows, System: true}
}

// SinkStatus is a row of riffle_sinks.
type SinkStatus struct {
	Name, View  string
	Destination string        // with no secret in it
	Rows        int64         // delivered since it was made
	Lag         time.Duration // the age of the oldest output that waits
	Error       string        // why it cannot deliver just now
}

func (s *sink) status() SinkStatus {
	status := SinkStatus{Name: s.name(), View: s.create.From.Name.Name, Destination: connect.Mask(s.create.Into.Text), Rows: s.sent.Load(), Error: s.trouble()}
	if v, err := s.view(); err == nil {
		records := v.log.Read(s.passed.Load())
		defer records.Close() //nolint:errcheck // it was only read
		if oldest, err := records.Next(); err == nil {
			status.Lag = time.Duration(max(wall()-oldest.Seq, 0)) * time.Microsecond
		}
	}
	return status
}

func (d *DB) sinksTable() *plan.Object {
	return systemTable("riffle_sinks", func() []SinkStatus { return d.Status().Sinks },
		column("name", func(s SinkStatus) string { return s.Name }),
		column("view", func(s SinkStatus) string { return s.View }),
		column("destination", func(s SinkStatus) string { return s.Destination }),
		column("rows", func(s SinkStatus) int64 { return s.Rows }),
		column("lag", func(s SinkStatus) time.Duration { return s.Lag }),
		column("error", func(s SinkStatus) string { return s.Error }))
}
