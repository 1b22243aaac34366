package mine

import (
	"errors"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/riffledb/riffle/internal/batch"
)

// newLossy returns a counter with short batches, so that few rows make many folds.
func newLossy(slots, maxSize int) *Lossy {
	l := NewLossy(NewStore(), Ratio{1, 50}, maxSize)
	l.batch = 400
	l.Grow(slots)
	return l
}

// drifting returns rows whose items move on with the pane.
func drifting(r *rand.Rand, pane, n int) [][]Label {
	rows := randomRows(r, n, 40, 5)
	for _, row := range rows {
		for k, x := range row {
			row[k] = x + Label(pane)*(x%2)
		}
	}
	return rows
}

// feed adds rows to a slot in blocks of 100, through the last slot.
func feed(l *Lossy, slot int32, rows [][]Label) {
	pane := int32(len(l.summaries) - 1)
	for block := range slices.Chunk(rows, 100) {
		addRows(l.store, pane, block...)
		l.Merge(slot, pane)
		l.Clear(pane)
	}
}

func TestLossyKeepsItsPromises(t *testing.T) {
	r := rand.New(rand.NewPCG(30, 1))
	for round := range 12 {
		l := newLossy(4, round%4)
		var rows [][]Label
		for pane := range 1 + r.IntN(8) {
			more := drifting(r, pane/3, r.IntN(2500))
			feed(l, 1, more)
			if !l.Restore(2, l.Folded(1)) {
				t.Fatal("a summary was not restored")
			}
			l.store.Merge(2, 1)
			l.Merge(0, 2)
			l.Clear(1)
			l.Clear(2)
			rows = append(rows, more...)
		}
		n := int64(len(rows))
		q := Query{MinCount: n/30 + 1, MaxSize: round % 4}
		mine := func(q Query) []found {
			return collect(t, l.store, func(c Consumer) error { return l.Mine(t.Context(), 0, q, goroutines(2), c) })
		}
		got, truth := mine(q), countsOf(byDefinition(rows, Query{MinCount: n / 100, MaxSize: q.MaxSize}))
		var plain []found
		for _, f := range got {
			set, upper := (&Itemsets{f.set, []uint32{0, uint32(len(f.set))}, []int64{f.count}}).Noted(0)
			if count := truth[keyOf(set)]; count < f.count || count > upper || upper-f.count > n/50 || upper < q.MinCount {
				t.Fatalf("%v is in %d of %d rows, and was given as %d to %d", set, count, n, f.count, upper)
			}
			delete(truth, keyOf(set))
			plain = append(plain, found{set, f.count})
		}
		for _, count := range truth {
			if count >= q.MinCount || l.Rows(0) != n {
				t.Fatalf("a set in %d of %d rows was missed", count, n)
			}
		}
		q.Top = 5
		same(t, q, mine(q), got[:min(5, len(got))])
		for _, q := range []Query{{MinCount: q.MinCount, Kind: Closed}, {MinCount: q.MinCount, Kind: Maximal}} {
			if got, want := mine(q), ofKind(slices.Clone(plain), q); round%4 == 0 && len(got) != len(want) {
				t.Fatalf("%+v: %d sets, want %d", q, len(got), len(want))
			}
		}
	}
}

// The sets of each pane are new, and never come again.
func TestLossyMemoryIsFlat(t *testing.T) {
	l := newLossy(3, 0)
	var peaks [2]int
	for pane := range Label(600) {
		rows := make([][]Label, 700)
		for i := range rows {
			rows[i] = []Label{1000*pane + Label(i%10), 1000*pane + 10 + Label(i%7), 1000*pane + 20 + Label(i%100)}
		}
		feed(l, 1, rows)
		l.Merge(0, 1)
		l.Clear(1)
		late := oneIf(pane >= 150)
		peaks[late] = max(peaks[late], l.store.Bytes()+l.Bytes())
	}
	if peaks[1] > 3*peaks[0]/2 {
		t.Errorf("grew from %d to %d bytes", peaks[0], peaks[1])
	}
	if l.Clear(0); l.store.held != 0 {
		t.Errorf("%d bytes are left", l.store.held)
	}
}

func TestLossyKeepsAFailure(t *testing.T) {
	l := newLossy(3, 0)
	feed(l, 0, drifting(rand.New(rand.NewPCG(31, 1)), 0, 1000))
	l.Restore(1, Folded{Failed: true, Sets: slices.Values([][]Item{})})
	l.Merge(0, 1)
	if err := l.Mine(t.Context(), 0, Query{}, batch.Alone{}, nil); !errors.Is(err, ErrTooMany) || !errors.Is(l.Fold(0), ErrTooMany) {
		t.Errorf("error %v", err)
	}
}
