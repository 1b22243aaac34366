package connect

import (
	"context"
	"time"

	"github.com/riffledb/riffle/internal/batch"
)

// Pace replays a scan at a number of rows a second, starting now. Closing the
// result closes the scan.
func Pace(ctx context.Context, scan Scan, rate float64) Scan {
	return &pacedScan{Scan: scan, ctx: ctx, rate: rate, reader: scan.Reader(), chunk: &batch.Batch{},
		records: batch.NewVector(batch.Text.Type()), start: time.Now()}
}

type pacedScan struct {
	Scan
	ctx     context.Context
	rate    float64
	start   time.Time
	reader  Reader
	chunk   *batch.Batch
	records *batch.Vector // of the chunk
	taken   int           // of the chunk's rows
	given   int64         // rows, in all
}

// Due returns when a row is due.
func (s *pacedScan) Due(row int64) time.Time {
	return s.start.Add(time.Duration(min(float64(row)/s.rate, 1e9) * float64(time.Second)))
}

func (s *pacedScan) Reader() Reader {
	return &pacedReader{scan: s, records: batch.NewVector(batch.Text.Type())}
}

// pacedReader does all its work in Claim, since the pace leaves time for it.
type pacedReader struct {
	scan    *pacedScan
	rows    *batch.Batch
	records *batch.Vector
	rejects []Reject
}

func (r *pacedReader) Claim() error {
	s := r.scan
	if r.rejects = nil; s.taken == s.chunk.Len {
		if err := s.reader.Claim(); err != nil {
			return err
		}
		s.chunk, s.taken = s.reader.Decode(), 0
		settled, err := s.reader.Settle()
		if err != nil {
			return err
		}
		if settled.Redone != nil {
			s.chunk = settled.Redone
		}
		r.rejects = settled.Rejects
		RecordsOf(s.records, s.reader, s.chunk.Len)
	}
	// Row n is due n/rate seconds after the start. Short waits are pooled.
	if wait := float64(s.given)/s.rate - time.Since(s.start).Seconds(); wait > 0 {
		select {
		case <-s.ctx.Done():
			return s.ctx.Err()
		case <-time.After(max(time.Duration(min(wait, 1e9)*float64(time.Second)), time.Millisecond)):
		}
	}
	due := time.Since(s.start).Seconds()*s.rate + 1 - float64(s.given)
	n := int(min(max(due, 1), float64(s.chunk.Len-s.taken)))
	if r.rows == nil {
		r.rows = batch.New(s.chunk.Types())
	}
	r.rows.Reset()
	for i, c := range r.rows.Cols {
		c.AppendRange(s.chunk.Cols[i], s.taken, s.taken+n)
	}
	r.records.Reset(0)
	r.records.AppendRange(s.records, s.taken, s.taken+n)
	r.rows.Len, s.taken, s.given = n, s.taken+n, s.given+int64(n)
	return nil
}

func (r *pacedReader) Records(dst *batch.Vector) {
	dst.Gather(r.records, batch.Iota(nil, 0, r.rows.Len))
}

func (r *pacedReader) Decode() *batch.Batch     { return r.rows }
func (r *pacedReader) Settle() (Settled, error) { return Settled{Rejects: r.rejects}, nil }
