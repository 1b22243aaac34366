package op

import (
	"errors"
	"sync"

	"github.com/riffledb/riffle/internal/batch"
)

// Outlet is how an operator that makes rows of its own sends them on, from within
// its Commit or End.
type Outlet struct {
	env       *Env
	next      Operator
	lanes     []Lane // by worker
	unchecked int    // the rows sent since memory was last checked
	// Worth is the number of batches from which SendEach wakes other threads.
	Worth int
}

// NewOutlet returns an outlet into next.
func NewOutlet(env *Env, next Operator) *Outlet {
	return &Outlet{env: env, next: next, lanes: []Lane{next.Lane()}, Worth: worthThreads}
}

// Send sends one batch.
func (o *Outlet) Send(b *batch.Batch) error {
	if b.Len == 0 {
		return nil
	}
	if err := o.lanes[0].Prepare(b); err != nil {
		return err
	}
	return o.commit(0, b.Len)
}

// commit is also where a long refresh notices that it must stop.
func (o *Outlet) commit(worker, rows int) error {
	if err := o.lanes[worker].Commit(); err != nil {
		return err
	}
	if o.unchecked += rows; o.unchecked < batch.Size {
		return nil
	}
	o.unchecked = 0
	if err := o.env.Context.Err(); err != nil {
		return err
	}
	return o.env.Memory.Check()
}

// widen opens a lane for each worker.
func (o *Outlet) widen() {
	for len(o.lanes) < o.env.Workers.Count() {
		o.lanes = append(o.lanes, o.next.Lane())
	}
}

// worthThreads is the number of batches from which waking other threads pays.
const worthThreads = 32

// SendEach sends n batches in order. produce returns the i'th, and may be called by
// several workers at once; a batch must stay valid until that worker's next call.
func (o *Outlet) SendEach(n int, produce func(worker, i int) (*batch.Batch, error)) error {
	if n < o.Worth || o.env.Workers.Count() == 1 {
		for i := range n {
			b, err := produce(0, i)
			if err == nil {
				err = o.Send(b)
			}
			if err != nil {
				return err
			}
		}
		return nil
	}
	o.widen()
	return inTurn(o.env.Workers, n, func(lane, i int) (rows int, err error) {
		b, err := produce(lane, i)
		if err != nil {
			return 0, err
		}
		return b.Len, o.lanes[lane].Prepare(b)
	}, o.commit)
}

// Unordered returns a function by which all the workers can send at once, in any order.
func (o *Outlet) Unordered() func(worker int, b *batch.Batch) error {
	o.widen()
	var mu sync.Mutex
	return func(worker int, b *batch.Batch) error {
		if err := o.lanes[worker].Prepare(b); err != nil {
			return err
		}
		mu.Lock()
		defer mu.Unlock()
		return o.commit(worker, b.Len)
	}
}

// End ends the step, given how sending its rows turned out.
func (o *Outlet) End(step Step, sent error) error {
	if sent != nil && !errors.Is(sent, ErrEnough) {
		return sent
	}
	return o.next.End(step)
}

// batches returns how many batches n rows make.
func batches(n int) int { return (n + batch.Size - 1) / batch.Size }

// part returns the i'th batch's worth of s.
func part[T any](s []T, i int) []T { return s[i*batch.Size : min((i+1)*batch.Size, len(s))] }

// perWorker holds something for each worker, made when it is first used.
type perWorker[T any] struct {
	items []*T
	make  func() *T
}

func newPerWorker[T any](env *Env, build func() *T) perWorker[T] {
	return perWorker[T]{make([]*T, env.Workers.Count()), build}
}

func (p perWorker[T]) get(worker int) *T {
	if p.items[worker] == nil {
		p.items[worker] = p.make()
	}
	return p.items[worker]
}
