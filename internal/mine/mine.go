// Package mine finds the frequent itemsets of a collection of transactions.
//
// A Store interns items and keeps transactions in bags, as immutable blocks
// that bags share. A Miner searches one bag depth first, in the manner of
// Zaki's Eclat: the transactions that hold an itemset are a bitmap, and the
// bitmap of a larger set is an intersection. Three things keep that cheap:
//
//   - Items too rare to deserve a bitmap over all transactions are searched
//     from lists, and get bitmaps over their own transactions only (tail.go).
//   - Bitmaps that have grown sparse are packed again by transposing bit
//     matrices, or passed over by counting along rows (project.go).
//   - Items that leave a count unchanged, the perfect extensions, are taken
//     out of the search and multiplied out on output (expand.go).
//
// The package starts no goroutines; its caller lends it threads.
package mine

import (
	"context"
	"errors"
)

// Query says which itemsets are wanted. The empty set never is.
type Query struct {
	MinCount int64 // least number of transactions that hold the set
	MinSize  int   // least number of items
	MaxSize  int   // greatest number of items, or 0 for no limit
}

// Threads lends a miner its threads.
type Threads interface {
	// Count returns their number, at least 1.
	Count() int
	// Run calls work with each number below Count, at once as far as it can,
	// and returns when all the calls have.
	Run(work func(worker int))
}

// A Label stands for an item in results. A consumer can choose labels that it
// need not translate, such as the place of the item's text.
type Label = int64

// LabelLimit bounds labels, which are never negative.
const LabelLimit = 1 << 62

// Consumer receives the result of one search.
type Consumer interface {
	// Label is called once, before any Emit, with the frequent items. It gives
	// each a distinct label, by which itemsets will name and order it.
	Label(labels []Label, items []Item)
	// Emit receives some of the result, valid until it returns. Calls with
	// different workers may overlap. An error ends the search.
	Emit(worker int, sets *Itemsets) error
}

// Miner holds the scratch memory of a search, so that the next one allocates
// nothing. The zero value is ready. It runs one search at a time.
type Miner struct {
	root    root
	job     job
	workers []*worker
}

// Mine gives out every itemset of a slot's bag that the query wants, with its
// exact count. A result of up to 10,000 sets comes from worker 0, by falling
// count and then in order of labels. A larger one streams from all workers in no
// particular order, in memory that does not depend on its size.
//
// Mine returns the consumer's or the context's error. It only reads the store.
func (m *Miner) Mine(ctx context.Context, s *Store, slot int32, q Query, threads Threads, out Consumer) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	bag := &s.bags[slot]
	q.MinCount, q.MinSize = max(q.MinCount, 1), max(q.MinSize, 1)
	if q.MinCount > bag.rows || q.MaxSize > 0 && q.MinSize > q.MaxSize {
		return nil
	}
	defer m.release()
	if err := m.root.build(s, bag, uint32(q.MinCount), threads, out); err != nil {
		return err
	}
	if q.MaxSize == 0 {
		q.MaxSize = len(m.root.labels)
	}
	m.job.ctx, m.job.out, m.job.root = ctx, out, &m.root
	m.job.minCount, m.job.minSize, m.job.maxSize = uint32(q.MinCount), q.MinSize, q.MaxSize
	for len(m.workers) < threads.Count() {
		m.workers = append(m.workers, &worker{job: &m.job, id: len(m.workers)})
	}

	// Waking threads costs more than most searches of a small bag do, so the
	// caller's thread tries first, and gives up before it has emitted anything.
	parallel := threads.Count() > 1 && m.root.large
	if !parallel {
		m.job.start(threads.Count() > 1)
		m.workers[0].run()
		parallel = errors.Is(m.job.err, errTooLong)
	}
	if parallel {
		m.job.start(false)
		threads.Run(func(worker int) { m.workers[worker].run() })
	}
	if m.job.err != nil {
		return m.job.err
	}
	return m.workers[0].emitHeld()
}

// Bytes returns the part of the miner's memory that grows with the bags that it
// has searched. The rest is small beside it.
func (m *Miner) Bytes() int {
	r := &m.root
	return 8*(cap(r.head.bits)+cap(r.head.masks)+cap(r.tail.prefixes)) + 4*(cap(r.tail.rows)+2*cap(r.tally.counts))
}

// release drops the miner's references to what it does not own.
func (m *Miner) release() {
	clear(m.root.parts)
	m.job.ctx, m.job.out = nil, nil
}
