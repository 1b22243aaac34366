package sketch

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/riffledb/riffle/internal/batch"
)

func made[T any](s T, err error) *T {
	if err != nil {
		panic(err)
	}
	return &s
}

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

// letters counts each letter of text as a row, and lists the table.
func letters(t *testing.T, method Method, relativeError float64, text string) string {
	s := made(NewHeavy(method, Accuracy{relativeError, 0.01}))
	for _, letter := range []byte(text) {
		if !s.Bump(uint64(letter), 1) {
			s.Insert(uint64(letter), 1, []byte{letter})
		}
		must(t, s.EndRow(1))
	}
	var rows []string
	for _, c := range s.Frequent(nil, 1) {
		rows = append(rows, fmt.Sprintf("%s %d [%d %d]", c.Item, c.Value, c.Lower, c.Upper))
	}
	slices.Sort(rows)
	return strings.Join(rows, ", ")
}

func TestWorkedValues(t *testing.T) {
	grid := made(CountMin(Accuracy{0.01, 0.01}))
	for _, c := range []struct{ name, got, want string }{
		{"Count-Min", fmt.Sprint(grid.Depth, grid.Width), "5 272"},
		{"Space-Saving with 3 counters", letters(t, SpaceSaving, 0.34, "aabbcad"), "a 3 [3 3], b 2 [2 2], d 2 [1 2]"},
		{"Lossy Counting", letters(t, Lossy, 0.2, "AADCDCDBDHHGCHBAHBDG"), "D 5 [5 5], H 3 [3 5]"},
		{"probable loss", fmt.Sprintf("%.2f %.2f %.2f", probableLoss(10, -1, 0.05), probableLoss(100, -1, 0.05), probableLoss(1000, -1, 0.05)), "6.90 16.81 19.63"},
		{"rows for a median", fmt.Sprint(medianDepth(0.1), medianDepth(0.03), medianDepth(0.01), medianDepth(0.001)), "1 3 5 9"},
	} {
		if c.got != c.want {
			t.Errorf("%s: got %s, want %s", c.name, c.got, c.want)
		}
	}
}

func TestLossyMergeAllowsForTheOtherSidesBuckets(t *testing.T) {
	a, b := made(NewHeavy(Lossy, Accuracy{0.2, 0.01})), made(NewHeavy(Lossy, Accuracy{0.2, 0.01}))
	for i := range uint64(10) {
		must(t, a.addKey(100, 1))
		must(t, b.addKey(i, 1))
	}
	must(t, a.Merge(b))
	if got := a.Frequent(nil, 1); len(got) != 1 || got[0].Interval != (Interval[int64]{10, 10, 12}) {
		t.Errorf("got %v", got)
	}
}

func TestPowerLawIsFittedOnlyWhereItHolds(t *testing.T) {
	var skewed, flat heavyTable
	for rank := int64(1); rank <= 1000; rank++ {
		skewed.counters = append(skewed.counters, counter{count: 1000 / rank})
		flat.counters = append(flat.counters, counter{count: 1000 + rank%7})
	}
	if power, fits := skewed.powerLaw(); !fits || math.Abs(power+1) > 0.1 {
		t.Errorf("counts of 1/rank give %v, %t", power, fits)
	}
	if _, fits := flat.powerLaw(); fits {
		t.Error("equal counts fit a power law")
	}
}

func quantilesOf(values ...float64) *Quantiles {
	s := made(NewQuantiles(0.01))
	for _, x := range values {
		s.Add(x)
	}
	return s
}

func TestQuantilesRiseFromLeastToGreatest(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	wide := []float64{0, 0, math.Inf(-1), math.Inf(1), -math.MaxFloat64, math.MaxFloat64}
	for range 20000 {
		wide = append(wide, math.Copysign(math.Exp(20*random.NormFloat64()), random.NormFloat64()))
	}
	for _, values := range [][]float64{{123}, {1, 2, 3, 4, 5, 10, 20, 50, 100, 1000}, wide} {
		d, last := quantilesOf(values...).Distribution(), math.Inf(-1)
		slices.Sort(values)
		for i := range 1001 {
			got, want := d.Quantile(float64(i)/1000), values[max((i*len(values)+999)/1000-1, 0)]
			if got.Value < last || got.Lower > want || got.Upper < want || got.Value != want && !(math.Abs(got.Value-want) <= 0.01*math.Abs(want)) {
				t.Fatalf("quantile %d/1000 of %d values is %v after %v, want %v", i, len(values), got, last, want)
			}
			last = got.Value
		}
	}
	if got := quantilesOf(1, math.NaN(), math.Inf(1)).Distribution().Quantile(1); !math.IsNaN(got.Value) {
		t.Errorf("NaN is not the greatest: %v", got)
	}
}

func TestCountersAreWideAndNeverWrap(t *testing.T) {
	grid := made(CountMin(Accuracy{0.5, 0.1}))
	for _, others := range []uint64{0, 100} {
		s := NewLinear(*grid)
		for key := range others {
			must(t, errors.Join(s.Add(key+2, 1, 1), s.Add(key+500, 1, 1)))
		}
		for key := range others {
			must(t, errors.Join(s.Add(key+2, 1, -1), s.Add(key+500, 1, -1)))
		}
		must(t, errors.Join(s.Add(1, 4294967295, 1), s.Add(1, 1, 1)))
		if got := s.Frequencies()(1); got.Value != 4294967296 {
			t.Errorf("got %v", got)
		}
		must(t, s.Add(1, 9e18, 1))
		twin := NewLinear(*grid)
		must(t, twin.Merge(&s))
		for _, err := range []error{twin.Merge(&s), s.Add(2, 9e18, 2), s.Add(2, 9e18, 1)} {
			if !errors.Is(err, ErrOverflow) {
				t.Errorf("got %v", err)
			}
		}
	}
	a, b := made(NewHeavy(SpaceSaving, DefaultAccuracy())), made(NewHeavy(SpaceSaving, DefaultAccuracy()))
	must(t, errors.Join(a.addKey(1, 9e18), b.addKey(1, 9e18)))
	if !errors.Is(a.Merge(b), ErrOverflow) || !errors.Is(b.addKey(2, 9e18), ErrOverflow) {
		t.Error("frequent items wrapped")
	}
}

func TestCountsMatchAMap(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	for _, keys := range []uint64{5, 9, 300} {
		var table counts
		model := map[uint64]int64{}
		for range 20000 {
			key, w := random.Uint64N(keys), random.Int64N(3)-1
			if random.IntN(3) == 0 {
				w = -model[key]
			}
			if model[key] += w; model[key] == 0 {
				delete(model, key)
			}
			probe := random.Uint64N(keys)
			if table.add(key, w); table.n != len(model) || table.get(probe) != model[probe] {
				t.Fatalf("%d keys and a count of %d, want %d and %d", table.n, table.get(probe), len(model), model[probe])
			}
		}
	}
}

func TestEqualNumbersHaveEqualKeys(t *testing.T) {
	var h Hasher
	want := slices.Clone(h.Keys(batch.VectorOf(batch.Float.Type(), 3.0, math.Copysign(0, -1), 0.07)))
	if got := h.Keys(batch.VectorOf(batch.DecimalOf(3), int64(3000), int64(0), int64(70))); !slices.Equal(got, want) {
		t.Errorf("DECIMAL gives %x and DOUBLE %x", got, want)
	}
	if got := h.Keys(batch.VectorOf(batch.Int.Type(), int64(3), int64(0))); !slices.Equal(got, want[:2]) {
		t.Errorf("BIGINT gives %x and DOUBLE %x", got, want)
	}
}

// squaredError is that of each bin's count about the mean of its bucket.
func squaredError(d Distribution, buckets []Bin) (sum float64) {
	for _, b := range buckets {
		inside := slices.DeleteFunc(slices.Clone(d), func(x Bin) bool { return x.Low < b.Low || x.Low > b.High })
		for _, x := range inside {
			sum += math.Pow(float64(x.Count)-float64(b.Count)/float64(len(inside)), 2)
		}
	}
	return sum
}

func TestVOptimalBeatsEveryOtherDivision(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 3))
	for range 50 {
		s := NewBins(100)
		for value := range 9 {
			for range 1 + random.IntN(20) {
				s.Add(float64(value * value))
			}
		}
		d, best := s.Distribution(), math.Inf(1)
		for i := 1; i < len(d); i++ {
			for j := i + 1; j < len(d); j++ {
				best = min(best, squaredError(d, []Bin{d.bucket(0, i), d.bucket(i, j), d.bucket(j, len(d))}))
			}
		}
		if got := d.VOptimal(3); len(got) != 3 || squaredError(d, got) > best+1e-9 {
			t.Fatalf("%v has an error of %v, and the best %v", got, squaredError(d, got), best)
		}
	}
}

func TestHistogramsOfManyValuesAreClose(t *testing.T) {
	random := rand.New(rand.NewPCG(4, 4))
	for _, offset := range []float64{0, -50, 1e12} {
		s, values := NewBins(1024), make([]float64, 100_000)
		for i := range values {
			if values[i] = offset + 100*random.Float64(); i%2 == 0 { // a denser stretch from 60 to 80
				values[i] = offset + 60 + 20*random.Float64()
			}
			s.Add(values[i])
		}
		slices.Sort(values)
		d := s.Distribution()
		for _, buckets := range [][]Bin{d.EquiWidth(7), d.EquiDepth(7), d.VOptimal(3)} {
			var total int64
			for _, b := range buckets {
				from, _ := slices.BinarySearch(values, b.Low)
				to, _ := slices.BinarySearch(values, b.High)
				if total += b.Count; math.Abs(float64(to-from)-float64(b.Count)) > 200 {
					t.Errorf("%v holds %d", b, to-from)
				}
			}
			if total != int64(len(values)) {
				t.Errorf("%v add up to %d", buckets, total)
			}
		}
		for _, b := range d.EquiDepth(7) {
			if math.Abs(float64(b.Count)*7/1e5-1) > 0.25 {
				t.Errorf("%v is no seventh", b)
			}
		}
		if dense := d.VOptimal(3)[1]; math.Abs(dense.Low-offset-60) > 2 || math.Abs(dense.High-offset-80) > 2 {
			t.Errorf("the dense stretch after %g is not found in %v", offset, d.VOptimal(3))
		}
	}
}

// transform returns the wavelet of a series that is merged from parts of a length.
func transform(t *testing.T, series []float64, part, terms int) *Wavelet {
	whole := NewHaar(terms)
	for values := range slices.Chunk(series, part) {
		s := NewHaar(terms)
		for _, x := range values {
			s.Add(x, 1)
		}
		must(t, whole.Merge(&s))
	}
	return whole.Wavelet(terms)
}

func TestWaveletWorkedValues(t *testing.T) {
	w := transform(t, []float64{2, 2, 0, 2, 3, 5, 4, 4}, 3, 8)
	if got := fmt.Sprint(w.mean, w.Terms); got != "2.75 [{4 2.5} {3 2} {5 2} {2 -1}]" {
		t.Errorf("got %s", got)
	}
	if w := transform(t, slices.Concat(slices.Repeat([]float64{1}, 8), []float64{7, 7, 7}), 4, 8); fmt.Sprint(w.Terms) != "[{8 6}]" {
		t.Errorf("one step gives %v", w.Terms)
	}
}

func TestWaveletBoundsHoldAfterMerging(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 5))
	for _, c := range []struct{ length, part, terms int }{{1, 1, 1}, {77, 5, 100}, {1000, 1000, 20}, {20001, 20001, 50}, {20001, 3001, 50}} {
		series, sums := make([]float64, c.length), make([]float64, c.length+1)
		for i := range series {
			series[i] = float64(i/700%3)*50 + random.NormFloat64()
			sums[i+1] = sums[i] + series[i]
		}
		w := transform(t, series, c.part, c.terms)
		var squares float64
		for i, x := range series {
			squares += math.Pow(w.Sum(int64(i), int64(i+1)).Value-x, 2)
		}
		if distance := math.Sqrt(squares); distance > w.distance+1e-6 || c.part == c.length && distance < w.distance-1e-6 || c.terms >= c.length && w.distance > 0 {
			t.Errorf("%v: the series is %v away, and is said to be %v", c, distance, w.distance)
		}
		for range 200 {
			from := random.IntN(c.length)
			to := from + random.IntN(c.length+1-from)
			if got, want := w.Sum(int64(from), int64(to)), sums[to]-sums[from]; want < got.Lower-1e-6 || want > got.Upper+1e-6 {
				t.Fatalf("%v: the sum from %d to %d is %v, want %v", c, from, to, got, want)
			}
		}
	}
}

// Each item must be drawn in proportion to its weight, whether the rows come in one
// sample or in bursts of unequal length.
func TestSamplesAreFair(t *testing.T) {
	const items, trials = 40, 3000
	for _, c := range []struct {
		size              int
		weighted, replace bool
	}{{5, false, false}, {1, true, false}, {5, true, true}, {60, false, true}} {
		weight := func(i int) float64 {
			if c.weighted {
				return float64(1 + i%4*3)
			}
			return 5.5
		}
		var drawn [items]float64
		for seed := range uint64(trials) {
			whole := NewSample(c.size, c.replace)
			for _, burst := range [][2]int{{0, 1}, {1, 33}, {33, items}} {
				s := NewSample(c.size, c.replace)
				for i := burst[0]; i < burst[1]; i++ {
					if d := (Draw{Ticket: Ticket(seed, int64(i), 7), Weight: weight(i), Place: int64(i), Item: []byte{byte(i)}}); s.Wants(d.Ticket, d.Weight) {
						s.Add(d)
					}
				}
				must(t, whole.Merge(&s))
			}
			got, size := whole.Drawn(), 0
			for i, d := range got {
				drawn[d.Item[0]], size = drawn[d.Item[0]]+float64(d.Times), size+d.Times
				if d.Times > 1 && !c.replace || i > 0 && got[i-1].Place >= d.Place {
					t.Fatalf("%v: drew %v", c, got)
				}
			}
			if size != c.size {
				t.Fatalf("%v: drew %v", c, got)
			}
		}
		chiSquared := 0.0
		for i, n := range drawn {
			want := trials * float64(c.size) * weight(i) / (5.5 * items)
			chiSquared += (n - want) * (n - want) / want
		}
		if chiSquared > 72 { // passed once in 1,000 times with 39 degrees of freedom
			t.Errorf("%v: chi-squared is %.0f for %v", c, chiSquared, drawn)
		}
	}
}
