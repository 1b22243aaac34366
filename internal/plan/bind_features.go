package plan

import (
	"slices"
	"strings"

	"github.com/riffledb/riffle/internal/agg"
	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/expr"
	"github.com/riffledb/riffle/internal/sql"
)

// takesRow reports whether the last column argument of a function is a ROW of features.
func takesRow(f *agg.Function) bool { return strings.Contains(f.Usage, "ROW(...)") }

// looseFeatures refuses features that are listed without ROW, and so would be taken for parameters.
func looseFeatures(call *sql.Call, f *agg.Function) error {
	if len(call.Args) <= f.Args || !takesRow(f) {
		return nil
	}
	extra := call.Args[f.Args]
	_, isName := extra.(*sql.Name)
	if first, ok := call.Args[f.Args-1].(*sql.Call); !isName || ok && first.Name == "row" {
		return nil
	}
	return sql.Errorf(extra, "%s takes its columns as one ROW", call.Name).
		Hintf("write ROW(%s, %s); text goes in single quotes", sql.Format(call.Args[f.Args-1]), sql.Format(extra))
}

// asRow returns features as a ROW, so that one alone keeps its name.
func asRow(written sql.Expr, features *expr.Expr) *expr.Expr {
	if features.Type.Kind == batch.Row {
		return features
	}
	name, _ := nameOf(written, features)
	return expr.Row([]string{name}, []*expr.Expr{features})
}

// hiddenLabel sees that a classifier does not read the answer off the row, which would make any model
// seem perfect. It refuses a label that is a feature. One that may follow from what the
// model is shown can be meant, as in finding the rule behind a condition, so it gets a notice.
func (c context) hiddenLabel(call *sql.Call, label, row *expr.Expr, keys []*expr.Expr) error {
	needed := columnsOf(label)
	if len(needed) == 0 {
		return nil
	}
	text := sql.Format(call.Args[0])
	at := slices.IndexFunc(row.Args, func(feature *expr.Expr) bool { return expr.Equal(uncast(feature), uncast(label)) })
	if at >= 0 && isCall(row, "row") {
		return sql.Errorf(call.Args[1], "the label %s is among the features, so %s would be shown each answer", text, call.Name).
			Hintf("leave it out, as with ROW(* EXCLUDE %s)", sql.QuoteName(row.Type.Fields[at].Name))
	}
	shown := columnsOf(append([]*expr.Expr{row}, keys...)...)
	hidden := func(col Col) bool {
		return !slices.ContainsFunc(shown, func(other Col) bool { return other.ID == col.ID })
	}
	if !slices.ContainsFunc(needed, hidden) {
		c.notice("the label %s is made of columns that the features or PARTITION BY also read, so the model may be shown each answer", text)
	}
	return nil
}

// uncast returns e without the conversions around it.
func uncast(e *expr.Expr) *expr.Expr {
	for isCall(e, "cast") || isCall(e, "try_cast") {
		e = e.Args[0]
	}
	return e
}
