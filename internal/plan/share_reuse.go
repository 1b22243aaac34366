package plan

import "github.com/riffledb/riffle/internal/sql"

// namedQuery binds one use of a WITH query or a view. Each use of a windowed
// aggregation would send its rows in the form that its own consumer likes, and
// the uses could then not be shared; so if there are several, all send snapshots.
func (b *binder) namedQuery(q *sql.Query) (*relation, error) {
	windows := len(b.domain.Windows)
	r, err := b.query(q, nil)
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
