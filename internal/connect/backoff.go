package connect

import (
	"context"
	"math/rand/v2"
	"time"
)

// Backoff spaces out attempts at something that keeps failing. Its zero value is ready.
type Backoff struct{ failures int }

// Wait pauses for longer each time, from 50 ms up to 10 s, and for no less than least.
// The pauses vary, so that those who failed together do not come back together.
func (b *Backoff) Wait(ctx context.Context, least time.Duration) error {
	pause := min(100*time.Millisecond<<min(b.failures, 10), 10*time.Second)
	b.failures++
	return Sleep(ctx, max(pause/2+rand.N(pause/2), least))
}

// Sleep waits for a time or for the end of the context, and returns the context's error.
func Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
	return ctx.Err()
}
