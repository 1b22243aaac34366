package sql

import "strings"

func (f *formatter) match(m *Match) {
	f.print(m.Input, " MATCH_RECOGNIZE (")
	printClause(f, "PARTITION BY ", m.PartitionBy, " ")
	printClause(f, "ORDER BY ", m.OrderBy, " ")
	printClause(f, "MEASURES ", m.Measures, " ")
	f.printIf(m.Rows != OneRow, "ALL ROWS PER MATCH ", [...]string{OmitEmpty: "OMIT EMPTY MATCHES ", WithUnmatched: "WITH UNMATCHED ROWS "}[m.Rows])
	f.printIf(m.Skip != SkipPastLast, "AFTER MATCH SKIP TO ", [...]string{SkipToNext: "NEXT ROW ", SkipToFirst: "FIRST ", SkipToLast: "LAST "}[m.Skip])
	f.printIf(m.Skip >= SkipToFirst, m.SkipTo, " ")
	f.print("PATTERN (", m.Pattern, ")")
	f.clause(" WITHIN ", m.Within)
	printClause(f, " SUBSET ", m.Subsets, "")
	printClause(f, " DEFINE ", m.Defines, "")
	f.print(")")
}

// patternBinding ranks how tightly the text of p holds together, from 0.
func patternBinding(p *Pattern) int {
	switch {
	case p.Kind == Alternation:
		return 0
	case p.Kind == Sequence && len(p.Parts) > 0:
		return 1
	case p.Kind == Repetition:
		return 2
	}
	return 3
}

func (f *formatter) pattern(p *Pattern) {
	switch name := p.Name.Name; p.Kind {
	case Variable:
		plain := !strings.EqualFold(name, "permute") && !strings.HasSuffix(name, "$")
		f.printIf(plain, p.Name)
		f.printIf(!plain, quote(name, `"`))
	case Permutation:
		printClause(f, "PERMUTE(", p.Parts, ")")
	case Exclusion:
		f.print("{- ", p.Parts[0], " -}")
	default:
		f.printIf(len(p.Parts) == 0, "()")
		for i, part := range p.Parts {
			f.printIf(i > 0, [...]string{Sequence: " ", Alternation: " | ", Repetition: ""}[p.Kind])
			f.wrapIf(patternBinding(part) <= patternBinding(p), part)
		}
		if p.Kind == Repetition {
			f.quantifier(p)
		}
	}
}

func (f *formatter) quantifier(p *Pattern) {
	switch {
	case p.Max == NoMax && p.Min <= 1:
		f.print([...]string{"*", "+"}[p.Min])
	case p.Max == NoMax:
		f.print("{", p.Min, ",}")
	case p.Min == p.Max:
		f.print("{", p.Min, "}")
	case p.Max == 1:
		f.print("?")
	default:
		f.print("{", p.Min, ",", p.Max, "}")
	}
	f.printIf(p.Reluctant, "?")
}
