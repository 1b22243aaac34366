package sql

// statement parses a statement, up to its semicolon or the end of the text.
func (p *parser) statement() Statement {
	s := p.statementBody()
	if !p.at(";") && p.peek(0).kind != endToken {
		panic(p.expected("the end of the statement"))
	}
	return s
}

func (p *parser) statementBody() Statement {
	first := p.peek(0)
	switch p.acceptOne("set", "explain", "describe", "show", "create", "insert", "update", "delete", "truncate", "copy", "drop", "subscribe") {
	case "set":
		name, value := p.setting()
		return &Set{p.since(first.Pos), name, value}
	case "explain":
		return p.explain(first.Pos)
	case "describe":
		q := p.described()
		return &Describe{p.since(first.Pos), q}
	case "show":
		name := lower(p.label())
		if name.Name == "time" && p.at("zone") || name.Name == "materialized" && p.at("views") {
			name.Name += "_" + p.next().key
			name.Span = p.since(name.Pos)
		}
		return &Show{p.since(first.Pos), name}
	case "create":
		return p.create(first)
	case "insert":
		return p.insert(first.Pos)
	case "update":
		return p.update(first.Pos)
	case "delete":
		return p.delete(first.Pos)
	case "truncate":
		return p.truncate(first.Pos)
	case "copy":
		return p.copy(first.Pos)
	case "drop":
		kind, ifExists, name := p.objectKind(first), p.accept("if", "exists"), p.name()
		return &Drop{p.since(first.Pos), kind, ifExists, name}
	case "subscribe":
		return p.subscribe(first.Pos)
	}
	if first.is("alter", "merge", "begin", "commit", "rollback", "grant", "revoke",
		"prepare", "execute", "call", "pragma", "pivot", "unpivot", "summarize", "attach", "install", "load", "use") {
		p.refuse(first.key)
	}
	if !first.is("select", "from", "with", "values", "(") {
		panic(p.expected("a statement, such as SELECT"))
	}
	return p.outerQuery()
}

func (p *parser) setting() (Ident, *Literal) {
	var name Ident
	if pos := p.pos(); p.accept("time", "zone") {
		name = Ident{p.since(pos), "time_zone"}
		p.acceptOne("=", "to")
	} else {
		name = lower(p.label())
		p.expectOne("=", "to")
	}
	if value := p.literal(); value != nil {
		return name, value
	}
	if p.at("-") {
		return name, p.signed()
	}
	if !p.peek(0).isLabel() {
		panic(p.expected("a value"))
	}
	word := p.next()
	return name, &Literal{word.Span, String, word.text}
}

func (p *parser) described() *Query {
	if p.at("(") || p.atQuery(0) {
		return p.outerQuery()
	}
	source := p.source()
	span := source.Range()
	return &Query{Span: span, Body: &Select{Span: span, Items: allColumns(span), From: source}}
}

// objectKind parses the kind of object that verb, CREATE or DROP, applies to.
func (p *parser) objectKind(verb *token) ObjectKind {
	if p.peek(0).is("index", "schema", "function", "macro", "sequence", "type", "temp", "temporary") {
		kind := p.next()
		panic(unsupported(p.since(verb.Pos), verb.key, kind.key))
	}
	if p.phrase("materialized", "view") {
		return MaterializedViewObject
	}
	if !p.peek(0).is("stream", "table", "view", "cube", "sink") {
		panic(p.expected("STREAM, TABLE, VIEW, MATERIALIZED VIEW, CUBE or SINK"))
	}
	return ObjectKind(p.next().key)
}

func (p *parser) create(verb *token) Statement {
	c := &Create{OrReplace: p.phrase("or", "replace"), Kind: p.objectKind(verb)}
	if pos := p.pos(); p.accept("if", "not") {
		p.expect("exists")
		if c.IfNotExists = true; c.OrReplace {
			panic(Errorf(p.since(pos), "IF NOT EXISTS contradicts OR REPLACE").Hintf("keep one of them"))
		}
	}
	c.Name = p.name()
	isView := c.Kind == ViewObject || c.Kind == MaterializedViewObject
	switch {
	case isView:
		for _, name := range p.columnNames() {
			c.Columns = append(c.Columns, &Column{Span: name.Span, Name: name})
		}
	case c.Kind == SinkObject:
		p.expect("from")
		view := p.name()
		p.expect("into")
		c.From, c.Into = &Table{Span: view.Span, Name: view}, p.stringLiteral("a path or a URI")
	case c.Kind != CubeObject:
		p.columns(c)
		if p.accept("from") {
			c.From = p.table()
		}
	}
	if p.accept("with") {
		seen := map[string]bool{}
		c.Options = enclosed(p, func() *Option { return p.option(seen) })
	}
	if isView || c.Kind == CubeObject || c.Kind == TableObject && c.From == nil && p.at("as") {
		p.expect("as")
		c.Query = p.outerQuery()
	}
	c.Span = p.since(verb.Pos)
	return c
}

// columns parses the columns and the key of a stream or a table, if they are declared.
func (p *parser) columns(c *Create) {
	if !p.accept("(") {
		return
	}
	for {
		if p.acceptPrimaryKey(c) {
			c.PrimaryKey = enclosed(p, p.name)
		} else {
			p.column(c)
		}
		if !p.accept(",") || p.at(")") {
			break
		}
	}
	p.expect(")")
}

func (p *parser) column(c *Create) {
	col := &Column{Name: p.name()}
	if p.at("as") {
		panic(Errorf(col.Name, "a computed column is not supported").Hintf("compute it in a view; the time of a row's arrival is its column arrival_time"))
	}
	col.Type = p.typeName()
	for {
		if p.phrase("not", "null") {
			col.NotNull = true
		} else if p.acceptPrimaryKey(c) {
			c.PrimaryKey = []Ident{col.Name}
		} else if !p.accept("null") {
			break
		}
	}
	col.Span = p.since(col.Name.Pos)
	c.Columns = append(c.Columns, col)
}

// acceptPrimaryKey reads PRIMARY KEY if it comes next, and checks that c may have one.
func (p *parser) acceptPrimaryKey(c *Create) bool {
	pos := p.pos()
	switch {
	case !p.accept("primary", "key"):
		return false
	case c.Kind != TableObject:
		panic(Errorf(p.since(pos), "a stream cannot have a primary key").Hintf("use CREATE TABLE"))
	case c.PrimaryKey != nil:
		panic(Errorf(p.since(pos), "a table can have only one primary key").Hintf("write PRIMARY KEY (a, b) for a key of several columns"))
	}
	return true
}

func (p *parser) explain(pos int) *Explain {
	e := &Explain{Standing: p.accept("subscribe")}
	if !e.Standing {
		e.Analyze = p.accept("analyze")
		e.Query = p.outerQuery()
	} else if s := p.subscribe(pos); s.Query != nil {
		e.Query = s.Query
	} else {
		e.Query = SelectFrom(s.Name)
	}
	e.Span = p.since(pos)
	return e
}

func (p *parser) subscribe(pos int) *Subscribe {
	s := &Subscribe{}
	switch p.accept("to"); {
	case p.accept("("):
		s.Query = p.outerQuery()
		p.expect(")")
	case p.atQuery(0):
		s.Query = p.outerQuery()
	default:
		s.Name = p.name()
	}
	s.Span = p.since(pos)
	return s
}
