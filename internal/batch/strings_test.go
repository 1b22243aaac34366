package batch

import (
	"math/rand/v2"
	"strings"
	"testing"
)

func TestSetStringsKeepsEachString(t *testing.T) {
	r, text := rand.New(rand.NewPCG(1, 2)), strings.Repeat("abcdefghijklmnopqrstuvw", 400)
	values := make([]string, 5000)
	for i := range values[1:] {
		at := r.IntN(len(text) - 20)
		values[i] = text[at : at+r.IntN(20)]
	}
	v := NewVector(Text.Type())
	v.SetStrings(values)
	for i, want := range values {
		if got := string(v.Text(i)); got != want {
			t.Fatalf("row %d is %q, not %q", i, got, want)
		}
	}
}
