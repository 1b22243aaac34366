package sql

// Query is a complete query, and also a Statement.
type Query struct {
	Span
	With    []*CTE
	Body    Body
	OrderBy []*Order
	Limit   Expr // may be nil
	Offset  Expr // may be nil
	Emit    Emit // only ever set on the outermost query of a statement
	// Feeds is never set by the parser. It makes the query give the rows that a cube is made of.
	Feeds *Create
}

// SelectFrom returns the query of some columns of an object, or of all if none are given.
func SelectFrom(name Ident, columns ...Ident) *Query {
	body := &Select{Span: name.Span, From: &Table{Span: name.Span, Name: name}}
	for _, c := range columns {
		body.Items = append(body.Items, &SelectItem{Span: c.Span, Expr: &Name{Span: c.Span, Parts: []Ident{c}}, Text: c.Name})
	}
	if len(columns) == 0 {
		body.Items = allColumns(name.Span)
	}
	return &Query{Span: name.Span, Body: body}
}

// allColumns returns the select list *, where none was written.
func allColumns(at Span) []*SelectItem {
	return []*SelectItem{{Span: at, Expr: &Star{Span: at}, Text: "*"}}
}

// Emit is the closing EMIT clause, in lower case; empty when there is none.
type Emit string

// The ways to emit results.
const (
	EmitSnapshot Emit = "snapshot"
	EmitChanges  Emit = "changes"
	EmitInserts  Emit = "inserts"
	EmitDeletes  Emit = "deletes"
)

// CTE is name [(columns)] AS (query) in a WITH clause.
type CTE struct {
	Span
	Name    Ident
	Columns []Ident
	Query   *Query
}

// Body is one of *Select, *Values, *SetOp and *Query. The last stands for
// parentheses around a query with its own WITH, ORDER BY, LIMIT or OFFSET.
type Body interface {
	Node
	body()
}

func (*Select) body() {}
func (*Values) body() {}
func (*SetOp) body()  {}
func (*Query) body()  {}

// Select is a SELECT block. A FROM-first query with no SELECT has one item, a *Star.
type Select struct {
	Span
	Distinct   bool // also set with DistinctOn
	DistinctOn []Expr
	Items      []*SelectItem
	From       Source // may be nil
	Where      Expr   // may be nil
	GroupAll   bool
	GroupBy    []*Grouping // the grouping sets are the cross product of these
	Having     Expr        // may be nil
	Windows    []*NamedOver
	Qualify    Expr // may be nil
}

// SelectItem is an expression with an optional alias.
type SelectItem struct {
	Span
	Expr  Expr
	Alias Ident
	Text  string // the expression as typed, without the alias
}

// GroupingKind says which grouping sets a Grouping stands for.
type GroupingKind uint8

// The kinds of Grouping.
const (
	GroupKeys   GroupingKind = iota // one set, Keys: a plain key, (a, b) or ()
	GroupRollup                     // every prefix of Items, which are all GroupKeys
	GroupCube                       // every subset of Items, which are all GroupKeys
	GroupSets                       // the sets of each of Items in turn
)

// Grouping is one element of GROUP BY.
type Grouping struct {
	Span
	Kind  GroupingKind
	Keys  []Expr
	Items []*Grouping
}

// NamedOver is name AS (...) in a WINDOW clause.
type NamedOver struct {
	Span
	Name Ident
	Over *Over
}

// Values is VALUES (...), (...). Its rows are equally long and not empty.
type Values struct {
	Span
	Rows [][]Expr
}

// SetOp combines the rows of two queries.
type SetOp struct {
	Span
	Op          string // "union", "intersect" or "except"
	All         bool
	Left, Right Body
}

// Source is what a query reads: a *Table or a *Join.
type Source interface {
	Node
	source()
}

func (*Table) source() {}
func (*Join) source()  {}

// Table is a single source. Exactly one of Path, Name, Call, Query and Match is set.
type Table struct {
	Span
	Path    *Literal // 'flows.csv'
	Name    Ident    // stdin, a CTE or a declared object
	Call    *Call    // read(...), unnest(...), range(...): only Args and Named are set
	Query   *Query
	Match   *Match
	Alias   Ident
	Columns []Ident // after the alias
	Window  *Window // may be nil
	Global  bool    // Name is read at every site
}

// JoinKind is the kind of a join, in lower case.
type JoinKind string

// The kinds of join. A comma is a CrossJoin.
const (
	InnerJoin JoinKind = "inner"
	LeftJoin  JoinKind = "left"
	RightJoin JoinKind = "right"
	FullJoin  JoinKind = "full"
	CrossJoin JoinKind = "cross"
	SemiJoin  JoinKind = "semi"
	AntiJoin  JoinKind = "anti"
)

// Join combines two sources. A CrossJoin has none of Natural, On and Using, and
// any other kind has exactly one.
type Join struct {
	Span
	Kind        JoinKind
	AsOf        bool // only with InnerJoin and LeftJoin
	Natural     bool
	Left, Right Source
	On          Expr
	Using       []Ident
}

// WindowKind is the form of a bracket window.
type WindowKind uint8

// The forms of window, with the fields that each sets.
const (
	Tumbling WindowKind = iota // [EVERY Every]
	Sliding                    // [LAST Size [PER Per] [EVERY Every]]
	Landmark                   // [SINCE START | SINCE From | SINCE EACH Size, [EVERY Every]]
	Fixed                      // [FROM From TO To [EVERY Every]]
	Session                    // [SESSION GAP Size [PER Per]]
)

// Window is a bracket window. Fields that its form does not set are nil.
type Window struct {
	Span
	Kind     WindowKind
	Size     *Length
	Every    *Length
	From, To *Literal // strings
	Per      []Expr
	On       Expr
}

// Length is a size, slide or gap. Exactly one of Rows, Months, Days and Micros
// is set, and it is positive. Quarters and years are months. A fraction of a day
// or week that is no whole number of days is Micros.
type Length struct {
	Span
	Rows, Months, Days, Micros int64
	Weeks                      bool // Days was written as whole weeks
}
