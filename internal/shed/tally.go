package shed

import (
	"cmp"
	"slices"

	"github.com/riffledb/riffle/internal/batch"
)

// Tally remembers the weights that passed a shedder, by their place on a window's
// axis. It knows what filters and groups hide from an aggregate: that rows were shed
// in a window, though none that the aggregate saw stands for them.
type Tally struct{ stretches []stretch } // in order, and disjoint

type stretch struct {
	from, to int64
	upTo     Weights // of this stretch and all before it
}

// tallyRoom bounds the stretches. Beyond it the older half are joined in pairs, so a
// window that reaches back so far may be taken for a little longer than it is.
const tallyRoom = 4096

// Add counts rows that lie in [from, to).
func (t *Tally) Add(from, to int64, w Weights) {
	at := t.after(from)
	if at == len(t.stretches) || t.stretches[at].from >= to {
		t.stretches = slices.Insert(t.stretches, at, stretch{from, to, t.before(at)})
	}
	for i := at; i < len(t.stretches); i++ {
		t.stretches[i].upTo.Merge(&w)
	}
	if len(t.stretches) > tallyRoom {
		for i := range tallyRoom / 4 {
			first := t.stretches[2*i].from
			t.stretches[i] = t.stretches[2*i+1]
			t.stretches[i].from = first
		}
		t.stretches = slices.Delete(t.stretches, tallyRoom/4, tallyRoom/2)
	}
}

// after returns the first stretch that ends after a place.
func (t *Tally) after(place int64) int {
	at, _ := slices.BinarySearchFunc(t.stretches, place, func(s stretch, place int64) int {
		return cmp.Or(cmp.Compare(s.to, place), -1)
	})
	return at
}

func (t *Tally) before(at int) Weights {
	if at == 0 {
		return Weights{}
	}
	return t.stretches[at-1].upTo
}

// Within returns the weights of the stretches that reach into [from, to).
func (t *Tally) Within(from, to int64) Weights {
	end, _ := slices.BinarySearchFunc(t.stretches, to, func(s stretch, to int64) int { return cmp.Compare(s.from, to) })
	a, b := t.before(min(t.after(from), end)), t.before(end)
	if a.Heavy == b.Heavy {
		return Weights{Kept: b.Kept - a.Kept}
	}
	return Weights{b.Kept - a.Kept, b.Heavy - a.Heavy, b.Extra - a.Extra, b.Spread - a.Spread}
}

// Bytes returns the memory held.
func (t *Tally) Bytes() int { return 48 * cap(t.stretches) }

// Persist saves or loads the tally.
func (t *Tally) Persist(c *batch.Codec) { batch.Flat(c, &t.stretches) }
