package expr

import (
	"bytes"
	"errors"
	"strings"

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
					key := unquote(m.key)
					elem.Spans = append(batch.Reserve(elem.Spans, 1), batch.SpanOf(len(elem.Data), len(key)))
					elem.Data = append(batch.Reserve(elem.Data, len(key)), key...)
				}
			}))),
		def("json_type", "json_type(j[, path])", "OBJECT, ARRAY, VARCHAR, BIGINT, UBIGINT, DOUBLE, BOOLEAN or NULL.",
			atPath("TEXT", texts(func(c *call, buf []byte) []byte { return append(buf, jsonType(c.text(0))...) }))),
		def("json_valid", "json_valid(s)", "Whether a text is JSON.",
			on("STRING -> BOOLEAN", bools(func(c *call) bool { return format.IsJSON(c.text(0)) })),
			on("JSON -> BOOLEAN", bools(func(*call) bool { return true }))),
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
	s := c.text(0)
	for from, at := 0, 0; ; {
		for at < len(s) && s[at] > ' ' {
			if at++; s[at-1] == '"' {
				at = format.JSONStringEnd(s, at-1)
			}
		}
		if buf = append(buf, s[from:at]...); at == len(s) {
			return buf
		}
		at = format.JSONSpaceEnd(s, at)
		from = at
	}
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
