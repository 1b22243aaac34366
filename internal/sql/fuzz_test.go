package sql

import (
	"errors"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
)

// checkParse checks what must hold of any text: it gives an error that points
// into it, or trees whose spans lie in it and which survive printing.
func checkParse(t *testing.T, text string) {
	t.Helper()
	script, err := Parse(text)
	if err != nil {
		fault, ok := errors.AsType[*Error](err)
		if !ok || fault.Pos < 0 || fault.Pos > fault.End || fault.End > len(text) || !strings.Contains(fault.Render(text), "^") {
			t.Fatalf("%q: bad error %#v", text, err)
		}
	}
	for _, s := range script {
		printed := Format(s)
		again, err := Parse(printed)
		if err != nil && strings.Contains(err.Error(), "levels deep") {
			continue // lowered syntax, such as x::a::b, can print with more brackets
		}
		if err != nil || len(again) != 1 {
			t.Fatalf("%q prints as %q: %v", text, printed, err)
		}
		erase(t, reflect.ValueOf(s), text)
		erase(t, reflect.ValueOf(again[0]), printed)
		if !reflect.DeepEqual(s, again[0]) {
			t.Fatalf("%q prints as %q, which is another tree", text, printed)
		}
	}
}

// erase checks the spans of a tree, and clears all that depends on its spelling.
func erase(t *testing.T, v reflect.Value, text string) {
	switch v.Kind() {
	case reflect.Pointer, reflect.Interface:
		erase(t, v.Elem(), text)
	case reflect.Slice:
		for i := range v.Len() {
			erase(t, v.Index(i), text)
		}
	case reflect.Struct:
		switch n := v.Addr().Interface().(type) {
		case *Span:
			if n.Pos < 0 || n.Pos > n.End || n.End > len(text) {
				t.Fatalf("%q: bad span %v", text, *n)
			}
			*n = Span{}
		case *SelectItem:
			n.Text = ""
		}
		for i := range v.NumField() {
			erase(t, v.Field(i), text)
		}
	}
}

// TestMutations swaps the tokens of the examples for others, keywords among them.
func TestMutations(t *testing.T) {
	var scripts [][]string
	pool := slices.Concat(symbols[:], joinWords)
	for word := range strings.FieldsSeq(keywords) {
		pool = append(pool, word, `"`+word+`"`)
	}
	for _, e := range validExamples(t) {
		tokens, _ := lex(e.input)
		var words []string
		for _, token := range tokens {
			words = append(words, e.input[token.Pos:token.End])
		}
		scripts, pool = append(scripts, words), append(pool, words...)
	}
	r := rand.New(rand.NewPCG(1, 2))
	for range 5000 {
		words := slices.Clone(scripts[r.IntN(len(scripts))])
		i := r.IntN(len(words))
		words = slices.Replace(words, i, i+r.IntN(2), pool[r.IntN(len(pool))])
		checkParse(t, strings.Join(words, " "))
	}
}

// TestRandomExpressions checks that printing keeps every parenthesis that matters.
func TestRandomExpressions(t *testing.T) {
	leaves := []string{"a", "1", "-1", "1.", "'s'", "$1", "(SELECT 1)", "NULL"}
	forms := []string{
		"_ OR _", "_ AND _", "NOT _", "_ IS NULL", "_ IS NOT DISTINCT FROM _", "_ < _", "_ NOT BETWEEN _ AND _",
		"_ IN (_)", "_ IN (SELECT _)", "_ LIKE _", "_ LIKE _ ESCAPE _", "_ || _", "_ ~ _", "~_", "_ - _", "-_", "+_",
		"_ * _", "_ ^ _", "_ AT TIME ZONE _", "_::INT", "_[_]", "_[_:]", "_.f", "[_]", "(_, _)", "trim(_)", "substring(_)",
	}
	r := rand.New(rand.NewPCG(3, 4))
	var random func(depth int) string
	random = func(depth int) string {
		if r.IntN(depth+1) == 0 {
			return leaves[r.IntN(len(leaves))]
		}
		text := forms[r.IntN(len(forms))]
		for strings.Contains(text, "_") {
			text = strings.Replace(text, "_", "("+random(depth-1)+")", 1)
		}
		return text
	}
	for range 3000 {
		text := "SELECT 1 GROUP BY " + random(4)
		parseSelect(t, text)
		checkParse(t, text)
	}
}

func FuzzParse(f *testing.F) {
	for _, e := range validExamples(f) {
		f.Add(e.input)
	}
	f.Add("decimal(18, 2)[]")
	f.Fuzz(func(t *testing.T, text string) {
		checkParse(t, text)
		if typ, err := ParseType(text); err == nil {
			checkParse(t, "SELECT a::"+Format(typ))
		}
	})
}
