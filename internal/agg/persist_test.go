package agg

import (
	"bytes"
	"slices"
	"testing"

	"github.com/riffledb/riffle/internal/batch"
)

func TestALoadedStateGoesOnAsTheSavedOne(t *testing.T) {
	eachSubject(t, func(s *subject) {
		state, held := s.filled(2, 2)
		state.Merge([]int32{2, 2}, []int32{0, 1})
		var saved bytes.Buffer
		c := batch.Saving(&saved)
		Persist(c, state, 4)
		must(s, c.Close())
		loaded := s.New()
		c = batch.Loading(&saved)
		Persist(c, loaded, 0)
		must(s, c.Close())
		more := s.rows(7)
		for _, one := range []State{state, loaded} {
			s.add(one, 0, more)
			one.Merge([]int32{3, 3}, []int32{1, 0})
		}
		s.check(loaded, slices.Concat(held[0], more), held[1], slices.Concat(held[0], held[1]), slices.Concat(held[1], held[0], more))
		want, _ := results(s.Aggregate, state, 0, 1, 2, 3)
		if got, _ := results(s.Aggregate, loaded, 0, 1, 2, 3); !alike(got, want) {
			s.Fatalf("got %v\nwant %v", got, want)
		}
	})
}
