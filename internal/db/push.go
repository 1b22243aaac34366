package db

import (
	"context"
	"errors"
	"io"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/connect"
	"github.com/riffledb/riffle/internal/engine"
	"github.com/riffledb/riffle/internal/sql"
)

// Push adds to a stream or a table all the rows in a text, or none, and returns
// their number once they are durable. options are those of read(). A push to a
// stream with the key of an earlier one adds nothing, unless the key is empty.
func (d *DB) Push(ctx context.Context, name string, body io.Reader, options connect.Options, key string) (int64, error) {
	h := host{DB: d}
	if key != "" {
		if o := find(d.all(), name); o != nil && o.create.Kind == sql.TableObject {
			return 0, &sql.Error{Msg: "an idempotency key is for a stream, and " + name + " is a table", Hint: "give the table a primary key instead"}
		}
		digest := xxh3.New()
		body = io.TeeReader(body, digest)
		h.receipt = func() record { return receiptRecord(key, digest.Sum64()) }
	}
	s := d.session(h)
	return s.Load(ctx, sql.Ident{Name: name}, nil, s.Text("the request", body, options, true))
}

// Append is Push for rows that have the columns of the stream or table, in order,
// in types that can be cast to theirs.
func (d *DB) Append(ctx context.Context, name string, rows []*batch.Batch) error {
	_, err := d.Session(engine.Config{}).Load(ctx, sql.Ident{Name: name}, nil, func(fields []batch.Field) (connect.Source, error) {
		if len(rows) > 0 {
			fields = make([]batch.Field, len(rows[0].Cols))
			for i, t := range rows[0].Types() {
				fields[i].Type = t
			}
		}
		return &connect.Stored{Fields: fields, Batches: rows}, nil
	})
	return err
}

// receipt remembers a push by the digests of its key and its body.
type receipt struct {
	key  [2]uint64
	body uint64
	at   int64
}

// A stream remembers its newest keys: those of a day, up to this many.
const mostReceipts = 1 << 20

// ErrKeyReused refuses a push that has the idempotency key of another, and other rows.
var ErrKeyReused = errors.New("this idempotency key has been used for other rows; give each push its own")

func receiptRecord(key string, body uint64) record {
	digest := xxh3.HashString128(key).Bytes()
	return newRecord(keyKind, int64(body), digest[:])
}

func parseReceipt(seq int64, r record) receipt {
	d := batch.Decoder{Buf: r.body()}
	return receipt{key: [2]uint64{d.Uint64(), d.Uint64()}, body: uint64(r.mark()), at: seq}
}

// repeats reports whether a record is a receipt that the stream has had before.
func (s *stream) repeats(r record) (bool, error) {
	if r.kind() != keyKind {
		return false, nil
	}
	given := parseReceipt(0, r)
	earlier, found := s.byKey[given.key]
	if found && earlier.body != given.body {
		return true, ErrKeyReused
	}
	return found, nil
}

// remember forgets a third of the receipts at a time, so that most checkpoints find them in place.
func (s *stream) remember(r receipt) {
	s.receipts, s.byKey[r.key] = append(s.receipts, r), r
	if third := len(s.receipts) / 3; 2*third > mostReceipts || s.receipts[third].at < r.at-batch.Day && third > 0 {
		s.receipts = slices.Clone(s.receipts[third:])
		s.index()
	}
}

func (s *stream) index() {
	s.byKey = make(map[[2]uint64]receipt, len(s.receipts))
	for _, r := range s.receipts {
		s.byKey[r.key] = r
	}
}
