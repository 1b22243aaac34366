package connect

import (
	"bytes"
	"context"
	"errors"
	"io"
	"slices"
	"sync"
	"time"
)

func (s *fileSource) Confirm(ctx context.Context, columns []int, whole bool, threads int) error {
	schema := s.current()
	columns, whole = schema.MayWiden(columns), whole && s.hasKeys() && !schema.Declared()
	if len(columns) == 0 && !whole {
		return nil
	} else if s.fixed {
		return s.confirmAhead(ctx, columns, whole)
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

// confirmAhead is Confirm for a pipe that seems to be fed from a file, as far as it comes in
// a moment. No column becomes TEXT by it: an odd value is set aside, as on any pipe.
func (s *fileSource) confirmAhead(ctx context.Context, columns []int, whole bool) (misfit error) {
	const most, patience, triesInChunk = 16 << 20, 250 * time.Millisecond, 16
	p, schema := s.pipe, s.current()
	if p == nil || p.busy == nil || p.scanned.Load() {
		return nil
	}
	if p.ahead == nil {
		text, err := p.busy.linger(ctx, make([]byte, 0, most+chunkSize), most, patience) // the scan meets the error again
		if p.busy.rest, p.ahead = append(text, p.busy.rest...), text; !errors.Is(err, io.EOF) {
			p.ahead = text[:bytes.LastIndexByte(text, '\n')+1]
		}
	}
	trial := s.trial(schema)
	trial.pipe.more = supplyFrom(bytes.NewReader(p.ahead))
	scan := trial.newScan(ctx, columns)
	scan.whole = whole
	_ = scan.until(func(r *reader) bool { // the query's own scan reports errors
		for _, f := range r.decoded.Faults[:min(len(r.decoded.Faults), triesInChunk)] {
			if wider := schema.Loosen(r.layout, f); wider != nil {
				misfit = &misfitError{errors.New(f.Cause), s, schema, wider}
				break
			}
		}
		return misfit != nil
	})
	return misfit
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
