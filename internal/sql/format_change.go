package sql

func (f *formatter) insert(s *Insert) {
	f.print("INSERT ")
	f.printIf(s.OnConflict != "", "OR ", upper(s.OnConflict), " ")
	f.print("INTO ", s.Name)
	printClause(f, " (", s.Columns, ")")
	f.print(" ", s.Query)
}

func (f *formatter) update(s *Update) {
	f.printIf(s.Set == nil, "DELETE FROM ")
	f.printIf(s.Set != nil, "UPDATE ")
	f.print(s.Name)
	f.printIf(s.Alias.Name != "", " AS ", s.Alias)
	before := " SET "
	for _, o := range s.Set {
		f.print(before, o.Name, " = ", o.Value)
		before = ", "
	}
	f.clause(" WHERE ", s.Where)
}

func (f *formatter) copy(s *Copy) {
	standard := "STDOUT"
	if s.Rows != nil {
		f.print("COPY (", s.Rows, ") TO ")
	} else {
		f.print("COPY ", s.Name)
		printClause(f, " (", s.Columns, ")")
		f.print(" FROM ")
		standard = "STDIN"
	}
	f.printIf(s.Path == nil, standard)
	f.printIf(s.Path != nil, s.Path)
	printClause(f, " WITH (", s.Options, ")")
}
