package db

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/connect"
	"github.com/riffledb/riffle/internal/engine"
	"github.com/riffledb/riffle/internal/op"
)

// ingest copies a source that goes on into its stream's log.
type ingest struct {
	stream  *stream
	feed    *engine.Feed // open already, or nil
	stop    context.CancelFunc
	running sync.WaitGroup
	failure atomic.Pointer[error]
}

func (g *ingest) start() {
	var ctx context.Context
	ctx, g.stop = context.WithCancel(g.stream.db.ctx)
	g.running.Go(func() {
		for err := g.read(ctx); err != nil && ctx.Err() == nil; err = g.read(ctx) {
			g.failure.Store(&err)
			g.stream.db.Log.Error("a stream's source has failed, and will be tried again", "stream", g.stream.name(), "error", err)
			if pause(ctx, time.Second) != nil {
				return
			}
		}
	})
}

func (g *ingest) close() {
	if g.stop != nil {
		g.stop()
		g.running.Wait()
	}
}

func (g *ingest) trouble() string {
	if err := g.failure.Load(); err != nil {
		return (*err).Error()
	}
	return ""
}

func (g *ingest) read(ctx context.Context) error {
	s, feed := g.stream, g.feed
	session, err := s.session(engine.Config{})
	if g.feed = nil; err == nil && feed == nil {
		feed, err = session.OpenFeed(s.create)
	}
	if err != nil {
		return err
	}
	if !batch.RowOf(feed.Info().Fields...).Equal(batch.RowOf(s.Fields...)) {
		return errors.New("the source's columns are no longer the stream's")
	}
	g.failure.Store(nil)
	s.listening.Store(wall())
	defer s.listening.Store(0)
	to := &intake{recorder: recorder{most: s.db.mostAtOnce()}, ctx: ctx, stream: s}
	return session.Drain(ctx, feed, func(r connect.Reject) { to.rejects = append(to.rejects, cloneReject(r)) }, to)
}

// intake logs the rows of each step of a source.
type intake struct {
	recorder
	ctx     context.Context
	stream  *stream
	rejects []connect.Reject
}

func (t *intake) End(step op.Step) error {
	s := t.stream
	if err := errors.Join(s.admit(t.ctx), t.ctx.Err()); err != nil {
		return err
	}
	if len(t.rejects) > 0 {
		if err := s.db.setAside(s.name(), t.rejects); err != nil {
			return err
		}
		s.rejected.Add(int64(len(t.rejects)))
		t.rejects = nil
	}
	if step.Last {
		t.records = append(t.records, newRecord(endKind, 0, nil))
	}
	return s.write(t.take())
}
