package sql

import (
	"strconv"
	"strings"
)

// special parses an expression that begins with a keyword and has a syntax of
// its own, or returns nil.
func (p *parser) special() Expr {
	t, then := p.peek(0), p.peek(1)
	switch t.key {
	case "case":
		return p.caseExpr()
	case "interval":
		return p.interval()
	case "current_date", "current_time", "current_timestamp":
		if !then.is("(") {
			return p.lowered(t.Pos, p.next().key)
		}
	case "timestamp", "timestamptz", "datetime", "date", "time", "inet", "json", "text", "varchar", "bytea", "blob",
		"boolean", "bool", "bigint", "integer", "int", "double", "decimal", "numeric":
		if then.kind == stringToken || then.is("with", "without") && p.peek(2).is("time") {
			typ := p.typeAfter(Ident{p.next().Span, t.key})
			value := p.stringLiteral("a value")
			return &Cast{Span: p.since(t.Pos), Expr: value, Type: typ}
		}
	}
	switch {
	case !then.is("("):
		return nil
	case p.accept("exists"):
		return p.subqueryExpr(t.Pos, Exists, nil)
	case p.accept("cast", "(") || p.accept("try_cast", "("):
		x := p.expr()
		p.expect("as")
		typ := p.typeName()
		p.expect(")")
		return &Cast{p.since(t.Pos), x, typ, t.is("try_cast")}
	case p.accept("extract", "("):
		return p.closeLowered(t, "date_part", p.extractArgs()...)
	case p.accept("position", "("):
		needle := p.exprAbove(precMatch)
		p.expect("in")
		return p.closeLowered(t, "strpos", p.expr(), needle)
	case t.is("substring") && p.holds("from", "for"):
		p.expect("substring", "(")
		return p.closeLowered(t, "substring", p.substringArgs()...)
	case t.is("trim") && (p.holds("from") || p.peek(2).is("both", "leading", "trailing") && !p.peek(3).is(",", ")", ".")):
		p.expect("trim", "(")
		name, args := p.trimArgs()
		return p.closeLowered(t, name, args...)
	}
	return nil
}

// holds reports whether the parentheses after the next token hold one of these
// keywords, outside any inner brackets and before any comma.
func (p *parser) holds(keys ...string) bool {
	for n := 2; n < p.past(1)-1 && !p.peek(n).is(","); n = p.past(n) {
		if p.peek(n).is(keys...) && !p.peek(n-1).is(".", "distinct") {
			return true
		}
	}
	return false
}

// closeLowered ends the special form that began with keyword.
func (p *parser) closeLowered(keyword *token, name string, args ...Expr) Expr {
	p.expect(")")
	return &Call{Span: p.since(keyword.Pos), NameSpan: keyword.Span, Name: name, Args: args}
}

func (p *parser) extractArgs() []Expr {
	part := p.peek(0)
	if part.kind != stringToken && !part.isName() {
		panic(p.expected("a part of a date, such as YEAR"))
	}
	p.next()
	p.expect("from")
	return []Expr{&Literal{part.Span, String, strings.ToLower(part.text)}, p.expr()}
}

func (p *parser) substringArgs() []Expr {
	args := []Expr{p.expr(), p.exprAfter("from")}
	if args[1] == nil {
		args[1] = &Literal{p.peek(0).Span, Integer, "1"}
	}
	if length := p.exprAfter("for"); length != nil {
		args = append(args, length)
	}
	return args
}

func (p *parser) trimArgs() (name string, args []Expr) {
	name = "trim"
	switch p.acceptOne("both", "leading", "trailing") {
	case "leading":
		name = "ltrim"
	case "trailing":
		name = "rtrim"
	}
	if !p.at("from") {
		args = []Expr{p.expr()}
	}
	if s := p.exprAfter("from"); s != nil {
		args = append([]Expr{s}, args...)
	}
	return name, args
}

func (p *parser) caseExpr() Expr {
	t := p.next()
	p.nest(t)
	c := &Case{}
	if !p.at("when") {
		c.Operand = p.expr()
	}
	for len(c.Whens) == 0 || p.at("when") {
		p.expect("when")
		cond := p.expr()
		p.expect("then")
		c.Whens = append(c.Whens, When{cond, p.expr()})
	}
	c.Else = p.exprAfter("else")
	p.expect("end")
	p.nesting--
	c.Span = p.since(t.Pos)
	return c
}

// interval parses an INTERVAL literal, or returns nil for a column of that name.
func (p *parser) interval() Expr {
	t, amount := p.peek(0), p.peek(1)
	var value *Literal
	switch {
	case amount.is("(") || amount.kind == paramToken:
		p.next()
		n := p.primary()
		return p.lowered(t.Pos, "to_"+p.unit().name+"s", n)
	case amount.kind == numberToken || amount.is("-") && p.peek(2).kind == numberToken && p.peek(3).isUnit():
		p.next()
		value = p.signed()
		value.Text += " " + p.unit().name + "s"
	case amount.kind == stringToken:
		p.next()
		value = p.literal()
		_, err := strconv.ParseFloat(strings.TrimSpace(value.Text), 64)
		word := p.peek(0)
		if err != nil && word.isUnit() {
			panic(Errorf(value, "the text before a unit must be a number"))
		}
		// A misspelt unit after a bare number must not pass for an alias.
		if _, near := Nearest(word.key, unitWords()); near && err == nil {
			value.Text += " " + p.unit().name + "s"
		}
	default:
		return nil
	}
	value.Span, value.Kind = p.since(amount.Pos), String
	return &Cast{Span: p.since(t.Pos), Expr: value, Type: &Type{Span: t.Span, Name: "interval"}}
}

// signed parses a number that may have a minus sign.
func (p *parser) signed() *Literal {
	pos := p.pos()
	sign := p.acceptOne("-")
	if p.peek(0).kind != numberToken {
		panic(p.expected("a number"))
	}
	n := p.literal()
	return &Literal{p.since(pos), n.Kind, sign + n.Text}
}

func (p *parser) typeName() *Type {
	if !p.peek(0).isName() {
		panic(p.expected("a type"))
	}
	return p.typeAfter(lower(p.name()))
}

// typeAfter parses the rest of a type, given its first word.
func (p *parser) typeAfter(first Ident) *Type {
	t := &Type{Name: first.Name}
	switch t.Name {
	case "double":
		p.accept("precision")
	case "character", "char":
		if p.accept("varying") {
			t.Name = "varchar"
		}
	}
	if p.at("(") {
		t.Args = enclosed(p, p.size)
	}
	if (t.Name == "timestamp" || t.Name == "time") && (p.accept("with", "time") || p.accept("without", "time")) {
		p.expect("zone")
	}
	for p.at("[") {
		p.nest(p.next())
		if p.peek(0).kind == numberToken {
			p.size() // as in PostgreSQL, an array's declared size is not enforced
		}
		p.expect("]")
		t.Dims++
	}
	p.nesting -= t.Dims
	t.Span = p.since(first.Pos)
	return t
}

func (p *parser) size() int {
	n, err := strconv.Atoi(p.peek(0).text)
	if err != nil || p.peek(0).kind != numberToken {
		panic(p.expected("a whole number"))
	}
	p.next()
	return n
}
