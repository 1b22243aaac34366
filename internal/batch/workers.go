package batch

import "sync/atomic"

// Workers lends threads.
type Workers interface {
	// Count returns the number of threads, at least 1.
	Count() int
	// Run calls work on each thread with its number, from 0, and waits for all.
	Run(work func(worker int))
}

// Alone is the Workers of the calling thread only.
type Alone struct{}

// Count implements Workers.
func (Alone) Count() int { return 1 }

// Run implements Workers.
func (Alone) Run(work func(worker int)) { work(0) }

// Share calls do for each i from 0 up to n, on whichever worker is free.
func Share(workers Workers, n int, do func(worker, i int)) {
	if n < 2 || workers.Count() < 2 {
		workers = Alone{}
	}
	var taken atomic.Int64
	workers.Run(func(worker int) {
		for i := int(taken.Add(1)); i <= n; i = int(taken.Add(1)) {
			do(worker, i-1)
		}
	})
}
