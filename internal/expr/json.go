package expr

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/go-faster/jx"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/format"
)

func jsonFunctions() []function {
	extract := func(k kernel) []overload { return []overload{on("JSON, TEXT -> ANY", k), on("JSON, BIGINT -> ANY", k)} }
	return []function{
		def("json_extract,json_extract_path,->", "json_extract(j, path)",
			"The JSON at a key, an index from 0, a pointer such as '/a/0', or a path such as '$.a[0]' or '$.a[#-1]'; with * in a path, an array of all that fit.",
			extract(planned(planExtract))...),
		def("json_extract_string,json_extract_path_text,->>", "json_extract_string(j, path)", "Like json_extract, as TEXT; JSON's null is NULL.",
			extract(planned(func(s *site) (*Expr, error) {
				s.name = "json_extract"
				e, err := planExtract(s)
				if err != nil {
					return nil, err
				}
				if e.Type.Kind == batch.Array {
					return Cast(s.env, e, batch.ArrayOf(batch.Text.Type()), false)
				}
				return Cast(s.env, e, batch.Text.Type(), false)
			}))...),
		def("json_exists", "json_exists(j, path)", "Whether there is a value at the path.",
			on("JSON, TEXT -> BOOLEAN", planned(func(s *site) (*Expr, error) {
				return compiledArg(s, 1, compileSinglePath, func(get func(*call) jsonPath) kernel {
					return bools(func(c *call) bool { return get(c).find(c.text(0)) != nil })
				})
			}))),
		def("json_array_length", "json_array_length(j[, path])", "The number of elements, or 0 if it is not an array.",
			atPath("BIGINT", ints(func(c *call) int64 { return jsonLength(c.text(0)) }))),
		def("json_keys", "json_keys(j[, path])", "The keys of an object.",
			atPath("TEXT[]", arrays(func(c *call) {
				for m, elem := membersOf(c.text(0), '{'), c.out.Elem; m.next(); {
					elem.Grow(elem.Len() + 1)
					elem.SetText(elem.Len()-1, unquote(m.key))
				}
			}))),
		def("json_type", "json_type(j[, path])", "OBJECT, ARRAY, VARCHAR, BIGINT, UBIGINT, DOUBLE, BOOLEAN or NULL.",
			atPath("TEXT", texts(func(c *call, buf []byte) []byte { return append(buf, jsonType(c.text(0))...) }))),
		def("json_valid", "json_valid(s)", "Whether a text is JSON.",
			on("STRING -> BOOLEAN", bools(func(c *call) bool {
				d := state[jx.Decoder](c)
				d.ResetBytes(c.text(0))
				return d.Validate() == nil
			})), on("JSON -> BOOLEAN", bools(func(*call) bool { return true }))),
		def("json", "json(s)", "A text as JSON, without needless spaces.", on("JSON -> JSON", texts(appendMinified))),
		def("to_json,json_quote,row_to_json,array_to_json", "to_json(x)", "Any value as JSON; TEXT becomes a JSON string.", on("ANY -> JSON", texts(appendAsJSON))),
		def("json_array", "json_array(x, ...)", "A JSON array of the values.", on("ANY...? -> JSON", jsonOf("[,]"))),
		def("json_object", "json_object(key, value, ...)", "A JSON object of the pairs.",
			on("ANY...? -> JSON", planned(func(s *site) (*Expr, error) {
				if len(s.args)%2 != 0 {
					return nil, errors.New("json_object takes pairs of a key and a value")
				}
				for k := 0; k < len(s.args); k += 2 {
					s.args[k], _ = Cast(s.env, s.args[k], batch.Text.Type(), false)
				}
				return s.call(jsonOf("{:}").failing()), nil
			}).withNulls())),
		def("length,len", "length(j)", "The elements of a JSON array, or else the characters of the value's text.",
			on("JSON -> BIGINT", arrayOrText("json_array_length"))),
		def("contains", "contains(j, s)", "Whether s is an element of a JSON array, or else is in the value's text.",
			on("JSON, TEXT -> BOOLEAN", arrayOrText("list_contains"))),
	}
}

// arrayOrText calls another function on JSON that is an array, and the same one on any other's text.
func arrayOrText(onArray string) kernel {
	return planned(func(s *site) (*Expr, error) {
		kind, _ := Bind(s.env, "json_type", s.args[0])
		isArray, _ := Bind(s.env, "=", kind, String("ARRAY"))
		array, _ := Bind(s.env, onArray, s.args...)
		s.args[0], _ = Cast(s.env, s.args[0], batch.Text.Type(), false)
		text, _ := Bind(s.env, s.name, s.args...)
		return Bind(s.env, "case", isArray, array, text)
	})
}

// atPath runs k on the JSON argument or, given a path, on what is there.
func atPath(result string, k kernel) overload {
	return on("JSON, TEXT? -> "+result, planned(func(s *site) (*Expr, error) {
		if len(s.args) > 1 {
			part, err := Bind(s.env, "json_extract", s.args...)
			if err != nil {
				return nil, err
			}
			if part.Type.Kind == batch.Array {
				return nil, &ArgError{1, s.name + " takes a path without *"}
			}
			s.args = []*Expr{part}
		}
		return s.call(k), nil
	}))
}

func jsonType(s []byte) string {
	if at := strings.IndexByte(`{["tfn`, jsonKind(s)); at >= 0 {
		return [...]string{"OBJECT", "ARRAY", "VARCHAR", "BOOLEAN", "BOOLEAN", "NULL"}[at]
	}
	switch {
	case bytes.ContainsAny(s, ".eE"):
		return "DOUBLE"
	case jsonKind(s) == '-':
		return "BIGINT"
	}
	return "UBIGINT"
}

func appendMinified(c *call, buf []byte) []byte {
	for s := skipSpace(c.text(0)); len(s) > 0; {
		end := 1
		if s[0] == '"' {
			end = format.JSONStringEnd(s, 0)
		}
		buf, s = append(buf, s[:end]...), skipSpace(s[end:])
	}
	return buf
}

// jsonOf writes its arguments between the first and the last of marks, with the
// middle one after every other argument and a comma after the rest.
func jsonOf(marks string) kernel {
	return texts(func(c *call, buf []byte) []byte {
		buf = append(buf, marks[0])
		for k, a := range c.args {
			if k%2 == 1 {
				buf = append(buf, marks[1])
			} else if k > 0 {
				buf = append(buf, ',')
			}
			if marks[0] == '{' && k%2 == 0 && c.isNull(k) {
				c.refuse("has a NULL key")
			}
			buf = format.AppendJSON(buf, a, c.i, c.zone)
		}
		return append(buf, marks[2])
	}).withNulls()
}

func planExtract(s *site) (*Expr, error) {
	s.result = batch.JSON.Type()
	if s.args[1].Type.Kind == batch.Int {
		return stepInto(s, false, func(_ []byte, index int64) pathStep { return pathStep{index: index, byIndex: true} }), nil
	}
	if text, ok := s.args[1].Value.(string); ok {
		if path, err := compilePath(text); err == nil && path.hasWildcard() {
			s.result = batch.ArrayOf(s.result)
			return s.call(splits(path.findAll)), nil
		} else if err == nil {
			return s.call(route{path: path}.kernel()), nil
		}
	}
	return compiledArg(s, 1, compileSinglePath, func(get func(*call) jsonPath) kernel {
		return views(func(c *call, s []byte) []byte { return route{path: get(c)}.follow(c, s) })
	})
}

// stepInto returns a call that takes the step that its second argument, a key or an index, stands for.
func stepInto(s *site, dropsNull bool, step func(key []byte, index int64) pathStep) *Expr {
	s.result = batch.JSON.Type()
	switch x := s.args[1].Value.(type) {
	case string:
		return s.call(route{jsonPath{step([]byte(x), 0)}, dropsNull}.kernel())
	case int64:
		return s.call(route{jsonPath{step(nil, x)}, dropsNull}.kernel())
	}
	return s.call(views(func(c *call, s []byte) []byte {
		if c.args[1].Type.Kind == batch.Int {
			return route{jsonPath{step(nil, c.int(1))}, dropsNull}.follow(c, s)
		}
		return route{jsonPath{step(c.text(1), 0)}, dropsNull}.follow(c, s)
	}))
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
	k := views(r.follow).reading(1)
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
