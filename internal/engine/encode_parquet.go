package engine

import (
	"errors"
	"io"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/op"
	"github.com/riffledb/riffle/internal/parquet"
)

// encodeParquet returns an Output that writes one result to w, which is a whole file after its last step.
func encodeParquet(w io.Writer) Output {
	used := false
	return func(r Result) (Sink, error) {
		switch {
		case len(r.Fields) == 0:
			return nothing{}, nil
		case used:
			return nil, errors.New("a Parquet file holds one result; write each of the others with COPY (query) TO 'path'")
		}
		used = true
		return parquetSink{parquet.NewWriter(w, r.Fields)}, nil
	}
}

type parquetSink struct{ *parquet.Writer }

func (s parquetSink) Lane() op.Lane { return &parquetLane{writer: s.Writer} }
func (parquetSink) Flush() error    { return nil }

func (s parquetSink) End(step op.Step) error {
	if !step.Last {
		return nil
	}
	return s.Close()
}

type parquetLane struct {
	writer *parquet.Writer
	rows   *batch.Batch
}

func (l *parquetLane) Prepare(b *batch.Batch) error {
	l.rows = b
	return nil
}

func (l *parquetLane) Commit() error { return l.writer.Write(l.rows) }
