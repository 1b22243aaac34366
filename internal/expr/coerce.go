package expr

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/riffledb/riffle/internal/batch"
)

// The costs of implicit conversions, beyond the 1 or 2 of widening. Of the
// overloads that can take its arguments, a call gets the cheapest.
const (
	costLiteral = 3  // a string literal as another type
	costNumber  = 4  // JSON as a DOUBLE, which loses no fraction
	costText    = 8  // JSON as TEXT; TEXT as JSON or INET
	costPrint   = 10 // anything as TEXT, for the few functions that allow it
	costRemote  = 12 // JSON as anything else; an array or a ROW as JSON
	never       = 1 << 24
)

func coercionCost(e *Expr, to batch.Type) int {
	if e.isOpen() && to.Kind != batch.Text {
		return costLiteral
	}
	return typeCost(e.Type, to)
}

func typeCost(from, to batch.Type) int {
	switch f, t := from.Kind, to.Kind; {
	case f == batch.Null || from.Equal(to):
		return 0
	case f == batch.Int && t == batch.Decimal, f == batch.Decimal && t == batch.Float,
		f == batch.Decimal && t == batch.Decimal && from.Scale < to.Scale,
		f == batch.Date && t == batch.Timestamp:
		return 1
	case f == batch.Int && t == batch.Float:
		return 2
	case f == batch.JSON && t == batch.Float:
		return costNumber
	case f == batch.JSON && t == batch.Text, f == batch.Text && (t == batch.JSON || t == batch.Inet):
		return costText
	case f == batch.JSON && t != batch.Null, t == batch.JSON && (f == batch.Array || f == batch.Row):
		return costRemote
	case f == batch.Array && t == batch.Array:
		return typeCost(*from.Elem, *to.Elem)
	case f == batch.Row && t == batch.Row &&
		slices.EqualFunc(from.Fields, to.Fields, func(a, b batch.Field) bool { return typeCost(a.Type, b.Type) < never }):
		return 1
	}
	return never
}

// Coerce converts e to a type if that needs no CAST: it widens a number or a
// DATE, and reads a string literal, a JSON value or NULL as the type.
func Coerce(env Env, e *Expr, to batch.Type) (*Expr, error) {
	if coercionCost(e, to) >= never {
		return nil, fmt.Errorf("expected %s, but this is %s; CAST converts a value", to, e.Type)
	}
	return convert(env, e, to)
}

// convert is Cast, except that a string literal must read as the type now.
func convert(env Env, e *Expr, to batch.Type) (*Expr, error) {
	c, err := Cast(env, e, to, false)
	if err == nil && e.isOpen() && c.Op != OpConst {
		_, err = evalConstant(c)
	}
	return c, err
}

// Unify converts the expressions to one type. Its errors are *ArgErrors.
func Unify(env Env, exprs ...*Expr) ([]*Expr, error) {
	t, err := commonOf(exprs, false)
	if err != nil {
		return nil, err
	}
	return convertAll(env, exprs, t)
}

func convertAll(env Env, exprs []*Expr, to batch.Type) ([]*Expr, error) {
	out := make([]*Expr, len(exprs))
	for i, e := range exprs {
		var err error
		if out[i], err = convert(env, e, to); err != nil {
			return nil, &ArgError{i, err.Error()}
		}
	}
	return out, nil
}

// commonOf returns the type that all of exprs can become. A test of equality is
// loose: it also reads TEXT as the other side's type, and a BOOLEAN as a number.
func commonOf(exprs []*Expr, loose bool) (batch.Type, error) {
	t, text := batch.Null.Type(), false
	for i, e := range exprs {
		if e.isOpen() {
			text = true
			continue
		}
		u, ok := commonType(t, e.Type, loose)
		if !ok {
			return t, &ArgError{i, fmt.Sprintf("cannot mix %s and %s; CAST one to the type of the other", t, e.Type)}
		}
		t = u
	}
	if text && (t.Kind == batch.Null || t.Kind == batch.JSON) {
		t = batch.Text.Type()
	}
	return t, nil
}

func commonType(a, b batch.Type, loose bool) (batch.Type, bool) {
	switch {
	case a.Kind == batch.Array && b.Kind == batch.Array:
		elem, ok := commonType(*a.Elem, *b.Elem, loose)
		return batch.ArrayOf(elem), ok
	case a.Kind == batch.Row && b.Kind == batch.Row && len(a.Fields) == len(b.Fields):
		fields := slices.Clone(a.Fields)
		for i, f := range b.Fields {
			var ok bool
			if fields[i].Type, ok = commonType(fields[i].Type, f.Type, loose); !ok {
				return a, false
			}
		}
		return batch.RowOf(fields...), true
	}
	if b.Kind == batch.JSON || a.Kind != batch.JSON && typeCost(b, a) < never {
		a, b = b, a
	}
	switch {
	case b.Kind == batch.Null:
		return a, true
	case a.Kind == batch.JSON && b.Kind.Numeric():
		return batch.Float.Type(), true
	case typeCost(a, b) < never:
		return b, true
	case loose && (a.Kind == batch.Text || a.Kind == batch.Bool && b.Kind.Numeric()):
		return b, true
	}
	return a, loose && (b.Kind == batch.Text || b.Kind == batch.Bool && a.Kind.Numeric())
}

// literalAsFloat reads a number as it was typed, which rounds only once.
func literalAsFloat(e *Expr) (*Expr, bool) {
	x, err := strconv.ParseFloat(e.Literal, 64)
	return Const(batch.Float.Type(), x), err == nil && e.Type.Kind.Numeric()
}
