package pgwire

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/engine"
	"github.com/riffledb/riffle/internal/format"
	"github.com/riffledb/riffle/internal/sql"
)

// Clients ask about objects in PostgreSQL's SQL, of its catalog. Such a query is
// translated and then run like any other: plain removes the syntax that riffle lacks,
// and translate puts rows in place of catalog tables and expressions in place of functions.

// plain returns the text of a statement without PostgreSQL's schemas and collations, with
// every other token where it was. It also reports whether there may be more to translate.
func plain(script string, tokens []sql.Token) (text string, foreign bool) {
	offset := tokens[0].Pos
	out := []byte(script[offset:tokens[len(tokens)-1].End])
	w, depth := words{tokens: tokens}, 0
	replace := func(n int, with string) { // the next n tokens
		span := out[tokens[w.i].Pos-offset : tokens[w.i+n-1].End-offset]
		copy(span, with+strings.Repeat(" ", len(span)))
		w.i, foreign = w.i+n, true
	}
	for !w.done() {
		t, rest := tokens[w.i], tokens[w.i+1:]
		qualifies := t.Name && len(rest) > 1 && rest[0].Key == "." && rest[1].Name
		name := strings.ToLower(t.Text)
		switch {
		case depth == 0 && tokens[0].Key == "select" && (t.Key == "from" || t.Key == ",") && asksOfNothing(tokens, rest):
			return "SELECT NULL LIMIT 0", false
		case qualifies && (name == "pg_catalog" || name == "public"):
			replace(2, "")
		case qualifies && name == "information_schema":
			replace(3, sql.QuoteName(name+"_"+strings.ToLower(rest[1].Text)))
		case w.at("operator", "(", "pg_catalog", ".") && rest[0].Width == 4:
			replace(6, rest[3].Key)
		case w.at("collate", "pg_catalog", ".") && len(rest) > 2:
			replace(4, "")
		case w.at("array", "(", "select") && slices.ContainsFunc(rest[:rest[0].Width], isUnset):
			replace(2+rest[0].Width, "NULL")
		default:
			switch t.Key {
			case "(":
				depth++
			case ")":
				depth--
			}
			foreign = foreign || t.Key == "::" || t.Key == "show" || t.Name && isForeign(name)
			w.i++
		}
	}
	return string(out), foreign
}

// asksOfNothing reports whether a query lists things of a kind that riffle has none
// of, given the tokens from a source on.
func asksOfNothing(query, source []sql.Token) bool {
	return len(source) > 2 && source[0].Key == "pg_catalog" && slices.Contains([]string{
		"pg_event_trigger", "pg_extension", "pg_foreign_server", "pg_inherits", "pg_policy", "pg_proc", "pg_publication",
		"pg_rewrite", "pg_statistic_ext", "pg_subscription", "pg_trigger",
	}, source[2].Key) && !slices.ContainsFunc(query, func(t sql.Token) bool { return t.Key == "count" })
}

// isUnset reports whether a token names options of storage or memberships of roles, of which there are none.
func isUnset(t sql.Token) bool { return t.Key == "reloptions" || t.Key == "pg_auth_members" }

func isForeign(name string) bool {
	return strings.HasPrefix(name, "pg_") || strings.HasPrefix(name, "current_") || macro(name) != ""
}

// macro returns what stands for one of PostgreSQL's functions, in terms of its arguments, or "".
// lookup(table.column, x) is that column of the row whose oid is x.
func macro(name string) string {
	switch name {
	case "current_schema":
		return "'public'"
	case "current_schemas":
		return "['public']"
	case "current_user", "current_role", "session_user", "pg_get_userbyid":
		return "'riffle'"
	case "current_database", "current_catalog":
		return "current_setting('database')"
	case "version":
		return "current_setting('version')"
	case "pg_backend_pid":
		return "current_setting('pid')::BIGINT"
	case "pg_table_is_visible", "pg_type_is_visible", "has_table_privilege", "has_schema_privilege", "has_database_privilege":
		return "true"
	case "pg_is_in_recovery":
		return "false"
	case "pg_encoding_to_char":
		return "'UTF8'"
	case "pg_get_expr", "col_description", "shobj_description", "pg_table_size", "pg_database_size", "pg_size_pretty":
		return "NULL::TEXT"
	case "quote_ident":
		return `CASE WHEN $1 ~ '[a-z_][a-z0-9_]*' THEN $1 ELSE '"' || replace($1, '"', '""') || '"' END`
	case "format_type":
		return "lookup(pg_type.spelled, $1) || CASE WHEN $2 >= 4 THEN '(18,' || (($2 - 4) & 255) || ')' ELSE '' END"
	case "pg_get_viewdef", "pg_get_indexdef":
		return "lookup(pg_class.definition, $1)"
	case "obj_description":
		return "lookup(pg_class.description, $1)"
	case "pg_get_constraintdef":
		return "lookup(pg_constraint.definition, $1)"
	}
	return ""
}

// translate returns a tree of a statement with nothing of PostgreSQL's in it.
func (c *conn) translate(st *statement, tree sql.Statement) (sql.Statement, error) {
	if !st.foreign {
		return tree, nil
	}
	t := translation{conn: c}
	tree = sql.Rewrite(tree, t.node)
	return tree, t.err
}

type translation struct {
	*conn
	catalog *catalog // made when first needed
	err     error
}

func (t *translation) objects() *catalog {
	if t.catalog == nil {
		t.catalog = t.newCatalog()
	}
	return t.catalog
}

func (t *translation) node(n sql.Node) sql.Node {
	switch n := n.(type) {
	case *sql.Show:
		if v, ok := variableNamed(n.Name.Name); ok {
			item := &sql.SelectItem{Expr: constant(t.settings.get(v), n.Span), Alias: sql.Ident{Name: v.name}}
			return &sql.Query{Span: n.Span, Body: &sql.Select{Items: []*sql.SelectItem{item}}}
		}
	case *sql.Table:
		t.table(n)
	case *sql.Name:
		if name := strings.ToLower(n.Parts[0].Name); len(n.Parts) == 1 && slices.Contains([]string{
			"current_user", "current_role", "session_user", "current_schema", "current_catalog",
		}, name) {
			return t.expand(&sql.Call{Span: n.Span, Name: name})
		}
	case *sql.Call:
		if n.Name == "current_setting" && len(n.Args) > 0 {
			return t.setting(n)
		} else if macro(n.Name) != "" {
			return t.expand(n)
		}
	case *sql.Cast:
		return t.cast(n)
	case *sql.SelectItem:
		name, _, call := strings.Cut(strings.ToLower(n.Text), "(")
		if n.Alias.Name == "" && call && (macro(name) != "" || name == "current_setting") {
			n.Alias.Name = name
		}
	}
	return n
}

func constant(text string, at sql.Span) sql.Expr {
	return &sql.Literal{Span: at, Kind: sql.String, Text: text}
}

// table makes a table of the catalog a query of its rows.
func (t *translation) table(n *sql.Table) {
	name := strings.ToLower(n.Name.Name)
	if !strings.HasPrefix(name, "pg_") && !strings.HasPrefix(name, "information_schema_") || t.objects().find(name) >= 0 {
		return
	}
	columns, rows := t.objects().table(name)
	if columns == "" {
		return
	}
	// A first row of NULLs, which is skipped, gives the columns their types.
	values := &sql.Values{Span: n.Span, Rows: make([][]sql.Expr, 1+len(rows))}
	var names []sql.Ident
	for column := range strings.FieldsSeq(columns) {
		column, kind, _ := strings.Cut(column, ":")
		as := map[string]batch.Type{"": batch.Text.Type(), "n": batch.Int.Type(), "b": batch.Bool.Type(), "a": batch.ArrayOf(batch.Text.Type())}[kind]
		values.Rows[0] = append(values.Rows[0], engine.Arg{Type: as}.Constant(n.Span))
		for i, row := range rows {
			l := &sql.Literal{Span: n.Span}
			if at := len(names); at < len(row) && row[at] != nil {
				l.Kind, l.Text = map[string]sql.LiteralKind{"": sql.String, "n": sql.Integer, "b": sql.Bool}[kind], fmt.Sprint(row[at])
			}
			values.Rows[1+i] = append(values.Rows[1+i], l)
		}
		names = append(names, sql.Ident{Span: n.Span, Name: column})
	}
	if n.Alias.Name == "" {
		n.Alias = sql.Ident{Span: n.Name.Span, Name: strings.TrimPrefix(name, "information_schema_")}
	}
	n.Name, n.Columns = sql.Ident{}, names
	n.Query = &sql.Query{Span: n.Span, Body: values, Offset: number(1, n.Span)}
}

// expand returns the macro of a call, translated, with the call's arguments in it.
func (t *translation) expand(call *sql.Call) sql.Node {
	trees, err := sql.Parse("SELECT " + macro(call.Name))
	if err != nil {
		panic(err) // the macros are tested
	}
	return sql.Rewrite(trees[0].(*sql.Query).Body.(*sql.Select).Items[0].Expr, func(n sql.Node) sql.Node {
		switch n := n.(type) {
		case *sql.Param:
			if n.Index > len(call.Args) {
				return &sql.Literal{Span: call.Span}
			}
			return call.Args[n.Index-1]
		case *sql.Call:
			if n.Name == "lookup" {
				return t.lookUp(n.Args[0].(*sql.Name).Parts, n.Args[1])
			}
		}
		return t.node(n)
	})
}

func (t *translation) lookUp(column []sql.Ident, oid sql.Expr) sql.Expr {
	columns, rows := t.objects().table(column[0].Name)
	at, span := slices.Index(strings.Fields(columns), column[1].Name), oid.Range()
	null := engine.Arg{Type: batch.Text.Type()}.Constant(span)
	choice := &sql.Case{Span: span, Operand: oid, Whens: []sql.When{{Cond: &sql.Literal{Span: span}, Then: null}}}
	for _, row := range rows {
		if text, ok := row[at].(string); ok {
			choice.Whens = append(choice.Whens, sql.When{Cond: number(row[0], span), Then: constant(text, span)})
		}
	}
	return choice
}

func number(n any, at sql.Span) sql.Expr {
	return &sql.Literal{Span: at, Kind: sql.Integer, Text: fmt.Sprint(n)}
}

func (t *translation) setting(call *sql.Call) sql.Node {
	l, ok := call.Args[0].(*sql.Literal)
	if !ok {
		return call
	}
	if v, ok := variableNamed(l.Text); ok {
		return constant(t.settings.get(v), call.Span)
	}
	value, ok := map[string]string{
		"time_zone": t.session.Zone().String(), "database": t.settings.database, "pid": strconv.Itoa(int(t.id)),
		"version": strings.TrimSpace("PostgreSQL "+serverVersion+" (riffle "+t.options.Version) + ")",
	}[engine.SettingName(l.Text)]
	if !ok {
		t.err = sql.Errorf(l, "there is no setting %s that current_setting gives", l.Text).Hintf("use SHOW")
	}
	return constant(value, call.Span)
}

// cast translates the types of the catalog, and arrays and bytes as PostgreSQL spells them.
func (t *translation) cast(n *sql.Cast) sql.Node {
	l, _ := n.Expr.(*sql.Literal)
	spelt := l != nil && l.Kind == sql.String
	switch n.Type.Name {
	case "regclass":
		if spelt {
			at := t.objects().find(strings.Trim(strings.TrimPrefix(l.Text, "public."), `"`))
			if at < 0 {
				t.err = sql.Errorf(l, "there is no table, stream or view %s", l.Text)
				return n
			}
			return number(t.objects().relations[at].oid, n.Span)
		}
		n.Type.Name = "bigint"
	case "oid", "regtype", "regnamespace":
		n.Type.Name = "bigint"
	case "name":
		n.Type.Name = "text"
	}
	if to, err := format.TypeNamed(n.Type); err == nil && spelt && (to.Kind == batch.Array || to.Kind == batch.Bytes) {
		if v := batch.NewVector(to); decodeText(v, batch.VectorOf(batch.Text.Type(), l.Text), t.session.Zone()) < 0 {
			return engine.Arg{Type: to, Value: v.Value(0)}.Constant(n.Span)
		}
	}
	return n
}
