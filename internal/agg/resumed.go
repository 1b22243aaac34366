package agg

import (
	"slices"

	"github.com/riffledb/riffle/internal/batch"
)

// Resumed returns a with one more argument, a result of Partial(a). Where that is not
// NULL, it is merged in place of the row. So a summary can go on from stored states.
func Resumed(a *Aggregate) *Aggregate {
	r := Final(a)
	r.Args = slices.Concat(a.Args, r.Args)
	r.New = func() State { return completing(&merging{State: a.New(), rows: batch.New(a.Args)}, a) }
	return r
}

// addMixed adds the runs of rows, and merges the runs of states between them.
func (s *merging) addMixed(slots []int32, args []*batch.Vector) error {
	all, states := batch.Batch{Len: len(slots), Cols: args}, args[len(s.rows.Cols)]
	for from, to := 0, 0; from < len(slots); from = to {
		isRow := states.IsNull(from)
		for to < len(slots) && states.IsNull(to) == isRow {
			to++
		}
		var err error
		if isRow {
			s.rows.Slice(&all, from, to)
			err = s.State.Add(slots[from:to], s.rows.Cols)
		} else {
			err = s.addStates(slots, states, from, to)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
