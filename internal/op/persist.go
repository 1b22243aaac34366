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

// Persist implements batch.Persister.
func (d *Domain) Persist(c *batch.Codec) { c.Int64(&d.at) }
