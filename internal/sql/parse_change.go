package sql

// The statements that change rows.

func (p *parser) insert(pos int) Statement {
	s := &Insert{}
	if p.accept("or") {
		s.OnConflict = Conflict(p.expectOne("replace", "ignore"))
	}
	p.expect("into")
	if s.Name = p.name(); !p.atSubquery() {
		s.Columns = p.columnNames()
	}
	s.Query = p.outerQuery()
	if at := p.pos(); s.OnConflict == "" && p.accept("on", "conflict") {
		p.columnNames() // a table has no other key than its primary one
		if p.accept("do", "update") {
			panic(unsupported(p.since(at), "on conflict do update").Hintf("INSERT OR REPLACE replaces the whole row"))
		}
		p.expect("do", "nothing")
		s.OnConflict = Ignore
	}
	s.Span = p.since(pos)
	return s
}

func (p *parser) update(pos int) Statement {
	s := &Update{Name: p.name()}
	if !p.at("set") {
		s.Alias = p.alias()
	}
	p.expect("set")
	s.Set = list(p, func() *Option {
		name := p.name()
		p.expect("=")
		value := p.expr()
		return &Option{p.since(name.Pos), name, value}
	})
	return p.restrict(s, pos)
}

func (p *parser) delete(pos int) Statement {
	p.expect("from")
	return p.restrict(&Update{Name: p.name(), Alias: p.alias()}, pos)
}

func (p *parser) truncate(pos int) Statement {
	p.accept("table")
	name := p.name()
	return &Update{Span: p.since(pos), Name: name}
}

func (p *parser) restrict(s *Update, pos int) Statement {
	if p.accept("where") {
		s.Where = p.expr()
	}
	s.Span = p.since(pos)
	return s
}

func (p *parser) copy(pos int) Statement {
	s := &Copy{}
	if p.accept("(") {
		if at := p.pos(); p.accept("subscribe") {
			s.Rows = p.subscribe(at)
		} else {
			s.Rows = p.outerQuery()
		}
		p.expect(")", "to")
	} else if s.Name, s.Columns = p.name(), p.columnNames(); p.expectOne("from", "to") == "to" {
		s.Rows, s.Name, s.Columns = SelectFrom(s.Name, s.Columns...), Ident{}, nil
	}
	if s.Rows == nil && !p.accept("stdin") || s.Rows != nil && !p.accept("stdout") {
		s.Path = p.stringLiteral("STDIN, STDOUT or a path")
	}
	if p.accept("with"); p.at("(") {
		s.Options = enclosed(p, func() *Option { return p.copyOption(true) })
	} else {
		for p.peek(0).kind == wordToken {
			s.Options = append(s.Options, p.copyOption(false))
		}
	}
	s.Span = p.since(pos)
	return s
}

// copyOption parses an option as PostgreSQL has them: between brackets and commas,
// or in the older form without, where a format and HEADER stand alone.
func (p *parser) copyOption(enclosed bool) *Option {
	name := lower(p.label())
	value := &Literal{name.Span, Bool, "true"}
	p.acceptOne("=>", "=", "as")
	switch word := p.peek(0); {
	case !enclosed && (name.Name == "csv" || name.Name == "binary"):
		value, name.Name = &Literal{name.Span, String, name.Name}, "format"
	case word.kind == stringToken || word.kind == numberToken || word.is("true", "false"):
		value = p.literal()
	case enclosed && word.isLabel():
		value = &Literal{word.Span, String, lower(p.label()).Name}
	}
	return &Option{p.since(name.Pos), name, value}
}
