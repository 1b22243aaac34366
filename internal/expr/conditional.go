package expr

import (
	"errors"
	"slices"

	"github.com/riffledb/riffle/internal/batch"
)

func conditionalFunctions() []function {
	connective := planned(func(s *site) (*Expr, error) { return connect(s.name, s.args), nil }).withNulls()
	is := func(want int64) kernel {
		return whole(func(c *call) {
			a, out := c.args[0], c.out.Ints
			for i, x := range a.Ints {
				out[i] = bit(x == want) &^ bit(a.IsNull(i))
			}
		}).withNulls().quick()
	}
	return []function{
		def("and", "a AND b", "False if either is false, else NULL if either is NULL; b is not computed where a is false.",
			on("BOOLEAN... -> BOOLEAN", connective)),
		def("or", "a OR b", "True if either is true, else NULL if either is NULL; b is not computed where a is true.",
			on("BOOLEAN... -> BOOLEAN", connective)),
		def("not", "NOT a", "The opposite of a; NULL stays NULL.",
			on("BOOLEAN -> BOOLEAN", whole(func(c *call) {
				for i, x := range c.args[0].Ints {
					c.out.Ints[i] = x ^ 1
				}
			}).quick())),
		def("is null", "x IS [NOT] NULL", "Whether x is NULL.", on("ANY -> BOOLEAN", isNull())),
		def("is true", "a IS [NOT] TRUE", "Whether a is true; never NULL.", on("BOOLEAN -> BOOLEAN", is(1))),
		def("is false", "a IS [NOT] FALSE", "Whether a is false; never NULL.", on("BOOLEAN -> BOOLEAN", is(0))),
		def("case", "CASE WHEN a THEN x ... ELSE y END", "The value after the first true condition; no other is computed.",
			on("ANY... -> ANY", planned(planCase).withNulls())),
		def("if,iif", "if(a, x, y)", "x where a is true, and otherwise y.",
			on("ANY, ANY, ANY -> ANY", planned(planCase).withNulls())),
		def("coalesce,ifnull", "coalesce(x, ...)", "The first argument that is not NULL; later ones are not computed.",
			on("ANY... -> ANY", planned(planCoalesce).withNulls())),
		def("nullif", "nullif(x, y)", "NULL where x equals y, and otherwise x.",
			on("ANY, ANY -> ANY", planned(func(s *site) (*Expr, error) {
				same, err := Bind(s.env, "=", s.args...)
				if err != nil {
					return nil, err
				}
				return Bind(s.env, "case", same, Const(s.args[0].Type, nil), s.args[0])
			}).withNulls())),
	}
}

func isNull() kernel {
	return whole(func(c *call) {
		clear(c.out.Ints)
		for i, null := range c.args[0].Nulls {
			c.out.Ints[i] = bit(null)
		}
	}).withNulls().quick()
}

// connect returns the "and" or the "or" of BOOLEAN expressions, flattened.
func connect(name string, exprs []*Expr) *Expr {
	decisive := name == "or"
	var args []*Expr
	for _, e := range exprs {
		switch {
		case e == nil || e.Value == bit(!decisive):
		case e.Value == bit(decisive):
			return e
		case e.isCall(name):
			args = append(args, e.Args...)
		default:
			args = append(args, e)
		}
	}
	switch len(args) {
	case 0:
		return boolConst(!decisive)
	case 1:
		return args[0]
	}
	s := site{name: name, args: args, result: batch.Bool.Type()}
	return s.call(kernel{lazy: compileConnective}.withNulls().quick())
}

// choice is the state of a form that settles its rows one argument at a time.
type choice struct {
	scope       *scope
	branches    []*branch
	out         *batch.Vector
	every, open []int32
	to, from    []int32
}

func newChoice(s *scope, e *Expr) *choice {
	c := &choice{scope: s, out: batch.NewVector(e.Type)}
	s.compile(e.Args[0]) // it sees every row, so the others can share its parts
	for _, a := range e.Args {
		c.branches = append(c.branches, s.branch(a))
	}
	return c
}

// start returns all the rows, none of them settled.
func (c *choice) start() []int32 {
	n := c.scope.n
	blank(c.out, n)
	c.open, c.to, c.from = batch.Sized(c.open, n), batch.Sized(c.to, n), batch.Sized(c.from, n)
	return firstRows(&c.every, n)
}

func compileConnective(s *scope, e *Expr) evaluator {
	c, decisive := newChoice(s, e), bit(e.Name == "or")
	return func() (*batch.Vector, error) {
		rows, out := c.start(), c.out
		fill(out.Ints, decisive)
		for _, b := range c.branches {
			if len(rows) == 0 {
				break
			}
			v, at, err := b.eval(rows)
			if err != nil {
				return nil, err
			}
			if len(v.Nulls)+len(out.Nulls) == 0 {
				rows = undecided(c.open, rows, at, v.Ints, decisive)
				continue
			}
			n := int64(0)
			for i, r := range rows {
				j := int(at[i])
				open := bit(v.Ints[j] != decisive)
				if v.IsNull(j) {
					out.SetNull(int(r))
					open = 1
				} else if len(out.Nulls) > 0 && open == 0 {
					out.Nulls[r] = false
				}
				c.open[n] = r
				n += open
			}
			rows = c.open[:n]
		}
		for _, r := range rows {
			out.Ints[r] = decisive ^ 1
		}
		return out, nil
	}
}

// undecided writes to open, which may be rows, the rows whose value is not decisive.
func undecided(open, rows, at []int32, values []int64, decisive int64) []int32 {
	n := int64(0)
	for i, r := range rows {
		open[n] = r
		n += bit(values[at[i]] != decisive)
	}
	return open[:n]
}

func planCase(s *site) (*Expr, error) {
	last := len(s.args) - 1
	if last%2 != 0 {
		return nil, errors.New("CASE takes pairs of a condition and a value, and then one more value")
	}
	var values []*Expr
	for i := 1; i < last; i += 2 {
		values = append(values, s.args[i])
	}
	values, err := Unify(s.env, append(values, s.args[last])...)
	if err != nil {
		return nil, moveArg(err, func(i int) int { return min(2*i+1, last) })
	}
	var args []*Expr
	for i := 0; i < last; i += 2 {
		cond, err := Coerce(s.env, s.args[i], batch.Bool.Type())
		if err != nil {
			return nil, &ArgError{i, err.Error()}
		}
		if cond.Op != OpConst || cond.Value == bit(true) {
			args = append(args, cond, values[i/2])
		}
	}
	args = append(args, values[last/2])
	if len(args) == 1 || args[0].Op == OpConst {
		return args[min(1, len(args)-1)], nil
	}
	s.name, s.args, s.result = "case", args, values[0].Type
	return s.call(kernel{lazy: compileCase}.withNulls()), nil
}

func compileCase(s *scope, e *Expr) evaluator {
	c := newChoice(s, e)
	if len(e.Args) == 3 && e.Args[1].Op == OpColumn && e.Args[2].isNull() {
		return c.mask
	}
	return func() (*batch.Vector, error) {
		rows, branches := c.start(), c.branches
		for ; len(branches) > 1 && len(rows) > 0; branches = branches[2:] {
			v, at, err := branches[0].eval(rows)
			if err != nil {
				return nil, err
			}
			chosen, left := int64(0), int64(0)
			for i, r := range rows {
				yes := v.Ints[at[i]] & bit(!v.IsNull(int(at[i])))
				c.to[chosen], c.open[left] = r, r
				chosen, left = chosen+yes, left+1-yes
			}
			if err := c.settle(branches[1], c.to[:chosen]); err != nil {
				return nil, err
			}
			rows = c.open[:left]
		}
		return c.out, c.settle(branches[0], rows)
	}
}

// mask is a CASE that gives a column or else NULL, and so need copy no text.
func (c *choice) mask() (*batch.Vector, error) {
	rows := firstRows(&c.every, c.scope.n)
	column, from, err := c.branches[1].eval(rows)
	if err != nil {
		return nil, err
	}
	c.out.Gather(column, from[:len(rows)])
	chosen, at, err := c.branches[0].eval(rows)
	if err != nil {
		return nil, err
	}
	nulls := batch.Extend(c.out.Nulls, len(rows))
	for i, j := range at[:len(rows)] {
		nulls[i] = bit(nulls[i])|bit(chosen.IsNull(int(j)))|(chosen.Ints[j]^1) != 0
	}
	c.out.Nulls = nulls
	return c.out, nil
}

// settle gives these rows the value of b.
func (c *choice) settle(b *branch, rows []int32) error {
	if len(rows) == 0 {
		return nil
	}
	v, at, err := b.eval(rows)
	if err == nil {
		place(c.out, rows, v, at)
	}
	return err
}

// place copies row from[i] of src to row to[i] of out, which was blank. A run
// of one text, such as a constant, is stored once.
func place(out *batch.Vector, to []int32, src *batch.Vector, from []int32) {
	if out.Type.Kind.Layout() != batch.InData {
		out.Put(to, src, from)
		return
	}
	var last, stored batch.Span
	for i, r := range from {
		if src.IsNull(int(r)) {
			out.SetNull(int(to[i]))
			continue
		}
		if s := src.Spans[r]; s != last {
			last, stored = s, batch.SpanOf(len(out.Data), s.Len())
			out.Data = append(out.Data, src.Data[s.Off():s.End()]...)
		}
		out.Spans[to[i]] = stored
	}
}

func planCoalesce(s *site) (*Expr, error) {
	args, err := Unify(s.env, s.args...)
	if err != nil {
		return nil, err
	}
	s.result = args[0].Type
	switch s.args = slices.DeleteFunc(args, (*Expr).isNull); {
	case len(s.args) == 0:
		return Const(s.result, nil), nil
	case len(s.args) == 1 || s.args[0].Op == OpConst:
		return s.args[0], nil
	}
	return s.call(kernel{lazy: compileCoalesce}.withNulls()), nil
}

func compileCoalesce(s *scope, e *Expr) evaluator {
	c := newChoice(s, e)
	return func() (*batch.Vector, error) {
		rows := c.start()
		for k, b := range c.branches {
			if len(rows) == 0 {
				break
			}
			v, at, err := b.eval(rows)
			if err != nil || k == 0 && len(v.Nulls) == 0 {
				return v, err
			}
			to, from, open := c.to[:0], c.from[:0], c.open[:0]
			for i, r := range rows {
				if v.IsNull(int(at[i])) {
					open = append(open, r)
				} else {
					to, from = append(to, r), append(from, at[i])
				}
			}
			place(c.out, to, v, from)
			rows = open
		}
		for _, r := range rows {
			c.out.SetNull(int(r))
		}
		return c.out, nil
	}
}
