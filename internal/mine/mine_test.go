package mine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/riffledb/riffle/internal/batch"
)

// goroutines runs each worker on a goroutine of its own.
type goroutines int

func (g goroutines) Count() int { return int(g) }

func (g goroutines) Run(work func(int)) {
	var wg sync.WaitGroup
	for i := range int(g) {
		wg.Go(func() { work(i) })
	}
	wg.Wait()
}

// inTurn runs its workers one after another, and counts the calls.
type inTurn struct{ runs int }

func (*inTurn) Count() int { return 3 }

func (t *inTurn) Run(work func(int)) {
	t.runs++
	for i := range t.Count() {
		work(i)
	}
}

// numbers is a Consumer whose labels are the numbers that were interned.
type numbers struct {
	store *Store
	emit  func(worker int, sets *Itemsets) error
}

func (n *numbers) Label(labels []Label, items []Item) {
	for i, item := range items {
		labels[i] = Label(n.store.Number(item))
	}
}

func (n *numbers) Emit(worker int, sets *Itemsets) error { return n.emit(worker, sets) }

func addRows(s *Store, slot int32, rows ...[]Label) {
	s.Grow(int(slot) + 1)
	for _, row := range rows {
		items, keys := make([]Item, len(row)), make([]uint64, len(row))
		for i, x := range row {
			keys[i] = uint64(x)
		}
		s.InternNumbers(items, keys)
		s.Add(slot, items)
	}
}

func storeOf(rows ...[]Label) *Store {
	s := NewStore()
	addRows(s, 0, rows...)
	return s
}

func upTo(n int) []Label {
	row := make([]Label, n)
	for i := range row {
		row[i] = Label(i)
	}
	return row
}

type found struct {
	set   []Label
	count int64
}

func inOrder(a, b found) int {
	return cmp.Or(cmp.Compare(b.count, a.count), slices.Compare(a.set, b.set))
}

// byDefinition tries every larger item against the rows of every frequent set.
func byDefinition(rows [][]Label, q Query) []found {
	var all []found
	var grow func(set []Label, rests [][]Label)
	grow = func(set []Label, rests [][]Label) {
		if len(set) >= max(q.MinSize, 1) {
			all = append(all, found{slices.Clone(set), int64(len(rests))})
		}
		if len(set) == q.MaxSize && q.MaxSize > 0 {
			return
		}
		holding := make(map[Label][][]Label)
		for _, rest := range rests {
			for i, x := range rest {
				holding[x] = append(holding[x], rest[i+1:])
			}
		}
		for x := range maps.Keys(holding) {
			if int64(len(holding[x])) >= q.MinCount {
				grow(append(set, x), holding[x])
			}
		}
	}
	sorted := make([][]Label, len(rows))
	for i, row := range rows {
		sorted[i] = slices.Compact(slices.Sorted(slices.Values(row)))
	}
	grow(nil, sorted)
	slices.SortFunc(all, inOrder)
	return all
}

// collect returns what a search gives, in order if it is too much to have come so.
func collect(t *testing.T, s *Store, search func(Consumer) error) (got []found) {
	t.Helper()
	var mu sync.Mutex
	err := search(&numbers{s, func(_ int, sets *Itemsets) error {
		mu.Lock()
		defer mu.Unlock()
		for i, count := range sets.Counts {
			got = append(got, found{slices.Clone(sets.Set(i)), count})
		}
		return nil
	}})
	if err != nil {
		t.Fatal(err)
	}
	if len(got) > sortedSets {
		slices.SortFunc(got, inOrder)
	}
	return got
}

func same(t *testing.T, what any, got, want []found) {
	t.Helper()
	for i := range min(len(got), len(want)) {
		if inOrder(got[i], want[i]) != 0 {
			t.Fatalf("%+v: result %d is %v, want %v", what, i, got[i], want[i])
		}
	}
	if len(got) != len(want) {
		t.Fatalf("%+v: %d results, want %d", what, len(got), len(want))
	}
}

// check compares a search of a slot with the definition applied to its rows.
func check(t *testing.T, m *Miner, s *Store, slot int32, rows [][]Label, q Query, threads batch.Workers) {
	t.Helper()
	if s.Rows(slot) != int64(len(rows)) {
		t.Fatalf("%d rows, want %d", s.Rows(slot), len(rows))
	}
	same(t, q, collect(t, s, func(c Consumer) error { return m.Mine(t.Context(), s, slot, q, threads, c) }), answer(rows, q))
}

// randomRows draws skewed items, some of which bring a companion with them.
func randomRows(r *rand.Rand, n, items, longest int) [][]Label {
	rows := make([][]Label, n)
	for i := range rows {
		for range r.IntN(longest + 1) {
			x := Label(math.Pow(float64(items+1), r.Float64()))
			if rows[i] = append(rows[i], x*7919%10007); x%5 == 0 {
				rows[i] = append(rows[i], 20000+x)
			}
		}
	}
	return rows
}

func TestSmallBags(t *testing.T) {
	r := rand.New(rand.NewPCG(2, 1))
	var m Miner
	for range 1000 {
		rows := randomRows(r, r.IntN(40), 1+r.IntN(30), r.IntN(12))
		q := Query{MinCount: int64(1 + r.IntN(5)), MinSize: r.IntN(5), MaxSize: r.IntN(8)}
		check(t, &m, storeOf(rows...), 0, rows, q, goroutines(1+r.IntN(3)))
	}
}

func TestLargeBags(t *testing.T) {
	var m Miner
	for i, c := range []struct {
		name                 string
		rows, items, longest int
		q                    Query
	}{
		{"dense", 1500, 16, 24, Query{MinCount: 60}},
		{"projected", 5000, 150, 14, Query{MinCount: 8}},
		{"long tail", 6000, 9000, 8, Query{MinCount: 2}},
		{"pairs", 3000, 9000, 12, Query{MinCount: 1, MaxSize: 2}},
		{"items", 3000, 9000, 12, Query{MinCount: 1, MaxSize: 1}},
		{"middle sizes", 3000, 3000, 12, Query{MinCount: 2, MinSize: 3, MaxSize: 4}},
		{"many blocks", 40000, 5000, 5, Query{MinCount: 5}},
	} {
		t.Run(c.name, func(t *testing.T) {
			rows := randomRows(rand.New(rand.NewPCG(3, uint64(i))), c.rows, c.items, c.longest)
			s := storeOf(rows...)
			check(t, &m, s, 0, rows, c.q, goroutines(4))
			check(t, &m, s, 0, rows, c.q, &inTurn{})
		})
	}
}

func TestOneBasket(t *testing.T) {
	var m Miner
	for _, c := range []struct {
		items int
		q     Query
	}{{4, Query{}}, {15, Query{}}, {14, Query{MinSize: 5, MaxSize: 9}}, {200, Query{MaxSize: 2}}} {
		rows := [][]Label{upTo(c.items)}
		check(t, &m, storeOf(rows...), 0, rows, c.q, goroutines(3))
	}
}

func TestMinSizePrunesTheSearch(t *testing.T) {
	s, n := storeOf(upTo(200)), 0
	err := new(Miner).Mine(t.Context(), s, 0, Query{MinSize: 198}, goroutines(1), &numbers{s, func(_ int, sets *Itemsets) error {
		n += sets.Len()
		return nil
	}})
	if want := 1 + 200 + 200*199/2; err != nil || n != want {
		t.Fatalf("%d sets, want %d; error %v", n, want, err)
	}
}

// allButOne returns n rows, each without one of n items. No item is a perfect
// extension of any set, and a set of k items has the count n-k.
func allButOne(n int) [][]Label {
	rows := make([][]Label, n)
	for i := range rows {
		rows[i] = slices.Delete(upTo(n), i, i+1)
	}
	return rows
}

// runner is a pair of threads that a test starts as it likes.
type runner func(work func(int))

func (runner) Count() int { return 2 }

func (r runner) Run(work func(int)) { r(work) }

func TestSplitLevelsLoseNothing(t *testing.T) {
	const hungry = 1 << 20
	var m Miner
	for _, rows := range [][][]Label{{upTo(16)}, allButOne(15), randomRows(rand.New(rand.NewPCG(8, 1)), 1500, 16, 24)} {
		split := false
		q := Query{MinCount: int64(1 + len(rows)/25)}
		check(t, &m, storeOf(rows...), 0, rows, q, runner(func(work func(int)) {
			m.job.wanted.Store(hungry) // so that every poll gives work away
			work(0)
			split = m.job.tasks != nil
		}))
		if !split {
			t.Errorf("%d rows: no level was split", len(rows))
		}
	}
}

// The second worker starts once the first has claimed every first item, so it
// can emit only what it is given. Its error must then end the search.
func TestIdleWorkerIsGivenWork(t *testing.T) {
	const items = 20
	enough := errors.New("enough")
	for name, rows := range map[string][][]Label{"perfect": {upTo(items)}, "searched": allButOne(items)} {
		var (
			m      Miner
			second func()
			wg     sync.WaitGroup
		)
		s := storeOf(rows...)
		threads := runner(func(work func(int)) {
			second = sync.OnceFunc(func() {
				wg.Go(func() { work(1) })
				for m.job.wanted.Load() == 0 {
					runtime.Gosched()
				}
			})
			work(0)
			wg.Wait()
		})
		err := m.Mine(t.Context(), s, 0, Query{}, threads, &numbers{s, func(worker int, _ *Itemsets) error {
			if worker == 1 {
				return enough
			}
			if m.job.claimed.Load() == items {
				second()
			}
			for m.job.claimed.Load() > items && m.job.wanted.Load() == 0 && !m.job.failed.Load() {
				runtime.Gosched() // the second worker has a task, and is yet to emit
			}
			return nil
		}})
		if !errors.Is(err, enough) {
			t.Errorf("%s: error %v", name, err)
		}
	}
}

// countdown is a context that ends after it has been asked so many times.
type countdown struct {
	context.Context
	left atomic.Int32
}

func (c *countdown) Err() error {
	if c.left.Add(-1) < 0 {
		return context.Canceled
	}
	return nil
}

func TestCancelWhileNothingIsEmitted(t *testing.T) {
	s, ctx := storeOf(allButOne(200)...), &countdown{Context: t.Context()}
	ctx.left.Store(50)
	var m Miner
	err := m.Mine(ctx, s, 0, Query{MinCount: 100, MinSize: 101}, goroutines(3), &numbers{s, func(int, *Itemsets) error {
		return errors.New("no set is that large")
	}})
	if !errors.Is(err, context.Canceled) {
		t.Fatalf("error %v", err)
	}
	rows := allButOne(8)
	check(t, &m, storeOf(rows...), 0, rows, Query{}, goroutines(3))
}

func TestEndlessResultAllocatesLittle(t *testing.T) {
	s, enough := storeOf(upTo(200)), errors.New("enough")
	var m Miner
	allocs := testing.AllocsPerRun(1, func() {
		n := 0
		err := m.Mine(t.Context(), s, 0, Query{}, goroutines(1), &numbers{s, func(_ int, sets *Itemsets) error {
			if n += sets.Len(); n > 5_000_000 {
				return enough
			}
			return nil
		}})
		if !errors.Is(err, enough) {
			t.Errorf("error %v", err)
		}
	})
	if allocs > 10 {
		t.Errorf("%v allocations", allocs)
	}
}

func TestSmallSearchIsCheap(t *testing.T) {
	s, threads := storeOf(randomRows(rand.New(rand.NewPCG(4, 1)), 20, 30, 6)...), &inTurn{}
	out := &numbers{s, func(int, *Itemsets) error { return nil }}
	var m Miner
	allocs := testing.AllocsPerRun(10, func() {
		if err := m.Mine(t.Context(), s, 0, Query{MinCount: 2}, threads, out); err != nil {
			t.Error(err)
		}
	})
	if allocs > 0 || threads.runs > 0 {
		t.Errorf("%v allocations, and threads woken %d times", allocs, threads.runs)
	}
}

func ExampleMiner() {
	s := storeOf([]Label{1, 2, 3}, []Label{1, 2}, []Label{2, 3, 3}, nil)
	err := new(Miner).Mine(context.Background(), s, 0, Query{MinCount: 2}, goroutines(1), &numbers{s, func(_ int, sets *Itemsets) error {
		for i, count := range sets.Counts {
			fmt.Println(sets.Set(i), count)
		}
		return nil
	}})
	fmt.Println(err)
	// Output:
	// [2] 3
	// [1] 2
	// [1 2] 2
	// [2 3] 2
	// [3] 2
	// <nil>
}
