package learn

import (
	"bytes"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/riffledb/riffle/internal/batch"
)

func saved(tb testing.TB, p batch.Persister) []byte {
	var buf bytes.Buffer
	c := batch.Saving(&buf)
	p.Persist(c)
	must(tb, c.Close())
	return buf.Bytes()
}

// reloaded loads into an empty one what from saves.
func reloaded[P batch.Persister](tb testing.TB, from, empty P) P {
	c := batch.Loading(bytes.NewReader(saved(tb, from)))
	empty.Persist(c)
	must(tb, c.Close())
	return empty
}

type detector interface {
	batch.Persister
	Add(float64) int
}

func TestDetectorsFindAShiftOnceAndNothingElse(t *testing.T) {
	for name, fresh := range map[string]func() detector{
		"adwin":        func() detector { return NewADWIN(0.002) },
		"page_hinkley": func() detector { return NewPageHinkley(0.15, 50) },
	} {
		for _, unit := range []struct{ offset, size float64 }{{0, 1}, {1e9, 1}, {0, -1e-6}} {
			const at = 20_000
			r, d, twin := seeded(4), fresh(), fresh()
			var alarms []int
			for i := range 2 * at {
				x := unit.offset
				if r.Float64() < 0.2+0.2*float64(i/at) {
					x += unit.size
				}
				change := d.Add(x)
				if change != 0 {
					alarms = append(alarms, i*change*int(math.Copysign(1, unit.size)))
				}
				if twin.Add(x) != change {
					t.Fatalf("%s differs at %d once saved and loaded", name, i)
				}
				if i%997 == 0 {
					twin = reloaded(t, twin, fresh())
				}
			}
			if len(alarms) != 1 || alarms[0] < at || alarms[0] > at+600 {
				t.Errorf("%s, %v: alarms at %v", name, unit, alarms)
			}
		}
	}
}

func TestADWINKeepsTheMeanOfItsWindow(t *testing.T) {
	r, a := seeded(5), NewADWIN(0.002)
	var xs []float64
	for i := range 5000 {
		xs = append(xs, r.Float64()+float64(i/1500))
		a.Add(xs[i])
		var sum float64
		for _, x := range xs[len(xs)-int(a.width):] {
			sum += x
		}
		if math.Abs(a.mean()-sum/a.width) > 1e-9 {
			t.Fatalf("at %d the mean of %v is %v, want %v", i, a.width, a.mean(), sum/a.width)
		}
	}
	if a.width < 400 || a.width > 520 {
		t.Errorf("the window holds %v, and 500 have come since the last change", a.width)
	}
}

// oddPoint returns points near a line, with a constant and a gappy feature. Every 600th is off the line or off the constant.
func oddPoint(r *rand.Rand, i int) (x []float64, odd bool) {
	a := r.NormFloat64()
	x, odd = []float64{a, a + r.NormFloat64()/5, 3, r.Float64()}, i%600 == 599
	if r.IntN(10) == 0 {
		x[3] = math.NaN()
	}
	if odd {
		x[1+i/600%2] += 9
	}
	return x, odd
}

func TestHalfSpaceScoresOddPointsHighInAnyUnits(t *testing.T) {
	r := seeded(6)
	h, scaled, twin := NewHalfSpace(4, 25, 250, 0), NewHalfSpace(4, 25, 250, 0), NewHalfSpace(4, 25, 250, 0)
	var usual, odd []float64
	for i := range 4000 {
		x, isOdd := oddPoint(r, i)
		score, ok := h.Score(x)
		again, _ := twin.Score(x)
		inOtherUnits, _ := scaled.Score([]float64{x[0] * 1024, x[1] / 1024, x[2], x[3] * 4})
		if ok != (i >= firstWindow) || again != score || inOtherUnits != score {
			t.Fatalf("row %d scores %v, %v once saved and loaded, and %v in other units", i, score, again, inOtherUnits)
		}
		if i%37 == 0 {
			twin = reloaded(t, twin, NewHalfSpace(4, 1, 1, 9))
		}
		if isOdd {
			odd = append(odd, score)
		} else if ok {
			usual = append(usual, score)
		}
	}
	slices.Sort(usual)
	if median := usual[len(usual)/2]; math.Abs(median-0.5) > 0.1 || slices.Min(odd) < usual[len(usual)*98/100] {
		t.Errorf("odd points score %v; the median is %v, and the 98th percentile %v", odd, median, usual[len(usual)*98/100])
	}
}
