package plan

import (
	"slices"
	"strings"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/expr"
	"github.com/riffledb/riffle/internal/format"
	"github.com/riffledb/riffle/internal/sql"
)

// name binds a column, with any table before it and any fields after it.
func (c context) name(n *sql.Name) (*expr.Expr, error) {
	e, rest, err := c.head(n)
	if err != nil {
		return nil, err
	}
	if e == nil {
		if e, err = c.cubeName(n); e != nil || err != nil {
			return e, err
		}
		return nil, c.unknown(n)
	}
	if e.Op == expr.OpColumn && c.block != nil {
		c.block.mentions[e] = n
	}
	for _, field := range rest {
		if e, err = expr.Bind(c.Env, "field", e, expr.String(field.Name)); err != nil {
			return nil, sql.Errorf(field, "%v", err)
		}
	}
	return e, nil
}

// head returns what the start of a name means, or nil, and the parts after that.
func (c context) head(n *sql.Name) (*expr.Expr, []sql.Ident, error) {
	first := n.Parts[0]
	if len(n.Parts) > 1 {
		e, err := c.from.lookUp(first.Name, n.Parts[1])
		if e == nil && err == nil {
			e = c.from.bound(first.Name, n.Parts[1].Name, false)
		}
		if e != nil || err != nil {
			return e, n.Parts[2:], err
		}
	}
	lookUps := []func() (*expr.Expr, error){
		func() (*expr.Expr, error) { return c.from.lookUp("", first) },
		func() (*expr.Expr, error) { return c.alias(first) },
		func() (*expr.Expr, error) { return c.from.bound("", first.Name, false), nil },
	}
	if c.aliasFirst {
		lookUps[0], lookUps[1] = lookUps[1], lookUps[0]
	}
	for _, lookUp := range lookUps {
		if e, err := lookUp(); e != nil || err != nil {
			return e, n.Parts[1:], err
		}
	}
	if c.outer == nil {
		return nil, nil, nil
	}
	e, rest, err := c.outer.head(n)
	if e != nil && c.block != nil && c.clause != "WHERE" && isAnalytic(c.block.syntax) {
		return nil, nil, sql.Errorf(n, "a subquery that uses a column of the outer query with OVER or DISTINCT ON is not supported")
	}
	return e, rest, err
}

// isAnalytic reports whether a SELECT has OVER or DISTINCT ON.
func isAnalytic(s *sql.Select) bool {
	found := s.Qualify != nil || len(s.DistinctOn) > 0
	for _, it := range s.Items {
		sql.Walk(it.Expr, func(e sql.Expr) bool {
			call, ok := e.(*sql.Call)
			found = found || ok && call.Over != nil
			return !found
		})
	}
	return found
}

// alias binds the select item with this name, or returns nil.
func (c context) alias(name sql.Ident) (*expr.Expr, error) {
	if c.block == nil {
		return nil, nil
	}
	for _, out := range c.block.outputs {
		if out.named && !out.binding && strings.EqualFold(out.name, name.Name) {
			return c.output(out)
		}
	}
	return nil, nil
}

// unknown returns the error for a name that means nothing, unless a source turns
// out to have it after all.
func (c context) unknown(n *sql.Name) error {
	name, table := n.Parts[0], ""
	if len(n.Parts) > 1 && c.from.hasTable(name.Name) {
		name, table = n.Parts[1], name.Name
	}
	if lower := strings.ToLower(name.Name); lower == "window_start" || lower == "window_end" {
		return sql.Errorf(name, "%s needs a window", lower).Hintf("put one after the source, as in FROM 'file' [EVERY 1 MINUTE]")
	}
	if err := c.discover(name.Name); err != nil {
		return err
	}
	if err := c.outOfReach(n); err != nil {
		return err
	}
	names := c.from.names()
	if c.block != nil {
		for _, out := range c.block.outputs {
			if out.named && !out.binding {
				names = append(names, out.name)
			}
		}
	}
	err := sql.Errorf(name, "there is no column %s", name.Name)
	if len(n.Parts) > 1 && table == "" {
		err = sql.Errorf(name, "there is no table or column %s", name.Name)
		for _, it := range c.from.items {
			names = append(names, it.table)
		}
	}
	if near, ok := sql.Nearest(name.Name, names); ok {
		return err.Hintf("did you mean %s?", sql.QuoteName(near))
	}
	if items := c.from.visible(); len(items) > 0 {
		err = err.Hintf("the columns are %s", someNames(items))
		if quoted := name.End-name.Pos == len(name.Name)+2; quoted {
			err.Hint += "; text goes in single quotes"
		}
		if slices.ContainsFunc(c.sources, isInferredOnce) {
			err.Hint += "; a JSON key that comes later in a pipe needs " + format.TypesOption(name.Name, batch.Text.Type())
		}
	}
	return err
}

// bar notes that the columns of c, which may be nil, cannot be used until the
// function that it returns is called, so that a use can be refused by name.
func (b *binder) bar(c *context) (lift func()) {
	before := b.barred
	if c != nil {
		b.barred = append(slices.Clip(before), c)
	}
	return func() { b.barred = before }
}

// outOfReach returns the refusal of a name that a barred context has, or nil.
func (c context) outOfReach(n *sql.Name) error {
	for _, barred := range c.barred {
		if e, _, _ := barred.head(n); e != nil && c.block != nil {
			return sql.Errorf(n, "%s is a column from outside, and using one in a WITH query or a subquery in FROM is not supported", sql.Format(n)).
				Hintf("move the condition on it out to a WHERE or an ON")
		}
	}
	return nil
}

// discover asks the sources so far for a column that they had not shown. It
// returns errAgain if one has it.
func (b *binder) discover(name string) error {
	for _, source := range b.sources {
		info := source.Info()
		if info.Blank && !slices.Contains(b.absent[source], name) {
			b.absent[source] = append(b.absent[source], name)
			return errAgain
		}
		found, err := source.Discover(name)
		if err != nil {
			return err
		}
		if found && len(source.Info().Fields) > len(info.Fields) {
			return errAgain
		}
	}
	return nil
}

func someNames(items []item) string {
	const most = 20
	var names []string
	for _, it := range items[:min(len(items), most)] {
		names = append(names, sql.QuoteName(it.name))
	}
	if len(items) > most {
		names = append(names, "...")
	}
	return strings.Join(names, ", ")
}

// star returns the items that * or t.* stands for.
func (c context) star(s *sql.Star) ([]item, error) {
	items := c.from.visible()
	if len(s.Qualifier) > 0 {
		table := s.Qualifier[0]
		if len(s.Qualifier) > 1 || !c.from.hasTable(table.Name) {
			var tables []string
			for _, it := range items {
				tables = append(tables, it.table)
			}
			return nil, sql.Errorf(s, "there is no table %s", table.Name).Suggest(table.Name, tables)
		}
		items = c.from.itemsOf(table.Name)
	}
	// at returns where the first item with a name is.
	at := func(name sql.Ident) (int, error) {
		if found := find(items, "", name.Name); len(found) > 0 {
			return slices.Index(items, found[0]), nil
		}
		return 0, c.unknown(&sql.Name{Span: name.Span, Parts: []sql.Ident{name}})
	}
	for _, name := range s.Exclude {
		i, err := at(name)
		if err != nil {
			return nil, err
		}
		gone := items[i].name
		items = slices.DeleteFunc(items, func(it item) bool { return it.name == gone })
	}
	for _, replacement := range s.Replace {
		i, err := at(replacement.Alias)
		if err != nil {
			return nil, err
		}
		if items[i].expr, err = c.expr(replacement.Expr); err != nil {
			return nil, err
		}
	}
	for _, it := range items {
		if c.block != nil && c.block.mentions[it.expr] == nil {
			c.block.mentions[it.expr] = s
		}
	}
	return items, nil
}

// itemsOf returns the items of one table that t.* shows.
func (r *relation) itemsOf(table string) []item {
	items := slices.DeleteFunc(slices.Clone(r.items), func(it item) bool {
		return it.hidden && !it.merged || !strings.EqualFold(it.table, table)
	})
	for i := range items {
		items[i].hidden = false
	}
	return items
}
