package engine

import (
	"sync"

	"github.com/riffledb/riffle/internal/batch"
)

// workers is a number of threads.
type workers int

func (w workers) Count() int { return int(w) }

// Run passes a panic on to its caller once all the workers have stopped.
func (w workers) Run(work func(worker int)) {
	faults := make([]error, w)
	guarded := func(worker int) {
		defer Rescue(&faults[worker])
		work(worker)
	}
	var wg sync.WaitGroup
	for worker := 1; worker < int(w); worker++ {
		wg.Go(func() { guarded(worker) })
	}
	guarded(0)
	wg.Wait()
	for _, fault := range faults {
		if fault != nil {
			panic(fault)
		}
	}
}

// Threads returns so many threads, as aggregates borrow them.
func Threads(n int) batch.Workers { return workers(max(n, 1)) }
