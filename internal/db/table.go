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
	"github.com/riffledb/riffle/internal/store"
)

// table is rows in memory, and a log of their changes since a checkpoint. That is
// never ahead of a view that reads the table, so the view can have the rows as they
// were at its own position.
type table struct {
	input
	inert
	staged *engine.Table // under writing: with the changes that are not durable yet
	base   atomic.Pointer[edition]
	latest atomic.Pointer[edition]
}

// edition is a table's rows after the records up to a position.
type edition struct {
	*connect.Stored
	position int64
	bytes    func() int64
}

func newEdition(rows *connect.Stored, position int64) *edition {
	return &edition{rows, position, sync.OnceValue(func() int64 { return bytesOf(rows.Batches) })}
}

func bytesOf(batches []*batch.Batch) (bytes int64) {
	for _, b := range batches {
		bytes += int64(b.Bytes())
	}
	return bytes
}

func newTable(o *object) (*table, error) {
	t := &table{input: input{object: o}}
	return t, t.startWith(nil, 0)
}

func (t *table) startWith(batches []*batch.Batch, position int64) (err error) {
	first := newEdition(&connect.Stored{Name: t.name(), Fields: t.Fields, Batches: batches}, position)
	t.base.Store(first)
	t.latest.Store(first)
	t.staged, err = engine.NewTable(t.create, first.Stored)
	return err
}

func (t *table) persist(batches *[]*batch.Batch) func(*batch.Codec) {
	return func(c *batch.Codec) {
		batch.Each(c, batches, func(b **batch.Batch) {
			if c.Break(); c.Loading() {
				*b = batch.New(batch.Types(t.Fields))
			}
			(*b).Persist(c)
		})
	}
}

func (t *table) load(from saved) (err error) {
	var batches []*batch.Batch
	if err := t.db.loadSection(from.Snapshot, tableSection, t.persist(&batches)); err != nil {
		return err
	}
	if err := t.startWith(batches, from.Position); err != nil {
		return err
	}
	t.latest.Store(newEdition(t.staged.Rows, math.MaxInt64))
	if t.staged, err = t.at(t.log.Last()); err == nil {
		t.latest.Store(newEdition(t.staged.Rows, t.log.Last()))
		t.durable.Store(t.log.Last())
	}
	return err
}

// at returns a copy of the table as it was at a position.
func (t *table) at(position int64) (*engine.Table, error) {
	if latest := t.latest.Load(); latest.position <= position && t.log.Last() == latest.position {
		return engine.NewTable(t.create, latest.Stored)
	}
	base := t.base.Load()
	if base.position > position {
		return nil, store.ErrTrimmed
	}
	rows, err := engine.NewTable(t.create, base.Stored)
	if err != nil {
		return nil, err
	}
	var c engine.Change
	return rows, t.replay(base.position, position, func(_ int64, r record) error {
		if r.kind() != refreshKind {
			return t.addTo(&c, r)
		}
		rows.Apply(c)
		c = engine.Change{}
		return nil
	})
}

// addTo adds to a change the part of it that a record holds.
func (t *table) addTo(c *engine.Change, r record) error {
	if r.kind() == deletionKind {
		b := batch.New([]batch.Type{batch.Int.Type()})
		err := r.decode(b)
		c.Deleted = append(c.Deleted, b.Cols[0].Ints...)
		return err
	}
	b, err := r.batch(t.Fields)
	if len(b.Diff) == 0 {
		c.Inserted = append(c.Inserted, b)
	}
	return err
}

// changeRecords returns a change as the log has it: the positions of the rows that it
// deletes, for the table itself; those rows, signed, for views; and the new rows.
func changeRecords(rows *engine.Table, c engine.Change) (records []record) {
	var scratch batch.Encoder
	for part := range slices.Chunk(c.Deleted, 1<<20) {
		b := &batch.Batch{Len: len(part), Cols: []*batch.Vector{{Type: batch.Int.Type(), Ints: part}}}
		records = append(records, batchRecord(deletionKind, b, &scratch))
	}
	for _, b := range append(rows.Retractions(c.Deleted), c.Inserted...) {
		if b.Len > 0 {
			records = append(records, batchRecord(rowsKind, b, &scratch))
		}
	}
	return records
}

func (t *table) edit(ctx context.Context, edit func(*engine.Table) (engine.Change, error)) error {
	if err := t.admit(ctx); err != nil {
		return err
	}
	made, err := t.stage(edit)
	if err == nil {
		err = t.sync(made.position)
	}
	for seen := t.latest.Load(); err == nil && seen.position < made.position && !t.latest.CompareAndSwap(seen, made); {
		seen = t.latest.Load()
	}
	return err
}

// stage is edit without the wait for the disk.
func (t *table) stage(edit func(*engine.Table) (engine.Change, error)) (*edition, error) {
	t.writing.Lock()
	defer t.writing.Unlock()
	c, err := edit(t.staged)
	if err == nil {
		err = t.db.room(c)
	}
	if err != nil {
		return nil, err
	}
	if records := changeRecords(t.staged, c); len(records) > 0 {
		if _, err := t.append(append(records, newRecord(refreshKind, 0, nil))); err != nil {
			return nil, err
		}
		t.staged.Apply(c)
	}
	return newEdition(t.staged.Rows, t.log.Last()), nil
}

func (t *table) rows() connect.Source { return t.latest.Load().Stored }

// save moves the checkpoint on as far as the views allow, once the log is worth the work.
func (t *table) save(closing bool) error {
	const leastLog = 1 << 20
	before := t.saved()
	t.db.declaring.Lock()
	position := min(t.db.needed(&t.input), t.latest.Load().position)
	t.db.declaring.Unlock()
	if position <= before.Position || !closing && t.log.Bytes() < max(leastLog, t.db.folder.Bytes(before.Snapshot)/4) {
		return nil
	}
	rows, err := t.at(position)
	if err != nil {
		return err
	}
	err = t.db.snapshot(before.Snapshot, tableSection, t.persist(&rows.Rows.Batches), func(m *manifest, made store.Snapshot) {
		m.save(t.ID, saved{Snapshot: made, Position: position})
	})
	if err == nil {
		t.base.Store(newEdition(rows.Rows, position))
	}
	return err
}
