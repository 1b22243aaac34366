package mine

import (
	"cmp"
	"context"
	"iter"
	"math"
	"slices"

	"github.com/riffledb/riffle/internal/batch"
)

// Lossy counts itemsets over any number of transactions in bounded memory, after
// Manku and Motwani. Transactions are added to the slots of its Store. A slot's
// newest stay there, and Fold replaces the older ones, a batch at a time, with a
// summary. No count is ever low by more than the error times the transactions.
type Lossy struct {
	store     *Store
	miner     Miner
	epsilon   Ratio
	maxSize   int
	batch     int        // the least transactions that are folded at once
	eager     bool       // see SetError
	summaries []*summary // by slot; nil before its first fold
}

// A batch is at least so many buckets, each of 1/error transactions. With few, a
// couple of long transactions would put all their subsets in the summary. Half a
// batch is always left unfolded, so that what is left can be mined likewise.
const batchBuckets = 64

// NewLossy returns a counter of the sets of up to maxSize items, or 0 for any
// number, that takes over an empty store. The error, epsilon, is above 0 and below 1.
func NewLossy(s *Store, epsilon Ratio, maxSize int) *Lossy {
	l := &Lossy{store: s, epsilon: epsilon, maxSize: maxSize, batch: batchFor(epsilon)}
	s.pinned = func(mark func([]Item)) {
		for _, sum := range l.summaries {
			if sum != nil {
				for set := range sum.sets {
					mark(set)
				}
			}
		}
	}
	return l
}

func batchFor(epsilon Ratio) int {
	buckets := math.Ceil(batchBuckets * float64(epsilon.Den) / float64(epsilon.Num))
	return int(min(max(buckets, blockRows), math.MaxInt32/2))
}

// Grow adds empty slots until there are at least n.
func (l *Lossy) Grow(n int) {
	l.store.Grow(n)
	l.summaries = batch.Extend(l.summaries, n)
}

// Bytes returns the memory held beyond the store's, which counts the summaries.
func (l *Lossy) Bytes() int { return 8*cap(l.summaries) + l.miner.Bytes() }

// Rows returns the number of transactions that a slot stands for.
func (l *Lossy) Rows(slot int32) int64 {
	rows := l.store.Rows(slot)
	if sum := l.summaries[slot]; sum != nil {
		rows += sum.rows
	}
	return rows
}

// assign gives a slot a summary, which may be nil or another slot's.
func (l *Lossy) assign(slot int32, sum *summary) {
	if sum != nil {
		if sum.holders++; sum.holders == 1 {
			l.store.held += sum.bytes()
		}
	}
	if old := l.summaries[slot]; old != nil {
		if old.holders--; old.holders == 0 {
			l.store.held -= old.bytes()
		}
	}
	l.summaries[slot] = sum
}

// Clear empties a slot.
func (l *Lossy) Clear(slot int32) {
	l.assign(slot, nil)
	l.store.Clear(slot)
}

// Merge adds what one slot stands for to another. A failure to fold is kept for
// the slot's next Fold or Mine to report.
func (l *Lossy) Merge(to, from int32) {
	l.store.Merge(to, from)
	l.assign(to, l.combine(l.summaries[to], l.summaries[from]))
	_ = l.Fold(to)
}

// Fold summarises a slot's oldest transactions, if it has enough. Like Clear, it
// may forget items that nothing holds.
func (l *Lossy) Fold(slot int32) error {
	for b := &l.store.bags[slot]; b.rows >= int64(l.batch+l.batch/2); {
		oldest, left := bag{}, b.openRows
		for i, block := range b.blocks {
			if oldest.rows < int64(l.batch) {
				oldest.rows, oldest.blocks = oldest.rows+int64(block.rows), b.blocks[:i+1]
			} else {
				left += block.rows
			}
		}
		if oldest.rows < int64(l.batch) || left < l.batch/2 {
			break
		}
		sum := l.summaries[slot]
		if sum == nil || sum.err == nil {
			fresh := l.summarise(context.Background(), &oldest, l.slack(oldest.rows), DefaultRoom, batch.Alone{})
			l.assign(slot, l.combine(sum, fresh))
		}
		for b.rows -= oldest.rows; len(oldest.blocks) > 0; oldest.blocks = oldest.blocks[1:] {
			l.store.drop(b, 0)
		}
		l.store.tidy()
	}
	l.foldAll(slot)
	if sum := l.summaries[slot]; sum != nil {
		return sum.err
	}
	return nil
}

// summarise counts the sets that more than slack of a bag's transactions hold.
func (l *Lossy) summarise(ctx context.Context, b *bag, slack int64, room int, threads batch.Workers) *summary {
	sum := &summary{rows: b.rows, slack: slack, room: room}
	sum.err = l.miner.mine(ctx, l.store, b, Query{MinCount: slack + 1, MaxSize: l.maxSize}, threads, sum)
	if sum.err != nil {
		return &summary{err: sum.err}
	}
	sum.table.index(threads)
	return sum
}

// Mine is Miner.Mine on all that a slot stands for. The count of a set is a lower
// bound, and Itemsets.Noted gives an upper one. Every set that may reach the least
// count is given, provided that this is above the error times the transactions.
// Kinds are judged among those sets, by their lower bounds, and need the counter to
// keep sets larger than the query's. Rules are not supported.
func (l *Lossy) Mine(ctx context.Context, slot int32, q Query, threads batch.Workers, out Consumer) error {
	sum, b, m := l.summaries[slot], &l.store.bags[slot], &l.miner
	if sum == nil {
		return m.mine(ctx, l.store, b, q, threads, out)
	}
	q = q.withDefaults()
	if sum.err == nil {
		slack := l.epsilon.of(b.rows)
		if b.rows < int64(l.batch/2) { // so few are left only by foldAll, and may use what the summary has spared
			slack = max(l.epsilon.of(b.rows+sum.rows)-sum.slack, slack, min(b.rows, eagerBuckets/4))
		}
		sum = merged(sum, l.summarise(ctx, b, slack, q.Room, threads), 0)
	}
	if sum.err != nil {
		return sum.err
	}
	defer m.release()
	if err := m.prepare(ctx, q, threads, out); err != nil {
		return err
	}
	t, r, w := &sum.table, &m.root, m.workers[0]
	r.items = r.items[:0]
	for _, at := range sum.frequent(q.MinCount, q.Kind) {
		r.items = append(r.items, t.set(at)...)
	}
	slices.Sort(r.items)
	r.items = slices.Compact(r.items)
	r.label(out)
	for at := range t.all {
		set, bounds := t.set(at), sum.bounds[t.value(at)]
		if w.spend(nodeWork); w.stopped || t.isStruck(at) || bounds.Upper < q.MinCount || len(set) < q.MinSize || len(set) > q.MaxSize {
			continue
		}
		result := w.draft(len(set) + noteLabels)
		for i, item := range set {
			k, _ := slices.BinarySearch(r.items, item)
			result[i] = r.labels[k]
		}
		slices.Sort(result[:len(set)])
		w.putNoted(result, bounds.Lower, bounds.Upper)
	}
	return m.finish(m.job.err)
}

// Folded is a slot's summary, as it is saved and restored.
type Folded struct {
	Rows  int64 // the transactions that it stands for
	Slack int64 // the most of them that hold a set which it lacks
	// Failed says that there were too many sets, and that nothing else is known.
	Failed bool
	Bounds []Bounds
	// Sets yields the set of each of Bounds, valid until the next.
	Sets iter.Seq[[]Item]
}

// Folded returns a slot's summary, which stands for no rows if there is none.
func (l *Lossy) Folded(slot int32) Folded {
	sum := cmp.Or(l.summaries[slot], new(summary))
	return Folded{sum.rows, sum.slack, sum.err != nil, sum.bounds, sum.sets}
}

// Restore gives a slot a summary, whose sets it may reorder. It reports whether
// they were as many as their bounds, and none empty.
func (l *Lossy) Restore(slot int32, f Folded) bool {
	sum := &summary{rows: f.Rows, slack: f.Slack}
	for set := range f.Sets {
		if len(set) == 0 || len(sum.bounds) == len(f.Bounds) {
			return false
		}
		slices.Sort(set)
		sum.add(slices.Compact(set), f.Bounds[len(sum.bounds)])
	}
	if f.Failed {
		sum.err = ErrTooMany
	}
	if f.Failed || f.Rows > 0 {
		l.assign(slot, sum)
	}
	return len(sum.bounds) == len(f.Bounds)
}
