package mine

import (
	"math/bits"
	"sync"

	"github.com/riffledb/riffle/internal/batch"
)

// Bounds holds the true count of a set between them.
type Bounds struct{ Lower, Upper int64 }

// A summary stands for some transactions. It has the sets that more than slack of
// them may hold, and their bounds differ by slack at most. Once it has been made it
// never changes, so slots share it.
type summary struct {
	table       setTable // of items; a set's value is its index in bounds
	bounds      []Bounds
	rows, slack int64
	err         error // why the transactions could not be summarised
	holders     int

	// While it is the Consumer of a search.
	mu   sync.Mutex
	room int
}

func (s *summary) bytes() int { return 192 + s.table.bytes() + 16*cap(s.bounds) }

func (s *summary) add(set []Item, b Bounds) {
	s.table.add(set, uint32(len(s.bounds)))
	s.bounds = append(batch.Reserve(s.bounds, 1), b)
}

// sets yields the set of each of the bounds.
func (s *summary) sets(yield func([]Item) bool) {
	for at := range s.table.all {
		if !yield(s.table.set(at)) {
			return
		}
	}
}

// Label implements Consumer.
func (s *summary) Label(labels []Label, items []Item) {
	for i, item := range items {
		labels[i] = Label(item)
	}
}

// Emit implements Consumer.
func (s *summary) Emit(_ int, sets *Itemsets) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	// A merge holds both its summaries and its result.
	if s.table.bytesWith(sets.Len(), len(sets.Items))+24*len(s.bounds) > s.room/3 {
		return ErrTooMany
	}
	s.bounds = batch.Reserve(s.bounds, sets.Len())
	for i, count := range sets.Counts {
		sets.Counts[i], s.bounds = int64(len(s.bounds)), append(s.bounds, Bounds{count, count})
	}
	s.table.addRun(runOf(sets), sets.Len())
	return nil
}

// slack returns how many of so many transactions may hold a set that their summary
// lacks. It stays under what the error allows, by a share that shrinks as they
// grow. A merge thus has some to spend on dropping the sets that have gone quiet,
// however it was that its two summaries were made.
func (l *Lossy) slack(rows int64) int64 {
	allowed := l.epsilon.of(rows)
	return allowed - allowed/int64(2+bits.Len64(uint64(allowed/batchBuckets)))
}

// combine returns the summary of two, either of which may be nil.
func (l *Lossy) combine(a, b *summary) *summary {
	switch {
	case a == nil:
		return b
	case b == nil:
		return a
	}
	return merged(a, b, l.slack(a.rows+b.rows))
}

// merged returns a new summary of two, with at least this slack. A set that one
// of them lacks adds that one's slack to its upper bound.
func merged(a, b *summary, slack int64) *summary {
	if a.err != nil {
		return a
	} else if b.err != nil {
		return b
	}
	sum := &summary{rows: a.rows + b.rows, slack: max(slack, a.slack+b.slack)}
	n := max(len(a.bounds), len(b.bounds))
	sum.table.slots, sum.bounds = make([]uint64, slotsFor(n)), make([]Bounds, 0, n+n/4)
	keep := func(set []Item, x, y Bounds) {
		if x.Upper+y.Upper > sum.slack {
			sum.add(set, Bounds{x.Lower + y.Lower, x.Upper + y.Upper})
		}
	}
	inBoth := make([]bool, len(b.bounds))
	for at := range a.table.all {
		set, other := a.table.set(at), Bounds{0, b.slack}
		if match := b.table.find(set); match >= 0 {
			other, inBoth[b.table.value(match)] = b.bounds[b.table.value(match)], true
		}
		keep(set, a.bounds[a.table.value(at)], other)
	}
	for at := range b.table.all {
		if i := b.table.value(at); !inBoth[i] {
			keep(b.table.set(at), Bounds{0, a.slack}, b.bounds[i])
		}
	}
	if sum.bytes() > DefaultRoom {
		return &summary{err: ErrTooMany}
	}
	return sum
}

// frequent returns the places of the sets that may reach a count, and strikes out
// those that are not of a kind. No slot may hold the summary.
func (s *summary) frequent(minCount int64, kind Kind) (places []int) {
	t := &s.table
	var subset []Item
	for at := range t.all {
		set, bounds := t.set(at), s.bounds[t.value(at)]
		if bounds.Upper < minCount {
			continue
		}
		places = append(places, at)
		for k := 0; k < len(set) && kind != All; k++ {
			subset = lacking(subset, set, k)
			if less := t.find(subset); less >= 0 && (kind == Maximal || s.bounds[t.value(less)].Lower == bounds.Lower) {
				t.strike(less)
			}
		}
	}
	return places
}
