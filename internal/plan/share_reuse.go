package plan

import (
	"slices"

	"github.com/riffledb/riffle/internal/sql"
)

// namedQuery binds one use of a WITH query or a view. Each use of a windowed
// aggregation would send its rows in the form that its own consumer likes, and
// the uses could then not be shared; so if there are several, all send snapshots.
func (b *binder) namedQuery(q *sql.Query) (*relation, error) {
	windows := len(b.domain.Windows)
	r, err := b.query(q, nil)
	if err == nil && followsStream(r.node) {
		return r, b.useInCommon(q, r)
	}
	if err != nil || len(b.domain.Windows) == windows || !b.domain.scheduled() || !aggregates(r.node) {
		return r, err
	}
	switch use := (namedUse{q, b.domain}); {
	case b.reused[q]:
		r.node = newNode(&reuse{}, r.node)
	case b.used[use]:
		b.reused[q] = true
		return nil, errAgain
	default:
		b.used[use] = true
	}
	return r, nil
}

type namedUse struct {
	query  *sql.Query
	domain *Domain
}

// followsStream reports whether n has no window, and keeps state to join live rows or to
// compute calls with OVER. Ranks do not count, as each use may keep only the first few.
func followsStream(n *Node) (keeps bool) {
	n.Walk(func(n *Node) {
		switch op := n.Op.(type) {
		case *Join:
			keeps = keeps || isLive(n.In[0]) && isLive(n.In[1])
		case *Over:
			keeps = keeps || isLive(n) && slices.ContainsFunc(op.Calls(), (*Analytic).Framed)
		}
	})
	return keeps && !hasWindow(n)
}

// commonUse is one of several uses of a named query that follows a stream. They are shared
// only if they are equal, so no filter moves into one, and each gives all the columns that
// any is asked for. Which those are is learnt by planning again.
type commonUse struct {
	binder *binder
	cols   []Col
	wanted []bool // by column; the same slice in all the uses
}

func (b *binder) useInCommon(q *sql.Query, r *relation) error {
	switch use := (namedUse{query: q}); {
	case len(b.wanted[q]) == len(r.node.Cols):
		r.node = newNode(&Compute{use: &commonUse{b, r.node.Cols, b.wanted[q]}}, r.node)
	case b.used[use] && b.wanted[q] == nil:
		b.wanted[q] = make([]bool, len(r.node.Cols))
		return errAgain
	default:
		b.used[use] = true
	}
	return nil
}

// widen returns the columns that some use wants, given those that this one does.
func (u *commonUse) widen(want []Col) (all []Col) {
	for i, col := range u.cols {
		if !u.wanted[i] && slices.Contains(want, col) {
			u.wanted[i], u.binder.widened = true, true
		}
		if u.wanted[i] {
			all = append(all, col)
		}
	}
	return columnsOf(slices.Concat(all, want)...)
}

// aggregates reports whether n is an aggregation, but for row-wise work above that.
func aggregates(n *Node) bool {
	switch n.Op.(type) {
	case *Compute, *Filter:
		return aggregates(n.In[0])
	case *Aggregate:
		return true
	}
	return false
}

// reuse asks its input for snapshots, and then gives way.
type reuse struct{ through }

// String implements Op.
func (*reuse) String() string { return "Reuse" }

func (*reuse) arrange(a arranger, n *Node) (Flow, error) {
	n.Op = &Compute{}
	return a.node(&n.In[0], Snapshots)
}
