package sql

import (
	"strconv"
	"strings"
)

// How tightly operators bind, loosest first, as in PostgreSQL and DuckDB.
const (
	precOr = iota + 1
	precAnd
	precNot
	precIs
	precCompare
	precMatch // BETWEEN, IN, LIKE
	precOther
	precAdd
	precMultiply
	precPower
	precZone
	precSign
	precPostfix
)

// precedence returns how tightly an operator binds to the operand before it,
// given its first token or its name in an Op, or 0 for anything else.
func precedence(op string) int {
	switch op {
	case "or":
		return precOr
	case "and":
		return precAnd
	case "is", "isnull", "notnull", "is null", "is true", "is false", "is distinct from":
		return precIs
	case "=", "==", "<>", "!=", "<", "<=", ">", ">=":
		return precCompare
	case "not", "between", "in", "like", "ilike", "similar":
		return precMatch
	case "||", "&", "|", "<<", ">>", "<<=", ">>=", "&&", "@>", "<@", "~", "!~", "->", "->>":
		return precOther
	case "+", "-":
		return precAdd
	case "*", "/", "//", "%":
		return precMultiply
	case "^", "**":
		return precPower
	case "at":
		return precZone
	case "::", "[", ".":
		return precPostfix
	}
	return 0
}

// prefixPrecedence is precedence for an operator that comes before its operand.
func prefixPrecedence(op string) int {
	switch op {
	case "not":
		return precNot
	case "~":
		return precOther
	case "+", "-":
		return precSign
	}
	return 0
}

func (p *parser) expr() Expr { return p.exprAbove(0) }

// exprAbove parses an expression whose operators bind more tightly than floor.
func (p *parser) exprAbove(floor int) Expr {
	return chain(p, p.prefix, func(left Expr, pos int) (Expr, bool) {
		if precedence(p.peek(0).key) <= floor || p.at("at") && !p.at("at", "time") {
			return nil, false
		}
		return p.infix(left, pos), true
	})
}

// op returns an operator that began at pos and has just been read.
func (p *parser) op(pos int, name string, args ...Expr) *Op {
	return &Op{p.since(pos), name, args}
}

// lowered returns the call that special syntax, just read, stands for.
func (p *parser) lowered(pos int, name string, args ...Expr) *Call {
	return &Call{Span: p.since(pos), NameSpan: p.since(pos), Name: name, Args: args}
}

func negateIf(not bool, e Expr) Expr {
	if not {
		return &Op{e.Range(), "not", []Expr{e}}
	}
	return e
}

func (p *parser) prefix() Expr {
	prec := prefixPrecedence(p.peek(0).key)
	if prec == 0 {
		return p.primary()
	}
	t := p.next()
	p.nest(t)
	x := p.exprAbove(prec)
	p.nesting--
	if n, ok := x.(*Literal); ok && t.is("-") && n.isNumber() && n.Text[0] != '-' {
		return &Literal{p.since(t.Pos), n.Kind, "-" + n.Text}
	}
	return p.op(t.Pos, t.key, x)
}

func (l *Literal) isNumber() bool { return l.Kind == Integer || l.Kind == Decimal || l.Kind == Float }

func (p *parser) infix(left Expr, pos int) Expr {
	prec := precedence(p.peek(0).key)
	if prec == precMatch {
		not := p.accept("not")
		return negateIf(not, p.match(left, pos))
	}
	name := p.next().key
	switch name {
	case "is":
		not := p.accept("not")
		return negateIf(not, p.test(left, pos))
	case "isnull", "notnull":
		return negateIf(name == "notnull", p.op(pos, "is null", left))
	case "!~":
		return negateIf(true, p.op(pos, "~", left, p.exprAbove(prec)))
	case "at":
		p.expect("time", "zone")
		return p.lowered(pos, "timezone", p.exprAbove(prec), left)
	case "::":
		t := p.typeName()
		return &Cast{Span: p.since(pos), Expr: left, Type: t}
	case "[":
		return p.subscript(left, pos)
	case ".":
		field := p.label()
		return p.op(pos, "field", left, &Literal{field.Span, String, field.Name})
	case "==":
		name = "="
	case "!=":
		name = "<>"
	case "**":
		name = "^"
	}
	if prec == precCompare && p.peek(0).is("any", "some", "all") && p.peek(1).is("(") {
		return p.quantified(pos, name, left)
	}
	right := p.exprAbove(prec)
	if prec == precCompare && precedence(p.peek(0).key) == precCompare {
		panic(Errorf(p.peek(0), "comparisons cannot be chained").Hintf("join them with AND, or use BETWEEN"))
	}
	return p.op(pos, name, left, right)
}

// quantified parses the ANY (...) or ALL (...) after a comparison. = ANY is IN and
// <> ALL is NOT IN, of a subquery or an array; clients pass a list as a parameter so.
func (p *parser) quantified(pos int, comparison string, left Expr) Expr {
	word := p.next()
	negated := word.key == "all"
	if negated && comparison != "<>" || !negated && comparison != "=" {
		panic(Errorf(word, "comparison with %s is not supported", upper(word.key)).Hintf("use IN, NOT IN or EXISTS"))
	}
	var in Expr
	if p.atSubquery() {
		in = p.subqueryExpr(pos, In, left)
	} else {
		p.expect("(")
		list := p.expr()
		p.expect(")")
		in = p.lowered(pos, "equals_any", left, list)
	}
	return negateIf(negated, in)
}

// test parses what follows IS [NOT].
func (p *parser) test(left Expr, pos int) Expr {
	if p.accept("unknown") {
		return p.op(pos, "is null", left)
	}
	what := p.expectOne("null", "true", "false", "distinct")
	if what != "distinct" {
		return p.op(pos, "is "+what, left)
	}
	p.expect("from")
	return p.op(pos, "is distinct from", left, p.exprAbove(precIs))
}

// match parses the operators that NOT may come before.
func (p *parser) match(left Expr, pos int) Expr {
	switch name := p.expectOne("between", "in", "like", "ilike", "similar"); name {
	case "between":
		low := p.exprAbove(precMatch)
		p.expect("and")
		return p.op(pos, name, left, low, p.exprAbove(precMatch))
	case "in":
		if !p.at("(") {
			return p.lowered(pos, "contains", p.exprAbove(precMatch), left)
		}
		if p.atSubquery() {
			return p.subqueryExpr(pos, In, left)
		}
		return p.op(pos, name, append([]Expr{left}, enclosed(p, p.expr)...)...)
	case "similar":
		p.expect("to")
		return p.op(pos, "~", left, p.exprAbove(precMatch))
	default:
		args := []Expr{left, p.exprAbove(precMatch)}
		if p.accept("escape") {
			args = append(args, p.exprAbove(precMatch))
		}
		return p.op(pos, name, args...)
	}
}

// subscript parses what follows the [ of an index or a slice.
func (p *parser) subscript(left Expr, pos int) Expr {
	bound := func(before, otherwise string) Expr {
		if p.at(before) {
			return &Literal{p.peek(0).Span, Integer, otherwise}
		}
		return p.expr()
	}
	name, args := "index", []Expr{left, bound(":", "1")}
	if p.accept(":") {
		name, args = "slice", append(args, bound("]", "-1"))
	}
	p.expect("]")
	return p.op(pos, name, args...)
}

func (p *parser) primary() Expr {
	t := p.peek(0)
	if l := p.literal(); l != nil {
		return l
	}
	switch {
	case t.kind == paramToken:
		return p.param()
	case p.atSubquery():
		return p.subqueryExpr(t.Pos, Scalar, nil)
	case p.at("("):
		items := enclosed(p, p.expr)
		if len(items) == 1 && !p.tokens[p.i-2].is(",") {
			return items[0]
		}
		return p.lowered(t.Pos, "row", items...)
	case p.accept("[") || p.accept("array", "["):
		var items []Expr
		if !p.at("]") {
			items = list(p, p.expr)
		}
		p.expect("]")
		return p.op(t.Pos, "array", items...)
	}
	if e := p.scopedCall(); e != nil {
		return e
	}
	if e := p.special(); e != nil {
		return e
	}
	if !t.isName() {
		panic(p.expectedName("an expression"))
	}
	if p.peek(1).is("(") {
		return p.call()
	}
	parts := []Ident{p.name()}
	for p.accept(".") {
		parts = append(parts, p.label())
	}
	return &Name{p.since(t.Pos), parts}
}

// literal parses a constant of one token, or returns nil.
func (p *parser) literal() *Literal {
	t := p.peek(0)
	l := Literal{Span: t.Span, Text: t.text}
	switch {
	case t.kind == stringToken:
		l.Kind = String
	case t.is("null"):
		l.Kind, l.Text = Null, ""
	case t.is("true", "false"):
		l.Kind, l.Text = Bool, t.key
	case t.kind != numberToken:
		return nil
	case strings.ContainsAny(t.text, "eE"):
		l.Kind = Float
	case strings.Contains(t.text, "."):
		l.Kind = Decimal
	default:
		l.Kind = Integer
	}
	p.next()
	return &l
}

// maxParams is the most that PostgreSQL's wire protocol can bind.
const maxParams = 1<<16 - 1

func (p *parser) param() Expr {
	t := p.next()
	index, err := p.params+1, error(nil)
	if t.text != "" {
		index, err = strconv.Atoi(t.text)
	}
	if err != nil || index < 1 || index > maxParams {
		panic(Errorf(t, "parameters are numbered from $1 to $%d", maxParams))
	}
	p.params = max(p.params, index)
	return &Param{t.Span, index}
}

func (p *parser) subqueryExpr(pos int, kind SubqueryKind, left Expr) Expr {
	q := p.subquery()
	return &Subquery{p.since(pos), kind, left, q}
}

// exprAfter parses an expression if keyword comes next to introduce it.
func (p *parser) exprAfter(keyword string) Expr {
	if !p.accept(keyword) {
		return nil
	}
	return p.expr()
}
