package expr

import (
	"slices"
	"strings"
	"testing"

	"github.com/riffledb/riffle/internal/batch"
)

// allTexts returns every way of joining at most n pieces.
func allTexts(n int, pieces ...string) []string {
	all := []string{""}
	if n > 0 {
		for _, rest := range allTexts(n-1, pieces...) {
			for _, piece := range pieces {
				all = append(all, piece+rest)
			}
		}
	}
	return all
}

func TestCharactersAreThoseOfARange(t *testing.T) {
	for _, s := range allTexts(4, "a", "é", "語", "\xa9", "\xe8\xaa", strings.Repeat("x", 45)) {
		var starts []int
		for at := range s {
			starts = append(starts, at)
		}
		n := len(starts)
		starts = append(starts, len(s))
		for k := 1; k < n+2; k++ {
			got := []int{countCharacters([]byte(s)), boundary([]byte(s), int64(k)), boundary([]byte(s), int64(-k))}
			if want := []int{n, starts[min(k, n)], starts[max(n-k, 0)]}; !slices.Equal(got, want) {
				t.Fatalf("%q at %d: got %v, want %v", s, k, got, want)
			}
		}
	}
}

func TestTranslateFollowsItsArgumentsFromRowToRow(t *testing.T) {
	const s = "aéb\x00aab語bé\x00"
	c, text, all := new(call), batch.Text.Type(), allTexts(2, "a", "b", "é", "\x00")
	for i := range len(all) * len(all) {
		from, to := all[i/len(all)], all[i%len(all)]
		want := strings.Map(func(char rune) rune {
			switch at, with := slices.Index([]rune(from), char), []rune(to); {
			case at < 0:
				return char
			case at < len(with):
				return with[at]
			}
			return -1
		}, s)
		c.args = batch.Of([]batch.Type{text, text, text}, [][]any{{s, from, to}}).Cols
		if got := string(translate(c, nil)); got != want {
			t.Fatalf("from %q to %q gives %q, want %q", from, to, got, want)
		}
	}
}
