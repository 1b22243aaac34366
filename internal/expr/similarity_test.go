package expr

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func plainLevenshtein(s, t []rune) int64 {
	row := make([]int64, len(t)+1)
	for j := range row {
		row[j] = int64(j)
	}
	for _, a := range s {
		diagonal := row[0]
		row[0]++
		for j, b := range t {
			diagonal, row[j+1] = row[j+1], min(row[j+1]+1, row[j]+1, diagonal+bit(a != b))
		}
	}
	return row[len(t)]
}

func plainJaro(s, t []rune) float64 {
	taken, reach := make([]bool, len(t)), max(max(len(s), len(t))/2-1, 0)
	var matched []rune
	for i, r := range s {
		for j := max(i-reach, 0); j < min(i+reach+1, len(t)); j++ {
			if !taken[j] && t[j] == r {
				taken[j], matched = true, append(matched, r)
				break
			}
		}
	}
	m, swapped := float64(len(matched)), int64(0)
	if m == 0 {
		return 0
	}
	for j, r := range t {
		if taken[j] {
			swapped, matched = swapped+bit(matched[0] != r), matched[1:]
		}
	}
	return (m/float64(len(s)) + m/float64(len(t)) + (m-float64(swapped/2))/m) / 3
}

func TestSimilaritiesEqualTheirDefinitions(t *testing.T) {
	r, letters := rand.New(rand.NewPCG(3, 4)), []rune("ab1é語 xyzXYZ.,qrs")
	var p textPair[rune]
	var ascii textPair[byte]
	for range 2000 {
		kinds, longest := 1+r.IntN(len(letters)), 1+r.IntN(200)
		random := func() []rune {
			text := make([]rune, r.IntN(longest))
			for i := range text {
				text[i] = letters[r.IntN(kinds)]
			}
			return text
		}
		a, b := random(), random()
		p.s, p.t = runesOf(p.s, []byte(string(a))), runesOf(p.t, []byte(string(b)))
		both, either := 0, 0
		for _, letter := range letters {
			x, y := slices.Contains(a, letter), slices.Contains(b, letter)
			both, either = both+int(bit(x && y)), either+int(bit(x || y))
		}
		if p.levenshtein() != plainLevenshtein(a, b) || p.jaro() != plainJaro(a, b) || either > 0 && p.jaccard() != float64(both)/float64(either) {
			t.Fatalf("wrong for %q and %q", string(a), string(b))
		}
		ascii.s, ascii.t = []byte(string(a)), []byte(string(b))
		if isASCII(ascii.s) && isASCII(ascii.t) && (ascii.levenshtein() != plainLevenshtein(a, b) || ascii.jaro() != plainJaro(a, b)) {
			t.Fatalf("wrong for the bytes of %q and %q", ascii.s, ascii.t)
		}
	}
}
