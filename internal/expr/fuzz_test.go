package expr

import (
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf8"
)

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
