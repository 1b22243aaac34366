package engine

import (
	"io"
	"maps"

	"github.com/riffledb/riffle/internal/connect"
	"github.com/riffledb/riffle/internal/network"
)

// connect opens a source. Waiting for its first records ends with the script, or at an interrupt.
func (c *catalog) connect(uri string, opts connect.Options) (connect.Source, error) {
	env := c.session.connecting()
	if c.ctx != nil {
		ctx, cancel := c.session.interruptible(c.ctx)
		defer cancel()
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
