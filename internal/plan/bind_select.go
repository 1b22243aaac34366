package plan

import (
	"cmp"
	"slices"

	"github.com/riffledb/riffle/internal/agg"
	"github.com/riffledb/riffle/internal/expr"
	"github.com/riffledb/riffle/internal/sql"
)

// block is one SELECT being bound. Its expressions are first bound over the rows
// of FROM, with a column standing for each aggregate, subquery or analytic call;
// the plan that computes those is then built in SQL's order of evaluation.
type block struct {
	syntax  *sql.Select
	outputs []*output
	grouping
	summaries []*boundSummary
	overs     []*boundOver

	beforeGroups, beforeHaving, beforeQualify []step
	unnests                                   *unnests

	bound    map[sql.Expr]*expr.Expr // see context.once
	mentions map[Col]sql.Node        // where each column is named, for messages
}

// output is one column of the select list.
type output struct {
	name       string
	named      bool     // other expressions may use the name
	syntax     sql.Expr // nil if it came from * or from a function that gives rows
	expr       *expr.Expr
	summarised bool // by a function that gives rows
	binding    bool // so its name means something else for now
}

// output binds a select item as it is used at this place.
func (c context) output(out *output) (*expr.Expr, error) {
	if out.summarised && c.clause != "" {
		return nil, sql.Errorf(c.block.syntax, "%s comes from an aggregate, so it is not allowed in %s", out.name, c.clause).
			Hintf("use HAVING, or an outer query")
	}
	if out.syntax == nil || out.expr != nil && c.clause == "" {
		return out.expr, nil
	}
	out.binding, c.aliasFirst = true, false
	defer func() { out.binding = false }()
	return c.expr(out.syntax)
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

// selectBlock binds a SELECT with the ORDER BY of its query.
func (b *binder) selectBlock(s *sql.Select, orderBy []*sql.Order, outer *context) (*relation, error) {
	from, err := b.from(s.From, outer)
	if err != nil {
		return nil, err
	}
	return b.selectFrom(s, from, orderBy, outer)
}

func (b *binder) selectFrom(s *sql.Select, from *relation, orderBy []*sql.Order, outer *context) (*relation, error) {
	k := &block{syntax: s, bound: map[sql.Expr]*expr.Expr{}, mentions: map[Col]sql.Node{}}
	c := context{binder: b, from: from, outer: outer, block: k, steps: &k.beforeQualify}
	if err := cmp.Or(checkWindows(s.Windows), c.listOutputs()); err != nil {
		return nil, err
	}
	node, err := c.where(from.node, s.Where)
	if err != nil {
		return nil, err
	}
	if err := c.at("GROUP BY", &k.beforeGroups).groupBy(s); err != nil {
		return nil, err
	}
	having, err := c.at("", &k.beforeHaving).havingCondition(s.Having)
	if err != nil {
		return nil, err
	}
	if err := c.bindOutputs(); err != nil {
		return nil, err
	}
	qualify, err := c.condition(s.Qualify)
	if err != nil {
		return nil, err
	}
	order, err := c.ordering(orderBy)
	if err != nil {
		return nil, err
	}
	distinctOn, err := c.ordering(ascending(s.DistinctOn))
	if err != nil {
		return nil, err
	}

	p := &pipeline{node: limitRanks(node), fit: func(e *expr.Expr) *expr.Expr { return e }}
	p.run(k.beforeGroups)
	if p.err == nil && k.groups() {
		p.node, p.fit = c.group(p.node, &p.err)
	}
	p.run(k.beforeHaving)
	p.filter(having)
	p.run(k.beforeQualify)
	p.filter(qualify)
	p.node = limitRanks(p.node)
	if k.unnests != nil {
		p.run([]step{k.unnests.add})
	}
	return c.finish(p, order, distinctOn)
}

// groups reports whether the block's rows are groups.
func (k *block) groups() bool { return k.given || len(k.summaries) > 0 || k.syntax.Having != nil }

// at returns the context of another clause of the block.
func (c context) at(clause string, steps *[]step) context {
	c.clause, c.steps = clause, steps
	return c
}

// havingCondition binds HAVING, where an alias goes before a column that is not grouped.
func (c context) havingCondition(e sql.Expr) (*expr.Expr, error) {
	c.aliasFirst = true
	return c.condition(e)
}

// pipeline builds a plan step by step, and keeps the first error.
type pipeline struct {
	node *Node
	fit  func(*expr.Expr) *expr.Expr
	err  error
}

func (p *pipeline) run(steps []step) {
	for _, step := range steps {
		if p.err != nil {
			return
		}
		if node, err := step(p.node, p.fit); err != nil {
			p.err = err
		} else {
			p.node = node
		}
	}
}

func (p *pipeline) filter(cond *expr.Expr) { p.node = filter(p.node, p.fit(cond)) }

// listOutputs lists the select items, with * and functions that give rows expanded.
func (c context) listOutputs() error {
	k := c.block
	for _, it := range k.syntax.Items {
		if star, ok := it.Expr.(*sql.Star); ok {
			items, err := c.star(star)
			if err != nil {
				return err
			}
			if k.syntax.From == nil {
				return sql.Errorf(star, "* needs a FROM clause")
			}
			for _, it := range items {
				k.outputs = append(k.outputs, &output{name: it.name, expr: it.expr})
			}
			continue
		}
		out := &output{name: it.Alias.Name, named: it.Alias.Name != "", syntax: it.Expr}
		if !out.named {
			out.name = it.Text
		}
		k.outputs = append(k.outputs, out)
		if err := c.expand(out, it); err != nil {
			return err
		}
	}
	return nil
}

// expand replaces the last output by its columns, if it is a function that gives rows.
func (c context) expand(out *output, it *sql.SelectItem) error {
	call, ok := it.Expr.(*sql.Call)
	if !ok || call.Over != nil || agg.Lookup(call.Name) == nil {
		return nil
	}
	out.binding = true
	s, err := c.register(call, agg.Lookup(call.Name))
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
	for _, col := range s.Results {
		k.outputs = append(k.outputs, &output{name: col.Name, named: true, expr: col, summarised: true})
	}
	return nil
}

func (c context) bindOutputs() (err error) {
	for _, out := range c.block.outputs {
		if out.expr, err = c.output(out); err != nil {
			return err
		}
		if name, ok := nameOf(out.syntax, out.expr); ok && !out.named {
			out.name = name
		}
	}
	return nil
}

// boundOrder is a list of sort keys that are not columns yet.
type boundOrder struct {
	exprs  []*expr.Expr
	syntax []*sql.Order
}

func ascending(keys []sql.Expr) (order []*sql.Order) {
	for _, key := range keys {
		order = append(order, &sql.Order{Span: key.Range(), Expr: key})
	}
	return order
}

func (c context) ordering(keys []*sql.Order) (order boundOrder, err error) {
	for _, key := range keys {
		if key.Expr == nil { // ALL
			for _, out := range c.block.outputs {
				order.exprs, order.syntax = append(order.exprs, out.expr), append(order.syntax, key)
			}
			continue
		}
		e := c.block.outputNamed(key.Expr)
		if e == nil {
			if e, err = c.keyExpr(key.Expr); err != nil {
				return order, err
			}
		}
		order.exprs, order.syntax = append(order.exprs, e), append(order.syntax, key)
	}
	return order, nil
}

// outputNamed returns the select item that a bare name means, or nil.
func (k *block) outputNamed(e sql.Expr) *expr.Expr {
	n, ok := e.(*sql.Name)
	if !ok || len(n.Parts) > 1 {
		return nil
	}
	if found := find(k.items(), "", n.Parts[0].Name); len(found) > 0 {
		return found[0].expr
	}
	return nil
}

func (k *block) items() []item {
	items := make([]item, len(k.outputs))
	for i, out := range k.outputs {
		items[i] = item{name: out.name, expr: out.expr}
	}
	return items
}

// finish adds the select list, DISTINCT and ORDER BY.
func (c context) finish(p *pipeline, order, distinctOn boundOrder) (*relation, error) {
	s, items := c.block.syntax, c.block.items()
	n := len(items)
	for _, key := range slices.Concat(order.exprs, distinctOn.exprs) {
		items = append(items, item{expr: key})
	}
	// What reads only the window's bounds stays an expression, so that an outer
	// query may use it ungrouped, and the rows need not be made anew at each refresh.
	work := slices.Clone(items)
	for i := range items {
		if items[i].expr = p.fit(items[i].expr); readsBounds(items[i].expr) && len(columnsOf(items[i].expr)) == 0 {
			work[i].expr = nil
		} else {
			work[i].expr = items[i].expr
		}
	}
	if p.err != nil {
		return nil, p.err
	}
	node, cols := c.computeItems(p.node, work)
	for i, col := range cols {
		if col != nil {
			items[i].expr = col
		}
	}
	by := sortKeys(cols[n:n+len(order.exprs)], order.syntax)
	switch {
	case len(s.DistinctOn) > 0:
		node = c.firstOfEach(node, columnsOf(cols[n+len(order.exprs):]...), by)
	case s.Distinct:
		for i, key := range cols[n : n+len(order.exprs)] {
			if key != nil && !slices.Contains(cols[:n], key) {
				return nil, sql.Errorf(order.syntax[i], "with DISTINCT, a key of ORDER BY must be a select item")
			}
		}
		node = distinct(node, columnsOf(cols[:n]...))
	}
	if len(by.Keys) > 0 {
		node = newNode(&Sort{Ordering: by, Top: NoLimit}, node)
	}
	r := &relation{node: node, items: items[:n], stream: c.from.stream}
	for _, w := range c.from.windows {
		r.windows = append(r.windows, namedWindow{Window: w.Window})
	}
	return r, nil
}

// sortKeys pairs keys with their directions, and leaves out those that are nil.
func sortKeys(keys []Col, syntax []*sql.Order) (by Ordering) {
	for i, key := range keys {
		if key != nil {
			by.Keys, by.Orders = append(by.Keys, key), append(by.Orders, orderOf(syntax[i]))
		}
	}
	return by
}

func distinct(n *Node, cols []Col) *Node { return newNode(&Aggregate{Keys: cols}, n) }
