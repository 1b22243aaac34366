package db

import (
	"cmp"
	"context"
)

// Settle waits until the views have had all the rows that are durable now. It returns
// the first failure among them.
func (d *DB) Settle(ctx context.Context) (err error) {
	for _, v := range bodies[*view](d.all()) {
		failure := v.caughtUp(ctx)
		if err = cmp.Or(err, failure); failure == nil {
			v.mu.Unlock()
		}
	}
	return err
}
