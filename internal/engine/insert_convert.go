package engine

import (
	"fmt"
	"slices"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/expr"
	"github.com/riffledb/riffle/internal/op"
)

// converter makes rows of a target from those given, and checks them.
type converter struct {
	op.Operator
	target
	exprs    []*expr.Expr
	layout   []int
	required []int // the fields that cannot be NULL
	rows     int   // committed so far
}

func (t target) converting(env expr.Env, given []batch.Field, next op.Operator) (op.Operator, error) {
	c := &converter{Operator: next, target: t}
	c.required, _ = positions("", t.fields, t.PrimaryKey) // checked when it was declared
	for i, f := range t.fields {
		e := expr.Const(f.Type, nil)
		if from := slices.Index(t.into, i); from >= 0 {
			var err error
			if e, err = expr.Cast(env, expr.Column(from, f.Name, given[from].Type), f.Type, false); err != nil {
				return nil, fmt.Errorf("column %s: %w", f.Name, err)
			}
			c.layout = append(c.layout, len(c.layout))
		}
		if c.exprs = append(c.exprs, e); i < len(t.Columns) && t.Columns[i].NotNull {
			c.required = append(c.required, i)
		}
	}
	return c, nil
}

func (c *converter) Lane() op.Lane {
	return &convertLane{Lane: c.Operator.Lane(), c: c, program: expr.Compile(c.exprs, c.layout)}
}

type convertLane struct {
	op.Lane
	c       *converter
	program *expr.Program
	out     batch.Batch
	// null is a row of out in which a required field is NULL, or -1.
	null, field int
}

func (l *convertLane) Prepare(b *batch.Batch) (err error) {
	name := l.c.Name.Name
	if l.out.Cols, err = l.program.Eval(b); err != nil {
		return &DataError{Malformed, fmt.Errorf("%s: %w", name, err)}
	}
	l.out.Len, l.null = b.Len, -1
	for _, l.field = range l.c.required {
		if l.null = slices.Index(l.out.Cols[l.field].Nulls, true); l.null >= 0 {
			return nil
		}
	}
	return l.Lane.Prepare(&l.out)
}

func (l *convertLane) Commit() error {
	if l.null < 0 {
		l.c.rows += l.out.Len
		return l.Lane.Commit()
	}
	place := l.c.Name.Name
	if l.c.loaded {
		place += fmt.Sprintf(": row %d", l.c.rows+l.null+1)
	}
	return &DataError{Missing, fmt.Errorf("%s: column %s cannot be NULL", place, l.c.fields[l.field].Name)}
}
