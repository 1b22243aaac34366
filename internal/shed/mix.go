package shed

import (
	"cmp"
	"math"
	"slices"

	"github.com/riffledb/riffle/internal/batch"
)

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
