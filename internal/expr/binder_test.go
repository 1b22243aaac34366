package expr

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/format"
	"github.com/riffledb/riffle/internal/sql"
)

// binder turns SQL text into an expression. It reads the first hide literals
// from columns instead, which it adds to columns and values.
type binder struct {
	env     Env
	hide    int
	columns []batch.Field
	values  []any
}

func (b *binder) parse(text string) (*Expr, error) {
	statements, err := sql.Parse("SELECT " + text)
	if err != nil {
		return nil, err
	}
	if q, ok := statements[0].(*sql.Query); ok {
		if s, ok := q.Body.(*sql.Select); ok && len(s.Items) > 0 {
			return b.bind(s.Items[0].Expr)
		}
	}
	return nil, fmt.Errorf("%q is not an expression", text)
}

func (b *binder) must(t testing.TB, text string) *Expr {
	t.Helper()
	e, err := b.parse(text)
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return e
}

func (b *binder) bind(node sql.Expr) (*Expr, error) {
	switch n := node.(type) {
	case *sql.Literal:
		e, err := literal(n)
		if err != nil || len(b.columns) >= b.hide {
			return e, err
		}
		b.columns, b.values = append(b.columns, batch.Field{Name: "c", Type: e.Type}), append(b.values, e.Value)
		return Column(len(b.columns)-1, "c", e.Type), nil
	case *sql.Name:
		for id, c := range b.columns {
			if c.Name == n.Parts[0].Name {
				return Column(id, c.Name, c.Type), nil
			}
		}
	case *sql.Op:
		return b.call(n.Name, n.Args)
	case *sql.Call:
		return b.call(n.Name, n.Args)
	case *sql.Case:
		var args []sql.Expr
		for _, w := range n.Whens {
			if n.Operand != nil {
				w.Cond = &sql.Op{Name: "=", Args: []sql.Expr{n.Operand, w.Cond}}
			}
			args = append(args, w.Cond, w.Then)
		}
		if n.Else == nil {
			return b.call("case", append(args, &sql.Literal{Kind: sql.Null}))
		}
		return b.call("case", append(args, n.Else))
	case *sql.Cast:
		e, err := b.bind(n.Expr)
		if err != nil {
			return nil, err
		}
		to, err := format.TypeNamed(n.Type)
		if err != nil {
			return nil, err
		}
		return Cast(b.env, e, to, n.Try)
	}
	return nil, fmt.Errorf("cannot bind a %T", node)
}

func literal(n *sql.Literal) (*Expr, error) {
	switch n.Kind {
	case sql.Null:
		return Const(batch.Null.Type(), nil), nil
	case sql.Bool:
		return boolConst(n.Text == "true"), nil
	case sql.String:
		return String(n.Text), nil
	}
	return Number(n.Text)
}

func (b *binder) call(name string, nodes []sql.Expr) (*Expr, error) {
	args := make([]*Expr, len(nodes))
	for i, n := range nodes {
		var err error
		if args[i], err = b.bind(n); err != nil {
			return nil, err
		}
	}
	return Bind(b.env, name, args...)
}

// withColumns returns a binder for columns written as "a BIGINT, b TEXT[]".
func withColumns(t testing.TB, list string) *binder {
	b := new(binder)
	for column := range strings.SplitSeq(list, ", ") {
		name, typ, _ := strings.Cut(column, " ")
		b.columns = append(b.columns, batch.Field{Name: name, Type: b.must(t, "NULL::"+typ).Type})
	}
	return b
}

func (b *binder) layout() []int {
	layout := make([]int, len(b.columns))
	for i := range layout {
		layout[i] = i
	}
	return layout
}

func (b *binder) batchOf(rows ...[]any) *batch.Batch {
	in := batch.New(batch.Types(b.columns))
	for _, row := range rows {
		for i, c := range in.Cols {
			c.AppendValue(row[i])
		}
	}
	in.Len = len(rows)
	return in
}

func textOf(v *batch.Vector, i int, zone *time.Location) string {
	if v.IsNull(i) {
		return "NULL"
	}
	return strings.ReplaceAll(string(format.AppendText(nil, v, i, zone)), "\n", `\n`)
}
