package expr

import (
	"fmt"
	"math"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/format"
)

// Cast converts e to a type. A value that does not convert is an error when it
// is met or, if try is set, NULL.
func Cast(env Env, e *Expr, to batch.Type, try bool) (*Expr, error) {
	switch {
	case e.isNull():
		return Const(to, nil), nil
	case e.Type.Equal(to) && e.Literal == "":
		return e, nil
	case e.Type.Equal(to):
		return Const(to, e.Value), nil
	case to.Kind == batch.Float:
		if x, ok := literalAsFloat(e); ok {
			return x, nil
		}
	}
	k, ok := caster{env, e.Type, to, try}.kernel()
	if !ok {
		return nil, fmt.Errorf("cannot cast %s to %s", e.Type, to)
	}
	s := site{env: env, name: "cast", args: []*Expr{e}, result: to}
	if try {
		s.name, k.fails = "try_cast", false
	}
	return s.call(k), nil
}

type caster struct {
	env      Env
	from, to batch.Type
	try      bool
}

func (k caster) kernel() (kernel, bool) {
	exact := func(kind batch.Kind) bool { return kind == batch.Bool || kind == batch.Int || kind == batch.Decimal }
	switch from, to := k.from.Kind, k.to.Kind; {
	case to == batch.Null:
		return kernel{}, false
	case from == batch.Null:
		return whole(func(*call) {}), true
	case from == batch.JSON && to == batch.Text:
		return whole(func(c *call) { unquoteAll(c.out, c.args[0]) }), true
	case from == batch.Text || from == batch.JSON:
		return whole(k.parse).failing(), true
	case to == batch.Text:
		return texts(func(c *call, buf []byte) []byte { return format.AppendText(buf, c.args[0], c.i, c.zone) }), true
	case to == batch.JSON:
		return texts(appendAsJSON), true
	case exact(from) && to == batch.Bool:
		return bools(func(c *call) bool { return c.int(0) != 0 }), true
	case from == batch.Float && to == batch.Bool:
		return bools(func(c *call) bool { return c.float(0) != 0 }), true
	case exact(from) && exact(to):
		return k.rescale(), true
	case exact(from) && to == batch.Float:
		return whole(exactToFloat).quick(), true
	case from == batch.Float && exact(to):
		return k.floatToExact(), true
	case from == batch.Date && to == batch.Timestamp:
		return ints(func(c *call) int64 { return c.instant(c.int(0) * batch.Day) }), true
	case from == batch.Timestamp && to == batch.Date:
		return ints(func(c *call) int64 { return floorDiv(c.local(c.int(0)), batch.Day) }), true
	case from == batch.Timestamp && to == batch.Time:
		return ints(func(c *call) int64 { return floorMod(c.local(c.int(0)), batch.Day) }), true
	case from == batch.Array && to == batch.Array:
		return k.elements()
	case from == batch.Row && to == batch.Row && len(k.from.Fields) == len(k.to.Fields):
		return k.fields()
	}
	return kernel{}, false
}

func appendAsJSON(c *call, buf []byte) []byte { return format.AppendJSON(buf, c.args[0], c.i, c.zone) }

// reject deals with the current row, which does not convert.
func (k caster) reject(c *call) int64 {
	if k.try {
		return c.null()
	}
	return c.fail("cannot convert %s to %s; TRY_CAST gives NULL for such a value", c.show(0), k.to)
}

func (k caster) parse(c *call) {
	text := c.args[0]
	if k.from.Kind == batch.JSON {
		text = state[batch.Vector](c)
		text.Type = batch.Text.Type()
		unquoteAll(text, c.args[0])
	}
	if bad := format.ParseColumn(c.out, text, format.Parsing{Zone: c.zone, Lenient: k.try, Lossy: true}); bad >= 0 && !k.try {
		c.i = bad
		k.reject(c)
	}
}

func (k caster) rescale() kernel {
	if k.to.Scale < k.from.Scale {
		divisor := batch.Pow10(int(k.from.Scale - k.to.Scale))
		return ints(func(c *call) int64 { return roundDiv(c.int(0), divisor) })
	}
	factor := batch.Pow10(int(k.to.Scale - k.from.Scale))
	return ints(func(c *call) int64 {
		x, ok := product(c.int(0), factor)
		switch {
		case ok:
			return x
		case k.try:
			return c.null()
		}
		return c.fail("%s overflows %s; cast to DOUBLE for a wider range", c.show(0), k.to)
	}).failing()
}

func exactToFloat(c *call) {
	in, out := c.args[0], c.out.Floats
	for i, x := range in.Ints {
		out[i] = float64(x)
	}
	if in.Type.Scale > 0 {
		divisor := float64(batch.Pow10(int(in.Type.Scale)))
		for i := range out {
			out[i] /= divisor
		}
	}
}

func (k caster) floatToExact() kernel {
	factor, round := float64(batch.Pow10(int(k.to.Scale))), math.Round
	if k.to.Kind == batch.Int {
		round = math.RoundToEven
	}
	return ints(func(c *call) int64 {
		if x := round(c.float(0) * factor); fitsInt(x) {
			return int64(x)
		}
		return k.reject(c)
	}).failing()
}

// elements casts the elements that are in use, for the others may not convert.
func (k caster) elements() (kernel, bool) {
	cast, err := Cast(k.env, Column(0, "", *k.from.Elem), *k.to.Elem, k.try)
	run := whole(func(c *call) {
		c.rows = c.rows[:0]
		for c.next() {
			c.out.Spans[c.i] = batch.SpanOf(len(c.rows), c.span(0).Len())
			c.rows = appendRows(c.rows, c.span(0))
		}
		if out := c.apply([]*Expr{cast}, c.args[0].Elem, c.rows); out != nil {
			c.out.ShareElem(out[0])
		}
	})
	run.fails = CanFail(cast)
	return run, err == nil
}

// fields casts a row's fields by position.
func (k caster) fields() (kernel, bool) {
	casts := make([]*Expr, len(k.to.Fields))
	for i, f := range k.to.Fields {
		var err error
		if casts[i], err = Cast(k.env, fieldAt(Column(0, "", k.from), i), f.Type, k.try); err != nil {
			return kernel{}, false
		}
	}
	run := whole(func(c *call) {
		c.rows = batch.Iota(c.rows, 0, c.n)
		for i, v := range c.apply(casts, c.args[0], c.rows) {
			c.out.Fields[i].Gather(v, c.rows)
		}
	})
	run.fails = !all(casts, func(e *Expr) bool { return !CanFail(e) })
	return run, true
}

// apply evaluates exprs, always the same ones, with these rows of v as column 0.
// It returns nil if they fail.
func (c *call) apply(exprs []*Expr, v *batch.Vector, rows []int32) []*batch.Vector {
	s := state[struct {
		program *Program
		input   *batch.Batch
	}](c)
	if s.program == nil {
		s.program, s.input = Compile(exprs, []int{0}), batch.New([]batch.Type{v.Type})
	}
	s.input.Len = len(rows)
	s.input.Cols[0].Gather(v, rows)
	out, err := s.program.Eval(s.input)
	if err != nil {
		c.fail("%w", err)
	}
	return out
}
