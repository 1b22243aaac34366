package db

import (
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"time"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/connect"
	"github.com/riffledb/riffle/internal/store"
)

// gathering is the records that a sink has read and not yet delivered.
type gathering struct {
	parts       []connect.Part
	open        []*batch.Batch // the rows of a refresh that has not ended
	bytes       int
	rows        int64 // in parts
	read, whole int64 // the last record, and the last that ended a refresh
}

func (g *gathering) add(seq int64, r record, fields []batch.Field, skip bool) error {
	switch g.read = seq; {
	case r.kind() == rowsKind && !skip:
		b, err := r.batch(fields)
		g.open, g.bytes = append(g.open, b), g.bytes+len(r)
		return err
	case r.kind() == refreshKind:
		revision, _ := binary.Uvarint(r.body())
		if !skip && (len(g.open) > 0 || revision > 0) {
			g.parts = append(g.parts, connect.Part{Seq: seq, Rows: g.open, Clock: r.mark(), Revision: int64(revision)})
			for _, b := range g.open {
				g.rows += int64(b.Len)
			}
		}
		g.open, g.whole = nil, seq
	}
	return nil
}

// run delivers until its context ends, or until something of the database's own fails.
func (s *sink) run(ctx context.Context) error {
	v, err := s.view()
	if err == nil && s.to == nil {
		err = s.open(v)
	}
	if err != nil {
		return err
	}
	var backlog []record
	g := &gathering{read: s.at.Position}
	err = s.db.loadSection(s.at.Snapshot, backlogSection, persistRecords(&backlog))
	for _, r := range backlog {
		err = cmp.Or(err, g.add(s.at.Position, r, v.Fields, false))
	}
	records := v.log.Read(s.at.Position)
	defer records.Close() //nolint:errcheck // it was only read
	for err == nil {
		committed := s.db.committed.next()
		if v, err = s.view(); err != nil {
			return err
		}
		covered := v.saved().Output
		for g.read < covered && (g.bytes < sinkBytes || len(g.parts) == 0) {
			next, err := records.Next()
			if err == nil {
				err = g.add(next.Seq, next.Data, v.Fields, record(next.Data).replayed() && v.ID != s.state.View && next.Seq > s.state.Began)
			}
			if err != nil {
				return fmt.Errorf("reading the output of %s: %w", v.name(), err)
			}
		}
		if err = s.deliver(ctx, g); err == nil && time.Since(s.savedAt) >= sinkSavePause {
			err = s.save()
		}
		if err == nil && g.read >= covered {
			select {
			case <-committed:
			case <-time.After(sinkSavePause):
			case <-ctx.Done():
			}
		}
		err = cmp.Or(err, ctx.Err())
	}
	return err
}

// deliver never gives up, whatever the destination says: the view's log keeps what waits.
func (s *sink) deliver(ctx context.Context, g *gathering) error {
	if len(g.parts) > 0 {
		err := s.to.Deliver(ctx, g.parts, func(err error) error {
			s.report(s.object, err)
			s.changed.fire()
			return nil
		})
		if err != nil {
			return err
		}
	}
	// A backlog's open rows are in no log, so it is kept until their refresh has ended.
	if g.whole > s.at.Position || len(g.open) == 0 {
		s.at.Snapshot, s.at.Position = store.Snapshot{}, max(g.whole, s.at.Position)
	}
	s.state.Rows, g.parts, g.bytes, g.rows = s.state.Rows+g.rows, nil, 0, 0
	s.sent.Store(s.state.Rows)
	s.passed.Store(g.read)
	s.report(s.object, nil)
	s.changed.fire()
	return nil
}

// caughtUp waits until the sink has delivered all that its view has given, or is in trouble.
func (s *sink) caughtUp(ctx context.Context) error {
	v, err := s.view()
	if err != nil {
		return err
	}
	for wanted := v.log.Last(); ; {
		changed := s.changed.next()
		switch trouble := cmp.Or(s.trouble(), v.status().Error); {
		case s.passed.Load() >= wanted || find(s.db.all(), s.name()) != s.object:
			return nil
		case trouble != "":
			return fmt.Errorf("the sink %s is not up to date: %s", s.name(), trouble)
		}
		if err := s.db.await(ctx, changed); err != nil {
			return err
		}
	}
}
