package agg

import (
	"slices"

	"github.com/riffledb/riffle/internal/batch"
)

// isNull is Vector.IsNull for a loop that has loaded the flags once.
func isNull(nulls []bool, i int) bool { return i < len(nulls) && nulls[i] }

// anyNull reports whether row i is NULL in any of the columns.
func anyNull(cols []*batch.Vector, i int) bool {
	for _, c := range cols {
		if c.IsNull(i) {
			return true
		}
	}
	return false
}

// mayBeNull reports false if no row of the columns is NULL.
func mayBeNull(cols []*batch.Vector) bool {
	return slices.ContainsFunc(cols, func(c *batch.Vector) bool { return len(c.Nulls) > 0 })
}

// gatherAll makes views a view of the given rows of the leading columns of src.
func gatherAll(views, src []*batch.Vector, rows []int32) []*batch.Vector {
	for i, v := range views {
		v.Gather(src[i], rows)
	}
	return views
}

// appendRow copies one row of src to the end of out, or NULL if row is negative.
func appendRow(out, src *batch.Vector, row int32) {
	if row < 0 {
		out.AppendValue(nil)
		return
	}
	out.Append(src, []int32{row})
}

// emptyLike returns empty vectors with the types of cols.
func emptyLike(cols []*batch.Vector) []*batch.Vector {
	return batch.NewVectors((&batch.Batch{Cols: cols}).Types())
}

func encodeRow(e *batch.Encoder, cols []*batch.Vector, row int32) {
	for _, c := range cols {
		e.Value(c, int(row))
	}
}

func decodeRow(d *batch.Decoder, cols []*batch.Vector) {
	for _, c := range cols {
		d.Value(c)
	}
}

// allSame reports whether there are slots, and all are the same one.
func allSame(slots []int32) bool {
	return len(slots) > 0 && !slices.ContainsFunc(slots, func(slot int32) bool { return slot != slots[0] })
}

// repeat appends n copies of x.
func repeat(s []int32, x int32, n int) []int32 {
	for range n {
		s = append(s, x)
	}
	return s
}
