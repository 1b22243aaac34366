// Package shed holds the mathematics of answering from a sample: which rows to
// keep, the error of what is computed from them, how past answers sharpen it, and
// which rates serve several queries best. It follows Law and Zaniolo, "Improving
// the accuracy of continuous aggregates and mining queries under load shedding".
//
// A kept row has a weight w: the number of rows of the whole that it stands for.
// It adds w(w-1) times its squared deviation to the variance of a total, so rows of
// different weights mix freely, and a row of weight 1 adds none.
package shed

import (
	"cmp"
	"math"
	"slices"

	"github.com/riffledb/riffle/internal/batch"
)

// Weights totals the weights of some kept rows.
type Weights struct {
	Kept   int64
	Heavy  int64   // those of a weight above 1
	Extra  float64 // the sum of w-1: the rows that were not seen
	Spread float64 // the sum of w(w-1)
}

// Add counts n rows of weight w.
func (s *Weights) Add(n int64, w float64) {
	if s.Kept += n; w > 1 {
		s.Heavy += n
		s.Extra += float64(n) * (w - 1)
		s.Spread += float64(n) * w * (w - 1)
	}
}

// Merge adds other rows.
func (s *Weights) Merge(from *Weights) {
	*s = Weights{s.Kept + from.Kept, s.Heavy + from.Heavy, s.Extra + from.Extra, s.Spread + from.Spread}
}

// Rows returns how many rows the kept ones stand for.
func (s *Weights) Rows() float64 { return float64(s.Kept) + s.Extra }

// Rate returns the share of the rows that were kept. It is 1 only if all were.
func (s *Weights) Rate() float64 {
	if s.Heavy == 0 {
		return 1
	}
	return min(float64(s.Kept)/s.Rows(), math.Nextafter(1, 0))
}

// unseen returns how many rows were passed over for each one kept, where rows were
// passed over.
func (s *Weights) unseen() float64 {
	if s.Heavy == 0 || s.Extra <= 0 {
		return 0
	}
	return max(s.Spread/s.Extra-1, 0)
}

// Encode writes the totals.
func (s *Weights) Encode(e *batch.Encoder) {
	e.Int(s.Kept)
	e.Int(s.Heavy)
	e.Float(s.Extra)
	e.Float(s.Spread)
}

// Decode reads what Encode wrote.
func (s *Weights) Decode(d *batch.Decoder) { *s = Weights{d.Int(), d.Int(), d.Float(), d.Float()} }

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

// Mix totals weights by their size. It serves summaries that count every kept row
// alike, and so cannot say which of the weights lie behind one count.
type Mix struct{ classes []class } // by rising weight

type class struct {
	size int64 // weights within a third of an octave are taken for the same
	rows float64
	sum  float64
}

// Add counts n rows of weight w.
func (m *Mix) Add(n int, w float64) {
	m.add(class{int64(math.Ceil(3 * math.Log2(w))), float64(n), float64(n) * w})
}

func (m *Mix) add(c class) {
	at, found := slices.BinarySearchFunc(m.classes, c, func(a, b class) int { return cmp.Compare(a.size, b.size) })
	if !found {
		m.classes = slices.Insert(m.classes, at, class{size: c.size})
	}
	m.classes[at].rows += c.rows
	m.classes[at].sum += c.sum
}

// Merge adds other rows.
func (m *Mix) Merge(from *Mix) {
	for _, c := range from.classes {
		m.add(c)
	}
}

// Range returns the least and the most that n of the rows can weigh.
func (m *Mix) Range(n float64) (least, most float64) {
	light, heavy := n, n
	for i, c := range m.classes {
		taken := min(light, c.rows)
		light, least = light-taken, least+taken*c.sum/c.rows
		c = m.classes[len(m.classes)-1-i]
		taken = min(heavy, c.rows)
		heavy, most = heavy-taken, most+taken*c.sum/c.rows
	}
	return least, most
}

// Encode writes the totals.
func (m *Mix) Encode(e *batch.Encoder) {
	e.Count(len(m.classes))
	for _, c := range m.classes {
		e.Int(c.size)
		e.Float(c.rows)
		e.Float(c.sum)
	}
}

// Decode reads what Encode wrote into an empty Mix.
func (m *Mix) Decode(d *batch.Decoder) {
	for range d.Count() {
		m.add(class{d.Int(), d.Float(), d.Float()})
	}
}
