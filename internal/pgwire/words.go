package pgwire

import (
	"slices"
	"strings"

	"github.com/riffledb/riffle/internal/sql"
)

// words reads the tokens of a statement, and keeps the first mistake in them.
type words struct {
	tokens []sql.Token
	i      int
	err    error
}

func (w *words) done() bool { return w.i >= len(w.tokens) }

func (w *words) at(keys ...string) bool {
	return w.i+len(keys) <= len(w.tokens) &&
		slices.EqualFunc(w.tokens[w.i:w.i+len(keys)], keys, func(t sql.Token, key string) bool { return t.Key == key })
}

func (w *words) accept(keys ...string) bool {
	ok := w.at(keys...)
	if ok {
		w.i += len(keys)
	}
	return ok
}

// any reads one of the keys and returns it, or returns "".
func (w *words) any(keys ...string) string {
	for _, key := range keys {
		if w.accept(key) {
			return key
		}
	}
	return ""
}

func (w *words) expect(key string) {
	if !w.accept(key) {
		w.fail(strings.ToUpper(key))
	}
}

// name reads a name, which is in lower case unless it is quoted.
func (w *words) name() string {
	if w.done() || !w.tokens[w.i].Name {
		w.fail("a name")
		return ""
	}
	w.i++
	if t := w.tokens[w.i-1]; t.Key != "" {
		return t.Key
	}
	return w.tokens[w.i-1].Text
}

func (w *words) fail(expected string) {
	if w.err == nil {
		w.err = sql.Errorf(w.tokens[min(w.i, len(w.tokens)-1)], "expected %s", expected)
	}
}

func (w *words) end() error {
	if !w.done() {
		w.fail("the end of the statement")
	}
	return w.err
}
