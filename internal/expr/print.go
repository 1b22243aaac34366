package expr

import (
	"strings"
	"time"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/format"
)

// String returns the expression as SQL.
func (e *Expr) String() string {
	switch {
	case e.Op == OpConst:
		return show(batch.VectorOf(e.Type, e.Value), 0)
	case e.Op != OpCall:
		return e.Name
	}
	switch e.Name {
	case "cast", "try_cast":
		return strings.ToUpper(e.Name) + "(" + e.Args[0].String() + " AS " + e.Type.String() + ")"
	case "case":
		text, args := "CASE", e.Args
		for ; len(args) > 1; args = args[2:] {
			text += " WHEN " + args[0].String() + " THEN " + args[1].String()
		}
		return text + " ELSE " + args[0].String() + " END"
	case "array":
		return "[" + join(e.Args, ", ", (*Expr).String) + "]"
	case "index", "slice":
		return operand(e.Args[0]) + "[" + join(e.Args[1:], ":", operand) + "]"
	case "field":
		if name, ok := e.Args[1].Value.(string); ok {
			return operand(e.Args[0]) + "." + name
		}
	case "in":
		return operand(e.Args[0]) + " IN (" + join(e.Args[1:], ", ", (*Expr).String) + ")"
	case "is null", "is true", "is false":
		return operand(e.Args[0]) + " " + strings.ToUpper(e.Name)
	case "not":
		return "NOT " + operand(e.Args[0])
	case "like", "ilike":
		if len(e.Args) == 3 {
			return join(e.Args[:2], " "+strings.ToUpper(e.Name)+" ", operand) + " ESCAPE " + operand(e.Args[2])
		}
	}
	switch {
	case !isOperator(e.Name):
		return e.Name + "(" + join(e.Args, ", ", (*Expr).String) + ")"
	case len(e.Args) == 1:
		return e.Name + "(" + e.Args[0].String() + ")"
	}
	return join(e.Args, " "+strings.ToUpper(e.Name)+" ", operand)
}

func isOperator(name string) bool {
	switch name {
	case "and", "or", "not", "in", "like", "ilike", "between":
		return true
	}
	return name[0] < 'a' || name[0] > 'z' || strings.HasPrefix(name, "is ")
}

func operand(e *Expr) string {
	if e.Op == OpCall && isOperator(e.Name) {
		return "(" + e.String() + ")"
	}
	return e.String()
}

func join[T any](items []T, separator string, text func(T) string) string {
	parts := make([]string, len(items))
	for i, x := range items {
		parts[i] = text(x)
	}
	return strings.Join(parts, separator)
}

// show returns row i of v as a SQL literal.
func show(v *batch.Vector, i int) string {
	kind := v.Type.Kind
	switch {
	case v.IsNull(i):
		return "NULL"
	case kind == batch.Array:
		s := v.Spans[i]
		return "[" + join(batch.Iota(nil, s.Off(), s.End()), ", ", func(j int32) string { return show(v.Elem, int(j)) }) + "]"
	case kind == batch.Row:
		return "ROW(" + join(v.Fields, ", ", func(f *batch.Vector) string { return show(f, i) }) + ")"
	}
	text := string(format.AppendText(nil, v, i, time.UTC))
	if kind == batch.Bool || kind.Numeric() {
		return text
	}
	text = "'" + strings.ReplaceAll(text, "'", "''") + "'"
	if kind == batch.Text {
		return text
	}
	return kind.String() + " " + text
}

// brief is show for an error message, which must stay short.
func brief(v *batch.Vector, i int) string {
	const limit = 80
	text := show(v, i)
	if len(text) > limit {
		return strings.ToValidUTF8(text[:limit], "") + "..."
	}
	return text
}
