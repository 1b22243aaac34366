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
	registers []register
	checks    [][]check // by variable
	live      [][]bool  // by state: the registers that a later row's conditions can read
	joins     []bool    // by state: there is more than one way into it
	width     int
	words     []int64 // by row
	dead      deadEnds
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
	own      *batch.Vector // a count or a sum, as one row
}

// check is one condition. A comparison of two operands is made directly, and anything else by a program.
type check struct {
	operands []operand
	passes   [3]bool // of a comparison: whether it holds if the first is less, equal or greater
	program  *expr.Program
	row      *batch.Batch
}

// operand is a register, the value of a column near the newest row, or else a constant.
type operand struct {
	register int // or -1
	term     *plan.Term
	of       *batch.Vector
}

func newRecall(m *recognizer) *recall {
	r, needed := &recall{m: m}, false
	for _, v := range m.Variables {
		var checks []check
		for _, cond := range v.Others {
			checks, needed = append(checks, r.newCheck(cond)), true
		}
		r.checks = append(r.checks, checks)
	}
	if !needed {
		return nil
	}
	r.dead.width = deadHead + r.width
	r.findLive()
	return r
}

func (r *recall) newCheck(cond *expr.Expr) (c check) {
	terms := termsOf(r.m.Tested, cond)
	c.passes = map[string][3]bool{"<": {0: true}, "=": {1: true}, ">": {2: true},
		"<=": {true, true, false}, "<>": {true, false, true}, ">=": {false, true, true}}[cond.Name]
	if cond.Op == expr.OpCall && c.passes != [3]bool{} && cond.Args[0].Type.Equal(cond.Args[1].Type) && cond.Args[0].Type.Kind != batch.JSON &&
		cond.Args[0].Op != expr.OpCall && cond.Args[1].Op != expr.OpCall {
		for _, arg := range cond.Args {
			if arg.Op == expr.OpConst {
				c.operands = append(c.operands, operand{register: -1, of: batch.VectorOf(arg.Type, arg.Value)})
			} else {
				c.operands = append(c.operands, r.newOperand(termsOf(terms, arg)[0]))
			}
		}
		return c
	}
	var layout []int
	c.row = &batch.Batch{Len: 1}
	for _, t := range terms {
		c.operands, layout, c.row.Cols = append(c.operands, r.newOperand(t)), append(layout, t.Result.ID), append(c.row.Cols, batch.NewVector(t.Result.Type))
	}
	c.program = expr.Compile([]*expr.Expr{cond}, layout)
	return c
}

func (r *recall) newOperand(t *plan.Term) operand {
	o := operand{term: t, of: r.m.columns(t.Of)[0]}
	if o.register = slices.IndexFunc(r.registers, func(g register) bool { return g.Term == t }); o.register >= 0 || t.Alone() {
		return o
	}
	g := register{Term: t, from: r.width, of: o.of, own: batch.NewVector(t.Result.Type)}
	switch g.own.Grow(1); {
	case t.Kind == plan.TermSum || t.First:
		r.width += 2
	default:
		r.width += t.Skip + 1
	}
	g.to = r.width
	o.register, r.registers = len(r.registers), append(r.registers, g)
	return o
}

// findLive sets live and joins.
func (r *recall) findLive() {
	states := r.m.States
	before := make([][]int32, len(states))
	for p, s := range states {
		for _, q := range s.Next {
			before[q] = append(before[q], int32(p))
		}
	}
	for q := range states {
		r.live, r.joins = append(r.live, make([]bool, len(r.registers))), append(r.joins, len(before[q]) > 1)
	}
	for g := range r.registers {
		var reached []int32
		for q := 1; q < len(states); q++ {
			if slices.ContainsFunc(r.checks[states[q].Variable], func(c check) bool {
				return slices.ContainsFunc(c.operands, func(o operand) bool { return o.register == g })
			}) {
				reached = append(reached, int32(q))
			}
		}
		for i := 0; i < len(reached); i++ {
			for _, p := range before[reached[i]] {
				if !r.live[p][g] {
					r.live[p][g], reached = true, append(reached, p)
				}
			}
		}
	}
}

// matters reports whether what follows a state can depend on the way to it.
func (r *recall) matters(state int32) bool { return slices.Contains(r.live[state], true) }

func (r *recall) grow(rows int) { r.words = batch.Extend(r.words, rows*r.width) }

func (r *recall) wordsOf(row int) []int64 { return r.words[row*r.width:][:r.width] }

// enter reports whether the row after a path can take a state, and leaves its words ready if so.
// known says that it cannot since it has failed before.
func (r *recall) enter(s *series, x *attempt, state int32) (ok, known bool) {
	at, variable := x.start+x.length, r.m.States[state].Variable
	words := r.wordsOf(s.row(at))
	if x.length == 0 {
		clear(words)
	} else {
		copy(words, r.wordsOf(s.row(at-1)))
	}
	for i := range r.registers {
		if g := &r.registers[i]; g.Among.Has(variable) {
			r.m.fail(g.add(words[g.from:g.to], s, at))
		}
	}
	for i := range r.checks[variable] {
		if !r.holds(&r.checks[variable][i], s, at, words) {
			return false, false
		}
	}
	for i, live := range r.live[state] {
		if g := &r.registers[i]; !live {
			clear(words[g.from:g.to])
		}
	}
	known = x.era != 0 && r.joins[state] && r.dead.has(x.era, at, state, words)
	return !known, known
}

var errSumOverflow = errors.New("a sum in DEFINE is out of range; cast its argument to DOUBLE")

// add takes the row at a position into a register's words.
func (g *register) add(words []int64, s *series, at int) error {
	switch row := s.row(at); {
	case g.Kind == plan.TermValue && !g.First:
		for i, word := range words[1:] {
			words[i] = word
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

// read returns where the value of an operand is, with a row of -1 for NULL.
func (r *recall) read(o *operand, s *series, at int, words []int64) (*batch.Vector, int32) {
	if o.term == nil {
		return o.of, 0
	} else if o.register >= 0 {
		switch g := &r.registers[o.register]; {
		case g.Kind != plan.TermCount && g.Kind != plan.TermSum:
			at = g.position(words)
		case g.Kind == plan.TermSum && words[g.from] == 0:
			return g.own, -1
		case g.own.Type.Kind == batch.Float:
			g.own.Floats[0] = math.Float64frombits(uint64(words[g.to-1]))
			return g.own, 0
		default:
			g.own.Ints[0] = words[g.to-1]
			return g.own, 0
		}
	}
	if at < 0 {
		return o.of, -1
	}
	return o.of, s.rowOrNone(at + o.term.Shift)
}

func (r *recall) holds(c *check, s *series, at int, words []int64) bool {
	if c.program == nil {
		a, i := r.read(&c.operands[0], s, at, words)
		b, j := r.read(&c.operands[1], s, at, words)
		return i >= 0 && j >= 0 && !a.IsNull(int(i)) && !b.IsNull(int(j)) && c.passes[1+batch.Compare(a, int(i), b, int(j))]
	}
	for i := range c.operands {
		v, row := r.read(&c.operands[i], s, at, words)
		if c.row.Cols[i].Gather(v, []int32{max(row, 0)}); row < 0 {
			c.row.Cols[i].SetNull(0)
		}
	}
	result, err := c.program.Eval(c.row)
	r.m.fail(err)
	return err == nil && !result[0].IsNull(0) && result[0].Ints[0] != 0
}

// fail notes that a state has led to no match from the row after a path, given that row's words.
func (r *recall) fail(s *series, x *attempt, state int32) {
	if !r.joins[state] { // whatever stops the way to it stops this too
		return
	}
	at := x.start + x.length
	words, lastUse := r.wordsOf(s.row(at)), at
	for i := range r.registers {
		if g := &r.registers[i]; g.Kind == plan.TermCount || g.Kind == plan.TermSum {
			if words[g.from] != 0 {
				lastUse = x.start
			}
		} else if held := g.position(words); held >= 0 {
			lastUse = min(lastUse, held)
		}
	}
	if x.era == 0 {
		r.dead.eras++
		x.era = r.dead.eras
	}
	r.dead.add(r.m.attempts, deadEnd{x.era, at, state, s.key, lastUse}, words)
}

func (r *recall) bytes() int { return 8 * (cap(r.words) + cap(r.dead.cells) + cap(r.dead.spare)) }

func (r *recall) Persist(c *batch.Codec) {
	flats(c, &r.words, &r.dead.cells)
	c.Int(&r.dead.used)
	c.Int64(&r.dead.eras)
}
