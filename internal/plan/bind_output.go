package plan

import (
	"slices"

	"github.com/riffledb/riffle/internal/expr"
	"github.com/riffledb/riffle/internal/sql"
)

// output is one column of the select list.
type output struct {
	name    string
	aliased bool     // the name does not come from the expression
	named   bool     // other expressions may use the name
	syntax  sql.Expr // nil if it came from * or from a function that gives rows
	expr    *expr.Expr
	summary *sql.Call // the function that gives rows, if it came from one
	among   *Scan     // as in item, if it came from *
	late    bool      // see followsGroups
	binding bool      // so its name means something else for now
	// uses holds the item as it was bound for each place, so that it is bound once there.
	uses map[place]*expr.Expr
}

// place is a clause of a block, or the arguments of its aggregates.
type place struct {
	steps  *[]step
	clause string
}

// output binds a select item as it is used at this place.
func (c context) output(out *output) (*expr.Expr, error) {
	k, here := c.block, place{c.steps, c.clause}
	if c.aliasFirst { // but a key of GROUP BY goes before it
		if e, _ := c.from.lookUp("", sql.Ident{Name: out.name}); e != nil && k.keyAt(e) >= 0 {
			return e, nil
		}
	}
	switch {
	case out.summary != nil && c.clause != "":
		return nil, sql.Errorf(out.summary, "%s comes from this aggregate, so it is not allowed in %s", out.name, c.clause).
			Hintf("use HAVING, or an outer query")
	case out.syntax == nil || out.expr != nil && c.clause == "":
		return out.expr, nil
	case out.uses[here] != nil:
		return out.uses[here], nil
	case c.steps != &k.beforeQualify: // the steps that the select list has come too late for it
		defer func(bound map[sql.Expr]*expr.Expr) { k.bound = bound }(k.bound)
		k.bound = map[sql.Expr]*expr.Expr{}
	}
	out.binding, c.aliasFirst = true, false
	e, err := c.expr(out.syntax)
	if out.binding = false; err != nil {
		return nil, err
	}
	if out.uses == nil {
		out.uses = map[place]*expr.Expr{}
	}
	out.uses[here] = c.contain(out, e)
	return out.uses[here], nil
}

// largest is how many parts an aliased expression may have and still be written
// out wherever it is used.
const largest = 256

// contain returns an item's expression or, if that is large, a column computed
// from it. A chain of aliases that each use the last twice then stays small.
func (c context) contain(out *output, e *expr.Expr) *expr.Expr {
	size := 0
	expr.Walk(e, func(*expr.Expr) { size++ })
	if size <= largest || !out.named || c.steps == nil || c.block.unnested(e) {
		c.work += size
		return e
	}
	col := c.column(out.name, e.Type)
	*c.steps = append(*c.steps, func(in *Node, fit func(*expr.Expr) *expr.Expr) (*Node, error) {
		return newNode(&Compute{Defs: []Def{{col, fit(e)}}}, in), nil
	})
	return col
}

// unnested reports whether an expression reads an unnest of the select list.
func (k *block) unnested(e *expr.Expr) bool {
	return k.unnests != nil && len(among(k.unnests.elements, []*expr.Expr{e})) > 0
}

// nameOf returns the name that an expression has without an alias, if it has one.
func nameOf(syntax sql.Expr, bound *expr.Expr) (string, bool) {
	n, ok := syntax.(*sql.Name)
	if !ok {
		return "", false
	}
	name := n.Parts[len(n.Parts)-1].Name
	if own := find([]item{{name: bound.Name}}, "", name); len(own) > 0 && bound.Op != expr.OpCall {
		return bound.Name, true
	}
	return name, true
}

// listOutputs lists the select items, with * and functions that give rows expanded.
func (c context) listOutputs() error {
	k := c.block
	for _, it := range k.syntax.Items {
		if star, ok := it.Expr.(*sql.Star); ok {
			if err := c.listStar(star); err != nil {
				return err
			}
			continue
		}
		out := &output{name: it.Text, syntax: it.Expr}
		if it.Alias.Name != "" {
			out.name, out.aliased, out.named = it.Alias.Name, true, true
			for _, earlier := range k.outputs { // an alias that is given twice means the last
				earlier.named = earlier.named && earlier.name != out.name
			}
		}
		k.outputs = append(k.outputs, out)
		if err := c.expand(out, it); err != nil {
			return err
		}
	}
	if len(k.outputs) == 0 && len(c.from.visible()) > 0 {
		return sql.Errorf(k.syntax.Items[0], "EXCLUDE leaves no columns")
	}
	return nil
}

// listStar lists the items of *. Those that REPLACE gives are bound later, like any others.
func (c context) listStar(star *sql.Star) error {
	if c.block.syntax.From == nil {
		return sql.Errorf(star, "* needs a FROM clause")
	}
	plain := *star
	plain.Replace = nil
	items, err := c.star(&plain)
	if err != nil {
		return err
	}
	outputs := make([]*output, len(items))
	for i, it := range items {
		outputs[i] = &output{name: it.name, expr: it.expr, among: it.among}
	}
	for _, r := range star.Replace {
		found := find(items, "", r.Alias.Name)
		if len(found) == 0 {
			return sql.Errorf(r.Alias, "there is no column %s to replace", r.Alias.Name).Suggest(r.Alias.Name, (&relation{items: items}).names())
		}
		out := outputs[slices.Index(items, found[0])]
		if out.aliased {
			return sql.Errorf(r.Alias, "%s is replaced twice", r.Alias.Name)
		}
		out.aliased, out.syntax, out.expr = true, r.Expr, nil
	}
	c.block.outputs = append(c.block.outputs, outputs...)
	return nil
}

// expand replaces the last output by its columns, if it is a function that gives rows.
func (c context) expand(out *output, it *sql.SelectItem) error {
	call, ok := it.Expr.(*sql.Call)
	if !ok || call.Over != nil || c.Functions.aggregateNamed(call.Name) == nil {
		return nil
	}
	out.binding = true
	s, err := c.register(call, c.Functions.aggregateNamed(call.Name))
	if out.binding = false; err != nil {
		return err
	}
	if !s.Expands() {
		out.expr = s.Results[0]
		return nil
	}
	if out.named {
		return sql.Errorf(it.Alias, "%s gives the columns %s, so it takes no alias", call.Name, list(s.Results)).Hintf("rename them in an outer query")
	}
	k := c.block
	k.outputs = k.outputs[:len(k.outputs)-1]
	for i, col := range s.Results {
		k.outputs = append(k.outputs, &output{name: s.name(i), named: true, expr: col, summary: call})
	}
	return nil
}

func (c context) bindOutputs() (err error) {
	for _, out := range c.block.outputs {
		if out.expr, err = c.output(out); err != nil {
			return err
		}
		if name, ok := nameOf(out.syntax, out.expr); ok && !out.aliased {
			out.name = name
		}
	}
	return nil
}

// outputNamed returns the select item that a bare name means, or nil.
func (k *block) outputNamed(e sql.Expr) *expr.Expr {
	n, ok := e.(*sql.Name)
	if !ok || len(n.Parts) > 1 {
		return nil
	}
	items := k.items()
	for i, out := range k.outputs {
		items[i].hidden = !out.named
	}
	if found := find(items, "", n.Parts[0].Name); len(found) > 0 {
		return found[0].expr
	}
	return nil
}

func (k *block) items() []item {
	items := make([]item, len(k.outputs))
	for i, out := range k.outputs {
		items[i] = item{name: out.name, expr: out.expr, among: out.among}
	}
	return items
}
