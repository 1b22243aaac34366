package db

import (
	"encoding/binary"
	"fmt"
	"slices"
	"sync"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/engine"
	"github.com/riffledb/riffle/internal/op"
	"github.com/riffledb/riffle/internal/store"
)

// record is an entry of any log: a kind, a mark, a number of rows, and a body.
type record []byte

const headSize = 1 + 8 + 4

type kind byte

// The numbers are part of the stored format.
const (
	rowsKind     kind = iota // a batch; in a stream the mark is the number of its first row
	refreshKind              // the end of a refresh, whose clock is the mark and whose revision is any body, or of a table's change
	deletionKind             // a batch of the positions of a table's rows
	keyKind                  // the receipt of a push that had an idempotency key
	positionKind             // how far a stream's source has been read
	endKind                  // the end of a stream's source, or of a view's result

	// replayed flags what a view gave while it caught up with the one that it replaced.
	replayed = 0x80
)

func newRecord(k kind, mark int64, body []byte) record {
	r := make(record, headSize, headSize+len(body))
	r[0] = byte(k)
	r.setMark(mark)
	return append(r, body...)
}

// batchRecord encodes a batch. scratch is reused, and the record is not part of it.
func batchRecord(k kind, b *batch.Batch, scratch *batch.Encoder) record {
	return slices.Clone(encodeRecord(k, b, scratch))
}

// encodeRecord returns a record that is the encoder's bytes.
func encodeRecord(k kind, b *batch.Batch, scratch *batch.Encoder) record {
	scratch.Buf = append(scratch.Buf[:0], make([]byte, headSize)...)
	scratch.Buf[0] = byte(k)
	binary.LittleEndian.PutUint32(scratch.Buf[9:], uint32(b.Len))
	scratch.Batch(b)
	return scratch.Buf
}

func (r record) kind() kind         { return kind(r[0] &^ replayed) }
func (r record) replayed() bool     { return r[0]&replayed != 0 }
func (r record) mark() int64        { return int64(binary.LittleEndian.Uint64(r[1:])) }
func (r record) setMark(mark int64) { binary.LittleEndian.PutUint64(r[1:], uint64(mark)) }
func (r record) rows() int64        { return int64(binary.LittleEndian.Uint32(r[9:])) }
func (r record) body() []byte       { return r[headSize:] }

// decode reads the record's batch, as Decoder.Batch does.
func (r record) decode(b *batch.Batch) error {
	d := batch.Decoder{Buf: r.body()}
	d.Batch(b)
	return d.Err
}

// batch returns all the record's rows, in storage of their own.
func (r record) batch(fields []batch.Field) (*batch.Batch, error) {
	b := batch.New(batch.Types(fields))
	return b, slices.Clone(r).decode(b)
}

// sequenced gives some records the numbers from first on.
func sequenced(records []record, first int64) []store.Record {
	out := make([]store.Record, len(records))
	for i, r := range records {
		out[i] = store.Record{Seq: first + int64(i), Data: r}
	}
	return out
}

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

// mostAtOnce returns the most bytes of records that one write, or one step of a view, may make.
func (d *DB) mostAtOnce() int64 {
	if d.Memory == 0 {
		return 4 << 30
	}
	return min(d.Memory/2, 4<<30)
}
