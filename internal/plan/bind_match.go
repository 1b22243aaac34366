package plan

import (
	"slices"
	"strings"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/expr"
	"github.com/riffledb/riffle/internal/sql"
)

// maxVariables is as many as a VariableSet has bits.
const maxVariables = 64

// boundMatch is a Match that is being bound.
type boundMatch struct {
	*Match
	syntax *sql.Match
	// names are those of the variables and then of the subsets, and sets what each stands for.
	names []string
	sets  []VariableSet
}

// match binds MATCH_RECOGNIZE.
func (b *binder) match(s *sql.Match) (*relation, error) {
	in, err := b.table(s.Input, nil)
	if err != nil {
		return nil, err
	}
	m := &boundMatch{syntax: s, Match: &Match{Text: "(" + sql.Format(s.Pattern) + ")", Rows: s.Rows, Classifier: b.column("classifier()", batch.Text.Type())}}
	c := context{binder: b, from: in}
	out := &relation{windows: in.windows, stream: stream{name: in.name, lateness: in.lateness, skips: in.skips}}
	for _, bind := range []func(context) error{m.ordering, m.pattern, m.within, m.resumption, m.definitions} {
		if err := bind(c); err != nil {
			return nil, err
		}
	}
	if out.items, err = m.items(c); err != nil {
		return nil, err
	}
	if s.Rows != sql.OneRow && in.time != nil {
		if at := slices.IndexFunc(m.Shown, func(t *Term) bool { return t.Kind == TermOwn && t.Of == in.time }); at >= 0 {
			out.time = m.Shown[at].Result
		}
	}
	node, err := c.supply(s, &m.Over, m.inputs(), in.node, func(e *expr.Expr) *expr.Expr { return e })
	if err != nil {
		return nil, err
	}
	node, cols := b.computeItems(newNode(m.Match, node), out.items)
	for i, col := range cols {
		out.items[i].expr = col
	}
	out.node = node
	return out, nil
}

func (m *boundMatch) ordering(c context) error {
	keys, err := c.at("PARTITION BY", nil).exprs(m.syntax.PartitionBy)
	if m.Parts = []*Partition{{Keys: keys}}; err != nil {
		return err
	}
	if len(keys) > 0 {
		m.Text += " for each " + list(keys)
	}
	for _, key := range m.syntax.OrderBy {
		e, err := c.at("the ORDER BY of MATCH_RECOGNIZE", nil).expr(key.Expr)
		if err != nil {
			return err
		}
		if _, ok := key.Expr.(*sql.Literal); ok {
			return sql.Errorf(key, "a constant orders nothing").Hintf("name the column")
		}
		m.Keys, m.Orders = append(m.Keys, e), append(m.Orders, orderOf(key))
	}
	return nil
}

// pattern binds PATTERN and SUBSET.
func (m *boundMatch) pattern(context) (err error) {
	sql.Visit(m.syntax.Pattern, func(p *sql.Pattern) {
		m.loops = m.loops || p.Max == sql.NoMax
		if p.Kind != sql.Variable || err != nil || m.named(p.Name) >= 0 {
			return
		}
		if len(m.names) == maxVariables {
			err = sql.Errorf(p, "a pattern with more than %d different variables is not supported", maxVariables)
		}
		m.names, m.sets = append(m.names, p.Name.Name), append(m.sets, 1<<len(m.sets))
		m.Variables = append(m.Variables, Variable{Name: p.Name.Name, Alone: boolean(true)})
	})
	if err != nil {
		return err
	}
	for _, subset := range m.syntax.Subsets {
		if m.named(subset.Name) >= 0 {
			return sql.Errorf(subset.Name, "there is already a variable %s", subset.Name.Name)
		}
		var set VariableSet
		for _, name := range subset.Variables {
			v, err := m.variable(name)
			if err != nil {
				return err
			}
			set |= 1 << v
		}
		m.names, m.sets = append(m.names, subset.Name.Name), append(m.sets, set)
	}
	m.States, err = statesOf(m.syntax.Pattern, m.named)
	return err
}

// named returns where a variable or a subset is in names, or -1.
func (m *boundMatch) named(name sql.Ident) int {
	return slices.IndexFunc(m.names, func(n string) bool { return strings.EqualFold(n, name.Name) })
}

// variable returns the number of a variable that must be in the pattern.
func (m *boundMatch) variable(name sql.Ident) (int, error) {
	if at := m.named(name); at >= 0 && at < len(m.Variables) {
		return at, nil
	}
	return 0, sql.Errorf(name, "there is no variable %s in the PATTERN", name.Name).Suggest(name.Name, m.names[:len(m.Variables)])
}

// set returns what a variable or a subset stands for.
func (m *boundMatch) set(name sql.Ident) (VariableSet, error) {
	if at := m.named(name); at >= 0 {
		return m.sets[at], nil
	}
	_, err := m.variable(name)
	return 0, err
}

// within binds WITHIN, which is the far edge of a RANGE frame from the first row of a match.
func (m *boundMatch) within(c context) (err error) {
	s := m.syntax.Within
	if s == nil {
		return nil
	}
	if len(m.Keys) == 0 {
		return sql.Errorf(s, "WITHIN needs an ORDER BY, whose first key it measures")
	}
	if _, err := c.size(s, "WITHIN"); err != nil {
		return err
	}
	m.Within, _, err = c.valueEdge(&sql.Frame{}, sql.Bound{Kind: sql.Following, Offset: s}, Ordering{m.Keys[:1], m.Orders[:1]})
	if err != nil {
		return sql.Errorf(s, "WITHIN cannot measure %s, of type %s, by this", m.Keys[0], m.Keys[0].Type).
			Hintf("use an INTERVAL for times and a number for numbers, 0 or more; to_timestamp makes a time of epoch seconds")
	}
	m.Text, m.strict = m.Text+" within "+spanText(s), m.Within.Reach > 0
	return nil
}

// spanText returns a length as it was most likely typed.
func spanText(e sql.Expr) string {
	if cast, ok := e.(*sql.Cast); ok {
		e = cast.Expr
	}
	return strings.Trim(sql.Format(e), "'")
}

// resumption binds AFTER MATCH SKIP.
func (m *boundMatch) resumption(context) (err error) {
	switch s := m.syntax; s.Skip {
	case sql.SkipToNext:
		m.Resume = &Place{Among: Everything, First: true, Shift: 1}
	case sql.SkipToFirst, sql.SkipToLast:
		m.Resume = &Place{First: s.Skip == sql.SkipToFirst}
		m.ResumeText = "AFTER MATCH SKIP TO " + map[bool]string{true: "FIRST ", false: "LAST "}[m.Resume.First] + s.SkipTo.Name
		if m.Resume.Among, err = m.set(s.SkipTo); err == nil && !m.canResume() {
			return sql.Errorf(s.SkipTo, "%s cannot go on from any match, since it has no such row after its first", m.ResumeText).
				Hintf("AFTER MATCH SKIP TO NEXT ROW goes on from its second")
		}
	}
	return err
}

// canResume reports whether the row at Resume can be other than the first of a match.
func (m *boundMatch) canResume() bool {
	among := func(q int32) bool { return m.Resume.Among.Has(m.States[q].Variable) }
	return slices.ContainsFunc(m.States[1:], func(s State) bool { return slices.ContainsFunc(s.Next, among) }) &&
		(!m.Resume.First || slices.ContainsFunc(m.States[0].Next, func(q int32) bool { return !among(q) }))
}

func (m *boundMatch) definitions(c context) error {
	if name, ok := repeated(m.syntax.Defines, func(d *sql.Define) sql.Ident { return d.Name }); ok {
		return sql.Errorf(name, "%s is defined twice", name.Name)
	}
	for _, d := range m.syntax.Defines {
		v, err := m.variable(d.Name)
		if err != nil {
			return err
		}
		c.clause, c.terms = "DEFINE", &termBinder{boundMatch: m, list: &m.Tested, defining: v}
		cond, err := c.condition(d.Cond)
		if err == nil {
			err = c.terms.check(d.Cond, cond)
		}
		if err != nil {
			return err
		}
		alone, others := movable(expr.Conjuncts(cond), true, func(e *expr.Expr) bool {
			return !slices.ContainsFunc(columnsOf(e), func(col Col) bool { return !c.terms.of(col).Alone() })
		})
		for i := range others {
			others[i] = c.terms.hoist(c, others[i])
		}
		m.Variables[v].Alone, m.Variables[v].Others = expr.And(alone...), others
	}
	return nil
}

// items returns the columns of the result: the keys, the measures and, with ALL ROWS PER MATCH, the rest of the input.
func (m *boundMatch) items(c context) (items []item, err error) {
	s, t := m.syntax, &termBinder{boundMatch: m, list: &m.Shown, defining: -1}
	var passed []*expr.Expr
	pass := func(it item) {
		passed, it.expr = append(passed, it.expr), t.term(c, Term{Kind: TermOwn, Of: it.expr}, it.name, it.expr.Type)
		items = append(items, it)
	}
	for i, key := range m.Parts[0].Keys {
		name, named := nameOf(s.PartitionBy[i], key)
		if !named {
			name = sql.Format(s.PartitionBy[i])
		}
		pass(item{name: name, expr: key})
	}
	rest := slices.DeleteFunc(slices.Clone(c.from.items), func(it item) bool { return s.Rows == sql.OneRow || it.cube != nil })
	for _, key := range m.Keys {
		if at := slices.IndexFunc(rest, func(it item) bool { return it.expr == key }); at >= 0 && !slices.Contains(passed, key) {
			pass(rest[at])
		}
	}
	rest = slices.DeleteFunc(rest, func(it item) bool { return slices.Contains(passed, it.expr) })
	c.clause, c.terms = "MEASURES", t
	for _, measure := range s.Measures {
		if found := find(slices.Concat(items, rest), "", measure.Alias.Name); len(found) > 0 && !found[0].hidden {
			return nil, sql.Errorf(measure.Alias, "the result already has a column %s", found[0].name).Hintf("give the measure another name")
		}
		e, err := c.expr(measure.Expr)
		if err == nil {
			err = t.check(measure.Expr, e)
		}
		if err != nil {
			return nil, err
		}
		if s.Rows == sql.WithUnmatched {
			e = c.only(c.call("not", c.call("is null", t.number(c))), e)
		}
		items = append(items, item{name: measure.Alias.Name, expr: e})
	}
	for _, it := range rest {
		pass(it)
	}
	if len(items) == 0 {
		return nil, sql.Errorf(s, "these matches have no columns").Hintf("add MEASURES, PARTITION BY or ALL ROWS PER MATCH")
	}
	return items, nil
}

// only returns e where a condition holds, and otherwise NULL.
func (b *binder) only(cond, e *expr.Expr) *expr.Expr {
	return b.call("case", cond, e, expr.Const(e.Type, nil))
}
