package db

import (
	"context"
	"errors"
	"io"
	"slices"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/connect"
	"github.com/riffledb/riffle/internal/store"
)

// lazy is a source whose rows are not sought until they are read.
type lazy struct {
	info connect.Info
	open func(ctx context.Context, columns []int) (connect.Scan, error)
}

func (s *lazy) Info() connect.Info          { return s.info }
func (*lazy) Widen(error) bool              { return false }
func (*lazy) Discover(string) (bool, error) { return false, nil }

func (s *lazy) Scan(ctx context.Context, columns []int) (connect.Scan, error) {
	return s.open(ctx, columns)
}

// computed returns a source of the batches that a function gives, when they are first read.
func computed(name string, fields []batch.Field, batches func(context.Context) ([]*batch.Batch, error)) connect.Source {
	var rows *connect.Stored
	return &lazy{connect.Info{Name: name, Fields: fields}, func(ctx context.Context, columns []int) (connect.Scan, error) {
		if rows == nil {
			made, err := batches(ctx)
			if err != nil {
				return nil, err
			}
			rows = &connect.Stored{Batches: made}
		}
		return rows.Scan(ctx, columns)
	}}
}

// logScan reads the rows in a log's records up to a position.
type logScan struct {
	db     *DB
	reader *store.Reader
	upTo   int64
	fields []batch.Field
	// columns are among fields, or are the row's number and its arrival, which follow them.
	columns []int
	ended   bool
}

func (*logScan) Progress() (done, total int64) { return 0, 0 }
func (s *logScan) Close() error                { return s.reader.Close() }

func (s *logScan) Reader() connect.Reader {
	r := &logReader{scan: s, stored: batch.Sparse(s.fields, s.columns), part: &batch.Batch{}}
	all := append(slices.Clone(r.stored.Cols), batch.NewVector(batch.Int.Type()), batch.NewVector(batch.Timestamp.Type()))
	for _, i := range s.columns {
		r.part.Cols = append(r.part.Cols, all[i])
	}
	r.joined = batch.New(r.part.Types())
	return r
}

// logReader takes a record at a time, or several small ones.
type logReader struct {
	scan    *logScan
	buf     []byte
	records []store.Record
	err     error

	stored       *batch.Batch // one record's
	part, joined *batch.Batch // the columns wanted: of that record, and of all
}

func (r *logReader) Claim() error {
	r.buf, r.records = r.buf[:0], r.records[:0]
	for s, rows := r.scan, int64(0); !s.ended && rows < batch.Size/4; {
		next, err := s.reader.Next()
		if s.ended = errors.Is(err, io.EOF) || next.Seq > s.upTo; s.ended {
			break
		} else if err != nil && s.db.ctx.Err() != nil {
			return ErrClosed
		} else if err != nil {
			return err
		}
		if x := record(next.Data); x.kind() == rowsKind {
			r.buf, rows = append(r.buf, x...), rows+x.rows()
			r.records = append(r.records, store.Record{Seq: next.Seq, Data: r.buf[len(r.buf)-len(x):]})
		}
	}
	if len(r.records) == 0 {
		return io.EOF
	}
	return nil
}

func (r *logReader) Decode() *batch.Batch {
	r.joined.Reset()
	for _, x := range r.records {
		if r.err = record(x.Data).decode(r.stored); r.err != nil {
			break
		}
		if r.number(x); len(r.records) == 1 {
			return r.part
		}
		r.joined.Append(r.part)
	}
	return r.joined
}

// number gives part the length of the record just decoded, and the columns that are not stored.
func (r *logReader) number(x store.Record) {
	r.part.Len = r.stored.Len
	for at, column := range r.scan.columns {
		next, step := x.Seq, int64(0)
		if column < len(r.scan.fields) {
			continue
		} else if column == len(r.scan.fields) {
			next, step = record(x.Data).mark(), 1
		}
		v := r.part.Cols[at]
		v.Reset(r.part.Len)
		for i := range v.Ints {
			v.Ints[i], next = next, next+step
		}
	}
}

func (r *logReader) Settle() (connect.Settled, error) { return connect.Settled{}, r.err }
