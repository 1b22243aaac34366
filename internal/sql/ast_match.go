package sql

// Match is Input MATCH_RECOGNIZE (...).
type Match struct {
	Span
	Input       *Table
	PartitionBy []Expr
	OrderBy     []*Order
	Measures    []*SelectItem // each has an Alias
	Rows        MatchRows
	Skip        Skip
	SkipTo      Ident // for SkipToFirst and SkipToLast
	Pattern     *Pattern
	Within      Expr // may be nil
	Subsets     []*Subset
	Defines     []*Define
}

// MatchRows says which rows a Match gives.
type MatchRows uint8

// The choices. All but OneRow are ALL ROWS PER MATCH.
const (
	OneRow MatchRows = iota
	ShowEmpty
	OmitEmpty
	WithUnmatched
)

// Skip says where the search goes on after a match.
type Skip uint8

// The forms of AFTER MATCH SKIP. A bare TO is SkipToLast.
const (
	SkipPastLast Skip = iota
	SkipToNext
	SkipToFirst
	SkipToLast
)

// PatternKind is the form of a Pattern.
type PatternKind uint8

// The forms of pattern, with the fields that each sets.
const (
	Variable    PatternKind = iota // Name
	Sequence                       // Parts: none, for (), or several
	Alternation                    // Parts: several
	Permutation                    // PERMUTE(Parts)
	Exclusion                      // {- Parts[0] -}
	Repetition                     // Parts[0]{Min,Max}, and ? if Reluctant
)

// NoMax is the Max of a Repetition that has none.
const NoMax = -1

// Pattern is a regular expression over rows. Parentheses leave no node.
type Pattern struct {
	Span
	Kind      PatternKind
	Name      Ident
	Parts     []*Pattern
	Min, Max  int
	Reluctant bool
}

// Subset is name = (variables) in a SUBSET clause.
type Subset struct {
	Span
	Name      Ident
	Variables []Ident
}

// Define is name AS condition in a DEFINE clause.
type Define struct {
	Span
	Name Ident
	Cond Expr
}
