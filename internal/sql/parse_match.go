package sql

import (
	"strconv"
	"strings"
)

// recognize parses MATCH_RECOGNIZE after a table, if it is there, with its alias and window.
func (p *parser) recognize(input *Table, pos int) (*Table, bool) {
	start := p.pos()
	if !p.phrase("match_recognize", "(") {
		return nil, false
	}
	m := &Match{Input: input}
	if p.phrase("partition", "by") {
		m.PartitionBy = list(p, p.expr)
	}
	m.OrderBy = p.orderBy()
	if p.accept("measures") {
		m.Measures = list(p, p.measure)
	}
	m.Rows = p.matchRows()
	if p.phrase("after", "match", "skip") {
		p.skip(m)
	}
	p.refuse("initial")
	p.refuse("seek")
	if !p.accept("pattern") {
		panic(p.expected("PATTERN").Hintf(matchOrder))
	}
	m.Pattern = p.patternGroup()
	if p.accept("within") {
		if m.Within = p.within(); p.at("rows") {
			panic(p.expected("DEFINE").Hintf("to bound a match by rows, ORDER BY row_number and leave out ROWS"))
		}
	}
	if p.accept("subset") {
		m.Subsets = list(p, p.subset)
	}
	if p.accept("define") {
		m.Defines = list(p, p.define)
	}
	if !p.accept(")") {
		panic(p.expected(`")"`).Hintf(matchOrder))
	}
	m.Span = p.since(start)
	return p.dressed(&Table{Span: p.since(pos), Match: m}), true
}

const matchOrder = "the clauses go in the order PARTITION BY, ORDER BY, MEASURES, ONE ROW or ALL ROWS PER MATCH, AFTER MATCH SKIP, PATTERN, WITHIN, SUBSET, DEFINE"

// overMatch parses an expression in which a call may have RUNNING or FINAL before it.
func (p *parser) overMatch() Expr {
	outer := p.matching
	p.matching = true
	e := p.expr()
	p.matching = outer
	return e
}

// scopedCall parses RUNNING or FINAL and the call after it, or returns nil.
func (p *parser) scopedCall() Expr {
	t, name := p.peek(0), p.peek(1)
	if !p.matching || !t.is("running", "final") || !name.isName() || precedence(name.key) > 0 || !p.peek(2).is("(") {
		return nil
	}
	p.next()
	c := p.call().(*Call)
	c.Pos, c.Scope = t.Pos, t.key
	return c
}

func (p *parser) measure() *SelectItem {
	item := p.unaliased(p.overMatch)
	if !p.accept("as") {
		panic(p.expected("AS").Hintf("each measure needs a name"))
	}
	item.Alias = p.label()
	item.End = item.Alias.End
	return item
}

func (p *parser) matchRows() MatchRows {
	switch {
	case p.phrase("one", "row", "per", "match"), !p.phrase("all", "rows", "per", "match"):
		return OneRow
	case p.phrase("omit", "empty", "matches"):
		return OmitEmpty
	case p.phrase("with", "unmatched", "rows"):
		return WithUnmatched
	}
	p.phrase("show", "empty", "matches")
	return ShowEmpty
}

func (p *parser) skip(m *Match) {
	if p.expectOne("past", "to") == "past" {
		p.expect("last", "row")
		return
	}
	if m.Skip = SkipToNext; p.accept("next", "row") {
		return
	}
	// A variable may itself be called first or last.
	if m.Skip = SkipToLast; !p.peek(2).is("(") && p.acceptOne("first", "last") == "first" {
		m.Skip = SkipToFirst
	}
	m.SkipTo = p.name()
}

// within parses an expression, or a length as a window has it.
func (p *parser) within() Expr {
	n, unit := p.peek(0), p.peek(1)
	if n.kind != numberToken || !unit.isUnit() {
		return p.expr()
	}
	p.i += 2
	at := p.since(n.Pos)
	return &Cast{Span: at, Expr: &Literal{at, String, n.text + " " + unit.key}, Type: &Type{Span: at, Name: "interval"}}
}

func (p *parser) subset() *Subset {
	name := p.name()
	p.expect("=")
	variables := enclosed(p, p.name)
	return &Subset{p.since(name.Pos), name, variables}
}

func (p *parser) define() *Define {
	name := p.name()
	p.expect("as")
	cond := p.overMatch()
	return &Define{p.since(name.Pos), name, cond}
}

// patternGroup parses a pattern in parentheses, which may be empty.
func (p *parser) patternGroup() *Pattern {
	pos := p.pos()
	if p.expect("("); p.accept(")") {
		return &Pattern{Span: p.since(pos), Kind: Sequence}
	}
	inner := p.pattern()
	if !p.accept(")") {
		panic(p.expectedName(`")"`))
	}
	return inner
}

func (p *parser) pattern() *Pattern {
	return p.patterns(Alternation, func() bool { return p.accept("|") }, func() *Pattern {
		return p.patterns(Sequence, func() bool { return p.peek(0).isName() || p.peek(0).is("(", "{", "^", "$") }, p.repetition)
	})
}

// patterns parses parts for as long as there are more. One part stands for itself.
func (p *parser) patterns(kind PatternKind, more func() bool, part func() *Pattern) *Pattern {
	pos, parts := p.pos(), []*Pattern{part()}
	for more() {
		parts = append(parts, part())
	}
	if len(parts) == 1 {
		return parts[0]
	}
	return &Pattern{Span: p.since(pos), Kind: kind, Parts: parts}
}

func (p *parser) repetition() *Pattern {
	pos := p.pos()
	r := &Pattern{Kind: Repetition, Parts: []*Pattern{p.patternPrimary()}, Max: NoMax}
	switch brace := p.pos(); {
	case p.accept("*"):
	case p.accept("+"):
		r.Min = 1
	case p.question():
		r.Max = 1
	case !p.at("{", "-") && p.accept("{"):
		if !p.at(",") {
			r.Min = p.repeats()
		}
		if !p.accept(",") {
			r.Max = r.Min
		} else if !p.at("}") {
			r.Max = p.repeats()
		}
		if p.expect("}"); r.Max != NoMax && r.Max < r.Min {
			panic(Errorf(p.since(brace), "this asks for at least %d and at most %d", r.Min, r.Max))
		}
	default:
		return r.Parts[0]
	}
	r.Reluctant = p.question()
	r.Span = p.since(pos)
	return r
}

// question reads a ?, which anywhere but in a pattern is a parameter.
func (p *parser) question() bool {
	ok := p.peek(0).kind == paramToken && p.peek(0).text == ""
	if ok {
		p.next()
	}
	return ok
}

func (p *parser) repeats() int {
	n, err := strconv.ParseInt(p.peek(0).text, 10, 32)
	if p.peek(0).kind != numberToken || err != nil {
		panic(p.expected("a whole number of repeats"))
	}
	p.next()
	return int(n)
}

func (p *parser) patternPrimary() *Pattern {
	switch t := p.peek(0); {
	case t.is("^", "$") || t.kind == wordToken && strings.HasSuffix(t.text, "$"):
		at := Span{t.End - 1, t.End}
		panic(Errorf(at, "the anchor %s is not supported", p.text[at.Pos:at.End]).
			Hintf("PREV(x) IS NULL holds in the first row of a partition, and NEXT(x) IS NULL in the last"))
	case p.at("("):
		return p.patternGroup()
	case p.accept("{", "-"):
		p.nest(t)
		inner := p.pattern()
		p.nesting--
		p.expect("-", "}")
		return &Pattern{Span: p.since(t.Pos), Kind: Exclusion, Parts: []*Pattern{inner}}
	case p.at("permute", "("):
		p.next()
		parts := enclosed(p, p.pattern)
		return &Pattern{Span: p.since(t.Pos), Kind: Permutation, Parts: parts}
	case !t.isName():
		panic(p.expectedName("a pattern variable"))
	}
	name := p.name()
	return &Pattern{Span: name.Span, Name: name}
}
