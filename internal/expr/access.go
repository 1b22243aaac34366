package expr

import (
	"fmt"
	"slices"
	"strings"

	"github.com/riffledb/riffle/internal/batch"
)

func accessFunctions() []function {
	return []function{
		def("array,list_value,list_pack,array_value", "[x, ...]", "An array of the values.",
			on("T...? -> T[]", whole(makeArray).withNulls())),
		def("row", "row(x, ...)", "A ROW of the values, each named after its column.",
			on("ANY... -> ANY", planned(func(s *site) (*Expr, error) { return Row(nil, s.args), nil }).withNulls())),
		def("index,list_extract,list_element,array_extract", "a[i]",
			"Element or character i, from 1, or from the end if negative; NULL if there is none. Text picks a field or a key.",
			on("JSON, BIGINT -> JSON", planned(func(s *site) (*Expr, error) {
				return stepInto(s, true, func(_ []byte, at int64) pathStep { return pathStep{index: at - bit(at > 0), byIndex: at != 0} }), nil
			})),
			on("T[], BIGINT -> T", picksOne(func(c *call) int {
				s, at := c.span(0), c.int(1)
				if at = fromEnd(at, s.Len()); at < 1 || at > int64(s.Len()) {
					return -1
				}
				return s.Off() + int(at) - 1
			})),
			on("TEXT, BIGINT -> TEXT", views(func(c *call, s []byte) []byte { return sliceText(s, c.int(1), c.int(1)) })),
			on("ANY, TEXT -> ANY", planned(planField))),
		def("slice,list_slice,array_slice", "a[from:to]", "The elements or characters from one position to another, both included.",
			on("T[], BIGINT, BIGINT -> T[]", whole(func(c *call) {
				for c.out.ShareElem(c.args[0].Elem); c.next(); {
					from, to := bounds(c.int(1), c.int(2), c.span(0).Len())
					c.out.Spans[c.i] = batch.SpanOf(c.span(0).Off()+from, to-from)
				}
			})),
			on("TEXT, BIGINT, BIGINT -> TEXT", views(func(c *call, s []byte) []byte { return sliceText(s, c.int(1), c.int(2)) }))),
		def("field,struct_extract", "x.name", "A field of a ROW, or a key of a JSON object; a missing key and JSON's null are NULL.",
			on("ANY, TEXT -> ANY", planned(planField))),
	}
}

// Row returns a ROW of one argument or more. One without a name takes that of
// its column, or else f1, f2 and so on by its position.
func Row(names []string, args []*Expr) *Expr {
	fields := make([]batch.Field, len(args))
	for i, a := range args {
		fields[i] = batch.Field{Name: fmt.Sprint("f", i+1), Type: a.Type}
		if i < len(names) && names[i] != "" {
			fields[i].Name = names[i]
		} else if a.Op == OpColumn {
			fields[i].Name = a.Name
		}
	}
	s := site{name: "row", args: args, result: batch.RowOf(fields...)}
	return s.call(whole(func(c *call) {
		for i, f := range c.out.Fields {
			f.Gather(c.args[i], firstRows(&c.rows, c.n))
		}
	}).withNulls())
}

func makeArray(c *call) {
	width := len(c.args)
	c.out.Elem.Grow(c.n * width)
	c.rows = batch.Sized(c.rows, c.n)
	for k, a := range c.args {
		for i := range c.rows {
			c.rows[i] = int32(i*width + k)
		}
		place(c.out.Elem, c.rows, a, firstRows(state[[]int32](c), c.n))
	}
	for i := range c.out.Spans {
		c.out.Spans[i] = batch.SpanOf(i*width, width)
	}
}

func planField(s *site) (*Expr, error) {
	x := s.args[0]
	if x.Type.Kind == batch.JSON {
		return stepInto(s, true, func(key []byte, _ int64) pathStep { return pathStep{key: key, byKey: true, anyCase: true} }), nil
	}
	name, ok := s.args[1].Value.(string)
	switch {
	case x.Type.Kind != batch.Row:
		return nil, &ArgError{0, fmt.Sprintf("%s has no fields; only a ROW or JSON has", x.Type)}
	case !ok:
		return nil, &ArgError{1, "the name of a ROW's field must be a constant"}
	}
	at := slices.IndexFunc(x.Type.Fields, func(f batch.Field) bool { return f.Name == name })
	if at < 0 {
		at = slices.IndexFunc(x.Type.Fields, func(f batch.Field) bool { return strings.EqualFold(f.Name, name) })
	}
	if at < 0 {
		return nil, &ArgError{1, fmt.Sprintf("there is no field %s in %s", name, x.Type)}
	}
	return fieldAt(x, at), nil
}

func fieldAt(row *Expr, at int) *Expr {
	f := row.Type.Fields[at]
	s := site{name: "field", args: []*Expr{row, Const(batch.Text.Type(), f.Name)}, result: f.Type}
	e := s.call(whole(func(c *call) {
		c.out.Gather(c.args[0].Fields[at], firstRows(&c.rows, c.n))
		addNulls(c.out, c.args[0].Nulls)
	}).withNulls().ofFirst())
	if e.Op == OpCall {
		e.ID = at // fields may share a name
	}
	return e
}

// picksOne is for a function that gives a row of its first argument's Elem, or -1 for NULL.
func picksOne(pick func(c *call) int) kernel {
	return whole(func(c *call) {
		elem := c.args[0].Elem
		c.rows = batch.Sized(c.rows, c.n)
		fill(c.rows, -1)
		for c.next() {
			c.rows[c.i] = int32(pick(c))
		}
		missing := state[[]bool](c)
		*missing = batch.Sized(*missing, c.n)
		for i, r := range c.rows {
			(*missing)[i], c.rows[i] = r < 0, max(r, 0)
		}
		if elem.Len() > 0 {
			c.out.Gather(elem, c.rows)
		}
		if slices.Contains(*missing, true) {
			addNulls(c.out, *missing)
		}
	})
}

func appendRows(rows []int32, s batch.Span) []int32 {
	at := len(rows)
	rows = batch.Reserve(rows, s.Len())[:at+s.Len()]
	batch.Iota(rows[at:], s.Off(), s.End())
	return rows
}

// fromEnd turns a negative position among n into one counted from 1.
func fromEnd(at int64, n int) int64 {
	if at < 0 {
		return at + int64(n) + 1
	}
	return at
}

// bounds turns the positions of a slice into a half-open range within [0, n].
func bounds(first, last int64, n int) (from, to int) {
	to = int(min(max(fromEnd(last, n), 0), int64(n)))
	return int(min(max(fromEnd(first, n), 1)-1, int64(to))), to
}

func sliceText(s []byte, first, last int64) []byte {
	n := len(s)
	if first < 0 || last < 0 {
		n = countCharacters(s)
	}
	from, to := bounds(first, last, n)
	s = s[offsetOf(s, int64(from)):]
	return s[:offsetOf(s, int64(to-from))]
}
