package connect

import (
	"context"
	"errors"
	"slices"
	"sync"
)

func (s *fileSource) Confirm(ctx context.Context, columns []int, whole bool, threads int) error {
	schema := s.current()
	columns, whole = schema.MayWiden(columns), whole && s.hasKeys() && !schema.Declared()
	if s.fixed || len(columns) == 0 && !whole {
		return nil
	}
	scan := s.newScan(ctx, columns)
	scan.whole, scan.skip, scan.trial = whole, true, true
	defer scan.Close() //nolint:errcheck // only read
	c := &confirming{}
	c.settled.L = &c.mu
	var readers sync.WaitGroup
	for range threads {
		readers.Go(func() { c.read(&reader{scan: scan}) })
	}
	readers.Wait()
	if _, ok := errors.AsType[*misfitError](c.err); ok {
		return c.err
	}
	return nil // the query's own scan reports any other error, in its place
}

// confirming takes the readers of a scan through its chunks, until the first error.
type confirming struct {
	mu      sync.Mutex
	settled sync.Cond
	queue   []*reader // those with a chunk, in the order of their claims
	err     error
}

func (c *confirming) read(r *reader) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for c.err == nil && r.Claim() == nil {
		c.queue = append(c.queue, r)
		c.mu.Unlock()
		r.Decode()
		c.mu.Lock()
		for c.queue[0] != r {
			c.settled.Wait()
		}
		if c.err == nil {
			_, c.err = r.Settle()
		}
		c.queue = slices.Delete(c.queue, 0, 1)
		c.settled.Broadcast()
	}
}
