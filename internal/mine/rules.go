package mine

import (
	"math/bits"
	"slices"
)

// A Ratio is a number that is not negative, held exactly. The zero value is 0.
type Ratio struct{ Num, Den uint64 }

// atMost reports whether r <= a/b, taking a/0 as infinite.
func (r Ratio) atMost(a, b uint64) bool {
	hi, lo := bits.Mul64(r.Num, b)
	mostHi, mostLo := bits.Mul64(a, r.Den)
	return hi < mostHi || hi == mostHi && lo <= mostLo
}

// of returns r x n rounded down, for r up to 1.
func (r Ratio) of(n int64) int64 {
	hi, lo := bits.Mul64(r.Num, uint64(n))
	q, _ := bits.Div64(hi, lo, r.Den)
	return int64(q)
}

// Rules says which ways to split a frequent set in two are wanted. The query's
// Kind must be All, and its MinSize 0. Results are read with Itemsets.Rule, and
// those of equal count are in order of antecedent and then consequent.
type Rules struct {
	Confidence, Lift Ratio // the least
	MaxConsequent    int   // the most items, at least 1
}

// Rule says that transactions with the antecedent tend to hold the consequent.
type Rule struct {
	Antecedent, Consequent           []Label
	AntecedentCount, ConsequentCount int64
}

// Rule returns the i-th result of a query for rules. Counts[i] transactions hold
// both of its sides.
func (s *Itemsets) Rule(i int) Rule {
	all := s.Set(i)
	middle, end := slices.Index(all, mark), len(all)-3
	return Rule{all[:middle], all[middle+1 : end], all[end+1], all[end+2]}
}

// A splitter finds the rules of one set, in a table that holds its subsets too.
type splitter struct {
	*worker
	miner              *Miner
	want               *Rules
	transactions, both uint64
}

// findRules gives out the rules of the set at this place in the miner's table.
func (w *worker) findRules(m *Miner, want *Rules, transactions uint64, at int) {
	set := m.table.set(at)
	n := len(set)
	w.rows = resize(w.rows, n*(min(n, want.MaxConsequent)+1))
	s := splitter{w, m, want, transactions, uint64(m.table.value(at))}
	s.shift(set, w.rows[:0:n], 0, w.rows[n:])
}

// shift moves each item of an antecedent in turn, from this one on, to the end of
// its consequent. That never raises the confidence, so it goes on only from rules
// that have enough. The new antecedents are made in spare.
func (s *splitter) shift(antecedent, consequent []uint32, from int, spare []uint32) {
	t, r := &s.miner.table, s.root
	for k := from; k < len(antecedent) && len(antecedent) > 1 && !s.stopped; k++ {
		s.spend(nodeWork)
		left, right := lacking(spare, antecedent, k), append(consequent, antecedent[k])
		a := uint64(t.value(t.find(left)))
		if !s.want.Confidence.atMost(s.both, a) {
			continue
		}
		c := uint64(r.counts[s.miner.ranks[right[0]]])
		if len(right) > 1 {
			c = uint64(t.value(t.find(right)))
		}
		if s.want.Lift.atMost(s.both*s.transactions, a*c) {
			set := append(r.appendNames(s.set[:0], left), mark)
			s.set = append(r.appendNames(set, right), mark, Label(a), Label(c))
			s.put(s.set, int64(s.both))
		}
		if len(right) < s.want.MaxConsequent {
			s.shift(left, right, k, spare[len(left):])
		}
	}
}
