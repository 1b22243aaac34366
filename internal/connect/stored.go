package connect

import (
	"context"
	"io"

	"github.com/riffledb/riffle/internal/batch"
)

// Stored is a source of rows that are held in memory. Each batch is one chunk.
type Stored struct {
	Name    string
	Fields  []batch.Field
	Batches []*batch.Batch
}

// Info implements Source.
func (s *Stored) Info() Info { return Info{Name: s.Name, Fields: s.Fields} }

// Widen implements Source: the types are never in doubt.
func (*Stored) Widen(error) bool { return false }

// Discover implements Source: there are no other columns.
func (*Stored) Discover(string) (bool, error) { return false, nil }

// Scan implements Source.
func (s *Stored) Scan(_ context.Context, columns []int) (Scan, error) {
	return &storedScan{left: s.Batches, columns: columns}, nil
}

type storedScan struct {
	left    []*batch.Batch
	columns []int
}

func (s *storedScan) Reader() Reader              { return &storedReader{scan: s} }
func (*storedScan) Progress() (done, total int64) { return 0, 0 }
func (*storedScan) Close() error                  { return nil }

type storedReader struct {
	scan *storedScan
	rows batch.Batch
}

func (r *storedReader) Claim() error {
	s := r.scan
	if len(s.left) == 0 {
		return io.EOF
	}
	r.rows.Len, r.rows.Cols = s.left[0].Len, r.rows.Cols[:0]
	for _, i := range s.columns {
		r.rows.Cols = append(r.rows.Cols, s.left[0].Cols[i])
	}
	s.left = s.left[1:]
	return nil
}

func (r *storedReader) Decode() *batch.Batch   { return &r.rows }
func (*storedReader) Settle() (Settled, error) { return Settled{}, nil }
