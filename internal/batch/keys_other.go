//go:build !amd64 || purego

package batch

// fetchHomes reads table[hash>>shift] for each hash, so that those are in the cache.
//
//go:noinline
func fetchHomes(table, hashes []uint64, shift uint) (sum uint64) { // without a result the reads would be compiled away
	for _, h := range hashes {
		sum += table[h>>shift]
	}
	return sum
}
