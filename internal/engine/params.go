package engine

import (
	"strings"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/format"
	"github.com/riffledb/riffle/internal/sql"
)

// Arg is the value of a parameter. TEXT is open, as a string literal is: its
// place may read it as another type. The zero Arg is a bare NULL.
type Arg struct {
	Type  batch.Type
	Value any // as batch.Vector.Value gives it
}

// Bind returns a copy of a statement with the value of $1, $2 and so on in place
// of each parameter. A value becomes a constant in the tree, and is never parsed as SQL.
func Bind(st sql.Statement, args []Arg) (sql.Statement, error) {
	used := 0
	st = sql.Rewrite(st, func(n sql.Node) sql.Node {
		if p, ok := n.(*sql.Param); ok {
			if used = max(used, p.Index); p.Index <= len(args) {
				return args[p.Index-1].Constant(p.Span)
			}
		}
		return n
	})
	if used != len(args) {
		return nil, sql.Errorf(st, "the statement has %d parameters, and was given %d values", used, len(args))
	}
	return st, nil
}

// Constant returns the value as an expression that stands at a place in a script.
func (a Arg) Constant(at sql.Span) sql.Expr {
	l := &sql.Literal{Span: at}
	if a.Value != nil {
		l.Kind, l.Text = sql.String, string(format.AppendText(nil, batch.VectorOf(a.Type, a.Value), 0, nil))
	}
	if a.Type.Kind == batch.Null || a.Type.Kind == batch.Text && a.Value != nil {
		return l
	}
	return castTo(l, a.Type)
}

// castTo returns e as type t, or as it is if t has no name.
func castTo(e sql.Expr, t batch.Type) sql.Expr {
	name := &sql.Type{Span: e.Range()}
	for ; t.Kind == batch.Array; t = *t.Elem {
		name.Dims++
	}
	switch name.Name = strings.ToLower(t.Kind.String()); t.Kind {
	case batch.Null, batch.Row:
		return e
	case batch.Decimal:
		name.Args = []int{batch.MaxDigits, int(t.Scale)}
	}
	return &sql.Cast{Span: e.Range(), Expr: e, Type: name}
}
