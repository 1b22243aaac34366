package sketch

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"github.com/riffledb/riffle/internal/batch"
)

func TestLooseNumbersCountAsBinnedOnesDo(t *testing.T) {
	r := rand.New(rand.NewPCG(5, 6))
	for range 300 {
		empty, _ := NewQuantiles([]float64{0.01, 0.1}[r.IntN(2)])
		whole, merged, part, binned := empty, empty, empty, empty
		binned.bins.reserve(2 * listMax) // with a table, nothing is loose
		kinds, partSize := 1<<r.IntN(20), 1<<r.IntN(11)
		for range r.IntN(1 << r.IntN(12)) {
			x := float64(r.IntN(kinds)) / 8
			whole.Add(x)
			binned.Add(x)
			if part.Add(x); r.IntN(partSize) == 0 {
				_ = merged.Merge(&part)
				part = empty
			}
		}
		_ = merged.Merge(&part)
		var saved bytes.Buffer
		c := batch.Saving(&saved)
		whole.Persist(c)
		_ = c.Close()
		loaded := empty
		loaded.Persist(batch.Loading(&saved))
		for i, s := range []Quantiles{whole, merged, loaded} {
			if !bytes.Equal(s.AppendTo(nil), binned.AppendTo(nil)) {
				t.Fatalf("sketch %d of %d numbers of %d kinds differs", i, s.total, kinds)
			}
		}
	}
}
