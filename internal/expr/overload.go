package expr

import (
	"slices"
	"strings"

	"github.com/riffledb/riffle/internal/batch"
)

// overload is a kernel and the types that it takes and gives, written as
// "TEXT, BIGINT? -> TEXT". A "?" marks a parameter as optional, and "..." as
// repeated once or more. Besides the names of types there are:
//
//	ANY      any type, left as it is; as a result, the kernel's plan sets it
//	DECIMAL  a DECIMAL of any scale or a BIGINT, left as it is; as a result, the first argument's type
//	STRING   any type, cast to TEXT
//	T, T[]   one type that all such arguments are converted to
type overload struct {
	name, signature string
	kernel          kernel
}

func on(signature string, k kernel) overload { return overload{signature: signature, kernel: k} }

// accepts returns the parameters in words for an error.
func (o overload) accepts() string {
	list, _, _ := strings.Cut(o.signature, "->")
	words := strings.Fields(list)
	for i, w := range words {
		if strings.Contains(w, "?") {
			words[i] = "optional " + strings.Replace(w, "?", "", 1)
		}
		words[i] = strings.NewReplacer("STRING", "any", "ANY", "any").Replace(words[i])
	}
	text := "(" + strings.Join(words, " ") + ")"
	if params := o.params(len(words)); slices.Contains(params, "T") || slices.Contains(params, "T[]") {
		text += " for one type T"
	}
	return text
}

type param string

// params returns the parameter of each of n arguments, or nil if n is wrong.
func (o overload) params(n int) []param {
	list, _, _ := strings.Cut(o.signature, "->")
	params := make([]param, 0, n)
	for p := range strings.FieldsSeq(list) {
		p, optional := strings.CutSuffix(strings.TrimSuffix(p, ","), "?")
		p, repeated := strings.CutSuffix(p, "...")
		if len(params) == n && !optional {
			return nil
		}
		for more := true; more && len(params) < n; more = repeated {
			params = append(params, param(p))
		}
	}
	if len(params) < n {
		return nil
	}
	return params
}

// concrete returns the type that p names, given the type of T.
func (p param) concrete(t batch.Type) batch.Type {
	if elem, ok := strings.CutSuffix(string(p), "[]"); ok {
		return batch.ArrayOf(param(elem).concrete(t))
	}
	switch p {
	case "T":
		return t
	case "STRING":
		return batch.Text.Type()
	}
	for k := batch.Bool; k <= batch.Interval; k++ {
		if k.String() == string(p) {
			return k.Type()
		}
	}
	return batch.Null.Type()
}

// cost says how poorly e suits p, leaving aside that T must be one type.
func (p param) cost(e *Expr) int {
	kind := e.Type.Kind
	switch {
	case p == "ANY" || kind == batch.Null:
		return 0
	case p == "T":
		return 1
	case p == "T[]" && kind == batch.Array:
		return 0
	case p == "T[]" && (kind == batch.JSON || e.isOpen()):
		return costRemote
	case p == "STRING" && kind != batch.Text, p == "STRING[]" && kind == batch.Array:
		return costPrint
	case p == "DECIMAL" && (kind == batch.Int || kind == batch.Decimal):
		return int(bit(kind == batch.Int))
	case p == "T[]" || p == "DECIMAL":
		return never
	}
	return coercionCost(e, p.concrete(batch.Type{}))
}

// match is an overload that can take some arguments.
type match struct {
	overload
	params []param
	t      batch.Type
	result batch.Type
	cost   int
}

// match returns nil if the overload cannot take args, with an error if that is
// only because a string literal does not read as the type wanted.
func (o overload) match(env Env, args []*Expr) (*match, error) {
	m := &match{overload: o, params: o.params(len(args))}
	if m.params == nil {
		return nil, nil
	}
	var generic []*Expr
	for i, p := range m.params {
		a := args[i]
		if m.cost += p.cost(a); m.cost >= never {
			return nil, nil
		}
		switch {
		case p == "T" || p == "T[]" && a.Type.Kind != batch.Array:
			generic = append(generic, a)
		case p == "T[]":
			generic = append(generic, &Expr{Type: *a.Type.Elem})
		}
	}
	var err error
	if m.t, err = commonOf(generic, false); err != nil {
		return nil, nil
	}
	for i, a := range args {
		if a.isOpen() {
			if _, err := m.convert(env, a, i); err != nil {
				return nil, &ArgError{i, err.Error()}
			}
		}
	}
	_, result, _ := strings.Cut(o.signature, "-> ")
	if m.result = param(result).concrete(m.t); result == "DECIMAL" {
		m.result = batch.DecimalOf(int(args[0].Type.Scale))
	}
	return m, nil
}

// convert returns argument i as the type that the kernel wants.
func (m *match) convert(env Env, e *Expr, i int) (*Expr, error) {
	switch p := m.params[i]; {
	case e.isNull() && p == "ANY":
		return Const(e.Type, nil), nil
	case p == "ANY" || p == "DECIMAL":
		return e, nil
	default:
		return convert(env, e, p.concrete(m.t))
	}
}
