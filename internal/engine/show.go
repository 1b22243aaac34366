package engine

import (
	"slices"
	"strings"

	"github.com/riffledb/riffle/internal/agg"
	"github.com/riffledb/riffle/internal/expr"
	"github.com/riffledb/riffle/internal/plan"
	"github.com/riffledb/riffle/internal/sql"
)

func (r *script) show(st *sql.Show) error {
	kinds := map[string][]sql.ObjectKind{
		"streams":            {sql.StreamObject},
		"tables":             {sql.TableObject},
		"views":              {sql.ViewObject, sql.MaterializedViewObject},
		"cubes":              {sql.CubeObject},
		"sinks":              {sql.SinkObject},
		"materialized_views": {sql.MaterializedViewObject},
	}
	name := SettingName(st.Name.Name)
	settings := r.settings.list()
	switch at := slices.IndexFunc(settings, func(row []any) bool { return row[0] == name }); {
	case kinds[name] != nil:
		var rows [][]any
		for _, o := range r.catalog.objects {
			if slices.Contains(kinds[name], o.Kind) && !o.System {
				rows = append(rows, []any{o.Name.Name, string(o.Kind), Definition(o.Create)})
			}
		}
		r.answer([]string{"name", "kind", "definition"}, rows)
	case name == "functions":
		r.answer([]string{"name", "kind", "usage", "description"}, functions())
	case name == "all" || name == "settings":
		r.answer([]string{"name", "value", "description"}, settings)
	case at >= 0:
		r.answer([]string{name}, [][]any{settings[at][1:2]})
	default:
		names := []string{"streams", "tables", "views", "cubes", "sinks", "functions", "settings"}
		for _, row := range settings {
			names = append(names, row[0].(string))
		}
		return sql.Errorf(st.Name, "there is nothing called %s to show", name).Hintf("use one of %s", strings.Join(names, ", ")).Suggest(name, names)
	}
	return nil
}

func functions() (rows [][]any) {
	for _, f := range expr.Functions() {
		if !f.Syntax {
			rows = append(rows, []any{f.Name, "scalar", f.Usage, f.Doc})
		}
	}
	for _, f := range agg.Functions() {
		rows = append(rows, []any{f.Name, "aggregate", f.Usage, f.Doc})
	}
	for _, f := range agg.Learners() {
		rows = append(rows, []any{f.Name, "learner", f.Usage, f.Doc})
	}
	for _, f := range plan.Builtins() {
		rows = append(rows, []any{f.Name, f.Kind, f.Usage, f.Doc})
	}
	slices.SortStableFunc(rows, func(a, b []any) int { return strings.Compare(a[0].(string), b[0].(string)) })
	return rows
}
