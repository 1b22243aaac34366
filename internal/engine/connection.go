package engine

import (
	"cmp"
	"context"
	"io"
	"maps"

	"github.com/riffledb/riffle/internal/connect"
	"github.com/riffledb/riffle/internal/network"
	"github.com/riffledb/riffle/internal/op"
	"github.com/riffledb/riffle/internal/sql"
)

// connect opens a source. Waiting for its first records ends with the script, or at an interrupt.
func (c *catalog) connect(uri string, opts connect.Options) (connect.Source, error) {
	env := c.session.connecting()
	if c.ctx != nil {
		ctx, cancel := context.WithCancel(c.ctx)
		defer cancel()
		defer context.AfterFunc(c.session.interrupted, cancel)()
		env.Context = ctx
	}
	if c.pinned != nil {
		opts = maps.Clone(opts)
		maps.Copy(opts, c.pinned)
		maps.DeleteFunc(opts, func(_ string, value any) bool { return value == nil })
	}
	source, err := network.Open(uri, opts, env)
	if err != nil && c.session.interrupted.Err() != nil {
		return nil, ErrInterrupted
	}
	return source, err
}

// ReopenFeed is OpenFeed with what a connect.Lasting source has pinned, which may be nil.
func (s *Session) ReopenFeed(c *sql.Create, pinned connect.Options) (*Feed, error) {
	s.catalog.pinned = pinned
	defer func() { s.catalog.pinned = nil }()
	return s.OpenFeed(c)
}

// widenFully reads all of a file that is to be replayed, since its columns cannot widen once that has begun.
func (s *Session) widenFully(source connect.Source) {
	for !source.Info().Live {
		if err := s.Drain(cmp.Or(s.catalog.ctx, context.Background()), &Feed{Source: source}, func(connect.Reject) {}, op.Discard{}); !source.Widen(err) {
			return // any error will be met again
		}
	}
}

// hangUp ends any connection that a source has held since it was opened.
func hangUp(source connect.Source) {
	if closer, ok := source.(io.Closer); ok {
		_ = closer.Close() // it was only read
	}
}

// listen reports whether a live feed may be told the time, and tells the user when it
// loses its connection or has it back. The caller holds the pump's lock.
func (p *pump) listen(f *feed) bool {
	status := connect.StatusOf(f.scan)
	if status.Behind {
		f.heard = now()
	}
	if troubled := status.Trouble != nil; troubled != f.troubled && !p.committing {
		if f.troubled = troubled; troubled {
			p.session.config.Notice(status.Trouble.Error() + "; trying again")
		} else {
			p.session.config.Notice("connected to " + f.source.Info().Name + " again")
		}
	}
	return !status.Behind
}
