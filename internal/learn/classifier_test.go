package learn

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"

	"github.com/riffledb/riffle/internal/batch"
)

// stream is rows with three numbers and two categories.
type stream struct {
	Columns
	rows []int32
}

// newStream draws n rows. The first two numbers are from 0 to 1, and the first category has four values;
// the third number is constant, and the second category never repeats. With gaps, some of each are missing.
func newStream(n int, gaps bool, label func(r *rand.Rand, i int, x, y float64, colour int) any) *stream {
	r, number, text := seeded(7), batch.Float.Type(), batch.Text.Type()
	b := batch.New([]batch.Type{batch.Int.Type(), number, number, number, text, text})
	for i := range n {
		x, y, colour := r.Float64(), r.Float64(), r.IntN(4)
		for j, value := range []any{label(r, i, x, y, colour), x, 1e9 + y, 5.0, fmt.Sprint("c", colour), fmt.Sprint(i)} {
			if gaps && r.IntN(40) == 0 {
				if value = nil; j >= 1 && j <= 3 {
					value = []any{nil, math.NaN(), math.Inf(1), -1e300}[r.IntN(4)]
				}
			}
			b.Cols[j].AppendValue(value)
		}
	}
	return &stream{Columns{b.Cols[0], b.Cols[1:4], b.Cols[4:]}, batch.Iota(nil, 0, n)}
}

func truth(is bool) int64 {
	if is {
		return 1
	}
	return 0
}

func corner(_ *rand.Rand, _ int, x, y float64, colour int) any {
	if colour == 0 {
		return int64(2)
	}
	return truth(x > 0.3 && y > 0.4)
}

func flipping(every int) func(*rand.Rand, int, float64, float64, int) any {
	return func(_ *rand.Rand, i int, x, y float64, _ int) any { return truth((x > y) == (i/every%2 == 0)) }
}

func fresh(s Settings) *Classifier {
	return NewClassifier(s, batch.Int.Type(), 3, []batch.Type{batch.Text.Type(), batch.Text.Type()})
}

// run returns the number of each row's class, and calls each, unless nil, after every block.
func (s *stream) run(c *Classifier, rows []int32, want Want, workers batch.Workers, each func(*Sheet, []int32)) (classes []int32) {
	var sheet Sheet
	for len(rows) > 0 {
		n := c.Run(&sheet, &s.Columns, rows, want, workers)
		if each != nil {
			each(&sheet, rows[:n])
		}
		classes, rows = append(classes, sheet.Classes...), rows[n:]
	}
	return classes
}

// accuracy returns that of the last 2,000 rows.
func (s *stream) accuracy(c *Classifier) float64 {
	var right, all float64
	classes := s.run(c, s.rows, ClassOnly, batch.Alone{}, nil)
	for i := len(classes) - 2000; i < len(classes); i++ {
		if !s.Label.IsNull(i) {
			right, all = right+float64(truth(c.Labels().Value(int(classes[i])) == s.Label.Value(i))), all+1
		}
	}
	return right / all
}

func eachMethod(t *testing.T, check func(t *testing.T, s Settings)) {
	for m := range NaiveBayes + 1 {
		t.Run(fmt.Sprint("method ", m), func(t *testing.T) {
			s := Defaults(m)
			s.Trees = min(s.Trees, 5)
			check(t, s)
		})
	}
}

func TestClassifiersLearnDespiteBadFeatures(t *testing.T) {
	s := newStream(12_000, true, corner)
	eachMethod(t, func(t *testing.T, settings Settings) {
		if got, least := s.accuracy(fresh(settings)), []float64{0.93, 0.93, 0.9, 0.87}[settings.Method]; got < least {
			t.Errorf("accuracy %.3f, want %.2f", got, least)
		}
	})
}

func TestALateClassIsLearnt(t *testing.T) {
	s := newStream(14_000, false, func(_ *rand.Rand, i int, x, _ float64, colour int) any {
		if i > 5000 && colour == 3 {
			return int64(9)
		}
		return truth(x > 0.5)
	})
	eachMethod(t, func(t *testing.T, settings Settings) {
		if got := s.accuracy(fresh(settings)); got < 0.85 {
			t.Errorf("accuracy %.3f; without the new class it is at most 0.75", got)
		}
	})
}

func TestAdaptiveMethodsFollowAChange(t *testing.T) {
	s := newStream(14_000, false, flipping(10_000))
	eachMethod(t, func(t *testing.T, settings Settings) {
		adapts := settings.Method == AdaptiveTree || settings.Method == AdaptiveForest
		if got := s.accuracy(fresh(settings)); adapts && got < 0.88 || settings.Method == NaiveBayes && got > 0.3 {
			t.Errorf("accuracy %.3f", got)
		}
	})
}

func TestOnlyTheRowsDecide(t *testing.T) {
	s := newStream(5000, true, flipping(1700))
	eachMethod(t, func(t *testing.T, settings Settings) {
		settings.Grace, settings.Memory = 40, 20_000*settings.Trees
		whole, r := fresh(settings), seeded(8)
		want := s.run(whole, s.rows, ClassOnly, batch.Alone{}, nil)
		c := fresh(settings)
		var got []int32
		for len(got) < len(want) {
			rows := s.rows[len(got):min(len(got)+1+r.IntN(300), len(want))]
			got = append(got, s.run(c, rows, Want(r.IntN(3)), threads(1+r.IntN(3)), nil)...)
			loaded := reloaded(t, c, fresh(Defaults(HoeffdingTree)))
			for i, m := range c.members {
				if m.tree.bytes != loaded.members[i].tree.bytes {
					t.Fatalf("a tree counted %d bytes, and has %d", m.tree.bytes, loaded.members[i].tree.bytes)
				}
			}
			c = loaded
		}
		if !slices.Equal(got, want) || !bytes.Equal(saved(t, c), saved(t, whole)) {
			t.Error("batches, threads, what was wanted or saving made a difference")
		}
	})
}

func TestARowWithNoLabelLeavesNoTrace(t *testing.T) {
	s := newStream(3000, true, corner)
	eachMethod(t, func(t *testing.T, settings Settings) {
		all, labelled := fresh(settings), fresh(settings)
		s.run(all, s.rows, ClassOnly, batch.Alone{}, nil)
		s.run(labelled, slices.DeleteFunc(slices.Clone(s.rows), func(row int32) bool { return s.Label.IsNull(int(row)) }), ClassOnly, batch.Alone{}, nil)
		if !bytes.Equal(saved(t, all), saved(t, labelled)) {
			t.Error("the models differ")
		}
	})
}

func TestARowIsAnsweredBeforeItIsLearnt(t *testing.T) {
	s := newStream(MaxValues+50, false, func(_ *rand.Rand, i int, _, _ float64, _ int) any { return int64(i) })
	eachMethod(t, func(t *testing.T, settings Settings) {
		settings.Trees, settings.Grace = 1, 1e6
		leftOut := 0
		for i, class := range s.run(fresh(settings), s.rows, ClassOnly, batch.Alone{}, func(sheet *Sheet, _ []int32) { leftOut += sheet.LeftOut }) {
			if int(class) > i {
				t.Fatalf("row %d was given its own class", i)
			}
		}
		if leftOut != 50 {
			t.Errorf("%d rows were left out, want the 50 with too many classes", leftOut)
		}
	})
}

func TestChancesAddUpAndFavourTheClass(t *testing.T) {
	s := newStream(3000, true, corner)
	eachMethod(t, func(t *testing.T, settings Settings) {
		s.run(fresh(settings), s.rows, Chances, batch.Alone{}, func(sheet *Sheet, _ []int32) {
			for i, class := range sheet.Classes {
				chances, total := sheet.Chances(i), 0.0
				for _, c := range chances {
					total += c
				}
				if math.Abs(total-float64(min(class, 1))) > 1e-9 || chances[class] != slices.Max(chances) {
					t.Fatalf("class %d with chances %v", class, chances)
				}
			}
		})
	})
}

func TestARowMeetsItsRule(t *testing.T) {
	s := newStream(4000, false, corner)
	eachMethod(t, func(t *testing.T, settings Settings) {
		c, longest := fresh(settings), 0
		s.run(c, s.rows, Rule, batch.Alone{}, func(sheet *Sheet, rows []int32) {
			longest = max(longest, len(sheet.Rule))
			for _, cond := range sheet.Rule {
				passed := s.Numbers[cond.Feature].Floats[rows[0]] <= cond.Threshold
				if cond.Code != 0 {
					passed = c.Values(cond.Feature).Value(int(cond.Code)) == s.Categories[cond.Feature].Value(int(rows[0]))
				}
				if passed != cond.Passed {
					t.Fatalf("row %d does not meet %v", rows[0], cond)
				}
			}
		})
		if (longest >= 2) == (settings.Method == NaiveBayes) {
			t.Errorf("the longest rule has %d conditions", longest)
		}
	})
}

func liveHeap() int {
	runtime.GC()
	var m runtime.MemStats
	runtime.ReadMemStats(&m)
	return int(m.HeapAlloc)
}

func TestTreesKeepToTheirMemory(t *testing.T) {
	s := newStream(30_000, false, func(_ *rand.Rand, _ int, x, y float64, colour int) any { return int64(x*5+y*y*7+float64(colour)) % 3 })
	for _, m := range []Method{HoeffdingTree, AdaptiveTree, AdaptiveForest} {
		settings := Defaults(m)
		settings.Grace, settings.Tie, settings.Trees = 20, 0.5, min(settings.Trees, 2)
		before, free := liveHeap(), fresh(settings)
		s.run(free, s.rows, ClassOnly, batch.Alone{}, nil)
		if used := liveHeap() - before; free.Bytes() < used*2/3 || free.Bytes() > used*3/2 {
			t.Errorf("method %d reports %d bytes and holds %d", m, free.Bytes(), used)
		}
		settings.Memory = free.Bytes() / 4
		bounded, peak := fresh(settings), 0
		s.run(bounded, s.rows, ClassOnly, batch.Alone{}, func(*Sheet, []int32) {
			for _, member := range bounded.members {
				peak = max(peak, member.tree.root.bytes())
			}
		})
		if room := bounded.design.room; peak > room || peak < room/2 {
			t.Errorf("method %d: a tree took %d bytes of %d", m, peak, room)
		}
	}
}

func TestTimesLog(t *testing.T) {
	for x := 1e-3; x < 1e9; x *= 1.037 {
		if got, want := timesLog(x), x*math.Log2(x); math.Abs(got-want) > x/50_000 {
			t.Fatalf("at %v it is %v, want %v", x, got, want)
		}
	}
}
