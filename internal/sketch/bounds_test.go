package sketch

import (
	"bufio"
	"compress/gzip"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"

	"github.com/riffledb/riffle/internal/batch"
)

const (
	trialRows  = 6000
	trialSeeds = 30
	trialPanes = 6
)

// trial is some rows, and a way to put a sketch of them together.
type trial struct {
	values []uint64
	keys   []uint64 // of the values, different for each seed
	counts map[uint64]int64
	stale  []uint64 // keys that slide through before
	panes  int
}

// misses counts how often something that is promised fails.
type misses struct{ missed, of float64 }

func (m *misses) note(held bool) {
	if m.of++; !held {
		m.missed++
	}
}

// atMost allows three standard deviations above the promised rate.
func (m *misses) atMost(t *testing.T, what string, rate float64) {
	t.Helper()
	if t.Logf("%s: %v of %v", what, m.missed, m.of); m.of == 0 || m.missed > m.of*rate+3*math.Sqrt(m.of*rate) {
		t.Errorf("%s missed %v times in %v, and %v is promised", what, m.missed, m.of, rate)
	}
}

func holds[T int64 | float64](x Interval[T], truth T) bool {
	return x.Lower <= truth && truth <= x.Upper
}

func realItems(t *testing.T) (items []uint64) {
	if os.Getenv("RIFFLE_DATA") == "" {
		t.Skip("set RIFFLE_DATA to the folder of real data sets")
	}
	file, err := os.Open(filepath.Join(os.Getenv("RIFFLE_DATA"), "baskets", "kosarak-100k.dat.gz"))
	must(t, err)
	defer file.Close() //nolint:errcheck // only read
	text, err := gzip.NewReader(file)
	must(t, err)
	words := bufio.NewScanner(text)
	for words.Split(bufio.ScanWords); len(items) < 2*trialRows*trialSeeds && words.Scan(); {
		item, err := strconv.ParseUint(words.Text(), 10, 64)
		must(t, err)
		items = append(items, item)
	}
	return items
}

// eachStream runs a test on each kind of data, with a trial for each seed. Half of
// them are merged from panes.
func eachStream(t *testing.T, test func(t *testing.T, trials []trial)) {
	for _, name := range []string{"uniform", "zipf", "clicks"} {
		t.Run(name, func(t *testing.T) {
			random := rand.New(rand.NewPCG(6, 6))
			next := func() uint64 { return random.Uint64N(4000) }
			switch name {
			case "zipf":
				next = rand.NewZipf(random, 1.1, 1, 1e6).Uint64
			case "clicks":
				items := realItems(t)
				next = func() (item uint64) { item, items = items[0], items[1:]; return item }
			}
			trials := make([]trial, trialSeeds)
			for seed := range trials {
				c := trial{counts: map[uint64]int64{}, panes: 1 + seed%2*(trialPanes-1)}
				for range trialRows {
					value := next()
					key := scramble(value + uint64(seed)<<32)
					c.values, c.keys, c.stale = append(c.values, value), append(c.keys, key), append(c.stale, scramble(next()+uint64(seed)<<32))
					c.counts[key]++
				}
				trials[seed] = c
			}
			test(t, trials)
		})
	}
}

type summary[T any] interface {
	*T
	Merge(*T) error
	Encode(*batch.Encoder)
	Decode(*batch.Decoder)
}

// panesOf returns a sketch of each pane of the keys, saved and restored.
func panesOf[T any, P summary[T]](t *testing.T, keys []uint64, n int, empty *T, add func(P, uint64)) (panes []*T) {
	for part := range slices.Chunk(keys, len(keys)/n) {
		s, restored := P(new(*empty)), P(new(*empty))
		for _, key := range part {
			add(s, key)
		}
		var e batch.Encoder
		s.Encode(&e)
		d := batch.Decoder{Buf: e.Buf}
		restored.Decode(&d)
		must(t, d.Err)
		panes = append(panes, restored)
	}
	return panes
}

func build[T any, P summary[T]](t *testing.T, keys []uint64, n int, empty *T, add func(P, uint64)) P {
	whole := P(new(*empty))
	for _, pane := range panesOf(t, keys, n, empty, add) {
		must(t, whole.Merge(pane))
	}
	return whole
}

// slide moves a window over the stale keys, a pane at a time, until it holds just the others.
func slide[T any, P summary[T]](t *testing.T, c trial, empty *T, add func(P, uint64), enter, leave func(to, from *T) error) P {
	window, panes := new(*empty), panesOf(t, slices.Concat(c.stale, c.keys), 2*c.panes, empty, add)
	for i, pane := range panes {
		if must(t, enter(window, pane)); i >= c.panes {
			must(t, leave(window, panes[i-c.panes]))
		}
	}
	return window
}

func TestDistinctCountsKeepTheirPromise(t *testing.T) {
	eachStream(t, func(t *testing.T, trials []trial) {
		var interval, accuracy misses
		for i, c := range trials {
			for j, a := range []Accuracy{{0.3, 0.05}, {0.15, 0.05}, {0.05, 0.05}} {
				hll := func(panes int) Counter {
					return build(t, c.keys, panes, made(NewHLL(a)), func(s *HLL, key uint64) { s.Add(digestWord(key + uint64(j))) })
				}
				theta := func(panes int) Counter {
					return build(t, c.keys, panes, made(NewTheta(a)), func(s *Theta, key uint64) { s.Add(digestWord(key + uint64(j))) })
				}
				for _, counter := range []func(int) Counter{hll, theta} {
					s, truth := counter(c.panes), float64(len(c.counts))
					interval.note(holds(s.Distinct(), truth))
					accuracy.note(math.Abs(s.Distinct().Value/truth-1) <= a.Error)
					if i == 1 && !slices.Equal(s.AppendTo(nil), counter(1).AppendTo(nil)) {
						t.Errorf("merging changes %s", Describe(s))
					}
				}
			}
		}
		interval.atMost(t, "the interval", 0.05)
		accuracy.atMost(t, "the error", 0.05)
	})
}

func TestSetOperationsKeepTheirPromise(t *testing.T) {
	eachStream(t, func(t *testing.T, trials []trial) {
		var interval misses
		for _, c := range trials {
			empty, add := made(NewTheta(Accuracy{0.2, 0.05})), func(s *Theta, key uint64) { s.Add(digestWord(key)) }
			a, b := build(t, c.keys, c.panes, empty, add), build(t, c.stale, 1, empty, add)
			both := map[uint64]bool{}
			for _, key := range c.stale {
				if c.counts[key] > 0 {
					both[key] = true
				}
			}
			interval.note(holds(a.Intersect(b).Distinct(), float64(len(both))))
			interval.note(holds(a.Except(b).Distinct(), float64(len(c.counts)-len(both))))
			if none := a.Except(a).Distinct(); none.Value != 0 || none.Lower != 0 {
				t.Fatalf("a set less itself has %v", none)
			}
		}
		interval.atMost(t, "the interval", 0.05)
	})
}

func TestQuantilesNeverMiss(t *testing.T) {
	eachStream(t, func(t *testing.T, trials []trial) {
		for _, c := range trials[:6] {
			empty, add := made(NewQuantiles(0.05)), func(s *Quantiles, value uint64) { s.Add(float64(value) - 40) }
			empty.room = 100
			s := build(t, c.values, c.panes, empty, add)
			if !slices.Equal(s.AppendTo(nil), build(t, c.values, 1, empty, add).AppendTo(nil)) {
				t.Error("merging changes the sketch")
			}
			d, sorted := s.Distribution(), slices.Sorted(slices.Values(c.values))
			for percent := 1; percent <= 100; percent++ {
				got, want := d.Quantile(float64(percent)/100), float64(sorted[percent*trialRows/100-1])-40
				if !holds(got, want) || math.Abs(got.Value-want) > 0.05*math.Abs(want) {
					t.Fatalf("percentile %d is %v, want %v", percent, got, want)
				}
			}
		}
	})
}

func TestFrequenciesKeepTheirPromise(t *testing.T) {
	a := Accuracy{0.02, 0.02}
	eachStream(t, func(t *testing.T, trials []trial) {
		for _, grid := range []*Grid{made(CountMin(a)), made(CountSketch(a))} {
			var interval, accuracy, negative misses
			for _, c := range trials[:6] {
				s := slide(t, c, new(NewLinear(*grid)), func(s *Linear, key uint64) { must(t, s.Add(key, 1, 1)) }, (*Linear).Merge, (*Linear).Subtract)
				frequency := s.Frequencies()
				for key, n := range c.counts {
					interval.note(holds(frequency(key), n))
					accuracy.note(math.Abs(float64(frequency(key).Value-n)) <= a.Error*trialRows)
				}
				for _, key := range c.stale {
					must(t, s.Add(key, -2, 1))
					c.counts[key] -= 2
				}
				frequency = s.Frequencies()
				for key, n := range c.counts {
					negative.note(holds(frequency(key), n))
				}
				for _, key := range c.stale {
					c.counts[key] += 2
				}
			}
			interval.atMost(t, "the interval", a.Delta)
			accuracy.atMost(t, "the error", a.Delta)
			negative.atMost(t, "the interval under negative weights", 2*a.Delta)
		}
	})
}

func TestMomentsKeepTheirPromise(t *testing.T) {
	a := Accuracy{0.2, 0.05}
	eachStream(t, func(t *testing.T, trials []trial) {
		var interval, accuracy, higher misses
		for _, c := range trials {
			truth := func(k float64) (sum float64) {
				for _, n := range c.counts {
					sum += math.Pow(float64(n), k)
				}
				return sum
			}
			add := func(s *Linear, key uint64) { _ = s.Add(key, 1, 1) }
			second := slide(t, c, new(NewLinear(*made(AMS(a)))), add, (*Linear).Merge, (*Linear).Subtract).SecondMoment()
			interval.note(holds(second, truth(2)))
			accuracy.note(math.Abs(second.Value/truth(2)-1) <= a.Error)
			s := build(t, c.keys, c.panes, made(NewMoment(a)), func(s *Moment, key uint64) { _ = s.Add(key) })
			for _, k := range []float64{0.5, 3, 4} {
				higher.note(holds(s.Estimate(k), truth(k)))
			}
		}
		interval.atMost(t, "the interval of F2", a.Delta)
		accuracy.atMost(t, "the error of F2", a.Delta)
		higher.atMost(t, "the interval of other moments", 0.05)
	})
}

func TestFrequentItemsKeepTheirPromise(t *testing.T) {
	a := Accuracy{0.01, 0.02}
	const slack, least = trialRows / 100, 2 * trialRows / 100
	add := func(s *Heavy, key uint64) {
		if !s.Bump(key, 1) {
			s.Insert(key, 1, strconv.AppendUint(nil, key, 36))
		}
		_ = s.EndRow(1)
	}
	eachStream(t, func(t *testing.T, trials []trial) {
		for method, rate := range []float64{SpaceSaving: 0, Lossy: 0, ProbabilisticLossy: a.Delta, ByCountMin: 0, ByCountSketch: a.Delta} {
			var promise misses
			for _, c := range trials[:12] {
				empty := made(NewHeavy(Method(method), a))
				s := build(t, c.keys, c.panes, empty, add)
				if Method(method) >= ByCountMin && c.panes > 1 {
					s = slide(t, c, empty, add, (*Heavy).Pool, (*Heavy).Subtract)
				}
				found := map[uint64]bool{}
				for _, item := range Largest(s.Frequent(nil, 1), 30) {
					key, _ := strconv.ParseUint(string(item.Item), 36, 64)
					promise.note(holds(item.Interval, c.counts[key]) && item.Upper-item.Lower <= slack && holds(item.Interval, item.Value))
				}
				for _, item := range s.Frequent(nil, least) {
					key, _ := strconv.ParseUint(string(item.Item), 36, 64)
					found[key] = true
					promise.note(c.counts[key] >= least-slack)
				}
				for key, n := range c.counts {
					if n >= least {
						promise.note(found[key])
					}
				}
			}
			if promise.of > 0 { // Lossy Counting keeps nothing of uniform rows
				promise.atMost(t, "method "+strconv.Itoa(method), rate)
			}
		}
	})
}

// The error is a share of the rows, however many items each holds.
func TestLongRowsKeepThePromise(t *testing.T) {
	random := rand.New(rand.NewPCG(7, 7))
	for method := range ByCountSketch + 1 {
		s, counts := made(NewHeavy(method, Accuracy{0.05, 0.01})), map[string]int64{}
		for row := range 1000 {
			for _, item := range random.Perm(400)[:5+row/20] {
				if counts[strconv.Itoa(item)]++; !s.Bump(scramble(uint64(item)), 1) {
					s.Insert(scramble(uint64(item)), 1, []byte(strconv.Itoa(item)))
				}
			}
			must(t, s.EndRow(1))
		}
		for _, c := range s.Frequent(nil, 1) {
			if !holds(c.Interval, counts[string(c.Item)]) || c.Upper-c.Lower > 50 {
				t.Errorf("method %d gives %v for %d", method, c.Interval, counts[string(c.Item)])
			}
			delete(counts, string(c.Item))
		}
		for item, n := range counts {
			if n > 50 {
				t.Errorf("method %d loses %s, which counts %d", method, item, n)
			}
		}
	}
}
