package op

import "github.com/riffledb/riffle/internal/batch"

// Keep adds to a query's checkpoints some state of the operator being made. All
// that lasts from one step to the next must be kept; buffers need not be. State
// is saved between steps, and loaded before the first.
func (e *Env) Keep(state batch.Persister) { e.States = append(e.States, state) }
