package sql

func (f *formatter) statement(s Statement) {
	switch s := s.(type) {
	case *Query:
		f.query(s)
	case *Set:
		f.print("SET ", s.Name, " = ", s.Value)
	case *Explain:
		f.print("EXPLAIN ")
		f.printIf(s.Analyze, "ANALYZE ")
		f.printIf(s.Standing, "SUBSCRIBE (")
		f.print(s.Query)
		f.printIf(s.Standing, ")")
	case *Describe:
		f.print("DESCRIBE ", s.Query)
	case *Show:
		f.print("SHOW ", s.Name)
	case *Create:
		f.create(s)
	case *Insert:
		f.insert(s)
	case *Update:
		f.update(s)
	case *Copy:
		f.copy(s)
	case *Drop:
		f.print("DROP ", upper(s.Kind))
		f.printIf(s.IfExists, " IF EXISTS")
		f.print(" ", s.Name)
	case *Subscribe:
		f.printIf(s.Query == nil, "SUBSCRIBE ", s.Name)
		f.printIf(s.Query != nil, "SUBSCRIBE (", s.Query, ")")
	}
}

func (f *formatter) create(c *Create) {
	f.print("CREATE ")
	f.printIf(c.OrReplace, "OR REPLACE ")
	f.print(upper(c.Kind))
	f.printIf(c.IfNotExists, " IF NOT EXISTS")
	f.print(" ", c.Name)
	var elements []any
	for _, col := range c.Columns {
		elements = append(elements, col)
	}
	if len(c.PrimaryKey) > 0 {
		var key formatter
		key.print("PRIMARY KEY (", c.PrimaryKey, ")")
		elements = append(elements, key.String())
	}
	printClause(f, " (", elements, ")")
	f.printIf(c.From != nil, " FROM ", c.From)
	f.printIf(c.Into != nil, " INTO ", c.Into)
	printClause(f, " WITH (", c.Options, ")")
	f.printIf(c.Query != nil, " AS ", c.Query)
}

func (f *formatter) query(q *Query) {
	printClause(f, "WITH ", q.With, " ")
	f.wrapIf(bodyBinding(q.Body) == 0, q.Body)
	printClause(f, " ORDER BY ", q.OrderBy, "")
	f.clause(" LIMIT ", q.Limit)
	f.clause(" OFFSET ", q.Offset)
	f.printIf(q.Emit != "", " EMIT ", upper(q.Emit))
}

// bodyBinding ranks how tightly the text of b holds together, from 0.
func bodyBinding(b Body) int {
	switch b := b.(type) {
	case *Query:
		return 0
	case *SetOp:
		if b.Op == "intersect" {
			return 2
		}
		return 1
	}
	return 3
}

func (f *formatter) body(b Body) {
	switch b := b.(type) {
	case *Select:
		f.selectBlock(b)
	case *Values:
		f.print("VALUES (")
		printList(f, "), (", b.Rows)
		f.print(")")
	case *SetOp:
		f.wrapIf(bodyBinding(b.Left) < bodyBinding(b), b.Left)
		f.print(" ", upper(b.Op), " ")
		f.printIf(b.All, "ALL ")
		f.wrapIf(bodyBinding(b.Right) <= bodyBinding(b), b.Right)
	}
}

func (f *formatter) selectBlock(s *Select) {
	f.print("SELECT ")
	f.printIf(s.Distinct, "DISTINCT ")
	printClause(f, "ON (", s.DistinctOn, ") ")
	printList(f, ", ", s.Items)
	f.printIf(s.From != nil, " FROM ", s.From)
	f.clause(" WHERE ", s.Where)
	f.printIf(s.GroupAll, " GROUP BY ALL")
	printClause(f, " GROUP BY ", s.GroupBy, "")
	f.clause(" HAVING ", s.Having)
	printClause(f, " WINDOW ", s.Windows, "")
	f.clause(" QUALIFY ", s.Qualify)
}

func (f *formatter) grouping(g *Grouping) {
	if g.Kind == GroupKeys {
		f.keys(g.Keys)
		return
	}
	keyword := [...]string{GroupRollup: "ROLLUP (", GroupCube: "CUBE (", GroupSets: "GROUPING SETS ("}[g.Kind]
	printClause(f, keyword, g.Items, ")")
}

func (f *formatter) keys(keys []Expr) {
	f.printIf(len(keys) == 1, keys)
	f.printIf(len(keys) != 1, "(", keys, ")")
}

func (f *formatter) source(s Source) {
	switch s := s.(type) {
	case *Table:
		f.printIf(s.Global, "GLOBAL ")
		f.printIf(s.Path != nil, s.Path)
		f.printIf(s.Name.Name != "", s.Name)
		f.printIf(s.Call != nil, s.Call)
		f.printIf(s.Query != nil, "(", s.Query, ")")
		f.printIf(s.Match != nil, s.Match)
		f.printIf(s.Window != nil, " ", s.Window)
		f.printIf(s.Alias.Name != "", " AS ", s.Alias)
		printClause(f, " (", s.Columns, ")")
	case *Join:
		f.print(s.Left)
		f.printIf(s.Natural, " NATURAL")
		f.printIf(s.AsOf, " ASOF")
		f.printIf(s.Kind != InnerJoin, " ", upper(s.Kind))
		f.print(" JOIN ")
		_, nested := s.Right.(*Join)
		f.wrapIf(nested, s.Right)
		f.clause(" ON ", s.On)
		printClause(f, " USING (", s.Using, ")")
	}
}

func (f *formatter) window(w *Window) {
	switch {
	case w.Kind == Tumbling:
		f.print("[EVERY ", w.Every)
	case w.Kind == Sliding:
		f.print("[LAST ", w.Size)
	case w.Kind == Session:
		f.print("[SESSION GAP ", w.Size)
	case w.Kind == Fixed:
		f.print("[FROM ", w.From, " TO ", w.To)
	case w.From != nil:
		f.print("[SINCE ", w.From)
	case w.Size != nil:
		_, unit := w.Size.inUnits()
		f.print("[SINCE EACH ", upper(unit))
	default:
		f.print("[SINCE START")
	}
	if len(w.Per) > 0 {
		f.print(" PER ")
		f.keys(w.Per)
	}
	f.printIf(w.Every != nil && w.Kind != Tumbling, " EVERY ", w.Every)
	f.clause(" ON ", w.On)
	f.print("]")
}
