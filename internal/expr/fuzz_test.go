package expr

import (
	"encoding/json"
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
	p, err := compileLike(pattern, "", false)
	want := regexp.MustCompile("(?s)^" + strings.NewReplacer("%", ".*", "_", ".").Replace(regexp.QuoteMeta(pattern)) + "$").MatchString(text)
	if err != nil || p.matches([]byte(text)) != want {
		t.Fatalf("%q LIKE %q should be %v (%v)", text, pattern, want, err)
	}
}

func TestRandomLikePatterns(t *testing.T) {
	r := rand.New(rand.NewPCG(7, 8))
	random := func(most int, pieces string) (text string) {
		list := strings.Fields(pieces)
		for range r.IntN(most + 1) {
			text += list[r.IntN(len(list))]
		}
		return text
	}
	for range 20000 {
		checkLike(t, random(6, "a b é % _"), random(7, "a b é"))
	}
}

func FuzzLike(f *testing.F) {
	f.Add(`%a_b%`, "xaéb")
	f.Fuzz(func(t *testing.T, pattern, text string) {
		checkLike(t, pattern, text)
	})
}

func FuzzJSON(f *testing.F) {
	f.Add(` {"a": [1, {"b": "}\"\u00e9"}], "c" : null } `)
	f.Add(`[[], {}, -1e3, "\\"]`)
	f.Fuzz(func(t *testing.T, text string) {
		var array []json.RawMessage
		var object map[string]json.RawMessage
		s := []byte(text)
		if json.Unmarshal(s, &array) == nil && jsonLength(s) != int64(len(array)) {
			t.Fatalf("%s has %d elements", text, jsonLength(s))
		}
		for i, want := range array {
			if got := (jsonPath{{index: int64(i), byIndex: true}}).find(s); string(got) != string(want) {
				t.Fatalf("element %d of %s is %s", i, text, got)
			}
		}
		if json.Unmarshal(s, &object) == nil {
			for key := range object {
				if !strings.ContainsRune(key, utf8.RuneError) && !json.Valid(jsonPath{{key: []byte(key), byKey: true}}.find(s)) {
					t.Fatalf("key %q of %s is lost", key, text)
				}
			}
		}
	})
}

// A format or a path gives an error or a valid result, and never a panic.
func FuzzFormats(f *testing.F) {
	for _, seed := range []string{"%-5d|%05.1f|%3$s", "{:*^7}{1:.2f}", "%c %-d %z", `$.a[#-1]."b"`, "/a/0", "$.a[*]"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		quoted := "'" + strings.ReplaceAll(text, "'", "''") + "'"
		for _, call := range []string{"printf(@, 1, -2.5, 'é')", "format(@, 1, -2.5, 'é')", "strftime(now(), @)", `json_extract('{"a": [1, {"b": 2}]}', @)`} {
			e, err := new(binder).parse(strings.Replace(call, "@", quoted, 1))
			if err != nil {
				continue
			}
			if result, ok := e.Value.(string); ok && utf8.ValidString(text) && !utf8.ValidString(result) {
				t.Fatalf("%s with %q gives %q", call, text, result)
			}
		}
	})
}
