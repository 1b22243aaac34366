package plan

import (
	"slices"
	"strings"
	"time"

	"github.com/riffledb/riffle/internal/expr"
	"github.com/riffledb/riffle/internal/sql"
)

// Join matches the rows of two inputs. Its result is the matching pairs, if
// Pairs is set, and each row by itself as its side's Fate says. Every kind of
// join is one choice of those, so the sides of any but ASOF can be swapped.
type Join struct {
	picked
	Sides [2]JoinSide
	Pairs bool
	// Mark is the column that says whether a Marked row has a match.
	Mark Col
	// NullsMatch says for each key whether NULL equals NULL.
	NullsMatch []bool
	// Cond, unless nil, must also hold for two rows with equal keys to match.
	Cond *expr.Expr
	// AsOf, if set, matches a left row with only the right row whose Time is nearest.
	AsOf *AsOf

	Method JoinMethod
	// Timely is as for a Filter.
	Timely bool
	// Zone is for the times in messages.
	Zone *time.Location

	bounds   [2]*timeBound // by the side whose time is bounded
	lateness int64
	at       sql.Node

	// Lookup says that the right input of a Probe is the changes of a table. They
	// have no effect on the rows that were looked up before.
	Lookup bool
}

// JoinSide is what a Join does with one of its inputs.
type JoinSide struct {
	Fate Fate
	Keys []Col
	// Time is what ASOF compares or the other side's Until bounds, and what the
	// input's clock measures. With no clock it may have any type.
	Time Col
	// Until, unless nil, is the latest Time of the other side that a row can match.
	Until Col
	// Record, unless nil, shows a row that comes too late, and Source names its stream.
	Record Col
	Source string
	// Kept is how many leading columns of the input have to be stored with a row.
	Kept int

	clocked *expr.Expr // a time that the clock of the join's own steps holds for
}

// Fate says when a join gives a row by itself, with NULL for the other side's columns.
type Fate uint8

// The fates.
const (
	Dropped     Fate = iota // never
	IfUnmatched             // an outer or anti join
	IfMatched               // a semi join
	Marked                  // always
)

// Shows reports whether a row is given by itself.
func (f Fate) Shows(matched bool) bool {
	return f == Marked || f == IfMatched && matched || f == IfUnmatched && !matched
}

// AsOf is the inequality of an ASOF join.
type AsOf struct {
	Forward bool // the right row is the later
	Strict  bool // equal times do not match
}

// JoinMethod says how a join is run.
type JoinMethod uint8

// The methods.
const (
	// Probe stores all the right input, and then looks up each left row.
	Probe JoinMethod = iota
	// Symmetric stores both inputs, and looks up each row as it comes.
	Symmetric
	// Sweep takes the rows of an ASOF join in time order, as the clocks allow.
	Sweep
)

// String implements Op.
func (j *Join) String() string {
	l, r := j.Sides[0], j.Sides[1]
	var conds []string
	for i, key := range l.Keys {
		op := " = "
		if j.NullsMatch[i] {
			op = " IS NOT DISTINCT FROM "
		}
		conds = append(conds, key.String()+op+r.Keys[i].String())
	}
	if j.Cond != nil {
		conds = append(conds, j.Cond.String())
	}
	if j.AsOf != nil {
		conds = append(conds, l.Time.String()+" "+j.AsOf.operator()+" "+r.Time.String())
	}
	text := j.kind() + " join"
	if len(conds) > 0 {
		text += " on " + strings.Join(conds, " AND ")
	}
	switch {
	case j.Method == Probe:
		return text + " (keeps the second input)"
	case l.Until != nil || j.Method == Sweep:
		return text + " (forgets by the clocks)"
	}
	return text + " (keeps both inputs)"
}

func (j *Join) kind() string {
	l, r := j.Sides[0].Fate, j.Sides[1].Fate
	switch {
	case j.AsOf != nil && l == Dropped:
		return "Asof"
	case j.AsOf != nil:
		return "Asof left"
	case j.Pairs:
		return [2][2]string{{"Inner", "Right"}, {"Left", "Full"}}[l][r]
	}
	return [...]string{"", "Anti", "Semi", "Mark"}[l] + [...]string{"", "Right anti", "Right semi", "Right mark"}[r]
}

func (a AsOf) operator() string {
	op := ">"
	if a.Forward {
		op = "<"
	}
	if a.Strict {
		return op
	}
	return op + "="
}

// gives reports whether a side's columns are in the result.
func (j *Join) gives(side int) bool { return j.Pairs || j.Sides[side].Fate != Dropped }

// AsksOnlyIfKeyExists reports whether all that matters of the right input is which keys it has.
func (j *Join) AsksOnlyIfKeyExists() bool {
	return !j.gives(1) && j.Cond == nil && j.Sides[1].Time == nil
}

func (j *Join) isInner() bool {
	return j.Pairs && j.AsOf == nil && j.Sides[0].Fate == Dropped && j.Sides[1].Fate == Dropped
}

func (j *Join) outputs(in []*Node) []Col {
	var all []Col
	for side := range in {
		if j.gives(side) {
			all = append(all, in[side].Cols...)
		}
	}
	if j.Mark != nil {
		all = append(all, j.Mark)
	}
	return j.or(all)
}

func (j *Join) needs(in []*Node, want []Col) [][]Col {
	j.pick(want)
	need := make([][]Col, 2)
	for i := range need {
		s := &j.Sides[i]
		kept := among(in[i].Cols, want, []*expr.Expr{j.Cond})
		if j.Method == Probe {
			kept = among(in[i].Cols, kept, []Col{s.Time, s.Until})
		}
		if in[i].Flow.Mode == Changes { // a retraction finds its row by all of these
			kept = among(in[i].Cols, kept, s.Keys)
		}
		s.Kept, need[i] = len(kept), columnsOf(slices.Concat(kept, s.Keys, []Col{s.Time, s.Until, s.Record})...)
	}
	return need
}

// Reads returns the columns that Cond reads.
func (j *Join) Reads() []Col { return columnsOf(j.Cond) }

func (j *Join) condition() *expr.Expr {
	l, r := j.Sides[0], j.Sides[1]
	parts := columnsOf(slices.Concat(l.Keys, r.Keys, []Col{l.Time, r.Time})...)
	return expr.Row(nil, append(parts, expr.And(j.Cond)))
}

func (j *Join) setTimely() { j.Timely = true }

func (j *Join) isRowWise(n *Node) bool {
	return j.Method == Probe && j.Sides[1].Fate == Dropped && isTable(n.In[1]) && !readsBounds(j.Cond) &&
		(!changes(n.In[1]) || onlyGrows(n.In[0]))
}

// isTable reports whether n gives the same rows whenever it is read.
func isTable(n *Node) bool {
	return !hasWindow(n) && !isLive(n)
}

func hasWindow(n *Node) bool {
	if s, ok := n.Op.(*Stamp); ok && s.OfRefreshes {
		return false
	}
	_, found := n.Op.(*Window)
	return found || isGather(n) || n.Flow.Domain != nil || slices.ContainsFunc(n.In, hasWindow)
}

func (j *Join) swap(n *Node) {
	slices.Reverse(n.In)
	slices.Reverse(j.Sides[:])
	slices.Reverse(j.bounds[:])
}

func (j *Join) first(*Node) int {
	if j.Method == Probe {
		return 1
	}
	return -1
}
