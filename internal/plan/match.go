package plan

import (
	"slices"

	"github.com/riffledb/riffle/internal/expr"
	"github.com/riffledb/riffle/internal/sql"
)

// Match finds a pattern in each key's rows, taken in order: MATCH_RECOGNIZE. Its columns
// are the Shown terms, from which a Compute above it makes the measures.
type Match struct {
	Over      // how it takes its rows: one partition, with no calls and never a Sorted feed
	Text      string
	States    []State
	Variables []Variable
	// Tested are the terms that the conditions read.
	Tested, Shown []*Term
	Rows          sql.MatchRows
	// Resume, unless nil, is the row of a match at which the search goes on. ResumeText says so in SQL.
	Resume     *Place
	ResumeText string
	// Within, if it is ByValue, says that no row of a match has a Key past the Limit of its first.
	Within FrameEdge
	// Classifier stands for the name of a row's variable in the arguments of a Summary.
	Classifier Col

	keeps string // why a key must be remembered for ever, if it must
	loops bool   // a match can have any number of rows
}

// Variable is a name in a pattern. A row can be mapped to it if all its conditions hold.
type Variable struct {
	Name string
	// Alone reads only the row and its neighbours, and so is the same in every match.
	Alone *expr.Expr
	// Others are the conditions that depend on the match so far.
	Others []*expr.Expr
}

// VariableSet has a bit for each of some variables.
type VariableSet uint64

// Everything is the set that holds each row of a match.
const Everything = ^VariableSet(0)

// Has reports whether a variable is in the set.
func (s VariableSet) Has(variable int) bool { return s>>(variable&63)&1 != 0 }

// Place finds a row from a match. Among the rows so far that are mapped to one of Among,
// it passes over Skip from the first or the last, and then moves Shift rows on in the key's series.
type Place struct {
	Among       VariableSet
	First       bool
	Skip, Shift int
	// Final says that all the rows of the match count, and not just those so far.
	Final bool
}

// Current reports whether the place is the newest row, or a fixed distance from it.
func (p Place) Current() bool { return p == Place{Among: Everything, Shift: p.Shift} }

// TermKind says what a Term gives.
type TermKind uint8

// The kinds of term. Only conditions have those from TermCount on.
const (
	TermValue      TermKind = iota // Of, in the row at the Place; NULL if there is none
	TermOwn                        // Of, in the row that is being shown, or else in the one where the match starts
	TermClassifier                 // the variable of the row at the Place
	TermNumber                     // the match's place among those of its key, from 1
	TermSummary                    // Summary of Args in the rows Among some variables, where Filter holds
	TermCount                      // of the rows Among some variables in which Of, unless nil, is not NULL
	TermSum
	TermMin
	TermMax
)

// Term is a value that is read from a match.
type Term struct {
	Kind TermKind
	Place
	Result, Of Col
	Summary    *Summary
	Args       []*expr.Expr
	Filter     *expr.Expr
}

// Alone reports whether the term is known from the newest row, whatever the match.
func (t *Term) Alone() bool { return t.Kind == TermValue && t.Current() }

// Reach returns how many rows before and after its own a match may read.
func (m *Match) Reach() (behind, ahead int) {
	for _, t := range slices.Concat(m.Tested, m.Shown) {
		behind, ahead = max(behind, -t.Shift), max(ahead, t.Shift)
	}
	return behind, ahead
}

// Forgets reports whether a key with no open match is as good as one that was never seen.
func (m *Match) Forgets() bool { return m.keeps == "" }

// String implements Op.
func (m *Match) String() string { return "Match " + m.Text }

// inputs returns the places that hold the columns that it reads, but for those in the arguments of summaries.
func (m *Match) inputs() []*Col {
	in := append(m.Over.inputs(), &m.Within.Key, &m.Within.Limit)
	for _, t := range slices.Concat(m.Tested, m.Shown) {
		in = append(in, &t.Of)
	}
	return in
}

func (m *Match) outputs([]*Node) (cols []Col) {
	for _, t := range m.Shown {
		cols = append(cols, t.Result)
	}
	return cols
}

func (m *Match) needs(in []*Node, want []Col) [][]Col {
	m.Shown = slices.DeleteFunc(m.Shown, func(t *Term) bool { return !slices.Contains(want, t.Result) })
	reads := values(m.inputs())
	for _, t := range m.Shown {
		reads = append(append(reads, t.Args...), t.Filter)
	}
	return [][]Col{among(in[0].Cols, reads)}
}

func (m *Match) arrange(a arranger, n *Node) (Flow, error) {
	in := &n.In[0]
	arrived := m.arrived(*in)
	out, err := m.stream(a, n, func(out *Node) *Node {
		m.warnGrowth(a, out)
		return out
	})
	flow := (*in).Flow
	if err != nil {
		return flow, err
	}
	if out == nil {
		a.warnGrowth(n, flow.Mode == Appends && flow.Domain == nil)
		adapt(in, Snapshots)
		if m.Feed = Arrived; len(m.Keys) > 0 && (!arrived || flow.Mode != Appends) {
			*in = above(*in, &Sort{Ordering: m.Ordering, Top: NoLimit, Total: scanBelow(*in) == nil}, (*in).Flow)
		}
		out = above(*in, m, (*in).Flow)
	}
	*n, m.stamp, m.record = *out, nil, nil
	return n.Flow, nil
}

// warnGrowth tells the user if the state of a match on a stream has no bound.
func (m *Match) warnGrowth(a arranger, n *Node) {
	const grows = "the state of \"%s\" can grow for as long as the input lasts; %s"
	switch keyed := len(m.Parts[0].Keys) > 0; {
	case !lasts(n):
	case m.Within.Kind != ByValue && (m.loops || keyed):
		a.notice(grows, m, "WITHIN after the PATTERN would bound it")
	case m.Within.Reach == 0 && keyed:
		a.notice(grows, m, "an idle key's match stays open, since WITHIN is not an interval on a TIMESTAMP")
	case m.keeps != "" && keyed:
		a.notice(grows, m, "each key is remembered, since "+m.keeps)
	}
}
