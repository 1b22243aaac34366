package db

import (
	"fmt"
	"sync"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/engine"
	"github.com/riffledb/riffle/internal/op"
)

// recorder is an operator that makes records of the rows, in parallel, and gathers them.
type recorder struct {
	op.Discard
	records     []record
	bytes, most int64
	claim       func(int64) error // may be nil; see engine.Claim
	spare       *sync.Pool        // unless nil, of *record: those that have been logged, to write over
}

func (r *recorder) Lane() op.Lane { return &recordLane{recorder: r} }

func (r *recorder) add(x record) error {
	if r.records, r.bytes = append(r.records, x), r.bytes+int64(len(x)); r.bytes > r.most {
		return &engine.DataError{Cause: engine.Oversized, Err: fmt.Errorf("more than %s of rows came at once", op.Size(r.most))}
	}
	if r.claim == nil {
		return nil
	}
	return r.claim(r.bytes)
}

// take returns the records so far, and forgets them.
func (r *recorder) take() []record {
	records := r.records
	r.records, r.bytes = nil, 0
	return records
}

// recycle makes the records spare.
func (r *recorder) recycle() {
	for _, x := range r.take() {
		r.spare.Put(&x)
	}
}

type recordLane struct {
	*recorder
	scratch batch.Encoder
	made    record
}

func (l *recordLane) Prepare(b *batch.Batch) error {
	if l.made = nil; b.Len == 0 {
		return nil
	}
	l.made = encodeRecord(rowsKind, b, &l.scratch)
	if l.spare != nil && 2*len(l.made) > cap(l.made) {
		if spare, ok := l.spare.Get().(*record); ok {
			l.scratch.Buf = *spare
			return nil
		}
	}
	l.made = append(make(record, 0, len(l.made)+len(l.made)/16), l.made...) // so that it fits the next, once it is spare
	return nil
}

func (l *recordLane) Commit() error {
	if l.made == nil {
		return nil
	}
	return l.add(l.made)
}

func persistRecords(records *[]record) func(*batch.Codec) {
	return func(c *batch.Codec) { batch.Each(c, records, func(r *record) { c.Bytes((*[]byte)(r)) }) }
}
