package plan

import (
	"slices"

	"github.com/riffledb/riffle/internal/sql"
)

// State is one occurrence of a variable in a pattern whose counts are written out, as in
// Glushkov's automaton. State 0 is the start, and has no variable.
type State struct {
	Variable int
	// Next are the states that may take the next row, the preferred first. Accepts says that
	// the match ends here if none of them leads to one. What ranks below that is never tried.
	Next    []int32
	Accepts bool
	// Hidden says that the row is between {- and -}.
	Hidden bool
}

// The limits on a pattern that is written out.
const (
	maxStates = 4096
	maxMoves  = 1 << 21
)

// junction is a point in a pattern, on the way from one row to the next.
type junction struct {
	kind junctionKind
	// state is the one that a taking junction is.
	state int32
	// then is where it leads. A fork leads to other as a second choice, and
	// the end of a round does so instead, if the round took no row.
	then, other *junction
}

type junctionKind uint8

const (
	accepting junctionKind = iota
	taking
	fork
	roundStart
	roundEnd
)

// automaton writes out a pattern from its end to its start.
type automaton struct {
	variable func(sql.Ident) int
	states   []State
	after    []*junction // by state
	hidden   bool
	work     int
}

// statesOf returns the states of a pattern.
func statesOf(p *sql.Pattern, variable func(sql.Ident) int) ([]State, error) {
	a := &automaton{variable: variable, states: []State{{}}, after: []*junction{nil}}
	start := a.write(p, &junction{})
	a.after[0] = start
	for i := 0; i < len(a.states) && !a.full(); i++ {
		a.follow(&a.states[i], a.after[i], 0, map[visit]bool{})
	}
	if a.full() {
		return nil, sql.Errorf(p, "this pattern is too large once its counts and PERMUTEs are written out").
			Hintf("it can have %d variables in all; for a long run, use + and test count(*)", maxStates)
	}
	return a.states, nil
}

func (a *automaton) full() bool { return len(a.states) > maxStates+1 || a.work > maxMoves }

// write returns the start of p, which goes on to then.
func (a *automaton) write(p *sql.Pattern, then *junction) *junction {
	if a.work += 16; a.full() {
		return then
	}
	switch p.Kind {
	case sql.Variable:
		a.states, a.after = append(a.states, State{Variable: a.variable(p.Name), Hidden: a.hidden}), append(a.after, then)
		return &junction{kind: taking, state: int32(len(a.states) - 1)}
	case sql.Sequence:
		for _, part := range slices.Backward(p.Parts) {
			then = a.write(part, then)
		}
		return then
	case sql.Alternation:
		return a.choice(len(p.Parts), func(i int) *junction { return a.write(p.Parts[i], then) })
	case sql.Permutation:
		return a.permute(p.Parts, then)
	case sql.Exclusion:
		defer func(outer bool) { a.hidden = outer }(a.hidden)
		a.hidden = true
		return a.write(p.Parts[0], then)
	}
	return a.repeat(p, then)
}

// choice returns a junction that leads to each of n branches, the first by preference.
func (a *automaton) choice(n int, branch func(i int) *junction) *junction {
	j := branch(n - 1)
	for i := n - 2; i >= 0 && !a.full(); i-- {
		j = &junction{kind: fork, then: branch(i), other: j}
	}
	return j
}

// permute writes the orders of some parts, which rank as words do in a dictionary.
func (a *automaton) permute(parts []*sql.Pattern, then *junction) *junction {
	if a.work += len(parts); len(parts) == 0 || a.full() {
		return then
	}
	return a.choice(len(parts), func(i int) *junction {
		orders := &sql.Pattern{Kind: sql.Permutation, Parts: slices.Concat(parts[:i], parts[i+1:])}
		return a.write(parts[i], a.write(orders, then))
	})
}

// repeat writes a repetition. Once it has its least number of rounds, one that takes no row is the last.
func (a *automaton) repeat(p *sql.Pattern, exit *junction) *junction {
	round := func(again *junction) *junction {
		return &junction{kind: roundStart, then: a.write(p.Parts[0], &junction{kind: roundEnd, then: again, other: exit})}
	}
	optional := func(round *junction) junction {
		if p.Reluctant {
			return junction{kind: fork, then: exit, other: round}
		}
		return junction{kind: fork, then: round, other: exit}
	}
	j, needed := exit, p.Min
	if p.Max == sql.NoMax {
		j = &junction{}
		loop := round(j)
		if *j = optional(loop); needed > 0 {
			j, needed = loop, needed-1
		}
	} else {
		for n := p.Min; n < p.Max && !a.full(); n++ {
			j = new(optional(round(j)))
		}
		if needed > 0 {
			j, needed = round(j), needed-1
		}
	}
	for ; needed > 0 && !a.full(); needed-- {
		j = a.write(p.Parts[0], j)
	}
	return j
}

type visit struct {
	*junction
	empty int
}

// follow adds to s the states that j leads to with no row taken, in the order of
// preference. empty is how many of the rounds around j have yet to take a row.
func (a *automaton) follow(s *State, j *junction, empty int, seen map[visit]bool) {
	if j.kind == taking {
		empty = 0
	}
	if a.work++; s.Accepts || seen[visit{j, empty}] || a.full() {
		return
	}
	switch seen[visit{j, empty}] = true; {
	case j.kind == accepting:
		s.Accepts = true
	case j.kind == taking:
		s.Next = append(s.Next, j.state)
	case j.kind == fork:
		a.follow(s, j.then, empty, seen)
		a.follow(s, j.other, empty, seen)
	case j.kind == roundStart:
		a.follow(s, j.then, empty+1, seen)
	case empty > 0:
		a.follow(s, j.other, empty-1, seen)
	default:
		a.follow(s, j.then, 0, seen)
	}
}

// earliest returns the fewest rows that a match has before one that is mapped to any of some variables.
func earliest(states []State, among VariableSet) int {
	seen := make([]bool, len(states))
	for rows, level := 0, states[0].Next; len(level) > 0; rows++ {
		var next []int32
		for _, q := range level {
			if among.Has(states[q].Variable) {
				return rows
			} else if !seen[q] {
				seen[q], next = true, append(next, states[q].Next...)
			}
		}
		level = next
	}
	return farthest
}
