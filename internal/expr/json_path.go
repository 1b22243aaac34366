package expr

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/riffledb/riffle/internal/format"
)

// pathStep goes into an object by key, or into an array by index. A step of a
// JSON pointer that is a number may do either.
type pathStep struct {
	key            []byte
	index          int64
	byKey, byIndex bool
	anyCase        bool // if no key is exactly that, one that differs only in letter case will do
	every          byte // the bracket of what a wildcard goes into, or 0
	// spelling, unless spelt is 0, is the key as it is usually written, in that many bytes.
	spelling format.Prefix
	spelt    int
}

type jsonPath []pathStep

func compilePath(text string) (path jsonPath, err error) {
	if pointer, ok := strings.CutPrefix(text, "/"); ok {
		for key := range strings.SplitSeq(pointer, "/") {
			index, err := strconv.ParseUint(key, 10, 63)
			key = strings.ReplaceAll(strings.ReplaceAll(key, "~1", "/"), "~0", "~")
			path = append(path, pathStep{key: []byte(key), index: int64(index), byKey: true, byIndex: err == nil})
		}
		return path, nil
	}
	r := formatReader{rest: text}
	if r.take("$") == 0 {
		return jsonPath{{key: []byte(text), byKey: true}}, nil
	}
	for r.rest != "" {
		step, ok := readPathStep(&r)
		if !ok {
			return nil, fmt.Errorf(`bad JSON path '%s'; a path is $ and then steps such as .key, ."a key", [0], [#-1] or [*]`, text)
		}
		path = append(path, step)
	}
	return path, nil
}

func readPathStep(r *formatReader) (step pathStep, ok bool) {
	switch r.take(".[") {
	case '.':
		if r.take(`"`) != 0 {
			return pathStep{key: []byte(r.until(`"`)), byKey: true}, r.take(`"`) != 0
		}
		key := r.until(".[")
		if key == "*" {
			return pathStep{every: '{'}, true
		}
		return pathStep{key: []byte(key), byKey: true}, key != ""
	case '[':
		text := r.until("]")
		if text == "*" {
			return pathStep{every: '['}, r.take("]") != 0
		}
		index, err := strconv.ParseInt(strings.TrimPrefix(text, "#"), 10, 64)
		return pathStep{index: index, byIndex: true}, err == nil && r.take("]") != 0
	}
	return step, false
}

func compileSinglePath(text string) (jsonPath, error) {
	path, err := compilePath(text)
	if path.hasWildcard() {
		return nil, fmt.Errorf("the JSON path '%s' has a *, which only json_extract takes, and only in a constant", text)
	}
	return path, err
}

func (p jsonPath) hasWildcard() bool { return !all(p, func(s pathStep) bool { return s.every == 0 }) }

func (p jsonPath) find(s []byte) []byte {
	at := format.JSONSpaceEnd(s, 0)
	for i := 0; i < len(p) && at >= 0 && at < len(s); i++ {
		switch step := &p[i]; {
		case step.byIndex && s[at] == '[':
			at = seekElement(s, at, step.index)
		case step.byKey:
			at = seekKey(s, at, step)
		default:
			return nil
		}
	}
	if at < 0 || at == len(s) {
		return nil
	}
	return s[at:format.JSONValueEnd(s, at)]
}

func (p jsonPath) findAll(c *call, s []byte) {
	switch {
	case s == nil:
	case len(p) == 0:
		c.addPart(s)
	case p[0].every == 0:
		p[1:].findAll(c, p[:1].find(s))
	default:
		for m := membersOf(s, p[0].every); m.next(); {
			p[1:].findAll(c, m.value)
		}
	}
}

// route is the way to a part of a JSON value.
type route struct {
	path      jsonPath
	dropsNull bool // JSON's null is NULL
}

func (r route) follow(c *call, s []byte) []byte {
	if s = r.path.find(s); s == nil || r.dropsNull && s[0] == 'n' {
		c.null()
	}
	return s
}

func (r route) kernel() kernel {
	for i, step := range r.path {
		if text := `"` + string(step.key) + `":`; len(text) <= format.PrefixSize && !bytes.ContainsAny(step.key, `"\`) {
			r.path[i].spelling, r.path[i].spelt = format.PrefixOf(text), len(text)
		}
	}
	k := views(r.follow).ofFirst()
	k.route = &r
	return k
}

// joinRoutes makes one call of a chain such as a.b[1]->'c'. That reads a value only as far as
// the part that is wanted, where each call by itself would have to find the end of its own.
func joinRoutes(e *Expr) *Expr {
	if e.kernel.route == nil {
		return e
	}
	r, joined := *e.kernel.route, *e
	r.path = slices.Clone(r.path) // threads share the original
	for inner := e.Args[0]; inner.Op == OpCall && inner.kernel.route != nil; inner = inner.Args[0] {
		before := inner.kernel.route
		r.dropsNull = r.dropsNull || len(r.path) == 0 && before.dropsNull
		r.path, joined.Args = slices.Concat(before.path, r.path), inner.Args
	}
	joined.kernel = new(r.kernel())
	return &joined
}
