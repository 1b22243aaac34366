package sql

var emitWords = []string{string(EmitSnapshot), string(EmitChanges), string(EmitInserts), string(EmitDeletes)}

// atQuery reports whether a query begins n tokens ahead. Where that is an
// opening parenthesis, what follows its partner tells ((SELECT 1) UNION ...)
// from ((SELECT 1) + 1).
func (p *parser) atQuery(n int) bool {
	for ; p.peek(n).is("("); n++ {
		if !p.atListEnd(p.past(n)) {
			return false
		}
	}
	return p.peek(n).is("select", "from", "with") || p.peek(n).is("values") && p.peek(n+1).is("(")
}

func (p *parser) atSubquery() bool { return p.at("(") && p.atQuery(1) }

func (p *parser) subquery() *Query {
	p.expect("(")
	q := p.query()
	if p.at("emit") {
		panic(Errorf(p.peek(0), "a subquery cannot have EMIT").Hintf("move it to the end of the statement"))
	}
	p.expect(")")
	return q
}

// outerQuery parses the query of a statement, which alone may have EMIT.
func (p *parser) outerQuery() *Query {
	pos := p.pos()
	q := p.query()
	if p.accept("emit") {
		q.Emit = Emit(p.expectOne(emitWords...))
	}
	q.Span = p.since(pos)
	return q
}

func (p *parser) query() *Query {
	q, pos := &Query{}, p.pos()
	p.refuse("with", "recursive")
	if p.accept("with") {
		q.With = list(p, p.cte)
	}
	q.Body = p.setOps(p.intersection, "union", "except")
	if p.at("order", "by", "all") {
		p.expect("order", "by")
		q.OrderBy = []*Order{p.direction(p.next().Pos, nil)}
	} else {
		q.OrderBy = p.orderBy()
	}
	q.Offset = p.exprAfter("offset")
	if !p.accept("limit", "all") {
		q.Limit = p.exprAfter("limit")
	}
	if q.Offset == nil {
		q.Offset = p.exprAfter("offset")
	}
	if inner, ok := q.Body.(*Query); ok && q.isBare() {
		return inner
	}
	q.Span = p.since(pos)
	return q
}

// isBare reports whether q adds nothing to its body.
func (q *Query) isBare() bool {
	return q.With == nil && q.OrderBy == nil && q.Limit == nil && q.Offset == nil
}

func (p *parser) cte() *CTE {
	c := &CTE{Name: p.name(), Columns: p.columnNames()}
	p.expect("as")
	if !p.accept("materialized") { // a hint, which changes no answer
		p.accept("not", "materialized")
	}
	c.Query = p.subquery()
	c.Span = p.since(c.Name.Pos)
	return c
}

func (p *parser) intersection() Body { return p.setOps(p.simpleBody, "intersect") }

// setOps parses operands joined by set operations of equal precedence.
func (p *parser) setOps(operand func() Body, ops ...string) Body {
	return chain(p, operand, func(left Body, pos int) (Body, bool) {
		op := p.acceptOne(ops...)
		if op == "" {
			return nil, false
		}
		all := p.acceptOne("all", "distinct") == "all"
		p.refuse("by", "name")
		right := operand()
		return &SetOp{p.since(pos), op, all, left, right}, true
	})
}

func (p *parser) simpleBody() Body {
	switch p.peek(0).key {
	case "select", "from":
		return p.selectBlock()
	case "values":
		return p.values()
	case "(":
		q := p.subquery()
		if q.isBare() {
			return q.Body
		}
		return q
	}
	panic(p.expected("a query"))
}

func (p *parser) values() Body {
	pos, width := p.next().Pos, 0
	rows := list(p, func() []Expr {
		start := p.pos()
		row := enclosed(p, p.expr)
		if width != 0 && len(row) != width {
			panic(Errorf(p.since(start), "this row is of length %d, but the first is of length %d", len(row), width))
		}
		width = len(row)
		return row
	})
	return &Values{p.since(pos), rows}
}

func (p *parser) selectBlock() Body {
	s, first := &Select{}, p.peek(0)
	s.From = p.from()
	if p.accept("select") {
		s.Distinct = p.acceptOne("distinct", "all") == "distinct"
		if s.Distinct && p.accept("on") {
			s.DistinctOn = enclosed(p, p.expr)
		}
		s.Items = list(p, p.selectItem)
	} else {
		s.Items = allColumns(first.Span)
	}
	if s.From == nil {
		s.From = p.from()
	}
	s.Where = p.exprAfter("where")
	if p.phrase("group", "by") {
		if s.GroupAll = p.accept("all"); !s.GroupAll {
			s.GroupBy = list(p, p.grouping)
		}
	}
	s.Having = p.exprAfter("having")
	if p.accept("window") {
		s.Windows = list(p, p.namedOver)
	}
	s.Qualify = p.exprAfter("qualify")
	s.Span = p.since(first.Pos)
	return s
}

// unaliased parses a select item up to its alias.
func (p *parser) unaliased(expr func() Expr) *SelectItem {
	pos := p.pos()
	e := expr()
	span := p.since(pos)
	return &SelectItem{Span: span, Expr: e, Text: p.text[span.Pos:span.End]}
}

func (p *parser) selectItem() *SelectItem {
	item := p.unaliased(p.exprOrStar)
	if _, star := item.Expr.(*Star); !star {
		item.Alias = p.alias()
		item.Span = p.since(item.Pos)
	}
	return item
}

// atBareAlias reports whether the token n places ahead can be an alias with no AS.
func (p *parser) atBareAlias(n int) bool {
	t := p.peek(n)
	return t.isName() && !t.is("window", "offset", "emit")
}

// alias parses an alias, if there is one.
func (p *parser) alias() Ident {
	if !p.accept("as") && !p.atBareAlias(0) {
		return Ident{}
	}
	if t := p.peek(0); t.kind == stringToken && t.text != "" {
		return p.next().ident()
	}
	return p.label()
}

func (p *parser) grouping() *Grouping {
	g, pos := &Grouping{}, p.pos()
	switch {
	case p.accept("grouping", "sets"):
		g.Kind, g.Items = GroupSets, enclosed(p, p.grouping)
	case p.at("rollup", "("), p.at("cube", "("):
		g.Kind = GroupCube
		if p.next().is("rollup") {
			g.Kind = GroupRollup
		}
		g.Items = enclosed(p, p.groupKeys)
	default:
		return p.groupKeys()
	}
	g.Span = p.since(pos)
	return g
}

func (p *parser) groupKeys() *Grouping {
	g, pos := &Grouping{}, p.pos()
	if !p.accept("(", ")") {
		g.Keys = p.keys()
	}
	g.Span = p.since(pos)
	return g
}

// keys parses one expression, or several in parentheses. Parentheses that an
// operator follows, as in (a + b) * c, are part of an expression.
func (p *parser) keys() []Expr {
	if p.at("(") && !p.atSubquery() && precedence(p.peek(p.past(0)).key) == 0 {
		return enclosed(p, p.expr)
	}
	return []Expr{p.expr()}
}

func (p *parser) namedOver() *NamedOver {
	name := p.name()
	p.expect("as")
	over := p.over()
	return &NamedOver{p.since(name.Pos), name, over}
}
