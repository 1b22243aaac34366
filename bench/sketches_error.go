package main

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/sketch"
)

// zipfRows is a seeded stream with its exact answers.
type zipfRows struct {
	values  []int64
	keys    []uint64
	digests []sketch.Digest
	counts  map[uint64]int64
}

func newZipfRows(n int, seed uint64) *zipfRows {
	next, v := rand.NewZipf(rand.New(rand.NewPCG(seed, 0)), 1.05, 1, 1<<30), batch.NewVector(batch.Int.Type())
	v.Reset(n)
	r := &zipfRows{values: make([]int64, n), counts: map[uint64]int64{}}
	for i := range n {
		r.values[i] = 1 + int64(next.Uint64())
		v.Ints[i] = r.values[i] + int64(seed)<<32 // so that each seed has other hashes
	}
	r.keys, r.digests = new(sketch.Hasher).Keys(v), new(sketch.Hasher).Digests(v)
	for _, key := range r.keys {
		r.counts[key]++
	}
	return r
}

// A method builds one kind of sketch, and returns the bytes that it holds and its error.
type method struct {
	name    string
	measure func(r *zipfRows, a sketch.Accuracy) (bytes int, off float64, err error)
}

func distinctError[T any, P interface {
	*T
	sketch.Counter
	Add(sketch.Digest)
	Bytes() int
}](name string, empty func(sketch.Accuracy) (T, error)) method {
	return method{name, func(r *zipfRows, a sketch.Accuracy) (int, float64, error) {
		s, err := empty(a)
		for _, d := range r.digests {
			P(&s).Add(d)
		}
		return P(&s).Bytes(), P(&s).Distinct().Value/float64(len(r.counts)) - 1, err
	}}
}

func quantileError(r *zipfRows, a sketch.Accuracy) (int, float64, error) {
	s, err := sketch.NewQuantiles(a.Error)
	for _, x := range r.values {
		s.Add(float64(x))
	}
	d, sorted, worst := s.Distribution(), slices.Sorted(slices.Values(r.values)), 0.0
	for p := 1; p < 100; p++ {
		worst = max(worst, math.Abs(math.Trunc(d.Quantile(float64(p)/100).Value)/float64(sorted[(p*len(sorted)+99)/100-1])-1))
	}
	return s.Bytes(), worst, err
}

// countError is the worst error in any value's count, as a share of the rows.
func (r *zipfRows) countError(estimate func(key uint64) int64) (worst float64) {
	for key, n := range r.counts {
		worst = max(worst, math.Abs(float64(estimate(key)-n))/float64(len(r.keys)))
	}
	return worst
}

func heavyError(name string, m sketch.Method) method {
	return method{name, func(r *zipfRows, a sketch.Accuracy) (int, float64, error) {
		a.Error /= 10
		s, err := sketch.NewHeavy(m, a)
		var item []byte
		for _, key := range r.keys {
			if !s.Bump(key, 1) {
				item = strconv.AppendUint(item[:0], key, 36)
				s.Insert(key, 1, item)
			}
			err = cmp.Or(err, s.EndRow(1))
		}
		found := map[uint64]int64{}
		for _, c := range s.Frequent(nil, 1) {
			key, _ := strconv.ParseUint(string(c.Item), 36, 64)
			found[key] = c.Value
		}
		return s.Bytes(), r.countError(func(key uint64) int64 { return found[key] }), err
	}}
}

func (r *zipfRows) linear(g sketch.Grid, err error) (*sketch.Linear, error) {
	s := sketch.NewLinear(g)
	for _, key := range r.keys {
		err = cmp.Or(err, s.Add(key, 1, 1))
	}
	return &s, err
}

func gridError(name string, shape func(sketch.Accuracy) (sketch.Grid, error)) method {
	return method{name, func(r *zipfRows, a sketch.Accuracy) (int, float64, error) {
		a.Error /= 10
		s, err := r.linear(shape(a))
		frequency := s.Frequencies()
		return s.Bytes(), r.countError(func(key uint64) int64 { return frequency(key).Value }), err
	}}
}

func (r *zipfRows) moment(k float64) (sum float64) {
	for _, n := range r.counts {
		sum += math.Pow(float64(n), k)
	}
	return sum
}

func secondMomentError(r *zipfRows, a sketch.Accuracy) (int, float64, error) {
	s, err := r.linear(sketch.AMS(a))
	return s.Bytes(), s.SecondMoment().Value/r.moment(2) - 1, err
}

func momentError(k float64) method {
	return method{fmt.Sprint("k = ", k), func(r *zipfRows, a sketch.Accuracy) (int, float64, error) {
		s, err := sketch.NewMoment(a)
		for _, key := range r.keys {
			err = cmp.Or(err, s.Add(key))
		}
		return s.Bytes(), s.Estimate(k).Value/r.moment(k) - 1, err
	}}
}

// errorCurves prints the error of each method against its size, and plots it.
func (b *bench) errorCurves() error {
	rows, asked := b.scaled(500_000), []float64{0.2, 0.1, 0.05, 0.02, 0.01}
	var columns []string
	for _, e := range asked {
		columns = append(columns, fmt.Sprintf("error %g", e))
	}
	t := b.table(fmt.Sprintf("Memory and measured error (root mean square of %d seeds) on %d Zipf values, by the error asked for. "+
		"Counts are asked for a tenth of it.", 2*b.runs, rows), columns...)
	var streams []*zipfRows
	var panels []panel
	for _, family := range []struct {
		name, title string
		methods     []method
	}{
		{"distinct", "Distinct count: relative error", []method{distinctError("hll", sketch.NewHLL), distinctError("theta", sketch.NewTheta)}},
		{"quantiles", "Quantiles: relative error of the worst percentile", []method{{"bins", quantileError}}},
		{"counts", "Counts: worst error, as a share of the rows", []method{
			heavyError("space_saving", sketch.SpaceSaving), heavyError("lossy", sketch.Lossy), heavyError("probabilistic_lossy", sketch.ProbabilisticLossy),
			gridError("count_min", sketch.CountMin), gridError("count_sketch", sketch.CountSketch)}},
		{"moment", "Frequency moments: relative error", []method{momentError(0.5), {"k = 2", secondMomentError}, momentError(3)}},
	} {
		p := panel{title: family.title}
		for _, m := range family.methods {
			t.run(family.name+", "+m.name, func() (cells []string, err error) {
				for seed := len(streams); seed < 2*b.runs; seed++ {
					streams = append(streams, newZipfRows(rows, uint64(seed)))
				}
				c := curve{name: m.name}
				for _, e := range asked {
					at, err := m.mean(streams, sketch.Accuracy{Error: e, Delta: 0.01})
					if err != nil {
						return nil, err
					}
					c.points, cells = append(c.points, at), append(cells, fmt.Sprintf("%.4g KB, %s", math.Round(at.bytes/100)/10, percent(at.error)))
				}
				p.curves = append(p.curves, c)
				return cells, nil
			})
		}
		panels = append(panels, p)
	}
	if streams == nil {
		return nil
	}
	path := filepath.Join(b.dir, "summaries.svg")
	b.printf("\nThe plot is in %s.\n", path)
	return os.WriteFile(path, []byte(plot(panels)), 0o644)
}

func (m method) mean(streams []*zipfRows, a sketch.Accuracy) (at point, err error) {
	n := float64(len(streams))
	for _, r := range streams {
		bytes, off, err := m.measure(r, a)
		if err != nil {
			return at, err
		}
		at.bytes, at.error = at.bytes+float64(bytes)/n, at.error+off*off/n
	}
	at.error = math.Sqrt(at.error)
	return at, nil
}
