package learn

import "github.com/riffledb/riffle/internal/batch"

// category numbers the values of one feature. Once it has had more than there are numbers,
// those that have gone out of use make way for those that recur. So a run of one-off
// values does not shut out what comes after it, and values that never repeat cost nothing.
type category struct {
	dictionary
	crowd *crowd // nil until a value has found no room
}

// crowd is what a category has seen in this term.
type crowd struct {
	age     int  // in rows that have a label
	waiting bool // a value that recurs has found no room
	used    [MaxValues + 1]bool
	// strangers has part of the hash of some recent values that have no number.
	strangers [1024]int32
}

// term is how many rows a crowded category learns from between two sweeps. Saved models depend on it.
// It is more than a batch, so none ends in the batch in which a category becomes crowded.
const term = 1 << 14

// code returns the number of row i of v, which has this hash. Only a row that is learnt from leaves a trace.
func (g *category) code(v *batch.Vector, i int, hash uint64, learnt bool) int32 {
	w := g.crowd
	if w == nil || !learnt {
		code := g.dictionary.code(v, i, hash, learnt)
		if code == 0 && learnt && !v.IsNull(i) {
			g.crowd = &crowd{}
		}
		return code
	}
	stranger, mark := &w.strangers[hash%uint64(len(w.strangers))], int32(hash>>32)
	recurs := *stranger == mark
	code := g.dictionary.code(v, i, hash, recurs)
	if w.age, w.used[code] = w.age+1, true; code == 0 && !v.IsNull(i) {
		*stranger, w.waiting = mark, w.waiting || recurs
	}
	return code
}

// makeRoom sweeps the categories whose term is over, and returns how many rows may be learnt before the next is.
func (c *Classifier) makeRoom() (rows int) {
	rows = term
	for j := range c.categories {
		w := c.categories[j].crowd
		if w == nil {
			continue
		}
		if w.age == term {
			if w.waiting {
				c.sweep(int32(j))
			}
			*w = crowd{strangers: w.strangers}
		}
		rows = min(rows, term-w.age)
	}
	return rows
}

// sweep forgets the values of a category that no row of this term had, and no tree asks about.
func (c *Classifier) sweep(j int32) {
	g := &c.categories[j]
	var trees []*tree
	for _, m := range c.members {
		if trees = append(trees, m.tree); m.spare != nil {
			trees = append(trees, m.spare)
		}
	}
	asks := func(n *node) bool { return n.leaf == nil && n.test.Code != 0 && n.test.Feature == j }
	for _, t := range trees {
		t.root.walk(func(n *node) {
			if asks(n) {
				g.crowd.used[n.test.Code] = true
			}
		})
	}
	kept, renamed := []int32{0}, make([]int32, len(g.hashes))
	for code := 1; code < len(g.hashes); code++ {
		if g.crowd.used[code] {
			renamed[code] = int32(len(kept))
			kept = append(kept, int32(code))
		}
	}
	if len(kept) == len(g.hashes) {
		return
	}
	g.keep(kept)
	for _, t := range trees {
		t.root.walk(func(n *node) {
			if asks(n) {
				n.test.Code = renamed[n.test.Code]
			} else if n.leaf != nil {
				n.leaf.keep(j, kept)
			}
		})
		t.bytes = t.root.bytes()
	}
}

// keep is tally.keep for all that a leaf knows of a category.
func (l *leaf) keep(category int32, codes []int32) {
	for j := range l.tallies {
		if l.partial && l.categories[j] != category || !l.partial && int32(j) != category {
			continue
		}
		l.tallies[j].keep(codes)
		for i := range l.classes {
			if c := &l.classes[i]; c.seen > 0 {
				c.tallies[j].keep(codes)
			}
		}
	}
}

// keep drops all values but those of some numbers, as dictionary.keep does.
func (t *tally) keep(codes []int32) {
	var kept tally
	for code := 1; code < len(codes); code++ {
		if weight := t.of(codes[code]); weight > 0 {
			kept.add(int32(code), weight)
		}
	}
	*t = kept
}

func (g *category) persist(c *batch.Codec) {
	if !g.dictionary.persist(c, g.crowd != nil) {
		return
	}
	w := made(&g.crowd)
	c.Int(&w.age)
	c.Check(0 <= w.age && w.age <= term)
	c.Bool(&w.waiting)
	for i := range w.used {
		c.Bool(&w.used[i])
	}
	for i := range w.strangers {
		c.Int32(&w.strangers[i])
	}
}

func (g *category) bytes() int {
	if g.crowd == nil {
		return g.dictionary.bytes()
	}
	return g.dictionary.bytes() + 16 + len(g.crowd.used) + 4*len(g.crowd.strangers)
}
