package format

import (
	"encoding/json"
	"math/rand/v2"
	"testing"
)

func checkIsJSON(t *testing.T, s []byte) {
	if got, want := IsJSON(s), json.Valid(s); got != want {
		t.Fatalf("%q: got %v, want %v", s, got, want)
	}
}

func TestIsJSONEqualsAStrictLibrary(t *testing.T) {
	const marks = "{}[]\",: \n\\0019.-etn\x01\xc3"
	r := rand.New(rand.NewPCG(1, 2))
	values := []string{`{"id": 1234567890, "a":[0,-1.50,[],{}],"é":{"name":"long enough","b":true}}`, `[null,false,"a\n",1e3]`, `-10.5`, `""`}
	for range 100000 {
		s := []byte(values[r.IntN(len(values))])
		for range r.IntN(3) {
			at := r.IntN(len(s) + 1)
			head, tail := string(s[:at]), string(s[min(at+r.IntN(2), len(s)):])
			s = []byte(head + marks[r.IntN(len(marks)):][:r.IntN(2)] + []string{tail, tail, tail, ""}[r.IntN(4)])
		}
		checkIsJSON(t, s)
	}
}

func FuzzIsJSON(f *testing.F) {
	f.Add([]byte(`{"a": [1,-0.5,{"b":"c"}],"d":null}`))
	f.Fuzz(checkIsJSON)
}
