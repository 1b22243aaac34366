package sql

import "strings"

func (f *formatter) expr(e Expr) {
	switch e := e.(type) {
	case *Literal:
		switch e.Kind {
		case Null:
			f.print("NULL")
		case String:
			f.print(quote(e.Text, "'"))
		default:
			f.print(e.Text)
		}
	case *Param:
		f.print("$", e.Index)
	case *Name:
		printList(f, ".", e.Parts)
	case *Star:
		for _, part := range e.Qualifier {
			f.print(part, ".")
		}
		f.print("*")
		printClause(f, " EXCLUDE (", e.Exclude, ")")
		printClause(f, " REPLACE (", e.Replace, ")")
	case *Op:
		f.op(e)
	case *Call:
		f.call(e)
	case *Cast:
		f.printIf(e.Try, "TRY_")
		f.print("CAST(", e.Expr, " AS ", e.Type, ")")
	case *Case:
		f.print("CASE")
		f.clause(" ", e.Operand)
		for _, w := range e.Whens {
			f.print(" WHEN ", w.Cond, " THEN ", w.Then)
		}
		f.clause(" ELSE ", e.Else)
		f.print(" END")
	case *Subquery:
		if e.Kind == In {
			f.operand(e.Left, precMatch)
		}
		f.print([...]string{Scalar: "", Exists: "EXISTS ", In: " IN "}[e.Kind], "(", e.Query, ")")
	}
}

// binding returns the precedence of the outermost operator in e's text.
func binding(e Expr) int {
	switch e := e.(type) {
	case *Op:
		if prec := prefixPrecedence(e.Name); prec > 0 && len(e.Args) == 1 {
			return prec
		}
		if prec := precedence(e.Name); prec > 0 {
			return prec
		}
	case *Subquery:
		if e.Kind == In {
			return precMatch
		}
	case *Literal:
		if e.isNumber() && strings.HasPrefix(e.Text, "-") {
			return precSign
		}
	}
	return precPostfix
}

// operand prints e, in parentheses unless it binds more tightly than floor.
func (f *formatter) operand(e Expr, floor int) { f.wrapIf(binding(e) <= floor, e) }

func (f *formatter) op(e *Op) {
	prec := binding(e)
	switch {
	case e.Name == "array":
		f.print("[", e.Args, "]")
		return
	case prec == precPostfix:
		f.postfix(e)
		return
	case len(e.Args) == 1 && prec != precIs:
		f.print(upper(e.Name))
		f.printIf(prec == precNot, " ")
		f.operand(e.Args[0], prec)
		return
	}
	associates := prec <= precAnd || prec >= precOther
	f.wrapIf(binding(e.Args[0]) < prec || binding(e.Args[0]) == prec && !associates, e.Args[0])
	f.print(" ", upper(e.Name))
	if e.Name == "in" {
		f.print(" (", e.Args[1:])
		// Without a comma, a list of one subquery would read as IN (query).
		q, ok := e.Args[1].(*Subquery)
		f.printIf(ok && q.Kind == Scalar && len(e.Args) == 2, ",")
		f.print(")")
		return
	}
	for i, arg := range e.Args[1:] {
		f.printIf(i > 0 && e.Name == "between", " AND")
		f.printIf(i > 0 && e.Name != "between", " ESCAPE")
		f.print(" ")
		f.operand(arg, prec)
	}
}

func (f *formatter) postfix(e *Op) {
	x := e.Args[0]
	wrap := binding(x) < precPostfix
	switch x.(type) {
	case *Name, *Literal: // a dot would extend these
		wrap = wrap || e.Name == "field"
	}
	f.wrapIf(wrap, x)
	if field, ok := e.Args[1].(*Literal); ok && e.Name == "field" {
		f.print(".", QuoteName(field.Text))
		return
	}
	f.print("[")
	printList(f, ":", e.Args[1:])
	f.print("]")
}

func (f *formatter) call(c *Call) {
	name := QuoteName(c.Name)
	if strings.HasPrefix(c.Name, "current_") && isContextual(c.Name) {
		name = c.Name // no keyword before a parenthesis
	}
	f.printIf(c.Scope != "", upper(c.Scope), " ")
	f.print(name, "(")
	f.printIf(c.Distinct, "DISTINCT ")
	f.print(c.Args)
	f.printIf(len(c.Args) > 0 && len(c.Named) > 0, ", ")
	printList(f, ", ", c.Named)
	if c.WithinGroup {
		printClause(f, ") WITHIN GROUP (ORDER BY ", c.OrderBy, "")
	} else {
		printClause(f, " ORDER BY ", c.OrderBy, "")
	}
	f.print(")")
	f.printIf(c.Filter != nil, " FILTER (WHERE ", c.Filter, ")")
	f.printIf(c.IgnoreNulls, " IGNORE NULLS")
	f.printIf(c.Over != nil, " OVER ", c.Over)
}

func (f *formatter) over(o *Over) {
	f.print("(")
	start := f.Len()
	space := func(keyword string) string {
		if f.Len() > start {
			return " " + keyword
		}
		return keyword
	}
	if key := strings.ToLower(o.Base.Name); key == "rows" || key == "range" {
		f.print(quote(o.Base.Name, `"`))
	} else {
		f.printIf(key != "", o.Base)
	}
	printClause(f, space("PARTITION BY "), o.PartitionBy, "")
	printClause(f, space("ORDER BY "), o.OrderBy, "")
	f.printIf(o.Frame != nil, space(""), o.Frame)
	f.print(")")
}
