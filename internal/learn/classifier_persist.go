package learn

import "github.com/riffledb/riffle/internal/batch"

// A saved classifier may come from a user, so loading checks every index that it reads.

// Persist implements batch.Persister. The settings are saved too, and replace those of the classifier that is loaded into.
func (c *Classifier) Persist(codec *batch.Codec) {
	s := &c.design.Settings
	codec.Int((*int)(&s.Method), &s.Memory, &s.Trees)
	codec.Float(&s.Grace, &s.Delta, &s.Tie)
	codec.Uint64(&s.Seed)
	if !codec.Check(s.Method >= HoeffdingTree && s.Method <= NaiveBayes && s.Trees >= 1 && s.Trees <= MaxTrees) {
		return
	}
	c.design.shareRoom()
	c.labels.persist(codec, false)
	for i := range c.categories {
		c.categories[i].persist(codec)
	}
	p := keeper{codec, c}
	batch.Each(codec, &c.members, func(m **member) { p.member(made(m)) })
	codec.Check(len(c.members) == s.Trees)
}

// made returns *p, which it first makes if that is nil.
func made[T any](p **T) *T {
	if *p == nil {
		*p = new(T)
	}
	return *p
}

// keeper saves or loads the parts of one classifier.
type keeper struct {
	*batch.Codec
	of *Classifier
}

// index checks that i is from 0 up to n.
func (p keeper) index(i, n int) bool { return p.Check(0 <= i && i < n) }

func (p keeper) member(m *member) {
	p.Float(&m.right, &m.seen)
	p.Uint64((*uint64)(&m.random))
	p.tree(made(&m.tree))
	if p.If(m.spare != nil) {
		p.tree(made(&m.spare))
	}
	if p.of.design.Method == AdaptiveForest {
		made(&m.warning).Persist(p.Codec)
		made(&m.alarm).Persist(p.Codec)
	}
}

func (p keeper) tree(t *tree) {
	t.design = &p.of.design
	p.Uint64((*uint64)(&t.random))
	p.Int(&t.untilReview)
	p.Bool(&t.full)
	if p.node(made(&t.root), 0); p.Loading() {
		t.bytes = t.root.bytes()
	}
}

func (p keeper) node(n *node, depth int) {
	const deeperThanAny = 1 << 20
	if !p.index(depth, deeperThanAny) {
		return
	}
	if p.If(n.errors != nil) {
		made(&n.errors).Persist(p.Codec)
	}
	if p.If(n.leaf != nil) {
		p.leaf(made(&n.leaf))
		return
	}
	p.Int32(&n.test.Feature, &n.test.Code)
	p.Float(&n.test.Threshold)
	p.Int(&n.heavier)
	if p.index(n.heavier, 2); n.test.Code == 0 {
		p.index(int(n.test.Feature), p.of.design.numbers)
	} else if p.index(int(n.test.Feature), len(p.of.categories)) {
		p.index(int(n.test.Code), len(p.of.categories[n.test.Feature].hashes))
	}
	p.node(made(&n.branches[0]), depth+1)
	p.node(made(&n.branches[1]), depth+1)
	if p.If(n.rival != nil) {
		p.node(made(&n.rival), depth+1)
	}
}

func (p keeper) leaf(l *leaf) {
	p.Int(&l.top)
	p.Bool(&l.active, &l.partial)
	p.Float(&l.weight, &l.seen, &l.lead, &l.nextTry, &l.nextFit)
	numbers, categories := p.of.design.numbers, p.of.design.categories
	if l.partial {
		numbers, categories = p.features(&l.numbers, numbers), p.features(&l.categories, categories)
	}
	if p.Check(l.seen >= 0) && l.seen > 0 {
		p.tallies(&l.tallies, categories)
	}
	batch.Each(p.Codec, &l.varying, func(s *spread) {
		p.Int(&s.feature)
		p.Float(&s.mean, &s.variance, &s.usual)
		p.index(s.feature, numbers)
	})
	batch.Each(p.Codec, &l.classes, func(c *class) {
		p.Int32(&c.label)
		p.Float(&c.weight, &c.seen)
		if p.index(int(c.label), len(p.of.labels.hashes)) && p.Check(c.seen >= 0 && c.seen <= l.seen) && c.seen > 0 {
			p.class(c, numbers, categories, len(l.varying))
		}
	})
	p.index(l.top, max(len(l.classes), 1))
}

func (p keeper) features(chosen *[]int32, all int) int {
	batch.Each(p.Codec, chosen, func(j *int32) {
		p.Int32(j)
		p.index(int(*j), all)
	})
	return len(*chosen)
}

func (p keeper) tallies(tallies *[]tally, categories int) {
	batch.Each(p.Codec, tallies, func(t *tally) { persistFloats(p.Codec, (*[]float64)(t)) })
	p.Check(len(*tallies) == categories)
}

func (p keeper) class(c *class, numbers, categories, varying int) {
	p.Bool(&c.gapped)
	p.Float(&c.nextFit, &c.bias)
	batch.Each(p.Codec, &c.numbers, func(m *moment) { p.Float(&m.mean, &m.squares, &m.low, &m.high, &m.absent) })
	batch.Each(p.Codec, &c.bells, func(b *bell) { p.Float(&b.mean, &b.sharpness, &b.variance) })
	p.tallies(&c.tallies, categories)
	p.Check(len(c.numbers) == numbers && len(c.bells) == varying)
}
