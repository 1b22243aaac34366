package mine

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

// restore moves a slot's transactions out and back in, so that it shares nothing.
func restore(s *Store, slot int32) {
	var rows [][]Label
	for row := range s.Transactions(slot) {
		var labels []Label
		for _, item := range row {
			labels = append(labels, Label(s.Number(item)))
		}
		rows = append(rows, labels)
	}
	empty := s.Rows(slot) - int64(len(rows))
	s.Clear(slot)
	addRows(s, slot, rows...)
	s.AddEmpty(slot, empty)
}

func TestSlidingWindow(t *testing.T) {
	const total = 0
	for _, c := range []struct{ length, paneRows, checkEvery int }{{4, 2, 1}, {4, 60, 1}, {6, 1500, 1}, {300, 40, 67}} {
		length, paneRows := c.length, c.paneRows
		r := rand.New(rand.NewPCG(5, uint64(paneRows)))
		s, m := NewStore(), new(Miner)
		s.Grow(length + 2)
		slot := func(pane int) int32 { return int32(1 + pane%(length+1)) }
		var panes [][][]Label
		for pane := range 30 * c.checkEvery {
			rows := randomRows(r, r.IntN(paneRows+1), 2000, 6)
			for _, row := range rows {
				if len(row) > 2 {
					row[0] += Label(pane) << 20
				}
			}
			panes = append(panes, rows)
			addRows(s, slot(pane), rows...)
			s.Merge(total, slot(pane))
			if pane >= length {
				s.Subtract(total, slot(pane-length))
				s.Clear(slot(pane - length))
			}
			if pane%(11*c.checkEvery) == 10*c.checkEvery {
				restore(s, int32(r.IntN(length+2)))
				restore(s, total)
			}
			if pane%c.checkEvery != 0 {
				continue
			}
			q := Query{MinCount: int64(1 + length*paneRows/1200)}
			check(t, m, s, total, slices.Concat(panes[max(0, pane-length+1):]...), q, goroutines(2))
			check(t, m, s, slot(pane), rows, q, goroutines(2))
		}
		for i := range length + 2 {
			s.Clear(int32(i))
		}
		if s.held != 0 {
			t.Errorf("panes of %d rows: %d bytes held after clearing", paneRows, s.held)
		}
	}
}

func TestWindowThatDrains(t *testing.T) {
	r := rand.New(rand.NewPCG(9, 1))
	s, oldest := NewStore(), 0
	var panes [][][]Label
	for round := range 12 {
		for range r.IntN(40) {
			panes = append(panes, randomRows(r, r.IntN([]int{200, 800}[round%2]), 30, 4))
			addRows(s, int32(len(panes)), panes[len(panes)-1]...)
			s.Merge(0, int32(len(panes)))
		}
		check(t, new(Miner), s, 0, slices.Concat(panes[oldest:]...), Query{MinCount: 5}, goroutines(1))
		for keep := r.IntN(2) * r.IntN(20); oldest < len(panes)-keep; oldest++ {
			s.Subtract(0, int32(oldest+1))
		}
	}
}

func TestSmallPanesAreIndexedOnce(t *testing.T) {
	const length = 4 * bundleRows
	s := NewStore()
	for pane := range int32(length + 3000) {
		addRows(s, 1+pane, []Label{1, 2})
		if s.Merge(0, 1+pane); pane >= length {
			s.Subtract(0, 1+pane-length)
		}
	}
	loose := 0
	s.bags[0].eachBlock(func(b *block) { loose += len(b.flat) / 2 })
	if loose > 2*bundleRows {
		t.Errorf("%d of %d rows have no index", loose, length)
	}
	s.Subtract(0, length) // not the oldest
	check(t, new(Miner), s, 0, slices.Repeat([][]Label{{1, 2}}, length-1), Query{}, goroutines(1))
}

func TestMergeShares(t *testing.T) {
	s := storeOf(randomRows(rand.New(rand.NewPCG(6, 1)), 2*blockRows, 100, 10)...)
	s.Grow(2)
	before := s.held
	if s.Merge(1, 0); s.held > before+200 {
		t.Errorf("merging took %d bytes more than the %d held", s.held-before, before)
	}
}

func internWord(s *Store, word []byte) Item {
	var item [1]Item
	s.InternWords(item[:], word, []Extent{{0, len(word)}})
	return item[0]
}

func TestEverNewWordsAreForgotten(t *testing.T) {
	const panes, paneRows = 400, 200
	word := func(n int) []byte { return fmt.Appendf(nil, "%d%s", n, strings.Repeat("x", n%20)) }
	s, early := NewStore(), 0
	s.Grow(3)
	for pane := range panes {
		entering, leaving := int32(1+pane%2), int32(2-pane%2)
		for n := pane * paneRows; n < (pane+1)*paneRows; n++ {
			s.Add(entering, []Item{internWord(s, word(n)), internWord(s, []byte("in every row"))})
		}
		s.Merge(0, entering)
		s.Subtract(0, leaving)
		s.Clear(leaving)
		n := pane * paneRows
		for row := range s.Transactions(0) {
			if got := s.AppendWord(s.AppendWord(nil, row[0]), row[1]); string(got) != string(word(n))+"in every row" {
				t.Fatalf("row %d holds %q", n, got)
			}
			n++
		}
		if pane < panes/10 {
			early = max(early, s.Bytes())
		} else if s.Bytes() > early*3/2 {
			t.Fatalf("%d bytes at pane %d, and at most %d early on", s.Bytes(), pane, early)
		}
	}
}

func TestWordsAreDistinct(t *testing.T) {
	r := rand.New(rand.NewPCG(7, 1))
	s, items := NewStore(), make(map[string]Item)
	for range 20000 {
		buf := make([]byte, 12+r.IntN(8))
		for i := range buf {
			buf[i] = []byte{0, 0xff}[r.IntN(2)]
		}
		word := buf[r.IntN(12):][:0]
		word = word[:r.IntN(cap(word)+1)]
		item := internWord(s, word)
		if known, ok := items[string(word)]; ok && known != item || string(s.AppendWord(nil, item)) != string(word) {
			t.Fatalf("%q became item %d, which is %q", word, item, s.AppendWord(nil, item))
		}
		items[string(word)] = item
	}
}

func TestRowNumbersWrap(t *testing.T) {
	rows := [][]Label{{1, 2}, {3}, {3, 4, 4}, {1, 5, 2}, {5}}
	s := storeOf(rows[0])
	s.row = math.MaxUint32 - 2
	addRows(s, 0, rows[1:]...)
	check(t, new(Miner), s, 0, rows, Query{}, goroutines(1))
}
