package expr

import (
	"slices"

	"github.com/riffledb/riffle/internal/batch"
)

// Wanted returns the type that suits argument i of a call, whose value is not
// known yet and stands in args as a bare NULL. The other arguments decide it;
// where they do not, it is the type of NULL.
func Wanted(env Env, name string, args []*Expr, i int) batch.Type {
	wanted, least := batch.Null.Type(), never
	for _, o := range lookUp(name) {
		m, _ := o.match(env, args)
		if m == nil {
			continue
		}
		t, cost := m.wanted(args, i), 4*m.cost
		switch {
		case t.Kind == batch.Null:
			cost += 3
		case slices.ContainsFunc(args, func(a *Expr) bool { return a.Type.Equal(t) }):
		case t.Kind == batch.Text || t.Kind == batch.Float: // these refuse the fewest values
			cost++
		default:
			cost += 2
		}
		if cost < least {
			wanted, least = t, cost
		}
	}
	return wanted
}

func (m *match) wanted(args []*Expr, i int) batch.Type {
	isCondition := func(j int) bool { return (m.name == "case" || m.name == "if") && j%2 == 0 && j < len(args)-1 }
	switch p := m.params[i]; {
	case isCondition(i):
		return batch.Bool.Type()
	case p == "DECIMAL":
		return batch.DecimalOf(0)
	case p == "T[]" && m.t.Kind == batch.Null:
		return batch.ArrayOf(batch.Text.Type())
	case p != "ANY":
		return p.concrete(m.t)
	}
	var peers []*Expr
	for j, a := range args {
		if m.params[j] == "ANY" && !isCondition(j) {
			peers = append(peers, a)
		}
	}
	t, _ := commonOf(peers, true)
	return t
}
