package mine

import (
	"context"
	"encoding/binary"
	"errors"
	"math/bits"
	"slices"
	"sync"
)

// A Question is what the holder of one part of a bag, a party, is asked in one
// round of Gather. Parties share no dictionary, so items go by name.
type Question struct {
	// Names gives the item behind each label of Count.
	Names []string
	// Count lists the sets whose counts are wanted. It has no Counts.
	Count Itemsets
	// Find, unless nil, asks for the sets that it describes. Its least count is
	// raised to Share of the party's transactions, and with Among only the items in
	// Names are used. More than Limit sets are an overflow.
	Find  *Query
	Share Ratio
	Among bool
	Limit int
	// Others puts the question to the second bag of a contrast.
	Others bool
}

// An Answer is a party's reply to a Question, and also the result of Gather.
type Answer struct {
	Rows   int64   // the transactions
	Counts []int64 // of each set of Question.Count
	// Found holds sets with their exact counts, labelled by their places in Names.
	Names    []string
	Found    Itemsets
	Overflow bool
	// OtherRows and Counts describe the second bag in the result of GatherContrast.
	OtherRows int64
}

// Least returns the count that a set needs in order to be found among so many transactions.
func (q *Question) Least(rows int64) int64 {
	return max(q.Find.MinCount, q.Share.atLeast(rows), 1)
}

// atLeast returns r x n rounded up, for r up to 1.
func (r Ratio) atLeast(n int64) int64 {
	if r.Num == 0 || n <= 0 {
		return 0
	}
	below := r.of(n)
	return below + int64(oneIf(!r.atMost(uint64(below), uint64(n))))
}

// Size returns the number of sets, whether or not they have Counts.
func (s *Itemsets) Size() int { return max(len(s.Offsets)-1, 0) }

// Append adds a set, and no count.
func (s *Itemsets) Append(set ...Label) {
	if len(s.Offsets) == 0 {
		s.Offsets = append(s.Offsets, 0)
	}
	s.Items = append(s.Items, set...)
	s.Offsets = append(s.Offsets, uint32(len(s.Items)))
}

// A Party is a store as Gather sees it.
type Party struct {
	*Store
	Miner *Miner
	Words bool // its items are words, and not numbers
}

func (p Party) name(item Item) string {
	if p.Words {
		return string(p.AppendWord(nil, item))
	}
	return string(binary.BigEndian.AppendUint64(nil, p.Number(item)))
}

func (p Party) named(names []string) []Item {
	items, numbers, words := make([]Item, len(names)), make([]uint64, len(names)), make([]Extent, len(names))
	var text []byte
	for i, name := range names {
		words[i], text = Extent{len(text), len(text) + len(name)}, append(text, name...)
		for _, b := range []byte(name) {
			numbers[i] = numbers[i]<<8 | uint64(b)
		}
	}
	if p.Words {
		p.InternWords(items, text, words)
	} else {
		p.InternNumbers(items, numbers)
	}
	return items
}

// Answer answers a question about one slot.
func (p Party) Answer(ctx context.Context, slot int32, q *Question, threads Threads) (*Answer, error) {
	a, items, m := &Answer{Rows: p.Rows(slot)}, p.named(q.Names), p.Miner
	if q.Count.Size() > 0 {
		a.Counts = m.count(p.Store, &p.bags[slot], items, &q.Count)
	}
	if q.Find == nil {
		return a, ctx.Err()
	}
	if q.Among {
		m.root.among = make([]bool, p.limit())
		defer func() { m.root.among = nil }()
		for _, item := range items {
			m.root.among[item] = true
		}
	}
	find, out := *q.Find, &finder{Party: p, answer: a, limit: q.Limit}
	find.MinCount = q.Least(a.Rows)
	err := m.Mine(ctx, p.Store, slot, find, threads, out)
	if errors.Is(err, ErrTooMany) {
		return &Answer{Rows: a.Rows, Overflow: true}, nil
	}
	a.Found = a.Found.byItems()
	return a, err
}

// byItems returns the sets in order of their items, in which neighbours have the most in common.
func (s *Itemsets) byItems() (sorted Itemsets) {
	order := make([]int, s.Len())
	for i := range order {
		order[i] = i
		slices.Sort(s.Set(i))
	}
	slices.SortFunc(order, func(a, b int) int { return slices.Compare(s.Set(a), s.Set(b)) })
	for _, i := range order {
		sorted.Append(s.Set(i)...)
		sorted.Counts = append(sorted.Counts, s.Counts[i])
	}
	return sorted
}

// A finder collects the result of a search in an Answer.
type finder struct {
	Party
	answer *Answer
	limit  int
	items  []Item  // by label
	places []Label // by label: its place in the answer's names, plus 1
	mu     sync.Mutex
}

func (f *finder) Label(labels []Label, items []Item) {
	f.items, f.places = slices.Clone(items), make([]Label, len(items))
	for i := range labels {
		labels[i] = Label(i)
	}
}

func (f *finder) Emit(_ int, sets *Itemsets) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	a := f.answer
	if a.Found.Len()+sets.Len() > f.limit {
		return ErrTooMany
	}
	for i, label := range sets.Items {
		if f.places[label] == 0 {
			a.Names = append(a.Names, f.name(f.items[label]))
			f.places[label] = Label(len(a.Names))
		}
		sets.Items[i] = f.places[label] - 1
	}
	for i := range sets.Counts {
		a.Found.Append(sets.Set(i)...)
	}
	a.Found.Counts = append(a.Found.Counts, sets.Counts...)
	return nil
}

// count returns how many transactions of a bag hold each set, whose labels are places
// in items. A set that starts as the one before it does reuses that intersection.
func (m *Miner) count(s *Store, bag *bag, items []Item, sets *Itemsets) []int64 {
	r, counts := &m.root, make([]int64, sets.Size())
	r.parts, r.rows, r.width, r.used = r.parts[:0], 0, 0, 0
	r.tally.prepare(s.limit())
	r.collect(bag)
	defer clear(r.parts)
	used := 0 // an item that is in a set of two or more gets a bitmap, numbered from 1
	bitmapOf, totals := make([]int, len(items)), make([]int64, len(items))
	for i := range counts {
		for _, label := range sets.Set(i) {
			if len(sets.Set(i)) > 1 && bitmapOf[label] == 0 {
				used++
				bitmapOf[label] = used
			}
		}
	}
	for label, item := range items {
		r.tally.counts[item] = uint32(label) + 1
	}
	r.tally.seen = append(r.tally.seen, items...)
	defer r.tally.reset()
	var bitmaps, prefixes []uint64
	for _, part := range r.parts {
		width, dense := bitmapWidth(part.rows), 0
		bitmaps = resize(bitmaps, (used+1)*width)
		clear(bitmaps)
		for _, p := range part.postings {
			if label := r.rankOf(p.item); label < uint32(len(items)) {
				totals[label] += int64(p.count)
				if to := bitmaps[bitmapOf[label]*width:][:width]; part.dense(p) {
					copy(to, part.bitmaps[dense*width:])
				} else {
					setBits(to, part.list(p))
				}
			}
			dense += oneIf(part.dense(p))
		}
		prefixes = countSets(counts, sets, func(l Label) []uint64 { return bitmaps[bitmapOf[l]*width:][:width] }, width, prefixes)
	}
	for i := range counts {
		if set := sets.Set(i); len(set) == 1 {
			counts[i] = totals[set[0]]
		}
	}
	return counts
}

// countSets adds to counts for the sets of two items or more. It works in prefixes, and returns it.
func countSets(counts []int64, sets *Itemsets, bitmap func(Label) []uint64, width int, prefixes []uint64) []uint64 {
	var before []Label
	var found [1]uint32
	for i := range counts {
		set, same := sets.Set(i), 0
		if len(set) < 2 {
			continue
		}
		for same < min(len(set)-1, len(before)) && set[same] == before[same] {
			same++
		}
		prefixes = lengthen(prefixes, len(set)*width)
		for k := max(same, 1); k < len(set); k++ {
			prefix := prefixes[(k-1)*width:][:width]
			if k == 1 {
				prefix = bitmap(set[0])
			}
			intersect(prefixes[k*width:][:width], bitmap(set[k]), prefix, found[:], 0, 0)
		}
		counts[i], before = counts[i]+int64(found[0]), set
	}
	return prefixes
}

// Report gives out what Mine would for the whole bag, given the result of Gather for
// the same query. If ratio is not nil, it is Contrast and GatherContrast instead.
func (p Party) Report(ctx context.Context, all *Answer, q Query, ratio *Ratio, threads Threads, out Consumer) error {
	return p.Miner.report(ctx, p.named(all.Names), all, q, ratio, threads, out)
}

func (m *Miner) report(ctx context.Context, items []Item, all *Answer, q Query, ratio *Ratio, threads Threads, out Consumer) error {
	if bits.Len64(uint64(all.Rows+all.OtherRows)) > 32 {
		return errTooLarge
	}
	q = q.withDefaults()
	defer m.release()
	if err := m.prepare(ctx, q, threads, out); err != nil || all.Found.Len() == 0 {
		return err
	}
	r, t := &m.root, &m.table
	r.items, r.counts, m.ranks = items, resize(r.counts, len(items)), resize(m.ranks, len(items))
	r.label(out)
	r.renumber()
	for rank, label := range r.labels {
		m.ranks[label] = uint32(rank)
	}
	t.reset()
	var set []uint32
	for i, count := range all.Found.Counts {
		set = set[:0]
		for _, rank := range all.Found.Set(i) {
			set = append(set, uint32(r.labels[rank]))
		}
		if slices.Sort(set); len(set) == 1 {
			r.counts[m.ranks[set[0]]] = uint32(count)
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

// eachSubset visits each set, in the order in which they were added, with the place
// of each subset that lacks one member, or -1.
func (t *setTable) eachSubset(visit func(at, less int)) {
	var subset []uint32
	for at := range t.all {
		for set, k := t.set(at), 0; k < len(set) && len(set) > 1; k++ {
			subset = lacking(subset, set, k)
			visit(at, t.find(subset))
		}
	}
}

func (t *setTable) isClosedDownward() bool {
	closed := true
	t.eachSubset(func(_, less int) { closed = closed && less >= 0 })
	return closed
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
