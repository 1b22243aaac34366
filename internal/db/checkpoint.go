package db

import (
	"cmp"
	"slices"
	"time"

	"github.com/riffledb/riffle/internal/store"
)

// checkpoints is what a flow knows of its own.
type checkpoints struct {
	dirty   bool          // there has been a step that is worth one
	last    time.Time     // when the latest was begun
	cost    time.Duration // how long it took, to the commit
	pending chan outcome  // of the one that is being committed, or nil
}

// outcome is how a checkpoint ended, after step number at.
type outcome struct {
	saved
	at   int
	cost time.Duration
	err  error
}

// A checkpoint shortens recovery, and lets sinks have the output before it. Either way,
// checkpoints are kept to about a tenth of the time.
const (
	usualPause   = 5 * time.Second
	sinkPause    = 50 * time.Millisecond
	pausePerCost = 10
)

// checkpointIfDue takes a checkpoint if one is due.
func (f *flow) checkpointIfDue() {
	if f.pending != nil && len(f.pending) == 0 {
		return
	}
	f.awaitCheckpoint()
	if f.last.IsZero() {
		f.last = time.Now()
	}
	since := time.Since(f.last)
	f.dirty = f.dirty || f.end()-f.baseAt > mostSteps/16
	if f.dirty && since > max(sinkPause, pausePerCost*f.cost) && (since > usualPause || slices.ContainsFunc(f.views, (*view).owesSinks)) {
		f.checkpoint()
	}
}

// checkpoint writes the state, and leaves the wait for the disk to another goroutine.
func (f *flow) checkpoint() {
	if !f.dirty {
		return
	}
	f.dirty, f.last, f.pending = false, time.Now(), make(chan outcome, 1)
	w := f.db.folder.NewSnapshot(f.base.Snapshot)
	o := outcome{saved: saved{Position: f.reader.position}, at: f.end(), err: f.reader.Save(w.Section)}
	outputs := make([]int64, len(f.views))
	for i, v := range f.views {
		outputs[i], o.err = v.log.Last(), cmp.Or(o.err, saveSection(w, v.section(), v.Persist))
	}
	go func(began time.Time, done chan<- outcome) {
		if o.err == nil {
			o.Snapshot, o.err = f.commit(w, o.Position, outputs)
		}
		w.Abandon()
		o.cost = time.Since(began)
		done <- o
	}(f.last, f.pending)
}

func (f *flow) commit(w *store.SnapshotWriter, position int64, outputs []int64) (store.Snapshot, error) {
	made, err := w.Finish()
	if err != nil {
		return made, err
	}
	return made, f.db.commit(func(m *manifest) {
		for i, v := range f.views {
			m.save(v.ID, saved{Snapshot: made, Position: position, Output: outputs[i], Archives: v.archived()})
		}
	})
}

// awaitCheckpoint waits for the checkpoint that is being committed, and makes it the base of the history.
func (f *flow) awaitCheckpoint() {
	if f.pending == nil {
		return
	}
	o := <-f.pending
	if f.pending, f.cost = nil, o.cost; o.err != nil {
		f.dirty, f.cost = true, max(f.cost, time.Second/pausePerCost)
		f.db.Log.Error("a checkpoint failed, and will be tried again", "views", f.names(), "error", o.err)
		return
	}
	f.base, f.baseAt = o.saved, o.at
	for _, v := range f.views {
		v.needs.Store(o.Position)
	}
	if f.first > 0 || f.fed.Load() > mostRepeated || len(f.steps) > mostSteps {
		f.steps, f.first = slices.Clone(f.steps[o.at-f.first:]), o.at
		f.fed.Store(mostRepeated + 1)
	}
}
