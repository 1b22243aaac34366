package connect

import "github.com/riffledb/riffle/internal/batch"

// Skip returns a scan without the first n rows of another, nor the records that were set aside among them.
func Skip(scan Scan, n int64) Scan { return &skippingScan{Scan: scan, left: n} }

type skippingScan struct {
	Scan
	left int64
}

func (s *skippingScan) Reader() Reader { return &skippingReader{Reader: s.Scan.Reader(), scan: s} }

type skippingReader struct {
	Reader
	scan *skippingScan
	rows *batch.Batch
}

func (r *skippingReader) Decode() *batch.Batch {
	r.rows = r.Reader.Decode()
	return r.rows
}

func (r *skippingReader) Settle() (Settled, error) {
	settled, err := r.Reader.Settle()
	if err != nil || r.scan.left == 0 {
		return settled, err
	}
	if settled.Redone != nil {
		r.rows = settled.Redone
	}
	n := min(r.scan.left, int64(r.rows.Len))
	rest := batch.New(r.rows.Types())
	rest.Slice(r.rows, int(n), r.rows.Len)
	r.scan.left -= n
	return Settled{Redone: rest}, nil
}
