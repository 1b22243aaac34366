package agg

import (
	"bytes"
	"slices"
	"testing"

	"github.com/riffledb/riffle/internal/batch"
)

// reloaded saves a state, and returns a new one that has loaded it.
func (s *subject) reloaded(state State, slots int) State {
	var saved bytes.Buffer
	c := batch.Saving(&saved)
	Persist(c, state, slots)
	must(s, c.Close())
	loaded := s.New()
	c = batch.Loading(&saved)
	Persist(c, loaded, 0)
	must(s, c.Close())
	return loaded
}

func TestALoadedStateGoesOnAsTheSavedOne(t *testing.T) {
	eachSubject(t, func(s *subject) {
		state, held := s.filled(2, 2)
		state.Merge([]int32{2, 2}, []int32{0, 1})
		loaded := s.reloaded(state, 4)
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
