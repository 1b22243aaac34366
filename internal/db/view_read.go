package db

import (
	"context"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/connect"
	"github.com/riffledb/riffle/internal/plan"
)

// caughtUp waits until the view has had all the rows that are durable now.
func (v *view) caughtUp(ctx context.Context) error { return v.whenCaughtUp(ctx, func() {}) }

// whenCaughtUp is caughtUp, and then calls read under mu.
func (v *view) whenCaughtUp(ctx context.Context, read func()) error {
	var wanted int64
	for _, in := range v.inputs {
		if last := in.durable.Load(); last > in.floor(v.Born) {
			wanted = max(wanted, last)
		}
	}
	for {
		v.mu.Lock()
		err, changed := v.failure, v.changed.next()
		if err == nil && v.reached.Position >= wanted {
			defer v.mu.Unlock()
			read()
			return nil
		}
		if v.mu.Unlock(); err == nil {
			err = v.db.await(ctx, changed)
		}
		if err != nil {
			return err
		}
	}
}

func (v *view) rows() connect.Source {
	switch fields := v.Fields; {
	case v.out.cube != nil:
		return nil
	case v.Mode == plan.Appends:
		return v.retained()
	case v.Mode == plan.Changes:
		return v.latest(1, len(fields))
	case v.Revision:
		return v.latest(0, len(fields)-1)
	}
	return v.latest(0, len(v.Fields))
}

// latest returns a source of some of the columns of the result.
func (v *view) latest(from, to int) connect.Source {
	return computed(v.name(), v.Fields[from:to], func(ctx context.Context) ([]*batch.Batch, error) {
		var contents func() ([]*batch.Batch, error)
		if err := v.whenCaughtUp(ctx, func() { contents = v.result.contents() }); err != nil {
			return nil, err
		}
		batches, err := contents()
		for _, b := range batches {
			b.Cols = b.Cols[from:to]
		}
		return batches, err
	})
}

// retained returns a source of a result that only grows, which is the view's log.
func (v *view) retained() connect.Source {
	after, upTo := max(v.From, v.retainedAt(wall())), int64(-1)
	return &lazy{v.info(), func(ctx context.Context, columns []int) (connect.Scan, error) {
		if upTo < 0 {
			if err := v.whenCaughtUp(ctx, func() { upTo = v.log.Last() }); err != nil {
				return nil, err
			}
		}
		return &logScan{db: v.db, reader: v.log.Read(after), upTo: upTo, fields: v.Fields, columns: columns}, nil
	}}
}
