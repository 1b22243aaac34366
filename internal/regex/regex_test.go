package regex

import (
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
)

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
	random := func(most int, pieces string) (text string) {
		list := strings.Fields(pieces)
		for range r.IntN(most + 1) {
			text += list[r.IntN(len(list))]
		}
		return text
	}
	for range 40000 {
		checkRegex(t, random(7, `a b ab é . [^a] \w * + ? *? {2} {1,2} {2,} ( ) (a|) (b*) (ab|a) | ^ $ \b (?i)`), random(10, "a b ab é A - \xff \xa9"))
	}
	checkRegex(t, strings.Repeat("a*", 20)+"c?b", strings.Repeat("a", 200)+"-b")
}

func FuzzPatterns(f *testing.F) {
	f.Add(`(&|^)id=([^&]*)`, "a=1&id=é2&b")
	f.Add(`(?i)k+?\b|x{2,3}`, "KK xxxx")
	f.Fuzz(checkRegex)
}
