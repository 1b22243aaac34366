package mine

import "github.com/riffledb/riffle/internal/batch"

const (
	// A batch of output stays within these, and so in the cache, unless a
	// single set is larger.
	batchSets  = 2048
	batchItems = 1 << 14
	// A result of up to this many sets is held back and sorted.
	sortedSets = 10000
)

// overflows reports whether so many more sets and items belong in a new batch.
func (s *Itemsets) overflows(sets, items int) bool {
	return s.Len() > 0 && (s.Len()+sets > batchSets || len(s.Items)+items > batchItems)
}

// output adds the first so many sets of a family, with so many items in all, to
// the worker's output.
func (w *worker) output(f *family, sets, items int) {
	out := &w.out
	w.work += sets * setWork
	if out.overflows(sets, items) {
		w.flush()
	}
	set, item := len(out.Counts), len(out.Items)
	if cap(out.Items) < item+items+lineWords || cap(out.Counts) < set+sets || cap(out.Offsets) <= set+sets {
		out.Items, out.Counts, out.Offsets = batch.Reserve(out.Items, items+lineWords), batch.Reserve(out.Counts, sets), batch.Reserve(out.Offsets, sets)
	}
	out.Items = out.Items[:item+items]
	out.Offsets = out.Offsets[:set+sets+1]
	out.Counts = out.Counts[:set+sets]
	if f.options > 0 {
		expand(out, set, f)
		return
	}
	// The kernel's wide loads would wait for the members, which were only just stored.
	labels := out.Items[item:][:len(f.members)]
	for k, m := range f.members {
		labels[k] = m >> 1
	}
	out.Offsets[set+1], out.Counts[set] = uint32(item+items), int64(f.count)
}

// draft returns room for a result of n labels, to be filled in and given to put.
func (w *worker) draft(n int) []Label {
	if w.out.overflows(1, n) {
		w.flush()
	}
	w.out.Items = batch.Reserve(w.out.Items, n)
	return w.out.Items[len(w.out.Items):][:n]
}

// put adds the last draft to the worker's output.
func (w *worker) put(set []Label, count int64) {
	if w.work += setWork; w.top > 0 && w.table == nil {
		w.offer(set, count)
		return
	}
	out := &w.out
	out.Items = out.Items[:len(out.Items)+len(set)]
	out.Offsets, out.Counts = append(out.Offsets, uint32(len(out.Items))), append(out.Counts, count)
}

// putNoted is put for a draft that has noteLabels to spare for a note.
func (w *worker) putNoted(set []Label, count, note int64) {
	set[len(set)-2], set[len(set)-1] = mark, note
	w.put(set, count)
}

// flush empties the worker's output: into the job's table if it has one, into the
// held sets while the result may yet be small, and otherwise to the consumer.
func (w *worker) flush() {
	defer w.out.reset()
	if w.stopped || w.out.Len() == 0 {
		return
	}
	if w.table != nil {
		w.stop(w.tabulate(&w.out))
		return
	}
	held, release := false, false
	if !w.streaming.Load() {
		held, release = w.hold(&w.out)
	}
	switch {
	case held:
	case w.trial:
		w.stop(errTooLong)
	default:
		w.stop(w.emit())
		if release && !w.stopped {
			w.stop(w.emitSorted(&w.held))
		}
	}
}

// tabulate adds sets to the job's table.
func (j *job) tabulate(sets *Itemsets) error {
	run := runOf(sets)
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.table.bytesWith(sets.Len(), len(sets.Items)) > j.room {
		return ErrTooMany
	}
	if j.table.addRun(run, sets.Len()); j.budget > 0 && j.table.sets > j.budget {
		return errOverBudget
	}
	return nil
}

// hold keeps the sets if the result is still small. The one call that finds
// that it is not is told to release those held before.
func (j *job) hold(sets *Itemsets) (held, release bool) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.streaming.Load() || j.held.Len()+sets.Len() > sortedSets {
		return false, !j.streaming.Swap(true)
	}
	j.held.addAll(sets)
	return true, false
}

// emit hands the worker's output to the consumer, unless the search has failed.
func (w *worker) emit() error {
	defer w.out.reset()
	if w.failed.Load() {
		w.stopped = true
		return nil
	}
	if err := w.ctx.Err(); err != nil || w.out.Len() == 0 {
		return err
	}
	return w.job.out.Emit(w.id, &w.out)
}

// emitSorted empties some sets to the consumer in order, all or the top ones.
func (w *worker) emitSorted(sets *Itemsets) error {
	defer sets.reset()
	order := w.order.sort(sets, w.root.names)
	if w.top > 0 {
		order = order[:min(w.top, len(order))]
	}
	for _, i := range order {
		set := sets.Set(int(i))
		if w.out.overflows(1, len(set)) {
			if err := w.emit(); err != nil {
				return err
			}
		}
		w.out.add(set, sets.Counts[i])
	}
	return w.emit()
}
