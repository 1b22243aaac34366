package sql

import (
	"slices"
	"strings"
)

const (
	// maxNesting limits brackets, and also prefix operators and CASE.
	maxNesting = 256
	// maxHeight limits chains of operators, joins and set operations, each link
	// of which makes the tree one level taller.
	maxHeight = 5000
)

// Parse parses a script of statements separated by semicolons. An error is an
// [*Error]. The trees are shallow enough to be walked by recursion.
func Parse(text string) ([]Statement, error) {
	tokens, err := lex(text)
	if err != nil {
		return nil, err
	}
	var script []Statement
	for first := 0; tokens[first].kind != endToken; {
		if tokens[first].key == ";" {
			first++
			continue
		}
		p := parser{text: text, tokens: tokens, i: first}
		s, err := attempt(p.statement)
		if err != nil {
			if p.stuck {
				if better := p.misspelling(first, p.i); better != nil {
					return nil, better
				}
				err = p.habit(first, err)
			}
			return nil, err
		}
		script, first = append(script, s), p.i
	}
	return script, nil
}

// ParseType parses a type on its own, such as DECIMAL(18, 2). An error is an [*Error].
func ParseType(text string) (*Type, error) {
	tokens, err := lex(text)
	if err != nil {
		return nil, err
	}
	p := parser{text: text, tokens: tokens}
	t, err := attempt(func() *Type {
		t := p.typeName()
		if p.peek(0).kind != endToken {
			panic(p.expected("the end of the type"))
		}
		return t
	})
	if err != nil {
		return nil, err
	}
	return t, nil
}

// parser reads one statement, without backtracking. Its methods give up by
// panicking with an *Error, which attempt recovers.
type parser struct {
	text     string
	tokens   []token
	i        int  // the next token
	params   int  // the highest parameter number so far
	nesting  int  // open prefix operators and CASEs
	height   int  // the links in the tallest chain within the one being read
	matching bool // this is in MEASURES or DEFINE
	stuck    bool // the error is a token that the grammar has no place for
}

func attempt[T any](parse func() T) (result T, err *Error) {
	defer func() {
		switch r := recover().(type) {
		case nil:
		case *Error:
			err = r
		default:
			panic(r)
		}
	}()
	return parse(), nil
}

// peek returns the token n places ahead.
func (p *parser) peek(n int) *token { return &p.tokens[min(p.i+n, len(p.tokens)-1)] }

func (p *parser) next() *token {
	t := p.peek(0)
	p.i++
	return t
}

// pos is where the next token begins.
func (p *parser) pos() int { return p.peek(0).Pos }

// since returns the span from pos to the end of the last token read.
func (p *parser) since(pos int) Span { return Span{pos, p.tokens[p.i-1].End} }

// at reports whether the next tokens are these keywords or symbols.
func (p *parser) at(keys ...string) bool {
	for n, key := range keys {
		if p.peek(n).key != key {
			return false
		}
	}
	return true
}

// accept reads the given tokens, if they all come next.
func (p *parser) accept(keys ...string) bool {
	ok := p.at(keys...)
	if ok {
		p.i += len(keys)
	}
	return ok
}

// acceptOne reads any one of keys and returns it, or returns "".
func (p *parser) acceptOne(keys ...string) string {
	if p.peek(0).is(keys...) {
		return p.next().key
	}
	return ""
}

// phrase reads several keywords, of which the first commits to the rest.
func (p *parser) phrase(first string, rest ...string) bool {
	ok := p.accept(first)
	if ok {
		p.expect(rest...)
	}
	return ok
}

func (p *parser) expect(keys ...string) {
	for _, key := range keys {
		p.expectOne(key)
	}
}

func (p *parser) expectOne(keys ...string) string {
	key := p.acceptOne(keys...)
	if key != "" {
		return key
	}
	last := len(keys) - 1
	what := strings.ToUpper(keys[last])
	if last > 0 {
		what = strings.ToUpper(strings.Join(keys[:last], ", ")) + " or " + what
	} else if !isWordStart(rune(what[0])) {
		what = `"` + what + `"`
	}
	panic(p.expected(what))
}

// expected returns the error for a next token that is not what the grammar needs.
func (p *parser) expected(what string) *Error {
	p.stuck = true
	t := p.peek(0)
	if t.kind == endToken {
		end := 0
		if p.i > 0 {
			end = p.since(0).End
		}
		return Errorf(Span{end, end}, "expected %s, but the text ends", what)
	}
	found := clip(p.text[t.Pos:t.End])
	if t.kind == symbolToken {
		found = `"` + found + `"`
	}
	return Errorf(t, "expected %s, found %s", what, found)
}

// expectedName is expected, for a place where a name would do.
func (p *parser) expectedName(what string) *Error {
	err := p.expected(what)
	if t := p.peek(0); isReserved(t.key) {
		return err.Hintf("to use this keyword as a name, write %q", t.text)
	}
	return err
}

// refuse fails if the given keywords, which begin something that is not supported, come next.
func (p *parser) refuse(keys ...string) {
	if pos := p.pos(); p.accept(keys...) {
		panic(unsupported(p.since(pos), keys...))
	}
}

func unsupported(at Node, keywords ...string) *Error {
	return Errorf(at, "%s is not supported", strings.ToUpper(strings.Join(keywords, " ")))
}

func tooNested(at Node) *Error {
	return Errorf(at, "this is nested more than %d levels deep", maxNesting).Hintf("name the inner parts with WITH")
}

// nest enters a construct that nests without brackets. The caller decrements p.nesting.
func (p *parser) nest(at Node) {
	if p.nesting++; p.nesting > maxNesting {
		panic(tooNested(at))
	}
}

// chain parses a left-associative chain: first, then links for as long as link
// finds one. link is given the tree so far and where it began.
func chain[T any](p *parser, first func() T, link func(left T, pos int) (T, bool)) T {
	outer, pos := p.height, p.pos()
	p.height = 0
	tree := first()
	for {
		at := p.peek(0)
		longer, ok := link(tree, pos)
		if !ok {
			p.height = max(p.height, outer)
			return tree
		}
		if p.height++; p.height > maxHeight {
			panic(Errorf(at, "this chains more than %d operations", maxHeight).
				Hintf("use IN (...) or VALUES for a long list"))
		}
		tree = longer
	}
}

// list parses one or more items between commas, and allows a comma after the last.
func list[T any](p *parser, item func() T) []T {
	items := []T{item()}
	for p.accept(",") && !p.atListEnd(0) {
		items = append(items, item())
	}
	return items
}

// enclosed parses a list in parentheses.
func enclosed[T any](p *parser, item func() T) []T {
	p.expect("(")
	items := list(p, item)
	p.expect(")")
	return items
}

// atListEnd reports whether the token n places ahead closes a bracket or the
// statement, or begins a clause.
func (p *parser) atListEnd(n int) bool {
	t, then := p.peek(n), p.peek(n+1)
	switch t.key {
	case ")", "]", ";", "from", "where", "having", "qualify", "limit", "union", "intersect", "except":
		return true
	case "group", "order":
		return then.is("by")
	case "offset":
		return then.kind == numberToken || then.kind == paramToken
	case "window":
		return then.isName() && p.peek(n+2).is("as")
	case "emit":
		return then.is(emitWords...)
	}
	return t.kind == endToken
}

// past returns how far ahead the token after the brackets that open n places ahead is.
func (p *parser) past(n int) int { return n + p.peek(n).width + 1 }

func (t *token) is(keys ...string) bool { return slices.Contains(keys, t.key) }

// isLabel reports whether t is a name where even a reserved word is one.
func (t *token) isLabel() bool { return t.kind == quotedToken || t.kind == wordToken && !t.guessed }

func (t *token) isName() bool { return t.isLabel() && !isReserved(t.key) }

func (t *token) ident() Ident { return Ident{t.Span, t.text} }

func (p *parser) name() Ident {
	if !p.peek(0).isName() {
		panic(p.expectedName("a name"))
	}
	return p.next().ident()
}

// label parses a name that may be a reserved word.
func (p *parser) label() Ident {
	if !p.peek(0).isLabel() {
		panic(p.expected("a name"))
	}
	return p.next().ident()
}

func lower(id Ident) Ident { return Ident{id.Span, strings.ToLower(id.Name)} }

// columnNames parses a list of names in parentheses, if there is one.
func (p *parser) columnNames() []Ident {
	if !p.at("(") {
		return nil
	}
	return enclosed(p, p.name)
}

func (p *parser) stringLiteral(what string) *Literal {
	if p.peek(0).kind != stringToken {
		panic(p.expected(what + " in single quotes"))
	}
	t := p.next()
	return &Literal{t.Span, String, t.text}
}
