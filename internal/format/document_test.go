package format

import (
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"testing"
	"testing/iotest"
)

func TestObjectLines(t *testing.T) {
	got, err := io.ReadAll(ObjectLines(strings.NewReader(`[{"a b": [1 2, true], "c":"}\"é" }, {"d":1` + "\n}]")))
	if want := `{"a b":[1 2,true],"c":"}\"é"}` + "\n" + `{"d":1}` + "\n"; string(got) != want || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestObjectLinesDoNotDependOnTheReads(t *testing.T) {
	rng, tokens := rand.New(rand.NewPCG(1, 2)), []string{"{", "}", "[", "]", ",", ":", " ", "\n", "12", "x", `"a b"`, `"{"`, `"\""`, `"é"`, `""`, `"`}
	lines := func(r io.Reader) string {
		text, err := io.ReadAll(ObjectLines(r))
		return fmt.Sprintf("%q, %v", text, err)
	}
	for range 3000 {
		text := "[{"
		for range rng.IntN(30) {
			text += tokens[rng.IntN(len(tokens))]
		}
		if got, want := lines(strings.NewReader(text)), lines(iotest.OneByteReader(strings.NewReader(text))); got != want {
			t.Fatalf("%q gives %s, and a byte at a time %s", text, got, want)
		}
	}
}
