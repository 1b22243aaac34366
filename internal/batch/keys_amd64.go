//go:build !purego

package batch

// fetchHomes asks for table[hash>>shift] to be brought to the cache, for each hash, and does not wait.
//
//go:noescape
func fetchHomes(table, hashes []uint64, shift uint)
