package db

import (
	"encoding/binary"
	"slices"

	"github.com/riffledb/riffle/internal/batch"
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
