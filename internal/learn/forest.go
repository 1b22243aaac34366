package learn

import "math/bits"

// member is one tree of a classifier. In an adaptive random forest (Gomes and others) it
// learns each row with a random weight, and votes by how often it has been right. At a warning
// that its mistakes are rising a spare starts to grow, and at an alarm that replaces it.
type member struct {
	tree, spare    *tree
	warning, alarm *ADWIN
	right, seen    float64
	random         random
}

func newMember(d *design, seed uint64) *member {
	m := &member{random: random(seed)}
	m.renew(newTree(d, m.random.next()))
	return m
}

func (m *member) renew(t *tree) {
	if *m = (member{tree: t, random: m.random}); t.Method == AdaptiveForest {
		m.warning, m.alarm = NewADWIN(0.01), NewADWIN(0.001)
	}
}

// accuracy is never 0, so that a new tree has a vote.
func (m *member) accuracy() float64 { return (m.right + 1) / (m.seen + 2) }

// vote is tree.step for a member of a forest.
func (m *member) vote(d *desk, e *example, votes []float64) (label int32) {
	var weight float64
	if e.label != 0 { // binomial with a mean of 6, which is close to the paper's Poisson
		a, b, c := m.random.next(), m.random.next(), m.random.next()
		weight = float64(bits.OnesCount64(a & b & c >> 16))
	}
	label = m.tree.step(d, e, weight, ballot{votes: votes, weight: m.accuracy(), margin: 8, shift: 4 * MaxTrees})
	if e.label == 0 {
		return label
	}
	if m.spare != nil {
		m.spare.step(d, e, weight, ballot{})
	}
	wrong := mistake(label, e)
	m.right, m.seen = m.right+1-wrong, m.seen+1
	if m.warning.Add(wrong) > 0 {
		m.spare, m.warning = newTree(m.tree.design, m.random.next()), NewADWIN(m.warning.delta)
	}
	if m.alarm.Add(wrong) > 0 {
		if m.spare == nil {
			m.spare = newTree(m.tree.design, m.random.next())
		}
		m.renew(m.spare)
	}
	return label
}

func (m *member) bytes() int {
	n := 128 + m.tree.bytes
	if m.spare != nil {
		n += m.spare.bytes
	}
	if m.alarm != nil {
		n += m.warning.Bytes() + m.alarm.Bytes()
	}
	return n
}
