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

// copyRange copies some rows of src over those of dst from at on. The two must have
// the same storage for their texts and arrays.
func copyRange(dst *batch.Vector, at int, src *batch.Vector, from, to int) {
	if len(src.Nulls) > 0 {
		dst.Nulls = batch.Extend(dst.Nulls, dst.Len())
		copy(dst.Nulls[at:], src.Nulls[from:to])
	}
	switch {
	case len(src.Ints) > 0:
		copy(dst.Ints[at:], src.Ints[from:to])
	case len(src.Floats) > 0:
		copy(dst.Floats[at:], src.Floats[from:to])
	case len(src.Spans) > 0:
		copy(dst.Spans[at:], src.Spans[from:to])
	}
	for i, f := range dst.Fields {
		copyRange(f, at, src.Fields[i], from, to)
	}
}

// dropRange lets the storage of some rows' texts and arrays be reclaimed.
func dropRange(v *batch.Vector, from, to int) {
	if len(v.Spans) > 0 {
		clear(v.Spans[from:to])
	}
	for _, f := range v.Fields {
		dropRange(f, from, to)
	}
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

// eachRun calls yield for each stretch of a Merge in which one slot takes in others.
func eachRun(to, from []int32, yield func(to int32, from []int32)) {
	for len(to) > 0 {
		n := 1
		for n < len(to) && to[n] == to[0] {
			n++
		}
		yield(to[0], from[:n])
		to, from = to[n:], from[n:]
	}
}

// repeat appends n copies of x.
func repeat(s []int32, x int32, n int) []int32 {
	for range n {
		s = append(s, x)
	}
	return s
}
