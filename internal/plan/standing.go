package plan

import "github.com/riffledb/riffle/internal/sql"

// In a standing query a stored table is a flow of changes, with a refresh after each
// statement, and so is whatever is computed from tables alone. Where that meets rows
// which are never taken back, or a window, a join only looks it up. Anywhere else the
// result follows its changes.

// stand marks the scan of an object's stored rows as part of a standing query.
func (s *Scan) stand() { s.Standing, s.Changing = true, !s.Live }

func changes(n *Node) bool { return anyScan(n, func(s *Scan) bool { return s.Changing }) }

// isChangingTable reports whether n is computed from tables alone, and one may change.
func isChangingTable(n *Node) bool { return isTable(n) && changes(n) }

// onlyGrows reports whether n is the rows of a stream that retracts none, after row-wise work.
func onlyGrows(n *Node) bool {
	for ; ; n = n.In[0] {
		switch op := n.Op.(type) {
		case *Scan:
			return op.Live
		case *Window, *Stamp, *Refresh:
		case rowWise:
			if !op.isRowWise(n) {
				return false
			}
		default:
			return false
		}
	}
}

// lookUp makes an arranged join one that looks up a changing table, if it should be.
func (j *Join) lookUp(a arranger, n *Node) (flow Flow, ok bool) {
	side := 1
	if j.AsOf == nil && isChangingTable(n.In[0]) {
		side = 0
	}
	rows := n.In[1-side]
	switch flow = rows.Flow; {
	case !isChangingTable(n.In[side]) || isTable(rows):
		return flow, false
	case flow.Domain == nil && j.AsOf == nil && (flow.Mode != Appends || j.Sides[side].Fate != Dropped):
		return flow, false
	case side == 0:
		j.swap(n)
	}
	if flow.Mode != Appends || j.Sides[1].Fate != Dropped || readsBounds(j.Cond) {
		flow = adapt(&n.In[0], Snapshots)
	}
	// Only the table's own changes are sure not to take back a row before it has come, and
	// only a plain look-up can bear changes that have yet to be followed by their refresh.
	if table := n.In[1]; scanBelow(table) == nil || j.AsOf != nil || j.bounds[0] != nil || j.Sides[1].Fate != Dropped {
		n.In[1] = above(table, &Adapt{}, Flow{Mode: Changes})
	}
	j.Lookup = true
	j.useBounds(a, n)
	return flow, true
}

func errChangingAsOf(at sql.Node) error {
	return sql.Errorf(at, "an ASOF join that starts from a table cannot follow the changes of tables").
		Hintf("put a stream on its left, or run it as a plain SELECT")
}

func errChangingWindow(s *Stamp) error {
	return sql.Errorf(s.Window.syntax, "a window over a table cannot follow the table's changes").
		Hintf("keep the rows in a stream, or run it as a plain SELECT")
}
