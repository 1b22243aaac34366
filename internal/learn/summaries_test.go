package learn

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/riffledb/riffle/internal/batch"
)

func seeded(seed uint64) *rand.Rand { return rand.New(rand.NewPCG(seed, 0)) }

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

type threads int

func (n threads) Count() int { return int(n) }

func (n threads) Run(work func(int)) {
	var all sync.WaitGroup
	for worker := range int(n) {
		all.Go(func() { work(worker) })
	}
	all.Wait()
}

func TestComponentsOfMergedPanesEqualThoseOfTheWhole(t *testing.T) {
	const n, width = 3000, 4
	for _, offset := range []float64{0, 1e9} {
		r, centred := seeded(1), mat.NewDense(n, width, nil)
		whole, pane := NewMoments(width), NewMoments(width)
		for i := range n {
			a, b := r.NormFloat64(), r.NormFloat64()
			x := []float64{3 * a, a + b, b/2 + r.NormFloat64()/4, float64(i) / n}
			for j := range x {
				x[j] += offset
				centred.Set(i, j, x[j]-offset)
			}
			if pane.Add(x); r.IntN(100) == 0 || i == n-1 {
				must(t, whole.Merge(&pane))
				pane = NewMoments(width)
			}
		}
		var want stat.PC
		var vectors mat.Dense
		want.PrincipalComponents(centred, nil)
		want.VectorsTo(&vectors)
		got, err := whole.Components(false)
		must(t, err)
		for k, variance := range want.VarsTo(nil) {
			loadings := mat.Col(nil, k, &vectors)
			fixSign(loadings)
			if math.Abs(got[k].Variance/variance-1) > 1e-11 || !slices.EqualFunc(got[k].Loadings, loadings, func(a, b float64) bool { return math.Abs(a-b) < 1e-11 }) {
				t.Errorf("offset %g: component %d is %v, want %v and %v", offset, k, got[k], variance, loadings)
			}
		}
	}
}

func TestAConstantColumnHasNoShare(t *testing.T) {
	m := NewMoments(2)
	for i := range 5 {
		m.Add([]float64{0.1, float64(i)})
	}
	got, err := m.Components(true)
	must(t, err)
	if math.Abs(got[0].Share-1) > 1e-15 || got[1].Variance != 0 || !slices.Equal(got[0].Loadings, []float64{0, 1}) {
		t.Errorf("got %v", got)
	}
}

// The blobs come one after another, and the last is small.
func TestKMeansFindsBlobsInAnyUnits(t *testing.T) {
	sizes := []int64{6000, 5000, 4000, 3000, 40}
	for _, unit := range []float64{1, 1e6} {
		r, scale := seeded(2), unit != 1
		whole, pane := NewMicroClusters(3, 200, scale), NewMicroClusters(3, 200, scale)
		for blob, size := range sizes {
			for range size {
				pane.Add([]float64{1e9 + float64(blob/2)*100 + r.NormFloat64(), unit * (float64(blob%2)*100 + r.NormFloat64()), 7})
				if r.IntN(3000) == 0 {
					must(t, whole.Merge(&pane))
					pane = NewMicroClusters(3, 200, scale)
				}
			}
		}
		if must(t, whole.Merge(&pane)); whole.len() > 300 {
			t.Errorf("%d micro-clusters", whole.len())
		}
		for blob, c := range whole.KMeans(len(sizes), scale) {
			if c.Count != sizes[blob] || math.Abs(c.Center[0]-1e9-float64(blob/2)*100) > 0.5 || !scale && math.Abs(c.Radius-math.Sqrt2) > 0.3 {
				t.Errorf("unit %g: cluster %d is %v", unit, blob, c)
			}
		}
	}
}

func TestKMeansInventsNoCluster(t *testing.T) {
	m := NewMicroClusters(1, 200, false)
	for i := range 3000 {
		m.Add([]float64{float64(i%3) / 10})
	}
	got := m.KMeans(8, false)
	if len(got) != 3 || got[1].Center[0] != 0.1 || got[1].Count != 1000 || got[1].Radius != 0 {
		t.Errorf("got %v", got)
	}
}

func TestCorrelatedEqualsComparingEveryPair(t *testing.T) {
	for seed := range uint64(40) {
		r := seeded(seed)
		n, steps, memory := 2+r.IntN(90), 2+r.IntN(300), float64(r.IntN(2))
		least, absolute := []float64{0.9, 0.5, 0.99, -0.2}[r.IntN(4)], r.IntN(2) == 0
		type value struct {
			series, step int64
			x            float64
		}
		var values []value
		rows, shared := make([][]float64, n), make([]float64, steps)
		for i := range rows {
			level, noise, sign := 0.0, r.Float64()/2, float64(1-2*r.IntN(2))
			for k := range shared {
				if i%6 == 0 {
					shared[k] = r.NormFloat64()
				}
				level = memory*level + sign*shared[k] + noise*r.NormFloat64()
				if i > 0 && k > 0 && r.IntN(20) == 0 { // a gap
					rows[i] = append(rows[i], rows[i][k-1])
					continue
				}
				x := 1e9 + level
				rows[i], values = append(rows[i], x-1e9), append(values, value{int64(i), int64(k), x})
				if k%7 == 0 {
					values = append(values, value{int64(i), int64(k), x})
				}
			}
		}
		if seed%2 == 0 {
			r.Shuffle(len(values), func(i, j int) { values[i], values[j] = values[j], values[i] })
		}
		all := NewSeries(batch.Int.Type())
		for some := range slices.Chunk(values, 500) {
			pane, names := NewSeries(batch.Int.Type()), batch.NewVector(batch.Int.Type())
			var at []int64
			var xs []float64
			for _, v := range some {
				names.Ints, at, xs = append(names.Ints, v.series), append(at, v.step), append(xs, v.x)
			}
			pane.Add(new(Numbering), names, at, xs)
			must(t, all.Merge(&pane))
		}
		var got, want []Pair
		must(t, all.Correlated(t.Context(), least, absolute, threads(1+seed%3), func(pairs []Pair) error {
			for _, p := range pairs {
				got = append(got, Pair{int32(all.Names().Ints[p.A]), int32(all.Names().Ints[p.B]), p.Correlation})
			}
			return nil
		}))
		for a := range rows {
			for b := a + 1; b < n; b++ {
				if c := stat.Correlation(rows[a], rows[b], nil); c >= least || absolute && -c >= least {
					want = append(want, Pair{int32(a), int32(b), c})
				}
			}
		}
		if !slices.EqualFunc(got, want, func(p, q Pair) bool { return p.A == q.A && p.B == q.B && math.Abs(p.Correlation-q.Correlation) < 1e-9 }) {
			t.Fatalf("seed %d: %d pairs, want %d", seed, len(got), len(want))
		}
	}
}

func TestNearLanesEqualsItsTwin(t *testing.T) {
	r, found := seeded(3), uint32(0)
	for range 500 {
		shape := make([]float32, stage*(1+r.IntN(5)))
		columns := make([]float32, tile*len(shape))
		for _, xs := range [][]float32{shape, columns} {
			for i := range xs {
				xs[i] = float32(r.IntN(3)) // whole numbers, so that nothing is rounded
			}
		}
		limit := float32(r.IntN(2 * len(shape)))
		got, want := nearLanes(columns, shape, limit), nearLanesGo(columns, shape, limit)
		if found = cmp.Or(found, want); got != want {
			t.Fatalf("got %032b, want %032b", got, want)
		}
	}
	if found == 0 {
		t.Error("no lane was ever near")
	}
}
