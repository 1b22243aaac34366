package op

import "github.com/riffledb/riffle/internal/batch"

// State is some of what the operators of one step hold.
type State struct {
	batch.Persister
	// Column is the position of the step's column that it is kept for, or -1 if it is
	// for all. Queries that share a step may each want only some of its columns.
	Column int
}

// Keep adds to a query's checkpoints some state of the operator being made. All
// that lasts from one step to the next must be kept; buffers need not be. State
// is saved between steps, and loaded before the first.
func (e *Env) Keep(state batch.Persister) { e.States = append(e.States, State{state, -1}) }

// persistFunc is state that a function saves and loads.
type persistFunc func(*batch.Codec)

func (f persistFunc) Persist(c *batch.Codec) { f(c) }

func flats[T any](c *batch.Codec, all ...*[]T) {
	for _, s := range all {
		batch.Flat(c, s)
	}
}

// Persist implements batch.Persister.
func (s *Step) Persist(c *batch.Codec) {
	c.Bool(&s.Refresh, &s.Last)
	c.Int64(&s.Clock, &s.First, &s.Newest, &s.Untimed, &s.Quiet)
}

func (p *pool) Persist(c *batch.Codec) {
	p.Batch.Persist(c)
	batch.Flat(c, &p.free)
}

func (s *idSet) Persist(c *batch.Codec) {
	batch.Flat(c, &s.ids)
	batch.Flat(c, &s.has)
}

// persistFlat keeps the items that have been taken too, so that the others do not shift.
func (q *queue[T]) persistFlat(c *batch.Codec) {
	c.Int(&q.head)
	batch.Flat(c, &q.items)
}

// set makes the entries those given: first the sorted ones, and then those of the heap.
func (a *agenda[T]) set(entries []timed[T], sorted int) {
	*a = agenda[T]{sorted: queue[timed[T]]{items: entries[:sorted:sorted]}, heap: entries[sorted:]}
}

func (a *agenda[T]) persistFlat(c *batch.Codec) {
	a.sorted.persistFlat(c)
	batch.Flat(c, &a.heap)
}
