package op

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/riffledb/riffle/internal/batch"
)

func TestSearchOfWholeNumbersIsThatOfAnyValues(t *testing.T) {
	r, some := rand.New(rand.NewPCG(1, 2)), []int64{math.MinInt64, math.MinInt64 + 1, -3, -1, 0, 1, 2, 9, math.MaxInt64 - 1, math.MaxInt64}
	to := &batch.Vector{Type: batch.Int.Type(), Ints: some}
	for n := range 40 {
		values := batch.NewVector(to.Type)
		for range n {
			values.Ints = append(values.Ints, some[r.IntN(len(some))])
		}
		slices.Sort(values.Ints)
		for row, x := range some {
			for _, strict := range []bool{false, true} {
				want := len(slices.DeleteFunc(slices.Clone(values.Ints), func(v int64) bool { return v > x || v == x && !strict }))
				if got := search(batch.Iota(nil, 0, n), values, to, row, strict); got != want {
					t.Fatalf("%d in %v, strict %v: at %d, want %d", x, values.Ints, strict, got, want)
				}
			}
		}
	}
}
