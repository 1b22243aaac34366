package mine

import (
	"cmp"
	"context"
	"errors"
	"math"
	"math/bits"
	"slices"

	"github.com/riffledb/riffle/internal/batch"
)

// Parties are the holders of the parts of one bag.
type Parties struct {
	Count int
	// Ask is one round: it puts each question that is not nil to the party in that
	// place, and returns the answers in the same places.
	Ask func([]*Question) ([]*Answer, error)
}

const (
	// mostSets is how many sets may be gathered.
	mostSets = 1 << 22
	// A party whose share of the least count is under lowCount may propose only fewSets.
	lowCount, fewSets = 16, 1 << 15
)

var errDisagree = errors.New("the answers of the parties do not fit together")

// Gather returns all the sets that Report needs to answer a query on the union of the
// parties' bags, with their exact counts. The least count is raised to share of all
// the transactions.
//
// If each party i proposes the sets that it holds t(i) times, a set that none proposes
// has a count of at most the sum of t(i) - 1. So with that sum below the least count,
// one round of proposals and one of counts find every frequent set (Savasere, Omiecinski
// and Navathe). Gather does this for the items, and then for the sets of frequent items:
// four rounds, and two more to find the least count of a top.
func Gather(ctx context.Context, parties Parties, q Query, share Ratio) (*Answer, error) {
	g, maxSize := &gathering{Parties: parties}, q.MaxSize
	if maxSize > 0 && q.Kind != All {
		maxSize++ // a set's kind shows in its supersets
	}
	first := Question{Find: &Query{MinCount: (q.MinCount-1)/int64(max(parties.Count, 1)) + 1, MaxSize: 1}, Share: share, Limit: mostSets}
	top := q.Top > 0 && q.Kind != Maximal
	if top { // a set that is closed in a part is closed in the whole
		first.Find = &Query{MinSize: max(q.MinSize, 2*oneIf(q.Rules != nil)), MaxSize: q.MaxSize, Kind: q.Kind, Top: q.Top}
		first.Share = Ratio{}
	}
	seen, err := g.propose(g.toAll(&first))
	if err != nil {
		return nil, err
	}
	floor, unseen := max(q.MinCount, share.atLeast(g.total), 1), int64(0)
	for _, rows := range g.rows {
		unseen += first.Least(rows) - 1
	}
	if !top {
		if unseen >= floor { // as only negative weights can bring about
			seen = nil
		}
		return g.frequent(floor, maxSize, seen)
	}
	least := floor
	if counts := slices.Sorted(slices.Values(seen.counts)); len(counts) >= q.Top {
		least = max(floor, counts[len(counts)-q.Top])
	}
	for ; ; least = max(floor, least*2/3) {
		all, err := g.frequent(least, maxSize, nil)
		if err != nil || least == floor || q.Rules == nil {
			return all, err
		}
		var found counter // not every set has a rule, so a top of rules may have to look further
		if err := new(Miner).report(ctx, make([]Item, len(all.Names)), all, q, nil, batch.Alone{}, &found); err != nil || int(found) >= q.Top {
			return all, err
		}
	}
}

// A counter is a Consumer that counts results.
type counter int

func (*counter) Label(labels []Label, _ []Item) {
	for i := range labels {
		labels[i] = Label(i)
	}
}

func (c *counter) Emit(_ int, sets *Itemsets) error {
	*c += counter(sets.Len())
	return nil
}

// GatherContrast is Gather for the first bag, and one more round to count in the second.
func GatherContrast(ctx context.Context, parties Parties, q Query, share Ratio) (*Answer, error) {
	all, err := Gather(ctx, parties, Query{MinCount: q.MinCount, MaxSize: q.MaxSize}, share)
	if err != nil {
		return nil, err
	}
	others, err := Relay(parties, &Question{Names: all.Names, Count: Itemsets{Items: all.Found.Items, Offsets: all.Found.Offsets}, Others: true})
	if err != nil {
		return nil, err
	}
	all.OtherRows, all.Counts = others.Rows, others.Counts
	return all, nil
}

// Relay answers a question for the union of the parties' bags, so that a party may
// itself be made of parties. The question asks to find or to count, not both.
func Relay(parties Parties, q *Question) (*Answer, error) {
	g := &gathering{Parties: parties}
	if q.Find == nil {
		answers, err := g.ask(g.toAll(q))
		sum := &Answer{Rows: g.total, Counts: make([]int64, q.Count.Size())}
		for _, a := range answers {
			for i, count := range a.Counts {
				sum.Counts[i] += count
			}
		}
		return sum, err
	}
	var all *Answer
	var err error
	if q.Among {
		if _, err = g.ask(g.toAll(&Question{})); err == nil {
			all, err = g.larger(q.Least(g.total), q.Find.MaxSize, q.Limit, &Answer{Names: q.Names})
		}
	} else {
		each, find := *q, *q.Find
		each.Find, find.MinCount = &find, (find.MinCount-1)/int64(max(parties.Count, 1))+1
		var seen *candidates
		if seen, err = g.propose(g.toAll(&each)); err == nil {
			all = seen.from(q.Least(g.total), g.total)
		}
	}
	if errors.Is(err, ErrTooMany) {
		return &Answer{Rows: g.total, Overflow: true}, nil
	}
	return all, err
}

// A gathering is one run of the rounds.
type gathering struct {
	Parties
	rows  []int64 // of each party, after the first round
	total int64
}

func (g *gathering) toAll(q *Question) []*Question { return slices.Repeat([]*Question{q}, g.Count) }

// ask runs a round, unless no one is asked anything.
func (g *gathering) ask(questions []*Question) ([]*Answer, error) {
	if !slices.ContainsFunc(questions, func(q *Question) bool { return q != nil }) {
		return make([]*Answer, g.Count), nil
	}
	answers, err := g.Ask(questions)
	if err != nil {
		return nil, err
	}
	for i, q := range questions {
		if q != nil && (answers[i] == nil || !answers[i].Overflow && len(answers[i].Counts) != q.Count.Size()) {
			return nil, errDisagree
		}
	}
	if g.rows == nil {
		for _, a := range answers {
			g.rows, g.total = append(g.rows, a.Rows), g.total+a.Rows
		}
	}
	return answers, nil
}

// split returns the count at which each party is to propose a set, or 0 if it is to
// propose none. In a tiny bag every subset of a transaction is frequent, so the
// smallest parties are silent, as far as half of the least count can cover all their
// transactions. The others share the rest by size.
func (g *gathering) split(least int64, silence bool) []int64 {
	order := make([]int, g.Count)
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(a, b int) int { return cmp.Compare(g.rows[a], g.rows[b]) })
	counts, spare, rest := make([]int64, g.Count), least-1, int64(0)
	for _, rows := range g.rows {
		rest += max(rows, 0)
	}
	for _, i := range order {
		rows := max(g.rows[i], 0)
		if silence && (rows == 0 || spare-rows >= least/2 && portion(spare, rows, rest) < lowCount) {
			spare -= rows
		} else {
			counts[i] = portion(spare, rows, rest) + 1
			spare -= counts[i] - 1
		}
		rest -= rows
	}
	return counts
}

// portion returns n x a / b rounded down, for a up to b.
func portion(n, a, b int64) int64 {
	if a == 0 {
		return 0
	}
	hi, lo := bits.Mul64(uint64(n), uint64(a))
	q, _ := bits.Div64(hi, lo, uint64(b))
	return int64(q)
}

// frequent returns the sets with the least count or more. items, unless nil, has every such item.
func (g *gathering) frequent(least int64, maxSize int, items *candidates) (_ *Answer, err error) {
	if items == nil {
		questions := make([]*Question, g.Count)
		for i, count := range g.split(least, false) {
			questions[i] = &Question{Find: &Query{MinCount: count, MaxSize: 1}, Limit: mostSets}
		}
		if items, err = g.propose(questions); err != nil {
			return nil, err
		}
	}
	all := items.from(least, g.total)
	if maxSize == 1 || len(all.Names) < 2 {
		return all, nil
	}
	return g.larger(least, maxSize, mostSets, all)
}

// larger returns known with those sets of two or more of its items that have the least count.
func (g *gathering) larger(least int64, maxSize, limit int, known *Answer) (*Answer, error) {
	questions := make([]*Question, g.Count)
	for i, count := range g.split(least, true) {
		if count == 0 {
			continue
		}
		questions[i] = &Question{Names: known.Names, Among: true, Find: &Query{MinCount: count, MinSize: 2, MaxSize: maxSize}, Limit: limit}
		if count < lowCount && 4*count <= least {
			questions[i].Limit = min(limit, fewSets)
		}
	}
	seen, err := g.propose(questions)
	if errors.Is(err, ErrTooMany) && slices.ContainsFunc(questions, func(q *Question) bool { return q != nil && q.Limit < limit }) {
		seen, err = g.levelwise(least, cmp.Or(maxSize, math.MaxInt), limit, known.Names)
	}
	if err != nil {
		return nil, err
	}
	seen.merge(known, func(int, int) {})
	copy(seen.counts[len(seen.counts)-known.Found.Len():], known.Found.Counts)
	return seen.from(least, g.total), nil
}

// levelwise is Apriori, with a round for each size. It serves where many parties are
// each too small to propose sets, and together too large to be silent.
func (g *gathering) levelwise(least int64, maxSize, limit int, names []string) (*candidates, error) {
	c := newCandidates(names)
	var level [][]uint32 // the frequent sets of one size, in order
	for i := range names {
		level = append(level, []uint32{uint32(i)})
	}
	for size := 2; size <= maxSize && len(level) > 1; size++ {
		first := len(c.sets)
		var subset []uint32
		for i, a := range level {
			for _, b := range level[i+1:] {
				if !slices.Equal(a[:size-2], b[:size-2]) {
					break
				}
				set, open := append(slices.Clip(a), b[size-2]), true
				for k := 0; k < size-2 && open; k++ {
					subset = lacking(subset, set, k)
					at := c.table.find(subset)
					open = at >= 0 && c.counts[c.table.value(at)] >= least
				}
				if open && c.number(set) >= limit {
					return nil, ErrTooMany
				}
			}
		}
		if err := g.complete(c, func(_, set int) bool { return set >= first }); err != nil {
			return nil, err
		}
		level = level[:0]
		for i := first; i < len(c.sets); i++ {
			if c.counts[i] >= least {
				level = append(level, c.sets[i])
			}
		}
	}
	return c, nil
}

// propose takes two rounds to find the sets that any party proposes, and their total counts.
func (g *gathering) propose(questions []*Question) (*candidates, error) {
	answers, err := g.ask(questions)
	if err != nil {
		return nil, err
	}
	c, sent := newCandidates(nil), make([][]bool, g.Count)
	for party, a := range answers {
		if a == nil {
			continue
		}
		c.merge(a, func(i, set int) {
			c.counts[set] += a.Found.Counts[i]
			sent[party] = batch.Extend(sent[party], set+1)
			sent[party][set] = true
		})
		if a.Overflow || len(c.sets) > mostSets {
			return nil, ErrTooMany
		}
	}
	return c, g.complete(c, func(party, set int) bool { return set >= len(sent[party]) || !sent[party][set] })
}

// complete takes one round to add the counts that are lacking.
func (g *gathering) complete(c *candidates, lacks func(party, set int) bool) error {
	questions, asked := make([]*Question, g.Count), make([][]int, g.Count)
	for party := range questions {
		for set := range c.sets {
			if lacks(party, set) {
				asked[party] = append(asked[party], set)
			}
		}
		if len(asked[party]) > 0 {
			slices.SortFunc(asked[party], func(a, b int) int { return slices.Compare(c.sets[a], c.sets[b]) })
			questions[party] = new(Question)
			questions[party].Names, questions[party].Count = c.list(asked[party])
		}
	}
	answers, err := g.ask(questions)
	for party, a := range answers {
		for i, set := range asked[party] {
			c.counts[set] += a.Counts[i]
		}
	}
	return err
}
