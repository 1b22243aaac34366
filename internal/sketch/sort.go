package sketch

import (
	"cmp"
	"slices"
	"sync"

	"github.com/riffledb/riffle/internal/batch"
)

// sorting is the scratch space of sortedBy, which is several times the size of what is sorted.
type sorting struct {
	batch.Sorter
	keys []*batch.Vector
	rows []int32
}

var sortings = sync.Pool{New: func() any { return &sorting{keys: batch.NewVectors([]batch.Type{batch.Int.Type()})} }}

var ascending = []batch.Order{{}}

// sortedBy returns items in the order of their keys, keeping that of any ties. It may overwrite items.
func sortedBy[T any](items []T, key func(T) uint64) []T {
	if len(items) <= 12 {
		slices.SortStableFunc(items, func(a, b T) int { return cmp.Compare(key(a), key(b)) })
		return items
	}
	s := sortings.Get().(*sorting)
	defer sortings.Put(s)
	s.keys[0].Reset(len(items))
	for i, keys := 0, s.keys[0].Ints; i < len(keys); i++ {
		keys[i] = int64(key(items[i]) ^ 1<<63)
	}
	s.rows = batch.Iota(s.rows, 0, len(items))
	s.Sort(s.rows, ascending, s.keys)
	return batch.Permuted(items, s.rows)
}

func sortKeys(keys []uint64) []uint64 { return sortedBy(keys, func(key uint64) uint64 { return key }) }
