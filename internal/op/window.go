package op

import (
	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/plan"
	"github.com/riffledb/riffle/internal/window"
)

// paned is a window on a schedule. Its panes wait, enter, leave, and may then be
// kept for a while so that a late row can revise them. A Domain drives it.
type paned struct {
	intake
	input Step // the latest

	stock   paneStock
	byStart paneIndex
	recent  paneCache
	runs    []run

	waiting agenda[*pane]
	inside  queue[*pane]
	past    queue[*pane]
	spent   int   // the cells of the panes that are kept only for revisions
	leaveBy int64 // when the panes that the content has absorbed leave, or Never
	before  int64 // the time of a row that has entered
	late    []window.Pane
}

func newPaned(d *Domain, n *plan.Node, w *plan.Window, c content) *paned {
	p := &paned{byStart: paneIndex{strays: map[int64]*pane{}}, leaveBy: window.Never, before: window.Dawn}
	p.intake = intake{Window: w, domain: d, in: n.In[0], content: c, assign: p.assign, floor: window.Dawn}
	p.input = Step{Clock: window.Dawn, First: window.Never, Newest: window.Dawn}
	d.windows = append(d.windows, p)
	d.pressed = d.env.Memory.pressure()
	d.env.Keep(p)
	d.env.Memory.Open(n.Op.String(), groupAdvice, func() int {
		bytes, _ := c.size()
		return bytes + paneBytes*p.stock.count
	})
	return p
}

func (w *paned) assign(_ *batch.Batch, times []int64) []run {
	w.runs = w.runs[:0]
	for row := 0; row < len(times); {
		p := w.paneOf(times[row])
		for row++; row < len(times) && times[row] >= p.From && times[row] < p.To; {
			row++
		}
		w.runs = append(w.runs, run{p, row})
	}
	return w.runs
}

func (w *paned) paneOf(t int64) *pane {
	p := w.recent.find(t)
	if p == nil {
		bounds := w.Shape.Pane(t)
		if p = w.byStart.find(bounds.From); p == nil {
			p = w.stock.get(bounds, t)
			w.byStart.add(p)
			w.waiting.push(p.From, p)
		} else {
			w.recent.widen(p)
		}
		w.recent.put(t, p)
	}
	switch at := w.domain.at; {
	case p.Enter > at:
	case w.Keep == nil:
		w.late = append(w.late, p.Pane)
		w.rewind(p.Enter)
	case w.domain.Revise != plan.ReviseNone: // it cannot be rewound, but can take the row now
		w.late = append(w.late, window.Pane{Enter: at, Leave: at + 1})
	}
	return p
}

// rewind takes everything out of the window, so that panes may be changed and
// the refreshes from the one at end on can be made again.
func (w *paned) rewind(end int64) {
	if w.inside.len() > 0 {
		w.empty()
	}
	for w.past.len() > 0 && w.past.back().Leave > end {
		p := w.past.popBack()
		w.spent -= w.cost(p)
		w.waiting.push(p.From, p)
	}
}

func (w *paned) empty() {
	w.content.empty(w.inside.all())
	for w.leaveBy = window.Never; w.inside.len() > 0; {
		p := w.inside.pop()
		if w.waiting.push(p.From, p); w.content.absorbs() {
			w.spent -= w.cost(p)
		}
	}
}

// reach returns the refresh whose rows the window has at the one at end. Only rows
// push rows out, so a sliding window of them stops when its own input ends.
func (w *paned) reach(end int64) int64 {
	d := w.domain
	if d.ByRows && w.input.Last && w.Shape.Kind == window.Sliding && (d.Continuous || !w.Disjoint()) {
		return min(end, d.Schedule.Next(max(w.input.Newest, 0)))
	}
	return end
}

// slide makes the window what it is at the refresh at end.
func (w *paned) slide(end int64) {
	end = w.reach(end)
	if w.leaveBy <= end {
		w.empty()
	}
	for w.inside.len() > 0 && w.inside.front().Leave <= end {
		p := w.inside.pop()
		w.content.leave(p)
		w.retire(p)
	}
	for w.waiting.len() > 0 && w.waiting.first().value.Enter <= end {
		p := w.waiting.pop()
		if p.Leave <= end && w.Keep == nil {
			w.retire(p)
			continue
		}
		w.before = p.sample
		if w.content.enter(p); w.content.absorbs() {
			if w.leaveBy = min(w.leaveBy, p.Leave); !w.revisable() {
				w.drop(p)
				continue
			}
			w.spent += w.cost(p)
		}
		w.inside.push(p)
	}
}

func (w *paned) revisable() bool { return w.domain.Revise != plan.ReviseNone && w.Keep == nil }

// cost is a pane's size, in cells.
func (*paned) cost(p *pane) int { return len(p.cells) + 2 }

// retire deals with a pane that has left.
func (w *paned) retire(p *pane) {
	if !w.domain.rewinds {
		w.drop(p)
		return
	}
	w.past.push(p)
	w.spent += w.cost(p)
}

func (w *paned) drop(p *pane) {
	w.byStart.remove(p)
	w.content.drop(p)
	w.stock.put(p)
}

// trim gives up the oldest closed panes beyond the memory for revisions, and
// returns the last refresh that can then no longer be made again.
func (w *paned) trim() int64 {
	horizon := window.Dawn
	if w.spent == 0 {
		return horizon
	}
	room := w.domain.room() / max(w.cellBytes(), paneBytes/3)
	for w.spent > room && w.past.len() > 0 {
		p := w.past.pop()
		w.spent, horizon = w.spent-w.cost(p), w.Shape.Schedule.Floor(p.Leave-1)
		w.drop(p)
	}
	// What a landmark window has absorbed is needed to rebuild it, but not pane by pane.
	for w.content.absorbs() && w.inside.len() > 1 && w.spent-w.cost(w.inside.front()) > room {
		base := w.inside.pop()
		p := w.inside.front()
		w.spent -= w.cost(base) + w.cost(p)
		w.content.fold(base, p)
		w.inside.all()[0], w.spent, horizon = base, w.spent+w.cost(base), p.Enter
		w.drop(p)
	}
	return horizon
}

// nextChange returns the next refresh at which a pane enters or leaves.
func (w *paned) nextChange() int64 {
	at := w.leaveBy
	if w.inside.len() > 0 {
		at = min(at, w.inside.front().Leave)
	}
	if w.Keep != nil || w.reach(at) < at {
		at = window.Never
	}
	if w.waiting.len() > 0 {
		at = min(at, w.waiting.first().value.Enter)
	}
	return at
}

// setBounds sets window_start and window_end for the refresh scheduled at end.
func (w *paned) setBounds(end int64) {
	d := w.domain
	if w.Keep != nil && w.Time() != nil {
		return // they follow from the rows kept
	}
	w.Bounds.Start, w.Bounds.End = w.Shape.Start(w.reach(end)), min(end, w.Shape.Until)
	if w.Keep != nil || w.Bounds.Start == window.Dawn {
		w.Bounds.Start = 0
		if !d.ByRows {
			w.Bounds.Start = w.Shape.Schedule.Floor(min(w.input.First, end-1))
		}
	}
	if d.ByRows && d.ended() {
		w.Bounds.End = min(end, d.newest()+1)
	}
}

func (w *paned) End(step Step) error {
	if err := w.check(step); err != nil {
		return err
	}
	w.input = step
	return w.domain.advance()
}
