package mine

import (
	"context"
	"encoding/binary"
	"errors"
	"slices"
	"sync"

	"github.com/riffledb/riffle/internal/batch"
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
func (p Party) Answer(ctx context.Context, slot int32, q *Question, threads batch.Workers) (*Answer, error) {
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
	r.start(s, bag)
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
	r.setRanks(items, 0)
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
		prefixes = batch.Extend(prefixes, len(set)*width)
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
