package plan

import (
	"cmp"
	"slices"
	"strings"

	"github.com/riffledb/riffle/internal/agg"
	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/cube"
	"github.com/riffledb/riffle/internal/expr"
	"github.com/riffledb/riffle/internal/sql"
)

// cubeBody is the dimensions and the aggregates of a cube, bound over some rows.
type cubeBody struct {
	dimensions []item
	depths     []int
	measures   []measure
}

// measure is an aggregate that a cube holds.
type measure struct {
	*boundSummary
	item *sql.SelectItem
}

func (m measure) name() string { return cmp.Or(m.item.Alias.Name, m.Text) }

func (body *cubeBody) layout() cube.Layout {
	l := cube.Layout{Depths: body.depths}
	for _, d := range body.dimensions {
		l.Dimensions = append(l.Dimensions, batch.Field{Name: d.name, Type: d.expr.Type})
	}
	for _, m := range body.measures {
		l.States = append(l.States, batch.Field{Name: m.Text, Type: batch.Bytes.Type()})
	}
	return l
}

// cubeSelect returns the SELECT of a cube, if it has only the clauses that a cube can keep.
func cubeSelect(c *sql.Create) (*sql.Select, error) {
	q := c.Query
	s, ok := q.Body.(*sql.Select)
	if !ok || s.From == nil {
		return nil, sql.Errorf(q, "a cube is one SELECT with a FROM").Hintf("as in SELECT region, city, sum(bytes) FROM flows GROUP BY region, ROLLUP (city)")
	}
	if s.Distinct || s.Having != nil || s.Qualify != nil || len(s.Windows)+len(q.OrderBy) > 0 || q.Limit != nil || q.Offset != nil || q.Emit != "" {
		return nil, sql.Errorf(q, "a cube keeps every group, so it has no DISTINCT, HAVING, QUALIFY, WINDOW, ORDER BY, LIMIT or EMIT").
			Hintf("put it in the query that reads the cube")
	}
	return s, nil
}

// cubeBody binds the GROUP BY and the select list of a cube over rows that have a time.
func (b *binder) cubeBody(s *sql.Select, from *relation) (*cubeBody, error) {
	body, c := &cubeBody{}, context{binder: b, from: from, clause: "a dimension of a cube"}
	if err := body.group(c, s); err != nil {
		return nil, err
	}
	for _, it := range s.Items {
		var err error
		if call, ok := it.Expr.(*sql.Call); ok && call.Over == nil && b.Functions.aggregateNamed(call.Name) != nil {
			err = body.addMeasure(b, from, it, call)
		} else {
			err = body.nameDimension(c, it)
		}
		if err != nil {
			return nil, err
		}
	}
	if len(body.measures) == 0 {
		return nil, sql.Errorf(s, "a cube needs an aggregate to keep").Hintf("add one, such as count(*)")
	}
	names := []sql.Ident{{Name: "window_start"}, {Name: "window_end"}}
	for _, d := range body.dimensions {
		names = append(names, sql.Ident{Name: d.name})
	}
	for _, m := range body.measures {
		names = append(names, sql.Ident{Name: m.name()})
	}
	if name, ok := repeated(names, func(name sql.Ident) sql.Ident { return name }); ok {
		return nil, sql.Errorf(s, "the cube would have two columns named %s", name.Name).Hintf("drop one, or rename it with AS")
	}
	return body, nil
}

// group binds the dimensions. Each step of ROLLUP is a cuboid.
func (body *cubeBody) group(c context, s *sql.Select) error {
	var observed []sql.Expr
	for _, it := range s.Items {
		if s.GroupAll && !c.hasAggregate(it.Expr) {
			observed = append(observed, it.Expr)
		}
	}
	var path []*sql.Grouping
	for i, g := range s.GroupBy {
		switch {
		case g.Kind == sql.GroupKeys:
			observed = append(observed, g.Keys...)
		case g.Kind == sql.GroupRollup && i == len(s.GroupBy)-1:
			path = g.Items
		default:
			return sql.Errorf(g, "a cube is grouped by its observation layer and then one ROLLUP, its popular path").
				Hintf("as in GROUP BY region, ROLLUP (city, host); queries may then group in any way")
		}
	}
	for _, step := range slices.Concat([]*sql.Grouping{{Keys: observed}}, path) {
		for _, key := range step.Keys {
			key = dimensionSyntax(key, s, c.from)
			e, err := c.expr(key)
			if err != nil {
				return err
			}
			if body.dimension(e) != nil {
				return sql.Errorf(key, "this is a dimension already")
			}
			name, _ := nameOf(key, e)
			body.dimensions = append(body.dimensions, item{name: cmp.Or(name, sql.Format(key)), expr: e})
		}
		body.depths = slices.Insert(body.depths, 0, len(body.dimensions))
	}
	body.depths = slices.Compact(body.depths)
	return nil
}

// dimensionSyntax returns the select item that a key stands for, by number or alias, or else the key.
func dimensionSyntax(key sql.Expr, s *sql.Select, from *relation) sql.Expr {
	for i, it := range s.Items {
		switch key := key.(type) {
		case *sql.Literal:
			if key.Kind == sql.Integer && key.Text == integer(int64(i+1)).String() {
				return it.Expr
			}
		case *sql.Name:
			if name := key.Parts[0].Name; len(key.Parts) == 1 && strings.EqualFold(it.Alias.Name, name) && len(find(from.items, "", name)) == 0 {
				return it.Expr
			}
		}
	}
	return key
}

func (body *cubeBody) dimension(e *expr.Expr) *item {
	if at := slices.IndexFunc(body.dimensions, func(d item) bool { return expr.Equal(d.expr, e) }); at >= 0 {
		return &body.dimensions[at]
	}
	return nil
}

func (body *cubeBody) nameDimension(c context, it *sql.SelectItem) error {
	if c.hasAggregate(it.Expr) {
		return sql.Errorf(it, "a cube keeps aggregates, and not what is computed from them").
			Hintf("list each aggregate by itself, and compute this in the query that reads the cube")
	}
	e, err := c.expr(it.Expr)
	if err != nil {
		return err
	}
	d := body.dimension(e)
	if d == nil {
		return sql.Errorf(it, "%s is neither a key of GROUP BY nor an aggregate", it.Text).Hintf("add it to GROUP BY or to its ROLLUP")
	}
	d.name = cmp.Or(it.Alias.Name, d.name)
	return nil
}

// stored binds a call over the rows that a cube is made of, in their order of time.
func (b *binder) stored(call *sql.Call, f *agg.Function, rows *relation) (*boundSummary, error) {
	c := context{binder: b, from: rows, clause: "the arguments of a cube's aggregate"}
	s, err := c.summary(countOfRows(call), f, func(*expr.Expr) Col { return rows.time })
	if err == nil {
		s.Text, s.at = sql.Format(call), call
	}
	return s, err
}

func (body *cubeBody) addMeasure(b *binder, from *relation, it *sql.SelectItem, call *sql.Call) error {
	s, err := b.stored(call, b.Functions.aggregateNamed(call.Name), from)
	if err != nil {
		return err
	}
	if s.Unbounded {
		return sql.Errorf(call, "the state of %s grows with its rows, so a cube cannot keep it", s.Text).
			Hintf("%sa cube keeps %s", boundedAdvice(s.function), boundedFunctions())
	}
	body.measures = append(body.measures, measure{s, it})
	return nil
}

// boundedAdvice names the summary to use in place of an exact call, if there is one.
func boundedAdvice(f *agg.Function) string {
	switch name := f.Name; {
	case name == "count":
		return "use approx_count_distinct; "
	case name == "median" || strings.HasPrefix(name, "quantile_"):
		return "use approx_quantile; "
	case strings.HasPrefix(name, "frequent_"):
		return "give it an error, such as error => 0.001; "
	case name == "mode":
		return "use frequent_items with an error; "
	case name == "array_agg" || name == "string_agg":
		return "use sample; "
	}
	return ""
}

// boundedFunctions lists the aggregates that have a form whose state is bounded.
func boundedFunctions() string {
	var names []string
	for _, f := range agg.Functions() {
		if slices.ContainsFunc(f.Examples(), func(c agg.Call) bool {
			a, err := agg.Resolve(f, c)
			return err == nil && !a.Unbounded
		}) {
			names = append(names, f.Name)
		}
	}
	return strings.Join(names, ", ")
}
