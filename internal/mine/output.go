package mine

import (
	"cmp"
	"slices"
)

const (
	// A batch of output stays within these, and so in the cache, unless a
	// single set is larger.
	batchSets  = 2048
	batchItems = 1 << 14
	// A result of up to this many sets is held back and sorted.
	sortedSets = 10000
)

// Itemsets is a batch of results. The i-th set is held by Counts[i]
// transactions, and is Items[Offsets[i]:Offsets[i+1]]: labels, in
// rising order.
type Itemsets struct {
	Items   []Label
	Offsets []uint32
	Counts  []int64
}

// Len returns the number of sets.
func (s *Itemsets) Len() int { return len(s.Counts) }

// Set returns the items of the i-th set.
func (s *Itemsets) Set(i int) []Label { return s.Items[s.Offsets[i]:s.Offsets[i+1]] }

func (s *Itemsets) reset() {
	s.Items, s.Offsets, s.Counts = s.Items[:0], append(s.Offsets[:0], 0), s.Counts[:0]
}

func (s *Itemsets) add(set []Label, count int64) {
	s.Items = append(s.Items, set...)
	s.Offsets = append(s.Offsets, uint32(len(s.Items)))
	s.Counts = append(s.Counts, count)
}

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
		out.Items, out.Counts, out.Offsets = reserve(out.Items, items+lineWords), reserve(out.Counts, sets), reserve(out.Offsets, sets)
	}
	out.Items = out.Items[:item+items]
	out.Offsets = out.Offsets[:set+sets+1]
	out.Counts = out.Counts[:set+sets]
	expand(out, set, f)
}

// flush empties the worker's output: into the held sets while the result may
// yet be small, and otherwise to the consumer.
func (w *worker) flush() {
	defer w.out.reset()
	if w.stopped || w.out.Len() == 0 {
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
			w.stop(w.emitHeld())
		}
	}
}

// hold keeps the sets if the result is still small. The one call that finds
// that it is not is told to release those held before.
func (j *job) hold(sets *Itemsets) (held, release bool) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.streaming.Load() || j.held.Len()+sets.Len() > sortedSets {
		return false, !j.streaming.Swap(true)
	}
	at := uint32(len(j.held.Items))
	j.held.Items = append(j.held.Items, sets.Items...)
	j.held.Counts = append(j.held.Counts, sets.Counts...)
	for _, end := range sets.Offsets[1:] {
		j.held.Offsets = append(j.held.Offsets, at+end)
	}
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

// emitHeld empties the held sets to the consumer, sorted if they are all.
func (w *worker) emitHeld() error {
	held := &w.held
	defer held.reset()
	w.keys = resize(w.keys, held.Len())
	for i, count := range held.Counts {
		w.keys[i] = countKey(uint32(count), uint32(i))
	}
	if !w.streaming.Load() {
		slices.SortFunc(w.keys, func(a, b uint64) int {
			if a>>32 != b>>32 {
				return cmp.Compare(a, b)
			}
			return slices.Compare(held.Set(int(uint32(a))), held.Set(int(uint32(b))))
		})
	}
	for _, key := range w.keys {
		count, i := splitCountKey(key)
		set := held.Set(int(i))
		if w.out.overflows(1, len(set)) {
			if err := w.emit(); err != nil {
				return err
			}
		}
		w.out.add(set, int64(count))
	}
	return w.emit()
}
