package mine

import (
	"sync/atomic"

	"github.com/riffledb/riffle/internal/batch"
)

// oneThread is the caller's own.
type oneThread struct{}

func (oneThread) Count() int { return 1 }

func (oneThread) Run(work func(worker int)) { work(0) }

// share calls do for each number below n, on any of the threads.
func share(threads batch.Workers, n int, do func(worker, i int)) {
	var next atomic.Int64
	work := func(worker int) {
		for i := next.Add(1); i <= int64(n); i = next.Add(1) {
			do(worker, int(i-1))
		}
	}
	if n < 2 || threads.Count() < 2 {
		work(0)
	} else {
		threads.Run(work)
	}
}
