package sql

import "strings"

// from parses a FROM clause, if there is one. A comma binds less tightly than JOIN.
func (p *parser) from() Source {
	if !p.accept("from") {
		return nil
	}
	return chain(p, p.joins, func(left Source, pos int) (Source, bool) {
		if !p.accept(",") || p.atListEnd(0) || p.at("select") {
			return nil, false
		}
		right := p.joins()
		return &Join{Span: p.since(pos), Kind: CrossJoin, Left: left, Right: right}, true
	})
}

func (p *parser) joins() Source { return chain(p, p.source, p.join) }

func (p *parser) join(left Source, pos int) (Source, bool) {
	first := p.peek(0)
	if !first.is("join") && !first.is(joinWords...) {
		return nil, false
	}
	p.refuse("positional")
	j := &Join{Kind: InnerJoin, Left: left, Natural: p.accept("natural")}
	j.AsOf = !j.Natural && p.accept("asof")
	if kind := p.acceptOne("left", "right", "full"); kind != "" {
		j.Kind = JoinKind(kind)
		p.accept("outer")
	} else if kind := p.acceptOne("inner", "cross", "semi", "anti"); kind != "" {
		j.Kind = JoinKind(kind)
	}
	p.expect("join")
	if j.AsOf && j.Kind != InnerJoin && j.Kind != LeftJoin || j.Natural && j.Kind == CrossJoin {
		panic(unsupported(p.since(first.Pos), first.key, string(j.Kind), "join"))
	}
	j.Right = p.source()
	if j.Kind != CrossJoin && !j.Natural {
		if p.expectOne("on", "using") == "on" {
			j.On = p.expr()
		} else {
			j.Using = enclosed(p, p.name)
		}
	}
	j.Span = p.since(pos)
	return j, true
}

// source parses a table with its alias and window, or joins in parentheses.
func (p *parser) source() Source {
	if p.at("(") && !p.atSubquery() {
		p.next()
		s := p.joins()
		p.expect(")")
		return s
	}
	return chain(p, func() *Table { return p.dressed(p.table()) }, p.recognize)
}

// dressed parses the alias and the window of a table.
func (p *parser) dressed(t *Table) *Table {
	t.Window = p.window()
	if !p.peek(0).is(joinWords...) && !p.at("match_recognize") {
		p.refuseMisspeltJoin()
		if t.Alias = p.alias(); t.Alias.Name != "" {
			t.Columns = p.columnNames()
		}
	}
	if t.Window == nil {
		t.Window = p.window()
	}
	if p.at("[") {
		panic(Errorf(p.peek(0), "a source can have only one window").Hintf("put the second after a subquery that holds the first"))
	}
	t.Span = p.since(t.Pos)
	return t
}

// refuseMisspeltJoin keeps "a LEFTT JOIN b" from running as an inner join of a
// table called LEFTT. An alias that the statement uses is taken to be meant.
func (p *parser) refuseMisspeltJoin() {
	word := p.peek(0)
	if !word.isName() || !p.peek(1).is("join") {
		return
	}
	keyword, near := Nearest(word.key, joinWords)
	if !near {
		return
	}
	for _, step := range [...]int{-1, 1} {
		for i := p.i + step; i >= 0 && p.tokens[i].kind != endToken && !p.tokens[i].is(";"); i += step {
			if strings.EqualFold(p.tokens[i].text, word.text) {
				return
			}
		}
	}
	err := misspelt(*word, keyword)
	panic(err.Hintf("%s If it is an alias, put AS before it", err.Hint))
}

// table parses a path, a name, a table function or a subquery.
func (p *parser) table() *Table {
	t, first := &Table{}, p.peek(0)
	if first.is("global") && p.atBareAlias(1) && !p.peek(1).is(joinWords...) {
		p.next()
		if t.Global = true; !p.peek(0).isName() || p.peek(1).is("(") {
			panic(Errorf(p.peek(0), "GLOBAL takes the name of a shared stream or cube"))
		}
	}
	if p.accept("lateral") && !p.at("unnest", "(") {
		panic(Errorf(first, "LATERAL is supported only before unnest"))
	}
	switch {
	case p.peek(0).kind == stringToken:
		t.Path = p.literal()
	case p.at("("):
		t.Query = p.subquery()
	case !p.peek(0).isName():
		panic(p.expectedName("a source, such as 'file.csv'"))
	case p.atQuery(0):
		panic(Errorf(first, "VALUES needs parentheses here").Hintf("write FROM (VALUES ...)"))
	case p.peek(1).is("("):
		t.Call = p.openCall()
		p.arguments(t.Call)
		p.expect(")")
		t.Call.Span = p.since(t.Call.Pos)
	default:
		t.Name = p.name()
		if p.peek(0).is(".", "/", "-", ":") {
			panic(Errorf(Span{first.Pos, p.peek(1).End}, "the name of a source is one word").Hintf("a path goes in single quotes"))
		}
	}
	t.Span = p.since(first.Pos)
	return t
}
