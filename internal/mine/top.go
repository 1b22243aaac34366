package mine

import (
	"cmp"
	"errors"
	"slices"

	"github.com/riffledb/riffle/internal/batch"
)

var errOverBudget = errors.New("the least count is needlessly low")

// descend finds the top results by bisecting for a least count that gives enough
// of them. A pass that finds far too many is cut short, so each is cheap; only
// one that nothing higher could replace has no budget.
func (m *Miner) descend(s *Store, bag *bag, q Query, threads batch.Workers) error {
	floor, budget := q.MinCount, 8*q.Top+2*sortedSets
	m.root.open(s, bag, uint32(floor))
	counts := m.root.counts
	if len(counts) == 0 {
		return nil
	}
	tooLow, tooHigh := floor-1, int64(counts[0])+1
	if q.MinCount = (tooLow + tooHigh) / 2; q.Top <= len(counts) {
		q.MinCount = int64(counts[q.Top-1])
	}
	for ; ; q.MinCount = (tooLow + tooHigh) / 2 {
		m.job.budget = budget * oneIf(q.MinCount < tooHigh-1)
		err, found := m.pass(s, bag, q, threads), 0
		for _, w := range m.workers {
			found += w.best.sets.Len()
		}
		switch {
		case m.job.budget > 0 && (errors.Is(err, errOverBudget) || errors.Is(err, ErrTooMany)):
			tooLow = q.MinCount
		case err != nil || found >= q.Top || q.MinCount == floor:
			return err
		default:
			tooHigh = q.MinCount
		}
		if tooHigh == tooLow+1 { // the budget went on sets that gave no results
			tooLow, budget = floor-1, min(4*budget, maxRoom/4)
		}
	}
}

// thinUniques drops the labelled items that occur once, but for the first so many
// of each transaction. The first k subsets of a transaction that have n items or more
// lie within its first k+n items, and no later one with a count of 1 is in a top of k.
func (r *root) thinUniques(keep int) {
	first := slices.Index(r.counts, 1)
	if first < 0 || len(r.counts)-first <= keep {
		return
	}
	type unique struct {
		row   int
		label Label
		item  Item
	}
	r.setRanks(r.items[first:], first)
	defer r.tally.reset()
	uniques, rows := make([]unique, 0, len(r.items)-first), 0
	for _, part := range r.parts {
		for _, p := range part.postings {
			if rank := r.rankOf(p.item); rank < uint32(len(r.items)) {
				uniques = append(uniques, unique{rows + int(part.list(p)[0]), r.labels[rank], p.item})
			}
		}
		rows += part.rows
	}
	slices.SortFunc(uniques, func(a, b unique) int { return cmp.Or(a.row-b.row, cmp.Compare(a.label, b.label)) })
	r.items, r.labels = r.items[:first], r.labels[:first]
	for i, u := range uniques {
		if i < keep || uniques[i-keep].row != u.row {
			r.items, r.labels = append(r.items, u.item), append(r.labels, u.label)
		}
	}
	r.counts = r.counts[:len(r.items)]
}

// A ranking keeps the top results that it is offered, and up to as many again.
type ranking struct {
	sets, spare Itemsets
	trimmed     bool // the first top of sets are in order
	offers      int
}

func (r *ranking) reset() {
	r.sets.reset()
	r.trimmed, r.offers = false, 0
}

func (r *ranking) bytes() int {
	return 8*(cap(r.sets.Items)+cap(r.spare.Items)) + 32*cap(r.sets.Counts)
}

// offer gives the worker's ranking a result, and reports whether it may be among the top.
func (w *worker) offer(set []Label, count int64) bool {
	r := &w.best
	if r.offers++; r.offers == w.budget {
		w.stop(errOverBudget)
	}
	if w.stopped || r.trimmed && compare(set, count, r.sets.Set(w.top-1), r.sets.Counts[w.top-1]) > 0 {
		return false
	}
	if r.sets.add(set, count); r.bytes() > w.room {
		w.stop(ErrTooMany)
	} else if r.sets.Len() >= 2*w.top {
		r.spare.reset()
		for _, i := range w.order.sort(&r.sets, w.root.names)[:w.top] {
			r.spare.add(r.sets.Set(int(i)), r.sets.Counts[i])
		}
		r.sets, r.spare, r.trimmed = r.spare, r.sets, true
	}
	return true
}

// rankFamily offers, in order, the sets of a family that are w.set and some
// members from this one on, among which are so many of the base. They all tie, so
// it stops after quota of them or at the first refusal, and returns what is left
// of the quota.
func (w *worker) rankFamily(f *family, from, base, quota int) int {
	size := len(w.set)
	if base == 0 && size >= w.minSize {
		w.spend(setWork + size)
		if quota--; !w.offer(w.set, int64(f.count)) {
			return 0
		}
	}
	for k := from; k < len(f.members) && quota > 0 && size+len(f.members)-k >= w.minSize; k++ {
		m := f.members[k]
		w.set = append(w.set[:size], m>>1)
		if m&optional == 0 {
			return w.rankFamily(f, k+1, base-1, quota)
		}
		if size+1+base <= w.maxSize {
			quota = w.rankFamily(f, k+1, base, quota)
		} else if base == 0 {
			break
		}
	}
	return quota
}
