package learn

import (
	"cmp"
	"math"
	"slices"
)

// explain runs one row and sets its Rule. That of a forest is from the most accurate tree that agrees with the vote.
func (c *Classifier) explain(s *Sheet) {
	var e example
	s.example(&e, 0, len(c.categories))
	if c.design.Method != AdaptiveForest {
		s.Rule = c.members[0].tree.rule(s.Rule[:0], &e)
		c.ask(s, Rule)
		return
	}
	type witness struct {
		rule     []Condition
		accuracy float64
		label    int32
	}
	witnesses := make([]witness, len(c.members))
	for i, m := range c.members {
		witnesses[i] = witness{rule: m.tree.rule(nil, &e), accuracy: m.accuracy()}
		witnesses[i].label = m.vote(s.desks[0], &e, s.votes[0])
	}
	s.elect()
	worth := func(w witness) float64 { return w.accuracy - math.Abs(float64(cmp.Compare(w.label, s.Classes[0]))) }
	s.Rule = slices.MaxFunc(witnesses, func(a, b witness) int { return cmp.Compare(worth(a), worth(b)) }).rule
}

// rule appends the conditions on a row's way, less those that a later one implies.
func (t *tree) rule(rule []Condition, e *example) []Condition {
	for n := t.root; n.leaf == nil; n = n.branches[n.branch(e)] {
		next := Condition{n.test, n.branch(e) == 1}
		if slices.ContainsFunc(rule, func(c Condition) bool { return c.implies(next) }) {
			continue
		}
		rule = append(slices.DeleteFunc(rule, next.implies), next)
	}
	return rule
}

// implies compares two conditions that one row meets.
func (c Condition) implies(other Condition) bool {
	switch {
	case c.Feature != other.Feature || (c.Code == 0) != (other.Code == 0):
		return false
	case c.Code != 0:
		return c.Passed || c == other
	case c.Passed:
		return other.Passed && c.Threshold <= other.Threshold
	}
	return !other.Passed && c.Threshold >= other.Threshold
}
