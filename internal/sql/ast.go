// Package sql turns the text of a script into syntax trees, and back.
//
// [Parse] reads a script, [Format] prints any node as text that parses to the
// same tree, and [Walk] visits an expression. The package knows no function,
// column or type by name: resolving those is the binder's job. Sugar is lowered
// while parsing, so that there are few kinds of node to handle.
package sql

// Span is a half-open range of bytes in the script's text. Every node embeds
// one, and a bare Span is itself a Node.
type Span struct{ Pos, End int }

// Range returns the span.
func (s Span) Range() Span { return s }

// Node is any part of a syntax tree.
type Node interface{ Range() Span }

// Ident is a name as typed, without its quotes. Name is empty only where an
// optional name was left out.
type Ident struct {
	Span
	Name string
}

// Expr is one of *Literal, *Param, *Name, *Star, *Op, *Call, *Cast, *Case and
// *Subquery. Parentheses leave no node.
type Expr interface {
	Node
	expr()
}

func (*Literal) expr()  {}
func (*Param) expr()    {}
func (*Name) expr()     {}
func (*Star) expr()     {}
func (*Op) expr()       {}
func (*Call) expr()     {}
func (*Cast) expr()     {}
func (*Case) expr()     {}
func (*Subquery) expr() {}

// LiteralKind says how a literal was written.
type LiteralKind uint8

// The kinds of literal, with what Literal.Text holds for each.
const (
	Null    LiteralKind = iota // ""
	Bool                       // "true" or "false"
	Integer                    // "42"; it may not fit in 64 bits
	Decimal                    // "0.020", ".5", "1."
	Float                      // "1e-3": any number with an exponent
	String                     // the value, with quotes and escapes resolved
)

// Literal is a constant. A number keeps the digits typed, less any '_'
// separators; a minus sign directly before it is part of Text.
type Literal struct {
	Span
	Kind LiteralKind
	Text string
}

// Param is $n, or a ?, which takes the number after the highest so far in its
// statement. Index counts from 1.
type Param struct {
	Span
	Index int
}

// Name is a column, with any table before it and any fields after it: a.b.c.
type Name struct {
	Span
	Parts []Ident
}

// Star is * or t.*, as a select item or as an argument of a call.
type Star struct {
	Span
	Qualifier []Ident
	Exclude   []Ident
	Replace   []*SelectItem // each has an Alias: the column it replaces
}

// Op is an operator or a special form. These are its names and operands:
//
//	"+" "-"                                one operand or two
//	"~"                                    one (bitwise not) or two (regular expression)
//	"*" "/" "//" "%" "^"                   x, y; ** is "^"
//	"||" "&" "|" "<<" ">>" "<<=" ">>="     x, y
//	"&&" "@>" "<@" "->" "->>"              x, y
//	"=" "<>" "<" "<=" ">" ">="             x, y; == is "=" and != is "<>"
//	"and" "or" "is distinct from"          x, y
//	"not" "is null" "is true" "is false"   x
//	"between"                              x, low, high
//	"in"                                   x, then the list
//	"like" "ilike"                         x, pattern and perhaps an escape
//	"array"                                the elements
//	"index"                                x, i
//	"slice"                                x, from, to; a bound left out is 1 or -1
//	"field"                                x, a String literal: (x).name, f(x).name
//
// Every negated form (NOT IN, NOT LIKE, IS NOT NULL, !~ and so on) is "not"
// around the plain one. SIMILAR TO is "~", and IS UNKNOWN is "is null".
type Op struct {
	Span
	Name string
	Args []Expr
}

// Call is a call of a scalar, aggregate, analytic or table function. count(*)
// has a *Star as its argument. Special syntax is lowered to calls:
//
//	ROW(a, b), (a, b)            row(a, b)
//	EXTRACT(year FROM t)         date_part('year', t)
//	SUBSTRING(s FROM a FOR b)    substring(s, a, b)
//	POSITION(a IN b)             strpos(b, a)
//	TRIM(BOTH c FROM s)          trim(s, c); LEADING is ltrim, TRAILING rtrim
//	t AT TIME ZONE z             timezone(z, t)
//	x IN list                    contains(list, x)
//	current_date                 current_date(); also current_time, current_timestamp
//	INTERVAL (n) MINUTE          to_minutes(n); also to_microseconds ... to_quarters, to_years
type Call struct {
	Span
	Name        string // in lower case
	NameSpan    Span
	Args        []Expr
	Named       []*Option // name => value
	Distinct    bool
	OrderBy     []*Order // inside the parentheses, or of WITHIN GROUP
	WithinGroup bool     // OrderBy was written as WITHIN GROUP (ORDER BY ...)
	IgnoreNulls bool
	Filter      Expr   // may be nil
	Over        *Over  // may be nil
	Scope       string // "running" or "final", if that comes before it in MEASURES or DEFINE
}

// Modified reports whether the call has DISTINCT, ORDER BY or FILTER, as only an aggregate may.
func (c *Call) Modified() bool { return c.Distinct || c.Filter != nil || len(c.OrderBy) > 0 }

// Plain reports whether the call has nothing but arguments by position.
func (c *Call) Plain() bool { return !c.Modified() && !c.IgnoreNulls && len(c.Named) == 0 }

// Option is name => value. Name is in lower case, and unique in its list.
type Option struct {
	Span
	Name  Ident
	Value Expr
}

// Order is one sort key. Nulls come last unless NullsFirst, in both directions.
type Order struct {
	Span
	Expr       Expr // nil in ORDER BY ALL, which is then the only key
	Desc       bool
	NullsFirst bool
}

// Over is the specification after OVER, or in a WINDOW clause.
type Over struct {
	Span
	Base        Ident // the named specification that it uses or extends, if any
	PartitionBy []Expr
	OrderBy     []*Order
	Frame       *Frame // may be nil
}

// Frame is ROWS or RANGE BETWEEN From AND To. From.Kind <= To.Kind.
type Frame struct {
	Span
	Rows     bool // otherwise RANGE
	From, To Bound
}

// BoundKind says where an end of a frame lies.
type BoundKind uint8

// The kinds of bound, from earliest to latest.
const (
	UnboundedPreceding BoundKind = iota
	Preceding
	CurrentRow
	Following
	UnboundedFollowing
)

// Bound is one end of a frame.
type Bound struct {
	Kind   BoundKind
	Offset Expr // for Preceding and Following
}

// Cast is CAST, TRY_CAST, x::type, or a typed literal such as DATE '2007-09-01'.
// INTERVAL 5 MINUTES and INTERVAL '5' MINUTE both cast the string '5 minutes'.
type Cast struct {
	Span
	Expr Expr
	Type *Type
	Try  bool
}

// Type is a type as written. Name is one word in lower case: DOUBLE PRECISION
// is "double", CHARACTER VARYING is "varchar", and WITH or WITHOUT TIME ZONE is
// dropped. Other synonyms are kept as they are.
type Type struct {
	Span
	Name string
	Args []int // DECIMAL(18, 2)
	Dims int   // how many [] follow
}

// Case is CASE [Operand] WHEN ... THEN ... [ELSE Else] END.
type Case struct {
	Span
	Operand Expr // may be nil
	Whens   []When
	Else    Expr // may be nil
}

// When is one branch of a Case.
type When struct{ Cond, Then Expr }

// SubqueryKind says how an expression uses a query.
type SubqueryKind uint8

// The uses of a query in an expression.
const (
	Scalar SubqueryKind = iota // (query)
	Exists                     // EXISTS (query)
	In                         // Left IN (query)
)

// Subquery is a query inside an expression.
type Subquery struct {
	Span
	Kind  SubqueryKind
	Left  Expr // for In
	Query *Query
}
