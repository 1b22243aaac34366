// Package expr holds typed scalar expressions, the table of scalar functions,
// and the evaluator that runs them a batch at a time.
package expr

import (
	"time"

	"github.com/riffledb/riffle/internal/batch"
)

// Expr is an immutable, typed expression. It is one of four things: a column, a
// constant, a variable, or a call.
type Expr struct {
	Op   Op
	Type batch.Type
	// Name is the function of a call, and what to print for a column or variable.
	// A conversion is a call of "cast" or "try_cast".
	Name string
	// ID identifies a column. The planner numbers every column of a query once,
	// and Compile is told where in a batch each is.
	ID int
	// Value is a constant's value, as batch.Vector.Value gives it.
	Value any
	// Literal is the text of a number or string that was typed as such. Its type
	// is then open: '2024-01-01' may be a DATE, and 0.1 a DECIMAL.
	Literal string
	// Var points to a variable's value, of a type laid out in Ints. It changes
	// only between batches.
	Var  *int64
	Args []*Expr

	kernel *kernel // of a call
}

// Op tells the kinds of expression apart.
type Op uint8

// The kinds of expression.
const (
	OpColumn Op = iota
	OpConst
	OpVar
	OpCall
)

// Env holds the settings that expressions depend on.
type Env struct {
	Zone *time.Location
	Now  int64 // the value of now(): when the statement began
}

// Column returns a reference to a column.
func Column(id int, name string, t batch.Type) *Expr {
	return &Expr{Op: OpColumn, ID: id, Name: name, Type: t}
}

// Const returns a constant.
func Const(t batch.Type, value any) *Expr { return &Expr{Op: OpConst, Type: t, Value: value} }

// Var returns a variable, such as window_end.
func Var(name string, t batch.Type, at *int64) *Expr {
	return &Expr{Op: OpVar, Name: name, Type: t, Var: at}
}

// VarOf returns a variable of any type, whose value is the one row of v.
func VarOf(name string, v *batch.Vector) *Expr {
	return &Expr{Op: OpVar, Name: name, Type: v.Type, Var: new(int64), Value: v}
}

// isNull reports whether e is known to be NULL in every row. A call of type NULL
// is not, since it exists only to raise an error.
func (e *Expr) isNull() bool {
	return e.Op == OpConst && e.Value == nil || e.Op != OpCall && e.Type.Kind == batch.Null
}

// isOpen reports whether e is a string literal, whose type its context decides.
func (e *Expr) isOpen() bool { return e.Literal != "" && e.Type.Kind == batch.Text }

func (e *Expr) isCall(name string) bool { return e.Op == OpCall && e.Name == name }

func intConst(x int64) *Expr { return Const(batch.Int.Type(), x) }

func boolConst(b bool) *Expr { return Const(batch.Bool.Type(), bit(b)) }

func bit(b bool) int64 {
	if b {
		return 1
	}
	return 0
}
