package mine

// Rules says which ways to split a frequent set in two are wanted. The query's
// Kind must be All, and its MinSize 0. Results are read with Itemsets.TakeRule, and
// those of equal count are in order of antecedent and then consequent.
type Rules struct {
	Confidence, Lift Ratio // the least
	MaxConsequent    int   // the most items, at least 1
}

// TakeRule reads the i-th result of a query for rules, once. Set(i) starts with the
// left items of the antecedent, one other place, and the right items of the
// consequent. The sides have the counts a and c, and together Counts[i]. Afterwards
// every place in the set holds a label.
func (s *Itemsets) TakeRule(i int) (left, right int, a, c int64) {
	all := s.Set(i)
	middle, end, label := len(all)-5, len(all)-3, all[0]
	for all[middle] != mark {
		middle--
	}
	a, c = all[end+1], all[end+2]
	all[middle], all[end], all[end+1], all[end+2] = label, label, label, label
	return middle, end - middle - 1, a, c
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
	w.rows = resize(w.rows, n*(2*min(n, want.MaxConsequent)+1))
	s := splitter{w, m, want, transactions, uint64(m.table.value(at))}
	s.shift(set, w.rows[:0:n], 0, w.rows[n:])
}

// shift moves each item of an antecedent in turn, from this one on, to the end of
// its consequent. That never raises the confidence, so it goes on only from rules
// that have enough. It works in spare.
func (s *splitter) shift(antecedent, consequent []uint32, from int, spare []uint32) {
	t, r, n := &s.miner.table, s.root, len(antecedent)
	if n < 2 {
		return
	}
	counts, spare := spare[:n], spare[n:]
	t.subsetValues(counts, antecedent, from)
	for k := from; k < n && !s.stopped; k++ {
		a := uint64(counts[k])
		if !s.want.Confidence.atMost(s.both, a) {
			continue
		}
		right := append(consequent, antecedent[k])
		c := uint64(r.counts[r.ranks[right[0]]])
		if len(right) > 1 {
			c = uint64(t.value(t.find(right)))
		}
		if s.want.Lift.atMost(s.both*s.transactions, a*c) {
			rule := s.draft(n + len(right) + 3)
			r.name(rule, antecedent[:k])
			r.name(rule[k:], antecedent[k+1:])
			r.name(rule[n:], right)
			end := n + len(right)
			rule[n-1], rule[end], rule[end+1], rule[end+2] = mark, mark, Label(a), Label(c)
			s.put(rule, int64(s.both))
		}
		if len(right) < s.want.MaxConsequent {
			s.spend(n * nodeWork)
			s.shift(lacking(spare, antecedent, k), right, k, spare[n:])
		}
	}
}
