package mine

import (
	"context"

	"github.com/riffledb/riffle/internal/batch"
)

// eagerBuckets is how many buckets of transactions an eager counter lets a slot gather.
const eagerBuckets = 32

// SetError changes the error. A greater one drops sets from the summaries, and mines
// fewer. An eager counter also keeps few transactions as they are, which costs it time.
// The bounds of what has been counted hold in any case.
func (l *Lossy) SetError(epsilon Ratio, eager bool) {
	l.epsilon, l.batch, l.eager, l.miner = epsilon, batchFor(epsilon), eager, Miner{}
	nothing := new(summary)
	nothing.table.slots = make([]uint64, slotsFor(0))
	for slot, sum := range l.summaries {
		if sum != nil && l.slack(sum.rows) > sum.slack {
			pruned := l.combine(sum, nothing)
			for other := slot; sum.holders > 0; other++ { // so that it can be freed before the next is made
				if l.summaries[other] == sum {
					l.assign(int32(other), pruned)
				}
			}
		}
		_ = l.Fold(int32(slot)) // a failure is kept for the slot's next Fold or Mine
	}
}

// foldAll summarises all the transactions of a slot, if the counter is eager and they are enough.
func (l *Lossy) foldAll(slot int32) {
	if b := &l.store.bags[slot]; l.eager && l.epsilon.of(b.rows) >= eagerBuckets {
		l.assign(slot, l.combine(l.summaries[slot], l.summarise(context.Background(), b, l.slack(b.rows), DefaultRoom, batch.Alone{})))
		l.store.Clear(slot)
	}
}
