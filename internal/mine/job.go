package mine

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
)

// Rough costs in cycles. A worker looks up from its work each pollWork.
const (
	nodeWork = 100
	setWork  = 30
	pollWork = 400_000
)

var (
	errTooLong  = errors.New("the search needs more than one thread")
	errPanicked = errors.New("a thread of the search panicked")
)

// A job is what the workers of one search share. They claim first items until
// none is left. A worker that then has nothing to do waits, and the next one
// to poll gives up half of the shallowest level that it has not finished.
type job struct {
	ctx              context.Context
	out              Consumer
	root             *root
	kind             Kind
	minCount         uint32
	minSize, maxSize int
	top, budget      int       // see top.go; 0 for none
	room             int       // the most bytes to hold in any one place
	table            *setTable // unless nil, takes the sets in place of out
	twins            []bool    // by rank, if the sets will be sieved
	trial            bool      // give up at the first poll

	_         [64]byte     // keeps what changes off the cache line of what does not
	claimed   atomic.Int64 // first items handed out
	wanted    atomic.Int32 // waiting workers less waiting tasks
	failed    atomic.Bool
	streaming atomic.Bool // the result is known to be large

	mu    sync.Mutex
	wake  sync.Cond
	busy  int // workers that may yet give up work
	tasks []*level
	held  Itemsets
	err   error
}

func (j *job) start(trial bool) {
	j.trial, j.busy, j.tasks, j.err, j.wake.L = trial, 0, nil, nil, &j.mu
	j.claimed.Store(0)
	j.wanted.Store(0)
	j.failed.Store(false)
	j.streaming.Store(false)
	j.held.reset()
	if j.table != nil {
		j.table.reset()
	}
}

// run works until the search ends. It never waits for a worker that has not
// started, so the workers may also run one after another.
func (w *worker) run() {
	err := errPanicked
	defer func() { w.stop(err) }()
	w.head, w.perfect = w.root.head, w.perfect[:0]
	if !w.head.transposed {
		w.head.masks = w.headMasks
		defer func() { w.headMasks = w.head.masks }()
	}
	w.mu.Lock()
	w.busy++
	w.mu.Unlock()

	for !w.stopped {
		rank := int(w.claimed.Add(1)) - 1
		if rank >= len(w.root.labels) {
			break
		}
		w.searchFrom(rank)
	}
	for task := w.await(); task != nil; task = w.await() {
		own := w.level(0)
		w.levels[0] = task
		if w.kind == All {
			w.explore(0)
		} else {
			w.exploreClosed(0)
		}
		w.levels[0] = own
	}
	w.flush()
	err = nil
}

// await returns a level to explore, or nil once there can be no more.
func (j *job) await() *level {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.busy--
	j.wanted.Add(1)
	for len(j.tasks) == 0 && j.busy > 0 && j.err == nil {
		j.wake.Wait()
	}
	if len(j.tasks) == 0 || j.err != nil {
		j.wanted.Add(-1)
		j.wake.Broadcast()
		return nil
	}
	task := j.tasks[0]
	j.tasks = j.tasks[1:]
	j.busy++
	return task
}

// stop ends the search for all workers, unless err is nil.
func (w *worker) stop(err error) {
	if err == nil {
		return
	}
	w.stopped = true
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.err == nil {
		w.err = err
	}
	w.failed.Store(true)
	w.wake.Broadcast()
}

// spend counts work that is not part of the depth-first search.
func (w *worker) spend(cycles int) {
	if w.work += cycles; w.work >= pollWork {
		w.poll(0)
	}
}

// poll notices the end of the search, and workers with nothing to do.
func (w *worker) poll(depth int) {
	w.work = 0
	switch err := w.ctx.Err(); {
	case err != nil:
		w.stop(err)
	case w.failed.Load():
		w.stopped = true
	case w.trial:
		w.stop(errTooLong)
	case w.wanted.Load() > 0:
		// The level at depth is left alone, so that its worker always advances.
		for _, l := range w.levels[:depth] {
			if l.next < l.own {
				w.give(l.split())
				break
			}
		}
	}
}

func (j *job) give(task *level) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.tasks = append(j.tasks, task)
	j.wanted.Add(-1)
	j.wake.Signal()
}

// split moves every other remaining pivot to a copy of the level. Work grows
// steeply from one pivot to the next, so two ranges would not be near halves.
func (l *level) split() *level {
	task := &level{
		family: l.family,
		items:  slices.Clone(l.items), counts: slices.Clone(l.counts), own: l.own, width: l.width,
		effort: l.effort, next: l.next, step: 2 * l.step,
	}
	task.members = slices.Clone(l.members)
	task.reserveBits(len(l.items))
	copy(task.bits, l.bits)
	l.next, l.step = l.next+l.step, task.step
	return task
}
