package mine

import (
	"cmp"
	"math/bits"
	"slices"
)

// compare orders results by falling count, and then by their labels.
func compare(a []Label, aCount int64, b []Label, bCount int64) int {
	if aCount != bCount {
		return cmp.Compare(bCount, aCount)
	}
	return slices.Compare(a, b)
}

// A sorter puts results in the order of compare. It packs the count, the first
// few labels and the index of each into a word, so that few need comparing.
type sorter struct{ keys []uint64 }

// sort returns the indexes of sets in order, valid until the next call. names
// holds all their labels, rising.
func (s *sorter) sort(sets *Itemsets, names []Label) []uint64 {
	s.keys = resize(s.keys, sets.Len())
	if len(s.keys) == 0 {
		return nil
	}
	indexBits := bits.Len(uint(len(s.keys)))
	s.pack(sets, names, indexBits)
	slices.Sort(s.keys)
	for from, to := 0, 0; from < len(s.keys); from = to {
		for prefix := s.keys[from] >> indexBits; to < len(s.keys) && s.keys[to]>>indexBits == prefix; to++ {
			s.keys[to] &= 1<<indexBits - 1
		}
		if to-from > 1 {
			slices.SortFunc(s.keys[from:to], func(a, b uint64) int {
				return compare(sets.Set(int(a)), sets.Counts[a], sets.Set(int(b)), sets.Counts[b])
			})
		}
	}
	return s.keys
}

func (s *sorter) pack(sets *Itemsets, names []Label, indexBits int) {
	dropped := 62 // the low bits of a label, which are not needed to tell it from another
	for k := 1; k < len(names); k++ {
		dropped = min(dropped, bits.Len64(uint64(names[k]^names[k-1]))-1)
	}
	least, most := names[0]>>dropped-1, slices.Max(sets.Counts)
	labelBits := bits.Len64(uint64(names[len(names)-1]>>dropped - least))
	free := 64 - indexBits - bits.Len64(uint64(most))
	places, coarse := max(free, 0)/labelBits, max(-free, 0)
	for i, count := range sets.Counts {
		key, set, k := uint64(most-count)>>coarse, sets.Set(i), 0
		for ; k < min(places, len(set)) && set[k] != mark; k++ {
			key = key<<labelBits | uint64(set[k]>>dropped-least)
		}
		s.keys[i] = key<<(labelBits*(places-k)+indexBits) | uint64(i)
	}
}
