package op

import (
	"errors"
	"sync"

	"github.com/riffledb/riffle/internal/batch"
)

// inTurn prepares n things in parallel, each in one of as many lanes as there are workers, and
// commits them in order. A worker commits for as long as the next is ready, so when committing
// is the greater part, the state that it changes stays in one core's cache.
func inTurn(workers batch.Workers, n int, prepare func(lane, i int) (rows int, err error), commit func(lane, rows int) error) (err error) {
	type prepared struct {
		ready bool
		rows  int
		err   error
	}
	var mu sync.Mutex
	moved, lanes := sync.NewCond(&mu), make([]prepared, workers.Count())
	unlocked := func(work func()) {
		moved.Signal() // there may be more than this worker took
		mu.Unlock()
		defer mu.Lock()
		work()
	}
	taken, committed := 0, 0
	workers.Run(func(int) {
		mu.Lock()
		defer func() {
			if err == nil && committed < n {
				err = errors.New("a worker stopped") // by a panic
			}
			moved.Broadcast()
			mu.Unlock()
		}()
		for err == nil && committed < n {
			switch at := committed % len(lanes); {
			case lanes[at].ready:
				p := lanes[at]
				if lanes[at].ready = false; p.err == nil {
					unlocked(func() { p.err = commit(at, p.rows) })
				}
				if committed++; err == nil {
					err = p.err
				}
			case taken < min(n, committed+len(lanes)):
				i, p := taken, prepared{ready: true}
				taken++
				unlocked(func() { p.rows, p.err = prepare(i%len(lanes), i) })
				lanes[i%len(lanes)] = p
			default:
				moved.Wait()
			}
		}
	})
	return err
}
