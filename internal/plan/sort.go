package plan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/riffledb/riffle/internal/batch"
)

// Ordering is a list of sort keys.
type Ordering struct {
	Keys   []Col
	Orders []batch.Order
}

// String returns the keys as ORDER BY has them.
func (o Ordering) String() string {
	parts := make([]string, len(o.Keys))
	for i, key := range o.Keys {
		parts[i] = key.String()
		if o.Orders[i].Desc {
			parts[i] += " DESC"
		}
		if o.Orders[i].NullsFirst {
			parts[i] += " NULLS FIRST"
		}
	}
	return strings.Join(parts, ", ")
}

// without returns the ordering less the given keys, and less any key that comes again.
func (o Ordering) without(keys []Col) (rest Ordering) {
	for i, key := range o.Keys {
		if !slices.Contains(keys, key) && !slices.Contains(rest.Keys, key) {
			rest.Keys, rest.Orders = append(rest.Keys, key), append(rest.Orders, o.Orders[i])
		}
	}
	return rest
}

// NoLimit is the count of an absent LIMIT.
const NoLimit = -1

// Sort orders the rows of each refresh. Rows with equal keys keep their order.
type Sort struct {
	through
	Ordering
	Top int64 // how many rows are needed at most, or NoLimit
	// Total says to order rows with equal keys by their other columns, so that
	// the result does not depend on the order in which they came.
	Total bool
}

// String implements Op.
func (s *Sort) String() string {
	if s.Top != NoLimit {
		return fmt.Sprintf("Top %d by %s", s.Top, s.Ordering)
	}
	return "Sort by " + s.Ordering.String()
}

func (s *Sort) needs(in []*Node, want []Col) [][]Col {
	// The wanted columns keep their order, in which they break ties.
	return [][]Col{among(columnsOf(slices.Concat(want, in[0].Cols)...), want, s.Keys)}
}

func (s *Sort) arrange(a arranger, n *Node) (Flow, error) {
	flow, err := a.as(&n.In[0], Snapshots)
	s.Total = s.Top != NoLimit || scanBelow(n.In[0]) == nil
	return flow, err
}

// Limit keeps Count rows of each refresh, after the first Offset.
type Limit struct {
	through
	Count, Offset int64
}

// String implements Op.
func (l *Limit) String() string {
	if l.Count == NoLimit {
		return fmt.Sprintf("Offset %d", l.Offset)
	}
	return fmt.Sprintf("Limit %d offset %d", l.Count, l.Offset)
}

// The first rows of a result that only grows stay its first, so they can be sent at once.
func (*Limit) arrange(a arranger, n *Node) (Flow, error) {
	flow, err := a.node(&n.In[0], Snapshots)
	if err != nil || flow.Mode == Appends {
		return flow, err
	}
	return adapt(&n.In[0], Snapshots), nil
}
