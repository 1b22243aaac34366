package learn

import (
	"bytes"
	"fmt"
	"os"
	"slices"
	"testing"

	"github.com/riffledb/riffle/internal/batch"
)

// fashions is rows whose second category decides the label. Among its first values are "gone", which
// then stays away until the last row, and more one-off ones than a category holds; other words follow.
func fashions() *stream {
	const n = term + 7000
	s, r, words := newStream(n, true, corner), seeded(3), batch.NewVector(batch.Text.Type())
	s.Label, s.Categories[1] = batch.NewVector(batch.Int.Type()), words
	for i := range n {
		label := r.Int64N(2)
		word := fmt.Sprint("new", label)
		switch {
		case i > 20 && i < 1500 && i%4 == 0 || i == n-1:
			word, label = "gone", 2
		case i < 2500:
			word = fmt.Sprint(i)
		}
		if words.AppendValue(word); i%50 == 1 {
			s.Label.AppendValue(nil)
		} else {
			s.Label.AppendValue(label)
		}
	}
	return s
}

func TestOneOffValuesMakeWayForThoseThatRecur(t *testing.T) {
	s := fashions()
	eachMethod(t, func(t *testing.T, settings Settings) {
		settings.Trees = min(settings.Trees, 3)
		whole, c, r := fresh(settings), fresh(settings), seeded(8)
		if got := s.accuracy(whole); got < 0.95 {
			t.Errorf("accuracy %.3f; without the new words it is 0.5", got)
		}
		if got := whole.Values(1).Len(); got > 20 {
			t.Errorf("%d values are still known", got)
		}
		var last []int32
		for rows := s.rows; len(rows) > 0; rows = rows[len(last):] {
			last = s.run(c, rows[:min(len(rows), 1+r.IntN(3000))], ClassOnly, batch.Alone{}, nil)
			c = reloaded(t, c, fresh(settings))
		}
		if !bytes.Equal(saved(t, c), saved(t, whole)) {
			t.Error("batches or saving made a difference")
		}
		if got := c.Labels().Value(int(last[len(last)-1])); settings.Method == HoeffdingTree && got != int64(2) {
			t.Errorf("a value that the tree asks about gives %v", got)
		}
	})
}

// The file was saved by the first release, with a crowded category. It is never rewritten.
func TestAStoredCrowdLoads(t *testing.T) {
	const before = 3000
	s, trained, loaded := fashions(), fresh(Defaults(NaiveBayes)), fresh(Defaults(HoeffdingTree))
	s.run(trained, s.rows[:before], ClassOnly, batch.Alone{}, nil)
	stored, err := os.ReadFile("testdata/crowded.v1")
	if err != nil {
		t.Fatal(err)
	}
	codec := batch.Loading(bytes.NewReader(stored))
	if loaded.Persist(codec); codec.Close() != nil {
		t.Fatal(codec.Err())
	}
	if !slices.Equal(s.run(loaded, s.rows[before:], ClassOnly, batch.Alone{}, nil), s.run(trained, s.rows[before:], ClassOnly, batch.Alone{}, nil)) {
		t.Error("it does not go on as before")
	}
}

func TestValuesThatNeverRecurChangeNothing(t *testing.T) {
	s, c := newStream(term+3000, false, corner), fresh(Defaults(NaiveBayes))
	s.run(c, s.rows[:2000], ClassOnly, batch.Alone{}, nil)
	before := slices.Clone(c.categories[1].hashes)
	if s.run(c, s.rows[2000:], ClassOnly, batch.Alone{}, nil); !slices.Equal(before, c.categories[1].hashes) {
		t.Error("the known values have changed")
	}
}
