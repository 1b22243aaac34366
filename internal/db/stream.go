package db

import (
	"context"
	"math"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/connect"
	"github.com/riffledb/riffle/internal/engine"
	"github.com/riffledb/riffle/internal/op"
	"github.com/riffledb/riffle/internal/store"
)

// stream is rows in a log.
type stream struct {
	input
	ingest *ingest   // nil unless it reads a source that goes on
	spare  sync.Pool // see recorder

	// These follow from the log, and are under writing.
	streamState
	byKey map[[2]uint64]receipt

	count    atomic.Int64 // next, for those who do not hold writing
	over     atomic.Bool  // ended, likewise
	rejected atomic.Int64 // since the database was opened
	// listening is when the stream's producers could first be heard without a break, or 0 while they
	// cannot. Only then does a silence mean that there are no rows.
	listening atomic.Int64
}

type streamState struct {
	next     int64     // the number of the next row
	receipts []receipt // the oldest first; only ever appended to or replaced
	position []byte    // of its source
	ended    bool      // its source has
}

func (s *streamState) Persist(c *batch.Codec) {
	c.Int64(&s.next)
	c.Bool(&s.ended)
	c.Bytes(&s.position)
	batch.Flat(c, &s.receipts)
}

func newStream(o *object) *stream {
	s := &stream{input: input{object: o}, byKey: map[[2]uint64]receipt{}}
	if o.create.From != nil {
		s.ingest = &ingest{stream: s}
	}
	return s
}

func (s *stream) load(from saved) error {
	if err := s.db.loadSection(from.Snapshot, streamSection, s.Persist); err != nil {
		return err
	}
	s.index()
	s.durable.Store(s.log.Last())
	s.count.Store(s.next)
	s.over.Store(s.ended)
	return s.replay(from.Position, math.MaxInt64, func(seq int64, r record) error {
		s.apply(seq, r)
		return nil
	})
}

// apply keeps the state in step with the log.
func (s *stream) apply(seq int64, r record) {
	switch r.kind() {
	case rowsKind:
		s.next += r.rows()
		s.count.Store(s.next)
	case keyKind:
		s.remember(parseReceipt(seq, r))
	case positionKind:
		s.position = slices.Clone(r.body())
	case endKind:
		s.ended = true
		s.over.Store(true)
	}
}

func (s *stream) start() error {
	if s.ingest == nil {
		s.listening.Store(wall())
	} else if !s.ended {
		s.ingest.start()
	}
	return nil
}

func (s *stream) close(cause error) {
	if s.ingest != nil {
		s.ingest.close(cause)
	}
}

// write adds records durably: all of them or none, and none if they end with a
// receipt that the stream has had before.
func (s *stream) write(records []record) error {
	last, err := s.stage(records)
	if err != nil {
		return err
	}
	return s.sync(last)
}

// stage is write without the wait for the disk. It returns what to sync.
func (s *stream) stage(records []record) (int64, error) {
	s.writing.Lock()
	defer s.writing.Unlock()
	if len(records) == 0 {
		return 0, nil
	}
	if repeat, err := s.repeats(records[len(records)-1]); repeat {
		return s.log.Last(), err
	}
	next := s.next
	for _, r := range records {
		if r.kind() == rowsKind {
			r.setMark(next)
			next += r.rows()
		}
	}
	first, err := s.append(records)
	if err != nil {
		return 0, err
	}
	for i, r := range records {
		s.apply(first+int64(i), r)
	}
	return s.log.Last(), nil
}

// add writes the rows that fill sends. receipt, unless nil, is asked for a record to end them with.
func (s *stream) add(ctx context.Context, fill engine.Fill, receipt func() record) error {
	if err := s.admit(ctx); err != nil {
		return err
	}
	r := &recorder{most: s.db.mostAtOnce(), claim: engine.Claim(ctx), spare: &s.spare}
	defer r.recycle()
	if err := fill(r); err != nil {
		return err
	}
	if receipt != nil {
		r.records = append(r.records, receipt())
	}
	return s.write(r.records)
}

// fill gives a stream that is being declared all the rows that it will ever have.
func (s *stream) fill(rows engine.Fill) error {
	f := &filling{recorder: recorder{most: s.db.mostAtOnce()}, stream: s}
	if err := rows(f); err != nil {
		return err
	}
	return s.write(append(f.take(), newRecord(endKind, 0, nil)))
}

// filling logs rows as they come, and leaves the wait for the disk to the end.
type filling struct {
	recorder
	stream *stream
}

func (f *filling) End(op.Step) error {
	if f.bytes < stepBytes {
		return nil
	}
	_, err := f.stream.stage(f.take())
	return err
}

func (s *stream) rows() connect.Source {
	after, upTo := s.retainedAt(wall()), s.durable.Load()
	info := s.info()
	info.Logged = true
	return &lazy{info, func(_ context.Context, columns []int) (connect.Scan, error) {
		return &logScan{db: s.db, reader: s.log.Read(after), upTo: upTo, fields: s.Fields, columns: columns}, nil
	}}
}

// save takes a checkpoint, if there is anything new to put in it.
func (s *stream) save(bool) error {
	s.writing.Lock()
	state, position, before := s.streamState, s.log.Last(), s.saved()
	s.writing.Unlock()
	if position == before.Position {
		return nil
	}
	return s.db.snapshot(before.Snapshot, streamSection, state.Persist, func(m *manifest, made store.Snapshot) {
		m.save(s.ID, saved{Snapshot: made, Position: position})
	})
}
