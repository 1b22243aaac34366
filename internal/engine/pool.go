package engine

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/riffledb/riffle/internal/op"
)

// Pool is memory that the statements of many sessions draw on, so that together
// they cannot take more than one could.
type Pool struct {
	Limit int64
	Kept  func() int64 // the part of it that is not for statements just now
	drawn atomic.Int64
}

// ErrNoRoom is in the error of a statement that would have fitted, but for what others hold.
var ErrNoRoom = errors.New("the server is short of memory")

// smallClaim is granted whatever others hold, so that a full server can still be looked into.
const smallClaim = 4 << 20

// claim is what one script has drawn from a pool.
type claim struct {
	*Pool
	mu     sync.Mutex
	bytes  int64
	closed bool
}

type claimKey struct{}

// open returns a context in which Claim draws on the pool, which may be nil, until release.
func (p *Pool) open(ctx context.Context) (_ context.Context, release func()) {
	if p == nil {
		return ctx, func() {}
	}
	c := &claim{Pool: p}
	return context.WithValue(ctx, claimKey{}, c), func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		p.drawn.Add(-c.bytes)
		c.closed = true
	}
}

// Claim returns a function by which the statement of a context says how many bytes it
// holds. That fails if they have grown, and are more than its pool has room for.
func Claim(ctx context.Context) func(bytes int64) error {
	if c, ok := ctx.Value(claimKey{}).(*claim); ok {
		return c.set
	}
	return func(int64) error { return nil }
}

func (c *claim) set(bytes int64) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed {
		return nil
	}
	growth := bytes - c.bytes
	drawn := c.drawn.Add(growth)
	if c.bytes = bytes; growth <= 0 || bytes <= smallClaim {
		return nil
	}
	kept := c.Kept()
	if drawn+kept <= c.Limit {
		return nil
	}
	c.drawn.Add(-bytes) // at once, so that the others need not fail too
	c.bytes = 0
	return fmt.Errorf("%w: of %s, views and tables hold %s, other statements %s and this one %s; try again later, or raise --memory",
		ErrNoRoom, op.Size(c.Limit), op.Size(kept), op.Size(drawn-bytes), op.Size(bytes))
}
