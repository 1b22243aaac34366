package db

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/riffledb/riffle/internal/connect"
)

// errand is work that goes on in the background, through failures, until it is halted.
type errand struct {
	stop    context.CancelFunc
	running sync.WaitGroup
	failure atomic.Pointer[string]
}

// launch calls work again after each error, until it returns nil.
func (e *errand) launch(o *object, work func(context.Context) error) {
	var ctx context.Context
	ctx, e.stop = context.WithCancel(o.db.ctx)
	e.running.Go(func() {
		for backoff := (connect.Backoff{}); ; {
			err := work(ctx)
			if err == nil || ctx.Err() != nil {
				return
			}
			if e.report(o, err); backoff.Wait(ctx, 0) != nil {
				return
			}
		}
	})
}

func (e *errand) halt() {
	if e.stop != nil {
		e.stop()
		e.running.Wait()
	}
}

// report notes how the work stands, and logs when it begins to fail and when it ceases to.
func (e *errand) report(o *object, err error) {
	if err == nil {
		if e.failure.Swap(nil) != nil {
			o.db.Log.Info("working again", string(o.create.Kind), o.name())
		}
	} else if e.failure.Swap(new(err.Error())) == nil {
		o.db.Log.Error("failing, and will be tried again", string(o.create.Kind), o.name(), "error", err)
	}
}

func (e *errand) trouble() string {
	if failure := e.failure.Load(); failure != nil {
		return *failure
	}
	return ""
}
