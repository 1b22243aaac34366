package regex

import (
	"bytes"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// randomText joins at most so many of some pieces, which are given with spaces between them.
func randomText(r *rand.Rand, most int, pieces string) string {
	var text strings.Builder
	list := strings.Fields(pieces)
	for range r.IntN(most + 1) {
		text.WriteString(list[r.IntN(len(list))])
	}
	return text.String()
}

func checkRegex(t *testing.T, pattern, text string) {
	re, err := Compile(pattern, false)
	if err != nil {
		return
	}
	want := slices.Concat(regexp.MustCompile(pattern).FindAllStringSubmatchIndex(text, -1)...)
	if got := re.Find(new(Matcher), []byte(text), -1); !slices.Equal(got, want) {
		t.Fatalf("%q in %q: got %v, want %v", pattern, text, got, want)
	}
}

func TestRandomPatterns(t *testing.T) {
	r := rand.New(rand.NewPCG(7, 8))
	for range 40000 {
		checkRegex(t, randomText(r, 7, `a b ab é . [^a] [ab] k \w * + ? *? {2} {1,2} {2,} ( ) (a|) (b*) (ab|a) | ^ $ \b (?i)`), randomText(r, 10, "a b ab é A \u212a - \xff \xa9"))
	}
	checkRegex(t, "[ab]{40}c", strings.Repeat("ab", 30)+"c")
	checkRegex(t, strings.Repeat("a*", 20)+"c?b", strings.Repeat("a", 200)+"-b")
}

func FuzzPatterns(f *testing.F) {
	f.Add(`(&|^)id=([^&]*)`, "a=1&id=é2&b")
	f.Add(`(?i)k+?\b|x{2,3}`, "KK xxxx")
	f.Fuzz(checkRegex)
}

func TestIndexEqualsThatOfBytes(t *testing.T) {
	r := rand.New(rand.NewPCG(7, 8))
	for range 20000 {
		pieces := []string{"a b", "a a a a a a a b", "a ` b \xe1 \x00 \x01"}[r.IntN(3)]
		s, part := []byte(randomText(r, 1<<r.IntN(10), pieces)), []byte(randomText(r, 1<<r.IntN(6), pieces))
		if got, want := Index(s, part), bytes.Index(s, part); got != want {
			t.Fatalf("%q in %q: got %d, want %d", part, s, got, want)
		}
	}
}
