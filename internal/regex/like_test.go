package regex

import (
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"
)

func checkLike(t *testing.T, pattern, text string) {
	if !utf8.ValidString(pattern) || !utf8.ValidString(text) {
		return
	}
	p, err := CompileLike(pattern, "", false)
	want := regexp.MustCompile("(?s)^" + strings.NewReplacer("%", ".*", "_", ".").Replace(regexp.QuoteMeta(pattern)) + "$").MatchString(text)
	if err != nil || p.Matches([]byte(text)) != want {
		t.Fatalf("%q LIKE %q should be %v (%v)", text, pattern, want, err)
	}
}

func TestRandomLikePatterns(t *testing.T) {
	r := rand.New(rand.NewPCG(7, 8))
	for range 20000 {
		checkLike(t, randomText(r, 6, "a b é % _"), randomText(r, 7, "a b é"))
	}
}

func FuzzLike(f *testing.F) {
	f.Add(`%a_b%`, "xaéb")
	f.Fuzz(func(t *testing.T, pattern, text string) {
		checkLike(t, pattern, text)
	})
}
