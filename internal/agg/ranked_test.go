package agg

import (
	"testing"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/batch/batchtest"
)

// The laws use a dozen values; this makes the heaps deep.
func TestSignedChoicesFollowEveryChange(t *testing.T) {
	for _, c := range []trial{on("min", ints()), on("arg_max", ints(), ints()), on("last", ints(), ints()).sorted(batch.Order{})} {
		plain := c.call
		plain.Args, plain.Order = plain.Args[:len(plain.Args)-len(plain.Order)], nil
		s := &subject{t, resolve(t, c.name, c.signed().call), c.call, resolve(t, c.name, plain), batchtest.New(1)}
		state := grown(s.Aggregate, 1)
		var held [][]any
		for step := range 700 {
			if s.random.IntN(700) > step || len(held) == 0 {
				held = append(held, []any{s.random.Int64N(200), s.random.Int64N(20)}[:len(s.Args)])
				s.addSigned(state, 0, held[len(held)-1:], 1)
			} else {
				gone := [][]any{held[s.random.IntN(len(held))]}
				s.addSigned(state, 0, gone, -1)
				held = without(held, gone)
			}
			s.check(state, held)
		}
	}
}
