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
// The same search finds closed and maximal sets (closed.go), and is the first
// step in finding the most frequent sets (top.go), rules (rules.go) and the
// summaries of endless streams (lossy.go). contrast.go shares its layout.
//
// The package starts no goroutines; its caller lends it threads.
package mine

import (
	"context"
	"errors"
	"math"

	"github.com/riffledb/riffle/internal/batch"
)

// Query says which itemsets are wanted. The empty set never is.
type Query struct {
	MinCount int64 // least number of transactions that hold the set
	MinSize  int   // least number of items
	MaxSize  int   // greatest number of items, or 0 for no limit
	Kind     Kind
	Top      int // keep only so many, the first in order; 0 for all
	// Rules, unless nil, asks for the rules of the sets in place of the sets.
	Rules *Rules
	// Room is the most bytes of sets to hold where they cannot stream, or 0 for
	// DefaultRoom. Beyond it the search ends with ErrTooMany.
	Room int
}

// Kind picks out some of the frequent sets. Limits on size apply afterwards.
type Kind uint8

// The kinds.
const (
	All     Kind = iota
	Closed       // no superset has the same count
	Maximal      // no superset is frequent
)

// DefaultRoom is the Room of a query that gives none.
const DefaultRoom = 1 << 30

// maxRoom keeps the places of held items within 32 bits.
const maxRoom = math.MaxInt32

// ErrTooMany ends a search that would hold more than its Room.
var ErrTooMany = errors.New("too many itemsets to hold")

func (q Query) withDefaults() Query {
	q.MinCount, q.MinSize = max(q.MinCount, 1), max(q.MinSize, 1)
	if q.MaxSize == 0 || q.MaxSize > math.MaxInt32/2 {
		q.MaxSize = math.MaxInt32 / 2
	}
	if q.Room == 0 {
		q.Room = DefaultRoom
	}
	q.Top, q.Room = min(q.Top, math.MaxInt/16), min(q.Room, maxRoom)
	return q
}

// A Label stands for an item in results. A consumer can choose labels that it
// need not translate, such as the place of the item's text.
type Label = int64

// LabelLimit bounds labels, which are never negative.
const LabelLimit = 1 << 62

// Consumer receives the result of one search.
type Consumer interface {
	// Label is called before any Emit with the frequent items, and may be called
	// again to start over. It gives each a distinct label, by which itemsets will
	// name and order it.
	Label(labels []Label, items []Item)
	// Emit receives some of the result, its own until it returns. Calls with
	// different workers may overlap. An error ends the search.
	Emit(worker int, sets *Itemsets) error
}

// Miner holds the scratch memory of a search, so that the next one allocates
// nothing. The zero value is ready. It runs one search at a time.
type Miner struct {
	root    root
	job     job
	workers []*worker
	table   setTable
	twins   []bool
}

// Mine gives out every itemset of a slot's bag that the query wants, with its
// exact count. A result of up to 10,000 sets, or with a Top, comes from worker 0,
// by falling count and then in order of labels. A larger one streams from all
// workers in no particular order. Sets of the kind All are never held.
//
// Mine returns the consumer's or the context's error. It only reads the store.
func (m *Miner) Mine(ctx context.Context, s *Store, slot int32, q Query, threads batch.Workers, out Consumer) error {
	return m.mine(ctx, s, &s.bags[slot], q, threads, out)
}

func (m *Miner) mine(ctx context.Context, s *Store, bag *bag, q Query, threads batch.Workers, out Consumer) error {
	q = q.withDefaults()
	if q.MinCount > bag.rows || q.MinSize > q.MaxSize {
		return ctx.Err()
	}
	if bag.rows > math.MaxUint32 {
		return errTooLarge
	}
	defer m.release()
	err := m.prepare(ctx, q, threads, out)
	switch {
	case err != nil:
	case q.Top > 0 && q.Kind != Maximal:
		err = m.descend(s, bag, q, threads)
	default:
		err = m.pass(s, bag, q, threads)
	}
	return m.finish(err)
}

// prepare readies the job and its workers for a query.
func (m *Miner) prepare(ctx context.Context, q Query, threads batch.Workers, out Consumer) error {
	j := &m.job
	j.ctx, j.out, j.root, j.kind, j.top, j.room = ctx, out, &m.root, q.Kind, q.Top, q.Room
	j.table, j.twins, j.budget = nil, nil, 0
	for len(m.workers) < threads.Count() {
		m.workers = append(m.workers, &worker{job: j, id: len(m.workers)})
	}
	m.restart(false)
	return ctx.Err()
}

// restart forgets what has been found.
func (m *Miner) restart(trial bool) {
	m.job.start(trial)
	for _, w := range m.workers {
		w.work, w.stopped = 0, false
		w.out.reset()
		w.best.reset()
	}
}

// pass finds the results at the query's least count.
func (m *Miner) pass(s *Store, bag *bag, q Query, threads batch.Workers) error {
	r, j := &m.root, &m.job
	r.open(s, bag, uint32(q.MinCount))
	r.label(j.out)
	if q.Top > 0 && q.MinCount == 1 && q.Kind == All && q.Rules == nil {
		r.thinUniques(q.Top + min(q.MinSize, len(r.items)))
	}
	head, sieved := r.thriftyHead(), false
	if q.Kind == Maximal && q.MinCount == 1 {
		head = 0
	} else if q.Kind != All {
		if sieved = !r.isCompact(head); !sieved {
			head = len(r.items)
		}
	}
	if err := r.build(head, threads); err != nil {
		return err
	}
	j.minCount, j.minSize, j.maxSize, j.table, j.twins = uint32(q.MinCount), q.MinSize, q.MaxSize, nil, nil
	if q.Kind == Maximal && q.MinCount == 1 {
		r.tail.findEnds()
	}
	if !sieved && q.Rules == nil {
		return m.search(threads)
	}

	r.renumber()
	if j.table = &m.table; sieved {
		j.maxSize += m.findTwins()
	}
	if err := m.search(threads); err != nil {
		return err
	}
	m.table.index(threads)
	j.table, j.trial = nil, false
	if sieved {
		return m.sieve(q, threads)
	}
	return m.eachHeld(threads, func(w *worker, at int) { w.findRules(m, q.Rules, uint64(bag.rows), at) })
}

// search runs the depth-first search. Waking threads costs more than most searches
// of a small bag do, so the caller's thread tries first, and gives up before it has
// emitted anything.
func (m *Miner) search(threads batch.Workers) error {
	if threads.Count() == 1 || !m.root.large {
		m.restart(threads.Count() > 1)
		if m.workers[0].run(); !errors.Is(m.job.err, errTooLong) {
			return m.job.err
		}
	}
	m.restart(false)
	threads.Run(func(worker int) { m.workers[worker].run() })
	return m.job.err
}

// eachHeld visits the sets in the table, on all the threads if they are many.
func (m *Miner) eachHeld(threads batch.Workers, visit func(w *worker, at int)) error {
	m.table.eachRun(threads, func(worker, at, end int) {
		for w := m.workers[worker]; at < end && !w.stopped; at = m.table.after(at) {
			w.spend(nodeWork)
			visit(w, at)
		}
	})
	return m.job.err
}

// finish emits what the workers still have, unless the search has failed.
func (m *Miner) finish(err error) error {
	if err != nil {
		return err
	}
	first := m.workers[0]
	if m.job.top > 0 {
		for _, w := range m.workers[1:] {
			first.best.sets.addAll(&w.best.sets)
		}
		return first.emitSorted(&first.best.sets)
	}
	for _, w := range m.workers {
		w.flush()
	}
	if m.job.err != nil {
		return m.job.err
	}
	return first.emitSorted(&m.job.held)
}

// Bytes returns the part of the miner's memory that grows with the bags that it
// has searched. The rest is small beside it.
func (m *Miner) Bytes() int {
	r := &m.root
	return 8*(cap(r.head.bits)+cap(r.head.masks)+cap(r.tail.prefixes)) + 4*(cap(r.tail.rows)+2*cap(r.tally.counts)) + m.table.bytes()
}

// release drops the miner's references to what it does not own, and large results.
func (m *Miner) release() {
	clear(m.root.parts)
	m.job.ctx, m.job.out = nil, nil
	const worthKeeping = 16 << 20
	if m.table.bytes() > worthKeeping {
		m.table = setTable{}
	}
	clear(m.table.runs)
	m.table.reset()
	for _, w := range m.workers {
		if w.best.bytes() > worthKeeping {
			w.best = ranking{}
		}
	}
}
