package plan

import (
	"slices"
	"strings"

	"github.com/riffledb/riffle/internal/agg"
	"github.com/riffledb/riffle/internal/sql"
)

// Aggregate groups rows by Keys and summarises each group. Its columns are the
// keys and then the results.
type Aggregate struct {
	Keys  []Col
	Calls []*Summary
	// Totals lists the groups that exist even with no rows. Their keys are NULL but
	// for the last, which holds the number listed. With no GROUP BY there is one.
	Totals []int64
	// Window, if set, is the window that the input goes through first. Rows are
	// then summarised by pane, and not kept.
	Window *Window
	// Signed says that the input may retract rows.
	Signed bool
	// Growing says that a group is sent as soon as it is seen, and never changes.
	Growing bool
}

// Summary is one call of an aggregate function.
type Summary struct {
	*agg.Aggregate
	Text    string
	Inputs  []Col
	Filter  Col   // BOOLEAN, or nil
	Results []Col // one, or the Columns of a function that returns rows

	function *agg.Function
	call     agg.Call
	at       *sql.Call

	// Sieved says that the call has DISTINCT, and that the operator sees to that: it
	// gives the state only the first of the equal rows of a group.
	Sieved bool
}

// NewState returns an empty state for an Aggregate's call.
func (s *Summary) NewState() agg.State {
	if !s.Sieved {
		return s.New()
	}
	call := s.call
	call.Distinct = false
	plain, _ := agg.Resolve(s.function, call) // it did not fail with DISTINCT
	return plain.New()
}

// Expands reports whether the function returns rows.
func (s *Summary) Expands() bool { return len(s.Columns) > 0 }

// isSmall reports whether the summary is a few numbers, which merge as fast as a row is added.
func (s *Summary) isSmall() bool {
	_, small := s.New().(agg.Absorber)
	return small
}

// Expands reports whether a group may give other than one row.
func (g *Aggregate) Expands() bool { return slices.ContainsFunc(g.Calls, (*Summary).Expands) }

// Mines reports whether a function gives sets of items, of which there can be
// astronomically many.
func (g *Aggregate) Mines() bool {
	return slices.ContainsFunc(g.Calls, func(c *Summary) bool { return slices.Contains(c.function.Params, "max_size") })
}

// String implements Op.
func (g *Aggregate) String() string {
	calls := make([]string, len(g.Calls))
	for i, c := range g.Calls {
		calls[i] = c.Text
	}
	text := strings.TrimSpace("Aggregate " + strings.Join(calls, ", "))
	if len(g.Keys) > 0 {
		text += " by " + list(g.Keys)
	}
	if g.Window != nil {
		text += " in panes of " + g.Window.Text
	}
	return text
}

func (g *Aggregate) outputs([]*Node) []Col {
	cols := slices.Clone(g.Keys)
	for _, c := range g.Calls {
		cols = append(cols, c.Results...)
	}
	return cols
}

func (g *Aggregate) needs(in []*Node, want []Col) [][]Col {
	g.Calls = slices.DeleteFunc(g.Calls, func(c *Summary) bool {
		return !c.Expands() && !slices.Contains(want, c.Results[0])
	})
	need := slices.Clone(g.Keys)
	for _, c := range g.Calls {
		need = append(append(need, c.Inputs...), c.Filter)
	}
	if g.Window != nil {
		need = append(need, g.Window.reads()...)
	}
	return [][]Col{among(in[0].Cols, need)}
}

func (g *Aggregate) arrange(a arranger, n *Node) (flow Flow, err error) {
	if w, ok := n.In[0].Op.(*Window); ok && w.Keep == nil && g.orderFree(w) {
		flow, err = w.arrange(a, n.In[0])
		g.Window, n.In = w, n.In[0].In
	} else {
		flow, err = a.node(&n.In[0], Changes)
	}
	if err != nil {
		return flow, err
	}
	in := n.In[0].Flow.Mode
	g.Signed = in == Changes
	// A sieve's summaries can be neither retracted from nor merged, and are not checkpointed.
	sieves := !g.Signed && !a.Standing && (g.Window == nil || g.Window.Disjoint() && g.Window.Gap == 0)
	for _, c := range g.Calls {
		c.Sieved = sieves && c.call.Distinct && len(c.call.Order) == 0 && !c.Idempotent && !c.Approximate && !c.Expands()
		if c.call.Signed = g.Signed; g.Signed {
			if c.Aggregate, err = agg.Resolve(c.function, c.call); err != nil {
				return flow, callError(c.at, err)
			}
		}
	}
	if g.Window == nil && in == Appends && flow.Domain == nil {
		a.warnGrowth(n, len(g.Keys) > 0 || slices.ContainsFunc(g.Calls, func(c *Summary) bool { return c.Unbounded }))
	}
	if g.Growing = g.Window == nil && in == Appends && len(g.Calls)+len(g.Totals) == 0; g.Growing {
		return flow, nil
	}
	// Late rows revise earlier refreshes only by way of snapshots, which cost a short window little.
	short := g.Window != nil && (g.Window.Disjoint() || flow.Live && flow.Mode == Snapshots)
	if a.prefer == Snapshots || flow.Once || in == Snapshots || g.Expands() || short {
		return flow.whole(), nil
	}
	flow.Mode = Changes
	return flow, nil
}

// orderFree reports whether the summaries can be built by pane. Two sessions
// that a row joins are merged out of order, which only a sort key can mend.
func (g *Aggregate) orderFree(w *Window) bool {
	return w.Gap == 0 || !slices.ContainsFunc(g.Calls, func(c *Summary) bool { return c.Ordered && len(c.call.Order) == 0 })
}
