package agg

import (
	"slices"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/batch/batchtest"
)

// agree reports whether two results on the same rows are as close as the
// aggregate promises. An Approximate one may depend on how it was put together.
func (s *subject) agree(got, want any) bool {
	if alike(got, want) {
		return true
	}
	a, isList := got.([]any)
	b, _ := want.([]any)
	switch {
	case !s.Approximate || !isList:
		return false
	case s.Columns == nil: // a random sample
		return len(a) == len(b)
	}
	column := func(name string) int {
		return slices.IndexFunc(s.Columns, func(f batch.Field) bool { return f.Name == name })
	}
	lower, upper := column("lower"), column("upper")
	return lower >= 0 && boundsAgree(a, b, lower, upper)
}

// boundsAgree compares two tables whose first column names what is counted. The
// bounds of a name in both must overlap. One near the threshold or the cut may
// be in either alone.
func boundsAgree(a, b []any, lower, upper int) bool {
	for _, row := range a {
		x := row.([]any)
		for _, other := range b {
			y := other.([]any)
			apart := batchtest.Compare(x[lower], y[upper]) > 0 || batchtest.Compare(y[lower], x[upper]) > 0
			if apart && batchtest.Compare(x[0], y[0]) == 0 {
				return false
			}
		}
	}
	return true
}
