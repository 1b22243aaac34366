package plan

import (
	"fmt"
	"slices"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/sql"
)

// Emit turns changes into plain rows: the inserted ones if Sign is 1, the deleted
// ones if it is -1, and if it is 0 all of them, with the sign as a first column.
type Emit struct {
	arranged
	through
	Sign int64
	diff Col
}

// String implements Op.
func (e *Emit) String() string {
	return "Emit " + [...]string{"deletes", "changes", "inserts"}[e.Sign+1]
}

func (e *Emit) outputs(in []*Node) []Col {
	if e.Sign != 0 {
		return in[0].Cols
	}
	return slices.Concat([]Col{e.diff}, in[0].Cols)
}

// emission is how and how often a query's result is sent.
type emission struct {
	emit             sql.Emit
	scheduled        bool // by EVERY, a fixed period or sessions
	pace, windowPace Pace
	exact            bool // refreshes at which nothing changes can be seen
	changes          bool // they are sent without having been asked for
}

func (b *binder) emission(q *sql.Query, root *Node, live bool) *emission {
	e := &emission{emit: q.Emit, scheduled: b.domain.scheduled(), exact: q.Emit == sql.EmitSnapshot}
	switch {
	case q.Emit != "":
		e.pace, e.windowPace = EachRow, EachRow
	case live && b.Watched:
		e.pace, e.windowPace = Lively, Lively
	case live && b.Delivered || isEndless(root) || changes(root):
		e.pace, e.windowPace = EachStep, EachRow
	}
	return e
}

// arrange finishes the plan, and reports whether its refreshes are to be redrawn.
func (e *emission) arrange(b *binder, root *Node, cols []Col) (_ *Node, redraw bool, err error) {
	a := arranger{binder: b, pace: e.pace}
	switch {
	case len(b.domain.Windows) > 0: // they set the pace, and any other source is a table
		a.pace = AtEnd
	case e.pace == EachRow && e.emit != sql.EmitSnapshot && scanBelow(root) != nil && !isSigned(root):
		a.pace = EachStep // the same rows, sooner
	case e.pace == EachRow && !isLive(root):
		for a.driver = root; len(a.driver.In) > 0; {
			a.driver = a.driver.In[0]
		}
	}
	whole := e.emit == sql.EmitSnapshot || e.emit == "" && (e.scheduled || e.pace <= Lively)
	prefer := Changes
	if whole {
		prefer = Snapshots
	}
	flow, err := a.node(&root, prefer)
	if err != nil {
		return nil, false, err
	}
	root = prune(root, cols)
	switch {
	case flow.Mode == Appends && e.emit == "" && !e.scheduled:
	case whole:
		adapt(&root, Snapshots)
		redraw = e.emit == "" && !e.scheduled && e.pace == Lively
	default:
		root, e.changes = e.asChanges(b, root), e.emit == ""
	}
	markTimely(root)
	root.Walk(func(n *Node) {
		if a, ok := n.Op.(*Adapt); ok && n.Flow.Domain != nil && n.In[0].Flow.Mode == Snapshots {
			a.Timely = len(markTimely(n.In[0])) > 0
		}
	})
	return root, redraw, nil
}

// asChanges adds what sends the net changes of each refresh, or those of one sign.
func (e *emission) asChanges(b *binder, root *Node) *Node {
	flow := root.Flow
	if d := flow.Domain; flow.Mode == Snapshots && e.scheduled && d != nil && d.Revise == ReviseLatest && d.Windows[0].Gap == 0 {
		d.Revise, root = ReviseAll, above(root, &Ledger{}, flow)
	}
	if flow.Mode != Appends {
		flow.Mode = Changes
		root = above(root, &Adapt{}, flow)
	}
	flow.Mode = Appends
	sign := map[sql.Emit]int64{sql.EmitInserts: 1, sql.EmitDeletes: -1}[e.emit]
	return above(root, &Emit{Sign: sign, diff: b.column("diff", batch.Int.Type())}, flow)
}

func isSigned(n *Node) bool {
	if s, ok := n.Op.(*Scan); ok {
		return s.Changing
	}
	if j, ok := n.Op.(*Join); ok && changes(n.In[1]) && j.isRowWise(n) {
		return isSigned(n.In[0])
	}
	_, signed := n.Op.(*Sign)
	return signed || slices.ContainsFunc(n.In, isSigned)
}

// lasts reports whether the input of n, which has been arranged, may go on for ever.
func lasts(n *Node) bool { return n.In[0].Flow.Live && (!n.In[0].Flow.Once || isEndless(n)) }

// warnGrowth tells the user, if grows, that n's state has no bound on a live source.
func (a arranger) warnGrowth(n *Node, grows bool) {
	if !grows || !lasts(n) {
		return
	}
	notice := fmt.Sprintf("the state of \"%s\" grows for as long as the input lasts; a window such as [LAST 1 HOUR EVERY 1 MINUTE] would bound it", n.Op)
	if !slices.Contains(a.notices, notice) {
		a.notices = append(a.notices, notice)
	}
}
