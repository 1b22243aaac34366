package sql

import (
	"strconv"
	"strings"
)

// Format returns node as SQL on one line. For a tree from [Parse], the text
// parses to the same tree, apart from spans and SelectItem.Text. Lowered syntax
// stays lowered, so equal expressions that were spelt differently print alike,
// up to the case of their names.
func Format(node Node) string {
	var f formatter
	f.print(node)
	return f.String()
}

type formatter struct{ strings.Builder }

// print writes each part: a string as it is, a node as SQL, and a slice with
// commas between its elements.
func (f *formatter) print(parts ...any) {
	for _, part := range parts {
		switch n := part.(type) {
		case string:
			f.WriteString(n)
		case int:
			f.WriteString(strconv.Itoa(n))
		case Ident:
			f.WriteString(QuoteName(n.Name))
		case []int:
			printList(f, ", ", n)
		case []Ident:
			printList(f, ", ", n)
		case []Expr:
			printList(f, ", ", n)
		case Expr:
			f.expr(n)
		case Statement:
			f.statement(n)
		case Body:
			f.body(n)
		case Source:
			f.source(n)
		default:
			f.part(n)
		}
	}
}

// printIf is print, if ok.
func (f *formatter) printIf(ok bool, parts ...any) {
	if ok {
		f.print(parts...)
	}
}

// wrapIf prints node, in parentheses if wrap.
func (f *formatter) wrapIf(wrap bool, node Node) {
	f.printIf(wrap, "(")
	f.print(node)
	f.printIf(wrap, ")")
}

// clause prints e after its keyword, unless e is nil.
func (f *formatter) clause(keyword string, e Expr) { f.printIf(e != nil, keyword, e) }

func printList[T any](f *formatter, between string, items []T) {
	for i, item := range items {
		f.printIf(i > 0, between)
		f.print(item)
	}
}

// printClause prints a list between before and after, unless it is empty.
func printClause[T any](f *formatter, before string, items []T, after string) {
	if len(items) > 0 {
		f.print(before)
		printList(f, ", ", items)
		f.print(after)
	}
}

// QuoteName returns name as it must be written in a script: in double quotes if
// it is not a plain word, or could be taken for a keyword.
func QuoteName(name string) string {
	key := strings.ToLower(name)
	if strings.IndexFunc(name, isWordStart) == 0 && strings.TrimFunc(name, isWordPart) == "" && !isReserved(key) && !isContextual(key) {
		return name
	}
	return quote(name, `"`)
}

func quote(s, mark string) string { return mark + strings.ReplaceAll(s, mark, mark+mark) + mark }

func upper[S ~string](s S) string { return strings.ToUpper(string(s)) }

// part prints the nodes that are only ever parts of others.
func (f *formatter) part(node any) {
	switch n := node.(type) {
	case *Type:
		if name := QuoteName(n.Name); name == n.Name && strings.ToLower(upper(name)) == name {
			f.print(upper(name))
		} else if n.Name == "interval" {
			f.print("INTERVAL")
		} else {
			f.print(name)
		}
		printClause(f, "(", n.Args, ")")
		f.print(strings.Repeat("[]", n.Dims))
	case *Option:
		f.print(n.Name, " => ", n.Value)
	case *Order:
		f.printIf(n.Expr == nil, "ALL")
		f.clause("", n.Expr)
		f.printIf(n.Desc, " DESC")
		f.printIf(n.NullsFirst, " NULLS FIRST")
	case *Over:
		f.over(n)
	case *Frame:
		f.printIf(n.Rows, "ROWS")
		f.printIf(!n.Rows, "RANGE")
		f.print(" BETWEEN ", n.From, " AND ", n.To)
	case Bound:
		f.clause("", n.Offset)
		f.print([...]string{"UNBOUNDED PRECEDING", " PRECEDING", "CURRENT ROW", " FOLLOWING", "UNBOUNDED FOLLOWING"}[n.Kind])
	case *CTE:
		f.print(n.Name)
		printClause(f, " (", n.Columns, ")")
		f.print(" AS (", n.Query, ")")
	case *SelectItem:
		f.print(n.Expr)
		f.printIf(n.Alias.Name != "", " AS ", n.Alias)
	case *Grouping:
		f.grouping(n)
	case *NamedOver:
		f.print(n.Name, " AS ", n.Over)
	case *Match:
		f.match(n)
	case *Pattern:
		f.pattern(n)
	case *Subset:
		f.print(n.Name, " = (", n.Variables, ")")
	case *Define:
		f.print(n.Name, " AS ", n.Cond)
	case *Window:
		f.window(n)
	case *Length:
		count, unit := n.inUnits()
		f.print(strconv.FormatInt(count, 10), " ", upper(unit))
		f.printIf(count != 1, "S")
	case *Column:
		f.print(n.Name)
		f.printIf(n.Type != nil, " ", n.Type)
		f.printIf(n.NotNull, " NOT NULL")
	}
}
