package expr

import (
	"math"

	"github.com/riffledb/riffle/internal/batch"
)

// Filter finds the rows that meet a condition. It belongs to one thread.
type Filter struct {
	root       scope
	tests      []test
	every, out []int32
}

// test is one conjunct: its value must lie in [low, low+width]. That is so for
// a true BOOLEAN, and lets an integer be compared with constants in one pass.
type test struct {
	value *branch
	low   int64
	width uint64
}

// CompileFilter prepares a BOOLEAN expression, or nil for none, as Compile does.
func CompileFilter(e *Expr, layout []int) *Filter {
	f := &Filter{root: scope{layout: layout}}
	for _, c := range Conjuncts(e) {
		x, low, high := asRange(c)
		if len(f.tests) == 0 {
			f.root.compile(x) // it sees every row, so later conjuncts can share its parts
		}
		f.tests = append(f.tests, test{f.root.branch(x), low, uint64(high - low)})
	}
	return f
}

// asRange restates the condition e as low <= x <= high.
func asRange(e *Expr) (x *Expr, low, high int64) {
	if e.Op == OpCall && len(e.Args) == 2 && e.Args[0].Type.Equal(e.Args[1].Type) {
		if k, ok := e.Args[1].Value.(int64); ok && k > math.MinInt64 && k < math.MaxInt64 {
			switch x := e.Args[0]; e.Name {
			case "=":
				return x, k, k
			case "<>":
				return x, k + 1, k - 1 // the range wraps around
			case "<":
				return x, math.MinInt64, k - 1
			case "<=":
				return x, math.MinInt64, k
			case ">":
				return x, k + 1, math.MaxInt64
			case ">=":
				return x, k, math.MaxInt64
			}
		}
	}
	return e, 1, 1
}

// Select returns the rows of b for which the condition is true, ascending. They
// are read-only, and valid until the next Select.
func (f *Filter) Select(b *batch.Batch) ([]int32, error) {
	f.root.start(b)
	rows := firstRows(&f.every, b.Len)
	f.out = batch.Sized(f.out, b.Len)
	for _, t := range f.tests {
		if len(rows) == 0 {
			break
		}
		v, at, err := t.value.eval(rows)
		if err != nil {
			return nil, err
		}
		rows = t.keep(f.out, rows, v, at)
	}
	return rows, nil
}

// keep writes the rows that pass to out, which may be rows. It does not branch
// on the values, so its speed does not depend on how many pass.
func (t test) keep(out, rows []int32, v *batch.Vector, at []int32) []int32 {
	n, values, at := int64(0), v.Ints, at[:len(rows)]
	if len(v.Nulls) == 0 && len(values) == len(rows) {
		for i, x := range values {
			out[n] = rows[i]
			n += bit(uint64(x-t.low) <= t.width)
		}
		return out[:n]
	}
	if len(v.Nulls) == 0 {
		for i, r := range rows {
			x := values[at[i]]
			out[n] = r
			n += bit(uint64(x-t.low) <= t.width)
		}
		return out[:n]
	}
	for i, r := range rows {
		j := at[i]
		out[n] = r
		n += bit(uint64(values[j]-t.low) <= t.width) &^ bit(v.Nulls[j])
	}
	return out[:n]
}
