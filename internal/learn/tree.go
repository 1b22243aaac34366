package learn

import (
	"cmp"
	"math"
	"slices"
)

// node is a leaf, or a test and its two branches.
type node struct {
	leaf *leaf
	test Test
	// branches are for no and yes. A missing number takes the one that was the heavier.
	branches [2]*node
	heavier  int
	// In an adaptive tree, errors follows the mistakes of the subtree, and rival is the
	// one that has been growing since those last rose.
	errors *ADWIN
	rival  *node
}

// branch returns which a row takes.
func (n *node) branch(e *example) (yes int) {
	if n.test.Code != 0 {
		if e.codes[n.test.Feature] == n.test.Code {
			yes = 1
		}
		return yes
	}
	x := e.numbers[n.test.Feature]
	if x <= n.test.Threshold {
		yes = 1
	}
	if math.IsNaN(x) {
		return n.heavier
	}
	return yes
}

// walk visits the node and all below it, rivals included. It may be nil.
func (n *node) walk(visit func(*node)) {
	if n != nil {
		visit(n)
		n.branches[0].walk(visit)
		n.branches[1].walk(visit)
		n.rival.walk(visit)
	}
}

func (n *node) bytes() (total int) {
	n.walk(func(n *node) {
		if total += nodeBytes; n.leaf != nil {
			total += n.leaf.bytes()
		}
		if n.errors != nil {
			total += monitorBytes
		}
	})
	return total
}

// tree is a Hoeffding tree (Domingos and Hulten): a leaf splits once it has seen enough rows
// to be sure that its best feature beats the second, or that they are as good as each other.
// Each leaf answers by its heaviest class or by naive Bayes, whichever has done better there.
type tree struct {
	*design
	root   *node
	random random
	bytes  int
	// untilReview counts down the rows to the next choice of active leaves, and is 0 while all are active.
	untilReview int
	full        bool // its nodes alone take half its room, so no leaf may split
}

// design is what the trees of one classifier share.
type design struct {
	Settings
	numbers, categories int // how many features there are
	room                int // bytes for each tree
}

// desk is the room in which one thread works on trees.
type desk struct {
	judge
	splitter
	view example
	path []**node
}

func newTree(d *design, seed uint64) *tree {
	t := &tree{design: d, random: random(seed)}
	t.root = t.sprout(nil)
	return t
}

// sprout returns a new active leaf.
func (t *tree) sprout(classes []class) *node {
	l := &leaf{classes: classes}
	for i, c := range classes {
		if l.weight += c.weight; c.weight > classes[l.top].weight {
			l.top = i
		}
	}
	t.wake(l)
	t.bytes += nodeBytes + l.bytes()
	return &node{leaf: l}
}

// wake makes a leaf active. In a forest it looks at three fifths of the features, chosen at random.
func (t *tree) wake(l *leaf) {
	l.active, l.nextTry, l.partial = true, t.Grace, t.Method == AdaptiveForest
	if !l.partial {
		return
	}
	all := t.numbers + t.categories
	wanted := max((3*all+2)/5, min(all, 2))
	for j := range all {
		if t.random.below(all-j) >= wanted {
			continue
		}
		if wanted--; j < t.numbers {
			l.numbers = append(l.numbers, int32(j))
		} else {
			l.categories = append(l.categories, int32(j-t.numbers))
		}
	}
}

// ballot is where a tree puts the chance of each class, times a weight.
type ballot struct {
	votes  []float64 // by label; nil if none are wanted
	weight float64
	// margin is the log of the odds beyond which a class gets no vote.
	margin float64
	// shift, if many trees vote, is added to each vote and taken off again. That rounds it
	// so that sums of votes are exact, and so the same in any order.
	shift float64
}

// step returns the class of a row, or 0 if there is none yet, and then learns from it with
// this weight, which is 0 for a row with no label.
func (t *tree) step(d *desk, e *example, weight float64, b ballot) (label int32) {
	if t.Method == AdaptiveTree {
		label = t.adapt(d, &t.root, e, weight, b)
	} else {
		n := t.root
		for n.leaf == nil {
			n = n.branches[n.branch(e)]
		}
		label = t.visit(d, n, e, weight, b)
	}
	if weight > 0 && t.Method != NaiveBayes {
		if t.bytes > t.room || t.untilReview == 1 {
			t.review()
		} else if t.untilReview > 0 {
			t.untilReview--
		}
	}
	return label
}

// visit is step at the row's leaf.
func (t *tree) visit(d *desk, n *node, e *example, weight float64, b ballot) (label int32) {
	l := n.leaf
	e = l.view(e, &d.view)
	if len(l.classes) > 0 {
		label = t.predict(d, l, e, weight, b)
	}
	if weight == 0 {
		return label
	}
	t.bytes += l.learn(e, weight)
	if l.active && l.seen >= l.nextTry && t.Method != NaiveBayes {
		// Gains change ever more slowly, so the looks grow further apart.
		if l.nextTry = l.seen + max(t.Grace, l.seen/8); !t.full && l.mixed() {
			t.split(&d.splitter, n)
		}
	}
	return label
}

func (t *tree) predict(d *desk, l *leaf, e *example, weight float64, b ballot) int32 {
	byBayes := t.Method == NaiveBayes || l.lead >= 0
	if !byBayes {
		b.margin = 0
	}
	best := -1
	if len(l.classes) > 1 && l.seen > 0 {
		best = l.bayes(&d.judge, e, b.margin)
	}
	if best >= 0 && weight > 0 {
		l.mark(best, e.label, weight)
	}
	if best < 0 || !byBayes {
		for i := 0; b.votes != nil && i < len(l.classes); i++ {
			b.cast(l.classes[i].label, l.classes[i].weight/l.weight)
		}
		return l.classes[l.top].label
	}
	if b.votes != nil {
		b.castScores(l.classes, d.scores, best)
	}
	return l.classes[best].label
}

func (b ballot) cast(label int32, chance float64) {
	b.votes[label] += float64(float64(chance*b.weight)+b.shift) - b.shift
}

func (b ballot) castScores(classes []class, scores []float64, best int) {
	most, total := scores[best], 0.0
	for i, score := range scores {
		switch {
		case i == best:
			scores[i] = 1
		case score > most-b.margin:
			scores[i] = math.Exp(score - most)
		default:
			scores[i] = 0
		}
		total += scores[i]
	}
	for i, odds := range scores {
		if odds > 0 {
			b.cast(classes[i].label, odds/total)
		}
	}
}

// split turns a leaf into a test, if the Hoeffding bound allows. As is usual, the
// weight that the leaf had from its parent counts towards that.
func (t *tree) split(s *splitter, n *node) {
	l := n.leaf
	s.search(l)
	bound := math.Log2(float64(len(s.classes))) * math.Sqrt(-math.Log(t.Delta)/(2*l.weight))
	if s.gain <= 1e-4 || s.gain-s.second <= bound && bound >= t.Tie {
		return
	}
	n.leaf, n.test = nil, s.best
	if n.test.Code == 0 {
		n.test.Threshold = rounded(n.test.Threshold, s.step)
	}
	switch {
	case l.partial && n.test.Code == 0:
		n.test.Feature = l.numbers[n.test.Feature]
	case l.partial:
		n.test.Feature = l.categories[n.test.Feature]
	}
	for side := range n.branches {
		classes := make([]class, 0, len(s.classes))
		for i, c := range s.classes {
			if weight := c.seen * [2]float64{1 - s.shares[i], s.shares[i]}[side]; weight > 0 {
				classes = append(classes, class{label: c.label, weight: weight})
			}
		}
		n.branches[side] = t.sprout(classes)
	}
	if n.branches[1].leaf.weight > n.branches[0].leaf.weight {
		n.heavier = 1
	}
	t.bytes -= l.bytes()
}

// review keeps the tree within its room. The leaves that get most rows wrong stay active, or
// become so, as far as they fit in three quarters of it; the others keep only their weights.
func (t *tree) review() {
	const interval = 1 << 14
	var leaves []*leaf
	used := t.root.bytes()
	t.root.walk(func(n *node) {
		if l := n.leaf; l != nil {
			leaves, used = append(leaves, l), used-l.bytes()+leafBytes+classBytes*len(l.classes)
		}
	})
	t.full, t.untilReview = used > t.room/2, 0
	slices.SortStableFunc(leaves, func(a, b *leaf) int { return cmp.Compare(b.wrong(), a.wrong()) })
	for _, l := range leaves {
		need := l.bytes() - leafBytes - classBytes*len(l.classes)
		if !l.active {
			need = (numberBytes*t.numbers + 2*tallyBytes*t.categories) * len(l.classes)
		}
		if used+need > t.room/4*3 {
			l.rest()
			t.untilReview = interval
		} else if used += need; !l.active {
			t.wake(l)
		}
	}
	if t.bytes = t.root.bytes(); t.bytes > t.room/8*7 {
		t.prune()
	}
}

// wrong returns the weight that is not of the heaviest class.
func (l *leaf) wrong() float64 {
	if len(l.classes) == 0 {
		return 0
	}
	return l.weight - l.classes[l.top].weight
}

// prune is the last resort of a tree whose leaves all rest, and which new classes have still
// made too large. It drops the rivals, and all but the heaviest class of each leaf.
func (t *tree) prune() {
	t.root.walk(func(n *node) {
		if n.rival = nil; n.leaf != nil && len(n.leaf.classes) > 1 {
			top := n.leaf.classes[n.leaf.top]
			*n.leaf = leaf{classes: []class{{label: top.label, weight: top.weight}}, weight: top.weight}
		}
	})
	t.bytes = t.root.bytes()
}
