package sql

import "strings"

// quantified parses the ANY (...) or ALL (...) after a comparison. = ANY is IN and
// <> ALL is NOT IN, of a subquery or an array; clients pass a list as a parameter so.
func (p *parser) quantified(pos int, comparison string, left Expr) Expr {
	word := p.next()
	negated := word.key == "all"
	if negated && comparison != "<>" || !negated && comparison != "=" {
		panic(Errorf(word, "comparison with %s is not supported", strings.ToUpper(word.key)).Hintf("use IN, NOT IN or EXISTS"))
	}
	var in Expr
	if p.atSubquery() {
		in = p.subqueryExpr(pos, In, left)
	} else {
		p.expect("(")
		list := p.expr()
		p.expect(")")
		in = p.lowered(pos, "contains", list, left)
	}
	if negated {
		return p.op(pos, "not", in)
	}
	return in
}
