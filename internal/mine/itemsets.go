package mine

import (
	"slices"

	"github.com/riffledb/riffle/internal/batch"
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

// Size returns the number of sets, whether or not they have Counts.
func (s *Itemsets) Size() int { return max(len(s.Offsets)-1, 0) }

// Set returns the items of the i-th set.
func (s *Itemsets) Set(i int) []Label { return s.Items[s.Offsets[i]:s.Offsets[i+1]] }

// mark ends the items of a result that has more to say. It sorts before any label.
const mark Label = -1

// noteLabels is the room that a note takes after a set: a mark, and the number.
const noteLabels = 2

// Noted returns the items of the i-th set and the number that was noted after
// them, or its count if none was.
func (s *Itemsets) Noted(i int) (set []Label, note int64) {
	set = s.Set(i)
	if n := len(set) - noteLabels; n > 0 && set[n] == mark {
		return set[:n], set[n+1]
	}
	return set, s.Counts[i]
}

func (s *Itemsets) reset() {
	s.Items, s.Offsets, s.Counts = s.Items[:0], append(s.Offsets[:0], 0), s.Counts[:0]
}

// Append adds a set, and no count.
func (s *Itemsets) Append(set ...Label) {
	if len(s.Offsets) == 0 {
		s.Offsets = append(s.Offsets, 0)
	}
	s.Items = append(s.Items, set...)
	s.Offsets = append(s.Offsets, uint32(len(s.Items)))
}

func (s *Itemsets) add(set []Label, count int64) {
	s.Items = append(batch.Reserve(s.Items, len(set)), set...)
	s.Offsets = append(s.Offsets, uint32(len(s.Items)))
	s.Counts = append(s.Counts, count)
}

func (s *Itemsets) addAll(sets *Itemsets) {
	at := uint32(len(s.Items))
	s.Items, s.Counts = append(s.Items, sets.Items...), append(s.Counts, sets.Counts...)
	for _, end := range sets.Offsets[1:] {
		s.Offsets = append(s.Offsets, at+end)
	}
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
