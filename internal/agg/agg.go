// Package agg holds the aggregate functions. Each is a mergeable summary: it
// grows by adding rows and combines by merging, and the same merge serves every
// kind of window.
//
// To add a function, write one file with its Function and State, and add one
// line to the table in table.go. The law tests enrol it by themselves.
package agg

import (
	"context"
	"math/big"

	"github.com/riffledb/riffle/internal/batch"
)

// Function declares an aggregate to the binder, the manual and the law tests.
type Function struct {
	Name    string
	Aliases []string
	Usage   string // the call, as in "sum(x)"
	Doc     string // one sentence
	// Args is the number of leading arguments that are columns, and Optional
	// how many of those may be left out. count(*) has none.
	Args, Optional int
	// Params names the constant parameters. They are given by name, or in this
	// order after all of Args.
	Params []string
	// Columns names the further column arguments that are given by name only.
	Columns []string
	// Timed says that the binder gives the rows' time as the column named time, unless the call does.
	Timed bool
	// Reading names the Params that only say how a state is read, so that a stored
	// state can answer a call that differs in them. Family, if set, is shared by the
	// functions whose states are the same. See Answer.
	Reading []string
	Family  string
	// Bind checks a call and fixes its types. An error of type *ParamError is
	// shown at that parameter, any other at the call. Only Resolve calls it, and
	// with no Distinct, Order or sort keys. If the call is Signed and the State is
	// not a Retracter, Resolve makes it one.
	Bind func(Call) (*Aggregate, error)
	// Examples are calls that the law tests try, one for each kind of state.
	Examples func() []Call
}

// Call is what the binder knows of one use of a Function.
type Call struct {
	// Args holds the types of the column arguments: the leading ones, then those
	// given by name, in the order of Named.
	Args   []batch.Type
	Named  []string
	Params map[string]Param
	// Distinct and Order are the DISTINCT and ORDER BY in the call. The sort
	// keys are the last len(Order) of Args.
	Distinct bool
	Order    []batch.Order
	// Signed says that rows may be retracted, so the State must be a Retracter.
	Signed bool
	// Sliding says that whatever is merged into a slot will leave it again, so a
	// State may keep more than it otherwise would in order to be a Subtracter.
	Sliding bool
	// Queued, with Signed, says that a row is retracted only when it is the earliest of its slot.
	Queued bool
}

// Param is a constant argument that is not NULL.
type Param struct {
	Type  batch.Type
	Value any      // as batch.Vector.Value gives it
	Exact *big.Rat // of a number: the decimal as it was typed
}

// ParamError is a mistake in one named parameter.
type ParamError struct{ Name, Msg string }

// Error implements error.
func (e *ParamError) Error() string { return e.Msg }

// Aggregate is a Function bound to its argument types and parameters.
type Aggregate struct {
	// Args holds the types to which the binder casts the column arguments.
	Args []batch.Type
	// Type is the type of the result, where that is one value and the State is a
	// Scalar. If it is rows, Columns describes them and the State is a Table.
	Type    batch.Type
	Columns []batch.Field
	New     func() State

	// Approximate results carry an error, so merging in another order may change them.
	Approximate bool
	// Interval results are a ROW of a value and its bounds; see WithBounds.
	Interval bool
	// Ordered results depend on the order of the rows.
	Ordered bool
	// Unbounded state grows with the rows or the distinct values of a slot.
	Unbounded bool
	// Idempotent results do not change when a row is repeated, so DISTINCT is free.
	Idempotent bool
	// Omission, unless nil, finds the rows that are left out and that the user should hear of.
	Omission *Omission

	// Implied holds what sizes the state and was worked out from Reading parameters.
	// Answer passes it back to Bind among the Params, under names that may be hidden.
	Implied map[string]Param

	choice   *choice      // set if the result comes from one row, which is then all that ORDER BY keeps
	distinct func() State // set if there is a better Retracter for DISTINCT than the general one
	queued   func() State // likewise for a Queued call with no DISTINCT or ORDER BY
}

// State holds many summaries of one Aggregate, each in a numbered slot. The
// caller decides what a slot stands for: a group, or a group within a pane.
//
// Methods are called by one goroutine at a time, except that results may be read
// by several at once. Slices and vectors that are passed in are read-only and are
// not valid after the call. The cost of a call is in proportion to the slots that
// it names, never to all the slots: calls with one row are common.
type State interface {
	// Grow adds empty slots until there are at least n.
	Grow(n int)
	// Add adds row i of args to slots[i], in order. Rows with NULLs are included.
	// Sort keys may follow the arguments that were bound, and are to be ignored.
	Add(slots []int32, args []*batch.Vector) error
	// Merge adds the rows of slot from[i] after those of slot to[i], for each i in
	// turn, so a later pair sees the effect of an earlier one. The two slots of a
	// pair differ, and from[i] keeps its value.
	Merge(to, from []int32)
	// Clear empties the slots and frees what they hold.
	Clear(slots []int32)
	// Encode writes one slot.
	Encode(e *batch.Encoder, slot int32)
	// Decode reads into an empty slot what Encode wrote, in any State of the same
	// Aggregate. On corrupt bytes it calls d.Fail; it never panics.
	Decode(d *batch.Decoder, slot int32)
	// Bytes returns the memory held, in constant time.
	Bytes() int
}

// Scalar is a State whose result is one value.
type Scalar interface {
	State
	// Result resets out and fills it with the value of each slot; it may make out
	// a view of the state, valid until that next changes.
	Result(out *batch.Vector, slots []int32) error
}

// Bounder is a Scalar whose result is an estimate. The result of any other Scalar
// is its own bound.
type Bounder interface {
	Scalar
	// Bounds is Result that also gives the ends of each value's 95% interval.
	Bounds(value, lower, upper *batch.Vector, slots []int32) error
}

// Table is a State whose result is rows.
type Table interface {
	State
	// Rows gives the rows of one slot to emit, a batch at a time, and stops at
	// once with emit's error or the context's. It may call emit from each of
	// the workers at once, passing that worker's number, and otherwise passes 0.
	// A batch is valid only during the call. Calls of Rows do not overlap.
	Rows(ctx context.Context, slot int32, workers batch.Workers, emit func(worker int, rows *batch.Batch) error) error
}

// Subtracter is a State in which a merge can be undone exactly. A sliding window
// then costs one Merge as a pane enters and one Subtract as it leaves.
type Subtracter interface {
	State
	// Subtract undoes Merge(to, from). Slot from[i] is as it was at that merge,
	// and is the earliest merged into to[i] that has not been subtracted.
	Subtract(to, from []int32)
}

// Retracter is a State that takes rows with signed multiplicities.
type Retracter interface {
	State
	// AddSigned is Add with row i counted diff[i] times. A slot may pass through
	// negative counts, as a pane does that holds a retraction and not its row.
	// A retraction removes the earliest equal row of its slot; if there is none, it
	// waits for one to be added or merged.
	AddSigned(slots []int32, args []*batch.Vector, diff []int64) error
}
