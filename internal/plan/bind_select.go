package plan

import (
	"cmp"
	"slices"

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
	known     int // the columns of FROM were all made by this one

	beforeGroups, beforeHaving, beforeQualify []step
	unnests                                   *unnests

	windows []namedWindow // of its subqueries, with which it refreshes

	bound    map[sql.Expr]*expr.Expr // see context.once
	mentions map[Col]sql.Node        // where each column is named, for messages
}

// selectBlock binds a SELECT with the ORDER BY of its query.
func (b *binder) selectBlock(s *sql.Select, orderBy []*sql.Order, outer *context) (*relation, error) {
	around := b.cubes.selecting
	b.cubes.selecting = s
	from, err := b.from(s.From, outer)
	b.cubes.selecting = around
	if err != nil {
		return nil, err
	}
	return b.selectFrom(s, from, orderBy, outer)
}

// blockWork is what a block counts for against maxWork.
const blockWork = 250

func (b *binder) selectFrom(s *sql.Select, from *relation, orderBy []*sql.Order, outer *context) (*relation, error) {
	k := &block{syntax: s, known: b.columns, bound: map[sql.Expr]*expr.Expr{}, mentions: map[Col]sql.Node{}}
	c := context{binder: b, from: from, outer: outer, block: k, steps: &k.beforeQualify}
	if b.work += blockWork; b.work > maxWork {
		return nil, sql.Errorf(s, "the query is too large once its views and WITH queries are written out")
	}
	if name, ok := repeated(s.Windows, func(w *sql.NamedOver) sql.Ident { return w.Name }); ok {
		return nil, sql.Errorf(name, "there are two WINDOWs named %s", name.Name)
	}
	if err := c.listOutputs(); err != nil {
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
	if k.unnested(qualify) {
		return nil, sql.Errorf(s.Qualify, "QUALIFY cannot read unnest").Hintf("unnest in FROM, or in a subquery")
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
		c.groupBySession(slices.Concat(expr.Conjuncts(having), expr.Conjuncts(qualify), order.exprs, distinctOn.exprs))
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

// havingCondition binds HAVING, where an alias goes before a column that is not a key of GROUP BY.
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
			p.err = cmp.Or(p.err, err) // fit may have seen the cause
		} else {
			p.node = node
		}
	}
}

func (p *pipeline) filter(cond *expr.Expr) { p.node = filter(p.node, p.fit(cond)) }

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
		if l, ok := key.Expr.(*sql.Literal); ok && l.Kind != sql.Integer {
			return order, sql.Errorf(l, "a constant orders nothing").Hintf("a column's name goes in double quotes, or in none")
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
	if s.Distinct && len(s.DistinctOn) == 0 {
		takeWhole(items)
	}
	by := sortKeys(cols[n:n+len(order.exprs)], order.syntax)
	switch {
	case len(s.DistinctOn) > 0:
		node = c.firstOfEach(node, columnsOf(cols[n+len(order.exprs):]...), by)
	case s.Distinct && len(by.without(cols[:n]).Keys) > 0: // each row goes where the first of its equals would
		node = c.firstOfEach(node, columnsOf(cols[:n]...), by)
	case s.Distinct:
		node = distinct(node, columnsOf(cols[:n]...))
	}
	if len(by.Keys) > 0 {
		node = newNode(&Sort{Ordering: by, Top: NoLimit}, node)
	}
	r := &relation{node: node, items: items[:n], stream: c.from.stream}
	windows := c.from.windows
	if len(windows) == 0 {
		windows = c.block.windows
	}
	for _, w := range windows {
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
