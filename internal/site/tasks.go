package site

import (
	"context"
	"sync"
	"time"

	"github.com/riffledb/riffle/internal/engine"
)

// A group is goroutines that can be waited for. Once the wait has begun, no more start.
type group struct {
	mu      sync.Mutex
	closed  bool
	running sync.WaitGroup
}

// Go runs task on a goroutine of its own, and reports whether it did.
func (g *group) Go(task func()) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	if !g.closed {
		g.running.Go(task)
	}
	return !g.closed
}

func (g *group) wait() {
	g.mu.Lock()
	g.closed = true
	g.mu.Unlock()
	g.running.Wait()
}

// signal wakes whoever waits on a channel with room for one, now or next.
func signal(wake chan<- struct{}) {
	select {
	case wake <- struct{}{}:
	default:
	}
}

// sleep waits for a time or until it is woken, and reports whether the context is still alive.
func sleep(ctx context.Context, d time.Duration, wake <-chan struct{}) bool {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-ctx.Done():
	case <-timer.C:
	case <-wake:
	}
	return ctx.Err() == nil
}

// each runs task for every number below n at once, and returns their errors.
func each(n int, task func(i int) error) []error {
	errs := make([]error, n)
	var all sync.WaitGroup
	for i := range n {
		all.Go(func() {
			defer engine.Rescue(&errs[i])
			errs[i] = task(i)
		})
	}
	all.Wait()
	return errs
}
