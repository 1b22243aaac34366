package engine

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/cube"
	"github.com/riffledb/riffle/internal/op"
	"github.com/riffledb/riffle/internal/plan"
	"github.com/riffledb/riffle/internal/window"
)

// CubeWriter takes the rows of plan.CubeRows, and keeps the cube's frames.
//
// Rows wait in a queue, and then go through an ordinary aggregation, keyed by the frame
// that holds their time by then. A row that is read from an archive of the past thus
// goes straight to its hour or its day, and no cell is ever made for its minute.
// What the aggregation holds joins the frames when it is large, or when they are read.
type CubeWriter struct {
	config Config
	plan   *plan.Cube
	// trusted says that a row far ahead of the wall clock moves the cube's clock too.
	trusted  bool
	expected int64 // see expect
	budget   int   // the bytes of the queue, and half those of the aggregation

	mu     sync.Mutex
	frames *cube.Frames
	tally  cube.Tally // of the rows of all the steps that have ended
	err    error

	queue         []*waitingRows
	ended, queued int // how many of the queue are of steps that have ended, and its bytes
	spare         []*waitingRows

	cuts *cube.Cuts // by the tally's clock
	*aggregator
	current atomic.Pointer[aggregator] // the same, for lanes to read without mu
	hot     int64                      // the bytes of the frames in memory
}

type waitingRows struct {
	*batch.Batch
	cube.Tally
	bytes int
}

const cubeBudget = 32 << 20

// NewCubeWriter returns a writer that adds to some frames.
func NewCubeWriter(config Config, planned *plan.Cube, frames *cube.Frames, trusted bool) *CubeWriter {
	w := &CubeWriter{plan: planned, trusted: trusted, budget: cubeBudget, expected: window.Dawn, frames: frames, tally: frames.Tally, cuts: frames.Cuts, config: config}
	if config.Memory > 0 {
		w.budget = int(min(cubeBudget, config.Memory/16))
	}
	w.renew()
	return w
}

// expect sets the clock ahead, to a time that some row is sure to have, unless that is Dawn.
// Rows up to that time then need not wait. The frames must not be read before the input ends.
func (w *CubeWriter) expect(clock int64) {
	w.expected, w.tally.Clock, w.cuts = clock, clock, w.plan.Tilt.At(clock)
}

// Lane implements op.Operator.
func (w *CubeWriter) Lane() op.Lane { return &cubeLane{w: w, cuts: w.plan.Tilt.At(w.expected)} }

type cubeLane struct {
	w     *CubeWriter
	rows  *waitingRows
	empty bool

	cuts    *cube.Cuts // at the expected clock
	direct  *gatherLane
	passing *batch.Batch // the rows, if they go by way of direct
}

func (l *cubeLane) Prepare(b *batch.Batch) error {
	if l.empty = b.Len == 0; l.empty {
		return nil
	}
	if l.passing = nil; l.w.expected != window.Dawn && slices.Max(b.Cols[0].Ints) <= l.w.expected {
		if a := l.w.current.Load(); l.direct == nil || l.direct.aggregator != a {
			l.direct = a.newLane()
		}
		l.passing = b
		return l.direct.prepare(b, l.cuts)
	}
	if l.rows == nil {
		l.rows = &waitingRows{Batch: batch.New(b.Types())}
	}
	rows := l.rows
	rows.Reset()
	rows.Append(b)
	times := b.Cols[0].Ints
	rows.bytes, rows.Tally = rows.Bytes(), cube.Tally{Rows: int64(b.Len), First: slices.Min(times), Newest: slices.Max(times)}
	if rows.Clock = rows.Newest; !l.w.trusted {
		rows.Clock = newestBy(times, now()+window.Ahead)
	}
	if at := l.w.plan.Arrival; at >= 0 {
		rows.Arrival = b.Cols[at].Ints[b.Len-1]
	}
	return nil
}

func newestBy(times []int64, limit int64) int64 {
	newest := window.Dawn
	for _, t := range times {
		if t <= limit {
			newest = max(newest, t)
		}
	}
	return newest
}

func (l *cubeLane) Commit() error {
	w := l.w
	if l.empty {
		return nil
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if l.passing != nil {
		return l.pass()
	}
	w.queue, w.queued, l.rows = append(w.queue, l.rows), w.queued+l.rows.bytes+waitingBytes, nil
	if last := len(w.spare) - 1; last >= 0 {
		l.rows, w.spare = w.spare[last], w.spare[:last]
	}
	return w.err
}

// pass adds the prepared rows to the aggregation at once. The caller holds mu.
func (l *cubeLane) pass() error {
	w, times := l.w, l.passing.Cols[0].Ints
	w.tally = w.tally.Plus(cube.Tally{Rows: int64(len(times)), First: slices.Min(times), Newest: slices.Max(times), Clock: window.Dawn})
	if err := w.aggregate(0); err != nil { // those that came before
		return err
	}
	if l.direct.aggregator != w.aggregator {
		return w.gatherRows(l.passing)
	}
	if err := l.direct.commit(); err != nil {
		return err
	}
	return w.relieve()
}

// Abandon forgets the rows of a step that has not ended.
func (w *CubeWriter) Abandon() {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, rows := range w.queue[w.ended:] {
		w.queued -= rows.bytes + waitingBytes
	}
	w.queue = slices.Delete(w.queue, w.ended, len(w.queue))
}

// waitingBytes is about what a batch takes besides its rows.
const waitingBytes = 2 << 10

// End implements op.Operator.
func (w *CubeWriter) End(op.Step) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	t, clock := &w.tally, w.tally.Clock
	for ; w.ended < len(w.queue); w.ended++ {
		*t = t.Plus(w.queue[w.ended].Tally)
	}
	if t.Clock != clock {
		w.cuts = w.plan.Tilt.At(t.Clock)
	}
	if w.err == nil {
		w.err = w.aggregate(w.budget)
	}
	return w.err
}

// aggregate takes rows from the queue until it is down to some bytes.
func (w *CubeWriter) aggregate(bytes int) error {
	for w.ended > 0 && w.queued > bytes {
		rows := w.queue[0]
		w.queue[0] = nil
		w.queue, w.ended, w.queued = w.queue[1:], w.ended-1, w.queued-rows.bytes-waitingBytes
		if err := w.gatherRows(rows.Batch); err != nil {
			return err
		}
		if len(w.spare) < 16 {
			w.spare = append(w.spare, rows)
		}
	}
	return nil
}

func (w *CubeWriter) gatherRows(rows *batch.Batch) error {
	if err := w.own.prepare(rows, w.cuts); err != nil {
		return err
	}
	if err := w.own.commit(); err != nil {
		return err
	}
	return w.relieve()
}

// relieve flushes the aggregation if it is large. One frame may be larger than the budget
// by itself, and is best summarised at one go.
func (w *CubeWriter) relieve() error {
	if len(w.cells) > 2 && w.bytes() > 2*w.budget {
		return w.flush()
	}
	return nil
}

func (w *CubeWriter) renew() {
	w.aggregator = newAggregator(w.config, w.plan)
	w.current.Store(w.aggregator)
}

// flush adds the aggregation's cells to the frames.
func (w *CubeWriter) flush() error {
	added, err := w.take()
	if err != nil {
		return err
	}
	frames, err := w.frames.Add(w.tally, added, w.merge)
	if err != nil {
		return err
	}
	w.frames = frames
	if w.hot, _ = frames.Bytes(); w.bytes() > w.budget { // it has kept the room that it grew to
		w.renew()
	}
	return nil
}

// Frames returns the cube with the rows of all the steps that have ended. Any
// goroutine may call it. After an error, it returns the cube as it last was as well.
func (w *CubeWriter) Frames() (_ *cube.Frames, err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.err == nil && (w.ended > 0 || len(w.cells) > 0) {
		w.err = w.drain()
	}
	return w.frames, w.err
}

func (w *CubeWriter) drain() (err error) {
	defer Rescue(&err)
	if err := w.aggregate(-1); err != nil {
		return err
	}
	return w.flush()
}

// Bytes returns the memory held.
func (w *CubeWriter) Bytes() int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.queued + w.bytes() + int(w.hot)
}
