package mine

import (
	"context"
	"math/bits"
	"slices"

	"github.com/riffledb/riffle/internal/batch"
)

// Report gives out what Mine would for the whole bag, given the result of Gather for
// the same query. If ratio is not nil, it is Contrast and GatherContrast instead.
func (p Party) Report(ctx context.Context, all *Answer, q Query, ratio *Ratio, threads batch.Workers, out Consumer) error {
	return p.Miner.report(ctx, p.named(all.Names), all, q, ratio, threads, out)
}

func (m *Miner) report(ctx context.Context, items []Item, all *Answer, q Query, ratio *Ratio, threads batch.Workers, out Consumer) error {
	if bits.Len64(uint64(all.Rows+all.OtherRows)) > 32 {
		return errTooLarge
	}
	q = q.withDefaults()
	defer m.release()
	if err := m.prepare(ctx, q, threads, out); err != nil || all.Found.Len() == 0 {
		return err
	}
	r, t := &m.root, &m.table
	r.items, r.counts = items, resize(r.counts, len(items))
	r.label(out)
	r.renumber()
	t.reset()
	var set []uint32
	for i, count := range all.Found.Counts {
		set = set[:0]
		for _, rank := range all.Found.Set(i) {
			set = append(set, uint32(r.labels[rank]))
		}
		if slices.Sort(set); len(set) == 1 {
			r.counts[r.ranks[set[0]]] = uint32(count)
		}
		t.add(set, uint32(count))
	}
	if !t.isClosedDownward() {
		return errDisagree
	}
	switch {
	case ratio != nil:
		m.reportContrast(all, *ratio)
		return m.finish(m.job.err)
	case q.Rules != nil:
		return m.finish(m.eachHeld(threads, func(w *worker, at int) { w.findRules(m, q.Rules, uint64(all.Rows), at) }))
	}
	if q.Kind != All {
		t.eachSubset(func(at, less int) {
			if q.Kind == Maximal || t.value(less) == t.value(at) {
				t.strike(less)
			}
		})
	}
	return m.finish(m.eachHeld(threads, func(w *worker, at int) {
		if set := t.set(at); !t.isStruck(at) && len(set) >= q.MinSize && len(set) <= q.MaxSize {
			w.put(r.name(w.draft(len(set)), set), int64(t.value(at)))
		}
	}))
}

// reportContrast gives out the sets in the table that qualify, and have no subset that does.
func (m *Miner) reportContrast(all *Answer, ratio Ratio) {
	t, w := &m.table, m.workers[0]
	flagged, total := uint64(all.Rows), uint64(all.Rows+all.OtherRows)
	others, bySize := map[int]int64{}, slices.Collect(t.all)
	for i, at := range bySize {
		others[at] = all.Counts[i]
	}
	slices.SortStableFunc(bySize, func(a, b int) int { return len(t.set(a)) - len(t.set(b)) })
	var subset []uint32
	for _, at := range bySize {
		set, in := t.set(at), uint64(t.value(at))
		for k := 0; k < len(set) && len(set) > 1; k++ {
			if subset = lacking(subset, set, k); t.isStruck(t.find(subset)) {
				t.strike(at)
			}
		}
		if held := in + uint64(others[at]); !t.isStruck(at) && held < total && ratio.atMost(in*(total-held), held*(flagged-in)) {
			t.strike(at)
			w.putNoted(m.root.name(w.draft(len(set)+noteLabels), set), int64(in), others[at])
		}
	}
}
