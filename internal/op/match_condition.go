package op

import (
	"math"
	"slices"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/expr"
	"github.com/riffledb/riffle/internal/plan"
)

// A condition on the match so far is tested for one row at a time, where a program spends
// far more on starting than on its work. So logic, comparisons and arithmetic on doubles
// become closures, and only what is left is a program of one row.
type (
	// predicate reports whether a condition is true, and so neither false nor NULL.
	predicate func(*trial) bool
	// operand returns where a value is, with a row of -1 for NULL.
	operand func(*trial) (*batch.Vector, int)
	// double returns a DOUBLE, and false for NULL.
	double func(*trial) (float64, bool)
)

// trial is a row that is being tested, with the words that it would have.
type trial struct {
	s     *series
	at    int
	words []int64
}

// passing says for each comparison whether it holds if its first operand is less, equal or greater.
var passing = map[string][3]bool{"<": {true, false, false}, "=": {false, true, false}, ">": {false, false, true},
	"<=": {true, true, false}, "<>": {true, false, true}, ">=": {false, true, true}}

func calls(e *expr.Expr, names ...string) bool {
	return e.Op == expr.OpCall && slices.Contains(names, e.Name)
}

func (r *recall) predicate(e *expr.Expr) predicate {
	passes, compares := passing[e.Name]
	switch {
	case calls(e, "and", "or"):
		var parts []predicate
		for _, arg := range e.Args {
			parts = append(parts, r.predicate(arg))
		}
		decisive := e.Name == "or"
		return func(c *trial) bool {
			for _, part := range parts {
				if part(c) == decisive {
					return decisive
				}
			}
			return !decisive
		}
	case calls(e, "is null"):
		x := r.operand(e.Args[0])
		return func(c *trial) bool { _, row := x(c); return row < 0 }
	case calls(e, "not") && calls(e.Args[0], "is null"):
		null := r.predicate(e.Args[0])
		return func(c *trial) bool { return !null(c) }
	case e.Op == expr.OpCall && compares && e.Args[0].Type.Equal(e.Args[1].Type) && e.Args[0].Type.Kind != batch.JSON:
		return r.comparison(e.Args[0], e.Args[1], passes)
	}
	x := r.operand(e)
	return func(c *trial) bool { v, row := x(c); return row >= 0 && v.Ints[row] != 0 }
}

func (r *recall) comparison(left, right *expr.Expr, passes [3]bool) predicate {
	if left.Type.Kind == batch.Float {
		a, b := r.double(left), r.double(right)
		return func(c *trial) bool {
			x, xKnown := a(c)
			y, yKnown := b(c)
			return xKnown && yKnown && passes[1+batch.CompareFloats(x, y)]
		}
	}
	a, b := r.operand(left), r.operand(right)
	return func(c *trial) bool {
		x, i := a(c)
		y, j := b(c)
		return i >= 0 && j >= 0 && passes[1+batch.Compare(x, i, y, j)]
	}
}

func (r *recall) double(e *expr.Expr) double {
	switch constant, known := e.Value.(float64); {
	case known:
		return func(*trial) (float64, bool) { return constant, true }
	case calls(e, "+", "-", "*", "/") && len(e.Args) == 2 && e.Args[0].Type.Kind == batch.Float && e.Args[1].Type.Kind == batch.Float:
		return arithmetic(e.Name[0], r.double(e.Args[0]), r.double(e.Args[1]))
	case calls(e, "cast") && e.Args[0].Type.Kind == batch.Int:
		x := r.operand(e.Args[0])
		return func(c *trial) (float64, bool) {
			if v, row := x(c); row >= 0 {
				return float64(v.Ints[row]), true
			}
			return 0, false
		}
	}
	x := r.operand(e)
	return func(c *trial) (float64, bool) {
		if v, row := x(c); row >= 0 {
			return v.Floats[row], true
		}
		return 0, false
	}
}

func arithmetic(op byte, a, b double) double {
	return func(c *trial) (float64, bool) {
		x, xKnown := a(c)
		y, yKnown := b(c)
		switch op {
		case '+':
			x += y
		case '-':
			x -= y
		case '*':
			x *= y
		default:
			x /= y
		}
		return x, xKnown && yKnown
	}
}

func (r *recall) operand(e *expr.Expr) operand {
	terms := termsOf(r.m.Tested, e)
	switch e.Op {
	case expr.OpConst:
		v := batch.VectorOf(e.Type, e.Value)
		return func(*trial) (*batch.Vector, int) { return unlessNull(v, 0) }
	case expr.OpColumn:
		return r.term(terms[0])
	}
	var layout []int
	var inputs []operand
	in, pick := &batch.Batch{Len: 1}, make([]int32, 1)
	for _, t := range terms {
		inputs, layout, in.Cols = append(inputs, r.term(t)), append(layout, t.Result.ID), append(in.Cols, batch.NewVector(t.Result.Type))
	}
	program := expr.Compile([]*expr.Expr{e}, layout)
	return func(c *trial) (*batch.Vector, int) {
		for i, input := range inputs {
			v, row := input(c)
			pick[0] = int32(row)
			in.Cols[i].GatherOrNull(v, pick)
		}
		result, err := program.Eval(in)
		if err != nil {
			r.m.fail(err)
			return nil, -1
		}
		return unlessNull(result[0], 0)
	}
}

func (r *recall) term(t *plan.Term) operand {
	of, shift := r.m.columns(t.Of)[0], t.Shift
	if t.Alone() {
		return func(c *trial) (*batch.Vector, int) { return unlessNull(of, int(c.s.rowOrNone(c.at+shift))) }
	}
	g := r.register(t)
	if t.Kind != plan.TermCount && t.Kind != plan.TermSum {
		return func(c *trial) (*batch.Vector, int) {
			if at := g.position(c.words); at >= 0 {
				return unlessNull(of, int(c.s.rowOrNone(at+shift)))
			}
			return of, -1
		}
	}
	total := batch.NewVector(t.Result.Type)
	total.Grow(1)
	return func(c *trial) (*batch.Vector, int) {
		switch word := c.words[g.to-1]; {
		case g.Kind == plan.TermSum && c.words[g.from] == 0:
			return total, -1
		case total.Type.Kind == batch.Float:
			total.Floats[0] = math.Float64frombits(uint64(word))
		default:
			total.Ints[0] = word
		}
		return total, 0
	}
}

func unlessNull(v *batch.Vector, row int) (*batch.Vector, int) {
	if row >= 0 && v.IsNull(row) {
		return v, -1
	}
	return v, row
}
