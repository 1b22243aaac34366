package op

import "github.com/riffledb/riffle/internal/batch"

// keyed is a batch, with the hash of each row's key.
type keyed struct {
	b      *batch.Batch
	at     []int
	cols   []*batch.Vector
	hashes []uint64
}

func (k *keyed) set(b *batch.Batch) {
	k.b, k.cols = b, columns(k.cols, b, k.at)
	k.hashes = batch.Hash(k.hashes, k.cols, b.Len)
}

// find returns the id in keys of each row's key, or -1, reusing ids.
func (k *keyed) find(ids []int32, keys *batch.Keys, nullsMatch []bool) []int32 {
	ids = keys.Find(ids, k.cols, k.hashes)
	for i, col := range k.cols {
		for row, null := range col.Nulls {
			if null && !nullsMatch[i] {
				ids[row] = -1
			}
		}
	}
	return ids
}

// keyedLane hashes the keys of a batch in Prepare, and hands it to apply in Commit.
type keyedLane struct {
	keyed
	apply func(*keyed) error
}

func (l *keyedLane) Prepare(b *batch.Batch) error {
	l.set(b)
	return nil
}

func (l *keyedLane) Commit() error {
	if l.b.Len == 0 {
		return nil
	}
	return l.apply(&l.keyed)
}
