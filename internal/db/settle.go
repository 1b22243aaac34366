package db

import (
	"cmp"
	"context"
)

// Settle waits until the views have had all the rows that are durable now, and the sinks
// have delivered what came of them. It returns the first failure among them.
func (d *DB) Settle(ctx context.Context) (err error) {
	for _, v := range bodies[*view](d.all()) {
		failure := v.caughtUp(ctx)
		if err = cmp.Or(err, failure); failure == nil {
			v.mu.Unlock()
		}
	}
	for _, s := range bodies[*sink](d.all()) {
		err = cmp.Or(err, s.caughtUp(ctx))
	}
	return err
}
