package mine

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/riffledb/riffle/internal/batch"
)

func keyOf(set []Label) string {
	var key []byte
	for _, x := range set {
		key = append(key, byte(x), byte(x>>8), byte(x>>16))
	}
	return string(key)
}

func countsOf(sets []found) map[string]int64 {
	counts := make(map[string]int64, len(sets))
	for _, f := range sets {
		counts[keyOf(f.set)] = f.count
	}
	return counts
}

// answer is what a query should give, by filtering all the frequent sets.
func answer(rows [][]Label, q Query) (want []found) {
	switch {
	case q.Rules != nil:
		want = rulesByDefinition(rows, q)
	case q.Kind == All:
		want = byDefinition(rows, q)
	default:
		want = ofKind(byDefinition(rows, Query{MinCount: q.MinCount}), q)
	}
	if q.Top > 0 {
		return want[:min(q.Top, len(want))]
	}
	return want
}

func ofKind(all []found, q Query) []found {
	above := map[string]int64{} // the greatest count of a superset
	for _, f := range all {
		for k := range f.set {
			key := keyOf(slices.Delete(slices.Clone(f.set), k, k+1))
			above[key] = max(above[key], f.count)
		}
	}
	return slices.DeleteFunc(all, func(f found) bool {
		most := above[keyOf(f.set)]
		return most == f.count || q.Kind == Maximal && most > 0 || len(f.set) < q.MinSize || q.MaxSize > 0 && len(f.set) > q.MaxSize
	})
}

// splits yields every way to deal a set into two, neither empty.
func splits(set []Label, visit func(left, right []Label)) {
	for choice := 1; choice < 1<<len(set)-1; choice++ {
		var sides [2][]Label
		for k, x := range set {
			sides[choice>>k&1] = append(sides[choice>>k&1], x)
		}
		visit(sides[0], sides[1])
	}
}

func rulesByDefinition(rows [][]Label, q Query) (rules []found) {
	all, r := byDefinition(rows, q), q.Rules
	counts := countsOf(all)
	for _, f := range all {
		splits(f.set, func(left, right []Label) {
			a, c := counts[keyOf(left)], counts[keyOf(right)]
			if len(right) <= r.MaxConsequent && f.count*int64(r.Confidence.Den) >= a*int64(r.Confidence.Num) &&
				f.count*int64(len(rows))*int64(r.Lift.Den) >= a*c*int64(r.Lift.Num) {
				rules = append(rules, found{slices.Concat(left, []Label{mark}, right, []Label{mark, a, c}), f.count})
			}
		})
	}
	slices.SortFunc(rules, inOrder)
	return rules
}

func TestKindsAndTopOfSmallBags(t *testing.T) {
	r := rand.New(rand.NewPCG(20, 1))
	var m Miner
	for range 1000 {
		rows := randomRows(r, r.IntN(40), 1+r.IntN(30), r.IntN(10))
		q := Query{MinCount: r.Int64N(4), MinSize: r.IntN(4), MaxSize: r.IntN(7), Kind: Kind(r.IntN(3)), Top: r.IntN(2) * r.IntN(40)}
		check(t, &m, storeOf(rows...), 0, rows, q, goroutines(1+r.IntN(3)))
	}
}

func TestKindsAndTopOfLargeBags(t *testing.T) {
	var m Miner
	for i, c := range []struct {
		name                 string
		rows, items, longest int
		minCount             int64
		sieved               bool
	}{
		{"dense", 1200, 14, 22, 60, false},
		{"projected", 4000, 120, 13, 9, false},
		{"long tail", 6000, 9000, 8, 2, true},
		{"every set", 2500, 9000, 4, 1, true},
		{"many blocks", 20000, 5000, 5, 5, true},
	} {
		t.Run(c.name, func(t *testing.T) {
			rows := randomRows(rand.New(rand.NewPCG(21, uint64(i))), c.rows, c.items, c.longest)
			s, all := storeOf(rows...), byDefinition(rows, Query{MinCount: c.minCount})
			for _, q := range []Query{
				{Top: 700}, {Kind: Closed, Top: 900}, {Kind: Closed, Top: 40, MinSize: 3, MaxSize: 3}, {Kind: Maximal, Top: 30},
				{Kind: Maximal, MinSize: 2, MaxSize: 3}, {Kind: Maximal}, {Kind: Closed, MaxSize: 2}, {Kind: Closed},
			} {
				q.MinCount = c.minCount
				want := all
				if q.Kind != All {
					want = ofKind(slices.Clone(all), q)
				}
				if q.Top > 0 {
					want = want[:min(q.Top, len(want))]
				}
				same(t, q, collect(t, s, func(c Consumer) error { return m.Mine(t.Context(), s, 0, q, goroutines(3), c) }), want)
			}
			if sieved := m.job.twins != nil; sieved != c.sieved {
				t.Errorf("sieved is %t", sieved)
			}
		})
	}
}

func TestSplitLevelsLoseNoClosedSet(t *testing.T) {
	var m Miner
	for _, q := range []Query{{Kind: Closed, MinCount: 4}, {Kind: Maximal, MinCount: 7}} {
		rows := allButOne(15)
		check(t, &m, storeOf(rows...), 0, rows, q, runner(func(work func(int)) {
			m.job.wanted.Store(1 << 20)
			work(0)
		}))
	}
}

func TestRules(t *testing.T) {
	r := rand.New(rand.NewPCG(22, 1))
	var m Miner
	for round := range 400 {
		rows := randomRows(r, r.IntN(40), 1+r.IntN(20), r.IntN(6))
		q := Query{MinCount: r.Int64N(4), MaxSize: r.IntN(6), Top: r.IntN(2) * r.IntN(40), Rules: &Rules{
			Confidence: Ratio{r.Uint64N(5), 4}, Lift: Ratio{r.Uint64N(4), 2}, MaxConsequent: 1 + r.IntN(4),
		}}
		if round < 2 {
			rows, q.MinCount, q.MaxSize, q.Top = randomRows(r, 3000, 200, 9), 2, 4, 50*round
		}
		check(t, &m, storeOf(rows...), 0, rows, q, goroutines(1+r.IntN(3)))
	}
}

func TestContrast(t *testing.T) {
	r := rand.New(rand.NewPCG(23, 1))
	var m Miner
	for range 300 {
		items := 1 + r.IntN(12)
		in, out := randomRows(r, r.IntN(30), items, 8), randomRows(r, r.IntN(300), items, r.IntN(9))
		q, ratio := Query{MinCount: 1 + r.Int64N(4), MaxSize: r.IntN(5)}, Ratio{r.Uint64N(20), 2}
		outside := countsOf(byDefinition(out, Query{MaxSize: q.MaxSize}))
		qualifies := map[string]bool{}
		all := byDefinition(in, q)
		for _, f := range all {
			holding, total := f.count+outside[keyOf(f.set)], int64(len(in)+len(out))
			qualifies[keyOf(f.set)] = holding < total && 2*f.count*(total-holding) >= int64(ratio.Num)*holding*(int64(len(in))-f.count)
		}
		var want []found
		for _, f := range all {
			least := qualifies[keyOf(f.set)]
			if least {
				splits(f.set, func(part, _ []Label) { least = least && !qualifies[keyOf(part)] })
			}
			if least {
				want = append(want, found{append(f.set, mark, outside[keyOf(f.set)]), f.count})
			}
		}
		s := storeOf(in...)
		addRows(s, 1, out...)
		same(t, q, collect(t, s, func(c Consumer) error { return m.Contrast(t.Context(), s, 0, 1, q, ratio, goroutines(2), c) }), want)
	}
}

func TestTopOfEndlessTies(t *testing.T) {
	s := storeOf(upTo(300), upTo(300), []Label{7})
	got := collect(t, s, func(c Consumer) error { return new(Miner).Mine(t.Context(), s, 0, Query{Top: 4}, goroutines(2), c) })
	same(t, "top", got, []found{{[]Label{7}, 3}, {upTo(1), 2}, {upTo(2), 2}, {upTo(3), 2}})
}

// Work that grew with the square of the length would take minutes here.
func TestOneVeryLongTransaction(t *testing.T) {
	const long = 120_000
	rows := [][]Label{upTo(long)}
	for x := range Label(long / 2) {
		rows = append(rows, []Label{x, x ^ 1})
	}
	s, m := storeOf(rows...), new(Miner)
	for q, want := range map[Query]int{{MinCount: 2}: 3 * long / 4, {MinCount: 2, Kind: Maximal}: long / 4, {MinCount: 2, Top: 5}: 5} {
		if got := collect(t, s, func(c Consumer) error { return m.Mine(t.Context(), s, 0, q, goroutines(2), c) }); len(got) != want {
			t.Errorf("%+v: %d sets, want %d", q, len(got), want)
		}
	}
	s = storeOf(upTo(long), []Label{3})
	got := collect(t, s, func(c Consumer) error { return m.Mine(t.Context(), s, 0, Query{Kind: Closed}, goroutines(2), c) })
	if fmt.Sprint(len(got), got[0], len(got[1].set)) != fmt.Sprint(2, found{[]Label{3}, 2}, long) {
		t.Errorf("%d closed sets", len(got))
	}
}

func TestTopAmongItemsThatOccurOnce(t *testing.T) {
	r, m := rand.New(rand.NewPCG(5, 5)), new(Miner)
	for range 200 {
		rows := randomRows(r, 1+r.IntN(4), 60, 10)
		q := Query{Top: 1 + r.IntN(6), MinSize: r.IntN(4), MaxSize: r.IntN(5)}
		check(t, m, storeOf(rows...), 0, rows, q, goroutines(2))
	}

	long := upTo(120_000)
	slices.Reverse(long)
	s := storeOf(long, []Label{7})
	got := collect(t, s, func(c Consumer) error { return m.Mine(t.Context(), s, 0, Query{Top: 3}, goroutines(2), c) })
	same(t, "a long transaction", got, []found{{[]Label{7}, 2}, {[]Label{0}, 1}, {[]Label{0, 1}, 1}})
}

func TestHoldingTooManyFails(t *testing.T) {
	const room = 1 << 20
	s := storeOf(upTo(100))
	addRows(s, 1, allButOne(60)...)
	addRows(s, 2, allButOne(60)...)
	for x := range Label(4000) {
		addRows(s, 2, []Label{100 + x}, []Label{100 + x})
	}
	var m Miner
	out := &numbers{s, func(int, *Itemsets) error { return nil }}
	for name, err := range map[string]error{
		"rules":    m.Mine(t.Context(), s, 0, Query{Rules: &Rules{MaxConsequent: 1}, Room: room}, goroutines(2), out),
		"top":      m.Mine(t.Context(), s, 0, Query{Top: 1 << 30, Room: room}, goroutines(2), out),
		"closed":   m.Mine(t.Context(), s, 2, Query{MinCount: 2, Kind: Closed, Room: room}, goroutines(2), out),
		"contrast": m.Contrast(t.Context(), s, 1, 0, Query{MinCount: 30, Room: room}, Ratio{100, 1}, goroutines(2), out),
	} {
		if !errors.Is(err, ErrTooMany) {
			t.Errorf("%s: error %v", name, err)
		}
	}
}

func TestTableSurvivesAClash(t *testing.T) {
	var table setTable
	for i, set := range [][]uint32{{1}, {2}, {3}} {
		table.add(set, uint32(10+i))
	}
	table.index(batch.Alone{})
	clear(table.slots)
	table.insert(table.after(table.after(0)), hashSet([]uint32{1})) // {3} stands in the way of {1}
	table.insert(0, hashSet([]uint32{1}))
	table.insert(table.after(0), hashSet([]uint32{2}))
	values := make([]uint32, 2)
	if table.subsetValues(values, []uint32{1, 2}, 0); !slices.Equal(values, []uint32{11, 10}) {
		t.Errorf("got %v", values)
	}
}
