package engine

import (
	"fmt"
	"runtime/debug"
	"sync"
)

// workers is a number of threads.
type workers int

func (w workers) Count() int { return int(w) }

// Run passes a panic on to its caller once all the workers have stopped.
func (w workers) Run(work func(worker int)) {
	faults := make([]error, w)
	guarded := func(worker int) {
		defer rescue(&faults[worker])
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

// Fault is a mistake in riffle itself, caught before it could end the process.
type Fault struct {
	Cause any
	Stack []byte
}

// Error implements error.
func (f *Fault) Error() string { return fmt.Sprintf("internal error: %v", f.Cause) }

// rescue, when deferred, turns a panic into an error.
func rescue(err *error) {
	switch cause := recover().(type) {
	case nil:
	case *Fault:
		*err = cause
	default:
		*err = &Fault{Cause: cause, Stack: debug.Stack()}
	}
}
