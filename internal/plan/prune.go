package plan

import "slices"

// prune returns n with exactly the wanted columns, in that order, and with all
// the work below it that they do not depend on removed.
func prune(n *Node, want []Col) *Node {
	for i, need := range n.Op.needs(n.In, want) {
		n.In[i] = prune(n.In[i], need)
	}
	n.Cols = n.Op.outputs(n.In)
	if c, ok := n.Op.(*Compute); ok && len(c.Defs) == 0 && slices.Equal(n.In[0].Cols, want) {
		return n.In[0]
	}
	if slices.Equal(n.Cols, want) {
		return n
	}
	return &Node{Op: &Compute{picked: picked{keep: want, set: true}}, In: []*Node{n}, Cols: want, Flow: n.Flow}
}

// picked is part of an operation that gives just the columns wanted of it.
type picked struct {
	keep []Col
	set  bool
}

func (p *picked) pick(want []Col) { p.keep, p.set = want, true }

// or returns the picked columns or, before pruning, all.
func (p *picked) or(all ...[]Col) []Col {
	if p.set {
		return p.keep
	}
	return slices.Concat(all...)
}
