package sql

// call parses a function call with all that may follow its parentheses.
func (p *parser) call() Expr {
	c := p.openCall()
	c.Distinct = p.acceptOne("distinct", "all") == "distinct"
	p.arguments(c)
	p.nullTreatment(c)
	c.OrderBy = p.orderBy()
	p.nullTreatment(c)
	p.expect(")")
	if t := p.peek(0); p.accept("within", "group") {
		if c.OrderBy != nil {
			panic(Errorf(t, "a call cannot have both ORDER BY and WITHIN GROUP"))
		}
		p.expect("(", "order", "by")
		c.OrderBy, c.WithinGroup = list(p, p.order), true
		p.expect(")")
	}
	if p.accept("filter", "(") {
		p.accept("where")
		c.Filter = p.expr()
		p.expect(")")
	}
	p.nullTreatment(c)
	if p.at("over", "(") {
		p.next()
		c.Over = p.over()
	} else if p.at("over") && p.peek(1).isName() {
		p.next()
		base := p.name()
		c.Over = &Over{Span: base.Span, Base: base}
	}
	c.Span = p.since(c.Pos)
	return c
}

// openCall parses a function's name and the parenthesis after it.
func (p *parser) openCall() *Call {
	name := lower(p.name())
	p.expect("(")
	return &Call{Span: name.Span, NameSpan: name.Span, Name: name.Name}
}

func (p *parser) nullTreatment(c *Call) {
	if p.accept("ignore", "nulls") {
		c.IgnoreNulls = true
	} else {
		p.accept("respect", "nulls")
	}
}

func (p *parser) arguments(c *Call) {
	seen := map[string]bool{}
	for !p.at(")") && !p.at("order", "by") {
		if p.peek(1).is("=>", ":=") {
			c.Named = append(c.Named, p.option(seen))
		} else if arg := p.exprOrStar(); c.Named == nil {
			c.Args = append(c.Args, arg)
		} else {
			panic(Errorf(arg, "an argument without a name cannot follow a named one").
				Hintf("move it forward, or write name => value"))
		}
		if !p.accept(",") {
			return
		}
	}
}

// option parses name => value, and adds the name to those seen in its list.
func (p *parser) option(seen map[string]bool) *Option {
	name := lower(p.label())
	if seen[name.Name] {
		panic(Errorf(name, "%s is given twice", clip(name.Name)))
	}
	seen[name.Name] = true
	if p.acceptOne(":=", "=") == "" {
		p.expect("=>")
	}
	if word := p.peek(0); p.accept("on") { // a keyword, but it pairs with off, as in SET
		return &Option{p.since(name.Pos), name, &Literal{word.Span, String, "on"}}
	}
	value := p.expr()
	return &Option{p.since(name.Pos), name, value}
}

// exprOrStar parses a select item's expression or a call's argument.
func (p *parser) exprOrStar() Expr {
	n := 0
	for p.peek(n).isLabel() && p.peek(n+1).is(".") {
		n += 2
	}
	if !p.peek(n).is("*") {
		return p.expr()
	}
	s, pos := &Star{}, p.pos()
	for !p.accept("*") {
		s.Qualifier = append(s.Qualifier, p.label())
		p.expect(".")
	}
	if p.accept("exclude") {
		s.Exclude = oneOrEnclosed(p, p.name)
	}
	if p.accept("replace") {
		s.Replace = oneOrEnclosed(p, p.replacement)
	}
	s.Span = p.since(pos)
	return s
}

func oneOrEnclosed[T any](p *parser, item func() T) []T {
	if p.at("(") {
		return enclosed(p, item)
	}
	return []T{item()}
}

func (p *parser) replacement() *SelectItem {
	item := p.unaliased(p.expr)
	p.expect("as")
	item.Alias = p.label()
	item.End = item.Alias.End
	return item
}

func (p *parser) orderBy() []*Order {
	if !p.phrase("order", "by") {
		return nil
	}
	return list(p, p.order)
}

func (p *parser) order() *Order { return p.direction(p.pos(), p.expr()) }

// direction parses what follows a sort key that began at pos.
func (p *parser) direction(pos int, key Expr) *Order {
	o := &Order{Expr: key, Desc: p.acceptOne("asc", "desc") == "desc"}
	o.NullsFirst = p.accept("nulls") && p.expectOne("first", "last") == "first"
	o.Span = p.since(pos)
	return o
}

// over parses a specification in parentheses.
func (p *parser) over() *Over {
	o, pos := &Over{}, p.pos()
	p.expect("(")
	if t := p.peek(0); t.isName() && !t.is("partition", "rows", "range", "groups") {
		o.Base = p.name()
	}
	if p.phrase("partition", "by") {
		o.PartitionBy = list(p, p.expr)
	}
	o.OrderBy = p.orderBy()
	p.refuse("groups")
	if p.peek(0).is("rows", "range") {
		o.Frame = p.frame()
		p.refuse("exclude")
	}
	if t := p.peek(0); t.is("measures", "after", "initial", "seek", "pattern") {
		panic(Errorf(t, "%s in OVER is not supported", upper(t.key)).Hintf("put MATCH_RECOGNIZE after the source"))
	}
	p.expect(")")
	o.Span = p.since(pos)
	return o
}

func (p *parser) frame() *Frame {
	t := p.next()
	f := &Frame{Rows: t.is("rows"), To: Bound{Kind: CurrentRow}}
	between := p.accept("between")
	f.From = p.bound()
	if between {
		p.expect("and")
		f.To = p.bound()
	}
	f.Span = p.since(t.Pos)
	if f.From.Kind > f.To.Kind || f.From.Kind == UnboundedFollowing || f.To.Kind == UnboundedPreceding {
		panic(Errorf(f, "this frame ends before it starts").Hintf("write BETWEEN the earlier bound AND the later"))
	}
	return f
}

func (p *parser) bound() Bound {
	if p.accept("current", "row") {
		return Bound{Kind: CurrentRow}
	}
	before, after := Bound{Kind: UnboundedPreceding}, Bound{Kind: UnboundedFollowing}
	if !p.accept("unbounded") {
		offset := p.expr()
		before, after = Bound{Preceding, offset}, Bound{Following, offset}
	}
	if p.expectOne("preceding", "following") == "preceding" {
		return before
	}
	return after
}
