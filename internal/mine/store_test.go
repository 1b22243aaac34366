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
	const total, length = 0, 4
	for _, paneRows := range []int{2, 60, 1500} {
		r := rand.New(rand.NewPCG(5, uint64(paneRows)))
		s, m := NewStore(), new(Miner)
		s.Grow(length + 2)
		slot := func(pane int) int32 { return int32(1 + pane%(length+1)) }
		var panes [][][]Label
		for pane := range 30 {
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
			if pane%11 == 10 {
				restore(s, int32(r.IntN(length+2)))
				restore(s, total)
			}
			q := Query{MinCount: int64(1 + paneRows/300)}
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

func TestMergeShares(t *testing.T) {
	s := storeOf(randomRows(rand.New(rand.NewPCG(6, 1)), 2*blockRows, 100, 10)...)
	s.Grow(2)
	before := s.held
	if s.Merge(1, 0); s.held > before+100 {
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
