package sql

// Statement is one of *Query, *Set, *Explain, *Describe, *Show, *Create,
// *Insert, *Update, *Copy, *Drop and *Subscribe. Its span leaves out the semicolon.
type Statement interface {
	Node
	statement()
}

func (*Query) statement()     {}
func (*Set) statement()       {}
func (*Explain) statement()   {}
func (*Describe) statement()  {}
func (*Show) statement()      {}
func (*Create) statement()    {}
func (*Insert) statement()    {}
func (*Update) statement()    {}
func (*Copy) statement()      {}
func (*Drop) statement()      {}
func (*Subscribe) statement() {}

// Set is SET name = value. Name is in lower case, and is "time_zone" for SET
// TIME ZONE. A bare word as the value, such as on, is a String.
type Set struct {
	Span
	Name  Ident
	Value *Literal
}

// Explain is EXPLAIN [ANALYZE] query or, if Standing, EXPLAIN SUBSCRIBE, whose name
// is lowered to SELECT * FROM name.
type Explain struct {
	Span
	Analyze, Standing bool
	Query             *Query
}

// Describe is DESCRIBE query. DESCRIBE source is lowered to SELECT * FROM source.
type Describe struct {
	Span
	Query *Query
}

// Show is SHOW name. Name is in lower case; two words, as in TIME ZONE or
// MATERIALIZED VIEWS, are joined by '_'.
type Show struct {
	Span
	Name Ident
}

// ObjectKind is a kind of standing object, in lower case.
type ObjectKind string

// The kinds of standing object.
const (
	StreamObject           ObjectKind = "stream"
	TableObject            ObjectKind = "table"
	ViewObject             ObjectKind = "view"
	MaterializedViewObject ObjectKind = "materialized view"
	CubeObject             ObjectKind = "cube"
	SinkObject             ObjectKind = "sink"
)

// Create declares a standing object. A view and a cube have a Query, a stream may
// have a From, and a table may have either. A sink has Into, and a From that is a name.
type Create struct {
	Span
	Kind        ObjectKind
	OrReplace   bool
	IfNotExists bool
	Name        Ident
	Columns     []*Column
	PrimaryKey  []Ident  // only of a table
	From        *Table   // may be nil
	Into        *Literal // only of a sink
	Options     []*Option
	Query       *Query // may be nil
}

// Column declares a column. Type is nil for the columns of a view.
type Column struct {
	Span
	Name    Ident
	Type    *Type
	NotNull bool
}

// Insert is INSERT [OR conflict] INTO name [(columns)] query.
type Insert struct {
	Span
	Name       Ident
	Columns    []Ident
	Query      *Query
	OnConflict Conflict
}

// Conflict says what becomes of a new row whose primary key is taken; if it is
// empty, that is an error.
type Conflict string

// The ways to settle a conflict.
const (
	Replace Conflict = "replace"
	Ignore  Conflict = "ignore"
)

// Update is UPDATE name SET column = value, ... or, if Set is nil, DELETE FROM name.
// TRUNCATE is lowered to DELETE.
type Update struct {
	Span
	Name, Alias Ident
	Set         []*Option
	Where       Expr // may be nil
}

// Copy is COPY name [(columns)] FROM path or, if Rows is set, COPY (rows) TO path.
// COPY name TO is lowered to the second form. The value of each option is a *Literal.
type Copy struct {
	Span
	Name    Ident
	Columns []Ident
	Rows    Statement // a *Query or a *Subscribe
	Path    *Literal  // nil for STDIN and STDOUT
	Options []*Option
}

// Drop is DROP kind [IF EXISTS] name.
type Drop struct {
	Span
	Kind     ObjectKind
	IfExists bool
	Name     Ident
}

// Subscribe is SUBSCRIBE name or, if Query is set, SUBSCRIBE (query).
type Subscribe struct {
	Span
	Name  Ident
	Query *Query
}
