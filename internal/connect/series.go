package connect

import (
	"context"
	"io"
	"math"
	"sync/atomic"

	"github.com/riffledb/riffle/internal/batch"
)

// Series is a source of Count whole numbers, from Start by Step, in a column
// with the source's Name.
type Series struct {
	Name               string
	Start, Step, Count int64
}

// Info implements Source.
func (s *Series) Info() Info {
	return Info{Name: s.Name, Fields: []batch.Field{{Name: s.Name, Type: batch.Int.Type()}}}
}

// Widen implements Source: the type is never in doubt.
func (*Series) Widen(error) bool { return false }

// Discover implements Source: there are no other columns.
func (*Series) Discover(string) (bool, error) { return false, nil }

// Scan implements Source.
func (s *Series) Scan(_ context.Context, columns []int) (Scan, error) {
	return &seriesScan{Series: s, columns: len(columns)}, nil
}

type seriesScan struct {
	*Series
	columns int
	claimed atomic.Int64
}

func (s *seriesScan) Reader() Reader {
	return &seriesReader{scan: s, rows: batch.New([]batch.Type{batch.Int.Type()}[:s.columns])}
}

func (s *seriesScan) Progress() (done, total int64) {
	return 8 * s.claimed.Load(), 8 * min(s.Count, math.MaxInt64/8)
}

func (*seriesScan) Close() error { return nil }

type seriesReader struct {
	scan  *seriesScan
	first int64
	rows  *batch.Batch
}

func (r *seriesReader) Claim() error {
	r.first = r.scan.claimed.Load()
	n := min(r.scan.Count-r.first, 8*batch.Size)
	if n == 0 {
		return io.EOF
	}
	r.rows.Len = int(n)
	r.scan.claimed.Add(n)
	return nil
}

func (r *seriesReader) Decode() *batch.Batch {
	for _, v := range r.rows.Cols {
		v.Reset(r.rows.Len)
		for i := range v.Ints {
			v.Ints[i] = r.scan.Start + (r.first+int64(i))*r.scan.Step
		}
	}
	return r.rows
}

func (*seriesReader) Settle() (Settled, error) { return Settled{}, nil }
