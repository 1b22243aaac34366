package agg

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/sketch"
)

func newTestHLLs(t *testing.T, slots int) *hlls {
	t.Helper()
	empty, err := sketch.NewHLL(sketch.DefaultAccuracy())
	if err != nil {
		t.Fatal(err)
	}
	s := newHLLs(empty)
	s.Grow(slots)
	return s
}

func addRange(t *testing.T, s State, slot int32, from, n int) {
	t.Helper()
	v := batch.NewVector(batch.Int.Type())
	for x := range n {
		v.AppendValue(int64(from + x))
	}
	if err := s.Add(repeat(nil, slot, n), []*batch.Vector{v}); err != nil {
		t.Fatal(err)
	}
}

func TestManySmallPanesShareTheirMerges(t *testing.T) {
	const panes = 20_000
	s := newTestHLLs(t, panes)
	for slot := int32(panes - 1); slot >= 0; slot-- {
		if addRange(t, s, slot, int(slot), 1); slot < panes-1 {
			s.Merge([]int32{slot}, []int32{slot + 1})
		}
	}
	if perPane := s.Bytes() / panes; perPane > 1000 {
		t.Errorf("a pane of one row takes %d bytes", perPane)
	}
}

func TestSharedMergesEqualPlainOnes(t *testing.T) {
	const slots = 12
	shared, plain, r := newTestHLLs(t, slots), newTestHLLs(t, slots), rand.New(rand.NewPCG(1, 2))
	linked := 0
	for step := range 3000 {
		a := r.Int32N(slots)
		to, from := []int32{a}, []int32{(a + 1 + r.Int32N(slots-1)) % slots}
		switch action := r.IntN(10); {
		case action < 2:
			n := 1 + 300*r.IntN(2)
			addRange(t, shared, a, 100*step, n)
			addRange(t, plain, a, 100*step, n)
		case action < 6:
			shared.Merge(to, from)
			plain.combine(to, from, (*sketch.HLL).Merge)
		case action < 9:
			shared.Clear(to)
			plain.Clear(to)
		default:
			var got, want batch.Encoder
			shared.Encode(&got, a)
			if plain.Encode(&want, a); !bytes.Equal(got.Buf, want.Buf) {
				t.Fatalf("step %d: slot %d differs", step, a)
			}
		}
		linked = max(linked, len(shared.links))
	}
	if shared.Clear(batch.Iota(nil, 0, slots)); linked < 3 || shared.held != 0 || len(shared.links) != 0 {
		t.Errorf("of %d links, %d are left, and %d bytes", linked, len(shared.links), shared.held)
	}
}
