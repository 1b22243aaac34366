package op

import (
	"errors"
	"math"
	"slices"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/expr"
	"github.com/riffledb/riffle/internal/plan"
)

// recall tests the conditions that read the match so far. Each row of a path has a few
// words that say all that those can ask of the rows up to it, so taking a row back costs
// nothing, and two paths with the same words in the same state have the same future.
type recall struct {
	m         *recognizer
	registers []*register
	entries   []entry // by state
	width     int
	words     []int64    // by row
	failures  []failures // by row
	dead      deadEnds
	tested    trial
}

// entry is what is done for a row to take a state.
type entry struct {
	holds predicate // nil if the Alone condition is all
	// adds are the registers that take the row in, and spent those that no later row's condition can read.
	adds, spent []*register
	joins       bool // there is more than one way into it
}

// failures are the states, modulo 64, that have failed at a row in the search from one start.
type failures struct {
	start  int
	states uint64
}

// register is the words of one term. A position is held plus 1, so that 0 is none.
//
//	FIRST       the rows so far, up to Skip+1; the position
//	LAST        the last Skip+1 positions, oldest first
//	count       the count
//	sum         1 if there has been a value; the sum
//	min, max    the position
type register struct {
	*plan.Term
	from, to int
	of       *batch.Vector // in the pool
}

func newRecall(m *recognizer) *recall {
	if !slices.ContainsFunc(m.Variables, func(v plan.Variable) bool { return len(v.Others) > 0 }) {
		return nil
	}
	r := &recall{m: m, entries: make([]entry, len(m.States))}
	holds := make([]predicate, len(m.Variables))
	for i, v := range m.Variables {
		if len(v.Others) > 0 {
			holds[i] = r.predicate(expr.And(v.Others...))
		}
	}
	r.dead.width = deadHead + r.width
	before := make([][]int32, len(m.States))
	for p, s := range m.States {
		for _, q := range s.Next {
			before[q] = append(before[q], int32(p))
		}
	}
	for q, s := range m.States {
		r.entries[q] = entry{holds: holds[s.Variable], joins: len(before[q]) > 1}
	}
	for _, g := range r.registers {
		r.follow(g, before)
	}
	return r
}

// register returns that of a term, which is added if it has none.
func (r *recall) register(t *plan.Term) *register {
	if at := slices.IndexFunc(r.registers, func(g *register) bool { return g.Term == t }); at >= 0 {
		return r.registers[at]
	}
	g := &register{Term: t, from: r.width, to: r.width + t.Skip + 1, of: r.m.columns(t.Of)[0]}
	if t.Kind == plan.TermSum || t.First {
		g.to = g.from + 2
	}
	r.width, r.registers = g.to, append(r.registers, g)
	return g
}

// follow lists a register in the entries of the states that add to it, and of those after which it is not read.
func (r *recall) follow(g *register, before [][]int32) {
	var readers plan.VariableSet
	for i, v := range r.m.Variables {
		if reads(v.Others, g.Result) {
			readers |= 1 << i
		}
	}
	var reached []int32
	for q, s := range r.m.States {
		if q > 0 && readers.Has(s.Variable) {
			reached = append(reached, int32(q))
		}
	}
	live := make([]bool, len(before))
	for i := 0; i < len(reached); i++ {
		for _, p := range before[reached[i]] {
			if !live[p] {
				live[p], reached = true, append(reached, p)
			}
		}
	}
	for q, s := range r.m.States {
		e := &r.entries[q]
		if g.Among.Has(s.Variable) {
			e.adds = append(e.adds, g)
		}
		if !live[q] {
			e.spent = append(e.spent, g)
		}
	}
}

// matters reports whether what follows a state can depend on the way to it.
func (r *recall) matters(state int32) bool { return len(r.entries[state].spent) < len(r.registers) }

func (r *recall) grow(rows int) {
	r.words, r.failures = batch.Extend(r.words, rows*r.width), batch.Extend(r.failures, rows)
}

func (r *recall) wordsOf(row int) []int64 { return r.words[row*r.width:][:r.width] }

// enter reports whether the row after a path can take a state, and leaves its words ready if so.
// known says that it cannot since it has failed before.
func (r *recall) enter(s *series, x *attempt, state int32) (ok, known bool) {
	at, e := x.start+x.length, &r.entries[state]
	words := r.wordsOf(s.row(at))
	if x.length == 0 {
		clear(words)
	} else {
		for i, word := range r.wordsOf(s.row(at - 1)) {
			words[i] = word
		}
	}
	for _, g := range e.adds {
		r.m.fail(g.add(words[g.from:g.to], s, at))
	}
	if e.holds != nil {
		if r.tested = (trial{s, at, words}); !e.holds(&r.tested) {
			return false, false
		}
	}
	for _, g := range e.spent {
		clear(words[g.from:g.to])
	}
	known = x.era != 0 && e.joins && r.dead.has(x.era, at, state, words)
	return !known, known
}

var errSumOverflow = errors.New("a sum in DEFINE is out of range; cast its argument to DOUBLE")

// add takes the row at a position into a register's words.
func (g *register) add(words []int64, s *series, at int) error {
	switch row := s.row(at); {
	case g.Kind == plan.TermValue && !g.First:
		if g.Skip > 0 {
			copy(words, words[1:])
		}
		words[g.Skip] = int64(at + 1)
	case g.Kind == plan.TermValue:
		if words[0] == int64(g.Skip) {
			words[1] = int64(at + 1)
		}
		words[0] = min(words[0], int64(g.Skip)) + 1
	case g.of != nil && g.of.IsNull(row):
	case g.Kind == plan.TermCount:
		words[0]++
	case g.Kind != plan.TermSum:
		if words[0] != 0 {
			if order := batch.Compare(g.of, row, g.of, s.row(int(words[0]-1))); order == 0 || order < 0 != (g.Kind == plan.TermMin) {
				break
			}
		}
		words[0] = int64(at + 1)
	case g.of.Type.Kind == batch.Float:
		words[0], words[1] = 1, int64(math.Float64bits(math.Float64frombits(uint64(words[1]))+g.of.Floats[row]))
	default:
		sum := words[1] + g.of.Ints[row]
		if sum > words[1] != (g.of.Ints[row] > 0) {
			return errSumOverflow
		}
		words[0], words[1] = 1, sum
	}
	return nil
}

// position returns that of the row that a register holds, or -1.
func (g *register) position(words []int64) int {
	if g.First {
		return int(words[g.from+1]) - 1
	}
	return int(words[g.from]) - 1
}

// fail notes that a state has led to no match from the row after a path, given that row's words.
func (r *recall) fail(s *series, x *attempt, state int32) {
	if !r.entries[state].joins { // whatever stops the way to it stops this too
		return
	}
	at := x.start + x.length
	words, lastUse := r.wordsOf(s.row(at)), at
	for _, g := range r.registers {
		if g.Kind == plan.TermCount || g.Kind == plan.TermSum {
			if words[g.from] != 0 {
				lastUse = x.start
			}
		} else if held := g.position(words); held >= 0 {
			lastUse = min(lastUse, held)
		}
	}
	if lastUse == x.start && !r.failures[s.row(at)].repeats(x.start, state) { // most patterns have one way to each state
		return
	}
	if x.era == 0 {
		r.dead.eras++
		x.era = r.dead.eras
	}
	r.dead.add(r.m.attempts, deadEnd{x.era, at, state, s.key, lastUse}, words, func() bool { return !r.m.stopped() && !r.m.search.checkUp() })
}

// repeats adds a state, and reports whether it was there.
func (f *failures) repeats(start int, state int32) bool {
	if f.start != start {
		*f = failures{start: start}
	}
	before := f.states
	f.states |= 1 << (state & 63)
	return f.states == before
}

func (r *recall) bytes() int {
	return 8*cap(r.words) + r.dead.bytes() + 16*cap(r.failures)
}

func (r *recall) Persist(c *batch.Codec) {
	flats(c, &r.words, &r.dead.cells)
	batch.Flat(c, &r.failures)
	c.Int(&r.dead.used)
	c.Int64(&r.dead.eras)
}
